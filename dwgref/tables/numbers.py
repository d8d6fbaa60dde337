"""Numbers as people write them."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from dwgref.runtime.arrays import Floats

MISSING = frozenset(
    [
        "",
        "na",
        "n/a",
        "n.a.",
        "n.a",
        "nan",
        "-nan",
        "nat",
        "null",
        "none",
        "nil",
        "missing",
        "nd",
        "n.d.",
        "<na>",
    ]
    + ["#n/a", "#na", "#div/0!", "#value!", "#num!", "#ref!", "#null!", "#nv", "\\n"]
    + [".", "..", "...", "-", "--", "---", "–", "—", "?", ":"]
)
_TRUTH = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}
_DECORATION = re.compile(r"^'|[$€£¥₹]|(?<=\d)[\s'’](?=\d{3}(?!\d))")
_WRITTEN = {
    mark: re.compile(
        rf"[-+]?(\d*|[1-9]\d{{0,2}}(\{other}\d{{2,3}})*\{other}\d{{3}})(\{mark}\d*)?([eE][-+]?\d+)?"
    )
    for mark, other in (".,", ",.")
}


def is_missing(cell: str) -> bool:
    return cell.casefold() in MISSING


def parse_number(cell: str, decimal: str) -> float | None:
    """The value of a cell whose decimal mark is `decimal`, NaN if it is missing, or None if it is text."""
    if is_missing(cell):
        return np.nan
    if cell.casefold() in _TRUTH:
        return _TRUTH[cell.casefold()]
    text, factor = _DECORATION.sub("", cell.replace("−", "-")).strip(), 1.0
    if text.startswith("(") and text.endswith(")"):  # an accountant's minus
        text = "-" + text[1:-1].strip()
    if text.endswith("%"):
        text, factor = text[:-1].strip(), 0.01
    if text.endswith("-"):
        text = "-" + text[:-1]
    if not (_WRITTEN[decimal].fullmatch(text) or text.casefold().lstrip("+-") in ("inf", "infinity")):
        return None
    try:
        return factor * float(text.replace("," if decimal == "." else ".", "").replace(",", "."))
    except ValueError:
        return None


def is_number(cell: str) -> bool:
    """Whether the cell is a number under either decimal mark."""
    return not is_missing(cell) and (
        parse_number(cell, ".") is not None or parse_number(cell, ",") is not None
    )


def decimal_evidence(cells: Iterable[str]) -> tuple[str | None, list[str]]:
    """The decimal mark that most cells demand, if any does, and the cells that read two ways."""
    votes, doubtful = {".": 0, ",": 0}, []
    for cell in cells:
        if "," in cell or "." in cell:
            point, comma = parse_number(cell, "."), parse_number(cell, ",")
            if (point is None) != (comma is None):
                votes["." if comma is None else ","] += 1
            elif point is not None and not is_missing(cell):
                doubtful.append(cell)
    return (max(votes, key=votes.__getitem__) if any(votes.values()) else None), doubtful


def parse_column(cells: Sequence[str], decimal: str) -> tuple[Floats, list[int]]:
    """A column's values, and the positions of the cells that are text."""
    if decimal == "." and not any("_" in cell for cell in cells):
        try:
            return np.array(cells, dtype=float), []
        except ValueError:
            pass
    known = {cell: parse_number(cell, decimal) for cell in set(cells)}
    parsed = [known[cell] for cell in cells]
    return np.array(parsed, dtype=float), [row for row, value in enumerate(parsed) if value is None]
