"""From a delimited text to the frame of its table."""

from collections.abc import Callable, Iterator
from itertools import chain, islice

import numpy as np
import pandas as pd
import pyarrow as pa

from dwgref.runtime.wording import listing
from dwgref.tables.body import Body, Columns, trimmed
from dwgref.tables.delimited import Rows, Text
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
) -> tuple[pd.DataFrame, str]:
    """The table, indexed by line, and its decimal mark. Bare numbers are floats, and the rest is text.

    So is a column whose name `is_label`, since as numbers the labels 1.1 and 1.10 would be one.
    """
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
        body = Body.read(text, start, _columns(pattern, width, numeric, decimal))
    except pa.ArrowInvalid:  # further down, a column holds more than the sample showed
        body = Body.read(text, start, _columns(pattern, width, [], None))
    if not names:
        notes.append("There is no header, so the columns are numbered.")
    titles = [line for line in text.head if line < start and line not in heading]
    body = body.only(Remarks.of(body, pattern, names).rows_of_data(text, titles, notes))
    _check_lengths(body, pattern, text, notes)
    decimal = decimal or decimal_mark(_sample_of_text(body), text.delimiter)
    return _as_frame(body, padded, decimal, is_label), decimal


def _columns(pattern: Pattern, width: int, candidates: list[int], decimal: str | None) -> Columns:
    """Numeric are those of the `candidates` whose sample is bare numbers or missing."""
    numeric, missing = [], {"", "NA"}
    for k in candidates if decimal else []:
        others = {row[k] for row in pattern.sample if not is_bare(row[k], decimal or ".")}
        if all(map(is_missing, others)):
            numeric.append(k)
            missing |= others
    return Columns(width, pattern.length, numeric, missing, decimal or ".")


def _sample_of_text(body: Body) -> Iterator[str]:
    step = 1 + len(body.lines) * body.width // _DECIMAL_SAMPLE
    return chain(*body.only(np.arange(len(body.lines)) % step == 0).as_cells())


def _as_frame(body: Body, names: list[str], decimal: str, is_label: Callable[[str], bool]) -> pd.DataFrame:
    others = {}
    for k, cells in body.texts.items():
        cells = trimmed(cells) if is_label(names[k]) else as_floats_if_bare(trimmed(cells), decimal)
        if names[k] or cells.null_count < len(cells):
            is_numeric = cells.type == pa.float64()
            others[k] = cells.to_numpy().copy() if is_numeric else pd.arrays.ArrowExtensionArray(cells)
    numbers = pd.DataFrame(body.numbers.T, columns=np.array(body.numeric, int), copy=False)
    frame = pd.concat([numbers, pd.DataFrame(others)], axis=1).sort_index(axis=1) if others else numbers
    return frame.set_axis(body.lines).set_axis([names[k] or f"column {k + 1}" for k in frame.columns], axis=1)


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
    lines, lengths, width = body.lines, body.lengths, body.width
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
