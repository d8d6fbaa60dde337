"""From a delimited text to the frame of its table."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow.csv import ConvertOptions

from dwgref.runtime.arrays import Ints
from dwgref.runtime.wording import listing
from dwgref.tables.delimited import Body, Rows, Text, trimmed
from dwgref.tables.headings import Pattern, find_heading
from dwgref.tables.numbers import (
    as_floats_if_bare,
    decimal_mark,
    is_bare,
    is_missing,
    voted_mark,
)
from dwgref.tables.remarks import Remarks

_DECIMAL_SAMPLE = 3_000  # cells
_VOTING_CELLS = 600
_TRANSFORM_CODES = set("1234567")


def find_table(
    text: Text, header: int | None, decimal: str | None, is_label: Callable[[str], bool], notes: list[str]
) -> "Grid":
    """A column whose name `is_label` stays text, since as numbers the labels 1.1 and 1.10 would be one."""
    if header and header not in text.head:
        raise ValueError(f"Line {header} is blank or beyond the end, so it cannot be the header.")
    if not text.head:
        raise ValueError("It holds no data.")
    pattern = Pattern.of(text.head)
    names, heading, start = find_heading(text, pattern, header)
    if start is None:
        raise ValueError("It has a header but no rows of numbers.")
    width = max(len(names), pattern.length)
    padded = names + [""] * (width - len(names))
    decimal = decimal or voted_mark(islice(chain(*pattern.sample), _VOTING_CELLS))
    numeric = [k for k in pattern.used[1:] if not is_label(padded[k])]
    try:
        body = text.body(start, pattern.length, _types(pattern, width, numeric, decimal))
    except pa.ArrowInvalid:  # further down, a column holds more than the sample showed
        body = text.body(start, pattern.length, _types(pattern, width, [], None))
    if not names:
        notes.append("There is no header, so the columns are numbered.")
    titles = [line for line in text.head if line < start and line not in heading]
    body = body.only(Remarks.of(body, pattern, names).rows_of_data(text, titles, notes))
    _check_lengths(body, pattern, text, notes)
    decimal = decimal or decimal_mark(_sample_of_text(body.cells), text.delimiter)
    return Grid(body.cells, body.lines, padded, decimal)


@dataclass(frozen=True, eq=False)
class Grid:
    """The rows of data as an Arrow table, with each row's line and each column's name, if it has one."""

    cells: Any
    lines: Ints
    names: list[str]
    decimal: str

    def as_frame(self, is_label: Callable[[str], bool]) -> pd.DataFrame:
        """Indexed by line. The columns of bare numbers are floats in one block, and the rest are text."""
        floats: dict[int, Any] = {}
        texts: dict[int, Any] = {}
        for k, (name, cells) in enumerate(zip(self.names, self.cells.columns)):
            if cells.type != pa.float64():
                cells = trimmed(cells)
                cells = cells if is_label(name) else as_floats_if_bare(cells, self.decimal)
            if name or cells.null_count < len(cells):
                (floats if cells.type == pa.float64() else texts)[k] = cells
        block = np.empty((len(floats), len(self.lines)))
        for row, cells in zip(block, floats.values()):
            row[:] = cells.to_numpy()
        numbers = pd.DataFrame(block.T, columns=np.array(list(floats), int), copy=False)
        words = pd.DataFrame({k: pd.arrays.ArrowExtensionArray(cells) for k, cells in texts.items()})
        frame = pd.concat([numbers, words], axis=1) if texts else numbers
        frame = frame.sort_index(axis=1).set_axis(self.lines)
        return frame.set_axis([self.names[k] or f"column {k + 1}" for k in frame.columns], axis=1)


def _types(pattern: Pattern, width: int, numeric: list[int], decimal: str | None) -> Any:
    """Floats for those of the `numeric` columns whose sample is bare numbers or missing, and else strings."""
    types, missing = {str(k): pa.string() for k in range(width)}, {"", "NA"}
    for k in numeric if decimal else []:
        others = {row[k] for row in pattern.sample if not is_bare(row[k], decimal or ".")}
        if all(map(is_missing, others)):
            types[str(k)] = pa.float64()
            missing |= others
    return ConvertOptions(column_types=types, null_values=list(missing), decimal_point=decimal or ".")


def _sample_of_text(table: Any) -> Iterator[str]:
    rows = np.arange(0, len(table), 1 + len(table) * table.num_columns // _DECIMAL_SAMPLE)
    return (cell for column in table.take(rows).columns for cell in trimmed(column).drop_null().to_pylist())


def transform_codes(text: Text) -> Rows:
    """The row above the data, as in FRED-MD, that says how to make each series stationary."""
    return {
        line: row
        for line, row in list(text.head.items())[:5]
        if row[0].casefold().startswith(("transform", "tcode"))
        and set() < {cell.removesuffix(".0") for cell in row[1:] if cell} <= _TRANSFORM_CODES
    }


def _check_lengths(body: Body, pattern: Pattern, text: Text, notes: list[str]) -> None:
    """A row may end early, unless only blanks part its cells, so that any of them may be the absent one."""
    lines, lengths, width = body.lines, body.lengths, body.cells.num_columns
    unclear = (lengths > width) | ((lengths < width) & (text.delimiter == " "))
    if unclear.any():
        first = unclear.argmax()
        remedy = (
            "Quote cells that hold the delimiter" if lengths[first] > width else "Write NA in empty cells"
        )
        if unclear.sum() <= max(3, len(lines) / 20):
            remedy += f", or leave such lines out with {text.skipping(lines[unclear])}"
        raise ValueError(
            f"Line {lines[first]} has {lengths[first]} cells, and the table has {width} columns. {remedy}."
        )
    if short := lines[lengths <= pattern.used[-1]].tolist():
        notes.append(f"Line {listing(short)} ended early, so the last cells count as missing.")
