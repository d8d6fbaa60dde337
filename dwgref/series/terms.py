"""Deterministic terms: functions of time that are fitted without penalty."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from dwgref.runtime.arrays import Floats, Ints
from dwgref.series.cadence import DAYS_PER_YEAR, Cadence
from dwgref.series.local import Local

CYCLE_DAYS = {"daily": 1.0, "weekly": 7.0, "yearly": DAYS_PER_YEAR}


@dataclass(frozen=True, eq=False)
class Timeline:
    """The time of each row, in each of the ways that a term can depend on it.

    `step` counts from the start of the row's `trial`, which may be a recording within one.
    """

    clock: Ints
    trial: Ints
    step: Ints
    days: Floats
    local_days: Floats

    @classmethod
    def of(cls, times: list[pd.Index], clock: Ints, trial: Ints, step: Ints, cadence: Cadence) -> "Timeline":
        if cadence.unit == "number":
            unknown = np.broadcast_to(np.nan, clock.shape)
            return cls(clock, trial, step, unknown, unknown)
        utc, local = (
            np.concatenate([cadence.days(index, local) for index in times]) for local in (False, True)
        )
        return cls(clock, trial, step, utc, local)

    def at(self, rows: Ints) -> "Timeline":
        return Timeline(*(getattr(self, part.name)[rows] for part in fields(self)))


@dataclass(frozen=True)
class Term:
    """One or more regressors.

    Attributes
    ----------
    kind
        A cycle follows the calendar. A line is a sinusoid in steps, with a phase for each trial. A response
        has a value for each step since the start of a trial, and holds its last from then on.
    scale
        A trend's span, a line's period or a response's length, in steps; a cycle's period in days.
    degree
        A trend's power, or which harmonic a cycle or line is.
    local
        Whether a cycle follows the wall clock through changes of daylight saving.
    """

    kind: Literal["constant", "levels", "trend", "cycle", "line", "response"]
    scale: float = 1.0
    degree: int = 1
    n_trials: int = 1
    local: bool = False

    @property
    def width(self) -> int:
        """The number of its coefficients. The first trial's level is the constant."""
        widths = {"levels": self.n_trials - 1, "response": int(self.scale)}
        return widths.get(self.kind, self.n_shapes * self.n_trials)

    @property
    def n_shapes(self) -> int:
        return 2 if self.kind in ("cycle", "line") else 1

    @property
    def scope(self) -> Literal["shared", "trial", "step"]:
        """Whether all rows share its coefficients, or each trial has its own, or each step."""
        return "step" if self.kind == "response" else "trial" if self.n_trials > 1 else "shared"

    def shapes(self, timeline: Timeline, rows: slice | Ints) -> Floats:
        """The columns that a row's coefficients multiply."""
        clock = timeline.clock[rows, None]
        if self.kind in ("constant", "response"):
            return np.ones(clock.shape)
        if self.kind == "levels":
            return (timeline.trial[rows, None] > 0).astype(float)
        if self.kind == "trend":
            return (2 * clock / self.scale - 1) ** self.degree
        days = timeline.local_days if self.local else timeline.days
        time = clock if self.kind == "line" else days[rows, None]
        angle = 2 * np.pi * (time * self.degree / self.scale % 1)
        return np.hstack([np.cos(angle), np.sin(angle)])

    @property
    def family(self) -> str:
        """Its name, shared with its harmonics."""
        if self.kind == "cycle":
            return next(name for name, days in CYCLE_DAYS.items() if days == self.scale) + " cycle"
        if self.kind == "line":
            return f"cycle of {self.scale:.4g} steps"
        if self.kind == "trend" and self.scope == "trial":
            return "slope for each trial"
        return {
            "constant": "constant",
            "levels": "level for each trial",
            "response": "response to the start of each trial",
            "trend": "linear trend" if self.degree == 1 else "quadratic trend",
        }[self.kind]


@dataclass(frozen=True, eq=False)
class Coefficients:
    """Of the shared columns as [column, series], and of the others as [trial or step, column, series]."""

    shared: Floats
    trial: Floats
    step: Floats


@dataclass(frozen=True, eq=False)
class TermColumns:
    """The regressors of some `terms`: those that are `shared`, and those of each trial or step, if any."""

    terms: Sequence[Term]
    timeline: Timeline

    def shared(self, rows: slice | Ints) -> Floats:
        return self._shapes("shared", rows)

    @cached_property
    def by_trial(self) -> Local | None:
        n_trials = max((term.n_trials for term in self.terms), default=1)
        return self._local("trial", self.timeline.trial, n_trials)

    @cached_property
    def by_step(self) -> Local | None:
        n_steps = max((term.width for term in self._within("step")), default=1)
        return self._local("step", np.minimum(self.timeline.step, n_steps - 1), n_steps)

    def fitted(self, rows: Ints, coefficients: Coefficients, series: slice | Ints = slice(None)) -> Floats:
        total = self.shared(rows) @ coefficients.shared[:, series]
        for local, values in [(self.by_trial, coefficients.trial), (self.by_step, coefficients.step)]:
            if local:
                total += local.fitted(rows, values[:, :, series])
        return total

    def zeros(self, n_series: int) -> Coefficients:
        n_shared = sum(term.n_shapes for term in self._within("shared"))
        shapes = [
            (local.n_owners, local.width) if local else (0, 0) for local in (self.by_trial, self.by_step)
        ]
        return Coefficients(
            np.zeros((n_shared, n_series)), *(np.zeros((*shape, n_series)) for shape in shapes)
        )

    def stacked(self, coefficients: Coefficients) -> Floats:
        """One matrix, with each term's `width` rows in turn."""
        return np.vstack([part.reshape(-1, part.shape[-1]) for part in self._parts(coefficients)])

    def unstacked(self, matrix: Floats) -> Coefficients:
        coefficients = self.zeros(matrix.shape[1])
        ends = np.cumsum([term.width for term in self.terms])
        for part, values in zip(self._parts(coefficients), np.vsplit(matrix, ends)):
            part[...] = values.reshape(part.shape)
        return coefficients

    def _parts(self, coefficients: Coefficients) -> list[Floats]:
        """A view of each term's coefficients."""
        parts, used = [], dict.fromkeys(["shared", "trial", "step"], 0)
        for term in self.terms:
            columns = slice(used[term.scope], used[term.scope] + term.n_shapes)
            used[term.scope] = columns.stop
            part = getattr(coefficients, term.scope)[..., columns, :]
            parts.append(part[1:] if term.kind == "levels" else part)
        return parts

    def _within(self, scope: str) -> list[Term]:
        return [term for term in self.terms if term.scope == scope]

    def _shapes(self, scope: str, rows: slice | Ints) -> Floats:
        shapes = [term.shapes(self.timeline, rows) for term in self._within(scope)]
        return np.hstack(shapes or [self.timeline.days[rows, None][:, :0]])

    def _local(self, scope: str, owners: Ints, n_owners: int) -> Local | None:
        width = sum(term.n_shapes for term in self._within(scope))
        return Local(owners, n_owners, width, self._shapes(scope, slice(None)).__getitem__) if width else None


def describe(terms: Sequence[Term]) -> list[str]:
    """The terms in words, with a cycle's harmonics counted rather than listed."""
    counts = pd.Series([term.family for term in terms if term.kind != "constant"]).value_counts(sort=False)
    return [name + (f" ({count} harmonics)" if count > 1 else "") for name, count in counts.items()]
