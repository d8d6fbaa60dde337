"""Putting rows in time order, across changes of the clocks."""

import numpy as np
import pandas as pd

from dwgref.runtime.wording import listing, option

# One zone for each widely used rule of daylight saving.
_ZONES = (
    "Europe/Berlin",
    "Europe/London",
    "Europe/Athens",
    "America/New_York",
    "Australia/Sydney",
    "Pacific/Auckland",
)


def in_time_order(table: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """`table` sorted by its index, which must then have no repeats."""
    freq = table.index.freq if isinstance(table.index, pd.DatetimeIndex) else None
    if freq is not None and table.index.is_monotonic_increasing:
        return table
    reversed_rows = not table.index.is_monotonic_increasing and table.index[0] > table.index[-1]
    table = table.iloc[::-1] if reversed_rows else table  # so that a repeated hour comes in its own order
    if isinstance(table.index, pd.DatetimeIndex) and table.index.tz is None and len(table) > 2 and not freq:
        table = _with_daylight_saving(table, notes)
    if table.index.has_duplicates:
        repeated = table.index[table.index.duplicated()].unique()
        raise ValueError(
            f"These time stamps occur more than once: {listing(repeated, 4)}. Remove the repeats. "
            f"If the rows are one evenly spaced recording all the same, use {option('time', False)}."
        )
    if table.index.is_monotonic_increasing and not reversed_rows:
        return table
    notes.append("The rows were not in time order, and were sorted.")
    return table.sort_index()


def _with_daylight_saving(table: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Give local times a zone if its clock changes explain a repeated or skipped hour exactly."""
    before, step = _irregular_steps(table.index)
    if not before or step > np.timedelta64(1, "h"):
        return table
    second_pass = table.index.duplicated()
    for zone in _ZONES:
        zoned = table.index.tz_localize(zone, ambiguous=~second_pass, nonexistent="NaT")
        if not zoned.hasnans and _irregular_steps(zoned.tz_convert(None))[0] < before:
            notes.append(f"The time stamps follow the clock changes of {zone}, which are not gaps.")
            return table.set_axis(zoned)
    return table


def _irregular_steps(index: pd.DatetimeIndex) -> tuple[int, np.timedelta64]:
    steps = np.diff(np.sort(index.to_numpy()))
    usual = np.sort(steps)[len(steps) // 2]
    return int((steps != usual).sum()), usual
