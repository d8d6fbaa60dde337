"""Standing in for a missing value by what its series' own past predicts."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import signal, sparse

from dwgref.runtime.arrays import Bools, Floats, Ints
from dwgref.runtime.compiled import announcing, kernel
from dwgref.series.cohorts import Cohorts
from dwgref.series.panel import Panel

_DEEPEST = 24
_ROWS_KEPT = 0.5  # of those with one lag; every gap costs the fit as many rows as it has lags
_ROWS_PER_LAG = 8
_FITTED_ROWS = 5000  # the latest
_RIDGE = 1e-12
_LONGEST_AGE = 500  # steps into a gap, after which nothing is taken to be known of the value
MOST_DOUBT = 0.1  # of the variance of a target's error
_LONG_GAP = 4  # steps


@dataclass(frozen=True, eq=False)
class OwnModel:
    """One standardised series' autoregression: its `coefs` from lag 1 on, and its errors' `variance`."""

    coefs: Floats
    variance: float

    @classmethod
    def fit(cls, values: Floats, history: Ints) -> "OwnModel":
        """By BIC, on the windows without a gap. With too few of those, the last value is carried on."""
        n_windows = np.bincount(np.clip(history, 0, _DEEPEST), minlength=_DEEPEST + 1)[::-1].cumsum()[::-1]
        depths = np.arange(1, _DEEPEST + 1)
        affordable = n_windows[depths] >= np.maximum(_ROWS_KEPT * n_windows[1], _ROWS_PER_LAG * depths)
        if not (deepest := int(affordable.sum())):
            return cls(np.ones(1), 1.0)
        rows = np.flatnonzero(history >= deepest)[-_FITTED_ROWS:]
        columns = values[rows[:, None] - np.r_[1 : deepest + 1, 0]]
        lower = np.linalg.cholesky(columns.T @ columns / len(rows) + _RIDGE * np.eye(deepest + 1))
        variances = np.cumsum(lower[-1, ::-1] ** 2)[::-1]  # after 0, 1, ... lags
        bic = len(rows) * np.log(variances) + np.log(len(rows)) * np.arange(deepest + 1)
        depth = 1 + int(bic[1:].argmin())
        coefs = np.linalg.solve(lower[:depth, :depth].T, lower[-1, :depth])
        return cls(_not_explosive(coefs), float(variances[depth]))

    def bridge(self, values: Floats, missing: Bools, earlier: Ints) -> Floats:
        """`values` with each `missing` one predicted in turn. Each has that many `earlier` in its trial."""
        bridged = values.copy()
        with announcing():
            _predict_in_turn(bridged, np.flatnonzero(missing), earlier, self.coefs)
        return bridged

    def errors(self, ages: Ints) -> Floats:
        """The variance of a bridged value's error so many steps into a gap, over the model's `variance`."""
        responses = signal.lfilter([1], np.r_[1, -self.coefs], signal.unit_impulse(_LONGEST_AGE))
        return np.asarray(np.r_[0, np.cumsum(responses**2)][ages])


@dataclass(frozen=True, eq=False)
class Bridges:
    """The standardised `values` with their gaps bridged, and the rows that are `counted` in each equation.

    A target's equation leaves out the rows where it is missing. It also leaves out those where its own
    bridged lags matter, since any series that moves with it would be taken for a source there.
    `variances` is a sparse matrix of the bridged values' errors, and `long_variances` has those in long gaps.
    """

    values: Floats
    counted: Cohorts
    variances: Any
    long_variances: Any

    @classmethod
    def of(cls, panel: Panel, values: Floats) -> "Bridges":
        """The gaps in `values` are filled in place."""
        rows, counted = panel.rows(0), ~panel.gaps
        earlier = np.arange(len(rows)) - np.searchsorted(panel.trial[rows], panel.trial[rows])
        variances, in_long_gap = np.zeros(values.shape), np.zeros(values.shape, dtype=bool)
        for series in np.flatnonzero(panel.gaps.any(axis=0)):
            missing = panel.gaps[rows, series]
            model = OwnModel.fit(values[:, series], panel.history_of(panel.usable & counted[:, series]))
            values[rows, series] = model.bridge(values[rows, series], missing, earlier)
            ages = _ages(missing, earlier)
            errors, in_long_gap[rows, series] = model.errors(ages), ages >= _LONG_GAP
            variances[rows, series] = errors * model.variance
            doubts = signal.lfilter(np.r_[0, model.coefs**2], [1], errors)
            # Among T rows, m with this doubt could add at most 1 to a likelihood ratio.
            harmless = min(MOST_DOUBT, np.count_nonzero(~missing) / np.count_nonzero(missing) ** 2)
            counted[rows, series] &= doubts <= harmless
        return cls(
            values,
            Cohorts.of(counted),
            sparse.csr_array(variances),
            sparse.csr_array(variances * in_long_gap),
        )


def _ages(missing: Bools, earlier: Ints) -> Ints:
    """How many steps each value is into its gap. Before a trial's first value, that is as many as can be."""
    positions = np.arange(len(missing))
    ages = positions - np.maximum.accumulate(np.where(missing, -_LONGEST_AGE, positions))
    return np.where(ages > earlier, _LONGEST_AGE, np.minimum(ages, _LONGEST_AGE))


def _not_explosive(coefs: Floats) -> Floats:
    """A long gap must not compound a root that chance has put just outside the unit circle."""
    radius = np.abs(np.roots(np.r_[1, -coefs])).max()
    return coefs / max(1.0, float(radius)) ** np.arange(1, len(coefs) + 1)


@kernel
def _predict_in_turn(values: Floats, positions: Ints, earlier: Ints, coefs: Floats) -> None:
    """A trial's first value stands in for those before it. If it is missing itself, it is the mean."""
    for at in positions:
        values[at] = 0.0
        for lag in range(len(coefs) if earlier[at] else 0):
            values[at] += coefs[lag] * values[at - min(lag + 1, earlier[at])]
