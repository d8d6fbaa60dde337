"""An edge must beat the simpler explanations, and they must not take what is real."""

import numpy as np
import pytest
from scipy import signal

from dwgref import VARProcess, fit
from tests.disguises import arriving, behind_factors, connected, mcc, persistent, unrelated
from tests.support import assert_same_fit, chain, edges, said

FACTORS = {"persistent": (2, 0.9, 0), "delayed": (1, 0.5, 2), "a market": (3, 0.1, 3)}


@pytest.mark.parametrize("name", FACTORS)
def test_hidden_factors_make_no_edges_and_hide_none(name):
    x, truth = connected(24, 800, seed=1)
    disguised = behind_factors(x, np.random.default_rng(1), *FACTORS[name])
    network = fit(disguised)
    assert len(network.factors) == FACTORS[name][0]
    assert "hidden factor" in said(network)
    assert mcc(network, truth) > mcc(fit(x), truth) - 0.1 > mcc(fit(disguised, adjust=False), truth) + 0.2


def hub(rng, correlation=0.0):
    coefs = np.diag(rng.uniform(0.2, 0.7, 24))
    coefs[1:20, 0] = rng.uniform(0.4, 0.7, 19)
    process = VARProcess(coefs, correlation + (1 - correlation) * np.eye(24))
    return process.simulate(800, seed=rng).to_numpy(), process.adjacency


@pytest.mark.parametrize("name", ["alone", "with correlated noise", "beside a factor"])
def test_a_real_hub_stays_a_hub(name):
    rng = np.random.default_rng(2)
    x, truth = hub(rng, 0.4 * (name == "with correlated noise"))
    network = fit(behind_factors(x, rng, int(name == "beside a factor"), 0.8))
    assert mcc(network, truth) > 0.9


@pytest.mark.slow
def test_correlated_noise_among_neighbours_is_left_alone():
    distance = np.abs(np.arange(30)[:, None] - np.arange(30))
    x = VARProcess(0.5 * np.eye(30) + 0.2 * (distance == 1), 0.6**distance).simulate(1000, seed=0)
    assert_same_fit(fit(x), fit(x, adjust=False))


@pytest.mark.parametrize("seed", range(4))
def test_clean_data_get_no_adjustment(seed):
    x, _ = connected(20, 500, seed)
    network = fit(x)
    assert (network.adjustments, len(network.factors)) == ([], 0)
    assert "aiming at 5% false edges" in said(network)
    assert_same_fit(network, fit(x, adjust=False), rtol=0)


def test_other_rules_adjust_nothing():
    rng = np.random.default_rng(3)
    x = np.exp(behind_factors(unrelated(rng, 12, 400), rng, 1, 0.9))
    assert len(fit(x, 1).adjustments) >= 2
    assert fit(x, 1, "bic").adjustments == []


def test_factors_do_not_depend_on_the_order_or_units_of_the_columns():
    x = behind_factors(connected(16, 500, seed=4)[0], np.random.default_rng(4), 1, 0.7, 2)
    units = np.geomspace(1e-6, 1e6, 16) * (-1) ** np.arange(16)
    network, other = fit(x), fit((x * units)[:, ::-1])
    assert len(network.factors) == 1
    np.testing.assert_allclose(other.scores.to_numpy()[::-1, ::-1], network.scores, rtol=1e-4, atol=1e-4)


def test_factors_are_found_across_trials_and_gaps():
    rng = np.random.default_rng(5)
    x = unrelated(rng, 12, 1200) + 2 * arriving(persistent(rng, 1202, 0.7), np.arange(12) % 3, 2)
    trials = np.split(x, 100)
    trials[3][6, 2] = np.nan
    network = fit(trials, terms=None)
    assert len(network.edges) <= 1 < 10 < len(fit(trials, terms=None, adjust=False).edges)
    assert network.factors.courses.index.names[0] == "trial"
    assert len(network.factors.courses) == network.n_rows


SMOOTHINGS = {
    "low pass": lambda x: signal.filtfilt(*signal.butter(4, 0.25), x, axis=0),
    "band pass": lambda x: signal.sosfiltfilt(signal.butter(3, [0.03, 0.2], "band", output="sos"), x, axis=0),
    "interpolated": lambda x: np.apply_along_axis(
        lambda y: np.interp(range(500), range(0, 500, 5), y), 0, x[::5]
    ),
    "a drifting season": lambda x: signal.lfilter([1], np.r_[1, np.zeros(11), -0.8], x, axis=0),
}


@pytest.mark.parametrize("name", SMOOTHINGS)
def test_a_long_own_past_makes_no_edges(name):
    x = SMOOTHINGS[name](unrelated(np.random.default_rng(6), 12, 500))
    network = fit(x, 2)
    assert len(network.edges) <= 1
    assert name == "interpolated" or len(fit(x, 2, adjust=False).edges) > 5
    assert "own lags of" in said(network)
    assert network.coefs.shape == (2, 12, 12)


def test_edges_show_through_a_filter_once_its_last_digits_are_dropped():
    x = SMOOTHINGS["low pass"](chain(3000))
    network, other = fit(x), fit(x[:, ::-1] * [1e-5, -3, 7, 1e5])
    assert "rounded" in said(network)
    assert {(0, 1), (1, 2)} <= edges(network)
    assert all(3 not in edge for edge in edges(network))
    np.testing.assert_allclose(other.scores.to_numpy()[::-1, ::-1], network.scores, rtol=1e-4, atol=1e-4)


