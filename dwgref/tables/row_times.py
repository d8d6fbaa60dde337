"""One time stamp for each row, from the columns that give it."""

import numpy as np
import pandas as pd

from dwgref.runtime.wording import option
from dwgref.tables.column_names import names_prompt, plain
from dwgref.tables.counters import holds_years, is_calendar_field, is_whole
from dwgref.tables.dates import is_temporal, packed_dates, week_starts
from dwgref.tables.frames import filled_down
from dwgref.tables.jitter import without_jitter

_PARTS_OF_A_YEAR = {4: "quarter", 12: "month", 52: "week", 53: "week"}
_PARTS_OF_A_DAY = (24, 48, 96, 144, 288)
_UNIX_SECONDS = (6e8, 4e9)  # from 1989 to 2096


def as_clock(column: pd.Series) -> pd.Series | None:
    """Times of day that are written as numbers, such as 950, 1000 and 1010; else None."""
    if not is_whole(column) or not column.between(0, 2400).all() or column.nunique() < 24:
        return None
    hours, minutes = np.divmod(column.to_numpy(dtype=float), 100)
    steps = np.diff(60 * hours + minutes) % (24 * 60)
    is_steady = minutes.max() < 60 and np.mean(steps == np.median(steps)) > 0.8 and 0 < np.median(steps) <= 60
    is_no_count = np.ptp(hours) > 0 and (minutes.any() or column.duplicated().any())
    clock = pd.to_timedelta(60 * hours + minutes, unit="min")
    return pd.Series(clock, name=column.name) if is_steady and is_no_count else None


def as_unix_time(column: pd.Series) -> pd.Series | None:
    """Seconds or milliseconds since 1970 that rise unevenly, as a diary's do, as dates; else None."""
    if not is_whole(column.iloc[:3]) or column.iloc[0] < _UNIX_SECONDS[0] or len(column) < 20:
        return None
    seconds = column / (1000 if column.iloc[0] > _UNIX_SECONDS[1] else 1)
    steps = seconds.diff()
    rises = steps[steps > 0]
    is_diary = len(rises) > 0.8 * len(steps) and 1800 < rises.median() < min(30_000, rises.quantile(0.95) / 2)
    return pd.to_datetime(seconds, unit="s") if is_diary and seconds.between(*_UNIX_SECONDS).all() else None


def combined(parts: list[pd.Series]) -> pd.Series:
    """From a date, a year or a count of days, and any finer fields."""
    stamps, *rest = parts
    stamps = filled_down(stamps) if rest else stamps
    fields = {plain(part.name): part for part in rest if is_calendar_field(part)}
    others = [part for part in rest if plain(part.name) not in fields]
    if not is_temporal(stamps) and (dates := packed_dates(stamps)) is not None:
        stamps = dates
    elif rest and holds_years(stamps):
        lacks_part = others and not {"month", "quarter", "week", "day of year"} & fields.keys()
        if lacks_part and is_whole(others[0]) and others[0].max() in _PARTS_OF_A_YEAR:
            fields[_PARTS_OF_A_YEAR[others[0].max()]] = others[0]
            del others[0]
        stamps = _date_from_year(stamps, fields) if fields else stamps
    elif not is_temporal(stamps) and ("hour" in fields or any(map(is_temporal, rest))):
        stamps = pd.to_timedelta(stamps, unit="D")
    elif not is_temporal(stamps):
        fields, others = {}, rest
    if "hour" in fields and others and is_whole(others[0]) and others[0].max() < 60:
        fields.setdefault("minute", others.pop(0))
    for unit in fields.keys() & {"hour", "minute", "second"}:
        stamps = stamps + pd.to_timedelta(fields[unit], unit=unit)
    for part in others:
        stamps = stamps + part if part.dtype.kind == "m" else counted_within(stamps, part)
    if stamps.dtype.kind == "m" and stamps.max() <= pd.Timedelta(days=1):
        stamps = _past_midnight(stamps)
    return stamps.rename(" ".join(str(part.name) for part in parts))


def _date_from_year(years: pd.Series, fields: dict[str, pd.Series]) -> pd.Series:
    if "week" in fields and not {"day", "day of year"} & fields.keys():
        return week_starts(years, fields["week"])
    days = fields.get("day", 1)
    if "day of year" in fields and not ("month" in fields and "day" in fields):
        fields, days = {}, fields["day of year"]
    months = fields.get("month", 3 * fields.get("quarter", 1) - 2)
    firsts = pd.to_datetime(pd.DataFrame({"year": years, "month": months, "day": 1}), errors="coerce")
    return firsts + pd.to_timedelta(days - 1, unit="D")


def counted_within(coarse: pd.Series, fine: pd.Series) -> pd.Series:
    """A day's last prompt is not the step before the next day's first, so a gap parts them."""
    if is_temporal(fine):
        return coarse
    count = fine.max() - fine.min() + 1
    fills_it = not names_prompt(fine.name) and (count in (*_PARTS_OF_A_DAY, 60) or is_calendar_field(fine))
    if is_temporal(coarse) and fills_it and count in _PARTS_OF_A_DAY:
        return coarse + pd.to_timedelta((fine - fine.min()) * (24 * 60 // count), unit="min")
    period = count if fills_it or holds_years(coarse) else count + 1
    outer = (coarse - coarse.min()).dt.days if is_temporal(coarse) else coarse - coarse.min()
    return outer * period + fine


def _past_midnight(times: pd.Series) -> pd.Series:
    """Times of day in file order start again each midnight."""
    days = -(times.diff() / pd.Timedelta(days=1)).fillna(0).round().cumsum()
    unwrapped = times + pd.to_timedelta(days, unit="D")
    return unwrapped if unwrapped.is_monotonic_increasing or unwrapped.is_monotonic_decreasing else times


def steadied(stamps: pd.Series, notes: list[str]) -> pd.Series:
    """One trial's stamps, ready to be sorted."""
    if (even := without_jitter(stamps)) is not None:
        notes.append("The time stamps jitter, so the rows are taken as evenly spaced, in the order given.")
        return even
    if stamps.is_monotonic_increasing:
        return stamps
    if stamps.dtype.kind == "M":
        _refuse_swapped_days(stamps)
    moves = pd.Series() if is_temporal(stamps) else stamps.rank(method="dense").diff().dropna()
    if len(moves) > 12 and abs(np.sign(moves).mean()) > 0.6 and (moves.abs() > 1).mean() > 0.5:
        raise ValueError(  # 31012024 and the like follow a pattern, which shuffled numbers do not
            f"The times in column {stamps.name!r}, such as {stamps.iloc[1]:.15g}, do not sort as numbers. "
            f"Write them like 2024-01-31, or if the rows are oldest first, use {option('time', False)}."
        )
    return stamps


def _refuse_swapped_days(dates: pd.Series) -> None:
    """A spreadsheet that expects the month first swaps it with the day wherever it can."""
    year, month, day = dates.dt.year, dates.dt.month, dates.dt.day
    swapped = 10_000 * year + (100 * day + month).where(day <= 12, 100 * month + day)
    if swapped.is_monotonic_increasing and (dates.diff() < pd.Timedelta(0)).sum() > 1:
        raise ValueError(
            f"In column {dates.name!r}, day and month are swapped in the first 12 days of each month. "
            f"Correct the dates, or take the rows as they stand with {option('time', False)}."
        )
