"""Logs, which are taken only where they steady the errors."""

import numpy as np
import pytest

from dwgref import fit
from tests.series.support import autoregressive, logged
from tests.support import CHAIN, chain, edges, said

SKEWED = 50 * np.exp(chain(600))


def test_a_system_that_is_linear_in_logs_is_fitted_in_logs():
    network = fit(SKEWED)
    assert edges(network) == CHAIN
    assert "logs of 'a', 'b', 'c', 'd'" in said(network)


def test_results_are_in_the_units_of_the_data():
    network, in_logs = fit(SKEWED, 1), fit(np.log(SKEWED), 1, adjust=False)
    typical = np.exp(np.log(SKEWED).mean()).to_numpy()
    np.testing.assert_allclose(network.coefs, in_logs.coefs * typical[:, None] / typical, atol=1e-9)
    np.testing.assert_allclose(network.forecast(5), np.exp(in_logs.forecast(5)))
    interval, expected = network.forecast_interval(5), in_logs.forecast_interval(5)
    np.testing.assert_allclose(interval.lower, np.exp(expected.lower))
    np.testing.assert_allclose(interval.upper, np.exp(expected.upper))
    np.testing.assert_array_equal(network.recent, SKEWED.tail(200))


def test_positive_linear_series_keep_their_scale():
    assert logged(chain(600) + 6) == []


def test_skewed_noise_is_no_reason_for_logs():
    """Logs are far likelier here, and would bend what is a linear system."""
    assert logged(autoregressive(np.random.default_rng(0).exponential(size=(600, 6)) ** 1.5, 0.5)) == []


@pytest.mark.parametrize(
    ("data", "options", "expected"),
    [
        (SKEWED.assign(a=SKEWED.a.where(SKEWED.index != 9, 0)), {}, [1, 2, 3]),
        (SKEWED.assign(a=np.exp(SKEWED.a**0.3)), {"transform": {"a": "log"}}, [1, 2, 3]),
        (SKEWED.assign(total=SKEWED.a + SKEWED.b), {}, [2, 3]),
        (SKEWED.head(40), {}, []),
    ],
    ids=["a zero", "transformed", "collinear", "few rows"],
)
def test_some_series_are_never_logged(data, options, expected):
    assert logged(data, **options) == expected


def test_gaps_do_not_prevent_logs():
    gappy = SKEWED.mask(np.random.default_rng(0).random(SKEWED.shape) < 0.02)
    assert logged(gappy) == [0, 1, 2, 3]
    assert np.isfinite(fit(gappy, 1).forecast(2)).all(axis=None)
