"""Whatever holds the caller's data, as DataFrames."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from dwgref.runtime.arguments import Names, as_list, is_flag, position_of
from dwgref.runtime.memory import require_memory
from dwgref.runtime.wording import listing, option
from dwgref.tables.arrow import is_arrow_time, native_times
from dwgref.tables.time_columns import is_temporal


def frames_of(data: Any) -> list[pd.DataFrame]:
    """A frame for each trial in `data`, sharing memory with it where possible."""
    if isinstance(data, str | bytes) or hasattr(data, "__fspath__"):
        raise ValueError("data must be a table. For a file, pass dwgref.read_table(path).")
    several = isinstance(data, list | tuple) and len(data) > 0 and _is_table(data[0])
    return [_frame(table) for table in (data if several or getattr(data, "ndim", 0) == 3 else [data])]


def _is_table(item: Any) -> bool:
    nested = isinstance(item, list | tuple) and len(item) > 0 and isinstance(item[0], list | tuple)
    return nested or len(getattr(item, "shape", ())) == 2


def _frame(table: Any) -> pd.DataFrame:
    if hasattr(table, "to_pandas"):  # Polars, Arrow, xarray
        table = table.to_pandas()
    if isinstance(table, pd.DataFrame | pd.Series | Mapping):
        return table if isinstance(table, pd.DataFrame) else pd.DataFrame(table)
    array = np.ma.filled(table.astype(float), np.nan) if np.ma.isMaskedArray(table) else np.asarray(table)
    if array.ndim not in (1, 2):
        raise ValueError(f"data must have rows (time) and columns (series), but its shape is {array.shape}.")
    return pd.DataFrame(array, copy=False)


def only_counts(index: pd.Index) -> bool:
    """Whether the index merely numbers the rows."""
    return isinstance(index, pd.RangeIndex) and index.step == 1 and index.name is None


@dataclass
class Draft:
    """A frame being tidied. Its rows are numbered from 0, and its index has become columns.

    Attributes
    ----------
    labels
        What the caller calls each row: its label, or its line in the file.
    from_index
        The columns that were the index, which are never series.
    unreadable
        For a column with text in it, the position and content of the first such cell.
    """

    frame: pd.DataFrame
    labels: pd.Index
    by_line: bool
    from_index: list[Hashable] = field(default_factory=list)
    unreadable: dict[Hashable, tuple[int, str]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @classmethod
    def open(cls, frame: pd.DataFrame, by_line: bool, n_chosen: int) -> "Draft":
        if not frame.size:
            raise ValueError(
                f"The table is empty: it has {frame.shape[0]} rows and {frame.shape[1]} columns."
            )
        require_memory(len(frame), n_chosen or frame.shape[1], order=1)
        index = native_times(frame.index)
        draft = cls(pd.DataFrame(frame, copy=False).copy(deep=False), index, by_line)
        draft.frame.index, draft.frame.attrs = pd.RangeIndex(len(frame)), {}
        if isinstance(frame.columns, pd.MultiIndex):
            draft.frame.columns = [" ".join(map(str, name)).strip() for name in frame.columns]
        if draft.frame.columns.has_duplicates:
            repeated = listing(draft.frame.columns[draft.frame.columns.duplicated()].unique())
            otherwise = f", or tell them apart with {option('number_repeats', True)}" if by_line else ""
            raise ValueError(f"These column names occur more than once: {repeated}. Rename them{otherwise}.")
        for name, dtype in draft.frame.dtypes.items():
            if is_arrow_time(dtype):
                draft.frame[name] = native_times(draft.frame[name])
        for level in range(0 if by_line or only_counts(index) else index.nlevels):
            values = native_times(index.get_level_values(level))
            name = values.name if values.name is not None else "time" if is_temporal(values) else "level_0"
            name = name if name not in draft.frame.columns else f"{name} (index {level})"
            draft.frame = pd.concat([pd.Series(values, name=name), draft.frame], axis=1)
            draft.from_index.append(name)
        return draft

    def row(self, position: int) -> str:
        return f"{'line' if self.by_line else 'row'} {self.labels[position]}"

    def stray(self, position: int, what: str, otherwise: str = "") -> ValueError:
        """An error about one row, with the way to leave it out."""
        how = f" with {option('skip_rows', [int(self.labels[position])])}" if self.by_line else ""
        return ValueError(
            f"In {self.row(position)}, {what}. If that row is not data, leave it out{how}.{otherwise}"
        )

    def resolve(self, names: Names | None) -> list[Hashable]:
        """The columns that `names` stand for; a misspelt one is an error."""
        known, wanted = self.frame.columns, as_list(names)
        if len(wanted) > 1 and all(map(is_flag, wanted)) and known.dtype != bool:
            raise ValueError(
                "Columns are chosen by name, not by a mask. Use data.columns[mask], or their numbers."
            )
        return [name if name in known else known[position_of(name, known, "column")] for name in wanted]

    def leave_out(self, names: list[Hashable], why: str) -> None:
        if names:
            self.frame = self.frame.drop(columns=names)
            self.notes.append(f"Left out {listing(names)}: {why}.")
