"""The caller's data as one matrix of trials laid end to end, with its gaps known."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from dwgref.runtime.arrays import Bools, Floats, Ints
from dwgref.runtime.wording import counted, listing, option
from dwgref.series.cadence import Cadence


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
        return np.isnan(self.values)

    @cached_property
    def complete(self) -> Bools:
        """Rows in which nothing that matters is missing."""
        return np.asarray(~self._gaps.any(axis=1) & ~np.isnan(self.exog).any(axis=1))

    @property
    def _gaps(self) -> Bools:
        """The missing values that cost rows. A constant series is never fitted, so its own cost none."""
        return self.missing & ~self.constant if self.missing.any() else self.missing

    def among(self, series: list[int]) -> "Panel":
        """Only these series, so that the others' gaps cost no rows."""
        return replace(self, values=self.values[:, series], names=self.names[series])

    @cached_property
    def history(self) -> Ints:
        """How many complete steps lead up to each row without a break; -1 for an incomplete row."""
        return self.history_of(self.complete)

    def history_of(self, complete: Bools) -> Ints:
        continues = np.r_[False, (np.diff(self.clock) == 1) & (np.diff(self.trial) == 0) & complete[:-1]]
        position = np.arange(len(complete))
        return np.where(complete, position - np.maximum.accumulate(np.where(continues, 0, position)), -1)

    def rows(self, order: int) -> Ints:
        """The rows that can be predicted from `order` lags."""
        return np.flatnonzero(self.history >= order)

    def index(self, rows: Ints) -> pd.Index:
        """Their times, with their trials' names if there are several."""
        times = self.times[0].append(self.times[1:])[rows]
        if len(self.times) == 1:
            return times
        return pd.MultiIndex.from_arrays([pd.Index(self.trial_names, name="trial")[self.trial[rows]], times])

    def require_rows(self, order: int, needed: int, advice: str = "") -> None:
        """Raise an error that says what is in the way if fewer than `needed` rows can be predicted."""
        if (usable := len(self.rows(order))) >= needed:
            return
        message = f"Too few rows: order {order} leaves {usable} to fit, and at least {needed} are needed."
        if culprits := self._series_to_drop(order, needed):
            message += (
                f" Missing values are the cause. Leave out {listing(culprits)} with "
                f"{option('exclude', culprits)}, or fill short gaps, as in {option('fill', 2)}."
            )
        elif len(self.times) > 1:
            message += f" The longest trial has {max(map(len, self.times))} rows."
        elif self.clock[-1] >= len(self.clock):
            message += f" Time steps are missing; short gaps can be filled, as in {option('fill', 2)}."
        elif self.n_series > 3 * len(self.values):
            message += f" There are {self.n_series:,} columns: rows must be time."
        raise ValueError(f"{message} {advice}".strip())

    def _series_to_drop(self, order: int, needed: int) -> list[Hashable]:
        missing = self._gaps
        droppable = min(np.count_nonzero(missing.any(axis=0)), self.n_series - 1)
        worst = np.argsort(-missing.sum(axis=0), kind="stable")[:droppable]
        holes = missing.sum(axis=1)
        for count, series in enumerate(worst, 1):
            holes -= missing[:, series]
            if (self.history_of(holes == 0) >= order).sum() >= needed:
                return list(self.names[worst[:count]])
        return []

    def notes_at(self, order: int) -> list[str]:
        """The `notes`, and what gaps and short trials cost at this order."""
        notes, rows = list(self.notes), self.rows(order)
        if short := [name for name, times in zip(self.trial_names, self.times) if len(times) <= order]:
            notes.append(f"Trial {listing(short)} is too short for order {order}, and was not used.")
        possible = sum(max(0, len(times) - order) for times in self.times)
        if len(rows) < possible:
            note = f"Gaps left {len(rows):,} of {possible:,} rows usable."
            if holes := int(((np.diff(self.clock) > 1) & (np.diff(self.trial) == 0)).sum()):
                note += f" Time steps are missing in {counted(holes, 'place')}."
            counts = pd.Series(self._gaps.sum(axis=0), self.names).nlargest(5)
            if counts.any():
                worst = ", ".join(f"{name!r} ({count:,})" for name, count in counts[counts > 0].items())
                note += f" Most values are missing from {worst}."
            notes.append(note)
        return notes
