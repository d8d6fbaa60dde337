"""Tables whose time runs along the columns."""

import calendar
import re
from collections.abc import Hashable

import numpy as np
import pandas as pd

from dwgref.runtime.arrays import Floats
from dwgref.runtime.wording import listing, option
from dwgref.tables.column_names import suggests_counter
from dwgref.tables.counters import counts_time, holds_years
from dwgref.tables.dates import is_temporal, packed_dates, parse_times
from dwgref.tables.draft import Draft
from dwgref.tables.frames import joined_labels, only_counts

_FEWEST_TIMES = 8
_DECORATED = re.compile(r"^(?:X|Y|YR|F)(?=\d)|\s*\[YR\d+\]$")  # as R and the World Bank write years
_NUMBERED = re.compile(r"([^\d-]{0,7})-?\d+(?:\.\d+)?(\D{0,4})")
_UNNAMED = re.compile(r"(column |V)?-?\d+(\.\d+)?")
_MONTHS = {name.casefold() for name in calendar.month_abbr if name}
_SAMPLED_TRIALS, _SAMPLED_ROWS, _SAMPLED_COLUMNS = 200, 200, 2000
_TOO_FEW_ROWS = 20  # for hundreds of series


def may_be_times(names: pd.Index) -> bool:
    """A quick first test: a date or a year has four digits at least, as in 1/2/21, or names its month."""
    if len(names) < _FEWEST_TIMES or isinstance(names, pd.RangeIndex):
        return False
    name = str(names[len(names) // 2])
    return sum(map(str.isdigit, name)) > 3 or name[:3].casefold() in _MONTHS


def heading_times(draft: Draft, dayfirst: bool | None) -> pd.Series | None:
    """The dates or years that head most of the columns, by column; or None."""
    names = draft.frame.columns.difference(draft.from_index, sort=False)
    if not may_be_times(names):
        return None
    text = pd.Series([_DECORATED.sub("", str(name)) for name in names], names, name="time")
    numbers = pd.to_numeric(text, errors="coerce").dropna()
    if 2 * len(numbers) > len(text):
        are_years = (
            holds_years(numbers) and numbers.max() < 2200 and numbers.diff().abs().median() in (1, 2, 5, 10)
        )
        times = numbers if are_years else packed_dates(numbers)
    else:
        times = parse_times(text, dayfirst)
    times = None if times is None else times.dropna()
    is_ordered = times is not None and (times.is_monotonic_increasing or times.is_monotonic_decreasing)
    return times if is_ordered else None


def has_time_down(draft: Draft) -> bool:
    """Whether a column gives the rows times, so that the headings are names whatever they look like."""
    return any(
        is_temporal(column) or (suggests_counter(name) and holds_years(column) and counts_time(column, None))
        for name, column in draft.frame.iloc[:, :_FEWEST_TIMES].items()
    )


def turned(draft: Draft, times: pd.Series | None) -> Draft:
    """A row for each of the `times`, or else for each column of numbers. The others name the series."""
    frame = draft.frame
    if times is None:
        labels = [name for name in frame.columns if draft.is_text(name) or name in draft.from_index]
        steps = frame.columns.difference(labels, sort=False)
        numbers = pd.to_numeric(steps.astype(str).str.replace(",", "."), errors="coerce")
        are_times = not isinstance(steps, pd.RangeIndex) and not numbers.hasnans
        index = pd.Index(numbers, name="time") if are_times else pd.RangeIndex(len(steps))
    else:
        steps, index = times.index, pd.Index(times)
        labels = list(frame.columns.difference(steps, sort=False))
    if steps.empty:
        raise ValueError("No column holds numbers.")
    values = draft.numbers(list(steps))
    names = _series_names(draft, labels)
    result = Draft.open(pd.DataFrame(values.to_numpy().T, index, names))
    result.notes = [*draft.notes, "Turned the table, since time runs along its columns."]
    return result


def _series_names(draft: Draft, labels: list[Hashable]) -> pd.Index:
    """From the first column that tells the rows apart, or else from all that differ between rows."""
    texts = [name for name in labels if draft.is_text(name)] or labels
    varying = [name for name in texts if draft.frame[name].nunique(dropna=False) > 1] or texts
    alone = [name for name in varying if draft.frame[name].is_unique and not draft.frame[name].hasnans]
    used = alone[:1] or varying
    draft.leave_out([name for name in labels if name not in used], "no time heads them")
    return joined_labels(draft.frame[used]) if used else pd.RangeIndex(len(draft.frame))


def refuse_numbered_headings(draft: Draft) -> None:
    """Rows with labels under headings such as 0, 10, 20 or t1, t2, t3, and no time among the columns."""
    labels = [name for name in draft.frame.columns if draft.is_text(name)]
    forms = [_NUMBERED.fullmatch(str(name)) for name in draft.frame.columns if name not in labels]
    are_numbered = len(forms) > 2 and all(forms) and len({form.groups() for form in forms if form}) == 1
    if labels and are_numbered and draft.frame[labels[0]].is_unique:
        raise ValueError(
            f"Column {labels[0]!r} labels the rows, and the other columns are numbered. "
            f"If each row is a series, use {option('transpose', True)}. "
            f"If the rows are time, use {option('exclude', [*draft.excluded, *labels])}."
        )


def refuse_folded_series(names: pd.Index) -> None:
    if {str(name)[:3].casefold() for name in names} >= _MONTHS:
        raise ValueError(
            f"The columns {listing(names, 3)} are months, so the table is one series with a row a year. "
            "A network needs a column for each of several series, and a row for each time."
        )


def doubt_channels_first(tables: list[pd.DataFrame]) -> list[str]:
    """Refuse unlabelled trials that are wider than long, if their values suggest that each row is a series.

    Where they suggest nothing, so few rows are refused too, and with more the result is a note.
    """
    n_rows, n_columns = max(map(len, tables)), tables[0].shape[1]
    if n_rows < 2 or n_columns <= max(n_rows, _FEWEST_TIMES) or not only_counts(tables[0].index):
        return []
    if not all(_UNNAMED.fullmatch(str(name)) for name in tables[0].columns):
        return []
    sample = [table.to_numpy()[:_SAMPLED_ROWS, :_SAMPLED_COLUMNS] for table in tables[:_SAMPLED_TRIALS]]
    down = np.mean([_persistence(values) for values in sample])
    along = np.mean([_persistence(values.T) for values in sample])
    clear = max(0.1, 4 / np.sqrt(sum(values.size for values in sample)))
    is_undecided = n_columns > n_rows**2 and down < along + clear
    runs_along = along > down + clear and (along > 2 * down or n_columns > 5 * n_rows)
    doubt = (
        f"The table has {n_rows:,} rows and {n_columns:,} columns, and time may run along the columns. "
        f"If each row is a series, use {option('transpose', True)}."
    )
    if runs_along or (is_undecided and n_rows <= _TOO_FEW_ROWS):
        raise ValueError(f"{doubt} If the rows are time, use {option('transpose', False)}.")
    return [doubt] if is_undecided else []


def _persistence(values: Floats) -> float:
    """The average correlation of each row with the next, if each column were a series."""
    ranks = pd.DataFrame(values).rank()  # which cannot overflow
    series = (ranks - ranks.mean()).fillna(0).to_numpy()
    bias = 1 / len(series)  # from taking out the mean
    return float((series[1:] * series[:-1]).sum() / max((series**2).sum(), 1) + bias)
