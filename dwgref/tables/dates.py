"""Dates and times as people write them."""

import datetime
import re
import warnings
from typing import Any

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from dwgref.runtime.arrays import Floats
from dwgref.runtime.wording import option
from dwgref.tables.column_names import names_date, plain

_NUMERIC_DATE = re.compile(r"^(\d{1,2})[-/. ](\d{1,2})[-/. ](\d{4}|\d{2})(?!\d)[ ,T]*")
_TIME_OF_DAY = re.compile(
    r"(?i)^(\d{1,3})(?:[:h.]|(?=\d\d\s*(?:UTC|Z)))([0-5]\d)(?:[:.]([0-5]\d(?:[.,]\d+)?))?\s*(AM|PM)?\s*(?:UTC|Z)?$"
)
_WEEK = r"^(\d{4})[- ]?W(\d\d?)$"
_SPLIT_YEAR = r"^(?:FY ?)?(\d{4})[-/](?:\d\d)?(\d\d)$"
_ZONE_NAME = r"(?<=[\dM]) (?!UTC|[AP]M\b)([A-Z]{2,4}[TZK])\b(?![-+])"
_RESPELLED: list[tuple[str, Any]] = [
    (r"^(.*\d) - \d.*", r"\1"),  # the start of an interval
    (
        r"(?i)^([1-4])Q ?(\d\d)$",
        lambda quarter: f"Q{quarter[1]}{datetime.datetime.strptime(quarter[2], '%y').year}",
    ),
    (r"(?i)^(?:Q([1-4])|([1-4])Q)[-/ ]?(\d{4})$", r"\3Q\1\2"),
    (r"^(\d\d)([A-Z]{3})(\d{4}):", lambda day: f"{day[1]} {day[2].title()} {day[3]} "),  # as SAS writes
    (r"(?i)^(\d{4})[-:/ ]?Q([1-4])$", lambda quarter: f"{quarter[1]}-{3 * int(quarter[2]) - 2:02}-01"),
    (r"(?i)^(\d{4})[-: ]?M(\d{1,2})$", r"\1-\2-01"),
    (r"^(\d{1,2})[-/.](\d{4})$", r"\2-\1-01"),
    (r"^(\d{4})[年./](\d{1,2})[月./](\d{1,2})日?", r"\1-\2-\3"),
    (r"([ T]\d\d?)\.(\d\d)\.(\d\d)$", r"\1:\2:\3"),
    (r"^(\d\d?):(\d\d\.\d+)$", lambda elapsed: f"0:{elapsed[1]:0>2}:{elapsed[2]}"),
    (r"^(\d{4})年(\d{1,2})月$", r"\1-\2-01"),
    (r"(?<=\d)\[\w+/\w+\]$", ""),  # a zone's name after its offset
    (r"(?<=\d)(st|nd|rd|th)\b", ""),
]
_SAMPLE = 200  # cells, which show how a column is written
_NAMED_MONTH_FORMATS = ("%b-%y", "%b %y", "%d-%b-%y", "%d %b %y", "%b %Y", "%B %Y", "%b-%Y", "%Y-%b", "%Y %b")
_YEARS_PER_CYCLE, _CYCLE = 400, np.timedelta64(146_097, "D")  # after which the calendar repeats
_IN_REACH = 1800  # a whole cycle from this year fits in nanoseconds
_LEAST_SERIAL = 10_000  # a spreadsheet's day in 1927
_PLAUSIBLE = 0.9  # of packed dates lie in likely years; the rest may be mistyped
_PACKED_FORMATS = {6: "%Y%m", 8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}


def is_temporal(column: pd.Series | pd.Index) -> bool:
    return column.dtype.kind in "mM" or isinstance(column.dtype, pd.PeriodDtype)


def parse_times(cells: pd.Series, dayfirst: bool | None) -> pd.Series | None:
    """Dates, or times of day, with NaT where a cell is neither; None unless most cells are."""
    text = cells.astype("string").fillna("").str.strip().str.strip("'")
    if _share(text, r"\d") <= 0.5:
        return None
    if _share(text, _ZONE_NAME):
        text = _without_zone(text)
    if "week" in plain(cells.name):
        text = text.str.replace(r"^(\d{4})-(\d\d)$", r"\1W\2", regex=True)
    if _share(text, _SPLIT_YEAR) > 0.5 and (years := _first_years(text)) is not None:
        return years
    for pattern, replacement in _RESPELLED:
        if _share(text, pattern):
            text = text.str.replace(re.compile(pattern), replacement, regex=True)
    if _share(text, _WEEK) > 0.5:
        return week_starts(*(part.astype(float) for _, part in text.str.extract(_WEEK).items()))
    if _share(text, _TIME_OF_DAY) > 0.5 and not _may_be_dotted_dates(text):
        return _times_of_day(text)
    if _share(text, r"^(\d+ days? )\d+:\d\d") > 0.5:
        return pd.to_timedelta(text, errors="coerce")
    if _share(text, _NUMERIC_DATE) > 0.5:
        dates = _day_and_month(text, dayfirst)
    else:
        ends_day = text.str.contains(" 24:00", regex=False)
        dates = _first_format_that_fits(text.str.replace(" 24:00", " 00:00") if ends_day.any() else text)
        dates = dates.mask(ends_day, dates + pd.Timedelta(days=1)) if ends_day.any() else dates
    if not dates.notna().mean() > 0.5:
        return None
    return dates if _share(text, r"\d{4}") > 0.5 else _same_century(dates)


