"""What every solver returns, and the one way in which it is made."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from dwgref.design.layouts import Filters
from dwgref.design.least_squares import least_squares
from dwgref.problem.certificate import Certificate, certify
from dwgref.problem.problem import Problem
from dwgref.runtime.arrays import Floats
from dwgref.runtime.errors import ConvergenceWarning, warn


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
    cause
        Why it has not converged, where more iterations would not help.
    """

    solver: str
    lam: float
    objective: float
    gap: float
    converged: bool
    iterations: int
    filters: Filters = field(repr=False)
    history: History | None = field(default=None, repr=False)
    cause: str | None = field(default=None, repr=False)

    @cached_property
    def coefs(self) -> Floats:
        """``coefs[l, i, j]`` is the effect of j on i at lag l + 1."""
        return self.filters.dense()


def certified(
    solver: str,
    problem: Problem,
    lam: float,
    coefs: Floats | Filters,
    tol: float,
    iterations: int,
    history: History | None = None,
) -> Solution:
    """A solver's answer, with a certificate that owes nothing to the solver."""
    filters = coefs if isinstance(coefs, Filters) else Filters.from_dense(coefs)
    filters, certificate = polished(problem, lam, filters, tol)
    objective, gap = certificate.objective, certificate.gap
    return Solution(solver, lam, objective, gap, gap <= tol, iterations, filters, history, certificate.cause)


def polished(
    problem: Problem, lam: float | Floats, filters: Filters, tol: float
) -> tuple[Filters, Certificate]:
    """Certify `filters`. If rounding held the solver up, first fit their free groups again from the rows."""
    certificate = certify(problem, lam, filters, tol)
    if certificate.cause is None:
        return filters, certificate
    refitted = least_squares(problem.design, problem.free_columns(lam), filters)
    second = certify(problem, lam, refitted, tol)
    return (refitted, second) if second.gap < certificate.gap else (filters, certificate)


def warn_of_unconverged(solutions: list[Solution], tol: float) -> None:
    short = [solution for solution in solutions if not solution.converged]
    if not short:
        return
    worst = max(short, key=lambda solution: solution.gap)
    message = f"{worst.solver} stopped at a gap of {worst.gap:.1e} after {worst.iterations:,} iterations"
    if len(solutions) > 1:
        message = f"{len(short)} points of the path stopped short; at lambda {worst.lam:.3g}, {message}"
    cause = f" The cause: {worst.cause}." if worst.cause else ""
    warn(ConvergenceWarning(f"{message}; tol is {tol:g}.{cause}"))
