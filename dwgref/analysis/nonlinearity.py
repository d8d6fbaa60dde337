"""What a network records of its nonlinear effects."""

from dataclasses import dataclass

import numpy as np

from dwgref.design.curves import Curves
from dwgref.design.layouts import Filters
from dwgref.runtime.arrays import Floats, Ints
from dwgref.series.standardised import Standardised

_MOST_ROWS = 5000


@dataclass(frozen=True, eq=False)
class Nonlinearity:
    """The `curves` that the standardised series' equations add to their linear lags.

    Attributes
    ----------
    strengths
        As [target, source]: the standard deviation of all that a source adds, or 0 if it acts linearly.
    typical
        Each series' mean, as it was fitted.
    """

    curves: Curves
    strengths: Floats
    typical: Floats

    @classmethod
    def of(
        cls, curves: Curves, filters: Filters, series: Standardised, rows: Ints, twin_of: Ints
    ) -> "Nonlinearity":
        """`filters` reach as far back as the curves. Series that have one `twin_of` share their edges."""
        rows = rows[-_MOST_ROWS:]
        seen = np.unique(rows[:, None] - np.arange(filters.order + 1))
        values, rows = series.read(seen), np.searchsorted(seen, rows)
        parts, coefs = curves.parts(values, rows), filters.dense()
        strengths = np.zeros(coefs.shape[1:])
        for target, source in np.argwhere(curves.nonlinear()):
            through_pieces = (curves.targets == target) & (curves.readings[:, :, 0] == source).any(axis=1)
            lags = values[rows[:, None] - np.arange(1, filters.order + 1), source]
            effect = lags @ coefs[:, target, source] + parts[:, through_pieces].sum(axis=1)
            strengths[target, twin_of == twin_of[source]] = effect.std()
        typical = np.nansum(series.panel.values, axis=0) / np.maximum((~series.panel.missing).sum(axis=0), 1)
        return cls(curves, strengths, typical)
