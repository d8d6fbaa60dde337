"""The rows of a delimited text, read by Arrow."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from dwgref.runtime.arrays import Bools, Floats, Ints
from dwgref.tables.delimited import PADDING, Bytes, Rows, Text, extent, lines_of, split_cells, unmatched_quote
from dwgref.tables.numbers import is_number

_PIECE_BYTES, _PIECE_BYTES_PER_COLUMN = 2**21, 2000  # many rows, however wide


@dataclass(frozen=True)
class Columns:
    """Of `width` columns, most rows have `length`. The `numeric` hold bare numbers or `missing` words."""

    width: int
    length: int
    numeric: list[int]
    missing: set[str]
    decimal: str

    @cached_property
    def schema(self) -> Any:
        types = dict.fromkeys(range(self.width), pa.string()) | dict.fromkeys(self.numeric, pa.float64())
        return pa.schema({str(k): kind for k, kind in types.items()})


@dataclass(frozen=True, eq=False)
class Body:
    """Each row's line and number of cells, and the cells by column.

    Attributes
    ----------
    numeric, numbers
        The columns that were read as floats, and a row of values for each.
    texts
        The other columns, as Arrow strings.
    """

    lines: Ints
    lengths: Ints
    numeric: list[int]
    numbers: Floats
    texts: dict[int, Any]

    @classmethod
    def read(cls, text: Text, start: int, columns: Columns) -> "Body":
        """From line `start` on. Raises `ArrowInvalid` if a cell of a numeric column is no bare number."""
        offset = sum(map(len, islice(lines_of(text.content), start - 1)))
        pieces = list(_pieces(text.content, offset, _piece_size(columns)))
        n_lines = sum(
            np.count_nonzero(np.frombuffer(piece, np.uint8)[:-1] == ord("\n")) + 1 for piece in pieces
        )
        numbers, lengths, strings = np.empty((len(columns.numeric), n_lines)), np.empty(n_lines, int), []
        others, n_rows = sorted(set(range(columns.width)) - set(columns.numeric)), 0
        for piece in pieces:
            table, piece_lengths = _read_piece(piece, text.delimiter, columns, start + n_rows)
            rows, n_rows = slice(n_rows, n_rows + len(table)), n_rows + len(table)
            for values, k in zip(numbers, columns.numeric):
                values[rows] = table.column(k).to_numpy()
            lengths[rows] = piece_lengths
            strings.append(table.select(others))
        texts = dict(zip(others, pa.concat_tables(strings).columns))
        lines = start + np.arange(n_rows)
        if n_rows < n_lines:
            lines = _past_line_breaks(list(texts.values()), lines, text.delimiter, columns.length)
        return cls(lines, lengths[:n_rows], columns.numeric, numbers[:, :n_rows], texts)

    @property
    def width(self) -> int:
        return len(self.numeric) + len(self.texts)

    def only(self, kept: Bools) -> "Body":
        n_kept = int(kept.sum())
        rows = slice(n_kept) if kept[:n_kept].all() else kept  # a slice is no copy
        texts = {k: cells.filter(kept) for k, cells in self.texts.items()}
        return Body(self.lines[rows], self.lengths[rows], self.numeric, self.numbers[:, rows], texts)

    def as_cells(self) -> list[list[str]]:
        """Row by row, with nothing for a missing number."""
        columns = {k: trimmed(cells).fill_null("").to_pylist() for k, cells in self.texts.items()}
        columns |= dict(
            zip(self.numeric, np.where(np.isnan(self.numbers), "", self.numbers.astype(str)).tolist())
        )
        return [list(row) for row in zip(*(columns[k] for k in range(self.width)))]


def trimmed(cells: Any) -> Any:
    """Arrow strings without padding, and null where nothing is left."""
    strings = pc.utf8_trim(cells, PADDING + '"')  # Arrow leaves the quotes that follow padding
    return pc.if_else(pc.equal(strings, ""), None, strings)


def _piece_size(columns: Columns) -> int:
    return max(_PIECE_BYTES, _PIECE_BYTES_PER_COLUMN * columns.length)


def _pieces(content: Bytes, offset: int, size: int) -> Iterator[Any]:
    """Whole lines, a few at a time to keep the memory small, but no cut follows a quotation mark."""
    while offset < len(content):
        end = content.find(b"\n", offset + size) + 1 or len(content)
        end = len(content) if content.find(b'"', offset, end) >= 0 else end
        yield pa.py_buffer(content)[offset:end]
        offset = end


def _read_piece(piece: Any, delimiter: str, columns: Columns, line: int) -> tuple[Any, Ints]:
    """Its table, and each row's number of cells. Arrow hands over the rows of unusual length."""
    odd: Rows = {}

    def set_aside(row: Any) -> str:
        odd[row.number - 1] = split_cells([row.text], delimiter, line + row.number - 1).popitem()[1]
        return "skip"

    schema = columns.schema
    table = csv.read_csv(
        pa.BufferReader(piece),
        csv.ReadOptions(
            use_threads=False,
            block_size=2 * _piece_size(columns),
            column_names=schema.names[: columns.length],
        ),
        csv.ParseOptions(
            delimiter=delimiter,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        csv.ConvertOptions(
            column_types=schema, null_values=list(columns.missing), decimal_point=columns.decimal
        ),
        pa.system_memory_pool(),  # Arrow's own keeps what is freed
    )
    lengths = np.full(len(table) + len(odd), columns.length)
    if not odd and columns.width == columns.length:
        return table, lengths
    lengths[list(odd)] = [
        len(cells) if len(cells) <= columns.width else extent(cells) for cells in odd.values()
    ]
    records = [{name: cell for name, cell in zip(schema.names, row) if cell} for row in odd.values()]
    others = pa.Table.from_pylist(records, pa.schema(dict.fromkeys(schema.names, pa.string()))).cast(schema)
    in_file_order = np.argsort([*np.delete(np.arange(len(lengths)), list(odd)), *odd])
    return pa.concat_tables([table, others], promote_options="default").take(in_file_order), lengths


def _past_line_breaks(texts: list[Any], lines: Ints, delimiter: str, length: int) -> Ints:
    """A quoted cell may span lines, but one that holds whole rows comes from a stray quotation mark."""
    breaks = sum(np.asarray(pc.count_substring(cells, "\n").fill_null(0)) for cells in texts)
    lines = lines + np.cumsum(breaks) - breaks
    for row in np.flatnonzero(breaks):
        inner = [part for cells in texts for part in (cells[row].as_py() or "").split("\n")[1:]]
        swallowed = [part.split(delimiter) for part in inner]
        if any(len(cells) == length and any(map(is_number, cells)) for cells in swallowed):
            raise unmatched_quote(int(lines[row]))
    return lines
