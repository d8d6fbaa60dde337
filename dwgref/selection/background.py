"""What the default rule's equations allow for besides the graph. Every edge has to add to it."""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from dwgref.design.curves import NET, Curves
from dwgref.design.design import Design
from dwgref.design.lags import Lags
from dwgref.design.layouts import Filters
from dwgref.design.regressors import Regressors
from dwgref.design.reshaped import Retargeted, Weighted, Within
from dwgref.factors.estimation import Estimate
from dwgref.runtime.arrays import Floats, Ints
from dwgref.selection.level_bias import LevelBias
from dwgref.series.blocks import row_blocks
from dwgref.series.local import Absorbed, AtRows
from dwgref.series.panel import Panel
from dwgref.series.standardised import Standardised

_FLAT = 1e-12  # what trials' own terms leave of a column's squares is rounding error below this share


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

    def without(self, series: list[int]) -> "OwnPast | None":
        kept = ~np.isin(self.series, series)
        if not kept.any():
            return None
        return OwnPast(
            self.series[kept], self.coefs[kept], self.remainders[:, kept], self.autocorrelation[kept]
        )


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
    curves, views
        Nonlinear effects, which are taken off the targets, and the values that they are functions of. None of
        those targets has an `own_past` too.
    """

    own_past: OwnPast | None = None
    exog_lags: int = 0
    gains: Floats | None = None
    bursts: Ints = field(default_factory=lambda: np.arange(0))
    factors: Estimate | None = None
    level_bias: LevelBias | None = None
    curves: Curves | None = None
    views: Floats = field(default_factory=lambda: np.zeros((0, 0, 0)))

    @property
    def depth(self) -> int:
        """How far back the series' own past and the curves reach."""
        return max(self.own_past.depth if self.own_past else 0, self.curves.depth if self.curves else 0)

    def usable(self, panel: Panel, rows: Ints) -> Ints:
        return rows[(panel.history[rows] >= max(self.exog_lags, self.depth)) & ~np.isin(rows, self.bursts)]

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

    def with_own_past(self, filters: Filters) -> Filters:
        """With lags as far back as the `depth`, and the long autoregressions added back."""
        values = np.pad(filters.values, [(0, 0), (0, max(self.depth - filters.order, 0))])
        if own := self.own_past:
            loops = np.flatnonzero(
                (filters.targets == filters.sources) & np.isin(filters.targets, own.series)
            )
            values[loops, : own.depth] += own.coefs[np.searchsorted(own.series, filters.targets[loops])]
        return replace(filters, values=values)

    def regressors(self, series: Standardised, order: int, rows: Ints) -> Regressors:
        regressors, absorbed = self._lags(series, order), series.by_trial(rows, self.gains)
        return Within(regressors, absorbed) if absorbed else regressors

    def design(self, series: Standardised, regressors: Regressors, rows: Ints) -> Design:
        """Its free columns are net of the terms of each trial, as the `regressors` are."""
        free, taken = self.free_columns(series, regressors.width), series.taken_by_response(rows)
        n_known = free(rows[:1]).shape[1] - (len(self.factors.model.loadings) if self.factors else 0)
        if absorbed := series.by_trial(rows, self.gains):
            free, taken = _net_of(absorbed, free), taken + absorbed.rank

        def doubt(rows: Ints) -> Floats:
            assert self.factors is not None
            errors = self.factors.courses.state_errors(rows) * self.gains_at(rows)[:, None]
            return np.pad(errors, [(0, 0), (0, 0), (n_known, 0)])

        return Design(regressors, rows, free, doubt=doubt if self.factors else None, taken=taken)

    def free_columns(self, series: Standardised, order: int) -> AtRows:
        """The shared terms, the exogenous regressors and their lags, and the factors' state."""
        known = partial(series.free_columns, lagged=self.lagged_exog(series, order))
        courses = self.factors.courses if self.factors else None

        def free(rows: Ints) -> Floats:
            columns = np.hstack([known(rows), courses.states(rows)]) if courses else known(rows)
            return columns * self.gains_at(rows)[:, None]

        return free

    def trial_coefficients(
        self, series: Standardised, rows: Ints, filters: Filters, on_free: Floats
    ) -> Floats:
        """Those of each trial's own terms that go with the `filters` and the free columns' coefficients."""
        if not (absorbed := series.by_trial(rows, self.gains)):
            return series.columns.zeros(filters.n_series).trial
        lags, free = self._lags(series, filters.order), self.free_columns(series, filters.order)
        coefs = filters.by_target()

        def remainders(block: Ints) -> Floats:
            past, future = lags.block(block)
            return future - (coefs @ past.T).T - free(block) @ on_free

        return absorbed.coefficients(absorbed.coordinates(remainders))

    def _lags(self, series: Standardised, order: int) -> Regressors:
        regressors: Regressors = Lags(series.read, series.panel.n_series, order)
        if self.own_past:
            regressors = Retargeted(regressors, self.own_past.series, self.own_past.remainders)
        if self.curves and self.curves.depth:
            regressors = Retargeted(regressors, *_straightened(self.views, self.curves))
        return regressors if self.gains is None else Weighted(regressors, self.gains)


def _straightened(views: Floats, curves: Curves) -> tuple[Ints, Floats]:
    """The targets that have curves, and what those leave of them."""
    targets = np.unique(curves.targets)
    remainders = views[NET][:, targets]
    for rows in row_blocks(np.arange(curves.depth, len(remainders)), curves.readings.size + curves.n_series):
        remainders[rows] -= curves.effects(views, rows)[:, targets]
    return targets, remainders


def _net_of(absorbed: Absorbed, free: AtRows) -> AtRows:
    """A column that is absorbed whole, such as each subject's age, becomes zero."""
    coefficients = absorbed.coefficients(absorbed.coordinates(free))
    blocks = row_blocks(absorbed.rows, coefficients.shape[2])
    parts = ((free(rows), absorbed.local.fitted(rows, coefficients)) for rows in blocks)
    varies = sum(((whole - fitted) ** 2 - _FLAT * whole**2).sum(axis=0) for whole, fitted in parts) > 0
    return lambda rows: (free(rows) - absorbed.local.fitted(rows, coefficients)) * varies
