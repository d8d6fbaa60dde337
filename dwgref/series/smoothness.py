"""Series that were filtered or interpolated, so that many own lags predict them far better than a few."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from dwgref.runtime.arrays import Floats, Ints
from dwgref.series.autoregression import deepest
from dwgref.series.blocks import BLOCK_CELLS
from dwgref.series.panel import Panel
from dwgref.series.standardised import Standardised

_SHORT = 4  # lags
_SMOOTHED = 0.8  # the share of the error on `_SHORT` lags below which more lags are plainly needed
_ROWS = 500  # the latest, which are enough for so plain an effect
_ROWS_PER_LAG = 4
_RIDGE = 1e-14
_GRAINS_IN_SPREAD, _GRAINS_IN_CHANGE = 64, 8  # at least, so that rounding errors are small and white


@dataclass(frozen=True, eq=False)
class Smoothed:
    """Those `series`, and the standard deviation of the `errors` on many lags, in their own units."""

    series: Ints
    errors: Floats

    @classmethod
    def among(cls, series: Standardised) -> "Smoothed":
        depth, active = deepest(series), np.flatnonzero(series.active)
        if depth <= _SHORT or not len(active):
            return cls(np.arange(0), np.zeros(0))
        variances, usable = np.zeros((2, series.panel.n_series)), series.panel.rows(depth)
        for cohort, members in series.counted.split(active):
            rows = series.counted.rows_of(cohort, usable)[-_ROWS:]
            if len(rows) < _ROWS_PER_LAG * depth:
                continue
            width = max(1, BLOCK_CELLS // (rows[-1] - rows[0] + depth) // depth)
            for block in np.split(members, range(width, len(members), width)):
                variances[:, block] = _error_variances(series, block, rows, depth)
        short, long = variances
        smoothed = np.flatnonzero(long < _SMOOTHED * short)
        return cls(smoothed, np.sqrt(long[smoothed]) * series.scale[smoothed])

    def rounded(self, series: Standardised) -> tuple[Panel, Ints]:
        """Round those whose errors are finer than a small share of their spread, and say which they are.

        Their last digits hold only what a filter left of its stop band. Own lags would use that to predict
        them all but exactly, and leave nothing for any source.
        """
        panel, rows = series.panel, series.panel.rows(1)
        if not len(self.series):
            return panel, self.series
        differences = series.read(rows, self.series) - series.read(rows - 1, self.series)
        changes = differences.std(axis=0, where=series.counted.mask(rows, self.series))
        grains = np.minimum(1 / _GRAINS_IN_SPREAD, changes / _GRAINS_IN_CHANGE) * series.scale[self.series]
        too_fine = self.errors < grains
        if not too_fine.any():
            return panel, self.series[:0]
        chosen, grains, values = self.series[too_fine], grains[too_fine], panel.values.copy()
        means = np.nanmean(values[:, chosen], axis=0)
        values[:, chosen] = means + grains * np.rint((values[:, chosen] - means) / grains)
        return replace(panel, values=values), chosen


def _error_variances(series: Standardised, block: Ints, rows: Ints, depth: int) -> Floats:
    """Of each series in `block`, on `_SHORT` lags and on `depth`."""
    values = np.ascontiguousarray(series.read(slice(rows[0] - depth, rows[-1] + 1), block).T)
    newest_first = sliding_window_view(values, depth + 1, axis=1)[:, rows - rows[0], ::-1]
    newest_first = newest_first - newest_first.mean(axis=1, keepdims=True)
    gram = newest_first.swapaxes(1, 2) @ newest_first + _RIDGE * len(rows) * np.eye(depth + 1)
    precisions = [
        np.linalg.inv(gram[:, : lags + 1, : lags + 1])[:, 0, 0] * (len(rows) - lags)
        for lags in (_SHORT, depth)
    ]
    return 1 / np.abs(precisions)
