"""What trials add besides the system: their own levels and gains, a shared response, and cycles."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import dwgref
from dwgref import fit, granger_test
from tests.support import CHAIN, assert_same_fit, chain, edges, said

UNRELATED = np.diag([0.1, 0.3, 0.5, 0.7, 0.8])
LINKED = UNRELATED + np.diag([0.4, 0, 0, 0.3], k=-1)
BIAS, RESPONSE = (
    "the bias from fitting terms to each of many short trials",
    "response to the start of each trial",
)


def trials(count, rows, coefs=UNRELATED, seed=0, burn_in=50):
    """As [trial, row, series], with correlated noise."""
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((count, burn_in + rows, 5)) + rng.standard_normal((count, burn_in + rows, 1))
    for step in range(1, x.shape[1]):
        x[:, step] += x[:, step - 1] @ coefs.T
    return x[:, burn_in:]


def levels(count, size=5):
    return np.random.default_rng(1).normal(0, size, (count, 1, 5))


def evoked(rows):
    delays = np.arange(rows)[:, None] - [30, 33, 36, 40, 44]
    return 8 * np.exp(-(delays**2) / 50) * np.sin(delays / 2)


def cycle(steps, phases=0):
    return 3 * np.sin(2 * np.pi * steps[:, None] / 12.42 + np.arange(5) + phases)


@pytest.mark.parametrize("burn_in", [50, 0], ids=["stationary", "starting at rest"])
@pytest.mark.parametrize("coefs", [UNRELATED, LINKED], ids=["unrelated", "linked"])
def test_short_trials_at_their_own_levels_give_the_system(coefs, burn_in):
    data = trials(1000, 10, coefs, burn_in=burn_in) + levels(1000)
    network, plain = fit(data), fit(data, 1, adjust=False)
    assert (network.order, network.adjustments[0]) == (1, BIAS)
    assert edges(network) == {(j, i) for i, j in np.argwhere(coefs) if i != j}
    np.testing.assert_allclose(network.coefs[0], coefs, atol=0.04)
    np.testing.assert_allclose(network.noise_cov, 1 + np.eye(5), atol=0.15)
    assert plain.coefs[0, 4, 4] < 0.7
    assert not network.selection.misfits


def test_slight_levels_are_found_and_absent_ones_are_not():
    assert fit(trials(500, 10) + levels(500, 0.6)).terms == ["level for each trial"]
    assert fit(trials(500, 10)).terms == []


def test_a_slight_level_that_all_series_share_makes_no_edges():
    data = np.array([chain(20, seed) for seed in range(100)]) + levels(100, 0.5)[:, :, :1]
    assert edges(fit(data)) == {(0, 1), (1, 2)} != edges(fit(data, terms=None))


def test_each_trial_may_have_its_own_slope():
    slopes = levels(40, 0.4)[::-1, :, :1]
    network = fit(trials(40, 30) / 2 + levels(40) + slopes * np.arange(30)[:, None])
    assert (network.terms, len(network.edges)) == (["level for each trial", "slope for each trial"], 0)
    np.testing.assert_allclose(network.forecast(60).diff().iloc[-1], slopes[-1, 0, 0], atol=0.15)
    assert "slope for each trial" not in fit(trials(40, 30, np.eye(5))).terms


def test_a_response_may_be_larger_in_some_trials():
    data = trials(60, 70) + evoked(70) * (1 + levels(60, 0.3)[:, :, :1])
    network = fit(data)
    assert "the size or delay of the response in each trial" in network.adjustments
    assert len(network.edges) <= 1 < 4 < len(fit(data, adjust=False).edges)


def test_a_response_that_is_much_later_in_some_trials_is_named():
    rng = np.random.default_rng(0)
    data = trials(60, 70) + [np.roll(2 * evoked(70), rng.integers(-3, 4), axis=0) for _ in range(60)]
    assert any(
        "differs from trial to trial" in misfit for misfit in fit(data, terms="response").selection.misfits
    )


def test_a_second_lag_survives_short_trials():
    x = np.random.default_rng(0).standard_normal((600, 60, 2))
    for step in range(2, 60):
        x[:, step] += 0.5 * x[:, step - 1] + 0.3 * x[:, step - 2, [0, 0]] * [-1, 1]
    network = fit(x[:, 45:] + levels(600)[:, :, :2])
    np.testing.assert_allclose(network.coefs, [0.5 * np.eye(2), [[-0.3, 0], [0.3, 0]]], atol=0.04)


def test_terms_of_each_trial_are_least_squares_with_a_column_for_each():
    data = trials(6, 40, LINKED) + levels(6) + cycle(np.arange(40), levels(6))
    angles = 2 * np.pi * np.arange(41) / 3
    own = np.kron(np.eye(6), np.c_[np.ones(41), np.cos(angles), np.sin(angles)]).reshape(6, 41, 18)
    ols = sm.OLS(data[:, 1:, 1].ravel(), np.dstack([data[:, :-1], own[:, 1:40]]).reshape(-1, 23))

    network = fit(data, 1, lam=0, terms=["levels", 3])
    expected = ols.fit()
    np.testing.assert_allclose(network.coefs[0, 1], expected.params[:5])
    assert network.noise_cov.iloc[1, 1] == pytest.approx(expected.scale)
    assert network.forecast(1).iloc[0, 1] == pytest.approx(expected.params @ np.r_[data[-1, -1], own[-1, 40]])
    test = granger_test(data, source=0, target=1, order=1, terms=3, robust=True)
    assert test.statistic == pytest.approx(ols.fit(cov_type="HC3").tvalues[0] ** 2)
    assert test.df[1] == expected.df_resid


def test_a_response_is_least_squares_with_a_column_for_each_step():
    data = trials(8, 60, LINKED) + levels(8) + evoked(60)
    dummies = np.c_[np.repeat(np.eye(8), 59, axis=0), np.tile(np.eye(59), (8, 1))[:, 1:]]
    expected = sm.OLS(data[:, 1:, 1].ravel(), np.c_[data[:, :-1].reshape(-1, 5), dummies]).fit()
    test = granger_test(data, source=0, target=1, order=1, terms="response")
    assert (test.statistic, test.df[1]) == pytest.approx((expected.tvalues[0] ** 2, expected.df_resid))


def test_what_is_constant_within_each_trial_is_left_to_its_level():
    data = [pd.DataFrame(x) for x in trials(20, 50, LINKED) + levels(20)]
    ages = [np.full((50, 1), 20.0 + k) for k in range(20)]
    np.testing.assert_allclose(fit(data, 1, exog=ages, terms="levels").coefs, fit(data, 1).coefs, atol=1e-9)


@pytest.mark.parametrize("count", [4, 40])
def test_a_response_makes_no_edges_and_hides_none(count):
    data = trials(count, 4000 // count, LINKED) + evoked(4000 // count)
    network = fit(data)
    assert RESPONSE in network.terms
    assert edges(network) == {(0, 1), (3, 4)}
    assert len(fit(data, terms=None, adjust=False).edges) > 4


def test_a_short_last_trial_is_forecast_along_the_response(tmp_path):
    data = trials(60, 80) / 10 + evoked(80)
    fit([*data[:-1], data[-1, :25]]).save(tmp_path / "net")
    forecast = dwgref.load(tmp_path / "net").forecast(70)
    np.testing.assert_allclose(forecast, evoked(95)[25:], atol=0.3)


def test_a_start_away_from_rest_is_no_response():
    x = trials(50, 20, burn_in=0) + 6 * np.diag(UNRELATED) ** np.arange(20)[:, None]
    assert RESPONSE not in fit(x).terms


def test_a_response_needs_three_trials():
    with pytest.raises(ValueError, match="needs 3 trials"):
        fit(trials(2, 50), terms="response")


@pytest.mark.parametrize("phases", [0, levels(30)[:, :, :1]], ids=["locked", "each its own phase"])
def test_a_cycle_in_short_trials_makes_no_edges(phases):
    data = trials(30, 30) + cycle(np.arange(30), phases)
    assert len(fit(data).edges) <= 1 < 8 < len(fit(data, terms=None, adjust=False).edges)


def test_slow_swings_in_trials_are_no_cycles():
    data = trials(60, 30, 0.9 * np.eye(5)) + trials(60, 30, seed=1) + levels(60)
    assert fit(data).terms == ["level for each trial"]


def test_a_cycle_across_recordings_is_found_and_forecast():
    minutes = np.arange(1005) // 126 * 1440 + np.arange(1005) % 126
    x = trials(1, 1005)[0] / 5 + cycle(minutes)
    data = pd.DataFrame(x, pd.Timestamp("2020") + pd.to_timedelta(minutes, "min"))
    network = fit(data)
    assert "cycle of 12.42 steps" in network.terms
    assert len(network.edges) <= 1
    assert "into 8 recordings" in said(network)
    np.testing.assert_allclose(network.forecast(3), cycle(minutes[-1] + np.arange(1, 4)), atol=0.7)


def test_a_subject_at_five_times_the_gain_does_not_decide_the_graph(tmp_path):
    data = trials(10, 200, LINKED)
    data[3] = 5 * trials(1, 200, UNRELATED + np.diag([0, 0.15, 0.15, 0], k=1), seed=1)[0]
    fit(data).save(tmp_path / "net")
    network = dwgref.load(tmp_path / "net")
    assert edges(network) == {(0, 1), (3, 4)} != edges(fit(data, adjust=False))
    assert network.adjustments[0].startswith("the gain of 1 trial ('3' at 5")


@pytest.mark.parametrize("gain", [1e-3, 5])
def test_forecasts_are_at_the_last_trials_gain(gain):
    data = trials(10, 200, LINKED) + evoked(200)
    usual = fit(data).forecast_interval(2)
    data[-1] *= gain
    scaled = fit(data).forecast_interval(2)
    np.testing.assert_allclose(scaled.upper - scaled.lower, gain * (usual.upper - usual.lower), rtol=0.1)
    np.testing.assert_allclose(scaled.mean, gain * usual.mean, atol=0.2 * gain)


def test_a_series_outside_the_amplifier_is_not_scaled():
    data = [chain(200, seed) for seed in range(8)]
    usual = fit(data, 1)
    data[2] = data[2] * [1, 5, 5, 5]
    assert edges(fit(data, 1)) == CHAIN
    np.testing.assert_allclose(fit(data, 1).coefs, usual.coefs, atol=0.02)


def test_a_trial_that_is_only_noisier_is_not_scaled():
    data, exog = trials(6, 200), np.random.default_rng(1).standard_normal((6, 200, 1))
    data[0] *= 3
    assert not any("gain" in phrase for phrase in fit(data + 10 * exog, exog=exog).adjustments)


def test_the_order_of_the_trials_does_not_matter():
    data = trials(100, 15, LINKED) + levels(100)
    assert_same_fit(fit(data), fit(data[::-1]), rtol=1e-5)


@pytest.mark.parametrize("job", [fit, lambda data: dwgref.granger_tests(data, 1)], ids=["fit", "tests"])
def test_memory_grows_in_proportion_to_the_trials(job):
    peaks = []
    for count in (100, 100, 1000):  # the first compiles
        data = np.random.default_rng(0).standard_normal((count, 20, 5)) + levels(count)
        tracemalloc.start()
        job(data)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 13 * peaks[1]
