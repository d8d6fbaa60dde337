"""Parting a study's data into recordings: one for each subject, or for each subject and condition."""

from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

import pandas as pd

from dwgref.runtime.arguments import as_list, is_flag, position_of
from dwgref.runtime.wording import listing, option
from dwgref.tables.frames import frames_of
from dwgref.tables.table import Table, reading_of
from dwgref.tables.tidy import TableOptions, tidy
from dwgref.tables.trials import distinct


class Label(NamedTuple):
    """`condition` is None in a study that has none."""

    subject: Hashable
    condition: Hashable = None

    @property
    def key(self) -> Hashable:
        return self.subject if self.condition is None else tuple(self)


def recordings_of(data: Any, subject: Hashable, condition: Any, exog: Any, options: Any) -> dict[Label, Any]:
    """Each one's data, in any form that `fit` takes. Any `options` that are used up here are taken out."""
    if subject is None:
        by_name = _by_name(data)
    elif isinstance(condition, str | int):
        by_both = _by_columns(data, [subject, condition], exog, options)
        return {Label(*key): trials for key, trials in by_both.items()}
    else:
        by_name = {name: trials for (name,), trials in _by_columns(data, [subject], exog, options).items()}
    if condition is None:
        in_pairs = subject is None and all(isinstance(name, tuple) and len(name) == 2 for name in by_name)
        labels = [Label(*name) if in_pairs else Label(name) for name in by_name]
    else:
        labels = [*map(Label, by_name, _conditions(condition, list(by_name)))]
    return dict(zip(labels, by_name.values()))


def _by_name(data: Any) -> dict[Any, Any]:
    if isinstance(data, Mapping) and all(map(_is_recording, data.values())):
        return dict(data)
    several = isinstance(data, list | tuple) or getattr(data, "ndim", 0) > 2
    if not several or not all(map(_is_recording, data)):
        raise ValueError(
            "Give a table for each subject, or name the column that tells them apart, as in "
            f"{option('subject', 'id')}."
        )
    if len(columns := dict(reading_of(data[0]).labels) if len(data) else {}) > 1:
        raise ValueError(
            f"The trials are named by {listing(columns)}. Say which is the subject, as in "
            f"{option('subject', next(iter(columns)))}."
        )
    names = [name for table in data if (name := reading_of(table).trial)]  # which read_table gives
    return dict(zip(distinct(names), data) if len(names) == len(data) else enumerate(data))


def _is_recording(item: Any) -> bool:
    """A table, or a list or stack of them."""
    first = item[0] if isinstance(item, list | tuple) and len(item) else item
    return len(getattr(first, "shape", ())) >= 2


def _conditions(condition: Any, names: list[Hashable]) -> list[Hashable]:
    by_name = isinstance(condition, Mapping | pd.Series)
    labels = as_list(map(condition.get, names) if by_name else condition)
    if len(labels) != len(names):
        raise ValueError(
            f"condition must give a label for each of the {len(names)} subjects. Or it can name one column, "
            "if subject does too."
        )
    if absent := [name for name, label in zip(names, labels) if pd.isna(label) is True]:
        raise ValueError(f"condition has no entry for the subject {listing(absent)}.")
    return labels


def with_further_trials(names: list[Hashable], trial: Any) -> list[Hashable]:
    """The `trial` option that parts a table by these columns, and then as it would have been."""
    if is_flag(trial):
        return [*names, ...] if trial else names
    return [*names, *(as_list(trial) or [...])]


def _by_columns(data: Any, names: list[Hashable], exog: Any, options: Any) -> dict[tuple[Hashable, ...], Any]:
    """The trials that have each combination of values. A table is tidied whole, so its subjects agree."""
    tables = frames_of(data)
    if len(tables) == 1 and not reading_of(tables[0]).labels:
        given = {name: options.pop(name) for name in TableOptions.__annotations__ if name in options}
        given["trial"] = with_further_trials(names, given.get("trial"))
        tables = [*map(Table.of, tidy(tables[0], keep=exog, **given))]
    groups: dict[tuple[Hashable, ...], Any] = {}
    for table in tables:
        labels = dict(reading_of(table).labels)
        if not {*map(str, names)} <= {*map(str, labels)}:
            raise ValueError(
                f"These tables were not parted by {listing(names)}. Pass one table that has such a column, "
                f"or read the file with {option('trial', names)}. With a table for each, name no column."
            )
        values = list(labels.values())
        key = tuple(as_list(values[position_of(name, labels)] for name in names))
        groups.setdefault(key, []).append(table)
    return groups
