"""Giving each column of a table its role: series, time, trial, or none."""

import calendar
import numbers
from collections.abc import Hashable
from typing import TypedDict

import numpy as np
import pandas as pd

from dwgref.runtime.arguments import Names, as_list, is_flag
from dwgref.runtime.wording import listing, option
from dwgref.tables.clock_changes import in_time_order
from dwgref.tables.dates import parse_times
from dwgref.tables.frames import Draft
from dwgref.tables.numbers import parse_number
from dwgref.tables.ready import ready_trial
from dwgref.tables.table import Trial, reading_of
from dwgref.tables.time_columns import combine_time, find_time, is_counter, is_temporal, is_unnamed, plain
from dwgref.tables.trials import rows_of_each, take_trials

_MONTHS = {
    name.casefold(): k
    for names in (calendar.month_name, calendar.month_abbr)
    for k, name in enumerate(names)
    if k
}


class TableOptions(TypedDict, total=False):
    """How a table's columns are to be understood; :func:`dwgref.fit` describes each."""

    columns: Names | None
    exclude: Names | None
    time: Names | bool | None
    trial: Names | bool | None
    dayfirst: bool | None


def tidy(
    frame: pd.DataFrame,
    *,
    columns: Names | None = None,
    exclude: Names | None = None,
    time: Names | bool | None = None,
    trial: Names | bool | None = None,
    dayfirst: bool | None = None,
    by_line: bool = False,
    keep: Names | None = None,
) -> list[Trial]:
    """The trials in `frame`.

    The columns in `keep`, like those in `columns`, are taken as they are and given no other role.
    So are those that the reader has already settled as series.
    """
    no_options = all(given is None for given in (columns, exclude, time, trial)) and not by_line
    ready = ready_trial(frame) if no_options else None
    if ready and all(name in ready.frame.columns for name in as_list(keep)):
        return [ready]
    earlier = reading_of(frame)
    time = bool(time) if is_flag(time) else time
    draft = Draft.open(frame, by_line, len(as_list(columns)))
    chosen = draft.resolve(columns)
    wanted = list(dict.fromkeys(chosen + draft.resolve(keep)))
    protected = {*wanted, *earlier.series}
    draft.leave_out(draft.resolve(exclude), "as asked")
    trials, trial_names = take_trials(draft, trial, protected)
    _convert_text(draft, dayfirst if time is not False else True)
    # An array's columns are all series, because only their position identifies them.
    bare = isinstance(frame.columns, pd.RangeIndex)
    open_roles = draft.from_index if bare else [name for name in draft.frame.columns if name not in protected]
    stamps = _take_time(draft, time, trials, [name for name in open_roles if name in draft.frame.columns])

    unused = [name for name in draft.from_index if name in draft.frame.columns]
    draft.frame = draft.frame.drop(columns=unused) if unused else draft.frame
    if chosen:
        draft.leave_out(
            list(draft.frame.columns.difference(wanted, sort=False)), "not among the columns chosen"
        )
        draft.frame = draft.frame[[name for name in wanted if name in draft.frame.columns]]
    elif not bare:
        unsettled = [name for name in draft.frame.columns if name not in protected]
        counters = [name for name in unsettled if is_counter(draft.frame[name], trials)]
        if stamps is None and time is None:
            _refuse_countdown(draft, counters)
        draft.leave_out(counters, "dates and counters are not series")
    values = _numbers(draft)
    if by_line and stamps is None:
        _refuse_total(draft, values)
    parts = _split(draft, values, stamps, trials)
    notes = list(dict.fromkeys([*earlier.notes, *draft.notes]))
    if trials is None:
        return [Trial(parts[0], earlier.trial, notes)]
    return [Trial(part, name, notes) for part, name in zip(parts, trial_names)]


def _convert_text(draft: Draft, dayfirst: bool | None) -> None:
    """Turn each column of objects into numbers or times, recording the first cell that is neither."""
    for name, dtype in list(draft.frame.dtypes.items()):
        if dtype.kind == "c":
            raise ValueError(f"Series {name!r} holds complex numbers; it must be real.")
        if dtype.kind in "biufmM" or isinstance(dtype, pd.PeriodDtype):
            continue
        cells = draft.frame[name].astype(object)
        parsed = [_cell_value(cell, plain(name) == "month") for cell in cells]
        converted, text = pd.Series(parsed, dtype=float), np.array([value is None for value in parsed])
        if text.sum() > converted.notna().sum():
            if (times := parse_times(cells.where(cells.notna(), None), dayfirst)) is not None:
                converted, text = times, (times.isna() & (text | converted.notna())).to_numpy()
            elif text.all() and cells.astype(str).nunique() == 1 and name not in draft.from_index:
                draft.leave_out([name], "the same text in every row")
                continue
        draft.frame[name] = converted
        if text.any():
            draft.unreadable[name] = int(text.argmax()), str(cells.iloc[text.argmax()])


def _cell_value(cell: object, month: bool) -> float | None:
    if isinstance(cell, str):
        return (
            _MONTHS[cell.casefold()]
            if month and cell.casefold() in _MONTHS
            else parse_number(cell.strip(), ".")
        )
    if cell is None or cell is pd.NA or cell is pd.NaT:
        return np.nan
    is_real = isinstance(cell, numbers.Number | np.bool_) and not isinstance(cell, complex)
    return float(cell) if is_real else None  # type: ignore[arg-type]


