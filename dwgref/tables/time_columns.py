"""Which columns tell the time."""

import re
from collections.abc import Hashable

import numpy as np
import pandas as pd

from dwgref.runtime.wording import listing, option
from dwgref.tables.column_names import (
    is_unnamed,
    names_day,
    names_only_time,
    names_part_of_period,
    names_prompt,
    names_time,
    plain,
)
from dwgref.tables.counters import (
    counts_in_runs,
    counts_time,
    evenly_stepping,
    holds_years,
    is_calendar_field,
    is_whole,
    repeated,
    steps_within,
)
from dwgref.tables.dates import is_temporal, packed_dates
from dwgref.tables.draft import Draft
from dwgref.tables.jitter import diary_days, without_jitter
from dwgref.tables.row_times import as_clock, as_unix_time, combined, counted_within

MANY_REPEATS = 0.25  # of the rows
_FEW_REPEATS = 0.02
_COPY_NUMBER = re.compile(r" \(?\d+\)?$")  # of a second column with the same name


def take_time(
    draft: Draft, stated: list[Hashable], trials: pd.Series | None, candidates: list[Hashable]
) -> pd.Series | None:
    """Remove the columns that give the time from `draft`, and return each row's."""
    _read_numeric_times(draft, stated or candidates)
    labels = [name for name in draft.from_index if name in candidates and not draft.is_text(name)]
    found = stated or find_time(draft.frame[candidates], trials) or labels[-1:]
    if not found:
        return None
    for name in found:
        if name in draft.unreadable:
            cells = draft.unreadable[name]
            raise draft.stray(cells.index, f"the time column {name!r} holds {cells.iloc[0]!r}")
        if draft.is_text(name):
            raise ValueError(f"Column {name!r} holds no times that can be read. Write them like 2024-01-31.")
    draft.time_columns = found
    stamps = combined([draft.take(name, "it gives the time") for name in found])
    if stamps.hasnans:
        raise draft.stray(stamps.isna().to_numpy().nonzero()[0], f"the time column {stamps.name!r} is empty")
    if not stated and is_unnamed(found[0]) and not is_temporal(stamps) and not holds_years(stamps):
        _refuse_scrambled_numbers(draft, stamps, trials)
    if found[0] not in draft.from_index:
        draft.notes.append(f"Time is taken from {listing(found)}.")
    if (days := diary_days(stamps, trials)) is not None:
        draft.notes.append("The rows of a day come at irregular hours, and are taken as one step apart.")
        prompts = [draft.frame[name] for name in candidates if names_prompt(name) and name not in found]
        in_day = stamps.groupby([days] if trials is None else [days, trials]).rank(method="dense")
        stamps = counted_within(days, next(filter(is_whole, prompts), in_day).rename("prompt")).rename("step")
    return stamps.rename(None) if is_unnamed(found[0]) else stamps


def _read_numeric_times(draft: Draft, names: list[Hashable]) -> None:
    first_row = draft.frame[names].iloc[:1].select_dtypes("number", exclude="timedelta").astype(float).iloc[0]
    readers = dict.fromkeys(evenly_stepping(draft.frame[names]), as_clock)
    readers |= dict.fromkeys(first_row.index[first_row > 1e8], as_unix_time)
    for name, read in readers.items():
        if (times := read(draft.frame[name])) is not None:
            draft.frame[name] = times