def test_long_own_lags_are_the_joint_least_squares_fit():
    coefs = np.zeros((14, 3, 3))
    coefs[0], coefs[13, 1, 1] = [[0.4, 0, 0], [0.5, 0.2, 0], [0, 0, 0.3]], 0.6
    x = VARProcess(coefs).simulate(900, seed=0).to_numpy()
    network = fit(x, terms=None)
    depth, order = network.order, network.selection.order
    assert (edges(network), order) == ({(0, 1)}, 1)
    assert f"own lags take the model to order {depth}" in said(network)

    own = np.column_stack([x[depth - lag : -lag, 1] for lag in range(1, depth + 1)])
    regressors = np.c_[own, x[depth - 1 : -1, 0], np.ones(len(own))]
    expected = np.linalg.lstsq(regressors, x[depth:, 1])[0]
    np.testing.assert_allclose(
        np.r_[network.coefs[:, 1, 1], network.coefs[0, 1, 0]], expected[:-1], atol=1e-9
    )
    following = np.r_[x[: -depth - 1 : -1, 1], x[-1, 0], 1] @ expected
    assert network.forecast(1).iloc[0, 1] == pytest.approx(following)


def test_short_trials_keep_their_first_rows():
    rng = np.random.default_rng(7)
    trials = [signal.lfilter(np.ones(3), [1], rng.standard_normal((22, 3)), axis=0) for _ in range(60)]
    assert fit(trials, 1, terms=None).adjustments == []


def test_weights_win_back_what_shared_volatility_hides():
    found = unweighted = 0
    for seed in range(3):
        x, truth = connected(20, 500, seed)
        x = x * np.exp(0.8 * persistent(np.random.default_rng(seed), 500, 0.98))[:, None]
        network = fit(x, 2)
        assert "less weight" in said(network)
        found, unweighted = found + mcc(network, truth), unweighted + mcc(fit(x, 2, adjust=False), truth)
    assert found > unweighted + 3 * 0.05


def test_series_that_drift_apart_and_together_make_no_edges():
    """Random walks whose drift wanders too, as prices do. A real error correction is still found."""
    false = 0
    for seed in range(4):
        rng = np.random.default_rng(seed)
        drifts = 0.3 * np.column_stack([persistent(rng, 300, 0.98) for _ in range(12)])
        x = (rng.standard_normal((300, 12)) + drifts).cumsum(axis=0)
        x[:, 1] = signal.lfilter([1], [1, -0.7], 0.3 * np.r_[0, x[:-1, 0]] + rng.standard_normal(300))
        found = edges(fit(x))
        assert (0, 1) in found
        false += len(found) - 1
    assert false <= 3


def test_adjust_must_be_true_or_false():
    with pytest.raises(ValueError, match="adjust must be True or False"):
        fit(chain(), adjust="no")


def test_exog_that_acts_beyond_the_order_makes_no_edges_and_enters_forecasts():
    rng = np.random.default_rng(8)
    course, delays = persistent(rng, 820, 0.5), np.arange(6, 14)
    effects = 1.5 * arriving(course, delays, 16)
    x = signal.lfilter([1], [1, -0.4], effects + 0.5 * rng.standard_normal(effects.shape), axis=0)
    network = fit(x[:-4], exog=course[16:-4])
    assert len(network.edges) <= 1 < 10 < len(fit(x[:-4], exog=course[16:-4], adjust=False).edges)
    found = network.lagged_exog_coefs.to_numpy()
    np.testing.assert_allclose(found[delays - 1, np.arange(8)], 1.5, atol=0.1)
    expected = effects[-4] + 0.4 * x[-5]
    np.testing.assert_allclose(network.forecast(4, exog=course[-4:]).iloc[0], expected, atol=0.3)


def test_a_hub_that_the_others_follow_within_a_step_is_no_hidden_factor():
    rng, coefs = np.random.default_rng(9), 0.2 * np.eye(15)
    coefs[:, 0] = rng.uniform(0.3, 0.5, 15)
    mixing = np.eye(15) + np.outer(np.arange(15) > 0, np.arange(15) == 0)
    for seed in range(3):
        process = VARProcess(coefs, mixing @ mixing.T)
        network = fit(process.simulate(3000, seed=seed))
        assert len(network.factors) == 0
        assert network.adjacency.loc[0].sum() >= 10


def test_a_duplicate_is_no_further_factor():
    rng = np.random.default_rng(10)
    x = behind_factors(unrelated(rng, 15, 800), rng, 1, 0.7, 2)
    network = fit(np.c_[x, 1.8 * x[:, 0] + 32])
    assert (len(network.factors), network.selection.misfits) == (1, ())


def test_correlated_normal_noise_has_no_bursts():
    process = VARProcess(np.zeros((10, 10)), 0.9 + 0.1 * np.eye(10))
    assert [fit(process.simulate(600, seed=seed)).selection.burst_rows for seed in range(5)] == [0] * 5


@pytest.mark.slow
def test_factors_that_only_stand_for_neighbours_noise_make_no_edges():
    """Among twenty series whose errors correlate by 0.9 with the next one's."""
    noise, most_false = 0.9 ** np.abs(np.arange(20)[:, None] - np.arange(20)), 0
    for seed in range(12):
        rng = np.random.default_rng(seed)
        process = VARProcess(
            0.4 * np.eye(20) + (rng.random((20, 20)) < 0.08) * rng.normal(0, 0.15, (20, 20)), noise
        )
        found = fit(process.simulate(300, rng)).adjacency
        most_false = max(most_false, (found & ~process.adjacency).sum().sum())
    assert most_false <= 10
