"""Which columns tell the time."""

import re
from collections.abc import Hashable

import numpy as np
import pandas as pd
from pandas.api import types

from dwgref.runtime.arrays import Bools, Floats
from dwgref.runtime.wording import option
from dwgref.tables.dates import packed_dates

_ALWAYS_TIME = re.compile(
    r"(time ?stamp|date ?time|time|date|datum|fecha|zeit|year|jahr|ann[ée]e|a[ñn]o|yyyy(mm)?(dd)?)"
    r"( ?[(\[].*)?( (s|ms|sec|min|h|utc))?"
)
_MAYBE_TIME = re.compile(
    r"(t|n|k|i|no|nr|#|id|index|idx|row|obs|observation|sample|step|frame|tick|period|epoch"
    r"|(milli)?sec(ond)?|ms|minute|hour|day|(epi|iso|year)? ?week|month|quarter"
    r"|created( at)?|unix( ?time)?)s?( (no|nr|number|id|index|#))?"
)
_SEPARATORS = re.compile(r"[_.\s]+")
_UNNAMED = re.compile(r"|unnamed: \d+|column 1|level 0")
_SYNONYMS = {"yr": "year", "jahr": "year", "mo": "month", "monat": "month", "dy": "day", "tag": "day"}
_SYNONYMS |= {"doy": "day of year", "dayofyear": "day of year", "hr": "hour"}
_CALENDAR = {
    "quarter": 4,
    "month": 12,
    "week": 53,
    "day": 31,
    "weekday": 7,
    "day of year": 366,
    "hour": 24,
    "minute": 59,
    "second": 59,
}


def plain(name: Hashable) -> str:
    text = _SEPARATORS.sub(" ", str(name)).strip().casefold()
    return _SYNONYMS.get(text, text)


def is_unnamed(name: Hashable) -> bool:
    return bool(_UNNAMED.fullmatch(plain(name)))


def names_time(name: Hashable) -> bool:
    text = plain(name)
    return bool(_ALWAYS_TIME.fullmatch(text) or _MAYBE_TIME.fullmatch(text))


def suggests_counter(name: Hashable) -> bool:
    """Whether a column of numbers with this name might be a time, a calendar field or a saved index."""
    return names_time(name) or is_unnamed(name) or plain(name) in _CALENDAR


def starts_evenly(first_rows: Floats) -> Bools:
    """Whether three values rise or fall by equal steps, as a counter's do."""
    a, b, c = first_rows.clip(-1e100, 1e100)
    return (a != b) & (np.abs((b - a) - (c - b)) <= 1e-6 * np.abs(c - b))


def is_temporal(column: pd.Series | pd.Index) -> bool:
    return column.dtype.kind in "mM" or isinstance(column.dtype, pd.PeriodDtype)


def is_calendar_field(column: pd.Series) -> bool:
    """A column such as 'month' that holds only the whole numbers that such a field can."""
    top = _CALENDAR.get(plain(column.name))
    return (
        top is not None
        and types.is_numeric_dtype(column)
        and bool(column.dropna().isin(range(top + 1)).all())
    )


def counts_time(column: pd.Series, trials: pd.Series | None, suspected: bool) -> bool:
    """Whether a numeric column holds years, sample numbers, a saved index or elapsed time."""
    name = plain(column.name)
    always, maybe = _ALWAYS_TIME.fullmatch(name), _MAYBE_TIME.fullmatch(name) or is_unnamed(name)
    if not (always or maybe or suspected):
        return False
    values = column.dropna().to_numpy(dtype=float)
    distinct = np.unique(values)
    if len(distinct) < 3 or 2 * len(values) < len(column) or not np.abs(distinct).max() < 1e100:
        return False
    holes = np.diff(distinct)
    even = np.mean(holes < 1.25 * np.median(holes)) * np.mean(holes > 0.75 * np.median(holes))
    steps = (
        np.diff(values)
        if trials is None
        else column.groupby(trials.to_numpy()).diff().dropna().to_numpy(float)
    )
    one_way = max(np.mean(steps >= 0), np.mean(steps <= 0)) if len(steps) else 0
    repeats = column.duplicated() if trials is None else pd.concat([column, trials], axis=1).duplicated()
    if always:
        return bool(
            one_way > 0.9 or (even > 0.75 and repeats.mean() < 0.6) or packed_dates(column) is not None
        )
    if repeats.mean() > 0.05 or len(values) < (3 if maybe else 8):
        return False
    if one_way > 0.9 and (packed_dates(column) is not None):
        return True
    if one_way == 1:
        exact = np.mean(np.isclose(holes, np.median(holes), rtol=1e-3, atol=0))
        return bool(even > 0.7 if maybe else exact > 0.9)
    return bool(even > 0.9 and len(values) >= 12)