def find_time(frame: pd.DataFrame, trials: pd.Series | None) -> list[Hashable]:
    """The columns that together give each row's time, coarsest first; empty if none does."""
    if trials is not None and not trials.is_monotonic_increasing:  # a counter shows itself within a trial
        frame, trials = (
            part.iloc[trials.argsort(kind="stable")].reset_index(drop=True) for part in (frame, trials)
        )
    kinds = {
        name: "M" if isinstance(dtype, pd.PeriodDtype) else dtype.kind for name, dtype in frame.dtypes.items()
    }
    dates, clocks = ([name for name in kinds if kinds[name] == kind] for kind in "Mm")
    numeric = [name for name in kinds if kinds[name] in "iuf"]
    named = list(filter(names_time, numeric))
    fields = [name for name in numeric if plain(name) != "weekday" and is_calendar_field(frame[name])]
    years = [name for name in named if names_only_time(name) and holds_years(frame[name])]
    parts = [name for name in numeric if names_part_of_period(name) and is_whole(frame[name])]

    prompts = list(filter(names_prompt, named))
    if any(map(names_day, named)):
        prompts += [name for name in evenly_stepping(frame) if name not in fields]
    if diary := _nested_counters(frame, prompts, trials):
        return diary
    if not dates and years and (fields or parts):
        dates = years[:1]
    if not dates and clocks:
        return _nested_counters(frame, clocks[:1], trials) or clocks[:1]
    if not dates:
        ranked = sorted(named, key=lambda name: not names_only_time(name))
        ranked += [name for name in frame.columns[:1] if name in numeric]
        dates = next(([name] for name in ranked if counts_time(frame[name], trials)), [])
        if not dates or packed_dates(frame[dates[0]]) is None:
            is_unique = dates and repeated([frame[dates[0]], trials]) < MANY_REPEATS
            inner = [] if is_unique else named + evenly_stepping(frame)
            nested = _nested_counters(frame, inner, trials)
            is_panel = years and years[0] not in nested  # its subjects are no stretches of time
            return ([] if is_panel else nested) or dates or years[:1]
    main = _main_date(frame, dates)
    if repeated([frame[main], trials]) < MANY_REPEATS:
        return [main]
    finer = [name for name in fields if not clocks or plain(name) in ("month", "day", "day of year")]
    found = [main, *clocks[:1], *finer]
    if repeated([*(frame[name] for name in found), trials]) > MANY_REPEATS:
        found += [name for name in parts if name not in found and frame[name].nunique() > 1][:1]
    return found


def _nested_counters(frame: pd.DataFrame, inner: list[Hashable], trials: pd.Series | None) -> list[Hashable]:
    """A count that starts again, such as of a day's prompts, and the column that counts those days."""
    for name in inner:
        fine = frame[name]
        restarts = is_temporal(fine) or names_prompt(name) or counts_in_runs(fine)
        if not restarts or holds_years(fine) or repeated([fine, trials]) < MANY_REPEATS:
            continue
        for other, coarse in frame.items():
            if other == name or not (is_whole(coarse) or coarse.dtype.kind == "M"):
                continue
            is_named = is_temporal(coarse) or names_time(other)
            is_ordered = is_named or len(set(np.sign(steps_within(coarse, trials))) - {0}) == 1
            is_coarse = is_ordered and repeated([coarse, trials]) > MANY_REPEATS
            if is_coarse and repeated([coarse, fine, trials]) < _FEW_REPEATS:
                return [other, name]
    return []


def _main_date(frame: pd.DataFrame, dates: list[Hashable]) -> Hashable:
    """The finest column of dates, and of equals the one named as the time. Others like it must agree."""
    merit = {name: (frame[name].nunique(), names_only_time(name)) for name in dates}
    main = max(dates, key=merit.__getitem__)
    for other in dates:
        is_namesake = _COPY_NUMBER.sub("", plain(other)) == _COPY_NUMBER.sub("", plain(main))
        if is_namesake and not frame[other].equals(frame[main]):
            raise ValueError(
                f"Columns {main!r} and {other!r} differ, so the file holds tables side by side. "
                "Join them on one column of dates."
            )
        if merit[other] == merit[main] and frame[other].rank().corr(frame[main].rank()) < 0.999:
            raise ValueError(
                f"Columns {main!r} and {other!r} put the rows in different orders. "
                f"Say which is the time, as in {option('time', main)}."
            )
    return main


def _refuse_scrambled_numbers(draft: Draft, stamps: pd.Series, trials: pd.Series | None) -> None:
    """Unnamed row numbers out of order may be the time, or may be left over from sorting by it."""
    if (steps_within(stamps, trials) <= 0).any() and without_jitter(stamps) is None:
        sort = "data.sort_index()" if stamps.name in draft.from_index else option("time", stamps.name)
        raise ValueError(
            f"The row numbers do not increase. If they give the order in time, use {sort}. If the rows are "
            f"in time order as they stand, use {option('time', False)}. Pass separate trials as a list."
        )
