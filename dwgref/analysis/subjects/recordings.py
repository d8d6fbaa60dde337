"""Parting a study's data into recordings: one for each subject, or for each subject and condition."""

from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

import pandas as pd

from dwgref.runtime.arguments import as_list, position_of
from dwgref.runtime.wording import listing
from dwgref.tables.frames import filled_down, frames_of, only_counts
from dwgref.tables.table import reading_of
from dwgref.tables.trials import distinct


class Label(NamedTuple):
    """`condition` is None in a study that has none."""

    subject: Hashable
    condition: Hashable = None

    @property
    def key(self) -> Hashable:
        return self.subject if self.condition is None else tuple(self)


def recordings_of(data: Any, subject: Hashable, condition: Any) -> dict[Label, Any]:
    """Each one's data, in any form that `fit` takes."""
    if subject is not None:
        return _from_columns(data, subject, condition)
    by_name = _by_name(data)
    if condition is None:
        in_pairs = all(isinstance(name, tuple) and len(name) == 2 for name in by_name)
        labels = [Label(*name) if in_pairs else Label(name) for name in by_name]
    else:
        labels = [*map(Label, by_name, _conditions(condition, list(by_name)))]
    return dict(zip(labels, by_name.values()))


def _by_name(data: Any) -> dict[Any, Any]:
    if isinstance(data, Mapping) and all(map(_is_recording, data.values())):
        return dict(data)
    several = isinstance(data, list | tuple) or getattr(data, "ndim", 0) > 2
    if not several or not all(map(_is_recording, data)):
        frames_of(data)  # which explains a path
        raise ValueError(
            "Give a table for each subject, in a list or a mapping, or name the column that tells them apart, "
            "as in subject='id'."
        )
    names = [name for table in data if (name := reading_of(table).trial)]  # which read_table gives
    return dict(zip(distinct(names), data) if len(names) == len(data) else enumerate(data))


def _is_recording(item: Any) -> bool:
    """A table, or a list or stack of them."""
    first = item[0] if isinstance(item, list | tuple) and len(item) else item
    return len(getattr(first, "shape", ())) >= 2


def _conditions(condition: Any, names: list[Hashable]) -> list[Hashable]:
    if isinstance(condition, Mapping | pd.Series):
        if absent := [name for name in names if name not in condition or pd.isna(condition[name]) is True]:
            raise ValueError(f"condition has no entry for the subject {listing(absent)}.")
        return as_list([condition[name] for name in names])
    if len(labels := as_list(condition)) != len(names):
        raise ValueError(
            f"condition must give a label for each of the {len(names)} subjects. It can name a column only if "
            "subject does too."
        )
    return labels


def _from_columns(data: Any, subject: Hashable, condition: Any) -> dict[Label, Any]:
    frames = frames_of(data)
    if len(frames) > 1:
        raise ValueError("subject names a column of one table. With a table for each subject, leave it out.")
    in_a_column = (
        condition is not None and isinstance(condition, Hashable) and not isinstance(condition, tuple)
    )
    frame, columns = frames[0], []
    for name in [subject, condition] if in_a_column else [subject]:
        frame, column = _take(frame, name)
        columns.append(column)
    parts = {}
    for key, part in frame.groupby([column.to_numpy() for column in columns], sort=False):
        label = Label(*as_list(key))
        parts[label] = part.reset_index(drop=True) if only_counts(frame.index) else part
    if in_a_column or condition is None:
        return parts
    return recordings_of({label.subject: part for label, part in parts.items()}, None, condition)


def _take(frame: pd.DataFrame, name: Hashable) -> tuple[pd.DataFrame, pd.Series]:
    """The frame without that column or level of its index, and the column."""
    if name in frame.index.names:
        frame = frame.reset_index(name)
    name = frame.columns[position_of(name, frame.columns, "column")]
    column = filled_down(frame[name])
    if column.hasnans:
        raise ValueError(f"The column {name!r} is empty in {column.isna().sum():,} rows.")
    return frame.drop(columns=[name]), column
