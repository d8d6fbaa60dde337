"""What each series' own lags, the shared terms and exog leave of it, row by row."""

from collections.abc import Callable, Iterator

import numpy as np

from dwgref.runtime.arrays import Floats, Ints
from dwgref.series.autoregression import regress_last
from dwgref.series.blocks import row_blocks
from dwgref.series.local import TERM_CUTOFF
from dwgref.series.own_past import lag_windows
from dwgref.series.products import Regressions
from dwgref.series.standardised import Standardised

_ROUNDING = 1e-14  # of a sum of squares, that may be left after the terms' share is taken off
_TINY = 1e-200


class OwnErrors:
    """The active series' errors at `rows`, in standard deviations, with NaN where a row does not count.

    `replace_targets` may write other values over the present in a block, as [series, row].
    """

    def __init__(
        self,
        series: Standardised,
        rows: Ints,
        lags: int,
        replace_targets: Callable[[Ints, Floats], None] | None = None,
    ) -> None:
        def windows(block: Ints, _: Ints | None = None) -> Floats:
            values = lag_windows(series, block, lags)
            if replace_targets:
                replace_targets(block, values[:, -1])
            return values

        products = Regressions(windows, series.free_columns, rows, series.counted).products()
        on_free = (
            products.cross @ np.linalg.pinv(products.gram, TERM_CUTOFF, hermitian=True)[series.counted.labels]
        )
        grams = products.own - on_free @ products.cross.swapaxes(1, 2)
        floor = _ROUNDING * np.abs(products.own).max(axis=(1, 2), keepdims=True) * np.eye(lags + 1)
        coefs, squares = regress_last((grams + floor)[series.active])
        self.spread: Floats = np.sqrt(squares / np.maximum(products.spare_rows[series.active], 1) + _TINY)
        self._series, self._rows, self._windows = series, rows, windows
        self._on_lags = np.c_[-coefs, np.ones(len(coefs))] / self.spread[:, None]
        self._on_free = np.einsum("sl,slk->ks", self._on_lags, on_free[series.active])

    def blocks(self) -> Iterator[tuple[Ints, Floats]]:
        """A few rows, and their errors as [row, series]."""
        series, active = self._series, np.flatnonzero(self._series.active)
        for rows in row_blocks(self._rows, series.panel.n_series * self._on_lags.shape[1], least=64):
            errors = np.einsum("sl,slt->ts", self._on_lags, self._windows(rows)[active], order="C")
            errors -= series.free_columns(rows) @ self._on_free
            yield rows, np.where(series.counted.mask(rows, active), errors, np.nan)

    def whitened(self, values: Floats, rows: Ints) -> Floats:
        """What the same lags would leave at these `rows` of other `values`, given for the whole panel."""
        by_lag = enumerate(self._on_lags.T[::-1])
        return np.asarray(sum(values[rows - lag] * coefs for lag, coefs in by_lag))

    def moments_by(self, owners: Ints) -> tuple[Floats, Floats, Floats]:
        """As [owner, series], for the rows' `owners`: the errors' number, mean, and squares around that."""
        counts, sums, squares = totals = np.zeros((3, owners.max() + 1, len(self.spread)))
        for rows, errors in self.blocks():
            values = np.nan_to_num(errors)
            for total, part in zip(totals, (1.0 - np.isnan(errors), values, values**2)):
                np.add.at(total, owners[rows], part)
        means = sums / np.maximum(counts, 1)
        return counts, means, np.maximum(squares - sums * means, 0)
