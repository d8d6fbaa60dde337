"""The one reader of files."""

import datetime
import io
import os
import sys
import zipfile
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pandas as pd

from dwgref.runtime.arguments import Names, as_list, checked_options, position_of, whole_number
from dwgref.runtime.wording import listing, option
from dwgref.tables.frames import frames_of
from dwgref.tables.layout import Grid, grid_to_frame, split_lines
from dwgref.tables.table import Table, Trial
from dwgref.tables.tidy import TableOptions, tidy

Source = str | os.PathLike[str]
_LARGEST_TEXT = 2**30  # a cell of text takes many times its size in memory


def read_table(
    source: Source | Sequence[Source],
    *,
    skip_rows: int | Collection[int] = (),
    header: int | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    missing: float | str | Collection[float | str] = (),
    number_repeats: bool = False,
    keep: Names | None = None,
    **options: Unpack[TableOptions],
) -> pd.DataFrame | list[pd.DataFrame]:
    """Read time series from delimited text, Excel, Parquet or NumPy files; ``"-"`` is standard input.

    The layout is worked out from the content. Where it is ambiguous, the error names the option
    that settles it.

    Parameters
    ----------
    source
        One file, or several, which are then separate trials.
    skip_rows
        Lines to leave out, counted from 1 as an editor shows them.
    header
        The line that names the columns, or 0 if none does.
    delimiter, decimal, encoding, sheet
        For when the guess is wrong or refused. UTF-8, UTF-16 and Latin-1 need no `encoding`.
    missing
        More values that mean "missing", such as -9999.
    number_repeats
        Call the second column named x "x (2)", and so on. Otherwise a repeated name is an error.
    keep
        Columns to keep whatever they look like, such as an hour of the day meant for `exog`.
    **options
        `columns`, `exclude`, `time`, `trial` and `dayfirst`, as for :func:`dwgref.fit`.

    Returns
    -------
    DataFrame or list of DataFrame
        Floats, indexed by time and oldest first; a list for several trials. What was left out is
        listed in ``attrs["notes"]``, and :func:`dwgref.fit` repeats it in its summary.
    """
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ',', not {decimal!r}.")
    if hasattr(source, "read"):
        raise ValueError("read_table takes the path of a file, not an open one.")
    sources = [source] if isinstance(source, str | os.PathLike) else list(source)
    options, keep, codes = checked_options(options, TableOptions), as_list(keep), as_list(missing)
    if not sources:
        raise ValueError("No file was given.")
    skipped = {whole_number("Each of skip_rows", line) for line in as_list(skip_rows)}
    trials: list[pd.DataFrame] = []
    for path in sources:
        name = "standard input" if path == "-" else os.fspath(path)
        try:
            content = sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes()
            frames = _stored_frames(content)
            by_line, notes = frames is None, list[str]()
            if frames is None:
                grid, used = _grid(content, sheet, delimiter, encoding)
                frame, notes = grid_to_frame(
                    grid, header, skipped, decimal, used, as_list(options.get("trial"))
                )
                frames = [_numbered(frame, notes) if number_repeats else frame]
            found = [
                t
                for frame in frames
                for t in tidy(_blank_out(frame, codes), by_line=by_line, keep=keep, **options)
            ]
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None
        for trial in found:
            label = f"{Path(name).name} {trial.name or ''}".strip() if len(sources) > 1 else trial.name
            trials.append(Table.of(Trial(trial.frame, label, [*notes, *trial.notes])))
    return trials[0] if len(trials) == 1 else trials


def _stored_frames(content: bytes) -> list[pd.DataFrame] | None:
    """The tables of a file that stores its types; None for text and spreadsheets."""
    try:
        if content.startswith(b"PAR1"):
            return [pd.read_parquet(io.BytesIO(content))]
        if content.startswith(b"\x93NUMPY"):
            return frames_of(np.load(io.BytesIO(content), allow_pickle=False))
        if content.startswith(b"PK\x03\x04") and zipfile.ZipFile(io.BytesIO(content)).namelist()[0].endswith(
            ".npy"
        ):
            return frames_of(list(np.load(io.BytesIO(content), allow_pickle=False).values()))
    except (OSError, EOFError, IndexError, zipfile.BadZipFile) as error:
        raise ValueError(f"The file is damaged or cut short ({error}).") from None
    return None


def _grid(content: bytes, sheet: str | None, delimiter: str | None, encoding: str | None) -> tuple[Grid, str]:
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return _sheet_grid(content, sheet), ","
    if len(content) > _LARGEST_TEXT:
        raise ValueError("Text files are limited to 1 GiB. Save the table as Parquet or NumPy.")
    from charset_normalizer import from_bytes

    candidates = [encoding] if encoding else ["utf_8", "utf_16", "cp1252", "latin_1"]
    text = from_bytes(content, cp_isolation=candidates, threshold=10, preemptive_behaviour=False).best()
    if text is None or "\0" in str(text):
        raise ValueError(
            f"It is not a spreadsheet, Parquet, NumPy, or text in {encoding or 'UTF-8, UTF-16 or Latin-1'}. "
            f"Unpack it if it is compressed, or name its encoding, as in {option('encoding', 'utf-16-le')}."
        )
    return split_lines(str(text), delimiter)


def _sheet_grid(content: bytes, sheet: str | None) -> Grid:
    try:
        sheets = pd.read_excel(
            io.BytesIO(content), sheet_name=None, header=None, dtype=object, na_filter=False
        )
    except Exception as error:  # each of pandas' engines has errors of its own
        raise ValueError(f"It cannot be read as an Excel workbook ({error}).") from None
    names = [name for name, table in sheets.items() if table.size] or list(sheets)
    if sheet is None and len(names) > 1:
        raise ValueError(f"It has the sheets {listing(names)}. Choose one with {option('sheet', names[0])}.")
    table = sheets[names[0 if sheet is None else position_of(sheet, names, "sheet")]]
    return {line: [_cell_text(cell) for cell in row] for line, row in enumerate(table.to_numpy(), 1)}


def _cell_text(cell: Any) -> str:
    if isinstance(cell, float):
        return f"{cell:.17e}"  # in a form that no decimal convention reads differently
    return cell.isoformat() if isinstance(cell, datetime.date | datetime.time) else str(cell).strip()


def _numbered(frame: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    earlier = frame.columns.to_series().groupby(level=0).cumcount().to_numpy()
    names = pd.Index([f"{name} ({k + 1})" if k else name for name, k in zip(frame.columns, earlier)])
    if earlier.any():
        notes.append(f"Numbered the repeated names as {listing(names[earlier > 0])}.")
    return frame.set_axis(names, axis=1)


def _blank_out(frame: pd.DataFrame, missing: list[float | str]) -> pd.DataFrame:
    if not missing:
        return frame
    numbers = pd.to_numeric(pd.Series(missing, dtype=object), errors="coerce").dropna()
    return frame.mask(frame.isin([*missing, *numbers]))
