"""Ways to part series from each other in time, each of which keeps every series' own course."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from dwgref.runtime.arrays import Floats, Ints
from dwgref.runtime.wording import counted
from dwgref.series.panel import Panel
from dwgref.series.terms import CYCLE_DAYS

_MOST_GROUPS = 4  # more would part more pairs, but by less
_ROWS_PER_SHIFT = 3  # a shift costs its length in rows, and at least two thirds of them are kept
_LEAST_SHIFT = 24  # steps, so that an effect has died away even at a low order
_ORDERS_PER_SHIFT = 5
_LEAST_SWAPPED = 0.5  # the share of the rows that swaps must keep, where shifts would do
ABSENT = -1


@dataclass(frozen=True, eq=False)
class Stretch:
    """One trial of the parted data: its `times`, and the panel's `rows` that each group reads at them.

    `rows` is indexed [group, time], and is `ABSENT` where the panel has no such step.
    """

    times: pd.Index
    rows: Ints

    def read(self, values: Floats, group: int) -> Floats:
        rows = self.rows[group]
        return np.where(rows[:, None] == ABSENT, np.nan, values[rows])


@dataclass(frozen=True, eq=False)
class TimeShifts:
    """Each group reads a later part of the same trial. The ends are cut off, since a wrap would be a jump.

    Attributes
    ----------
    choices
        The shifts that keep the calendar's `cycle`, if there is one, in step. They rise evenly from 0.
    least_apart
        How many of the `choices` two groups must be apart.
    """

    panel: Panel
    choices: Ints
    least_apart: int
    cycle: str | None

    @property
    def n_groups(self) -> int:
        room_for = (len(self.choices) - 1) // self.least_apart + 1
        return min(_MOST_GROUPS, self.panel.n_series, room_for)

    def draw(self, rng: np.random.Generator) -> list[Stretch]:
        widest = (len(self.choices) - 1) // (self.n_groups - 1)
        apart = rng.integers(max(self.least_apart, widest // 2), widest + 1)
        shifts = self.choices[apart * np.arange(self.n_groups)]
        stretches = []
        for trial in range(len(self.panel.times)):
            own_rows, clock = _rows_and_clock(self.panel, trial)
            kept = clock[clock + shifts[-1] <= clock[-1]]
            if len(kept):
                rows = np.array([_rows_at(kept + shift, own_rows, clock) for shift in shifts])
                stretches.append(Stretch(_times(self.panel, trial)[: len(kept)], rows))
        return stretches

    def describe(self) -> str:
        cycles = f", in whole {self.cycle} cycles" if self.cycle else ""
        return f"shifted against each other by {self.choices[self.least_apart]:,} steps or more{cycles}"


@dataclass(frozen=True, eq=False)
class TrialSwaps:
    """Each group reads another trial, so a response that is locked to the trials' start stays in step."""

    panel: Panel

    @property
    def n_groups(self) -> int:
        return min(_MOST_GROUPS, self.panel.n_series, len(self.panel.times))

    @property
    def share_kept(self) -> float:
        """Of the rows. Each trial is cut to the shortest of its partners."""
        lengths = np.sort(np.bincount(self.panel.trial))
        partners = [np.roll(lengths, -group) for group in range(self.n_groups)]
        return float(np.min(partners, axis=0).sum() / lengths.sum())

    def draw(self, rng: np.random.Generator) -> list[Stretch]:
        lengths = np.bincount(self.panel.trial)
        by_length = np.lexsort([rng.random(len(lengths)), lengths])  # partners of like length lose few rows
        stretches = []
        for position, trial in enumerate(by_length):
            partners = by_length.take(position + np.arange(self.n_groups), mode="wrap")
            tracks = [_rows_and_clock(self.panel, partner) for partner in partners]
            _, own_clock = tracks[0]
            kept = own_clock[own_clock <= min(clock[-1] for _, clock in tracks)]
            rows = np.array([_rows_at(kept, *track) for track in tracks])
            stretches.append(Stretch(_times(self.panel, trial)[: len(kept)], rows))
        return stretches

    def describe(self) -> str:
        return "taken from different trials"


def way_to_part(panel: Panel, order: int, terms: list[str]) -> TimeShifts | TrialSwaps:
    """Trials are swapped, unless they can be shifted and have a calendar or very unequal lengths.

    `terms` describes those of the real fit.
    """
    least = max(_LEAST_SHIFT, _ORDERS_PER_SHIFT * order)
    lengths = np.bincount(panel.trial)
    typical_length = int(np.median(lengths[panel.trial]))
    weekly = any(term.startswith("weekly") for term in terms)
    shifts = _time_shifts(
        _with_holidays_as_gaps(panel) if weekly else panel, least, typical_length // _ROWS_PER_SHIFT
    )
    if len(lengths) > 1:
        swaps = TrialSwaps(panel)
        if shifts is None or (shifts.cycle is None and swaps.share_kept >= _LEAST_SWAPPED):
            return swaps
    if shifts is None:
        raise ValueError(
            f"Too few rows for a placebo: at order {order} the series must be shifted by {least} steps, "
            f"which takes {_ROWS_PER_SHIFT * least} rows, and there are {counted(typical_length, 'row')}."
        )
    return shifts


def _time_shifts(panel: Panel, least: int, most: int) -> TimeShifts | None:
    """By the longest cycle that fits, rounded to the next shorter so that it too stays in step."""
    cycles: list[tuple[str | None, float]] = [(None, 1.0), *_cycles(panel)]
    grains = [1, *(round(period) for _, period in cycles[:-1])]
    for (cycle, period), grain in reversed(list(zip(cycles, grains))):
        whole_cycles = np.arange(most // period + 1) * period
        choices = grain * np.rint(whole_cycles / grain).astype(np.int64)
        if choices[-1] >= least:
            return TimeShifts(panel, choices, int(np.searchsorted(choices, least)), cycle)
    return None


def _cycles(panel: Panel) -> list[tuple[str, float]]:
    """The calendar's cycles that span two steps or more, in steps and from the shortest."""
    cadence = panel.cadence
    periods = {name: days * cadence.steps_per_day for name, days in CYCLE_DAYS.items()}
    periods["daily"] = cadence.steps_per_working_day
    if cadence.skips_holidays:
        del periods["weekly"]  # no number of steps is always a week
        periods["yearly"] *= panel.clock.sum() / _with_holidays_as_gaps(panel).clock.sum()
    return [(name, period) for name, period in periods.items() if period >= 2]


def _with_holidays_as_gaps(panel: Panel) -> Panel:
    """A shift by this clock keeps each row on its weekday, at the cost of those that meet a holiday."""
    if not panel.cadence.skips_holidays:
        return panel
    cadence = replace(panel.cadence, skips_holidays=False)
    clocks = [np.rint(cadence.positions(times) / cadence.size).astype(np.int64) for times in panel.times]
    return replace(panel, cadence=cadence, clock=np.concatenate(clocks))


def _rows_and_clock(panel: Panel, trial: int) -> tuple[Ints, Ints]:
    rows = np.arange(*np.searchsorted(panel.trial, [trial, trial + 1]))
    return rows, panel.clock[rows]


def _rows_at(steps: Ints, rows: Ints, clock: Ints) -> Ints:
    """Going by the clock, so that a gap stays a gap and does not put the cycles out of step."""
    nearest = np.searchsorted(clock, steps)
    return np.where(clock[nearest] == steps, rows[nearest], ABSENT)


def _times(panel: Panel, trial: int) -> pd.Index:
    undated = panel.cadence.unit == "number"
    return pd.Index(_rows_and_clock(panel, trial)[1]) if undated else panel.times[trial]
