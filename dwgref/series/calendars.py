"""Finding the cadence that time stamps follow.

Pandas' own `infer_freq` gives up at the first absent row, and knows neither half months nor opening hours.
"""

import datetime
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from dwgref.runtime.arrays import Bools, Floats
from dwgref.runtime.wording import counted
from dwgref.series.cadence import EVERY_DAY, JITTER, SEMI_MONTHS, Cadence
from dwgref.series.holidays import look_like_holidays
from dwgref.series.stamps import (
    SECONDS_PER_DAY,
    SECONDS_PER_HOUR,
    Dates,
    as_stamps,
    is_dated,
    stated_freq,
    time_of_day,
    usual_step,
    utc_clock,
    wall_clock,
    whole_days,
)

_MONDAY_TO_FRIDAY = "1111100"
_SHORTEST_WEEK = 4  # working days
_SHORTEST_HALF_MONTH, _SHORTEST_MONTH = 12, 26  # days, where a weekend has moved a stamp
_CLOCK_SLACK = 0.1  # of a day, by which daily readings may come early or late
_NEAR_MONTH_END = 4  # days
_RARE = 0.1  # a weekday or an hour with less of the commonest one's rows is not a working one
_MOSTLY = 0.9  # of the stamps follow a monthly rule, where holidays have moved the others
_REGULAR = 0.75  # of the steps are equal, where the rest are gaps
_SAMPLE = 240  # stamps that are tried against each monthly rule
_TELLS_ITS_RATE = 8  # a trial with more steps than this
_CHANCE_RUN = 3  # so many steps in a row can be equal in a monthly or yearly calendar


def infer_cadence(indexes: list[pd.Index]) -> Cadence:
    """The common cadence of the trials' sorted time indexes."""
    if len({(is_dated(index), index.dtype.kind == "m") for index in indexes}) > 1:
        raise ValueError("The trials tell time in different ways: some have dates, and some do not.")
    longest = max(indexes, key=len)
    freq = stated_freq(longest)
    if freq is not None and all(stated_freq(index) == freq for index in indexes):
        indexes = [longest if len(longest) > _TELLS_ITS_RATE else _extended(longest)]
    cadence = Cadence("number" if longest.dtype.kind in "iuf" else "seconds")
    if is_dated(longest) and max(map(len, indexes)) > 1:
        cadence = _calendar(_Dates.of(indexes))
    size = _common_step([np.diff(cadence.positions(index)) for index in indexes])
    if cadence.unit == "months" and cadence.offset is not None:
        per_month = 2 if isinstance(cadence.offset, SEMI_MONTHS) else 1
        return replace(cadence, size=size, offset=cadence.offset * round(size * per_month))
    return replace(cadence, size=size)


def holiday_notes(cadence: Cadence, indexes: list[pd.Index]) -> list[str]:
    """What was taken for holidays. An index with a `freq` leaves nothing to guess."""
    count = sum(len(cadence.holidays(index)) for index in indexes if stated_freq(index) is None)
    if not count:
        return []
    return [f"Took {counted(count, 'working day')} without data for holidays, which are not gaps."]


def _extended(index: Any) -> pd.Index:
    """Enough stamps of a short index's `freq` to show what kind of step it is."""
    make_range = pd.date_range if is_dated(index) else pd.timedelta_range
    return make_range(end=index[-1], periods=2 * _TELLS_ITS_RATE, freq=index.freq, unit=index.unit)


def _common_step(trials: list[Floats]) -> float:
    sizes = [usual_step(steps) for steps in trials if len(steps) > _TELLS_ITS_RATE]
    sizes = sizes or [usual_step(np.concatenate(trials))]
    if max(sizes) > (1 + JITTER) * min(sizes):
        raise ValueError(
            f"The trials are sampled at different rates: steps of {min(sizes):g} and {max(sizes):g}."
        )
    return float(np.median(sizes))


