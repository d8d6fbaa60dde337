"""The lags of exogenous regressors, which the default rule leaves free."""

import numpy as np
import pandas as pd
import pytest

from dwgref import fit
from dwgref.series.detection import choose_terms
from dwgref.series.door import as_panel
from tests.series.support import autoregressive
from tests.support import CHAIN, chain, edges, said


def with_nuisance(n):
    """Unrelated series, with the same z added to each."""
    shocks = np.random.default_rng(0).standard_normal((600, n + 1))
    z = autoregressive(shocks[:, -1], 0.2)
    return pd.DataFrame(autoregressive(shocks[:, :-1], 0.7) + 2 * z[:, None]).assign(z=z)


def test_a_nuisance_makes_no_edges():
    network = fit(with_nuisance(8), exog=["z"])
    assert edges(network) == set()
    assert network.adjustments == ["1 lag of exog"]
    assert len(fit(with_nuisance(8), 1, exog=["z"], adjust=False).edges) > 8


def test_coefficients_and_forecasts_are_those_of_a_plain_regression():
    data = with_nuisance(1)
    x, z, future = list(data[0]), list(data.z), [1.0, -2.0, 0.5]

    def regressors(t):
        return [1, x[t - 1], x[t - 2], z[t], z[t - 1], z[t - 2]]

    coefs = np.linalg.lstsq([regressors(t) for t in range(2, 600)], x[2:])[0]
    z += future
    for t in range(600, 603):
        x.append(coefs @ regressors(t))
    network = fit(data, 2, exog=["z"])
    np.testing.assert_allclose(network.lagged_exog_coefs[0], coefs[4:])
    np.testing.assert_allclose(network.forecast(3, exog=pd.DataFrame({"z": future}))[0], x[600:])


def test_a_lag_that_repeats_other_columns_is_left_out():
    """The lag of one day's indicator is the next day's."""
    days = np.arange(400) % 7
    exog = pd.DataFrame({"saturday": days == 5, "sunday": days == 6}, dtype=float)
    series = choose_terms(as_panel(chain(), exog), None).with_exog_lags()
    assert series.lagged_exog(2) == [(1, 1), (2, 1)]


def test_few_rows_afford_few_lags():
    exog = np.random.default_rng(1).standard_normal((140, 5))
    assert "2 lags of exog" in said(fit(chain(140), 4, exog=exog))


def test_many_needless_regressors_do_not_raise_the_order():
    network = fit(chain(), exog=np.random.default_rng(9).standard_normal((400, 15)))
    assert (network.order, edges(network)) == (1, CHAIN)


def test_exog_that_leads_one_series_exactly_is_fitted():
    """Net of its lags, the other two series are each other's copies."""
    for seed in range(20, 30):
        data = chain(200, seed)[["a", "b"]].assign(total=lambda x: x.a + x.b)
        network = fit(data[:-1], 1, exog=data.a.shift(-1)[:-1].rename("z"))
        assert network.lagged_exog_coefs.loc[(1, "z"), "a"] == pytest.approx(1)
