"""Giving each column of a table its role: series, time, trial, or none."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass, field
from typing import Any, TypedDict, Unpack

import numpy as np
import pandas as pd

from dwgref.runtime.arguments import Names, as_list, flag, is_flag
from dwgref.runtime.memory import require_memory
from dwgref.runtime.wording import listing
from dwgref.tables import long_format, sideways
from dwgref.tables.clock_changes import in_time_order
from dwgref.tables.column_names import names_identifier
from dwgref.tables.counters import holds_years, is_whole, repeated
from dwgref.tables.dates import is_temporal
from dwgref.tables.draft import Draft, Origin
from dwgref.tables.non_series import (
    leave_out_counters,
    leave_out_labels,
    refuse_summaries,
    settle_unread_times,
)
from dwgref.tables.ready import ready_trial
from dwgref.tables.row_times import steadied
from dwgref.tables.table import Labels, Trial, reading_of
from dwgref.tables.time_columns import MANY_REPEATS, find_time, take_time
from dwgref.tables.trials import (
    find_trial_columns,
    further_trial_columns,
    rows_of_each,
    take_trials,
    trials_by_restart,
)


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
    trial_labels: list[Labels] = field(default_factory=list)


@np.errstate(over="ignore", invalid="ignore")  # an absurd value fails the tests for roles, and is named later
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
    if keys := _keys_of_series(draft, rows, given, chosen):
        values = [name for name in chosen if name not in keys] or long_format.value_columns(draft, keys)
        draft, rows.stamps, rows.trials = long_format.pivoted(draft, keys, values, rows.stamps, rows.trials)
        chosen, protected = [], set(draft.frame.columns)
    elif rows.trials is None and rows.stamps is not None and not _is_off(given, "trial"):
        _part_at_restarts(draft, rows)
    chosen += draft.resolve(chosen_later)
    draft.leave_out(draft.resolve(excluded_later), "as asked")

    kept = draft.resolve(keep)
    values = draft.numbers(_series(draft, rows, given, chosen + kept if chosen else [], protected))
    if origin and rows.stamps is None:
        refuse_summaries(draft, values)
    parts = _split(draft, values, rows)
    notes = list(dict.fromkeys([*earlier.notes, *draft.notes]))
    set_aside = dict(earlier.set_aside) | draft.set_aside
    trial_names: list[str | None] = [*rows.trial_names] or [earlier.trial]
    labels = rows.trial_labels or [earlier.labels] * len(parts)
    return [Trial(part, name, notes, set_aside, own) for part, name, own in zip(parts, trial_names, labels)]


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
    value = given.get(name)
    if isinstance(value, list):
        return [item for item in value if item is not ...]
    return None if is_flag(value) else value


def _is_off(given: dict[str, Any], name: str) -> bool:
    return is_flag(given.get(name)) and not given[name]


def _take_trials_and_time(draft: Draft, given: dict[str, Any], protected: set[Hashable]) -> _Rows:
    stated = draft.resolve(_named(given, "time"))
    taken = {*protected, *stated, *draft.resolve(given.get("pivot"))}
    trial_columns = draft.resolve(_named(given, "trial"))
    is_found = not trial_columns and not _is_off(given, "trial")
    if is_found:
        trial_columns = find_trial_columns(draft.frame[[name for name in draft.frame if name not in taken]])
    elif any(item is ... for item in as_list(given.get("trial"))):  # those named, and any more
        others = [name for name in draft.frame if name not in taken]
        trial_columns = further_trial_columns(draft.frame[others], trial_columns)
    labels = draft.frame[trial_columns]
    trials, names, trial_labels = take_trials(draft, trial_columns)
    candidates = [name for name in draft.frame if name not in taken]
    if _is_off(given, "time"):
        stamps, numeric = None, [name for name in candidates if not is_temporal(draft.frame[name])]
        found = [name for name in find_time(draft.frame[numeric], trials) if name not in draft.from_index]
        draft.leave_out(found, "rows are taken in the order given")
    else:
        stamps = take_time(draft, stated, trials, candidates)
    if is_found and trial_columns:
        if all(map(names_identifier, trial_columns)) and _is_one_value_a_date(draft, stamps):
            draft.frame = pd.concat([labels, draft.frame], axis=1)  # they name series, not trials
            return _Rows(stamps, None, [], [])
        draft.notes.append(f"Trials are taken from {listing(trial_columns)}.")
    return _Rows(stamps, trials, names, trial_columns, trial_labels)


def _is_one_value_a_date(draft: Draft, stamps: pd.Series | None) -> bool:
    is_dated = stamps is not None and (stamps.dtype.kind == "M" or holds_years(stamps))
    numbers = draft.frame.drop(columns=draft.from_index, errors="ignore").select_dtypes("number")
    return is_dated and repeated([stamps]) > MANY_REPEATS and (numbers.nunique() > 1).sum() == 1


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
    if not keys:
        return []
    values = [name for name in chosen if name not in keys] or long_format.value_columns(draft, keys)
    if len(values) > 1:
        finer = [*draft.time_columns, *keys] if all(is_whole(draft.frame[key]) for key in keys) else []
        raise long_format.ask_about(keys, values, rows.trial_columns, finer)
    return keys if values else []


def _part_at_restarts(draft: Draft, rows: _Rows) -> None:
    rows.trials = trials_by_restart(rows.stamps)
    if rows.trials is not None:
        rows.trial_names = [str(number) for number in range(rows.trials.max() + 1)]
        draft.notes.append("Each time that the time starts again, so does a new trial.")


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
        for name in (name for name in names if draft.frame[name].dtype.kind == "m"):
            draft.frame[name] = draft.frame[name].dt.total_seconds()
            draft.notes.append(f"{name!r} is in seconds.")
    else:
        open_roles = [name for name in draft.frame.columns if name not in protected]
        sideways.refuse_folded_series(pd.Index(open_roles))
        is_timed = rows.stamps is not None or _is_off(given, "time")
        leave_out_counters(draft, open_roles, rows.trials, is_timed)
        leave_out_labels(draft, [name for name in open_roles if name in draft.frame.columns], rows.trials)
        if rows.stamps is None:
            sideways.refuse_numbered_headings(draft)
            settle_unread_times(draft, takes_rows_as_given=is_timed)
        names = list(draft.frame.columns)
    if not names:
        raise ValueError("There is no series to fit. " + " ".join(draft.notes))
    require_memory(len(draft.frame), len(names), order=1)
    return names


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
