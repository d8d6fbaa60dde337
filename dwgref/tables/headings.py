"""Where a table starts among its first lines, and what its columns are called."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from dwgref.tables.column_names import names_time
from dwgref.tables.delimited import Rows, Text, extent
from dwgref.tables.numbers import is_missing, is_number, is_text, parse_number

_SAMPLED_ROWS, _SAMPLED_COLUMNS = 40, 100
_FEWEST_SORTED = 7
_DIGIT = re.compile(r"\d")


@dataclass(frozen=True)
class Pattern:
    """What the rows of the body look like.

    Attributes
    ----------
    length, used
        Their usual number of cells, and the columns that hold anything.
    numeric
        Some of the columns of numbers, the fullest first.
    stamped
        Whether each row begins with a number or a time, and not with a label.
    """

    sample: list[list[str]]
    length: int
    used: list[int]
    numeric: list[int]
    stamped: bool

    @classmethod
    def of(cls, head: Rows) -> "Pattern":
        rows = [row for row in head.values() if not is_comment(row)] or list(head.values())
        rows = rows[len(rows) // 2 :: 1 + len(rows) // (2 * _SAMPLED_ROWS)]
        rows = [row for row in rows if any(map(is_number, row))] or rows
        length = Counter(map(len, rows)).most_common(1)[0][0]
        sample = [row for row in rows if len(row) == length]
        columns = {k: cells for k, cells in enumerate(zip(*sample)) if any(cells)}
        probed = list(columns)[:: 1 + len(columns) // _SAMPLED_COLUMNS]
        counts = {k: sum(map(is_number, columns[k])) for k in probed}
        numeric = [k for k in probed if counts[k] > sum(map(is_text, columns[k]))]
        leads = [cell for cell in columns[probed[0]] if not is_missing(cell)]
        n_stamps = sum(not is_wordy(cell) or len(_DIGIT.findall(cell)) > 3 for cell in leads)
        stamped = n_stamps > 0.75 * len(leads)
        return cls(sample, length, list(columns), sorted(numeric, key=lambda k: -counts[k]), stamped)

    def lead(self, row: list[str]) -> str:
        return row[self.used[0]] if len(row) > self.used[0] else ""

    def values(self, row: list[str]) -> list[str]:
        return [row[k] for k in sorted(self.numeric) if k < len(row)]

    def is_wide(self, row: list[str]) -> bool:
        return sum(map(bool, row)) >= max(len(self.used) / 2, min(len(self.used), 2))

    def fits(self, row: list[str]) -> bool:
        """Whether `row` could be one of the body's."""
        lead, values = self.lead(row), self.values(row)
        if is_comment(row) or lead.endswith(":") or 2 * len(row) <= self.length:
            return False
        outlines = (_outline(self.lead(other)) for other in self.sample)
        if self.stamped and is_text(lead) and _outline(lead) not in outlines:
            return False
        if not any(map(is_number, values)):
            return self.stamped and is_text(lead) and not any(map(is_text, values))
        return sum(map(is_number, values)) > sum(map(is_text, values))


def is_comment(row: list[str]) -> bool:
    return row[0].startswith(("#", "%")) and not is_missing(row[0])


def is_wordy(cell: str) -> bool:
    n_digits = len(_DIGIT.findall(cell))
    return (not n_digits or sum(map(str.isalpha, cell)) > n_digits) and is_text(cell)


def _outline(cell: str) -> tuple[bool, bool]:
    """Whether it has a digit, and whether it has a word."""
    return bool(_DIGIT.search(cell)), bool(re.search(r"[^\W\d_TZ]{2}", cell))


def find_heading(text: Text, pattern: Pattern, header: int | None) -> tuple[list[str], list[int], int | None]:
    """The names, the lines that give them, and the body's first line. `header` is a line, or 0 for none."""
    head = text.head
    lines = [line for line in head if line > (header or 0)]
    fits = (all(pattern.fits(head[line]) for line in lines[k : k + 2]) for k in range(len(lines)))
    start = next((line for line, is_start in zip(lines, fits) if is_start), None)
    if header is None:
        stack = _stack_above(head, pattern, start)
        if start and not stack and _names_are_numbers(head[start], pattern):
            stack = {start: head[start]}
        names, used = _names_in(text, stack, pattern) if stack else ([], [])
    else:
        names, used = (_uncommented(head[header], pattern), [header]) if header else ([], [])
    if not used:
        return [], [], start or lines[0]
    below = [line for line in lines if line > used[-1]]
    # Rows of units are passed over, but never one that holds a number.
    first = next((line for line in below if line == start or _holds_values(head[line], pattern)), None)
    if len(names) == pattern.length - 1 == pattern.used[-1]:
        names = ["", *names]  # R writes no name over its row names
    for line in below[: below.index(first) if first else 0]:
        names_index = extent(head[line]) == 1 and not is_comment(head[line])  # as pandas writes it
        if names_index and names_time(head[line][0]):
            names = [head[line][0], *names[1:]]
    return [" ".join(name.split()) for name in names], used, first


