"""Opening a file, within the limit of size, and handing it to the library that reads its format."""

import io
import mmap
import os
import sys
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd
from pandas.io.common import get_handle

from dwgref.runtime.arguments import position_of
from dwgref.runtime.memory import require_bytes
from dwgref.runtime.wording import listing, option
from dwgref.tables.arrays import matlab_tables, npz_tables
from dwgref.tables.delimited import Bytes, Text, as_utf8
from dwgref.tables.draft import Origin
from dwgref.tables.frames import frames_of
from dwgref.tables.layout import find_table, transform_codes

Source = str | os.PathLike[str]
LARGEST_FILE = 2**30  # bytes of text, after unpacking
_WORTH_MAPPING = 2**24
_SIGNATURES = {
    b"PAR1\x15": "Parquet",
    b"\x93NUMPY": "npy",
    b"\xd0\xcf\x11\xe0": "xls",
    b"<stata_dta>": "Stata",
}
_SUFFIXES = {".dta": "Stata", ".mat": "MATLAB"}  # whose older formats have no signature


@dataclass(frozen=True)
class Stated:
    """What the caller has said about a file; :func:`dwgref.read_table` describes each."""

    skip_rows: frozenset[int]
    header: int | None
    delimiter: str | None
    decimal: str | None
    encoding: str | None
    sheet: str | None
    transpose: bool | None
    transform_row: int | None
    is_label: Callable[[str], bool]


@dataclass
class Content:
    """A file's tables. `origin` is None for a format that stores its types."""

    frames: list[pd.DataFrame] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    origin: Origin | None = None
    transform_codes: dict[str, int] = field(default_factory=dict)


def read_file(path: Source, stated: Stated) -> Content:
    content, delimiter, decimal = Content(), stated.delimiter, stated.decimal
    with _opened(path, stated.sheet) as file:
        kind = _kind_of(file, os.fspath(path))
        if kind == "text":
            _require_small(_is_longer(file, LARGEST_FILE))
            utf8 = as_utf8(_content_of(file), stated.encoding)
        elif kind in ("xls", "xlsx"):
            from dwgref.tables.workbooks import sheet_as_text

            sheet, decimal = sheet_as_text(file, kind == "xlsx", stated.sheet, decimal, content.notes)
            utf8, delimiter = sheet.encode(), "\t"
        else:
            content.frames = _stored_tables(file, kind, stated, content.notes)
            return content
    text = Text.of(utf8, delimiter, stated.skip_rows, stated.header or 1)
    if codes := _row_of_codes(text, stated.transform_row):
        text = Text.of(text.content, text.delimiter, _rows_about_series(text), stated.header or 1)
    frame, decimal = find_table(text, stated.header, decimal, stated.is_label, content.notes)
    if stated.skip_rows:
        content.notes.insert(0, f"Skipped line {listing(sorted(stated.skip_rows))}, as asked.")
    by_name = {name: int(float(code)) for name, code in zip(frame.columns[1:], codes[1:]) if code}
    return Content([frame], content.notes, Origin(decimal, stated.skip_rows), by_name)


def _row_of_codes(text: Text, line: int | None) -> list[str]:
    found = transform_codes(text)
    if line is None and found:
        raise ValueError(
            f"Line {min(found)} gives each series a code for the transformation that makes it stationary, "
            f"as FRED-MD does. Apply them with {option('transform_row', min(found))}."
        )
    if line is not None and line not in found:
        raise ValueError(f"Line {line} is no row of transformation codes: 'Transform:' and then 1 to 7.")
    return found[line] if line else []


def _rows_about_series(text: Text) -> list[int]:
    """Besides the codes, FRED-QD has a row that marks the series from which its authors took factors."""
    return [*transform_codes(text), *(line for line, row in text.head.items() if row[0] == "factors")]


