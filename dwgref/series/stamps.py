"""Time stamps as NumPy arrays, on which arithmetic is quick and reaches any century."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dwgref.runtime.arrays import Floats

Dates = NDArray[np.datetime64]
SECONDS_PER_HOUR = 3600
SECONDS_PER_DAY = 86_400
DAYS_PER_YEAR = 365.2425
TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_PARTS_OF_A_SECOND = (pd.offsets.Milli, pd.offsets.Micro, pd.offsets.Nano)


def as_stamps(index: pd.Index) -> Any:
    """Periods as their starts, and any other index as it is."""
    if not isinstance(index, pd.PeriodIndex):
        return index
    if isinstance(index.freq, _PARTS_OF_A_SECOND):
        return index.to_timestamp()
    seconds = index.asfreq("s", "start").asi8  # to_timestamp stops at 1677 and 2262 in pandas 2
    return pd.DatetimeIndex(seconds.astype("datetime64[s]"), name=index.name)


def is_dated(index: pd.Index) -> bool:
    return isinstance(index, pd.DatetimeIndex | pd.PeriodIndex)


def stated_freq(index: pd.Index) -> Any:
    """The offset that leads from each stamp to the next, if pandas knows one. Periods may have gaps."""
    return index.freq if isinstance(index, pd.DatetimeIndex | pd.TimedeltaIndex) else None


def wall_clock(index: pd.Index) -> Dates:
    """Dates as a local clock shows them."""
    stamps = as_stamps(index)
    return (stamps if stamps.tz is None else stamps.tz_localize(None)).to_numpy()


def utc_clock(index: pd.Index) -> Dates:
    stamps = as_stamps(index)
    return (stamps if stamps.tz is None else stamps.tz_convert(None)).to_numpy()


def elapsed(index: pd.Index) -> Floats:
    """The distance of each stamp of a sorted index from the first; in seconds, unless they are numbers."""
    stamps = as_stamps(index)
    if stamps.dtype.kind in "iuf":
        values = stamps.to_numpy()
        return np.asarray(values - values[0], dtype=float)
    ticks = stamps.asi8.view(np.uint64)  # signed nanoseconds would overflow after 292 years
    return (ticks - ticks[0]) / TICKS_PER_SECOND[stamps.unit]


def whole_days(dates: Dates) -> Dates:
    return dates.astype("datetime64[D]")


def time_of_day(dates: Dates) -> Floats:
    """In seconds."""
    return (dates - whole_days(dates)) / np.timedelta64(1, "s")


def usual_step(steps: Floats) -> float:
    """The typical short step; the median alone would be misled by many gaps."""
    steps = np.sort(steps[steps > 0])
    if not len(steps):
        return 1.0
    lowest_fifth = steps[(len(steps) - 1) // 5]
    n_short = np.searchsorted(steps, 1.5 * lowest_fifth)
    return float(steps[(n_short - 1) // 2] + steps[n_short // 2]) / 2
