"""Frames that need no tidying. Knowing them at a glance keeps thousands of small trials quick."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from dwgref.runtime.arrays import Floats
from dwgref.runtime.memory import require_memory
from dwgref.runtime.wording import listing
from dwgref.tables.clock_changes import in_time_order
from dwgref.tables.column_names import is_unnamed, names_time, suggests_counter, suggests_trials
from dwgref.tables.counters import FIRST_ROWS, step_evenly
from dwgref.tables.dates import may_be_packed
from dwgref.tables.frames import only_counts
from dwgref.tables.table import Trial, reading_of
from dwgref.tables.trials import OUTER_COLUMNS

_ROUNDING = 1e-6  # of a step


def ready_trial(frame: pd.DataFrame) -> Trial | None:
    """What `tidy` gives without options, if `frame` holds plain series and perhaps their time. Else None."""
    columns, index, earlier = frame.columns, frame.index, reading_of(frame)
    if len(frame) < 3 or isinstance(columns, pd.MultiIndex) or not columns.is_unique or index.name in columns:
        return None
    require_memory(len(frame), len(columns), order=1)
    notes, set_aside = list(earlier.notes), dict(earlier.set_aside)
    doubtful = [
        name for name, dtype in zip(columns.tolist(), frame.dtypes.tolist()) if _is_doubtful(name, dtype)
    ]
    if doubtful:
        time = doubtful[0]
        if len(doubtful) > 1 or not only_counts(index) or not isinstance(time, str) or time in earlier.series:
            return None
        frame = frame.copy(deep=False)
        index = pd.Index(frame.pop(time))
        if not (names_time(time) or isinstance(index, pd.DatetimeIndex)):
            return None
        notes.append(f"Time is taken from {listing(doubtful)}.")
    elif only_counts(index):
        index = pd.RangeIndex(len(frame))
    if not len(frame.columns) or not _is_plain_time(index):
        return None
    values = frame.to_numpy(dtype=float)
    if np.isinf([np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)]).any():
        return None
    if not isinstance(columns, pd.RangeIndex) and (
        step_evenly(values[:FIRST_ROWS]).any() or _may_identify(values)
    ):
        return None
    table = pd.DataFrame(values, index, frame.columns, copy=False)
    return Trial(
        in_time_order(table, notes), earlier.trial, notes, set_aside | {index.name: "it gives the time"}
    )


def _may_identify(values: Floats) -> bool:
    """Whether an outer column holds each of its values for a block of rows, as a subject's number does."""
    outer = (*values.T[:OUTER_COLUMNS], *values.T[-OUTER_COLUMNS:])
    starts_flat = (column for column in outer if column[0] == column[1] == column[2])
    return any(0 < np.count_nonzero(np.diff(column)) < len(np.unique(column)) for column in starts_flat)


def _is_doubtful(name: Hashable, dtype: Any) -> bool:
    """Whether a column's type or name hints that it is no series."""
    is_number = isinstance(dtype, np.dtype) and dtype.kind in "biuf"
    return not is_number or suggests_counter(name) or suggests_trials(name)


def _is_plain_time(index: pd.Index) -> bool:
    """Dates without repeats, or numbers that rise evenly and stand for nothing else."""
    if only_counts(index):
        return True
    if is_unnamed(index.name) or suggests_trials(index.name):
        return False
    if isinstance(index, pd.DatetimeIndex):
        return not index.hasnans and index.is_unique and (bool(index.freq) or _is_on_a_grid(index))
    if not isinstance(index.dtype, np.dtype) or index.dtype.kind not in "if" or not np.isfinite(index).all():
        return False
    values = index.to_numpy(dtype=float)
    steps = np.diff(values)
    return bool(steps.min() > 0 and np.ptp(steps) < _ROUNDING * steps[0] and not may_be_packed(values))


def _is_on_a_grid(index: pd.DatetimeIndex) -> bool:
    """Whether the stamps run one way, by multiples of the shortest step or by calendar months."""
    steps = np.diff(index.asi8).astype(f"timedelta64[{index.unit}]")
    shortest = np.abs(steps).min()
    is_sorted = index.is_monotonic_increasing or index.is_monotonic_decreasing
    is_regular = shortest > np.timedelta64(20, "h") or (
        np.median(np.abs(steps)) == shortest and not (steps % shortest).any()
    )
    return bool(is_sorted and is_regular)
