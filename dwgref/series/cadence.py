"""How far apart the rows are meant to be, so that a longer step is known for a gap."""

import datetime
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from dwgref.runtime.arrays import Floats, Ints
from dwgref.runtime.wording import counted, option
from dwgref.series.holidays import closed_days
from dwgref.series.stamps import DAYS_PER_YEAR as DAYS_PER_YEAR
from dwgref.series.stamps import (
    SECONDS_PER_DAY,
    SECONDS_PER_HOUR,
    TICKS_PER_SECOND,
    Dates,
    as_stamps,
    elapsed,
    stated_freq,
    time_of_day,
    wall_clock,
    whole_days,
)

EVERY_DAY = "1111111"
JITTER = 0.3  # of a step
SEMI_MONTHS = (pd.offsets.SemiMonthBegin, pd.offsets.SemiMonthEnd)
_LONGEST_GAP = 2**40  # steps, so that the clock cannot overflow
_DAYS_IN = {"number": np.nan, "seconds": 1 / SECONDS_PER_DAY, "days": 1, "months": DAYS_PER_YEAR / 12}
_LAST_DAY = (datetime.date.max - datetime.date(1970, 1, 1)).days  # pandas' calendars are Python's
_MOST_TICKS = np.iinfo(np.int64).max


@dataclass(frozen=True)
class Cadence:
    """One step of time: `size` of `unit`. An index with a `freq` follows that instead, and has no gaps.

    Attributes
    ----------
    weekmask
        The working days, from Monday.
    month_day
        The day that monthly stamps fall on, with 31 for the last.
    offset
        Pandas' rule for stamps that those two cannot place, such as third Fridays or business hours.
    skips_holidays
        Whether working days that are absent for a short while were holidays, and so count for no time.
    """

    unit: Literal["number", "seconds", "days", "months"]
    size: float = 1
    weekmask: str = EVERY_DAY
    month_day: int = 1
    offset: Any = None
    skips_holidays: bool = False

    @property
    def step_in_days(self) -> float:
        """NaN where time is only a number."""
        return self.size * _DAYS_IN[self.unit]

    @property
    def steps_per_working_day(self) -> float:
        return self._seconds_open(np.inf) / SECONDS_PER_DAY / self.step_in_days

    @property
    def steps_per_day(self) -> float:
        """On average over a week without holidays."""
        return self.steps_per_working_day * self.weekmask.count("1") / len(self.weekmask)

    def holidays(self, index: pd.Index) -> Dates:
        """The holidays between the stamps of `index`."""
        if not self.skips_holidays:
            return np.array([], "datetime64[D]")
        return closed_days(whole_days(wall_clock(index)), self.weekmask)

    def positions(self, index: pd.Index) -> Floats:
        """Each stamp in `unit`, counted from the first and over working time only."""
        if self.unit == "months":
            months = self._months(index)
            return months - months[0]
        if self.unit != "days" and self.offset is None:
            return elapsed(index)
        dates = wall_clock(index)
        days = whole_days(dates)
        working_days = np.busday_count(days[0], days, self.weekmask, self.holidays(index))
        if self.unit == "days":
            is_extra = ~np.is_busday(days, self.weekmask)  # a rare session on a weekend is a step too
            return (working_days + np.cumsum(is_extra) - is_extra).astype(float)
        seconds = working_days * self._seconds_open(np.inf) + self._seconds_open(time_of_day(dates))
        return seconds - seconds[0]

    def clock(self, index: pd.Index) -> Ints:
        """Each row's step number. Rows that are not one step apart differ by more than 1."""
        if stated_freq(index) is not None:
            return np.arange(len(index))
        steps = np.diff(self.positions(index)) / self.size
        whole = np.minimum(np.rint(steps), _LONGEST_GAP)
        uneven = (whole < 1) | ((np.abs(steps - whole) > JITTER) & (steps < 4))
        if uneven.sum() > max(2, 0.1 * len(steps)):
            at = int(uneven.argmax())
            raise ValueError(
                f"The rows are not evenly spaced in time: {index[at]} is followed by {index[at + 1]}, and "
                f"{uneven.mean():.0%} of the steps are off the grid. Resample the data, or take the rows as "
                f"evenly spaced with {option('time', False)}."
            )
        whole[uneven] = np.maximum(whole[uneven], 2)
        return np.concatenate([[0], np.cumsum(whole)]).astype(np.int64)

    def days(self, index: pd.Index, local: bool) -> Floats:
        """Days since 1970 by the wall clock or in UTC, with all months equally long in monthly data."""
        if self.unit == "months":
            return self._months(index) / 12 * DAYS_PER_YEAR
        stamps = as_stamps(index)
        by_wall_clock = isinstance(stamps, pd.DatetimeIndex) and (local or self.unit == "days")
        ticks = wall_clock(stamps).view(np.int64) if by_wall_clock else stamps.asi8
        return ticks / float(TICKS_PER_SECOND[stamps.unit] * SECONDS_PER_DAY)

    def after(self, index: pd.Index, steps: int, *, row: int = -1, skip: int = 0) -> pd.Index:
        """The `steps` stamps that follow that `row` of `index`, once `skip` have passed.

        They pass over the holidays that the rest of `index` shows.
        """
        if isinstance(index, pd.PeriodIndex):
            return self.after(as_stamps(index), steps, row=row, skip=skip).to_period(index.freq)
        known, counts = index[row:], skip + np.arange(1, steps + 1)
        if self.unit == "number":
            size = int(self.size) if float(self.size).is_integer() else self.size
            return pd.Index(known[:1].item() + counts * size, name=index.name)
        try:
            self._check_reach(known[:1], skip + steps)
            return self._following(known, counts).rename(index.name)
        except (OverflowError, pd.errors.OutOfBoundsDatetime, pd.errors.OutOfBoundsTimedelta):
            limit = "2262 in nanoseconds" if index.unit == "ns" else "9999"
            raise ValueError(
                f"{counted(skip + steps, 'step')} from {known[0]} would run past the last date that pandas "
                f"can hold, which is in the year {limit}. Ask for fewer steps."
            ) from None

    def _check_reach(self, start: Any, steps: int) -> None:
        """By the average step, since NumPy overflows in silence and pandas only on getting there."""
        last_day = _MOST_TICKS / TICKS_PER_SECOND[start.unit] / SECONDS_PER_DAY
        if isinstance(start, pd.DatetimeIndex):
            last_day = min(last_day, _LAST_DAY)
        if self.days(start, local=False)[0] + steps / self.steps_per_day > last_day:
            raise OverflowError

    def _following(self, known: Any, counts: Ints) -> pd.Index:
        freq = known.freq
        if isinstance(known, pd.TimedeltaIndex) or (freq is None and self._is_elapsed_time):
            return _ticking(known, counts, self.size)
        if freq is not None and self._ignores_clock_changes(freq):
            return _by_offset(known[0], freq, counts)
        start = known[:1].tz_localize(None)
        if freq is not None:
            stamps = _by_offset(start[0], freq, counts)
        elif self.offset is not None:
            stamps = self._by_own_offset(start[0], counts, self.holidays(known))
        else:
            days = self._later_days(whole_days(start.to_numpy()), counts, self.holidays(known))
            stamps = pd.DatetimeIndex(days).as_unit(known.unit) + (start[0] - start[0].normalize())
        if known.tz is None:
            return stamps
        return stamps.tz_localize(known.tz, np.ones(len(stamps), bool), nonexistent="shift_forward")

    @property
    def _is_elapsed_time(self) -> bool:
        return self.unit == "seconds" and self.offset is None

    def _ignores_clock_changes(self, freq: Any) -> bool:
        if isinstance(freq, pd.offsets.Day | pd.offsets.BusinessHour):
            return False
        return isinstance(freq, pd.offsets.Tick) or self._is_elapsed_time

    def _by_own_offset(self, start: pd.Timestamp, counts: Ints, holidays: Dates) -> pd.Index:
        offset = self.offset
        if len(holidays):
            offset = pd.offsets.CustomBusinessHour(
                offset.n, weekmask=self.weekmask, holidays=list(holidays), start=offset.start, end=offset.end
            )
        elif self.unit == "months" and not offset.is_on_offset(start):  # a holiday has moved it
            start = offset.rollforward(start.replace(day=1))
        return _by_offset(start, offset, counts)

    def _later_days(self, day: Dates, counts: Ints, holidays: Dates) -> Dates:
        units = np.rint(counts * self.size).astype(np.int64)
        if self.unit == "days":
            return np.busday_offset(day, units, "backward", self.weekmask, holidays)
        months = day.astype("datetime64[M]") + units
        return np.minimum(whole_days(months) + self.month_day - 1, whole_days(months + 1) - 1)

    def _months(self, index: pd.Index) -> Floats:
        """Since 1970, with a half for the later stamp of a month that has two."""
        dates = wall_clock(index)
        months = dates.astype("datetime64[M]")
        if not isinstance(self.offset, SEMI_MONTHS):
            return months.astype(float)
        day = (whole_days(dates) - whole_days(months)).astype(int) + 1
        middle = self.offset.day_of_month
        is_later = day >= middle if isinstance(self.offset, pd.offsets.SemiMonthBegin) else day > middle
        return months.astype(float) + is_later / 2

    def _seconds_open(self, until: Any) -> Any:
        """The working time from midnight `until` so many seconds later."""
        hours = [(0, SECONDS_PER_DAY)]
        if isinstance(self.offset, pd.offsets.BusinessHour):
            hours = [(_seconds(a), _seconds(b)) for a, b in zip(self.offset.start, self.offset.end)]
        return sum(np.clip(until - opens, 0, (closes or SECONDS_PER_DAY) - opens) for opens, closes in hours)


def _seconds(time: datetime.time) -> int:
    return SECONDS_PER_HOUR * time.hour + 60 * time.minute


def _by_offset(start: pd.Timestamp, offset: Any, counts: Ints) -> pd.Index:
    first = start + offset * int(counts[0])
    stamps = pd.date_range(first, periods=len(counts), freq=offset, unit=start.unit)
    if len(stamps) < len(counts) or stamps[-1] < start:
        raise OverflowError
    return stamps


def _ticking(known: Any, counts: Ints, seconds: float) -> pd.Index:
    """Equal steps of elapsed time, in a finer resolution than that of `known` only if they need one."""
    units = list(TICKS_PER_SECOND)
    for unit in units[units.index(known.unit) :]:
        ticks = seconds * TICKS_PER_SECOND[unit]
        if np.isclose(ticks, round(ticks), rtol=1e-12, atol=0):
            break
    durations = np.rint(counts * ticks).astype(np.int64).astype(f"timedelta64[{unit}]")
    return known[0] + pd.TimedeltaIndex(durations)
