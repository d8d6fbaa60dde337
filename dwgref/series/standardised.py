"""The series as the estimators model them: net of their terms, and with unit variance."""

from collections.abc import Sequence
from copy import copy
from functools import cached_property
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import linalg

from dwgref.runtime.arrays import Bools, Floats, Ints
from dwgref.runtime.wording import listing
from dwgref.series.blocks import row_blocks
from dwgref.series.cohorts import Cohorts
from dwgref.series.local import TERM_CUTOFF, Absorbed, Local
from dwgref.series.panel import Panel
from dwgref.series.products import Regressions
from dwgref.series.terms import Term, TermColumns, Timeline

if TYPE_CHECKING:
    from dwgref.series.bridges import Bridges

_BACKFITS = 4  # of a response and the other terms in turn. With trials of one length, the first is exact.
_NEGLIGIBLE = 1e-9  # a remainder this small a share of a series' range is rounding error
_WIDEST_RANGE = 1e100
_ROWS_PER_LAG = 8  # the lags of exog may take an eighth of the rows that are to spare
_REDUNDANT = 1e-8  # a lag with no more of its squares left repeats other free columns


class Standardised:
    """Series as ``x = centre + terms @ levels + scale * u``, where the standardised u is what is modelled.

    Blocks of u are made on demand, so that nothing the size of the data is held unless there are gaps to
    bridge. The terms and the exogenous regressors also enter each equation freely: as its `free_columns`, or
    `by_trial`. A response need not, since taking it out of the series takes it out of their lags too.
    """

    def __init__(self, panel: Panel, terms: list[Term]) -> None:
        self.panel, self.terms = panel, terms
        self.timeline = Timeline.of(panel.times, panel.clock, panel.recording, panel.step, panel.cadence)
        self.columns = TermColumns(terms, self.timeline)
        low, high = panel.extremes
        span = np.where(panel.constant, 1.0, high / 2 - low / 2)
        if (extreme := (span > _WIDEST_RANGE) | (span < 1 / _WIDEST_RANGE)).any():
            raise ValueError(
                f"Series {listing(panel.names[extreme])} varies by more than 1e100 or less than 1e-100. "
                "Rescale it."
            )
        self.centre: Floats = np.nan_to_num(low / 2 + high / 2)
        self.levels = self.columns.zeros(panel.n_series)
        self._gain: Floats = np.where(panel.constant, 0, 1 / span)

        rows = panel.rows(0)
        self._fit_terms(span)
        squares = sum((self._observed(block) ** 2).sum(axis=0) for block in row_blocks(rows, panel.n_series))
        spread = np.sqrt(squares / np.maximum(panel.observed.counts(rows), 1))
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
        """The number of coefficients that the terms and the exogenous regressors take, without lags."""
        return sum(term.width for term in self.terms) + len(self.exog_scale)

    @property
    def n_free_columns(self) -> int:
        """The number of `free_columns`, without lags."""
        return len(self.levels.shared) + len(self.exog_scale)

    @property
    def counted(self) -> Cohorts:
        """Which of the usable rows each series' equation has."""
        return self.bridges.counted if self.panel.has_gaps else self.panel.observed

    def by_trial(self, rows: Ints, gains: Floats | None = None) -> Absorbed | None:
        """The terms that each trial has to itself, over these `rows`, each times its entry in `gains`."""
        local = self.columns.by_trial
        return Absorbed(local.weighted(gains), rows) if local else None

    def taken_by_response(self, rows: Ints) -> int:
        """How many of the `rows` its fit has used up, besides the constant's one."""
        local = self.columns.by_step
        return max(Absorbed(local, rows).rank - 1, 0) if local else 0

    def rows_needed(self, order: int) -> int:
        """Enough to fit own lags and one source, with as many rows again to spare."""
        return 2 * order * min(2, self.panel.n_series) + self.n_free

    def read(self, rows: slice | Ints, series: slice | Ints = slice(None)) -> Floats:
        """u at these rows, with gaps bridged. It is 0 in unusable rows' gaps, and where terms explain all."""
        if self.panel.has_gaps:
            return np.array(self.bridges.values[_cells(rows, series)], order="C")
        return self._observed(rows, series)

    def free_columns(self, rows: slice | Ints, lagged: Sequence[tuple[int, int]] = ()) -> Floats:
        """D: the shared terms, the standardised exogenous regressors, and those that are `lagged`."""
        columns = [self.columns.shared(rows), self.read_exog(rows)]
        if lagged:
            lags, regressors = np.transpose(lagged)
            earlier = self._positions(rows)[:, None] - lags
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
        width = self.n_free_columns + len(pairs)
        blocks = (self.free_columns(block, pairs) for block in row_blocks(rows, width))
        gram: Any = sum(columns.T @ columns for columns in blocks)
        return list(compress(pairs, _adds_to_earlier(gram)[self.n_free_columns :]))

    @cached_property
    def bridges(self) -> "Bridges":
        """Only for a panel that has gaps."""
        from dwgref.series.bridges import Bridges  # which loads Numba

        return Bridges.of(self.panel, self._observed(slice(None)))

    def _observed(self, rows: slice | Ints, series: slice | Ints = slice(None)) -> Floats:
        """u, with 0 for missing values."""
        block = np.subtract(self.panel.values[_cells(rows, series)], self.centre[series], order="C")
        if len(self.terms) == 1:
            block -= self.levels.shared[:, series]
        else:
            block -= self.columns.fitted(self._positions(rows), self.levels, series)
        block *= self._gain[series]
        block[np.isnan(block)] = 0
        return block

    def _positions(self, rows: slice | Ints) -> Ints:
        return np.arange(*rows.indices(len(self.panel.values))) if isinstance(rows, slice) else rows

    def _fit_terms(self, span: Floats) -> None:
        """Each series on the rows that it has. Every step fits what the `levels` so far leave."""
        cohorts, levels = self.panel.observed, self.levels
        by_trial, by_step = self.columns.by_trial, self.columns.by_step

        def remainders(rows: Ints, series: Ints) -> Floats:
            every = len(series) == len(span)
            return self._observed(rows, slice(None) if every else series).T[:, None]

        regressions = Regressions(remainders, self.columns.shared, self.panel.rows(0), cohorts)

        def fit_local(local: Local, coefficients: Floats) -> None:
            for _, series, absorbed in regressions.absorbing(local):
                change = absorbed.coefficients(regressions.coordinates(absorbed, series))
                coefficients[:, :, series] += change * span[series]

        for _ in range(_BACKFITS if by_step else 1):
            products = regressions.products()
            cutoff = TERM_CUTOFF * np.linalg.norm(products.gram, 2, axis=(1, 2))
            products = regressions.net_of(by_trial, products) if by_trial else products
            for cohort, series in cohorts.split(np.arange(len(span))):
                inverse = linalg.pinvh(products.gram[cohort], atol=cutoff[cohort], rtol=0)
                levels.shared[:, series] += inverse @ products.cross[series, 0].T * span[series]
            if by_trial:
                fit_local(by_trial, levels.trial)
            if by_step:
                fit_local(by_step, levels.step)


def _cells(rows: slice | Ints, series: slice | Ints) -> Any:
    return (rows, series) if isinstance(rows, slice) or isinstance(series, slice) else np.ix_(rows, series)


def _adds_to_earlier(gram: Floats) -> Bools:
    """Which columns are no combination of those before them, by elimination on their Gram matrix."""
    left, adds = gram.copy(), np.zeros(len(gram), dtype=bool)
    for column in range(len(gram)):
        adds[column] = left[column, column] > _REDUNDANT * gram[column, column]
        if adds[column]:
            left -= np.outer(left[column], left[column] / left[column, column])
    return adds
