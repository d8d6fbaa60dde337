"""The caller's data as one matrix of trials laid end to end, with its gaps known."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from dwgref.runtime.arrays import Bools, Floats, Ints
from dwgref.series.cadence import Cadence
from dwgref.series.cohorts import Cohorts

_LONG_BREAK = 24  # steps, at least
_BREAK_SHARE = 0.25  # of a recording's length, at least
_SHORTEST_RECORDING = 8  # rows, on average


@dataclass(frozen=True, eq=False)
class Panel:
    """Trials laid end to end. `values` may be the caller's own memory, so it is never written to.

    Attributes
    ----------
    values, exog
        A row for each time, with NaN where a value is missing.
    times, trial_names
        An entry for each trial.
    clock, trial
        Each row's step number within its trial, and the trial's position.
    transformed_names
        The columns that the caller had transformed.
    set_aside
        Why each other column of the table is no series.
    bridges
        Whether a row serves although some series are missing from it.
    parts_recordings
        Whether a long break starts a new `recording`.
    steps
        The series, row and size of each step in level that has been taken out of the `values`.
    """

    values: Floats
    names: pd.Index
    exog: Floats
    exog_names: list[Hashable]
    times: list[pd.Index]
    trial_names: list[str]
    cadence: Cadence
    clock: Ints
    trial: Ints
    notes: list[str]
    transformed_names: frozenset[Hashable] = frozenset()
    set_aside: Mapping[Hashable, str] = field(default_factory=dict)
    bridges: bool = False
    parts_recordings: bool = False
    steps: tuple[tuple[int, int, float], ...] = ()

    @property
    def n_series(self) -> int:
        return len(self.names)

    @property
    def transformed(self) -> Bools:
        return np.array([name in self.transformed_names for name in self.names])

    @cached_property
    def extremes(self) -> tuple[Floats, Floats]:
        return np.fmin.reduce(self.values), np.fmax.reduce(self.values)

    @cached_property
    def constant(self) -> Bools:
        """Series that never change by more than rounding error."""
        low, high = self.extremes
        return ~(high / 2 - low / 2 > 2 * np.finfo(float).eps * np.maximum(np.abs(low), np.abs(high)))

    @cached_property
    def missing(self) -> Bools:
        """The missing values that matter. A constant series is never fitted, so its own do not."""
        missing = np.isnan(self.values)
        return missing & ~self.constant if missing.any() else missing

    @cached_property
    def empty(self) -> Bools:
        """Rows in which every series that matters is missing."""
        n_missing = np.count_nonzero(self.missing, axis=1)
        return np.asarray(n_missing >= max(1, np.count_nonzero(~self.constant)))

    @cached_property
    def usable(self) -> Bools:
        """Rows that have all of `exog`, and all the series or, with `bridges`, any."""
        lacking = self.empty if self.bridges else self.missing.any(axis=1)
        return np.asarray(~lacking & ~np.isnan(self.exog).any(axis=1))

    @cached_property
    def has_gaps(self) -> bool:
        """Whether any usable row lacks a value."""
        return bool((self.missing.any(axis=1) & self.usable).any())

    @cached_property
    def gaps(self) -> Bools:
        """The values that are missing from usable rows."""
        return self.missing & self.usable[:, None]

    @cached_property
    def observed(self) -> Cohorts:
        """Which of the usable rows each series has."""
        return Cohorts.of(~self.gaps) if self.has_gaps else Cohorts.whole(*self.values.shape)

    @cached_property
    def recording(self) -> Ints:
        """Each row's trial or, with `parts_recordings`, its stretch between long breaks."""
        steps, new_trial = np.diff(self.clock), np.diff(self.trial) > 0
        typical_length = len(self.clock) / (1 + np.count_nonzero(new_trial | (steps > _LONG_BREAK)))
        if not self.parts_recordings or typical_length < _SHORTEST_RECORDING:
            return self.trial
        return np.r_[0, np.cumsum(new_trial | (steps > max(_LONG_BREAK, _BREAK_SHARE * typical_length)))]

    @property
    def n_recordings(self) -> int:
        return int(self.recording[-1]) + 1

    @cached_property
    def step(self) -> Ints:
        """Each row's step number within its `recording`."""
        starts = np.flatnonzero(np.diff(self.recording, prepend=-1))
        return self.clock - self.clock[starts][self.recording]

    def among(self, series: list[int]) -> "Panel":
        """Only these series, so that the others' gaps cost no rows."""
        return replace(self, values=self.values[:, series], names=self.names[series], steps=())

    @cached_property
    def history(self) -> Ints:
        """How many usable steps lead up to each row without a break; -1 for a row that is not usable."""
        return self.history_of(self.usable)

    def history_of(self, usable: Bools) -> Ints:
        continues = np.r_[False, (np.diff(self.clock) == 1) & (np.diff(self.trial) == 0) & usable[:-1]]
        position = np.arange(len(usable))
        return np.where(usable, position - np.maximum.accumulate(np.where(continues, 0, position)), -1)

    def rows(self, order: int) -> Ints:
        """The rows that can be predicted from `order` lags."""
        return np.flatnonzero(self.history >= order)

    def index(self, rows: Ints) -> pd.Index:
        """Their times, with their trials' names if there are several."""
        times = self.times[0].append(self.times[1:])[rows]
        if len(self.times) == 1:
            return times
        return pd.MultiIndex.from_arrays([pd.Index(self.trial_names, name="trial")[self.trial[rows]], times])
