"""How far apart the rows are meant to be, so that a longer step is known for a gap."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from dwgref.runtime.arrays import Floats, Ints
from dwgref.runtime.wording import option

DAYS_PER_YEAR = 365.2425
_EVERY_DAY = "1111111"
_JITTER = 0.3  # of a step


@dataclass(frozen=True)
class Cadence:
    """One step of time: `size` of `unit`.

    `weekmask` marks the working days from Monday, and `month_day` is the day that monthly stamps
    fall on, with 31 for the last.
    """

    unit: Literal["number", "seconds", "days", "months"]
    size: float = 1
    weekmask: str = _EVERY_DAY
    month_day: int = 1

    @classmethod
    def infer(cls, indexes: list[pd.Index]) -> "Cadence":
        """The common cadence of the trials' sorted time indexes."""
        if len({(index.dtype.kind in "iuf", index.dtype.kind == "m") for index in indexes}) > 1:
            raise ValueError("The trials tell time in different ways: some have dates, and some do not.")
        longest = _stamps(max(indexes, key=len))
        cadence = cls("number" if longest.dtype.kind in "iuf" else "seconds")
        if isinstance(longest, pd.DatetimeIndex) and len(longest) > 1:
            cadence = _calendar_unit(longest.tz_localize(None))
        steps = [np.diff(cadence.positions(index)) for index in indexes if len(index) > 1]
        sizes = [_usual_step(part) for part in steps if len(part) > 8] or [
            _usual_step(np.concatenate([[], *steps]))
        ]
        if max(sizes) > (1 + _JITTER) * min(sizes):
            raise ValueError(
                f"The trials are sampled at different rates: steps of {min(sizes):g} and {max(sizes):g}."
            )
        return cls(cadence.unit, float(np.median(sizes)), cadence.weekmask, cadence.month_day)

    def positions(self, index: pd.Index) -> Floats:
        """Each stamp in `unit`, counted from the first."""
        stamps = _stamps(index)
        if self.unit == "number":
            return np.asarray(stamps - stamps[0], dtype=float)
        if self.unit == "seconds":
            return np.asarray((stamps - stamps[0]) / pd.Timedelta(seconds=1), dtype=float)
        if self.unit == "months":
            return np.asarray(
                12 * (stamps.year - stamps[0].year) + stamps.month - stamps[0].month, dtype=float
            )
        days = stamps.tz_localize(None).to_numpy().astype("datetime64[D]")
        return np.busday_count(days[0], days, self.weekmask).astype(float)

    def clock(self, index: pd.Index) -> Ints:
        """Each row's step number. Rows that are not one step apart differ by more than 1."""
        if isinstance(getattr(index, "freq", None), pd.offsets.BusinessDay | pd.offsets.BusinessHour):
            return np.arange(len(index))  # the index knows its own holidays
        steps = np.diff(self.positions(index)) / self.size
        whole = np.rint(steps)
        uneven = (whole < 1) | ((np.abs(steps - whole) > _JITTER) & (steps < 4))
        if uneven.sum() > max(2, 0.1 * len(steps)):
            at = int(uneven.argmax())
            raise ValueError(
                f"The rows are not evenly spaced in time: {index[at]} is followed by {index[at + 1]}, and "
                f"{uneven.mean():.0%} of the steps are off the grid. Resample the data, or take the rows as "
                f"evenly spaced with {option('time', False)}."
            )
        return np.r_[
            0, np.cumsum(np.where(uneven, np.clip(whole, 2, 2**40), np.minimum(whole, 2**40)))
        ].astype(np.int64)

    def days(self, index: pd.Index, local: bool) -> Floats:
        """Days since 1970 by the wall clock or in UTC, with all months equally long in monthly data."""
        stamps = _stamps(index)
        if not isinstance(stamps, pd.DatetimeIndex):
            return np.asarray(stamps / pd.Timedelta(days=1), dtype=float)
        if self.unit == "months":
            return np.asarray((stamps.year - 1970 + (stamps.month - 1) / 12) * DAYS_PER_YEAR, dtype=float)
        if stamps.tz is not None:
            stamps = stamps.tz_localize(None) if local or self.unit == "days" else stamps.tz_convert(None)
        return np.asarray((stamps - pd.Timestamp(0)) / pd.Timedelta(days=1), dtype=float)

    @property
    def step_in_days(self) -> float:
        """NaN where time is only a number."""
        return (
            self.size
            * {"number": np.nan, "seconds": 1 / 86400, "days": 1, "months": DAYS_PER_YEAR / 12}[self.unit]
        )

    def after(self, index: pd.Index, steps: int) -> pd.Index:
        """The `steps` stamps that follow the last of `index`."""
        last, counts = index[-1], range(1, steps + 1)
        if isinstance(index, pd.PeriodIndex):
            stamps = self.after(_stamps(index), steps)
            return stamps.to_period(index.freq)
        if self.unit == "number":
            size = int(self.size) if self.size.is_integer() else self.size
            return pd.Index([last + k * size for k in counts], name=index.name)
        return pd.Index([last + self._offset(k) for k in counts], name=index.name)

    def _offset(self, steps: int) -> Any:
        if self.unit == "seconds":
            return pd.Timedelta(seconds=round(steps * self.size, 9))
        count = round(steps * self.size)
        if self.unit == "months":
            return pd.DateOffset(months=count, day=self.month_day)
        if self.weekmask == _EVERY_DAY:
            return pd.DateOffset(days=count)
        return pd.offsets.CustomBusinessDay(count, weekmask=self.weekmask)


def _stamps(index: pd.Index) -> Any:
    return index.to_timestamp() if isinstance(index, pd.PeriodIndex) else index


def _usual_step(steps: Floats) -> float:
    """The typical short step; the median alone would be misled by many gaps."""
    steps = steps[steps > 0]
    return (
        float(np.median(steps[steps < 1.5 * np.quantile(steps, 0.2, method="lower")])) if len(steps) else 1.0
    )


def _calendar_unit(stamps: pd.DatetimeIndex) -> Cadence:
    steps = np.diff(stamps.to_numpy()) / np.timedelta64(1, "D")
    usual = _usual_step(steps)
    if usual < 0.9 or not stamps.normalize().is_unique or (usual < 26 and abs(usual - round(usual)) > 0.1):
        return Cadence("seconds")
    if usual > 26 and (steps % 7).any() and stamps.to_period("M").is_unique:
        at_end = (stamps.days_in_month - stamps.day).max() <= 4
        return Cadence("months", month_day=31 if at_end else int(np.median(stamps.day)))
    mask = "".join(str(int(day in set(stamps.day_of_week))) for day in range(7))
    working_week = usual < 1.5 and mask.count("1") >= 4 and steps.sum() > 7
    return Cadence("days", weekmask=mask if working_week else _EVERY_DAY)
