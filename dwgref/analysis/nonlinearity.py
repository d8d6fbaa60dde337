"""What a network records of its nonlinear effects."""

from dataclasses import dataclass

import numpy as np

from dwgref.design.curves import NET, Curves
from dwgref.design.layouts import Filters
from dwgref.runtime.arrays import Floats, Ints
from dwgref.selection.nonlinear.views import typical_levels
from dwgref.selection.proposer import Proposer
from dwgref.series.panel import Panel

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
    next_effects
        What the curves add in the step after the data. It is NaN where they need a value that is missing.
    """

    curves: Curves
    strengths: Floats
    typical: Floats
    next_effects: Floats

    @classmethod
    def of(cls, refitting: Proposer, filters: Filters, twin_of: Ints) -> "Nonlinearity":
        """`filters` reach as far back as the curves. Series that have one `twin_of` share their edges."""
        curves, views, rows = (
            refitting.background.curves,
            refitting.background.views,
            refitting.rows[-_MOST_ROWS:],
        )
        assert curves is not None
        parts, coefs = curves.parts(views, rows), filters.dense()
        strengths = np.zeros(coefs.shape[1:])
        for target, source in np.argwhere(curves.nonlinear()):
            through_pieces = (curves.targets == target) & (curves.readings[:, :, 0] == source).any(axis=1)
            lags = views[NET, rows[:, None] - np.arange(1, filters.order + 1), source]
            effect = lags @ coefs[:, target, source] + parts[:, through_pieces].sum(axis=1)
            strengths[target, twin_of == twin_of[source]] = effect.std()
        next_effects = _next_effects(curves, views, refitting.series.panel)
        return cls(curves, strengths, typical_levels(refitting.series), next_effects)


def _next_effects(curves: Curves, views: Floats, panel: Panel) -> Floats:
    end, (sources, lags, _, _) = len(panel.values), curves.readings.T
    unknown = panel.missing[end - lags, sources] | (lags > panel.history[-1] + 1)
    effects = curves.effects(views, np.array([end]))[0]
    effects[curves.targets[unknown.any(axis=0)]] = np.nan
    return effects
