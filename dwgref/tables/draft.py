"""A table while its columns are being given their roles."""

import calendar
import numbers
import re
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from dwgref.runtime.arguments import Names, as_list, is_flag, position_of, spelled_alike
from dwgref.runtime.arrays import Bools, Floats, Ints
from dwgref.runtime.wording import listing, option, printable
from dwgref.tables.column_names import is_unnamed, names_part_of_period, suggests_counter, suggests_trials
from dwgref.tables.dates import is_temporal, parse_times
from dwgref.tables.frames import is_arrow_time, native_times, only_counts
from dwgref.tables.numbers import parse_column, parse_number

_CALENDAR_WORDS = {
    name.casefold(): k
    for names in (
        calendar.month_name,
        calendar.month_abbr,
        ["", *calendar.day_name],
        ["", *calendar.day_abbr],
    )
    for k, name in enumerate(names)
    if k
}
_NUMBERED_PERIOD = re.compile(r"(?i)(?:[mqwt]|yr|fy|year|month|week|day|hour|period) ?(\d+)")
_SAMPLE = 200  # cells of a column
_MOST_CODES = 5  # more kinds of text than this are no codes for missing


@dataclass(frozen=True)
class Origin:
    """How a table that is indexed by the lines of a file was written, and which were skipped."""

    decimal: str
    skipped: frozenset[int]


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
        For a column of numbers or times, the cells that are neither, by position.
    set_aside
        Why each column that has left the frame is no series.
    time_columns
        Those that gave the time.
    missing, excluded
        What the caller has stated so far, which advice must repeat.
    """

    frame: pd.DataFrame
    labels: pd.Index
    origin: Origin | None
    from_index: list[Hashable] = field(default_factory=list)
    unreadable: dict[Hashable, pd.Series] = field(default_factory=dict)
    set_aside: dict[Hashable, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    time_columns: list[Hashable] = field(default_factory=list)
    missing: list[Any] = field(default_factory=list)
    excluded: list[Hashable] = field(default_factory=list)

    @classmethod
    def open(cls, frame: pd.DataFrame, origin: Origin | None = None) -> "Draft":
        if not frame.size:
            raise ValueError(
                f"The table is empty: it has {frame.shape[0]} rows and {frame.shape[1]} columns."
            )
        index = native_times(frame.index)
        draft = cls(pd.DataFrame(frame, copy=False).copy(deep=False), index, origin)
        draft.frame.index, draft.frame.attrs = pd.RangeIndex(len(frame)), {}
        if isinstance(frame.columns, pd.MultiIndex):
            draft.frame.columns = [" ".join(map(str, name)).strip() for name in frame.columns]
        if draft.frame.columns.has_duplicates:
            repeated = listing(draft.frame.columns[draft.frame.columns.duplicated()].unique())
            otherwise = f", or tell them apart with {option('number_repeats', True)}" if origin else ""
            raise ValueError(
                f"These names of series occur more than once: {repeated}. Rename them{otherwise}."
            )
        for name, dtype in draft.frame.dtypes.items():
            if is_arrow_time(dtype):
                draft.frame[name] = native_times(draft.frame[name])
        for level in range(0 if origin or only_counts(index) else index.nlevels):
            values = native_times(index.get_level_values(level))
            name = values.name if values.name is not None else "time" if is_temporal(values) else "level_0"
            name = name if name not in draft.frame.columns else f"{name} (index {level})"
            draft.frame = pd.concat([pd.Series(values, name=name), draft.frame], axis=1)
            draft.from_index.append(name)
        return draft

    def row(self, position: int) -> str:
        return f"{'line' if self.origin else 'row'} {self.labels[position]}"

    def stray(self, positions: Sequence[int] | Ints, what: str) -> ValueError:
        """An error about the first of some rows, with the way to leave them out if they are few."""
        advice = "If that row is not data, leave it out"
        if len(positions) > min(max(3, len(self.labels) / 20), len(self.labels) / 3):
            advice = f"Correct it, and {len(positions) - 1:,} more rows like it"
        elif self.origin:
            lines = sorted({*self.origin.skipped, *self.labels[list(positions)]})
            advice += f" with {option('skip_rows', lines)}"
        return ValueError(f"In {self.row(positions[0])}, {what}. {advice}.")

    def resolve(self, names: Names | None) -> list[Hashable]:
        """The columns that `names` stand for; a misspelt one is an error."""
        known, wanted = self.frame.columns, as_list(names)
        if len(wanted) > 1 and all(map(is_flag, wanted)) and known.dtype != bool:
            raise ValueError(
                "Columns are chosen by name, not by a mask. Use data.columns[mask], or their numbers."
            )
        return [name if name in known else known[position_of(name, known, "column")] for name in wanted]

    def split_known(self, names: Names | None) -> tuple[list[Hashable], list[Hashable]]:
        """The columns among `names`, and the other names, which reshaping the table may yet bring."""
        known = self.frame.columns
        later = [name for name in as_list(names) if name not in known and not spelled_alike(name, known)]
        return self.resolve([name for name in as_list(names) if name not in later]), later

    def take(self, name: Hashable, why: str) -> pd.Series:
        self.set_aside[name] = why
        return self.frame.pop(name)

    def leave_out(self, names: list[Hashable], why: str) -> None:
        if names:
            self.frame = self.frame.drop(columns=names)
            self.set_aside |= dict.fromkeys(names, f"it was left out ({why})")
            self.notes.append(f"Left out {listing(names)}: {why}.")

    def is_text(self, name: Hashable) -> bool:
        return _holds_objects(self.frame[name].dtype)

    @property
    def text_columns(self) -> list[Hashable]:
        return [name for name, dtype in self.frame.dtypes.items() if _holds_objects(dtype)]

    def convert(self, dayfirst: bool | None, spared: Collection[Hashable]) -> None:
        """Turn each column of objects into numbers or times, unless most of its cells are neither."""
        converted = {
            name: self._converted(self.frame[name], dayfirst)
            for name in self.text_columns
            if name not in spared
        }
        if converted:
            parts = [self.frame.drop(columns=list(converted)), pd.DataFrame(converted)]
            self.frame = pd.concat(parts, axis=1)[self.frame.columns]

    def _converted(self, cells: pd.Series, dayfirst: bool | None) -> pd.Series:
        sample = cells.dropna().iloc[:: 1 + cells.count() // _SAMPLE]
        values, text = self._parsed(sample)
        is_one_word = sample[text].nunique() == 1 and not str(sample[text].iloc[0])[0].isdigit()  # a code?
        if text.sum() <= np.isfinite(values).sum() or is_one_word:
            values, text = self._parsed(cells)
            result = pd.Series(values)
            merges_labels = suggests_trials(cells.name) and result.nunique() < cells[result.notna()].nunique()
            if (text.any() and np.isnan(values).all()) or merges_labels:  # as numbers, 1.1 and 1.10 are one
                return cells
        elif (times := parse_times(cells, dayfirst)) is not None:
            result, text = times, (times.isna() & cells.notna()).to_numpy()
        else:
            return cells
        if text.any():
            self.unreadable[cells.name] = cells[text].astype(str)
        return result

    def _parsed(self, cells: pd.Series) -> tuple[Floats, Bools]:
        """Each cell's number, and whether it is text instead."""
        if (suggests_counter(cells.name) and not is_unnamed(cells.name)) or names_part_of_period(cells.name):
            cells = _periods_as_numbers(cells)
        if not isinstance(cells.dtype, pd.ArrowDtype | pd.StringDtype):
            cells = pd.Series([_as_text(cell) for cell in cells], dtype=object)
        strings = pa.chunked_array(pa.array(cells, from_pandas=True).cast(pa.string()))
        return parse_column(strings, self.origin.decimal if self.origin else ".", set(map(str, self.missing)))

    def numbers(self, names: list[Hashable]) -> pd.DataFrame:
        """These columns as floats, or an error about the first cell that is not a number."""
        frame = self.frame if names == list(self.frame.columns) else self.frame[names]
        self._refuse_text(frame)
        for name, dtype in frame.dtypes.items():
            if dtype.kind not in "biuf":
                what = "complex numbers" if dtype.kind == "c" else "dates"
                raise ValueError(f"Column {name!r} holds {what}, and a series must be real numbers.")
        plain_floats = all(isinstance(dtype, np.dtype) for dtype in set(frame.dtypes))
        values = frame.to_numpy(dtype=float) if plain_floats else frame.to_numpy(dtype=float, na_value=np.nan)
        values = _without_codes(values, self.missing)
        if np.isinf([np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)]).any():
            row, column = np.argwhere(np.isinf(values))[0]
            raise ValueError(
                f"Series {frame.columns[column]!r} is infinite in {self.row(row)}. Fix it, or leave it empty."
            )
        return pd.DataFrame(values, columns=frame.columns, copy=False)

    def _refuse_text(self, frame: pd.DataFrame) -> None:
        flawed = {name: cells for name, cells in self.unreadable.items() if name in frame.columns}
        if flawed:
            name = min(flawed, key=lambda name: flawed[name].index[0])
            what = f"series {name!r} holds the text {flawed[name].iloc[0]!r}"
            cells = pd.concat(flawed.values())
            if cells.nunique() > _MOST_CODES or (cells.groupby(level=0).nunique() > 1).all():
                raise self.stray(np.unique(cells.index), what)
            codes = [*self.missing, *map(printable, cells.unique())]
            where = self.row(flawed[name].index[0])
            raise ValueError(f"In {where}, {what}. If that means missing, use {option('missing', codes)}.")
        if texts := [name for name, dtype in frame.dtypes.items() if _holds_objects(dtype)]:
            row = int(frame[texts[0]].notna().argmax())
            advice = "Fewer than two columns hold numbers, so there is nothing to relate."
            if len(texts) + 1 < frame.shape[1]:
                advice = f"Leave such columns out with {option('exclude', [*self.excluded, *texts])}."
            cell = str(frame[texts[0]].iloc[row])
            raise ValueError(f"Column {texts[0]!r} holds text, such as {cell!r} in {self.row(row)}. {advice}")


