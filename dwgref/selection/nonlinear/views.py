"""Three views of each series, since a curve may act on it with or without what the background explains."""

import numpy as np

from dwgref.design.curves import MEASURED, N_VIEWS, NET, OWN
from dwgref.runtime.arrays import Floats
from dwgref.runtime.memory import require_bytes
from dwgref.selection.proposer import Proposer
from dwgref.series.standardised import Standardised

_DISTINCT = 0.3  # standard deviations by which a view must differ from the net one, for some series


def views_of(proposer: Proposer) -> Floats:
    """As [view, row of the panel, series], all in the standardised series' units."""
    series, panel = proposer.series, proposer.series.panel
    require_bytes(8 * N_VIEWS * panel.values.size, "The series' curves", "Use fewer series or rows.")
    views = np.tile(series.read(slice(None)), (N_VIEWS, 1, 1))
    views[MEASURED] += _courses(series)
    free = proposer.drawn_free_columns(proposer.rows) / proposer.background.gains_at(proposer.rows)[:, None]
    views[OWN, proposer.rows] -= free @ np.linalg.lstsq(free, views[NET, proposer.rows])[0]
    return views


def distinct_views(views: Floats) -> list[int]:
    differences = (views - views[NET]).std(axis=1).max(axis=1)
    return [NET, *np.flatnonzero(differences > _DISTINCT).tolist()]


def typical_levels(series: Standardised) -> Floats:
    """What each series is when its measured view is zero, in the units that were fitted."""
    return series.centre + _levels(series).mean(axis=0)


def _courses(series: Standardised) -> Floats:
    levels = _levels(series)
    return (levels - levels.mean(axis=0)) / series.scale * series.active


def _levels(series: Standardised) -> Floats:
    """What the terms and the steps add to each series."""
    levels = series.columns.fitted(np.arange(len(series.panel.values)), series.levels)
    for column, row, size in series.panel.steps:
        levels[:row, column] -= size
    return levels
