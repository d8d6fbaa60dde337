"""Giving each column of a table its role: series, time, trial, or none."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass
from typing import Any, TypedDict, Unpack

import numpy as np
import pandas as pd

from dwgref.runtime.arguments import Names, as_list, flag, is_flag
from dwgref.runtime.memory import require_memory
from dwgref.runtime.wording import listing, option
from dwgref.tables import long_format, sideways
from dwgref.tables.clock_changes import in_time_order
from dwgref.tables.column_names import names_identifier, suggests_counter
from dwgref.tables.counters import evenly_stepping, is_counter, repeated
from dwgref.tables.dates import is_temporal
from dwgref.tables.draft import Draft, Origin
from dwgref.tables.ready import ready_trial
from dwgref.tables.table import Trial, reading_of
from dwgref.tables.time_columns import MANY_REPEATS, find_time, steadied, take_time
from dwgref.tables.trials import find_trial_columns, rows_of_each, take_trials


class TableOptions(TypedDict, total=False):
    """How a table's columns are to be understood; :func:`dwgref.fit` describes each."""

    columns: Names | None
    exclude: Names | None
    time: Names | bool | None
    trial: Names | bool | None
    dayfirst: bool | None
    transpose: bool | None
    pivot: Names | None
    missing: float | str | Collection[float | str]


@dataclass
class _Rows:
    """Each row's time and trial, where the table gives them."""

    stamps: pd.Series | None
    trials: pd.Series | None
    trial_names: list[str]
    trial_columns: list[Hashable]


def tidy(
    frame: pd.DataFrame,
    origin: Origin | None = None,
    keep: Names | None = None,
    **options: Unpack[TableOptions],
) -> list[Trial]:
    """The trials in `frame`.

    The columns in `keep`, like those in `columns`, are taken as they are and given no other role.
    So are those that the reader has already settled as series.
    """
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    if "transpose" in given and flag("transpose", given["transpose"]) and _is_bare(frame):
        frame, given["transpose"] = frame.T, False
    if not origin and given.keys() <= {"dayfirst", "transpose"} and not given.get("transpose"):
        ready = None if sideways.may_be_times(frame.columns) else ready_trial(frame)
        if ready and all(name in ready.frame.columns for name in as_list(keep)):
            return [ready]
    earlier = reading_of(frame)
    draft = Draft.open(frame, origin)
    draft.missing, draft.excluded = as_list(given.get("missing")), as_list(given.get("exclude"))
    excluded, excluded_later = draft.split_known(draft.excluded)
    draft.leave_out(excluded, "as asked")
    draft = _upright(draft, given)

    chosen, chosen_later = draft.split_known(given.get("columns"))
    protected = {*chosen, *draft.split_known(keep)[0], *earlier.series}
    if _is_bare(frame):  # an array's columns are all series, because only their position identifies them
        protected |= set(frame.columns)
    rows = _take_trials_and_time(draft, given, protected)
    if (keys := _keys_of_series(draft, rows, given, chosen)) and rows.stamps is not None:
        values = [name for name in chosen if name not in keys] or long_format.value_columns(draft, keys)
        draft, rows.stamps, rows.trials = long_format.pivoted(draft, keys, values, rows.stamps, rows.trials)
        chosen, protected = draft.resolve(chosen_later), set(draft.frame.columns)
    elif chosen_later:
        draft.resolve(chosen_later)  # raises, with the nearest name
    draft.leave_out(draft.resolve(excluded_later), "as asked")

    names = _series(draft, rows, given, chosen + draft.split_known(keep)[0] if chosen else [], protected)
    draft.resolve(keep)
    values = draft.numbers(names)
    if origin and rows.stamps is None:
        _refuse_total(draft, values)
    parts = _split(draft, values, rows)
    notes, set_aside = (
        list(dict.fromkeys([*earlier.notes, *draft.notes])),
        dict(earlier.set_aside) | draft.set_aside,
    )
    trial_names: list[str | None] = [*rows.trial_names] or [earlier.trial]
    return [Trial(part, name, notes, set_aside) for part, name in zip(parts, trial_names)]