def _holds_objects(dtype: Any) -> bool:
    return dtype.kind not in "biufcmM" and not isinstance(dtype, pd.PeriodDtype)


def _periods_as_numbers(cells: pd.Series) -> pd.Series:
    """March, Wednesday, M03 and Week 3 are all 3."""

    def number(cell: object) -> object:
        found = _NUMBERED_PERIOD.fullmatch(str(cell))
        return found[1] if found else _CALENDAR_WORDS.get(str(cell).casefold(), cell)

    is_numbered = len(cells) and any(number(cell) is not cell for cell in cells.iloc[:3].tolist())
    return cells.astype(object).map(number) if is_numbered else cells


def _as_text(cell: object) -> str | None:
    if cell is None or cell is pd.NA or cell is pd.NaT:
        return None
    is_real = isinstance(cell, numbers.Number | np.bool_) and not isinstance(cell, complex)
    return repr(float(cell)) if is_real else str(cell)  # type: ignore[arg-type]


def _without_codes(values: Floats, missing: list[Any]) -> Floats:
    """Matched in single precision, in which the data may once have been stored."""
    codes = [parse_number(text, "," if "," in text else ".") for text in map(str, missing)]
    if not (numeric := [code for code in codes if code is not None]):
        return values
    with np.errstate(over="ignore"):
        return np.where(np.isin(values.astype(np.float32), np.array(numeric, np.float32)), np.nan, values)
