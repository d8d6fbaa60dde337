"""What the default rule's equations allow for besides the graph. Every edge has to add to it."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np

from dwgref.design.design import Design
from dwgref.design.lags import Lags
from dwgref.design.regressors import Regressors
from dwgref.design.reshaped import Retargeted, Weighted
from dwgref.factors.estimation import Estimate
from dwgref.runtime.arrays import Floats, Ints
from dwgref.series.panel import Panel
from dwgref.series.standardised import Standardised


@dataclass(frozen=True, eq=False)
class OwnPast:
    """Long autoregressions of some `series`, whose targets become what those leave.

    Attributes
    ----------
    coefs
        As [series, lag - 1], with zeros after each one's last lag.
    remainders
        As [row of the panel, series].
    autocorrelation
        Of the series themselves, at one step.
    """

    series: Ints
    coefs: Floats
    remainders: Floats
    autocorrelation: Floats

    @property
    def depth(self) -> int:
        return self.coefs.shape[1]


@dataclass(frozen=True, eq=False)
class Background:
    """The defaults give the plain autoregression.

    Attributes
    ----------
    exog_lags
        How far back the exogenous regressors act, if that is beyond the order.
    gains
        For each of the panel's rows, the inverse of the volatility that the series share.
    bursts
        Rows that are set aside.
    """

    own_past: OwnPast | None = None
    exog_lags: int = 0
    gains: Floats | None = None
    bursts: Ints = field(default_factory=lambda: np.arange(0))
    factors: Estimate | None = None

    def usable(self, panel: Panel, rows: Ints) -> Ints:
        depth = max(self.exog_lags, self.own_past.depth if self.own_past else 0)
        return rows[(panel.history[rows] >= depth) & ~np.isin(rows, self.bursts)]

    def own_lags(self, n_series: int) -> Ints:
        """How far each series' long autoregression goes back, or 0 if it has none."""
        lags = np.zeros(n_series, dtype=np.int64)
        if own := self.own_past:
            lags[own.series] = own.depth - (own.coefs[:, ::-1] != 0).argmax(axis=1)
        return lags

    def gains_at(self, rows: Ints) -> Floats:
        return np.ones(len(rows)) if self.gains is None else self.gains[rows]

    def lagged_exog(self, series: Standardised, order: int) -> list[tuple[int, int]]:
        return series.lagged_exog(max(order, self.exog_lags))

    def regressors(self, series: Standardised, order: int) -> Regressors:
        regressors: Regressors = Lags(series.read, series.panel.n_series, order)
        if self.own_past:
            regressors = Retargeted(regressors, self.own_past.series, self.own_past.remainders)
        return regressors if self.gains is None else Weighted(regressors, self.gains)

    def design(self, series: Standardised, regressors: Regressors, rows: Ints) -> Design:
        """The free columns are the terms, the exogenous regressors and their lags, and the factors' state."""
        known = partial(series.free_columns, lagged=self.lagged_exog(series, regressors.width))
        courses = self.factors.courses if self.factors else None

        def free(rows: Ints) -> Floats:
            columns = np.hstack([known(rows), courses.states(rows)]) if courses else known(rows)
            return columns * self.gains_at(rows)[:, None]

        def doubt(rows: Ints) -> Floats:
            assert courses is not None
            errors = courses.state_errors(rows) * self.gains_at(rows)[:, None]
            return np.pad(errors, [(0, 0), (0, 0), (known(rows[:1]).shape[1], 0)])

        return Design(regressors, rows, free, doubt=doubt if courses else None)