def _holds_values(row: list[str], pattern: Pattern) -> bool:
    values = pattern.values(row)
    is_stamp = pattern.stamped and bool(_DIGIT.match(pattern.lead(row))) and not is_wordy(pattern.lead(row))
    return not is_comment(row) and (is_stamp or sum(map(is_number, values)) > sum(map(is_text, values)))


def _uncommented(row: list[str], pattern: Pattern) -> list[str]:
    """NumPy and many loggers write the names as a comment."""
    if row[0] in ("#", "%"):
        return row[len(row) > pattern.length :]
    is_marked = row[0].startswith("# ") or names_time(row[0].lstrip("#%"))
    return [row[0].lstrip("#% "), *row[1:]] if is_marked else row


def _stack_above(head: Rows, pattern: Pattern, start: int | None) -> Rows:
    """The nearest run of lines above the body that could name its columns."""
    above = [line for line in head if line < start] if start else list(head)[:1]
    stack: Rows = {}
    for line in reversed(above):
        row = _uncommented(head[line], pattern)
        room = max(pattern.used[-1] + 1, *map(extent, stack.values())) if stack else pattern.length
        overhangs = extent(row) > room and (line != above[-1] or is_comment(head[line]))
        spans = len(row) >= pattern.used[-1] and not overhangs and any(map(str.isalnum, "".join(row)))
        filled = sum(map(bool, row))
        is_heading = spans and (2 * filled >= len(pattern.used) - 1 and (filled > 1 or len(pattern.used) < 3))
        is_title = row[0].endswith(":") and not pattern.is_wide(row)
        is_remark = is_comment(head[line]) and not names_time(row[0])
        if stack and (line + 1 not in stack or not is_heading or is_title or is_remark):
            break
        if is_heading and not is_title:
            stack = {line: row, **stack}
    return stack


def _names_in(text: Text, stack: Rows, pattern: Pattern) -> tuple[list[str], list[int]]:
    """The row that best tells the columns apart, or all of them together if only that does."""

    def tells_apart(row: list[str]) -> bool:
        names = [row[k] for k in pattern.used[1:] if k < len(row)]
        return all(names) and len(set(names)) == len(names)

    def merit(line: int) -> tuple[bool, int, bool, bool, bool]:
        row, lead = stack[line], pattern.lead(stack[line])
        n_names = (
            0 if lead.endswith(":") else len(set(row[pattern.used[0] + 1 : pattern.used[-1] + 1]) - {""})
        )
        return tells_apart(row), n_names, not any(map(is_number, row)), names_time(lead), bool(lead)

    best, *rivals = (line for line in stack if merit(line) == max(map(merit, stack)))
    for depth in range(2, len(stack) + 1) if not tells_apart(stack[best]) else []:
        spread = [[row[0], *accumulate(row[1:], _as_merged)] for row in list(stack.values())[:depth]]
        joined = [" ".join(dict.fromkeys(parts)).strip() for parts in zip(*spread)]
        if len(joined) > pattern.used[-1] and tells_apart(joined):
            return joined, list(stack)[:depth]
    is_words = not any(map(is_number, stack[best]))
    if rivals and is_words and stack[rivals[0]] != stack[best] and not names_time(pattern.lead(stack[best])):
        raise ValueError(
            f"Both line {best} and line {rivals[0]} could name the columns. If the second holds units, use "
            f"{text.skipping(rivals)}. If the first is a title, use {text.skipping([best])}."
        )
    return stack[best], [best]


def _as_merged(left: str, cell: str) -> str:
    """Of merged cells, only the first holds the text."""
    return cell or left


def _names_are_numbers(row: list[str], pattern: Pattern) -> bool:
    """Whether a first row that looks like data holds names: 0, 1, 2; years; or codes over fractions."""
    cells, body = pattern.values(row), [pattern.values(other) for other in pattern.sample if other is not row]
    if not body or not pattern.numeric:
        return False
    leads = [pattern.lead(other) for other in pattern.sample if other is not row]
    heads_an_index = not pattern.lead(row) and (all(map(is_text, leads)) or _is_sorted(leads))
    if any(map(is_text, cells)) or heads_an_index:
        return len(set(row)) == len(row)
    whole = np.mean([cell.lstrip("-").isdigit() for other in body for cell in other if cell])
    are_codes = all(map(str.isdigit, cells)) and len(set(cells)) == len(cells) > 1 and bool(whole < 0.1)
    counts = any(cells == [str(k + first) for k in range(len(cells))] for first in (0, 1))
    is_count = counts and len(cells) > (3 if whole == 1 else 1)  # small numbers may do so by chance
    return are_codes or is_count or (_is_sorted(cells) and np.mean([*map(_is_sorted, body)]).item() < 0.1)


def _is_sorted(cells: list[str]) -> bool:
    """Whether these numbers all rise or all fall, and are too many to do so by chance."""
    steps = np.diff(np.array([parse_number(cell.replace(",", "."), ".") for cell in cells], dtype=float))
    return len(cells) >= _FEWEST_SORTED and bool((steps > 0).all() or (steps < 0).all())
