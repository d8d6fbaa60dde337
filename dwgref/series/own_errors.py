"""What each series' own lags leave of it, row by row."""

from collections.abc import Callable, Iterator

import numpy as np

from dwgref.runtime.arrays import Floats, Ints
from dwgref.series.autoregression import regress_last
from dwgref.series.blocks import row_blocks
from dwgref.series.own_past import lag_windows
from dwgref.series.standardised import Standardised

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
        self._series, self._lags, self._replace_targets = series, lags, replace_targets
        self._blocks = list(row_blocks(rows, series.panel.n_series * (lags + 1), least=64))
        grams = sum(windows @ windows.swapaxes(1, 2) for windows in map(self._windows, self._blocks))
        coefs, squares = regress_last(np.asarray(grams))
        counts = np.maximum(series.counted.counts(rows)[series.active], 1)
        self.spread: Floats = np.sqrt(squares / counts + _TINY)
        self._whitening = np.c_[-coefs, np.ones(len(coefs))] / self.spread[:, None]

    def blocks(self) -> Iterator[tuple[Ints, Floats]]:
        """A few rows, and their errors as [row, series]."""
        active = np.flatnonzero(self._series.active)
        for rows in self._blocks:
            errors = np.einsum("sl,slt->ts", self._whitening, self._windows(rows), order="C")
            yield rows, np.where(self._series.counted.mask(rows, active), errors, np.nan)

    def moments_by(self, owners: Ints) -> tuple[Floats, Floats, Floats]:
        """As [owner, series], for the rows' `owners`: the errors' number, mean, and squares around that."""
        counts, sums, squares = totals = np.zeros((3, owners.max() + 1, len(self.spread)))
        for rows, errors in self.blocks():
            values = np.nan_to_num(errors)
            for total, part in zip(totals, (1.0 - np.isnan(errors), values, values**2)):
                np.add.at(total, owners[rows], part)
        means = sums / np.maximum(counts, 1)
        return counts, means, np.maximum(squares - sums * means, 0)

    def _windows(self, rows: Ints) -> Floats:
        series = self._series
        windows = lag_windows(series, rows, self._lags)
        if self._replace_targets:
            self._replace_targets(rows, windows[:, -1])
        if series.panel.has_gaps:
            windows *= series.counted.mask(rows).T[:, None]
        return windows[series.active]
