"""Things that only look causal."""

import numpy as np
import pandas as pd
import pytest

from dwgref import VARProcess, fit
from tests.support import CHAIN, chain, edges, said, unrelated

STEPS, PHASES = np.arange(720)[:, None], np.random.default_rng(0).uniform(0, 2, 12)


def wave(period, steps=STEPS):
    return 3 * np.sin(2 * np.pi * steps / period + PHASES)


@pytest.mark.parametrize(
    ("freq", "disguise", "name"),
    [
        ("h", wave(24) + wave(12) / 2, "daily cycle (2 harmonics)"),
        ("D", wave(7), "weekly cycle"),
        ("MS", wave(12), "yearly cycle"),
        ("W", wave(365.2425 / 7), "yearly cycle"),
        (None, wave(17.3), "cycle of 17.3 steps"),
        (None, STEPS / 720 * (5 + 5 * PHASES), "linear trend"),
    ],
    ids=["daily", "weekly", "monthly rows", "weekly rows", "no index", "trend"],
)
def test_a_shared_term_is_found_and_makes_no_edges(freq, disguise, name):
    data = unrelated(720, 12) + disguise
    data = data.set_axis(pd.date_range("1960-01-01", periods=720, freq=freq)) if freq else data
    network = fit(data)
    assert network.terms == [name]
    assert name in said(network)
    assert len(network.edges) <= 1 < 10 < len(fit(data, order=1, terms=None).edges)


def test_no_terms_are_found_where_there_are_none():
    assert sum(bool(fit(chain(seed=seed, freq="h"), 1).terms) for seed in range(20)) <= 2


def test_independent_random_walks_give_no_edges():
    assert sum(len(fit((unrelated(400, 15, seed) + 0.2).cumsum()).edges) for seed in range(8)) <= 3


def test_a_real_oscillation_still_drives():
    coefs = np.zeros((2, 3, 3))
    coefs[:, 0, 0], coefs[0, 1, 0] = [2 * 0.98 * np.cos(2 * np.pi / 24), -(0.98**2)], 0.3
    data = VARProcess(coefs).simulate(720, seed=0).set_axis(pd.date_range("2024", periods=720, freq="h"))
    assert edges(fit(data)) == {(0, 1)}


def test_terms_are_carried_into_the_forecast():
    def signal(steps):
        return wave(24, steps) + steps / 50

    data = (0.05 * unrelated(720, 12) + signal(STEPS)).set_axis(
        pd.date_range("2024-03-01", periods=720, freq="h")
    )
    for terms in ("auto", ["trend", "daily"], ["trend", 24]):
        forecast = fit(data, terms=terms).forecast(30)
        assert forecast.index.equals(pd.date_range("2024-03-31", periods=30, freq="h"))
        np.testing.assert_allclose(forecast, signal(720 + STEPS[:30]), atol=0.3)


def test_exogenous_regressors_absorb_a_common_driver():
    driver = VARProcess([[0.9]], names=["sun"]).simulate(400, seed=5)
    data = pd.DataFrame(np.random.default_rng(0).standard_normal((400, 3)) + driver.to_numpy() * [1, 2, 3])
    assert len(fit(data, 1).edges) > 1
    for network in (fit(data, 1, exog=driver), fit(data.join(driver), 1, exog="sun")):
        assert network.edges.empty
        np.testing.assert_allclose(network.exog_coefs.loc["sun"], [1, 2, 3], atol=0.25)
        change = network.forecast(1, exog=[1.0]) - network.forecast(1, exog=[0.0])
        np.testing.assert_allclose(change, network.exog_coefs)
    with pytest.raises(ValueError, match="2 future rows of 'sun'"):
        network.forecast(2)


def test_trials_may_differ_in_length_level_and_column_order():
    rng = np.random.default_rng(0)
    trials = [
        (chain(60 + 9 * k, k) + rng.normal(0, 8, 4))[list(rng.permutation(list("abcd")))] for k in range(6)
    ]
    network = fit([*trials, chain(2)], order=2)
    assert edges(network) == CHAIN
    assert network.terms == ["level for each trial"]
    assert "Trial '6' is too short" in said(network)


ROUGH_NOISE = {
    "heavy tails": lambda rng: rng.lognormal(size=(500, 30)),
    "rare events": lambda rng: rng.poisson(0.03, (500, 30)).astype(float),
    "shared volatility": lambda rng: rng.standard_normal((500, 30)) * np.where(STEPS[:500] // 40 % 4, 1, 3),
    "one shared burst": lambda rng: rng.standard_normal((500, 30)) * np.where(STEPS[:500] // 5 == 80, 10, 1),
}


@pytest.mark.parametrize("name", ROUGH_NOISE)
def test_outliers_make_no_edges_and_hide_none(name):
    false = plain = 0
    for seed in range(4):
        x = ROUGH_NOISE[name](np.random.default_rng(seed))
        x[1:, 1] += 0.7 * x[:-1, 0]
        network = fit(x, 1, terms=None)
        assert (0, 1) in edges(network)
        false, plain = false + len(network.edges) - 1, plain + len(fit(x, 1, "ebic", terms=None).edges) - 1
    assert false <= 2 < 8 < plain
    assert ("chosen without 5 rows" in said(network)) == (name == "one shared burst")


def test_chance_coincidences_of_very_rare_events_make_no_edges():
    assert sum(len(fit(np.random.default_rng(seed).random((300, 20)) < 0.01).edges) for seed in range(5)) <= 1


def test_bursts_that_answer_a_stimulus_are_its_edges():
    rng = np.random.default_rng(0)
    stimulus = (np.arange(600) // 25 * 25 + rng.integers(0, 20, 24).repeat(25) == np.arange(600)).astype(
        float
    )
    x = np.column_stack([stimulus, rng.standard_normal((600, 7)) + 10 * np.roll(stimulus, 1)[:, None]])
    assert edges(fit(x)) == {(0, target) for target in range(1, 8)}


def test_future_exog_is_matched_by_date_and_name():
    network = fit(chain(freq="D"), 1, exog=["a", "d"])
    future = pd.DataFrame({"d": [1.0, 2], "a": [10.0, 0]}, pd.date_range("2024-02-06", periods=2))
    pd.testing.assert_frame_equal(network.forecast(2, future[::-1]), network.forecast(2, [[10, 1], [0, 2]]))
    with pytest.raises(ValueError, match="no row for 2024-02-06"):
        network.forecast(2, future.shift(5, freq="D"))
    with pytest.raises(ValueError, match="no column of exog named 'a'"):
        network.forecast(2, future.add_prefix("x"))
