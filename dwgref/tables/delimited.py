"""Delimited text, and the cells of its first lines, which show the layout."""

import codecs
import csv
import mmap
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from dwgref.runtime.wording import option
from dwgref.tables.numbers import is_number

Bytes = bytes | mmap.mmap  # of which `[:]` is bytes
Rows = dict[int, list[str]]  # line number -> cells
PADDING = " \t\n\xa0\u200b\ufeff"
_HEAD_LINES, _FEWEST_LINES, _HEAD_BYTES = 2000, 12, 2**19
_LINE = re.compile(rb".*\n|.+")
_LAST_ASCII, _DOS_END = 127, b"\x1a"
_ENCODINGS = ["utf-8", "windows-1252", "latin-1"]  # after a byte-order mark, the first that is valid
_STATED_DELIMITER = re.compile(r'(?i)"?sep=(.)"?\s*')  # as Excel reads it


def as_utf8(content: Bytes, encoding: str | None) -> Bytes:
    try:
        if encoding:
            content = str(content, encoding).encode()
        elif np.frombuffer(content, np.uint8).max(initial=0) > _LAST_ASCII:
            from bs4 import UnicodeDammit

            content = (UnicodeDammit(content[:], user_encodings=_ENCODINGS).unicode_markup or "").encode()
    except (LookupError, UnicodeError) as error:
        raise ValueError(f"It cannot be read as {encoding} ({error}).") from None
    if content.find(b"\0") >= 0:
        raise ValueError(
            "It is neither text nor a format that is known. A compressed file must end in .gz, .zip or the "
            "like, and UTF-16 without a byte-order mark needs its encoding stated."
        )
    return content


@dataclass(frozen=True)
class Text:
    """UTF-8 with plain line ends, and `head`, the cells of its first lines that are not blank."""

    content: Bytes
    delimiter: str
    head: Rows
    skipped: Collection[int]

    @classmethod
    def of(cls, content: Bytes, delimiter: str | None, skipped: Collection[int], start: int) -> "Text":
        """The lines in `skipped` become blank, and the head begins at line `start`."""
        if content[:3] == codecs.BOM_UTF8 or content[-1:] == _DOS_END:
            content = content[:].removeprefix(codecs.BOM_UTF8).rstrip(_DOS_END)
        if content.find(b"\r") >= 0:
            content = content[:].replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if skipped:
            lines = content[:].split(b"\n", min(max(skipped), len(content)))
            content = b"\n".join(b"" if number in skipped else line for number, line in enumerate(lines, 1))
        delimiter = delimiter or _find_delimiter(_first_lines(content, start))
        if len(delimiter.encode()) != 1:
            raise ValueError(f"delimiter must be one ASCII character, not {delimiter!r}.")
        if delimiter == " ":  # columns may be aligned with any run of blanks
            content = b"\n".join(b" ".join(line.split()) for line in lines_of(content))
        head = split_cells(_first_lines(content, start), delimiter, start)
        return cls(content, delimiter, {line: cells for line, cells in head.items() if any(cells)}, skipped)

    def skipping(self, lines: Iterable[int]) -> str:
        """The option that leaves these lines out too."""
        return option("skip_rows", sorted({*self.skipped, *map(int, lines)}))


def lines_of(content: Bytes) -> Iterator[bytes]:
    return (line[0] for line in _LINE.finditer(content))


def extent(cells: list[str]) -> int:
    """The length of a row without its empty last cells."""
    return next((k for k in range(len(cells), 0, -1) if cells[k - 1]), 0)


def unmatched_quote(line: int) -> ValueError:
    return ValueError(
        f"Line {line} opens a quotation mark and does not close it. Correct it, or leave the line out with "
        f"{option('skip_rows', [line])}."
    )


def _first_lines(content: Bytes, start: int) -> list[str]:
    lines, size = [], 0
    for line in islice(lines_of(content), start - 1, start - 1 + _HEAD_LINES):
        lines.append(line.decode())
        size += len(line)
        if size > _HEAD_BYTES and len(lines) >= _FEWEST_LINES:
            break
    return lines


def split_cells(lines: Iterable[str], delimiter: str, line: int = 1) -> Rows:
    reader, first, rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True), line, {}
    try:
        for cells in reader:
            rows[line], line = [cell.strip(PADDING) for cell in cells], first + reader.line_num
    except csv.Error:  # a cell beyond all reason in length
        raise unmatched_quote(line) from None
    return rows


def _find_delimiter(lines: list[str]) -> str:
    if lines and (stated := _STATED_DELIMITER.fullmatch(lines[0])):
        return stated[1]
    lines = [line[:10_000].strip(" \n") for line in lines if line.strip() and not line.startswith("#")]
    sample = lines[len(lines) // 2 :: 1 + len(lines) // 100]  # clear of any title
    return max("\t;,| ", key=lambda delimiter: _merit(sample, delimiter))


def _merit(lines: list[str], delimiter: str) -> tuple[bool, int]:
    """Whether the delimiter sets numbers free in most lines, and how unlikely it is inside a cell."""
    rows = [split_cells([line], delimiter)[1][:50] for line in lines]
    width, agreeing = Counter(map(len, rows)).most_common(1)[0] if rows else (0, 0)
    if width < 2 or 2 * agreeing < len(rows):
        return False, delimiter == "\t"
    return any(is_number(cell) for row in rows for cell in row), {" ": 1, ",": 2}.get(delimiter, 3)
