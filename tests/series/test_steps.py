"""Steps in level: where they are found, where they are not, and what follows from them."""

import numpy as np
import pandas as pd
import pytest
from scipy import linalg, signal

from dwgref import VARProcess, fit
from dwgref.series.segmentation import Segmentation
from dwgref.series.step_check import StepCheck
from tests.series.support import autoregressive, prepared, staircase, times_of_steps
from tests.support import CHAIN, chain, edges, said, unrelated

ROWS = 600


def shocks(n, seed=0):
    return np.random.default_rng(seed).standard_normal((ROWS, n))


def test_steps_are_found_with_their_times_and_sizes():
    data = chain(ROWS, freq="D")
    data["a"] += staircase(ROWS, {200: 8})
    data["d"] += staircase(ROWS, {100: -7, 450: 9})
    steps = prepared(data).steps
    expected = [(0, data.index[200]), (3, data.index[100]), (3, data.index[450])]
    assert [(step.series, step.time) for step in steps] == expected
    np.testing.assert_allclose([step.size for step in steps], [8, -7, 9], atol=0.5)
    network = fit(data)
    assert edges(network) == CHAIN
    assert "3 steps in level (in 'a' at 2023-07-21;" in said(network)


def test_a_step_is_dated_within_its_trial():
    trials = [chain(300, seed) for seed in range(2)]
    trials[1]["d"] += staircase(300, {120: 9})
    (step,) = prepared(trials).steps
    assert (step.series, step.time, step.trial) == (3, 120, "1")


def test_a_step_is_told_from_a_trend():
    data = shocks(3) + np.linspace(0, 6, ROWS)[:, None]
    data[:, 1] += staircase(ROWS, {250: -5})
    assert times_of_steps(data) == [(1, 250)]


def test_in_a_persistent_series_a_step_is_placed_at_its_jump():
    """The levels alone would often put it some rows off, where it does not stand out."""
    starts = np.random.default_rng(0).integers(100, 500, 40)
    spread = 1 / np.sqrt(1 - 0.93**2)
    data = autoregressive(shocks(40), 0.93) + 4 * spread * (np.arange(ROWS)[:, None] >= starts)
    assert times_of_steps(data, terms=None) == list(enumerate(starts))


def test_a_small_step_is_found_at_a_time_that_others_share():
    noise = np.vstack([half - half.mean(axis=0) for half in np.split(shocks(5), 2)])
    data = noise + np.outer(staircase(ROWS, {300: 1}), [6, -6, 6, 0.25, 0])
    assert times_of_steps(data) == [(series, 300) for series in range(4)]
    assert times_of_steps(data[:, 3:]) == []


def shared_volatility(n, seed):
    return np.exp(0.2 * autoregressive(shocks(1, seed + 100), 0.97)) * autoregressive(shocks(n, seed), 0.6)


@pytest.mark.parametrize(
    ("make", "most"),
    [
        (lambda seed: shocks(20, seed).cumsum(axis=0), 0),
        (lambda seed: autoregressive(shocks(20, seed), 0.97), 0),
        (lambda seed: signal.filtfilt(*signal.butter(4, 0.1), shocks(20, seed), axis=0), 0),
        (lambda seed: np.random.default_rng(seed).standard_t(4, (ROWS, 20)).cumsum(axis=0), 2),
        (lambda seed: shared_volatility(20, seed), 2),
        (lambda seed: autoregressive(shocks(20, seed), 0.97) / 4 + shocks(20, seed + 100), 8),
    ],
    ids=["random walks", "persistent", "smooth", "heavy-tailed walks", "volatile", "slow under noise"],
)
def test_hardly_any_steps_are_found_in_eighty_series_that_have_none(make, most):
    assert sum(len(times_of_steps(make(seed), terms=None)) for seed in range(4)) <= most


def test_forecasts_go_on_from_the_last_level():
    data = chain(ROWS)
    shifted = data.assign(d=data.d + staircase(ROWS, {450: 10}))
    network = fit(shifted, 1)
    np.testing.assert_allclose(network.forecast(30), fit(data, 1).forecast(30) + [0, 0, 0, 10], atol=0.3)
    np.testing.assert_array_equal(network.recent, shifted.tail(200))


def test_a_step_that_exog_explains_is_left_to_it():
    policy = staircase(ROWS, {300: 1.0})
    data = pd.DataFrame(shocks(2) + np.outer(policy, [5, 500])).assign(policy=policy)
    assert times_of_steps(data, exog=["policy"]) == []


def test_a_total_keeps_its_exact_relation_to_its_parts():
    data = chain(ROWS)
    data["a"] += staircase(ROWS, {200: 8})
    data["b"] += staircase(ROWS, {400: 800})
    result = prepared(data.assign(total=data.a + data.b))
    assert result.steps == ()
    assert [list(group) for group in result.ties.groups] == [[0, 1, 4]]


@pytest.mark.parametrize("options", [{"adjust": False}, {"select": "ebic"}, {"lam": 0.1}], ids=str)
def test_only_the_default_rule_adjusts(options):
    data = np.exp(unrelated(ROWS, 3)).assign(
        z=shocks(1, seed=1), step=shocks(1)[:, 0] + staircase(ROWS, {200: 8})
    )
    assert len(fit(data, 1, exog=["z"]).adjustments) >= 3
    assert fit(data, 1, exog=["z"], **options).adjustments == []


def test_the_gain_of_a_step_is_that_of_a_regression():
    values = shocks(1)[:, 0] + staircase(ROWS, {150: 5, 400: -3})
    columns = np.vander(np.linspace(-1, 1, ROWS), 2)
    search = Segmentation(values[None], linalg.orth(columns))
    for _ in range(2):
        (start,), (gain,) = search.best()
        before = np.linalg.lstsq(columns, values)[1]
        columns = np.c_[columns, staircase(ROWS, {start: 1})]
        assert gain == pytest.approx((before - np.linalg.lstsq(columns, values)[1])[0])
        search.add(np.array([start]))


def test_the_size_of_a_step_is_that_of_generalised_least_squares():
    """With the true covariance. In a series so persistent, the difference of the means is far from it."""
    step = staircase(ROWS, {300: 1.0})
    columns, covariance = np.c_[step, np.ones(ROWS)], linalg.toeplitz(0.97 ** np.arange(ROWS))
    weighted = np.linalg.solve(covariance, columns)
    for values in autoregressive(shocks(4), 0.97).T + 30 * step:
        expected = np.linalg.solve(weighted.T @ columns, weighted.T @ values)[0]
        check = StepCheck.of(values, linalg.orth(columns[:, 1:]), np.zeros(ROWS, dtype=int))
        assert check.sizes(np.array([300]))[0] == pytest.approx(expected, abs=1)


def test_swings_that_a_series_shares_with_its_neighbours_are_no_steps():
    """Diffusion on a grid: each series alone looks as if its level moved."""
    line = np.eye(5, k=1) + np.eye(5, k=-1)
    grid = np.kron(line, np.eye(5)) + np.kron(np.eye(5), line)
    process = VARProcess(0.3 * np.eye(25) + 0.69 * grid / grid.sum(axis=1, keepdims=True))
    summaries = [said(fit(process.simulate(600, seed=seed), 1)) for seed in range(8)]
    assert not any("in level" in summary for summary in summaries)


def test_an_excursion_at_the_end_is_not_forecast_to_last():
    x = VARProcess(0.5 * np.eye(3)).simulate(400, seed=0)
    x.iloc[-8:, 0] += 6
    assert abs(fit(x).forecast(30).iloc[-1, 0]) < 1
