"""Delimited text as cells. Python reads the first lines, which show the layout, and Arrow the body."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from dwgref.runtime.arrays import Bools, Ints
from dwgref.runtime.wording import option
from dwgref.tables.numbers import is_number

Rows = dict[int, list[str]]  # line number -> cells
_PADDING = " \t\n\xa0\u200b\ufeff"
_HEAD_LINES, _FEWEST_LINES, _HEAD_BYTES = 2000, 12, 2**19
_BLOCK_BYTES = 2**20
_ENCODINGS = ["utf-8", "windows-1252", "latin-1"]  # after a byte-order mark, the first that is valid
_STATED_DELIMITER = re.compile(r'(?i)"?sep=(.)"?\s*')  # as Excel reads it


def as_utf8(content: bytes, encoding: str | None) -> bytes:
    try:
        if encoding:
            content = content.decode(encoding).encode()
        elif not content.isascii():
            from bs4 import UnicodeDammit

            content = (UnicodeDammit(content, user_encodings=_ENCODINGS).unicode_markup or "").encode()
    except (LookupError, UnicodeError) as error:
        raise ValueError(f"It cannot be read as {encoding} ({error}).") from None
    if b"\0" in content:
        raise ValueError(
            "It is neither text nor a format that is known. A compressed file must end in .gz, .zip or the "
            "like, and UTF-16 without a byte-order mark needs its encoding stated."
        )
    return content


@dataclass(frozen=True, eq=False)
class Body:
    """Rows as an Arrow table, with the line that each starts in and its number of cells."""

    cells: Any
    lines: Ints
    lengths: Ints

    def only(self, kept: Bools) -> "Body":
        n_kept = int(kept.sum())
        cells = self.cells[:n_kept] if kept[:n_kept].all() else self.cells.filter(kept)  # a slice is no copy
        return Body(cells, self.lines[kept], self.lengths[kept])


@dataclass(frozen=True)
class Text:
    """UTF-8 with plain line ends, and `head`, the cells of its first lines that are not blank."""

    content: bytes
    delimiter: str
    head: Rows
    skipped: Collection[int]

    @classmethod
    def of(cls, content: bytes, delimiter: str | None, skipped: Collection[int], start: int) -> "Text":
        """The lines in `skipped` become blank, and the head begins at line `start`."""
        content = content.removeprefix(codecs.BOM_UTF8).rstrip(b"\x1a")
        if b"\r" in content:
            content = content.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if skipped:
            lines = content.split(b"\n", min(max(skipped), len(content)))
            content = b"\n".join(b"" if number in skipped else line for number, line in enumerate(lines, 1))
        delimiter = delimiter or _find_delimiter(_first_lines(content, start))
        if len(delimiter.encode()) != 1:
            raise ValueError(f"delimiter must be one ASCII character, not {delimiter!r}.")
        if delimiter == " ":  # columns may be aligned with any run of blanks
            content = b"\n".join(b" ".join(line.split()) for line in io.BytesIO(content))
        head = _split(_first_lines(content, start), delimiter, start)
        return cls(content, delimiter, {line: cells for line, cells in head.items() if any(cells)}, skipped)

    def skipping(self, lines: Iterable[int]) -> str:
        """The option that leaves these lines out too."""
        return option("skip_rows", sorted({*self.skipped, *map(int, lines)}))

    def body(self, start: int, length: int, types: pyarrow.csv.ConvertOptions) -> Body:
        """The rows from line `start` on.

        Arrow reads the rows that have the usual `length`, and hands over the others. It raises `ArrowInvalid`
        if a cell is not of its column's type.
        """
        odd: dict[int, list[str]] = {}

        def set_aside(row: Any) -> str:
            odd[row.number - 1] = _split([row.text], self.delimiter, start + row.number - 1).popitem()[1]
            return "skip"

        schema = pa.schema(sorted(types.column_types.items(), key=lambda column: int(column[0])))
        names, width = schema.names, len(schema)
        offset = sum(map(len, islice(io.BytesIO(self.content), start - 1)))
        has_quotes = self.content.find(b'"', offset) >= 0
        block = max(_BLOCK_BYTES, 2000 * length)  # many rows, however wide
        table = pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(self.content)[offset:]),
            pyarrow.csv.ReadOptions(use_threads=False, block_size=block, column_names=names[:length]),
            pyarrow.csv.ParseOptions(
                delimiter=self.delimiter,
                newlines_in_values=has_quotes,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            types,
            pa.system_memory_pool(),  # Arrow's own keeps what is freed
        )
        rows, lengths = np.arange(len(table) + len(odd)), np.full(len(table) + len(odd), length)
        if odd or width > length:
            lengths[list(odd)] = [
                len(cells) if len(cells) <= width else extent(cells) for cells in odd.values()
            ]
            cells = [{name: cell for name, cell in zip(names, row) if cell} for row in odd.values()]
            others = pa.Table.from_pylist(cells, pa.schema(dict.fromkeys(names, pa.string()))).cast(schema)
            table = pa.concat_tables([table, others], promote_options="default")
            if odd and min(odd) < len(table) - len(odd):
                table = table.take(np.argsort([*np.delete(rows, list(odd)), *odd]))
        lines = start + rows
        if has_quotes and self.content.count(b"\n", offset, -1) >= len(rows):
            lines = self._past_line_breaks(table, lines, length)
        return Body(table, lines, lengths)

    def _past_line_breaks(self, table: Any, lines: Ints, length: int) -> Ints:
        """A quoted cell may span lines, but one that holds whole rows comes from a stray quotation mark."""
        texts = [cells for cells in table.columns if cells.type == pa.string()]
        breaks = sum(np.asarray(pc.count_substring(cells, "\n").fill_null(0)) for cells in texts)
        lines = lines + np.cumsum(breaks) - breaks
        for row in np.flatnonzero(breaks):
            inner = [part for cells in texts for part in (cells[row].as_py() or "").split("\n")[1:]]
            swallowed = [part.split(self.delimiter) for part in inner]
            if any(len(cells) == length and any(map(is_number, cells)) for cells in swallowed):
                raise _unmatched_quote(int(lines[row]))
        return lines


def trimmed(cells: Any) -> Any:
    """A column as strings without padding, and null where nothing is left."""
    strings = cells.cast(pa.string())
    strings = pc.utf8_trim(strings, _PADDING + '"')  # Arrow leaves the quotes that follow padding
    return pc.if_else(pc.equal(strings, ""), None, strings)


def extent(cells: list[str]) -> int:
    """The length of a row without its empty last cells."""
    return next((k for k in range(len(cells), 0, -1) if cells[k - 1]), 0)


def _unmatched_quote(line: int) -> ValueError:
    return ValueError(
        f"Line {line} opens a quotation mark and does not close it. Correct it, or leave the line out with "
        f"{option('skip_rows', [line])}."
    )


def _first_lines(content: bytes, start: int) -> list[str]:
    lines, size = [], 0
    for line in islice(io.BytesIO(content), start - 1, start - 1 + _HEAD_LINES):
        lines.append(line.decode())
        size += len(line)
        if size > _HEAD_BYTES and len(lines) >= _FEWEST_LINES:
            break
    return lines


def _split(lines: Iterable[str], delimiter: str, line: int = 1) -> Rows:
    reader, first, rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True), line, {}
    try:
        for cells in reader:
            rows[line], line = [cell.strip(_PADDING) for cell in cells], first + reader.line_num
    except csv.Error:  # a cell beyond all reason in length
        raise _unmatched_quote(line) from None
    return rows


def _find_delimiter(lines: list[str]) -> str:
    if lines and (stated := _STATED_DELIMITER.fullmatch(lines[0])):
        return stated[1]
    lines = [line[:10_000].strip(" \n") for line in lines if line.strip() and not line.startswith("#")]
    sample = lines[len(lines) // 2 :: 1 + len(lines) // 100]  # clear of any title
    return max("\t;,| ", key=lambda delimiter: _merit(sample, delimiter))


def _merit(lines: list[str], delimiter: str) -> tuple[bool, int]:
    """Whether the delimiter sets numbers free in most lines, and how unlikely it is inside a cell."""
    rows = [_split([line], delimiter)[1][:50] for line in lines]
    width, agreeing = Counter(map(len, rows)).most_common(1)[0] if rows else (0, 0)
    if width < 2 or 2 * agreeing < len(rows):
        return False, delimiter == "\t"
    return any(is_number(cell) for row in rows for cell in row), {" ": 1, ",": 2}.get(delimiter, 3)
