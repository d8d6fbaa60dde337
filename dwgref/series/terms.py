"""Deterministic terms: functions of time that are fitted without penalty."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from dwgref.runtime.arrays import Floats, Ints
from dwgref.series.cadence import DAYS_PER_YEAR, Cadence

CYCLE_DAYS = {"daily": 1.0, "weekly": 7.0, "yearly": DAYS_PER_YEAR}


@dataclass(frozen=True, eq=False)
class Timeline:
    """The time of each row, in each of the ways that a term can depend on it."""

    clock: Ints
    trial: Ints
    days: Floats
    local_days: Floats

    @classmethod
    def of(cls, times: list[pd.Index], clock: Ints, trial: Ints, cadence: Cadence) -> "Timeline":
        if cadence.unit == "number":
            unknown = np.broadcast_to(np.nan, clock.shape)
            return cls(clock, trial, unknown, unknown)
        utc, local = (
            np.concatenate([cadence.days(index, local) for index in times]) for local in (False, True)
        )
        return cls(clock, trial, utc, local)


@dataclass(frozen=True)
class Term:
    """One or more regressors.

    Attributes
    ----------
    kind
        A cycle follows the calendar. A line is a sinusoid in steps, with a phase for each trial.
    scale
        A trend's span or a line's period, in steps; a cycle's period in days.
    degree
        A trend's power, or which harmonic a cycle or line is.
    local
        Whether a cycle follows the wall clock through changes of daylight saving.
    """

    kind: Literal["constant", "levels", "trend", "cycle", "line"]
    scale: float = 1.0
    degree: int = 1
    n_trials: int = 1
    local: bool = False

    @property
    def width(self) -> int:
        return {"levels": self.n_trials - 1, "cycle": 2, "line": 2 * self.n_trials}.get(self.kind, 1)

    def columns(self, timeline: Timeline, rows: slice | Ints) -> Floats:
        clock, trial = timeline.clock[rows, None], timeline.trial[rows, None]
        if self.kind == "constant":
            return np.ones(clock.shape)
        if self.kind == "levels":
            return (trial == np.arange(1, self.n_trials)).astype(float)
        if self.kind == "trend":
            return (2 * clock / self.scale - 1) ** self.degree
        time = (
            clock
            if self.kind == "line"
            else (timeline.local_days if self.local else timeline.days)[rows, None]
        )
        angle = 2 * np.pi * (time * self.degree / self.scale % 1)
        waves = np.hstack([np.cos(angle), np.sin(angle)])
        if self.kind == "cycle" or self.n_trials == 1:
            return waves
        return ((trial == np.arange(self.n_trials))[:, :, None] * waves[:, None]).reshape(len(waves), -1)

    @property
    def family(self) -> str:
        """Its name, shared with its harmonics."""
        if self.kind == "cycle":
            return next(name for name, days in CYCLE_DAYS.items() if days == self.scale) + " cycle"
        if self.kind == "line":
            return f"cycle of {self.scale:.4g} steps"
        trend = "linear trend" if self.degree == 1 else "quadratic trend"
        return {"constant": "constant", "levels": "level for each trial", "trend": trend}[self.kind]


def term_columns(terms: Sequence[Term], timeline: Timeline, rows: slice | Ints) -> Floats:
    """All the terms' regressors side by side."""
    return np.hstack([term.columns(timeline, rows) for term in terms])


def describe(terms: Sequence[Term]) -> list[str]:
    """The terms in words, with a cycle's harmonics counted rather than listed."""
    counts = pd.Series([term.family for term in terms if term.kind != "constant"]).value_counts(sort=False)
    return [name + (f" ({count} harmonics)" if count > 1 else "") for name, count in counts.items()]
