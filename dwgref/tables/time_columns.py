"""Which columns tell the time, and the one stamp that they give each row."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from dwgref.runtime.wording import listing, option
from dwgref.tables.column_names import is_unnamed, names_day, names_only_time, names_prompt, names_time, plain
from dwgref.tables.counters import (
    as_clock,
    counts_in_runs,
    counts_time,
    evenly_stepping,
    holds_years,
    is_calendar_field,
    is_whole,
    repeated,
    steps_within,
    without_jitter,
)
from dwgref.tables.dates import is_temporal, packed_dates, week_starts
from dwgref.tables.draft import Draft

MANY_REPEATS = 0.25  # of the rows


def take_time(
    draft: Draft, stated: list[Hashable], trials: pd.Series | None, candidates: list[Hashable]
) -> pd.Series | None:
    """Remove the columns that give the time from `draft`, and return each row's."""
    for name in evenly_stepping(draft.frame[stated or candidates]):
        if (clock := as_clock(draft.frame[name])) is not None:
            draft.frame[name] = clock
    found = stated or find_time(draft.frame[candidates], trials)
    found = (
        found or [name for name in draft.from_index if name in candidates and not draft.is_text(name)][-1:]
    )
    if not found:
        return None
    for name in found:
        if name in draft.unreadable:
            cells = draft.unreadable[name]
            raise draft.stray(cells.index, f"the time column {name!r} holds {cells.iloc[0]!r}")
        if draft.is_text(name):
            raise ValueError(f"Column {name!r} holds no times that can be read. Write them like 2024-01-31.")
    stamps = _combine([draft.take(name, "it gives the time") for name in found])
    if stamps.hasnans:
        raise draft.stray(stamps.isna().to_numpy().nonzero()[0], f"the time column {stamps.name!r} is empty")
    if not stated and is_unnamed(found[0]) and not is_temporal(stamps) and not holds_years(stamps):
        _refuse_scrambled_numbers(draft, stamps, trials)
    if found[0] not in draft.from_index:
        draft.notes.append(f"Time is taken from {listing(found)}.")
    return stamps.rename(None) if is_unnamed(found[0]) else stamps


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


def find_time(frame: pd.DataFrame, trials: pd.Series | None) -> list[Hashable]:
    """The columns that together give each row's time, coarsest first; empty if none does."""
    kinds = {name: dtype.kind for name, dtype in frame.dtypes.items()}
    named = [name for name in kinds if names_time(name) and kinds[name] in "iuf"]
    fields = [name for name in kinds if plain(name) in _FIELDS and is_calendar_field(frame[name])]
    clocks = [name for name in kinds if kinds[name] == "m"]
    dates = [
        name for name, dtype in frame.dtypes.items() if dtype.kind == "M" or isinstance(dtype, pd.PeriodDtype)
    ]
    prompts = list(filter(names_prompt, named))
    if any(map(names_day, named)):
        prompts += [name for name in evenly_stepping(frame) if name not in fields]
    if diary := _nested_counters(frame, prompts, trials):
        return diary
    years = [name for name in named if names_only_time(name) and holds_years(frame[name])]
    if not dates and years and fields:
        dates = years[:1]
    if not dates and not clocks:
        first = [name for name in frame.columns[:1] if kinds[name] in "iuf"]
        ranked = sorted(named, key=lambda name: not names_only_time(name)) + first
        counter = next(([name] for name in ranked if counts_time(frame[name], trials)), [])
        if not counter or packed_dates(frame[counter[0]]) is None:
            is_unique = counter and repeated([frame[counter[0]], trials]) < MANY_REPEATS
            inner = [] if is_unique else list(dict.fromkeys(named + evenly_stepping(frame)))
            return _nested_counters(frame, inner, trials) or counter or years[:1]
        dates = counter
    if not dates:
        return _nested_counters(frame, clocks[:1], trials) or clocks[:1]
    main = _main_date(frame, dates)
    if repeated([frame[main], trials]) < MANY_REPEATS:
        return [main]
    finer = [name for name in fields if not clocks or plain(name) in ("month", "day", "day of year")]
    return [main, *clocks[:1], *finer]


_FIELDS = ("quarter", "month", "week", "day of year", "day", "hour", "minute", "second")