def week_starts(years: pd.Series, weeks: pd.Series) -> pd.Series:
    """By ISO's weeks from Monday or epidemiology's from Sunday, whichever has week 53 where the data do.

    In both, the first week holds 4 January.
    """
    fourth = pd.to_datetime(pd.DataFrame({"year": years, "month": 1, "day": 4}), errors="coerce")
    calendars = (
        fourth + pd.to_timedelta(7 * (weeks - 1) - (fourth.dt.day_of_week + shift) % 7, unit="D")
        for shift in (0, 1)
    )
    return max(calendars, key=lambda dates: (dates.nunique(), -_n_missing_weeks(dates)))


def _n_missing_weeks(dates: pd.Series) -> float:
    return (dates.max() - dates.min()) / pd.Timedelta(days=7) - dates.nunique()


def _share(text: pd.Series, pattern: str | re.Pattern[str]) -> float:
    """Of a sample of the cells, in which the pattern is found."""
    sample = text.iloc[:: 1 + len(text) // _SAMPLE].tolist()
    return float(np.mean([bool(re.search(pattern, cell)) for cell in sample]))


def _first_years(text: pd.Series) -> pd.Series | None:
    """Of years such as 2019/20, unless those are months."""
    first, second = (part.astype(float) for _, part in text.str.extract(_SPLIT_YEAR).items())
    starts = pd.to_datetime(pd.DataFrame({"year": first, "month": 1, "day": 1}), errors="coerce")
    return starts if ((first + 1) % 100 == second).mean() > 0.9 else None


def _may_be_dotted_dates(text: pd.Series) -> bool:
    """Whether cells such as 10.03.21 are dates and not times, which soon leave the range of months."""
    if _share(text, _NUMERIC_DATE) <= 0.5:
        return False
    parts = text.str.extract(_NUMERIC_DATE.pattern).iloc[:, :2].astype(float)
    return bool((parts.min(axis=1).between(1, 12) & (parts.max(axis=1) <= 31)).mean() > 0.9)


def _without_zone(text: pd.Series) -> pd.Series:
    """One place's local times, whose clock changes are found later. Several zones' stay unreadable."""
    zones = set(text.str.extract(_ZONE_NAME)[0].dropna())
    is_one_place = zones <= {"GMT", "BST", "IST"} or (
        len(zones) <= 2 and len({zone[0] for zone in zones}) == 1
    )
    return text.str.replace(re.compile(_ZONE_NAME), "", regex=True) if is_one_place else text


def may_be_packed(values: Floats) -> bool:
    """A quick first test: `packed_dates` finds none among small whole numbers, nor if any is below 1."""
    return bool(values.min() >= 1 and (values.min() >= _LEAST_SERIAL or (values % 1).all()))


def packed_dates(values: pd.Series) -> pd.Series | None:
    """Numbers such as 20240131, or a spreadsheet's 45322 under "date", as dates if every one is a date."""
    if not may_be_packed(values.to_numpy(dtype=float, na_value=np.nan)):
        return None
    if names_date(values.name) and values.between(_LEAST_SERIAL, 80_000).all():
        return pd.to_datetime(values.astype(float), unit="D", origin="1899-12-30").dt.round("s")
    if values.between(1, 2201).all() and (months := _dotted_months(values.astype(float))) is not None:
        return months
    if values.isna().any() or not (values % 1 == 0).all() or not 1e5 < values.min() <= values.max() < 1e14:
        return None
    if "week" in plain(values.name) and values.between(100_001, 299_953).all():
        return week_starts(values // 100, values % 100).rename(values.name)
    text = values.astype("int64").astype(str)
    form = _PACKED_FORMATS.get(len(text.iloc[0]))
    dates = _convert(text, form) if form else None
    if dates is not None and dates.hasnans and names_date(values.name):  # 800131
        dates = _convert(text, "%y%m%d")
        return None if dates.hasnans else _same_century(dates)
    if dates is None or dates.hasnans:
        return None
    years = (1000, 2999) if form == "%Y%m%d" else (1700, 2200)  # the others look more like plain numbers
    return dates if dates.dt.year.between(*years).mean() >= _PLAUSIBLE else None


def _dotted_months(values: pd.Series) -> pd.Series | None:
    """1990.01 and 01.1990, which are read as decimals."""
    for year, month in ((values // 1, values % 1 * 100), (values % 1 * 10_000, values // 1)):
        parts = pd.DataFrame({"year": year, "month": month, "day": 1}).round(3)
        if parts.year.isin(range(1700, 2201)).all() and parts.month.isin(range(1, 13)).all():
            return pd.to_datetime(parts).rename(values.name)
    return None


def _times_of_day(text: pd.Series) -> pd.Series:
    parts = text.str.extract(_TIME_OF_DAY.pattern)
    hours, minutes = parts[0].astype(float), parts[1].astype(float)
    half = parts[3].fillna("").str.upper()
    hours = hours.where(half == "", hours % 12 + 12 * (half == "PM").astype(int))
    seconds = parts[2].str.replace(",", ".").astype(float).fillna(0)
    return pd.to_timedelta(3600 * hours + 60 * minutes + seconds, unit="s")


def _convert(text: pd.Series, form: str) -> pd.Series:
    zoned = _share(text, r"\d:\d\d.*(?:[-+]\d\d(:?\d\d)?|Z|UTC)\b")
    dates = pd.to_datetime(text, format=form, errors="coerce", utc=bool(zoned))
    return dates if zoned or dates.dt.unit != "ns" else _in_any_century(text, form, dates)


def _in_any_century(text: pd.Series, form: str, dates: pd.Series) -> pd.Series:
    """Pandas 2 reads text as nanoseconds, and so loses the dates before 1677 and after 2262."""
    years = pd.to_numeric(text[dates.isna()].str.extract(r"(\d{4})")[0]).dropna().astype(int)
    years = years[~years.between(pd.Timestamp.min.year + 1, pd.Timestamp.max.year - 1)]
    if years.empty:
        return dates
    stand_ins = _IN_REACH + (years - _IN_REACH) % _YEARS_PER_CYCLE
    moved = [
        cell.replace(f"{year:04}", str(new), 1)
        for cell, year, new in zip(text[years.index], years, stand_ins)
    ]
    cycles = ((years - stand_ins) // _YEARS_PER_CYCLE).to_numpy()
    read = pd.to_datetime(moved, format=form, errors="coerce").as_unit("us").to_numpy()
    return dates.dt.as_unit("us").fillna(pd.Series(read + cycles * _CYCLE, years.index))


def _first_format_that_fits(text: pd.Series) -> pd.Series:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # about day and month order, which is not in doubt here
        guesses = [guess_datetime_format(cell) for cell in text.iloc[:: max(1, len(text) // 5)]]
    best = _convert(text, "ISO8601")
    for form in dict.fromkeys([*_NAMED_MONTH_FORMATS, *filter(None, guesses)]):
        if best.notna().all():
            break
        if "%y" in form.lower() and (dates := _convert(text, form)).notna().sum() > best.notna().sum():
            best = dates
    return best


def _day_and_month(text: pd.Series, dayfirst: bool | None) -> pd.Series:
    """Read 01/02/2024 in the order that is valid, or else in the one that spaces the rows evenly."""
    parts = text.str.extract(_NUMERIC_DATE.pattern + "(.*)").fillna("")
    year = parts[2].where(parts[2].str.len() != 2, "20" + parts[2])
    clock = _times_of_day(parts[3].where(parts[3] != "", "0:00"))
    day_first, month_first = (
        _convert(year + "-" + parts[month] + "-" + parts[1 - month], "%Y-%m-%d") + clock for month in (1, 0)
    )
    if dayfirst is not None or day_first.equals(month_first):
        return day_first if dayfirst else month_first
    merits = [(dates.notna().sum(), _evenness(dates)) for dates in (day_first, month_first)]
    if merits[0] == merits[1]:
        example = text[day_first != month_first].iloc[0]
        raise ValueError(
            f"The dates in column {text.name!r}, such as {example!r}, read as well day first as month first. "
            f"Say which with {option('dayfirst', True)} or {option('dayfirst', False)}."
        )
    return day_first if merits[0] > merits[1] else month_first


def _evenness(dates: pd.Series) -> int:
    steps = np.diff(np.unique(dates.dropna().to_numpy())) / np.timedelta64(1, "s")
    return int((steps < 3.5 * steps.min()).sum()) if len(steps) else 0  # a weekend is three steps


def _same_century(dates: pd.Series) -> pd.Series:
    """Two-digit years wrap around, so put the break of century in the widest hole between them."""
    years: Any = np.unique(dates.dt.year.dropna() % 100)
    last = years[np.diff(years, append=years[0] + 100).argmax()]
    newest = int(last) + (2000 if last < 69 else 1900)
    shifts = newest - (newest - dates.dt.year) % 100 - dates.dt.year
    for shift in shifts.dropna().unique():
        dates = dates.mask(shifts == shift, dates + pd.DateOffset(years=int(shift)))
    return dates
