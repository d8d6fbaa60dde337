"""Numbers as people write them."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dwgref.runtime.arrays import Bools, Floats
from dwgref.runtime.wording import option, printable

_MISSING = re.compile(
    r"(?i)|n/?a|n\.[ad]\.?|-?nan|nat|null|none|nil|missing|nd|<na>|\\n|\.{1,3}|-{1,3}|[–—?:]"
    r"|#(n/?a|nv|(div/0|value|num|ref|null)!)"
)
_TRUTH = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}
_POWERS = {"%": -2, "k": 3, "K": 3, "M": 6, "B": 9, "T": 12}
_ASCII_SIGNS = str.maketrans("−–－＋．，", "---+.,")
_DECORATION = re.compile(r"^'|[$€£¥₹]|(?<=\d)[\s'’](?=\d{3}(?!\d))|(?<=\d)(\*+| [bepr]+| ?\([EePpRr]\))$")
_BARE = {mark: re.compile(rf"^-?[0-9]+(\{mark}[0-9]*)?([eE][-+]?[0-9]+)?$") for mark in ".,"}
_WRITTEN = {
    mark: re.compile(
        rf"[-+]?(\d*|[1-9]\d{{0,2}}(\{other}\d{{2,3}})*\{other}\d{{3}})(\{mark}\d*)?([eE][-+]?\d+)?"
    )
    for mark, other in (".,", ",.")
}


def is_missing(cell: str) -> bool:
    return bool(_MISSING.fullmatch(cell))


def parse_number(cell: str, decimal: str) -> float | None:
    """The value of a cell whose decimal mark is `decimal`, NaN if it is missing, or None if it is text."""
    if is_missing(cell):
        return np.nan
    if cell.casefold() in _TRUTH:
        return _TRUTH[cell.casefold()]
    text, exponent = _DECORATION.sub("", cell.translate(_ASCII_SIGNS)).strip(), ""
    if text.startswith("(") and text.endswith(")"):  # an accountant's minus
        text = "-" + text[1:-1].strip()
    if text[-1:] in _POWERS:
        text, exponent = text[:-1], f"e{_POWERS[text[-1]]}"
        text = text.strip() if exponent == "e-2" else text  # "290 K" is a temperature
    if text.endswith("-"):
        text = "-" + text[:-1]
    if not (_WRITTEN[decimal].fullmatch(text) or text.casefold().lstrip("+-") in ("inf", "infinity")):
        return None
    try:
        return float(text.replace("," if decimal == "." else ".", "").replace(",", ".") + exponent)
    except ValueError:
        return None


def is_number(cell: str) -> bool:
    """Whether the cell is a number under either decimal mark."""
    return not is_missing(cell) and bool(_BARE["."].match(cell) or _marks_that_fit(cell))


def is_text(cell: str) -> bool:
    return not is_missing(cell) and not is_number(cell)


def is_bare(cell: str, decimal: str) -> bool:
    return bool(_BARE[decimal].match(cell))


def voted_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark that most cells demand, if any does."""
    votes = Counter(tuple(_marks_that_fit(cell)) for cell in cells if "," in cell or "." in cell)
    return max(".,", key=lambda mark: votes[mark,]) if votes[".",] or votes[",",] else None


def decimal_mark(cells: Iterable[str], delimiter: str) -> str:
    """The `voted_mark`. Without one, cells that read two ways may need it stated."""
    marked = [cell for cell in cells if "," in cell or "." in cell]
    if mark := voted_mark(marked):
        return mark
    doubtful = list(filter(is_number, marked))
    if doubtful and delimiter != "," and (delimiter == ";" or "," in "".join(doubtful)):
        raise ValueError(
            f"A number such as {doubtful[0]!r} may have a decimal mark or a thousands separator. "
            f"Say which is the decimal mark with {option('decimal', ',')} or {option('decimal', '.')}."
        )
    return "."


def _marks_that_fit(cell: str) -> list[str]:
    return [mark for mark in ".," if parse_number(cell, mark) is not None]


def as_floats_if_bare(cells: Any, decimal: str) -> Any:
    """A column of Arrow strings as floats if each is null or a bare number, and otherwise as it is."""
    try:
        return _with_point(cells, decimal).cast(pa.float64())
    except pa.ArrowInvalid:
        return cells


def parse_column(cells: Any, decimal: str, missing: Collection[str]) -> tuple[Floats, Bools]:
    """The values in a column of Arrow strings, and which cells are text. Arrow reads the bare numbers."""
    is_plain = pc.match_substring_regex(cells, _BARE[decimal].pattern).fill_null(True)
    values = as_floats_if_bare(pc.if_else(is_plain, cells, None), decimal).to_numpy().copy()
    rest = cells.filter(pc.invert(is_plain))
    distinct = rest.unique()
    parsed = [
        np.nan if cell in missing or printable(cell) in missing else parse_number(cell, decimal)
        for cell in map(str.strip, distinct.to_pylist())
    ]
    rows, which = ~np.asarray(is_plain), np.asarray(pc.index_in(rest, distinct), dtype=int)
    values[rows] = np.array(parsed, dtype=float)[which]
    text = np.zeros(len(values), bool)
    text[rows] = np.array([value is None for value in parsed], dtype=bool)[which]
    return values, text


def _with_point(cells: Any, decimal: str) -> Any:
    """Under a decimal comma a point separates thousands, which Arrow must not read."""
    return cells if decimal == "." else pc.replace_substring(pc.replace_substring(cells, ".", "_"), ",", ".")
