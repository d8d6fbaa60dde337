"""Rows that are no observations: those with a mistyped date, and the empty ones of holidays."""

import numpy as np
import pandas as pd

from dwgref.runtime.arrays import Bools
from dwgref.runtime.wording import counted, listing
from dwgref.series.cadence import EVERY_DAY, Cadence
from dwgref.series.calendars import infer_cadence
from dwgref.series.stamps import SECONDS_PER_DAY, elapsed, is_dated, stated_freq, usual_step

_FEW = 3  # more rows than this at one end are a sample of their own
_ROWS_PER_STRAY = 8
_FAR_IN_STEPS = 30
_FAR_IN_GAPS = 3  # times the widest among the other rows
_FAR_IN_SPANS = 0.5  # of the other rows
_LONG_WEEKEND = 5 * SECONDS_PER_DAY  # which a recording may skip before its last rows,
_SPANS_PER_BREAK = 20  # unless it is that much shorter itself
_ALMOST_A_YEAR = 300 * SECONDS_PER_DAY  # which is far however long the span


def without_far_dates(trials: list[pd.DataFrame], notes: list[str]) -> list[pd.DataFrame]:
    """Leave out the few rows at either end of a sorted trial that lie far from all the rest."""
    kept, strays = [], []
    for trial in trials:
        first, end = _main_body(trial.index)
        if end - first < len(trial):
            strays += [*trial.index[:first].astype(str), *trial.index[end:].astype(str)]
            trial = trial.iloc[first:end]
        kept.append(trial)
    if strays:
        notes.append(
            f"Left out {counted(len(strays), 'row')} at {listing(dict.fromkeys(strays))}: "
            "a time so far from all the others is probably mistyped."
        )
    return kept


def _main_body(index: pd.Index) -> tuple[int, int]:
    few = min(_FEW, len(index) // _ROWS_PER_STRAY)
    if not few or isinstance(index, pd.RangeIndex) or stated_freq(index) is not None:
        return 0, len(index)
    gaps = np.diff(elapsed(index))
    inner = gaps[few:-few]
    far = max(
        _far_for(inner.sum(), is_dated(index)), _FAR_IN_STEPS * usual_step(inner), _FAR_IN_GAPS * inner.max()
    )
    early, late = (np.flatnonzero(outer[:few] > far).max(initial=-1) + 1 for outer in (gaps, gaps[::-1]))
    return int(early), len(index) - int(late)


def _far_for(span: float, dated: bool) -> float:
    """The least distance that is far from rows of this span."""
    if not dated:
        return _FAR_IN_SPANS * span
    a_break = min(_LONG_WEEKEND, _SPANS_PER_BREAK * span)
    return float(np.clip(_FAR_IN_SPANS * span, a_break, _ALMOST_A_YEAR))


def without_closed_days(trials: list[pd.DataFrame], is_series: Bools) -> list[pd.DataFrame]:
    """Leave out the rows in which every series is missing, if they are holidays or weekends."""
    if not all(is_dated(trial.index) and not _lists_holidays(trial.index) for trial in trials):
        return trials
    filled = [_filled_rows(trial, is_series) for trial in trials]
    if all(rows.all() for rows in filled) or not all(rows.any() for rows in filled):
        return trials
    try:
        with_them = infer_cadence([trial.index for trial in trials])
        without = infer_cadence([trial.index[rows] for trial, rows in zip(trials, filled)])
    except ValueError:  # they are no calendar's; any fault of the whole is reported later
        return trials
    empty_weekends = with_them.weekmask == EVERY_DAY and _is_working_week(without)
    if without.step_in_days == with_them.step_in_days and (without.skips_holidays or empty_weekends):
        return [trial[rows] for trial, rows in zip(trials, filled)]
    return trials


def _filled_rows(trial: pd.DataFrame, is_series: Bools) -> Bools:
    values = trial.to_numpy()
    empty = np.isnan(values[:, is_series.argmax()])  # only these need a closer look
    empty[empty] = np.isnan(values[empty][:, is_series]).all(axis=1)
    return ~empty


def _lists_holidays(index: pd.Index) -> bool:
    calendar = getattr(stated_freq(index), "calendar", None)
    return calendar is not None and len(calendar.holidays) > 0


def _is_working_week(cadence: Cadence) -> bool:
    return cadence.unit == "days" and cadence.weekmask.count("0") in (1, 2)