@dataclass(frozen=True, eq=False)
class _Dates:
    """All the trials' stamps end to end, by the `wall` clock and in `utc`."""

    wall: Dates
    utc: Dates
    starts_trial: Bools

    @classmethod
    def of(cls, indexes: list[pd.Index]) -> "_Dates":
        stamps = [as_stamps(index) for index in indexes]
        wall = np.concatenate([wall_clock(index) for index in stamps], dtype="datetime64[us]")
        utc = np.concatenate([utc_clock(index) for index in stamps], dtype="datetime64[us]")
        return cls(wall, utc, np.concatenate([np.arange(len(index)) == 0 for index in stamps]))

    def steps(self, values: Any) -> Any:
        """The differences within trials of `values`, which has an entry for each stamp."""
        return np.diff(values)[~self.starts_trial[1:]]

    def steps_in(self, unit: str) -> Floats:
        """How many whole days or months each step advances."""
        return self.steps(self.wall.astype(f"datetime64[{unit}]")).astype(float)

    def have_holidays(self, weekmask: str) -> bool:
        trials = np.split(whole_days(self.wall), np.flatnonzero(self.starts_trial)[1:])
        return look_like_holidays(trials, weekmask)

    @property
    def weekmask(self) -> str:
        days_since_a_monday = whole_days(self.wall).astype(np.int64) + 3
        counts = np.bincount(days_since_a_monday % 7, minlength=7)
        return "".join("1" if count > _RARE * counts.max() else "0" for count in counts)


def _calendar(dates: _Dates) -> Cadence:
    """The cadence but for its size."""
    steps = dates.steps(dates.wall) / np.timedelta64(1, "D")
    usual = usual_step(steps)
    one_a_day = dates.steps_in("D").all()
    if (
        one_a_day
        and np.quantile(steps, _REGULAR) > _SHORTEST_HALF_MONTH
        and (monthly := _monthly(dates, usual))
    ):
        return monthly
    if usual < 0.9 or not one_a_day or (usual < _SHORTEST_MONTH and abs(usual - round(usual)) > _CLOCK_SLACK):
        return _business_hours(dates, usual) or Cadence("seconds")
    if working_days := _working_days(dates, usual):
        return working_days
    on_a_local_hour, on_a_utc_hour = (np.ptp(time_of_day(stamps)) == 0 for stamps in (dates.wall, dates.utc))
    return Cadence("seconds" if on_a_utc_hour and not on_a_local_hour else "days")


def _working_days(dates: _Dates, usual: float) -> Cadence | None:
    weekmask, days = dates.weekmask, whole_days(dates.wall)
    n_working, calendar_steps = weekmask.count("1"), dates.steps_in("D")
    if not 1 < n_working < 7 or calendar_steps.sum() <= 7:
        return None
    if usual < 1.5 and n_working >= _SHORTEST_WEEK:
        return Cadence("days", weekmask=weekmask, skips_holidays=dates.have_holidays(weekmask))
    working_steps = dates.steps(np.busday_count(days[0], days, weekmask))
    if _regular_share(working_steps) > max(_REGULAR, _regular_share(calendar_steps)):
        return Cadence("days", weekmask=weekmask)
    return None


def _regular_share(steps: Floats) -> float:
    return float(np.mean(steps == usual_step(steps)))


def _monthly(dates: _Dates, usual: float) -> Cadence | None:
    steps = dates.steps_in("D")
    if len(steps) > _CHANCE_RUN and not (steps % steps.min()).any():
        return None  # every four weeks, say
    stamps = pd.DatetimeIndex(np.unique(whole_days(dates.wall))[-_SAMPLE:])
    once_a_month = usual > _SHORTEST_MONTH and bool(dates.steps_in("M").all())
    shares = {
        Cadence("months", offset=offset): np.mean([offset.is_on_offset(stamp) for stamp in stamps])
        for offset in _monthly_offsets(stamps, once_a_month)
    }
    if once_a_month:
        on_fixed_days = {
            Cadence("months", month_day=day): np.mean(stamps.day == np.minimum(day, stamps.days_in_month))
            for day in (31, int(np.median(stamps.day)))
        }
        shares = on_fixed_days | shares  # first, so that they win a tie
    best = max(shares, key=shares.__getitem__, default=None)
    if best is not None and shares[best] >= _MOSTLY:
        return best
    if once_a_month and (steps % 7).any():
        at_end = (stamps.days_in_month - stamps.day).max() <= _NEAR_MONTH_END
        return Cadence("months", month_day=31 if at_end else int(np.median(stamps.day)))
    return None


