"""Hidden factors, as a user inspects them and as they enter forecasts."""

import pickle

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import dwgref
from tests.disguises import arriving, persistent, unrelated
from tests.support import chain

DELAYS, LOADINGS = np.array([1] * 9 + [0, 0, 0, 3, 3, 3]), np.r_[np.full(12, 1.5), np.full(3, -1.5)]
UNITS = np.geomspace(0.01, 100, 15)


def market(seed, rows):
    rng = np.random.default_rng(seed)
    course = persistent(rng, rows + 3, 0.7)
    values = (unrelated(rng, 15, rows) + arriving(course, DELAYS, 3) * LOADINGS) * UNITS
    return pd.DataFrame(values, pd.date_range("2020", periods=rows), list("abcdefghijklmno")), course[2:-1]


@pytest.fixture(scope="module")
def fitted():
    data, course = market(0, 1000)
    return dwgref.fit(data), data, pd.Series(course, data.index)


def test_the_factor_has_its_course_loadings_and_delays(fitted):
    network, data, course = fitted
    factors = network.factors
    assert len(factors) == 1
    assert factors.courses[1].corr(course) > 0.95
    assert factors.courses[1].std() == pytest.approx(1, abs=0.01)
    np.testing.assert_array_equal(factors.delays[1], DELAYS - 1)
    expected = [data[name].corr(factors.courses[1].shift(delay)) for name, delay in factors.delays[1].items()]
    np.testing.assert_allclose(factors.loadings[1], expected, atol=0.01)


def test_without_factors_the_tables_are_empty():
    factors = dwgref.fit(chain()).factors
    assert (len(factors), factors.loadings.shape, factors.courses.shape) == (0, (4, 0), (0, 0))


def test_forecasts_are_those_of_the_true_model(fitted):
    """The best linear forecast from the last 30 rows, by the true autocovariances."""
    network, data, _ = fitted
    steps, lags = 4, 30
    times, series = (grid.ravel() for grid in np.meshgrid(range(lags + steps), range(15), indexing="ij"))
    arrivals, own = times - DELAYS[series], np.linspace(0, 0.8, 15)[series]
    covariance = np.outer(LOADINGS[series], LOADINGS[series]) * 0.7 ** np.abs(arrivals[:, None] - arrivals)
    covariance += (series[:, None] == series) * own ** np.abs(times[:, None] - times)
    past, future = times < lags, times >= lags
    regression = np.linalg.solve(covariance[np.ix_(past, past)], covariance[np.ix_(past, future)])
    best = ((data.to_numpy()[-lags:] / UNITS).ravel() @ regression).reshape(steps, 15)
    variances = (
        covariance[np.ix_(future, future)] - covariance[np.ix_(future, past)] @ regression
    ).diagonal()

    interval = network.forecast_interval(steps, level=0.6827)
    spread = ((interval.upper - interval.mean) / UNITS).to_numpy()
    np.testing.assert_allclose(spread.ravel(), np.sqrt(variances), rtol=0.08)
    np.testing.assert_allclose(np.sqrt(np.diag(network.noise_cov)) / UNITS, spread[0], rtol=1e-3)
    error = np.sqrt(np.mean(((interval.mean / UNITS).to_numpy() - best) ** 2))
    assert error < 0.25 * np.sqrt(np.mean(best**2))


def test_factors_are_saved_and_pickled(fitted, tmp_path):
    _, data, _ = fitted
    for network in (fitted[0], dwgref.fit([data[:500], data[500:]])):
        assert len(network.factors)
        network.save(tmp_path / "net")
        for copy in (dwgref.load(tmp_path / "net"), pickle.loads(pickle.dumps(network))):
            assert copy.summary() == network.summary()
            for table in ("loadings", "delays", "courses"):
                pd.testing.assert_frame_equal(getattr(copy.factors, table), getattr(network.factors, table))
            upper, expected = (each.forecast_interval(3).upper for each in (copy, network))
            pd.testing.assert_frame_equal(upper, expected, check_freq=False)


def test_the_plots_show_the_tables(fitted):
    network, _, _ = fitted
    _, course = dwgref.plots.factors(network, Figure().subplots()).lines
    np.testing.assert_allclose(course.get_ydata(), network.factors.courses[1])
    ax = dwgref.plots.loadings(network, Figure().subplots())
    np.testing.assert_allclose(ax.images[0].get_array(), network.factors.loadings.T)
    assert [label.get_text() for label in ax.get_xticklabels()] == list(network.names)
    with pytest.raises(ValueError, match="no hidden factors"):
        dwgref.plots.factors(dwgref.fit(chain()))
