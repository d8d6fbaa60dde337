"""The hidden factors of a fitted network: what a user inspects, and what carries them into forecasts."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from dwgref.factors.model import Courses
from dwgref.runtime.arrays import Floats, Ints
from dwgref.series.standardised import Standardised

_ROWS_KEPT = 50_000


@dataclass(frozen=True, eq=False)
class Factors:
    """The hidden drivers that the default rule found. Each table has a column for each; `len` counts them.

    Any mixture of the factors fits equally well. These are uncorrelated, and the first explains most.

    Attributes
    ----------
    loadings
        Each series' correlation with each factor, at its delay and net of the terms.
    delays
        How many steps after the typical series the factor reaches each one. It means little where the
        loading is small.
    courses
        The factors at the last 50,000 rows that were fitted, with unit variance. With several trials, the
        index has the trial and the time.
    """

    loadings: pd.DataFrame
    delays: pd.DataFrame
    courses: pd.DataFrame

    def __len__(self) -> int:
        return self.loadings.shape[1]

    @classmethod
    def labelled(
        cls, loadings: Floats, delays: Ints, courses: Floats, names: pd.Index, times: pd.Index
    ) -> "Factors":
        columns = pd.RangeIndex(1, loadings.shape[1] + 1, name="factor")
        tables = (
            pd.DataFrame(values, index, columns)
            for values, index in [(loadings, names), (delays, names), (courses, times)]
        )
        return cls(*tables)

    @classmethod
    def none(cls, names: pd.Index) -> "Factors":
        nothing = np.zeros((len(names), 0))
        return cls.labelled(nothing, nothing.astype(np.int64), nothing[:0], names, pd.RangeIndex(0))

    @classmethod
    def of(cls, courses: Courses, series: Standardised, rows: Ints) -> "Factors":
        rows = rows[-_ROWS_KEPT:]
        by_lag = courses.states(rows).reshape(len(rows), courses.window, -1)[:, ::-1]
        by_lag = by_lag - by_lag.mean(axis=0)
        values = series.read(rows)
        values /= np.maximum(values.std(axis=0), np.finfo(float).tiny)

        by_lag = by_lag @ np.linalg.inv(np.linalg.cholesky(np.atleast_2d(np.cov(by_lag[:, 0].T)))).T
        correlations = np.tensordot(values, by_lag, (0, 0)) / len(rows)  # [series, lag, factor]
        _, axes = np.linalg.eigh(np.tensordot(correlations, correlations, ((0, 1), (0, 1))))
        by_lag, correlations = by_lag @ axes[:, ::-1], correlations @ axes[:, ::-1]
        spread = by_lag.std(axis=0)
        by_lag, correlations = by_lag / spread, correlations / spread

        lags = np.abs(correlations).argmax(axis=1)
        loadings = np.take_along_axis(correlations, lags[:, None], axis=1)[:, 0]
        typical = [np.bincount(lag, loading**2).argmax() for lag, loading in zip(lags.T, loadings.T)]
        signs = np.where(loadings.sum(axis=0) < 0, -1, 1)
        aligned = by_lag[:, typical, np.arange(courses.count)]
        return cls.labelled(
            loadings * signs, lags - typical, aligned * signs, series.panel.names, series.panel.index(rows)
        )


@dataclass(frozen=True, eq=False)
class FactorState:
    """Kalman's prediction s of the factors' recent steps. Without factors it is empty.

    It adds ``s @ effects`` to the standardised equations. Their errors v then make it ``s @ transition +
    v @ gain``. `value` is that for the step after the last usable row.
    """

    effects: Floats
    transition: Floats
    gain: Floats
    value: Floats

    @classmethod
    def none(cls, n_series: int) -> "FactorState":
        return cls(np.zeros((0, n_series)), np.zeros((0, 0)), np.zeros((n_series, 0)), np.zeros(0))
