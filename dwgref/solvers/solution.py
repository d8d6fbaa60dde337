"""What every solver returns."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from dwgref.problem.layouts import Filters
from dwgref.runtime.arrays import Floats


@dataclass(frozen=True, eq=False)
class History:
    """A solver's progress, one entry for each recorded iteration.

    Attributes
    ----------
    iteration, objective, gap
        The iteration's number and its certificate.
    primal_residual, dual_residual
        ADMM's ``||x - z||`` and ``||z - z_previous|| / mu``; None for the other solvers.
    """

    iteration: Floats
    objective: Floats
    gap: Floats
    primal_residual: Floats | None = None
    dual_residual: Floats | None = None

    @classmethod
    def from_rows(cls, rows: list[tuple[float, ...]]) -> "History":
        return cls(*np.array(rows, dtype=float).T)


@dataclass(frozen=True, eq=False)
class Solution:
    """Coefficients with their certificate.

    Attributes
    ----------
    lam
        The lambda that was solved.
    objective, gap
        As :func:`dwgref.certify` gives them.
    converged
        Whether `gap` is within the tolerance.
    iterations
        For the coordinate solver, the most sweeps that any target took.
    filters
        The coefficients, stored sparsely.
    history
        Present when it was asked for.
    """

    solver: str
    lam: float
    objective: float
    gap: float
    converged: bool
    iterations: int
    filters: Filters = field(repr=False)
    history: History | None = field(default=None, repr=False)

    @cached_property
    def coefs(self) -> Floats:
        """``coefs[l, i, j]`` is the effect of j on i at lag l + 1."""
        return self.filters.dense()