def _monthly_offsets(stamps: pd.DatetimeIndex, once_a_month: bool) -> list[Any]:
    """The rules worth trying."""
    offsets = []
    if once_a_month:
        weekday, week = _commonest(stamps.day_of_week), _commonest((stamps.day - 1) // 7)
        offsets += [pd.offsets.BMonthEnd(), pd.offsets.BMonthBegin()]
        offsets.append(pd.offsets.LastWeekOfMonth(weekday=weekday))
        if week < 4:
            offsets.append(pd.offsets.WeekOfMonth(week=week, weekday=weekday))
    inner_days = stamps.day[(stamps.day > 1) & (stamps.day < 28)]
    if 0 < len(inner_days) < _REGULAR * len(stamps):
        offsets += [semi_month(day_of_month=_commonest(inner_days)) for semi_month in SEMI_MONTHS]
    return offsets


def _commonest(values: Any) -> int:
    return int(np.bincount(values).argmax())


def _business_hours(dates: _Dates, usual: float) -> Cadence | None:
    """Whole hours, in the same parts of each working day."""
    hours_per_step, rest = divmod(round(usual * SECONDS_PER_DAY), SECONDS_PER_HOUR)
    if rest or not 0 < hours_per_step < 24 or not dates.steps_in("D").any():
        return None
    hours, past_the_hour = np.divmod(time_of_day(dates.wall), SECONDS_PER_HOUR)
    weekmask = dates.weekmask
    if weekmask.endswith("00") and np.ptp(dates.wall) < np.timedelta64(7, "D"):
        weekmask = _MONDAY_TO_FRIDAY  # too short to have shown each day
    if weekmask == EVERY_DAY or weekmask.count("1") < _SHORTEST_WEEK or np.ptp(past_the_hour):
        return None
    minute = int(past_the_hour[0] // 60)
    opens, closes = _opening_hours(hours.astype(int), hours_per_step)
    hours_open, runs_past_midnight = sum(closes) - sum(opens), closes[-1] + minute / 60 > 24
    if hours_open <= hours_per_step or closes[-1] - opens[0] == 24 or runs_past_midnight:
        return None
    start, end = ([datetime.time(hour % 24, minute) for hour in part] for part in (opens, closes))
    offset = pd.offsets.BusinessHour(hours_per_step, start=start, end=end)
    if weekmask != _MONDAY_TO_FRIDAY:
        offset = pd.offsets.CustomBusinessHour(hours_per_step, weekmask=weekmask, start=start, end=end)
    cadence = Cadence(
        "seconds", weekmask=weekmask, offset=offset, skips_holidays=dates.have_holidays(weekmask)
    )
    seconds = replace(cadence, skips_holidays=False).positions(pd.DatetimeIndex(dates.wall))
    overnight = dates.steps(seconds)[dates.steps_in("D") > 0]
    return cadence if np.median(overnight) == hours_per_step * SECONDS_PER_HOUR else None


def _opening_hours(hours: Any, hours_per_step: int) -> tuple[list[int], list[int]]:
    """When each session of the day opens, and when it closes."""
    counts = np.bincount(hours)
    stamped = np.flatnonzero(counts > _RARE * counts.max())
    hours_per_stamp = np.gcd.reduce([hours_per_step, *np.diff(stamped)])
    is_open = np.isin(np.arange(48), stamped[:, None] + np.arange(hours_per_stamp))
    changes = np.flatnonzero(np.diff(is_open, prepend=False)).tolist()
    return changes[::2], changes[1::2]
