"""Frames that need no tidying. Knowing them at a glance keeps thousands of small trials quick."""

from typing import Any

import numpy as np
import pandas as pd

from dwgref.runtime.memory import require_memory
from dwgref.runtime.wording import listing
from dwgref.tables.clock_changes import in_time_order
from dwgref.tables.frames import only_counts
from dwgref.tables.table import Trial, reading_of
from dwgref.tables.time_columns import is_unnamed, starts_evenly, suggests_time
from dwgref.tables.trials import suggests_trials


def ready_trial(frame: pd.DataFrame) -> Trial | None:
    """What `tidy` gives without options, if `frame` holds plain series and perhaps their dates. Else None."""
    if len(frame) < 3 or isinstance(frame.columns, pd.MultiIndex) or not frame.columns.is_unique:
        return None
    require_memory(len(frame), len(frame.columns), order=1)
    earlier, index, names = reading_of(frame), frame.index, frame.columns.tolist()
    notes = list(earlier.notes)
    others = [name for name, dtype in zip(names, frame.dtypes.tolist()) if not _is_plain_number(dtype)]
    if others:
        if len(others) > 1 or not only_counts(index) or not _may_be_the_time(others[0], frame):
            return None
        frame = frame.copy(deep=False)
        index = pd.Index(frame.pop(others[0]))
        notes.append(f"Time is taken from {listing(others)}.")
    dated = isinstance(index, pd.DatetimeIndex) and not index.hasnans and index.is_unique
    if not (dated or (only_counts(index) and not others)) or not len(frame.columns):
        return None
    values = frame.to_numpy(dtype=float)
    if not _are_series(frame.columns, values):
        return None
    if not dated:
        return Trial(pd.DataFrame(values, columns=frame.columns, copy=False), earlier.trial, notes)
    if index.name in frame.columns:
        return None
    table = in_time_order(pd.DataFrame(values, index, frame.columns, copy=False), notes)
    return Trial(table, earlier.trial, notes)


def _is_plain_number(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "biuf"


def _may_be_the_time(name: Any, frame: pd.DataFrame) -> bool:
    return isinstance(name, str) and not is_unnamed(name) and name not in reading_of(frame).series


def _are_series(names: pd.Index, values: Any) -> bool:
    """Whether all are finite, and nothing in a name or in the first values hints at another role."""
    if np.isinf([np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)]).any():
        return False
    if isinstance(names, pd.RangeIndex):  # an array's columns are all series
        return True
    hinted = any(suggests_time(name) or suggests_trials(name) for name in names.tolist())
    return not hinted and not starts_evenly(values[:3]).any()
