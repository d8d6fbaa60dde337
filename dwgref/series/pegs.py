"""Series that are flat but for a few jumps, such as a pegged exchange rate.

Their own past predicts them almost exactly, so their levels are no evidence for a step. But the jumps can be
read off their changes, however near they are to each other or to the ends.
"""

import numpy as np

from dwgref.runtime.arrays import Bools, Floats, Ints
from dwgref.series.autoregression import ROUNDING, Autoregression, autoregressions, net_of
from dwgref.series.panel import Panel
from dwgref.series.segmentation import SHORTEST_LEVEL
from dwgref.series.standardised import Standardised
from dwgref.series.step_check import StepCheck
from dwgref.series.step_search import MOST_STEPS
from dwgref.series.steps import Staircase, without_trends

_JUMP = 10.0  # times the root mean square of the ordinary changes
_LEFT = 0.05  # the most of its variance that a pegged series has without its jumps
_COPIES = 4  # of a block of series, held at once


def find_pegs(series: Standardised, eligible: Bools) -> list[Staircase]:
    """The staircases of those `eligible` series whose few jumps are nearly all of their variance."""
    groups = autoregressions(without_trends(series), np.flatnonzero(eligible), degree=0)
    return [peg for model, members in groups for peg in _pegs_among(members, model, series.panel)]


def _pegs_among(members: Ints, model: Autoregression, panel: Panel) -> list[Staircase]:
    trials = panel.recording[model.rows]
    starts_trial = np.diff(trials, prepend=-1) > 0

    staircases = []
    for block in model.blocks(members, _COPIES):
        # Not net of the terms, whose fit to the jumps would pass for ordinary changes.
        values = panel.values[np.ix_(model.rows, block)].T
        all_changes = np.where(starts_trial, 0, values - np.roll(values, 1, axis=1))
        thresholds = _JUMP * _ordinary_size(all_changes)
        for at in np.flatnonzero(np.abs(all_changes).max(axis=1) > thresholds):
            changes = all_changes[at]
            starts = _lasting_jumps(changes, thresholds[at])
            if 0 < len(starts) <= MOST_STEPS and _is_pegged(changes, starts, model.basis):
                flat = np.count_nonzero(changes) == len(starts)
                sizes = changes[starts] if flat else _fitted_sizes(changes, starts, model.basis, trials)
                staircases.append(Staircase(int(block[at]), model.rows[starts], sizes, bool(flat)))
    return staircases


def _ordinary_size(changes: Floats) -> Floats:
    """Each series' root mean square, without as many of its largest changes as may be jumps."""
    ordinary = np.partition(changes**2, -MOST_STEPS, axis=1)[:, :-MOST_STEPS]
    return np.sqrt(ordinary.mean(axis=1))


def _lasting_jumps(changes: Floats, threshold: float) -> Ints:
    """The changes beyond `threshold`, but for those that are soon undone. Such a spike is an event."""
    jumps = np.flatnonzero(np.abs(changes) > threshold)
    clusters = np.split(jumps, np.flatnonzero(np.diff(jumps) >= SHORTEST_LEVEL) + 1)
    lasting = [cluster for cluster in clusters if abs(changes[cluster].sum()) > threshold]
    return np.concatenate([jumps[:0], *lasting])


def _is_pegged(changes: Floats, starts: Ints, basis: Floats) -> bool:
    """Both variances are net of the `basis`, so that jumps which exog explains are left to it."""
    ordinary = changes.copy()
    ordinary[starts] = 0
    with_jumps, without = net_of(basis, changes.cumsum()), net_of(basis, ordinary.cumsum())
    rounding = ROUNDING * np.sum(changes**2)
    return bool(np.mean(without**2) + rounding < _LEFT * np.mean(with_jumps**2))


def _fitted_sizes(changes: Floats, starts: Ints, basis: Floats, trials: Ints) -> Floats:
    """A jump itself carries two rows' noise, which would stay behind as a small step."""
    values = changes.cumsum()
    return StepCheck.of(values / values.std(), basis, trials).sizes(starts) * values.std()
