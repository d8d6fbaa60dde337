"""The regression that `fit` works on: standardised series, net of terms and exogenous regressors."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dwgref.runtime.arrays import Bools, Floats, Ints
from dwgref.runtime.wording import listing
from dwgref.series.panel import Panel
from dwgref.series.terms import Term, Timeline, term_columns
from dwgref.series.windows import Moments, lag_moments, row_blocks

NEGLIGIBLE = 1e-9  # a remainder this small a share of a series' range is rounding error
_WIDEST_RANGE = 1e100


@dataclass(frozen=True, eq=False)
class Projection:
    """The free regressors D over some rows: ``D'D/T``, ``D'Z/T`` and ``D'Y/T``."""

    gram: Floats
    past: Floats
    future: Floats

    @cached_property
    def inverse(self) -> Floats:
        return np.asarray(np.linalg.pinv(self.gram, 1e-11, hermitian=True))

    @property
    def rank(self) -> int:
        return round(float(np.sum(self.inverse * self.gram)))


class Regression:
    """Series as ``x = centre + terms @ levels + scale * u``, where the standardised u is what is modelled.

    Blocks of u are made on demand, so that nothing the size of the data is held. The terms and the
    exogenous regressors also enter each equation freely, which `moments` accounts for.
    """

    def __init__(self, panel: Panel, terms: list[Term]) -> None:
        self.panel, self.terms = panel, terms
        self.timeline = Timeline.of(panel.times, panel.clock, panel.trial, panel.cadence)
        low, high = panel.extremes
        span = np.where(panel.constant, 1.0, high / 2 - low / 2)
        if (extreme := (span > _WIDEST_RANGE) | (span < 1 / _WIDEST_RANGE)).any():
            raise ValueError(
                f"Series {listing(panel.names[extreme])} varies by more than 1e100 or less than 1e-100. "
                "Rescale it."
            )
        self.centre: Floats = np.nan_to_num(low / 2 + high / 2)
        self.levels: Floats = np.zeros((sum(term.width for term in terms), panel.n_series))
        self._gain: Floats = np.where(panel.constant, 0, 1 / span)

        rows = panel.rows(0)
        blocks = list(row_blocks(rows, panel.n_series + len(self.levels)))
        gram, cross = np.zeros((len(self.levels),) * 2), np.zeros_like(self.levels)
        for block in blocks:
            columns = term_columns(terms, self.timeline, block)
            gram += columns.T @ columns
            cross += columns.T @ self.read(block)
        self.levels = np.linalg.pinv(gram, 1e-11, hermitian=True) @ cross * span
        spread = np.sqrt(sum((self.read(block) ** 2).sum(axis=0) for block in blocks) / len(rows))
        self.active: Bools = spread > NEGLIGIBLE
        self.scale: Floats = np.where(self.active, spread * span, 1.0)
        self._gain = np.where(self.active, 1 / self.scale, 0)
        self.exog_centre: Floats = panel.exog[rows].mean(axis=0)
        exog_spread = np.ptp(panel.exog[rows], axis=0)
        self.exog_scale: Floats = np.where(exog_spread > 0, exog_spread, 1.0)

    def rows_needed(self, order: int) -> int:
        """Enough to fit own lags and one source, with as many rows again to spare."""
        return 2 * order * min(2, self.panel.n_series) + len(self.levels) + len(self.exog_scale)

    def read(self, rows: slice | Ints, series: slice | Ints = slice(None)) -> Floats:
        """u at these rows, with 0 for missing values and for series that the terms explain fully."""
        at = (rows, series) if isinstance(rows, slice) or isinstance(series, slice) else np.ix_(rows, series)
        block = np.subtract(self.panel.values[at], self.centre[series], order="C")
        if len(self.terms) == 1:
            block -= self.levels[:, series]
        else:
            block -= term_columns(self.terms, self.timeline, rows) @ self.levels[:, series]
        block *= self._gain[series]
        block[np.isnan(block)] = 0
        return block

    def free_columns(self, rows: slice | Ints) -> Floats:
        """D: the terms, then the standardised exogenous regressors."""
        exog = (self.panel.exog[rows] - self.exog_centre) / self.exog_scale
        return np.hstack([term_columns(self.terms, self.timeline, rows), exog])

    def projection(self, rows: Ints, order: int) -> Projection:
        n, width = self.panel.n_series, len(self.levels) + len(self.exog_scale)
        gram, products = np.zeros((width, width)), np.zeros((width, n, order + 1))
        for block in row_blocks(rows, n + width):
            window, columns = self.read(slice(block[0] - order, block[-1] + 1)), self.free_columns(block)
            spaced = np.zeros((len(window) - order, width))
            spaced[block - block[0]] = columns
            gram += columns.T @ columns
            for lag in range(order + 1):
                products[:, :, lag] += spaced.T @ window[order - lag : len(window) - lag]
        products /= len(rows)
        return Projection(gram / len(rows), products[:, :, 1:].reshape(width, -1), products[:, :, 0])

    def moments(self, rows: Ints, order: int, fitted: Projection | None = None) -> tuple[Moments, Projection]:
        """The moments over `rows` with D regressed out there or, for a test fold, where it was `fitted`."""
        raw, here = lag_moments(self.read, rows, order, self.panel.n_series), self.projection(rows, order)
        fitted = fitted or here
        on_past, on_future = fitted.inverse @ fitted.past, fitted.inverse @ fitted.future
        past_left, future_left = here.past - here.gram @ on_past / 2, here.future - here.gram @ on_future / 2
        left, right = np.vstack([on_past, past_left]), np.vstack([past_left, on_past])
        gram, cross = raw.gram, raw.cross
        gram -= left.T @ right
        cross -= np.vstack([on_future, future_left]).T @ right
        power = raw.power - 2 * (on_future * future_left).sum(axis=0)
        # What is left of a column that D explains is rounding error, of either sign.
        flat_past, flat_future = gram.diagonal() < 1e-12, power < 1e-12
        gram[flat_past], gram[:, flat_past], cross[:, flat_past], cross[flat_future] = 0, 0, 0, 0
        return Moments(gram, cross, np.where(flat_future, 0, power), len(rows)), here
