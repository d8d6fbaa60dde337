"""What gaps and short trials cost, in words: as notes on a fit, or as the reason why there can be none."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from dwgref.runtime.arrays import Ints
from dwgref.runtime.wording import counted, listing, option, percent
from dwgref.series.panel import Panel

_NAMED = 5  # series


def require_rows(panel: Panel, order: int, needed: int, advice: str = "") -> None:
    """Raise an error that says what is in the way if fewer than `needed` rows can be predicted."""
    if (usable := len(panel.rows(order))) >= needed:
        return
    message = f"Too few rows: order {order} leaves {usable} to fit, and at least {needed} are needed."
    if culprits := _series_to_drop(panel, order, needed):
        message += (
            f" Missing values are the cause. Leave out {listing(culprits)} with "
            f"{option('exclude', culprits)}, or fill short gaps, as in {option('fill', 2)}."
        )
    elif len(panel.times) > 1:
        message += f" The longest trial has {max(map(len, panel.times))} rows."
    elif np.isnan(panel.exog).any():
        message += f" Values of exog are missing; short gaps can be filled, as in {option('fill', 2)}."
    elif panel.clock[-1] >= len(panel.clock) or panel.empty.any():
        message += f" Time steps are missing; short gaps can be filled, as in {option('fill', 2)}."
    elif panel.n_series > 3 * len(panel.values):
        message += f" There are {panel.n_series:,} columns: rows must be time."
    raise ValueError(f"{message} {advice}".strip())


def _series_to_drop(panel: Panel, order: int, needed: int) -> list[Hashable]:
    missing = panel.missing
    droppable = 0 if panel.bridges else min(np.count_nonzero(missing.any(axis=0)), panel.n_series - 1)
    worst = np.argsort(-missing.sum(axis=0), kind="stable")[:droppable]
    holes = missing.sum(axis=1)
    for count, series in enumerate(worst, 1):
        holes -= missing[:, series]
        if (panel.history_of(holes == 0) >= order).sum() >= needed:
            return list(panel.names[worst[:count]])
    return []


def notes_at(panel: Panel, order: int) -> list[str]:
    """The panel's notes, and the rows that every equation loses at this order."""
    notes, rows = list(panel.notes), panel.rows(order)
    if panel.n_recordings > len(panel.times):
        notes.append(f"Long breaks part the rows into {panel.n_recordings:,} recordings, taken as trials.")
    if short := [name for name, times in zip(panel.trial_names, panel.times) if len(times) <= order]:
        notes.append(f"Trial {listing(short)} is too short for order {order}, and was not used.")
    possible = sum(max(0, len(times) - order) for times in panel.times)
    if len(rows) < possible:
        notes.append(" ".join([f"Gaps left {len(rows):,} of {possible:,} rows usable.", *_causes(panel)]))
    return notes


def _causes(panel: Panel) -> list[str]:
    causes = []
    if holes := int(((np.diff(panel.clock) > 1) & (np.diff(panel.trial) == 0)).sum()):
        causes.append(f"Time steps are missing in {counted(holes, 'place')}.")
    if n_empty := int(panel.empty.sum()):
        causes.append(f"There is no value at all in {counted(n_empty, 'row')}.")
    costly = ~panel.usable & ~panel.empty
    of_series = panel.missing[costly].sum(axis=0) * (not panel.bridges)
    counts = pd.Series(np.r_[of_series, np.isnan(panel.exog[costly]).sum(axis=0)])
    if counts.any():
        names = [*panel.names, *panel.exog_names]
        worst = counts[counts > 0].nlargest(_NAMED)
        causes.append(f"Most values are missing from {_with_counts(names, worst)}.")
    return causes


def notes_on_bridges(panel: Panel, n_rows: int, rows_used: Ints) -> list[str]:
    """What was bridged, and how many of the `n_rows` each equation used."""
    if not panel.has_gaps:
        return []
    n_gaps, n_gappy = int(panel.gaps.sum()), int(panel.gaps.any(axis=0).sum())
    share = percent(float(f"{n_gaps / panel.usable.sum() / panel.n_series:.2g}"))
    note = f"Bridged {counted(n_gaps, 'missing value')} ({share}) in {n_gappy:,} series from their own past."
    used = pd.Series(rows_used)
    if len(fewest := used[(used > 0) & (used < n_rows)].nsmallest(_NAMED)):
        note += (
            f" An equation loses the rows that lack its target or a strong source. Of the {n_rows:,}, "
            "fewest are left to "
            f"{_with_counts(panel.names.tolist(), fewest)}."
        )
    if starved := list(panel.names[rows_used == 0]):
        return [note, f"Too few values in a row to be a target, and so only a source: {listing(starved)}."]
    return [note]


def _with_counts(names: list[Hashable], counts: pd.Series) -> str:
    return ", ".join(f"{names[position]!r} ({count:,})" for position, count in counts.items())
