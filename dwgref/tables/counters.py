"""Numbers that count rows or tell the time, and so are no series."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from dwgref.runtime.arrays import Bools, Floats
from dwgref.tables.column_names import (
    CALENDAR_FIELDS,
    is_unnamed,
    names_only_time,
    names_period,
    names_prompt,
    names_time,
    plain,
    suggests_counter,
)
from dwgref.tables.dates import is_temporal, packed_dates
from dwgref.tables.jitter import without_jitter

LIKELY_YEARS = (1800, 2100)  # where no name says that they are years
_FEWEST_TO_CANCEL = 30  # steps
FIRST_ROWS = 60  # in which a counter shows itself


def step_evenly(first_rows: Floats) -> Bools:
    """For each column, whether more than half of its steps are about the same, and not 0."""
    steps = np.sort(np.diff(first_rows.clip(-1e100, 1e100), axis=0), axis=0)
    usual = steps[len(steps) // 2] if len(steps) else np.nan
    return 2 * (np.abs(steps - usual) < 0.1 * np.abs(usual)).sum(axis=0) > len(steps)


def evenly_stepping(frame: pd.DataFrame) -> list[Hashable]:
    numbers = frame.iloc[:FIRST_ROWS].select_dtypes(np.number, exclude="timedelta")
    return list(numbers.columns[step_evenly(numbers.to_numpy(dtype=float, na_value=np.nan))])


def is_whole(column: pd.Series) -> bool:
    if column.dtype.kind not in "iuf":
        return False
    values = column.to_numpy(dtype=float, na_value=np.nan)
    return bool((np.rint(values) == values).all())


def holds_years(column: pd.Series) -> bool:
    return column.dtype.kind in "iuf" and bool(column.dropna().between(1000, 3000).all())


def is_calendar_field(column: pd.Series) -> bool:
    """A column such as 'month' that holds only the whole numbers that such a field can."""
    top = CALENDAR_FIELDS.get(plain(column.name))
    return top is not None and column.dtype.kind in "iuf" and bool(column.dropna().isin(range(top + 1)).all())


def steps_within(column: pd.Series, trials: pd.Series | None) -> Floats:
    steps = column.diff() if trials is None else column.groupby(trials.to_numpy()).diff()
    return steps.dropna().to_numpy(dtype=float)


def repeated(columns: list[pd.Series | None]) -> float:
    """The share of rows that hold the same as an earlier one."""
    return float(pd.concat(columns, axis=1, ignore_index=True).duplicated().mean())


def counts_time(column: pd.Series, trials: pd.Series | None) -> bool:
    """Whether a numeric column holds years, sample numbers, a saved index or elapsed time."""
    is_named = suggests_counter(column.name)
    values = column.dropna().to_numpy(dtype=float)
    distinct = np.unique(values)
    if len(distinct) < 3 or 2 * len(values) < len(column) or not np.abs(distinct).max() < 1e100:
        return False
    holes = np.diff(distinct) / np.median(np.diff(distinct))
    even = np.mean(holes < 1.25) * np.mean(holes > 0.75)
    steps = steps_within(column.astype(float), trials)
    one_way = max(np.mean(steps >= 0), np.mean(steps <= 0)) if len(steps) else 0
    repeats = repeated([column, trials])
    if (names_time(column.name) or even > 0.85) and trials is None and without_jitter(column) is not None:
        return True
    if names_only_time(column.name):
        return bool(one_way > 0.9 or (even > 0.75 and repeats < 0.6) or packed_dates(column) is not None)
    if len(values) < (3 if is_named else 8):
        return False
    if one_way > 0.9 and packed_dates(column) is not None:
        return True
    if repeats > 0.05:
        return False
    if one_way == 1:
        is_index = is_unnamed(column.name) and np.mean(np.isclose(holes, 1)) > 0.7  # with rows absent
        return bool(even > 0.7 if names_time(column.name) else is_index or _is_steady(holes))
    return bool(even > 0.9 and len(values) >= 12)


def _is_steady(steps: Floats) -> bool:
    """Whether steps of about 1 are nearly all exact, or have errors that cancel, as those of rounding do."""
    errors = steps / steps.mean() - 1
    cancel = len(steps) >= _FEWEST_TO_CANCEL and np.std(errors.cumsum()) < np.std(errors)
    return bool(cancel or np.mean(np.abs(steps - 1) < 1e-3) > 0.9)


def counts_in_runs(column: pd.Series) -> bool:
    """Whether whole numbers rise by one, start again and rise by one, as no measurement does."""
    if not is_whole(column) or len(column) < 12:
        return False
    steps = np.diff(column.to_numpy(dtype=float))
    steps = -steps if np.median(steps) < 0 else steps  # newest first
    rises, restarts = steps[steps > 0], steps[steps <= 0]
    if names_prompt(column.name):
        return len(rises) >= len(restarts) / 2 > 0 and np.mean(rises == 1) > 0.5 and np.mean(steps == 0) < 0.1
    is_sawtooth = len(restarts) > 0 and np.mean(restarts < -1) > 0.9 and len(rises) > 1.9 * len(restarts)
    return bool(is_sawtooth and np.mean(rises == 1) > 0.8)


def is_counter(column: pd.Series, trials: pd.Series | None) -> bool:
    """Whether a column that is not the table's time holds dates, calendar fields or a running count."""
    if is_temporal(column) or is_calendar_field(column):
        return True
    if column.dtype.kind not in "iuf" or len(column) < 3:
        return False
    is_year = names_only_time(column.name) and holds_years(column) and is_whole(column.dropna())
    return is_year or _counts_periods(column) or counts_in_runs(column) or counts_time(column, trials)


def _counts_periods(column: pd.Series) -> bool:
    """Years, or numbers named as days or weeks are, that stay for some rows and then go on by one."""
    may_be_periods = names_period(column.name) or column.between(*LIKELY_YEARS).all()
    return bool(may_be_periods and set(column.diff().dropna()) in ({0, 1}, {0, -1}))
