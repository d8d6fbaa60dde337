"""The estimators to compare with."""

import numpy as np
import pandas as pd
import pytest
from scipy import signal

import dwgref
from dwgref import fit
from tests.support import CHAIN, chain, edges


def test_baselines_share_the_layout():
    for estimator in (
        *(getattr(dwgref.baselines, name) for name in ("var", "yule_walker", "ridge", "lasso")),
        dwgref.granger_tests,
    ):
        estimate = estimator(chain(2000))
        assert dwgref.roc_curve(estimate, fit(chain(2000))).area == 1
        assert estimate.scores.loc["a", "b"] > estimate.scores.loc["b", "a"]
        assert edges(estimate) >= CHAIN


BASELINES = [
    dwgref.baselines.var,
    dwgref.baselines.yule_walker,
    dwgref.baselines.ridge,
    dwgref.baselines.lasso,
]


@pytest.mark.parametrize("estimator", [*BASELINES, dwgref.granger_tests])
def test_each_controls_for_exog_and_gives_its_process(estimator):
    """A persistent input enters every equation. Left out, it would look like lags."""
    rng, A = np.random.default_rng(0), np.array([[0.5, 0, 0], [0.4, 0.2, 0], [0, 0, 0.3]])
    drive = signal.lfilter([1], [1, -0.8], rng.standard_normal(6000))
    x = rng.standard_normal((6000, 3)) + drive[:, None]
    for t in range(1, 6000):
        x[t] += A @ x[t - 1]
    units = np.array([1, 10, 0.1])
    data = pd.DataFrame(x * units + 50, columns=list("abc"))
    for estimate in (estimator(data.assign(w=drive), 1, exog="w"), estimator(data, 1, exog=drive)):
        assert list(estimate.process.names) == list("abc")
        np.testing.assert_array_equal(estimate.process.coefs, estimate.coefs)
        np.testing.assert_allclose(estimate.coefs[0] * units / units[:, None], A, atol=0.04)
        np.testing.assert_allclose(estimate.process.noise_cov / np.outer(units, units), np.eye(3), atol=0.06)
    assert np.abs(estimator(data, 1).coefs[0] * units / units[:, None] - A).max() > 0.15