def _is_bare(frame: pd.DataFrame) -> bool:
    return isinstance(frame.columns, pd.RangeIndex)


def _upright(draft: Draft, given: dict[str, Any]) -> Draft:
    """With its text read as numbers and times, and turned if time runs along its columns."""
    labels = [*draft.split_known(_named(given, "trial"))[0], *draft.split_known(given.get("pivot"))[0]]
    dayfirst = True if _is_off(given, "time") else given.get("dayfirst")  # dates are then left out
    draft.convert(dayfirst, spared=labels)
    transpose = given.get("transpose")
    if transpose is not None and not transpose:
        return draft
    if not transpose and ("time" in given or sideways.has_time_down(draft)):
        return draft
    times = sideways.heading_times(draft, dayfirst)
    return sideways.turned(draft, times) if transpose or times is not None else draft


def _named(given: dict[str, Any], name: str) -> Names | None:
    return None if is_flag(given.get(name)) else given.get(name)


def _is_off(given: dict[str, Any], name: str) -> bool:
    return is_flag(given.get(name)) and not given[name]


def _take_trials_and_time(draft: Draft, given: dict[str, Any], protected: set[Hashable]) -> _Rows:
    stated = draft.resolve(_named(given, "time"))
    taken = {*protected, *stated, *draft.resolve(given.get("pivot"))}
    trial_columns = draft.resolve(_named(given, "trial"))
    if not trial_columns and not _is_off(given, "trial"):
        trial_columns = find_trial_columns(
            draft.frame[[name for name in draft.frame.columns if name not in taken]]
        )
        is_long = (
            len(trial_columns) == 1 and names_identifier(trial_columns[0]) and _is_one_dated_value(draft)
        )
        trial_columns = [] if is_long else trial_columns
        if trial_columns:
            draft.notes.append(f"Trials are taken from {listing(trial_columns)}.")
    trials, names = take_trials(draft, trial_columns)
    candidates = [name for name in draft.frame.columns if name not in taken]
    if not _is_off(given, "time"):
        return _Rows(take_time(draft, stated, trials, candidates), trials, names, trial_columns)
    numeric = [name for name in candidates if not is_temporal(draft.frame[name])]  # dates need not agree
    found = [name for name in find_time(draft.frame[numeric], trials) if name not in draft.from_index]
    draft.leave_out(found, "rows are taken in the order given")
    return _Rows(None, trials, names, trial_columns)


def _is_one_dated_value(draft: Draft) -> bool:
    """Whether the table is an identifier, a date that repeats, and a value."""
    dates = [column for _, column in draft.frame.iloc[:, :3].items() if column.dtype.kind == "M"]
    return draft.frame.shape[1] == 3 and bool(dates) and repeated(dates[:1]) > MANY_REPEATS


def _keys_of_series(
    draft: Draft, rows: _Rows, given: dict[str, Any], chosen: list[Hashable]
) -> list[Hashable]:
    """The columns that say which series each row belongs to, if the table is in long format."""
    stated = draft.resolve(given.get("pivot"))
    if stated and rows.stamps is None:
        raise ValueError("A table in long format needs a column that gives the time.")
    if stated or rows.stamps is None or repeated([rows.stamps, rows.trials]) < MANY_REPEATS:
        return stated
    keys = long_format.find_keys(draft, rows.stamps, rows.trials)
    values = [name for name in chosen if name not in keys] or (
        long_format.value_columns(draft, keys) if keys else []
    )
    if keys and len(values) > 1:
        raise long_format.ask_about(keys, values, rows.trial_columns)
    return keys


