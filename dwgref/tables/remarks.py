"""The rows of a file's body that are no data: blanks, remarks, repeated headings and further tables."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow.compute as pc

from dwgref.runtime.arrays import Bools
from dwgref.runtime.wording import counted, listing, option
from dwgref.tables.body import Body, trimmed
from dwgref.tables.delimited import Rows, Text
from dwgref.tables.headings import Pattern, is_comment, is_wordy
from dwgref.tables.numbers import is_number, is_text

_NUMERAL = r"^[^\pL\d]*\d"  # a digit before any letter
_SHORTEST_DATE = 4  # characters


@dataclass(frozen=True, eq=False)
class Remarks:
    """The `doubtful` rows of the `body` by position, and which of them are `blank` or `prose`."""

    body: Body
    pattern: Pattern
    names: list[str]
    doubtful: Rows
    blank: set[int]
    prose: set[int]

    @classmethod
    def of(cls, body: Body, pattern: Pattern, names: list[str]) -> "Remarks":
        """Only the rows that lack a number where most have one need a look."""
        probe = pattern.numeric[0] if pattern.numeric else 0
        if probe in body.texts:
            lacks_number = ~_matching(body.texts[probe], _NUMERAL)
        else:
            lacks_number = np.isnan(body.numbers[body.numeric.index(probe)])
        is_doubtful = lacks_number | _matching(body.texts[0], "^[#%]") | (body.lengths != pattern.length)
        is_doubtful[-1] = True
        rows = dict(zip(np.flatnonzero(is_doubtful).tolist(), body.only(is_doubtful).as_cells()))
        blank = {k for k, row in rows.items() if not any(row) and body.lengths[k] <= len(row)}
        prose = {k for k, row in rows.items() if k not in blank and _is_prose(row, pattern)}
        return cls(body, pattern, names, rows, blank, prose)

    def rows_of_data(self, text: Text, titles: list[int], notes: list[str]) -> Bools:
        """`titles` are the lines above the body that were left out, which the notes name too."""
        lines = self.body.lines
        stop = end = next(filter(self._heads_another_table, sorted(self.prose)), len(lines))
        if end < len(lines):
            notes.append(
                f"Read only the first table. Another starts in line {lines[end]}: "
                f"for that one, use {option('header', int(lines[end]))}."
            )
        while stop - 1 in self.blank or stop - 1 in self.prose:
            stop -= 1
        if not stop:
            raise ValueError("It has a header but no rows of numbers.")
        comments = {k for k in self.prose if is_comment(self.doubtful[k])}
        if inside := [k for k in sorted(self.prose - comments) if k < stop and self._interrupts(k)]:
            words = next(filter(None, self.doubtful[inside[0]]), "")
            raise ValueError(
                f"In line {lines[inside[0]]}, {words!r} stands among the data. "
                f"Leave out such headings and remarks with {text.skipping(lines[inside])}."
            )
        around = titles + [int(lines[k]) for k in sorted(self.prose) if k in comments or stop <= k < end]
        if around:
            notes.append(
                f"Left out {counted(len(around), 'line')} of titles or remarks (line {listing(around)})."
            )
        if n_blank := sum(k < stop and lines[k] not in text.skipped for k in self.blank):
            notes.append(f"Left out {counted(n_blank, 'blank row')}.")
        is_data = np.arange(len(lines)) < stop
        is_data[list(self.blank | comments)] = False
        return is_data

    def _is_heading_again(self, k: int) -> bool:
        cells = self.doubtful[k][: len(self.names)]
        return bool(self.names) and list(map(str.casefold, cells)) == list(map(str.casefold, self.names))

    def _interrupts(self, k: int) -> bool:
        """A label without values is data, and so may be a row of one word that means missing."""
        return self._is_heading_again(k) or (self.pattern.stamped and len(set(self.doubtful[k])) > 1)

    def _heads_another_table(self, k: int) -> bool:
        row = self.doubtful[k]
        is_heading = (
            sum(map(bool, row)) > 1 and any(map(is_text, self.pattern.values(row))) and not is_comment(row)
        )
        has_data_below = k + 1 < len(self.body.lines) and not self._is_no_data(k + 1)
        if not is_heading or not has_data_below:
            return False
        return self._dates_start_again(k) if self._is_heading_again(k) else self._is_no_data(k - 1)

    def _is_no_data(self, k: int) -> bool:
        return k in self.blank or k in self.prose

    def _dates_start_again(self, k: int) -> bool:
        """Dates that go on are the table's next page, and a count that starts again is its next trial."""
        *earlier, _, following = (
            trimmed(self.body.texts[self.pattern.used[0]][: k + 2]).fill_null("").to_pylist()
        )
        earlier = list(filter(None, earlier))
        is_dated = bool(earlier) and len(earlier[0]) >= _SHORTEST_DATE and len(set(earlier)) == len(earlier)
        return is_dated and (following in earlier or len(following) < len(earlier[0]))


def _matching(cells: Any, pattern: str) -> Bools:
    return np.asarray(pc.match_substring_regex(cells, pattern).fill_null(False))


def _is_prose(row: list[str], pattern: Pattern) -> bool:
    """Words and no values. A row whose only cells lie beyond the table counts too."""
    first = next(filter(None, row), None)
    if first is None:
        return True
    if is_comment(row):
        return pattern.stamped or not pattern.fits(["", *row[1:]])  # "#1" may be a label
    is_aside = pattern.stamped and not pattern.is_wide(row)
    return is_wordy(first) and not pattern.fits(row) and (is_aside or not any(map(is_number, row)))
