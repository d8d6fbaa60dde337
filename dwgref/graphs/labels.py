"""Tables whose labels are series, matched by name and never by position."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
import pandas as pd

from dwgref.runtime.arguments import position_of
from dwgref.runtime.arrays import Bools, Floats
from dwgref.runtime.wording import listing


def labelled(table: Any) -> Any:
    """A mapping of columns, or another library's frame, as a DataFrame; anything else as it is."""
    if isinstance(table, Mapping):
        return pd.DataFrame({name: np.atleast_1d(column) for name, column in table.items()})
    return table.to_pandas() if hasattr(table, "to_pandas") else table


def graph_table(graph: Any) -> Any:
    """The same, or the `adjacency` of a network or a process."""
    adjacency = getattr(graph, "adjacency", None)
    return adjacency if isinstance(adjacency, pd.DataFrame) else labelled(graph)


def has_labels(table: Any) -> bool:
    """A DataFrame that is numbered 0, 1, 2, ... both ways, with unnamed axes, is only a bare array."""
    return isinstance(table, pd.DataFrame) and any(axis.name or not _numbered(axis) for axis in table.axes)


def present(matrix: Any) -> Bools:
    """Which entries are edges. A missing one, as a pivoted table of edges has, is none."""
    values = np.asarray(matrix)
    return np.asarray(np.where(pd.isna(values), 0, values), dtype=bool)


def by_label(
    table: Any, names: pd.Index | None, what: str, rows: Literal["source", "target"] = "source"
) -> Any:
    """A square `table` as an array indexed [target, source] in the order of `names`; a bare array as it is.

    Its rows are what `rows` says, unless its axes are named otherwise. Where one side has names and the
    other only numbers, nothing can be matched, and the table's rows give the order.
    """
    table = labelled(table)
    if not has_labels(table):
        return table
    table = table.set_axis(labels_of(table))
    order = table.index if names is None or _incomparable(table.index, names) else names
    for axis in table.axes:
        if axis.has_duplicates:
            raise ValueError(f"{what} names {listing(axis[axis.duplicated()])} more than once.")
        if len(odd := axis.symmetric_difference(order, sort=False)):
            raise ValueError(
                f"{what} must have a row and a column for each series and for no other, but "
                f"{listing(odd)} is on only one side."
            )
    values = table.iloc[table.index.get_indexer(order), table.columns.get_indexer(order)].to_numpy()
    stated = table.index.name if table.index.name in ("source", "target") else rows
    return values.T if stated == "source" else values


def labels_of(table: pd.DataFrame) -> pd.Index:
    """A square table's row labels. Merely numbered rows, as under a file's header, take the columns'."""
    header_only = _numbered(table.index) and _incomparable(table.index, table.columns)
    return table.columns.rename(table.index.name) if header_only else table.index


def columns_by_label(table: Any, names: pd.Index, what: str) -> Floats:
    """A table with a column for each series as an array, in the order of `names` if it is labelled."""
    table = labelled(table)
    if isinstance(table, pd.Series) and not _numbered(table.index) and names.isin(table.index).all():
        table = table.to_frame().T  # one row
    if isinstance(table, pd.DataFrame) and not _incomparable(table.columns, names):
        table = table.iloc[:, [position_of(name, table.columns, f"column of {what}") for name in names]]
    values = np.asarray(table, dtype=float)
    values = values.reshape(-1, 1) if values.ndim < 2 else values
    if values.ndim != 2 or values.shape[1] != len(names):
        raise ValueError(
            f"{what} must have a column for each of {listing(names)}, but its shape is {values.shape}."
        )
    return values


def _incomparable(first: pd.Index, second: pd.Index) -> bool:
    """Whether they are as many, one is just 0, 1, 2, ..., and the other is not those numbers."""
    numbered = _numbered(first) or _numbered(second)
    return numbered and len(first) == len(second) and not first.isin(second).all()


def _numbered(labels: pd.Index) -> bool:
    return bool(labels.equals(pd.RangeIndex(len(labels))))