def is_counter(column: pd.Series, trials: pd.Series | None) -> bool:
    """Whether a column that is not the table's time holds dates, calendar fields or a running count."""
    if is_temporal(column) or is_calendar_field(column):
        return True
    if column.dtype.kind not in "iuf" or len(column) < 3:
        return False
    if (
        _ALWAYS_TIME.fullmatch(plain(column.name))
        and (column.dropna() % 1 == 0).all()
        and column.between(1000, 3000).all()
    ):
        return True
    first_rows = column.array[:3].to_numpy(dtype=float, na_value=np.nan)
    return counts_time(column, trials, suspected=bool(starts_evenly(first_rows)))


def combine_time(parts: list[pd.Series]) -> pd.Series:
    """One time stamp a row, from a date or a year and any finer fields."""
    first, *rest = parts
    fields = {plain(part.name): part for part in rest if is_calendar_field(part)}
    if not is_temporal(first) and (dates := packed_dates(first)) is not None:
        first = dates
    if not is_temporal(first) and fields:
        month = fields.pop("month", 3 * fields.pop("quarter", 1) - 2)
        first = pd.to_datetime(
            pd.DataFrame({"year": first, "month": month, "day": fields.pop("day", 1)}), errors="coerce"
        )
        if "week" in fields:  # ISO weeks: the first holds 4 January
            fourth = first + pd.Timedelta(days=3)
            first = fourth + pd.to_timedelta(7 * (fields["week"] - 1) - fourth.dt.day_of_week, unit="D")
        elif "day of year" in fields and (first.dt.day_of_year == 1).all():
            first = first + pd.to_timedelta(fields["day of year"] - 1, unit="D")
    for name in ("hour", "minute", "second"):
        if name in fields:
            first = first + pd.to_timedelta(fields[name], unit=name)
    for part in rest:
        if part.dtype.kind == "m":
            first = first + part
    if first.dtype.kind == "m" and first.max() <= pd.Timedelta(days=1):
        first = _past_midnight(first)
    return first.rename(" ".join(str(part.name) for part in parts))


def _past_midnight(times: pd.Series) -> pd.Series:
    """Times of day in file order start again each midnight."""
    days = -(times.diff() / pd.Timedelta(days=1)).fillna(0).round().cumsum()
    unwrapped = times + pd.to_timedelta(days, unit="D")
    return unwrapped if unwrapped.is_monotonic_increasing or unwrapped.is_monotonic_decreasing else times


def _main_date(frame: pd.DataFrame, dates: list[Hashable]) -> Hashable:
    """The finest column of dates, and of equals the one named as the time. Others like it must agree."""
    merit = {name: (frame[name].nunique(), bool(_ALWAYS_TIME.fullmatch(plain(name)))) for name in dates}
    main, *rivals = (name for name in dates if merit[name] == max(merit.values()))
    for rival in rivals:
        if not frame[rival].rank().equals(frame[main].rank()):
            raise ValueError(
                f"Columns {main!r} and {rival!r} put the rows in different orders. "
                f"Say which is the time, as in {option('time', main)}."
            )
    return main


def find_time(frame: pd.DataFrame, trials: pd.Series | None) -> list[Hashable]:
    """The columns that together give each row's time, coarsest first; empty if none does."""
    temporal = [
        name
        for name, dtype in frame.dtypes.items()
        if dtype.kind in "mM" or isinstance(dtype, pd.PeriodDtype)
    ]
    dates = [name for name in temporal if frame[name].dtype.kind != "m"]
    clocks = [name for name in temporal if name not in dates]
    fields = [name for name in frame.columns if plain(name) in _CALENDAR and is_calendar_field(frame[name])]
    if not dates and not clocks:
        named = [name for name in frame.columns if _ALWAYS_TIME.fullmatch(plain(name))]
        others = [name for name in frame.columns if _MAYBE_TIME.fullmatch(plain(name))]
        others += [frame.columns[0]]
        numeric = [name for name in named + others if frame[name].dtype.kind in "iuf"]
        years = [
            name for name in named if name in numeric and fields and frame[name].between(1000, 3000).all()
        ]
        dates = (
            years or [name for name in numeric if counts_time(frame[name], trials, name == frame.columns[0])]
        )[:1]
        if not years and not (dates and packed_dates(frame[dates[0]]) is not None):
            return dates
    if not dates:
        return clocks[:1]
    main = _main_date(frame, dates)
    key = frame[[main]] if trials is None else pd.concat([frame[main], trials], axis=1)
    if key.duplicated().mean() < 0.25:
        return [main]
    return [
        main,
        *clocks[:1],
        *(name for name in fields if not clocks or plain(name) in ("month", "day", "day of year")),
    ]