def _nested_counters(frame: pd.DataFrame, inner: list[Hashable], trials: pd.Series | None) -> list[Hashable]:
    """A count that starts again, such as of a day's prompts, and the column that counts those days."""
    for name in inner:
        fine = frame[name]
        restarts = is_temporal(fine) or names_prompt(name) or counts_in_runs(fine)
        if not restarts or holds_years(fine) or repeated([fine, trials]) < MANY_REPEATS:
            continue
        for other, coarse in frame.items():
            is_named = is_temporal(coarse) or names_time(other)
            if other == name or not (is_whole(coarse) or coarse.dtype.kind == "M"):
                continue
            rises = is_named or (steps_within(coarse, trials) >= 0).all()
            if (
                rises
                and repeated([coarse, trials]) > MANY_REPEATS
                and repeated([coarse, fine, trials]) < 0.02
            ):
                return [other, name]
    return []


def _main_date(frame: pd.DataFrame, dates: list[Hashable]) -> Hashable:
    """The finest column of dates, and of equals the one named as the time. Others like it must agree."""
    merit = {name: (frame[name].nunique(), names_only_time(name)) for name in dates}
    main, *rivals = (name for name in dates if merit[name] == max(merit.values()))
    for rival in rivals:
        if not frame[rival].rank().equals(frame[main].rank()):
            raise ValueError(
                f"Columns {main!r} and {rival!r} put the rows in different orders. "
                f"Say which is the time, as in {option('time', main)}."
            )
    return main


def _combine(parts: list[pd.Series]) -> pd.Series:
    """One time stamp a row, from a date, a year or a count of days, and any finer fields."""
    stamps, *rest = parts
    fields = {plain(part.name): part for part in rest if is_calendar_field(part)}
    if not is_temporal(stamps) and (dates := packed_dates(stamps)) is not None:
        stamps = dates
    elif fields and holds_years(stamps):
        stamps = _date_from_year(stamps, fields)
    elif not is_temporal(stamps) and ("hour" in fields or any(map(is_temporal, rest))):
        stamps = pd.to_timedelta(stamps, unit="D")
    for part in rest:
        unit = plain(part.name)
        if part.dtype.kind == "m":
            stamps = stamps + part
        elif unit in ("hour", "minute", "second") and unit in fields and is_temporal(stamps):
            stamps = stamps + pd.to_timedelta(part, unit=unit)
        elif not is_temporal(part) and not (unit in fields and is_temporal(stamps)):
            stamps = _counted_within(stamps, part)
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


def _counted_within(coarse: pd.Series, fine: pd.Series) -> pd.Series:
    """Step numbers. A day's last prompt is not the step before the next day's first, so a gap parts them."""
    is_unbroken = is_calendar_field(fine) or holds_years(coarse) or np.ptp(fine) + 1 in (24, 60)
    if is_temporal(coarse):
        coarse = (coarse - coarse.min()).dt.days
    period = fine.max() - fine.min() + (1 if is_unbroken else 2)
    return (coarse - coarse.min()) * period + fine


def _past_midnight(times: pd.Series) -> pd.Series:
    """Times of day in file order start again each midnight."""
    days = -(times.diff() / pd.Timedelta(days=1)).fillna(0).round().cumsum()
    unwrapped = times + pd.to_timedelta(days, unit="D")
    return unwrapped if unwrapped.is_monotonic_increasing or unwrapped.is_monotonic_decreasing else times


def _refuse_swapped_days(dates: pd.Series) -> None:
    """A spreadsheet that expects the month first swaps it with the day wherever it can."""
    year, month, day = dates.dt.year, dates.dt.month, dates.dt.day
    swapped = 10_000 * year + (100 * day + month).where(day <= 12, 100 * month + day)
    if swapped.is_monotonic_increasing and (dates.diff() < pd.Timedelta(0)).sum() > 1:
        raise ValueError(
            f"In column {dates.name!r}, day and month are swapped in the first 12 days of each month. "
            f"Correct the dates, or take the rows as they stand with {option('time', False)}."
        )


def _refuse_scrambled_numbers(draft: Draft, stamps: pd.Series, trials: pd.Series | None) -> None:
    """Unnamed row numbers out of order may be the time, or may be left over from sorting by it."""
    if (steps_within(stamps, trials) <= 0).any():
        sort = "data.sort_index()" if stamps.name in draft.from_index else option("time", stamps.name)
        raise ValueError(
            f"The row numbers do not increase. If they give the order in time, use {sort}. If the rows are "
            f"in time order as they stand, use {option('time', False)}. Pass separate trials as a list."
        )
