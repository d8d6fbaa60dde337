"""`read_table`: from files to tidy tables."""

import os
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack

import pandas as pd

from dwgref.runtime.arguments import Names, as_list, checked_options, whole_number
from dwgref.runtime.wording import listing
from dwgref.series.calendars import infer_cadence
from dwgref.series.preparation import CODED_TRANSFORMS, transformed
from dwgref.tables.column_names import suggests_trials
from dwgref.tables.files import Content, Source, Stated, read_file
from dwgref.tables.sideways import doubt_channels_first
from dwgref.tables.table import Table, Trial
from dwgref.tables.tidy import TableOptions, tidy


def read_table(
    source: Source | Sequence[Source],
    *,
    skip_rows: int | Collection[int] = (),
    header: int | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    number_repeats: bool = False,
    transform_row: int | None = None,
    keep: Names | None = None,
    **options: Unpack[TableOptions],
) -> pd.DataFrame | list[pd.DataFrame]:
    """Read time series from delimited text, Excel, Parquet, NumPy, Stata or MATLAB files.

    The layout is worked out from the content. Where it is ambiguous, the error names the option
    that settles it.

    Parameters
    ----------
    source
        One file, or several, which are then separate trials. ``"-"`` is standard input. A name that ends
        in ``.gz``, ``.bz2``, ``.xz`` or ``.zip`` is unpacked.
    skip_rows
        Lines to leave out, counted from 1 as an editor shows them.
    header
        The line that names the columns, or 0 if none does.
    delimiter, decimal, encoding
        For when the guess is wrong or refused. UTF-8, UTF-16 and Latin-1 need no `encoding`.
    sheet
        The sheet of a workbook, the array of a MATLAB or ``.npz`` file, or the file in a ``.zip``.
    number_repeats
        Call the second column named x "x (2)", and so on. Otherwise a repeated name is an error.
    transform_row
        The line of FRED-MD's transformation codes, which are then applied.
    keep
        Columns to keep whatever they look like, such as an hour of the day meant for `exog`.
    **options
        `columns`, `exclude`, `time`, `trial`, `dayfirst`, `transpose`, `pivot` and `missing`, as for
        :func:`dwgref.fit`.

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
    if not sources:
        raise ValueError("No file was given.")
    options, keep = checked_options(options, TableOptions), as_list(keep)
    labels = {str(name) for role in ("trial", "pivot") for name in as_list(options.get(role))}
    stated = Stated(
        skip_rows=frozenset(whole_number("Each of skip_rows", line) for line in as_list(skip_rows)),
        header=None if header is None else whole_number("header", header, least=0),
        delimiter=delimiter,
        decimal=decimal,
        encoding=encoding,
        sheet=sheet,
        transpose=options.get("transpose"),
        transform_row=None if transform_row is None else whole_number("transform_row", transform_row),
        is_label=lambda name: name in labels or suggests_trials(name),
    )
    tables = []
    for path in sources:
        name = "standard input" if path == "-" else os.fspath(path)
        try:
            trials = _trials_in(read_file(path, stated), number_repeats, keep, options)
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None
        for trial in trials:
            label = f"{Path(name).name} {trial.name or ''}".strip() if len(sources) > 1 else trial.name
            tables.append(Table.of(replace(trial, name=label)))
    return tables[0] if len(tables) == 1 else tables


def _trials_in(content: Content, number_repeats: bool, keep: Names, options: TableOptions) -> list[Trial]:
    frames = [_numbered(frame, content.notes) if number_repeats else frame for frame in content.frames]
    trials = [trial for frame in frames for trial in tidy(frame, content.origin, keep, **options)]
    if options.get("transpose") is None:
        content.notes += doubt_channels_first([trial.frame for trial in trials])
    trials = [replace(trial, notes=[*content.notes, *trial.notes]) for trial in trials]
    return (
        [_by_codes(trial, content.transform_codes) for trial in trials] if content.transform_codes else trials
    )


def _numbered(frame: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    earlier = frame.columns.to_series().groupby(level=0).cumcount().to_numpy()
    if not earlier.any():
        return frame
    names = pd.Index([f"{name} ({k + 1})" if k else name for name, k in zip(frame.columns, earlier)])
    notes.append(f"Numbered the repeated names as {listing(names[earlier > 0])}.")
    return frame.set_axis(names, axis=1)


def _by_codes(trial: Trial, codes: dict[str, int]) -> Trial:
    frame, notes = trial.frame, list(trial.notes)
    transform = {name: CODED_TRANSFORMS[code] for name, code in codes.items() if name in frame.columns}
    clock = infer_cadence([frame.index]).clock(frame.index)
    (frame,), _ = transformed([frame], [clock], transform, [], notes)
    return replace(trial, frame=frame, notes=notes)
