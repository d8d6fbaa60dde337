"""Equations with their own rows, against least squares on those rows alone."""

import numpy as np
import pytest

from dwgref.design.design import Design
from dwgref.design.equations import Equations
from dwgref.design.lags import Lags
from dwgref.series.cohorts import Cohorts

ROWS, N, ORDER = 300, 5, 2
RNG = np.random.default_rng(0)
X = RNG.standard_normal((ROWS, N)).cumsum(axis=0) / 5 + RNG.standard_normal((ROWS, N))
FREE = np.c_[np.ones(ROWS), np.linspace(-1, 1, ROWS), RNG.standard_normal(ROWS)]
DOUBT = 0.3 * RNG.standard_normal((2, ROWS, 3)) * [0, 0, 1]
SUPPORT = np.eye(N, dtype=bool) | (RNG.random((N, N)) < 0.5)
HAS = RNG.random((ROWS, N)) > [0, 0.1, 0.3, 0, 0]
HAS[:220, 3] = False
HAS[:, 4] = HAS[:, 1]
FITTED = np.arange(ORDER, ROWS)


def equations(has=HAS, doubt=None):
    return Equations(
        Design(Lags(X.__getitem__, N, ORDER), FITTED, FREE.__getitem__, doubt=doubt), Cohorts.of(has)
    )


@pytest.mark.parametrize("draws", [DOUBT[:0], DOUBT], ids=["known free columns", "estimated ones"])
def test_each_equation_is_least_squares_on_its_own_rows(draws):
    fitted = equations(doubt=(lambda rows: draws[:, rows]) if len(draws) else None)
    filters = fitted.fit(SUPPORT)
    coefs, on_free, errors = filters.dense(), fitted.free_coefficients(filters), fitted.errors(filters)
    for target in range(N):
        rows, sources = FITTED[HAS[FITTED, target]], np.flatnonzero(SUPPORT[target])
        design = np.c_[X[rows - 1][:, sources], X[rows - 2][:, sources], FREE[rows]]
        doubts = np.pad(draws[:, rows].reshape(-1, 3), [(0, 0), (2 * len(sources), 0)]) / np.sqrt(2)
        expected = np.linalg.lstsq(np.r_[design, doubts], np.r_[X[rows, target], np.zeros(len(doubts))])[0]
        np.testing.assert_allclose(
            np.r_[coefs[:, target, sources].ravel(), on_free[:, target]], expected, atol=1e-9
        )
        left = np.zeros(ROWS)
        left[rows] = X[rows, target] - design @ expected
        np.testing.assert_allclose(errors[:, target], left[FITTED], atol=1e-9)
        assert fitted.moments.spare_rows[target] == len(rows) - 3


def test_a_target_with_a_handful_of_rows_has_no_equation():
    has = HAS.copy()
    has[:290, 2] = False
    fitted = equations(has)
    coefs = fitted.fit(SUPPORT).dense()
    assert fitted.n_rows[2] == 0
    assert not coefs[:, 2].any()
    np.testing.assert_allclose(coefs[:, [0, 1, 3, 4]], equations().fit(SUPPORT).dense()[:, [0, 1, 3, 4]])
