"""The series as the estimators model them: net of their terms, and with unit variance."""

from collections.abc import Sequence
from copy import copy
from itertools import compress
from typing import Any

import numpy as np

from dwgref.runtime.arrays import Bools, Floats, Ints
from dwgref.runtime.wording import listing
from dwgref.series.blocks import row_blocks
from dwgref.series.panel import Panel
from dwgref.series.terms import Term, Timeline, term_columns

TERM_CUTOFF = 1e-11  # terms are redundant along an axis with this share of their largest eigenvalue
_NEGLIGIBLE = 1e-9  # a remainder this small a share of a series' range is rounding error
_WIDEST_RANGE = 1e100
_ROWS_PER_LAG = 8  # the lags of exog may take an eighth of the rows that are to spare
_REDUNDANT = 1e-8  # a lag with no more of its squares left repeats other free columns


class Standardised:
    """Series as ``x = centre + terms @ levels + scale * u``, where the standardised u is what is modelled.

    Blocks of u are made on demand, so that nothing the size of the data is held. The terms and the
    exogenous regressors also enter each equation freely, as its `free_columns`.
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
        self.levels = np.linalg.pinv(gram, TERM_CUTOFF, hermitian=True) @ cross * span
        spread = np.sqrt(sum((self.read(block) ** 2).sum(axis=0) for block in blocks) / len(rows))
        self.active: Bools = spread > _NEGLIGIBLE
        self.scale: Floats = np.where(self.active, spread * span, 1.0)
        self._gain = np.where(self.active, 1 / self.scale, 0)
        self.exog_centre: Floats = panel.exog[rows].mean(axis=0)
        exog_spread = np.ptp(panel.exog[rows], axis=0)
        self.exog_scale: Floats = np.where(exog_spread > 0, exog_spread, 1.0)
        self._lags_exog = False

    def with_exog_lags(self) -> "Standardised":
        """The same series, for equations that hold the exogenous regressors' lags too."""
        lagging = copy(self)
        lagging._lags_exog = True
        return lagging

    @property
    def n_free(self) -> int:
        """The number of `free_columns`, without lags."""
        return len(self.levels) + len(self.exog_scale)

    def rows_needed(self, order: int) -> int:
        """Enough to fit own lags and one source, with as many rows again to spare."""
        return 2 * order * min(2, self.panel.n_series) + self.n_free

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

    def free_columns(self, rows: slice | Ints, lagged: Sequence[tuple[int, int]] = ()) -> Floats:
        """D: the terms, the standardised exogenous regressors, and those that are `lagged`."""
        columns = [term_columns(self.terms, self.timeline, rows), self.read_exog(rows)]
        if lagged:
            lags, regressors = np.transpose(lagged)
            positions = np.arange(*rows.indices(len(self.panel.exog))) if isinstance(rows, slice) else rows
            earlier = positions[:, None] - lags
            past = self.panel.exog[earlier, regressors]
            columns.append((past - self.exog_centre[regressors]) / self.exog_scale[regressors])
        return np.hstack(columns)

    def read_exog(self, rows: slice | Ints) -> Floats:
        """The standardised exogenous regressors."""
        return (self.panel.exog[rows] - self.exog_centre) / self.exog_scale

    def lagged_exog(self, order: int) -> list[tuple[int, int]]:
        """The (lag, regressor) pairs that are free at this `order`.

        A lag that only repeats other columns, as a weekday's indicator does, is left out. It would
        take a share of their coefficients.
        """
        n_exog = len(self.exog_scale)
        if not self._lags_exog or not n_exog:
            return []
        rows = self.panel.rows(order)
        spare_rows = len(rows) - self.rows_needed(order)
        n_lags = min(order, spare_rows // (_ROWS_PER_LAG * n_exog))
        pairs = [(lag, regressor) for lag in range(1, n_lags + 1) for regressor in range(n_exog)]
        if not pairs:
            return []
        blocks = (self.free_columns(block, pairs) for block in row_blocks(rows, self.n_free + len(pairs)))
        gram: Any = sum(columns.T @ columns for columns in blocks)
        return list(compress(pairs, _adds_to_earlier(gram)[self.n_free :]))


def _adds_to_earlier(gram: Floats) -> Bools:
    """Which columns are no combination of those before them, by elimination on their Gram matrix."""
    left, adds = gram.copy(), np.zeros(len(gram), dtype=bool)
    for column in range(len(gram)):
        adds[column] = left[column, column] > _REDUNDANT * gram[column, column]
        if adds[column]:
            left -= np.outer(left[column], left[column] / left[column, column])
    return adds