@contextmanager
def _opened(path: Source, member: str | None) -> Iterator[IO[bytes]]:
    """The file, unpacked and able to seek. Whatever a library then raises becomes a `ValueError`."""
    with ExitStack() as stack:
        file = sys.stdin.buffer if path == "-" else stack.enter_context(Path(path).open("rb"))
        try:
            if path == "-" or not file.seekable():
                file = io.BytesIO(file.read(LARGEST_FILE + 1))
                _require_small(_is_longer(file, LARGEST_FILE))
            elif Path(path).suffix.lower() == ".zip":
                file = stack.enter_context(_member_of(zipfile.ZipFile(file), member))
            else:
                handles = get_handle(Path(path).absolute(), "rb", compression="infer", is_text=False)
                file = stack.enter_context(handles).handle
            yield file
        except (ValueError, MemoryError):
            raise
        except Exception as error:  # each library has errors of its own
            raise ValueError(f"It cannot be read, and may be damaged or cut short ({error}).") from None


def _member_of(archive: zipfile.ZipFile, name: str | None) -> IO[bytes]:
    """Pandas refuses an archive with more than one entry, and macOS adds entries of its own."""
    sizes = {
        entry.filename: entry.file_size for entry in archive.infolist() if "__MACOSX" not in entry.filename
    }
    names = sorted(filter(sizes.get, sizes), key=sizes.__getitem__, reverse=True)
    if len(names) > 1 and name is None:
        raise ValueError(f"It holds {listing(names)}. Choose one, as with {option('sheet', names[0])}.")
    return archive.open(names[position_of(name, names, "file") if len(names) > 1 else 0])


def _content_of(file: IO[bytes]) -> Bytes:
    """A large plain file is mapped, which spares a copy of it."""
    if type(file) is io.BufferedReader and _is_longer(file, _WORTH_MAPPING):
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    return file.read()


def _is_longer(file: IO[bytes], size: int) -> bool:
    """Without holding the content, even of a compressed file."""
    file.seek(size)
    beyond = file.read(1)
    file.seek(0)
    return bool(beyond)


def _require_small(is_too_large: bool) -> None:
    if is_too_large:
        raise ValueError(
            "Text, workbooks and pipes are limited to 1 GiB, unpacked. Use a Parquet or NumPy file."
        )


def _kind_of(file: IO[bytes], name: str) -> str:
    start = file.read(16)
    file.seek(0)
    if start.startswith(b"PK\x03\x04"):
        members = zipfile.ZipFile(file).infolist()
        file.seek(0)
        if members[0].filename.endswith(".npy"):
            return "npz"
        if not any(member.filename.endswith("workbook.xml") for member in members):
            raise ValueError(
                "It is no .xlsx workbook. Save it as one or as CSV; an archive must end in .zip."
            )
        _require_small(sum(member.file_size for member in members) > LARGEST_FILE)
        return "xlsx"
    by_suffix = (_SUFFIXES[suffix] for suffix in Path(name.lower()).suffixes if suffix in _SUFFIXES)
    by_content = (kind for signature, kind in _SIGNATURES.items() if start.startswith(signature))
    return next(by_content, None) or next(by_suffix, "text")


def _stored_tables(file: IO[bytes], kind: str, stated: Stated, notes: list[str]) -> list[pd.DataFrame]:
    if stated.skip_rows or stated.header or stated.transform_row:
        raise ValueError(f"A {kind} file has no lines to name or to skip.")
    if kind == "npz":
        return npz_tables(file, stated.sheet, notes)
    if kind == "MATLAB":
        return matlab_tables(file, stated.sheet, stated.transpose, notes)
    if kind == "Stata":
        return [pd.read_stata(file, convert_categoricals=False)]  # a labelled scale is still numbers
    if kind == "npy":
        return frames_of(np.load(file, allow_pickle=False))
    import pyarrow.parquet

    about = pyarrow.parquet.read_metadata(file)
    require_bytes(8 * about.num_rows * about.num_columns, "Its columns", "Save fewer.")
    return [pd.read_parquet(file)]