def _series(
    draft: Draft, rows: _Rows, given: dict[str, Any], wanted: list[Hashable], protected: set[Hashable]
) -> list[Hashable]:
    """Leave out what is no series, and return the names of the rest."""
    draft.frame = draft.frame.drop(columns=[name for name in draft.from_index if name in draft.frame.columns])
    if wanted:
        draft.leave_out(
            list(draft.frame.columns.difference(wanted, sort=False)), "not among the columns chosen"
        )
        names = [name for name in dict.fromkeys(wanted) if name in draft.frame.columns]
    else:
        open_roles = draft.frame[[name for name in draft.frame.columns if name not in protected]]
        sideways.refuse_folded_series(open_roles.columns)
        _leave_out_counters(draft, open_roles, rows, is_timed=rows.stamps is not None or "time" in given)
        _leave_out_labels(draft, [name for name in open_roles if name in draft.frame.columns], rows)
        names = list(draft.frame.columns)
    if not names:
        raise ValueError("There is no series to fit. " + " ".join(draft.notes))
    require_memory(len(draft.frame), len(names), order=1)
    return names


def _leave_out_counters(draft: Draft, frame: pd.DataFrame, rows: _Rows, is_timed: bool) -> None:
    suspects = {*evenly_stepping(frame), *filter(suggests_counter, frame.columns)}
    suspects |= {name for name, dtype in frame.dtypes.items() if dtype.kind not in "biuf"}
    counters = [name for name in frame.columns if name in suspects and is_counter(frame[name], rows.trials)]
    for name in [] if is_timed else counters:
        steps = frame[name].diff()
        if (steps < 0).sum() > 2 * (steps > 0).sum():  # the rows may be newest first
            raise ValueError(
                f"Column {name!r} counts down. If it gives the time, use {option('time', name)}. "
                f"If the rows are oldest first, use {option('time', False)}."
            )
    draft.leave_out(counters, "dates and counters are not series")


def _leave_out_labels(draft: Draft, names: list[Hashable], rows: _Rows) -> None:
    """Columns that describe the table or its trials, such as a subject's age."""
    texts = [name for name in draft.text_columns if name in names]
    draft.leave_out(
        [name for name in texts if draft.frame[name].nunique() == 1], "the same text in every row"
    )
    if rows.trials is not None and len(rows.trial_names) > 1:
        frame = draft.frame[[name for name in names if name in draft.frame.columns]]
        first_trial = frame[(rows.trials == 0).to_numpy()]
        frame = frame.loc[:, first_trial.nunique() <= 1]
        is_label = (frame.groupby(rows.trials).nunique().max() <= 1) & (frame.nunique() > 1)
        draft.leave_out(list(frame.columns[is_label]), "the same throughout each trial")
    elif rows.stamps is None:
        sideways.refuse_numbered_headings(draft)
    for name in draft.text_columns if rows.trials is None else []:
        n_blocks = (draft.frame[name] != draft.frame[name].shift()).fillna(True).sum()
        if name in names and n_blocks == draft.frame[name].nunique() <= len(draft.frame) / 3:
            raise ValueError(
                f"Column {name!r} holds text, the same for each block of rows. If it names the trials, use "
                f"{option('trial', name)}. "
                f"If all rows are one recording, use {option('exclude', [*draft.excluded, name])}."
            )


def _refuse_total(draft: Draft, values: pd.DataFrame) -> None:
    """With no time column, only its values give away a last row of totals."""
    last, rest = values.iloc[-1], values.iloc[:-1]
    if (
        len(values) > 8
        and (np.isclose(last, rest.sum(), rtol=1e-4) & (last.abs() > rest.abs().max())).mean() > 0.5
    ):
        raise draft.stray([len(values) - 1], "each value is the total of its column")


def _split(draft: Draft, values: pd.DataFrame, rows: _Rows) -> list[pd.DataFrame]:
    parts = []
    for part in [slice(None)] if rows.trials is None else rows_of_each(rows.trials):
        table = values.iloc[part]
        if rows.stamps is None:
            parts.append(table.set_axis(pd.RangeIndex(len(table))))
            continue
        index = pd.Index(steadied(rows.stamps.iloc[part], draft.notes))
        keeps_frequency = is_temporal(draft.labels) and index.equals(draft.labels)
        parts.append(in_time_order(table.set_axis(draft.labels if keeps_frequency else index), draft.notes))
    return parts
