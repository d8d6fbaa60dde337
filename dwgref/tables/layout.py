"""The table in a delimited text, without the titles, remarks and other tables around it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.csv import ConvertOptions

from dwgref.runtime.arrays import Bools, Ints
from dwgref.runtime.wording import counted, listing, option
from dwgref.tables.delimited import PADDING, Rows, Text
from dwgref.tables.headings import Pattern, find_heading, is_comment, is_wordy
from dwgref.tables.numbers import (
    as_floats_if_bare,
    decimal_mark,
    is_bare,
    is_missing,
    is_number,
    is_text,
    voted_mark,
)

_DECIMAL_SAMPLE = 3_000  # cells
_VOTING_COLUMNS = 60
_NUMERAL = r"^[^\pL\d]*\d"  # a digit before any letter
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
    decimal = decimal or voted_mark(cell for row in pattern.sample for cell in row[:_VOTING_COLUMNS])
    numeric = [k for k in pattern.used[1:] if not is_label(padded[k])]
    try:
        table, lines, lengths = text.body(start, pattern.length, _types(pattern, width, numeric, decimal))
    except pa.ArrowInvalid:  # further down, a column holds more than the sample showed
        table, lines, lengths = text.body(start, pattern.length, _types(pattern, width, [], None))
    if not names:
        notes.append("There is no header, so the columns are numbered.")
    titles = [line for line in text.head if line < start and line not in heading]
    is_data = _rows_of_data(text, table, lines, lengths, pattern, names, titles, notes)
    _check_lengths(lines[is_data], lengths[is_data], pattern, width, text, notes)
    last = int(np.flatnonzero(is_data)[-1]) + 1
    table = table[:last] if is_data[:last].all() else table.filter(is_data)
    decimal = decimal or decimal_mark(_sample_of_text(table), text.delimiter)
    return Grid(table, lines[is_data], padded, decimal)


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
                cells = _trimmed(cells)
                cells = cells if is_label(name) else as_floats_if_bare(cells, self.decimal)
            if name or cells.null_count < len(cells):
                (floats if cells.type == pa.float64() else texts)[k] = cells
        block = np.empty((len(floats), len(self.lines)))
        for row, cells in zip(block, floats.values()):
            row[:] = cells.to_numpy()
        text_frame = pd.DataFrame({k: pd.arrays.ArrowExtensionArray(cells) for k, cells in texts.items()})
        frame = pd.concat([pd.DataFrame(block.T, columns=list(floats), copy=False), text_frame], axis=1)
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
    return (cell for column in table.take(rows).columns for cell in _trimmed(column).drop_null().to_pylist())


def transform_codes(text: Text) -> Rows:
    """The row above the data, as in FRED-MD, that says how to make each series stationary."""
    return {
        line: row
        for line, row in list(text.head.items())[:5]
        if row[0].casefold().startswith(("transform", "tcode"))
        and set() < {cell.removesuffix(".0") for cell in row[1:] if cell} <= _TRANSFORM_CODES
    }


def _trimmed(cells: Any) -> Any:
    cells = pc.utf8_trim(
        cells.cast(pa.string()), PADDING + '"'
    )  # Arrow leaves the quotes that follow padding
    return pc.if_else(pc.equal(cells, ""), None, cells)


def _rows_of_data(
    text: Text,
    table: Any,
    lines: Ints,
    lengths: Ints,
    pattern: Pattern,
    names: list[str],
    titles: list[int],
    notes: list[str],
) -> Bools:
    """Only the rows that lack a number where most have one need a look."""
    probe = table.column(pattern.numeric[0] if pattern.numeric else 0)
    marked = pc.match_substring_regex(table.column(0), "^[#%]").fill_null(False)
    has_number = probe.is_valid() if probe.type == pa.float64() else pc.match_substring_regex(probe, _NUMERAL)
    lacks_number = ~np.asarray(has_number.fill_null(False))
    doubtful = np.flatnonzero(lacks_number | np.asarray(marked) | (lengths != pattern.length))
    doubtful = np.union1d(doubtful, [len(table) - 1])
    columns = [
        _trimmed(column).fill_null("").to_pylist()
        for column in table.filter(np.isin(np.arange(len(table)), doubtful)).columns
    ]
    rows = dict(zip(doubtful.tolist(), map(list, zip(*columns))))

    blank = {k for k, row in rows.items() if not any(row) and lengths[k] <= len(row)}
    prose = {k for k, row in rows.items() if k not in blank and _is_prose(row, pattern)}
    comments = {k for k in prose if is_comment(rows[k])}
    end = _end_of_table(table, rows, blank, prose, pattern, names)
    if end < len(table):
        notes.append(
            f"Read only the first table. Another starts in line {lines[end]}: "
            f"for that one, use {option('header', int(lines[end]))}."
        )
    stop = end
    while stop - 1 in blank or stop - 1 in prose:
        stop -= 1
    if not stop:
        raise ValueError("It has a header but no rows of numbers.")
    inside = [k for k in sorted(prose - comments) if k < stop and _interrupts(rows[k], pattern, names)]
    if inside:
        raise ValueError(
            f"In line {lines[inside[0]]}, {next(filter(None, rows[inside[0]]), '')!r} stands among the data. "
            f"Leave out such headings and remarks with {text.skipping(lines[inside])}."
        )
    if around := titles + [int(lines[k]) for k in sorted(prose) if k in comments or stop <= k < end]:
        notes.append(
            f"Left out {counted(len(around), 'line')} of titles or remarks (line {listing(around)})."
        )
    if n_blank := sum(k < stop and lines[k] not in text.skipped for k in blank):
        notes.append(f"Left out {counted(n_blank, 'blank row')}.")
    is_data = np.arange(len(table)) < stop
    is_data[list(blank | comments)] = False
    return is_data


def _is_prose(row: list[str], pattern: Pattern) -> bool:
    """Words and no values. A cell far to the side of the table counts too."""
    first = next(filter(None, row), None)
    if first is None or (is_comment(row) and (pattern.stamped or not pattern.fits(["", *row[1:]]))):
        return True
    is_aside = pattern.stamped and not pattern.is_wide(row)
    return is_wordy(first) and not pattern.fits(row) and (is_aside or not any(map(is_number, row)))


def _interrupts(row: list[str], pattern: Pattern, names: list[str]) -> bool:
    """A label without values is data, and so may be a row of one word that means missing."""
    return row[: len(names)] == names or (pattern.stamped and len(set(row)) > 1)


def _end_of_table(
    table: Any, rows: Rows, blank: set[int], prose: set[int], pattern: Pattern, names: list[str]
) -> int:
    """The row of a second table's header, or else the number of rows."""
    leads = table.column(pattern.used[0])  # which is never read as floats
    for k in sorted(prose):
        is_header = sum(map(bool, rows[k])) > 1 and any(map(is_text, pattern.values(rows[k])))
        is_set_off = k - 1 in blank or k - 1 in prose
        if not is_header or not is_set_off or is_comment(rows[k]) or {k + 1} & (prose | blank | {len(table)}):
            continue
        if [name.strip() for name in rows[k][: len(names)]] != names:
            return k
        has_title = bool({k - 1, k - 2} & prose)
        earlier, following = leads[:k].drop_null().to_pylist(), leads[k + 1].as_py() or ""
        goes_on = following not in earlier and len(following.strip()) >= len(earlier[0].strip())  # a new page
        if has_title and not goes_on:
            return k
    return len(table)


def _check_lengths(
    lines: Ints, lengths: Ints, pattern: Pattern, width: int, text: Text, notes: list[str]
) -> None:
    is_short = lengths <= pattern.used[-1]
    unclear = (lengths > width) | ((lengths < width) & (text.delimiter == " "))
    if unclear.any():
        first = unclear.argmax()
        remedy = (
            "Quote cells that hold the delimiter" if lengths[first] > width else "Write NA in empty cells"
        )
        is_rare = unclear.sum() <= max(3, len(lines) / 20)
        otherwise = f", or leave such lines out with {text.skipping(lines[unclear])}"
        raise ValueError(
            f"Line {lines[first]} has {lengths[first]} cells, and the table has {width} columns. "
            f"{remedy}{otherwise if is_rare else ''}."
        )
    if is_short.any():
        notes.append(
            f"Line {listing(lines[is_short].tolist())} ended early, so the last cells count as missing."
        )