def _take_time(
    draft: Draft, time: Names | bool | None, trials: pd.Series | None, candidates: list[Hashable]
) -> pd.Series | None:
    stated = [] if isinstance(time, bool) else draft.resolve(time)
    if time is False:  # dates are left out later, and need not agree
        candidates = [name for name in candidates if not is_temporal(draft.frame[name])]
    found = stated or (find_time(draft.frame[candidates], trials) if candidates else [])
    found = (
        found
        or [name for name in draft.from_index if name in candidates and name not in draft.unreadable][-1:]
    )
    if time is False:
        draft.leave_out(
            [name for name in found if name not in draft.from_index], "rows are taken in the order given"
        )
    if time is False or not found:
        return None
    stamps = combine_time([draft.frame.pop(name) for name in found])
    if stamps.isna().any():
        row = int(stamps.isna().argmax())
        text = [cell for at, cell in (draft.unreadable.get(name, (-1, "")) for name in found) if at == row]
        raise draft.stray(
            row, f"the time column {stamps.name!r} " + (f"holds {text[0]!r}" if text else "is empty")
        )
    if (
        not stated
        and is_unnamed(found[0])
        and not is_temporal(stamps)
        and not stamps.between(1000, 3000).all()
    ):
        _refuse_scrambled_numbers(draft, stamps, trials)
    if not is_temporal(stamps) and trials is None:
        _refuse_coded_dates(stamps)
    if found[0] not in draft.from_index:
        draft.notes.append(f"Time is taken from {listing(found)}.")
    return stamps.rename(None) if is_unnamed(found[0]) else stamps


def _refuse_countdown(draft: Draft, counters: list[Hashable]) -> None:
    """A counter that falls, in a table with no other time, may mean that the rows are newest first."""
    for name in counters:
        steps = draft.frame[name].diff()
        if (steps < 0).sum() > 2 * (steps > 0).sum():
            raise ValueError(
                f"Column {name!r} counts down. If it gives the time, use {option('time', name)}. "
                f"If the rows are oldest first, use {option('time', False)}."
            )


def _refuse_coded_dates(stamps: pd.Series) -> None:
    """Numbers such as 31012024 follow a pattern that sorting would tear apart, unlike shuffled ones."""
    moves = stamps.rank(method="dense").diff().dropna()
    if len(moves) > 12 and abs(np.sign(moves).mean()) > 0.6 and (moves.abs() > 1).mean() > 0.5:
        raise ValueError(
            f"The times in column {stamps.name!r}, such as {stamps.iloc[1]:.15g}, do not sort as numbers. "
            f"Write them like 2024-01-31, or if the rows are oldest first, use {option('time', False)}."
        )


def _refuse_scrambled_numbers(draft: Draft, stamps: pd.Series, trials: pd.Series | None) -> None:
    """Unnamed row numbers out of order may be the time, or may be left over from sorting by it."""
    if ((stamps if trials is None else stamps.groupby(trials)).diff() <= 0).any():
        sort = "data.sort_index()" if stamps.name in draft.from_index else option("time", stamps.name)
        raise ValueError(
            f"The row numbers do not increase. If they give the order in time, use {sort}. If the rows are "
            f"in time order as they stand, use {option('time', False)}. Pass separate trials as a list."
        )


def _numbers(draft: Draft) -> pd.DataFrame:
    """What is left of the frame as floats, or an error about the first cell that is not a number."""
    frame = draft.frame
    if flawed := [name for name in draft.unreadable if name in frame.columns]:
        name = min(flawed, key=lambda name: draft.unreadable[name][0])
        row, cell = draft.unreadable[name]
        if frame[name].isna().all() or is_temporal(frame[name]):
            raise ValueError(
                f"Column {name!r} holds text, such as {cell!r} in {draft.row(row)}. Leave it out with "
                f"{option('exclude', [name])} or, if it names the trials, use {option('trial', name)}."
            )
        hint = f" If it means missing, use {option('missing', [cell])}." if draft.by_line else ""
        raise draft.stray(row, f"series {name!r} holds the text {cell!r}", hint)
    if dated := [name for name, dtype in frame.dtypes.items() if dtype.kind not in "biuf"]:
        raise ValueError(f"Column {dated[0]!r} holds dates, which cannot be a series.")
    if not frame.shape[1]:
        raise ValueError("There is no series to fit. " + " ".join(draft.notes))
    plain_floats = all(isinstance(dtype, np.dtype) for dtype in set(frame.dtypes))
    values = frame.to_numpy(dtype=float) if plain_floats else frame.to_numpy(dtype=float, na_value=np.nan)
    if np.isinf([np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)]).any():
        row, column = np.argwhere(np.isinf(values))[0]
        raise ValueError(
            f"Series {frame.columns[column]!r} is infinite in {draft.row(row)}. Fix it, or leave it empty."
        )
    return pd.DataFrame(values, columns=frame.columns, copy=False)


def _refuse_total(draft: Draft, values: pd.DataFrame) -> None:
    """With no time column, only its values give away a last row of totals."""
    last, total = values.iloc[-1], values.iloc[:-1].sum()
    if (
        len(values) > 8
        and (np.isclose(last, total, rtol=1e-4) & (last.abs() > values.iloc[:-1].abs().max())).mean() > 0.5
    ):
        raise draft.stray(len(values) - 1, "each value is the total of its column")


def _split(
    draft: Draft, values: pd.DataFrame, stamps: pd.Series | None, trials: pd.Series | None
) -> list[pd.DataFrame]:
    if stamps is not None:
        values.index = pd.Index(stamps)
        if is_temporal(draft.labels) and values.index.equals(draft.labels):
            values.index = draft.labels  # keeps its frequency
    parts = [values] if trials is None else [values.take(rows) for rows in rows_of_each(trials)]
    if stamps is not None:
        return [in_time_order(part, draft.notes) for part in parts]
    for part in parts:
        part.index = pd.RangeIndex(len(part))
    return parts
