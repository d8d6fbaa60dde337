"""The two doors to the solvers: one lambda, or a path."""

import importlib
import warnings
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from dwgref.problem.certificate import checked_coefs
from dwgref.problem.problem import Problem
from dwgref.runtime.arguments import number_in, position_of, whole_number
from dwgref.runtime.errors import ConvergenceWarning
from dwgref.solvers.solution import Solution

if TYPE_CHECKING:
    from dwgref.solvers.coordinate import Path

# Each name is a module of this package and the function in it; loading waits until it is used.
SOLVERS = ("coordinate", "admm", "subgradient", "cvxpy")


def solve(
    problem: Problem,
    lam: float,
    solver: str = "coordinate",
    tol: float = 1e-8,
    *,
    max_iter: int | None = None,
    start: ArrayLike | Solution | None = None,
    **options: Any,
) -> Solution:
    """Minimise `problem` at `lam`, to a relative duality gap of `tol`.

    Parameters
    ----------
    solver
        ``"coordinate"`` (the fastest), ``"admm"``, ``"subgradient"`` or ``"cvxpy"``.
    max_iter
        A solver that reaches it, or otherwise stops short, gives a `ConvergenceWarning`.
    start
        Coefficients or an earlier solution to start from (hand-written solvers only).
    **options
        ``history=True`` records a hand-written solver's progress. ADMM also takes a fixed step `mu`,
        and the coordinate solver `n_jobs`.

    Examples
    --------
    >>> solution = solve(Problem.from_regression([[1.0]], [[1.0]]), lam=0.25)
    >>> solution.coefs.item(), solution.converged
    (0.75, True)
    """
    name = SOLVERS[position_of(solver, SOLVERS, "solver")]
    lam, tol = number_in("lam", lam, 0), number_in("tol", tol, 0)
    if max_iter is not None:
        options["max_iter"] = whole_number("max_iter", max_iter)
    if start is not None:
        options["start"] = checked_coefs(problem, start.coefs if isinstance(start, Solution) else start)
        if not np.isfinite(options["start"]).all():
            raise ValueError("start holds NaN or infinity.")
    function = getattr(importlib.import_module(f"dwgref.solvers.{name}"), name)
    solution: Solution = function(problem, lam, tol=tol, **options)
    if not solution.converged:
        message = f"{name} stopped at a gap of {solution.gap:.1e} after {solution.iterations:,} iterations"
        warnings.warn(f"{message}; tol is {tol:g}.", ConvergenceWarning, stacklevel=2)
    return solution


def solve_path(
    problem: Problem,
    lams: ArrayLike | None = None,
    tol: float = 1e-6,
    n_jobs: int | None = None,
    *,
    max_iter: int = 100_000,
) -> "Path":
    """Solve at many lambdas with the coordinate solver, each solution starting the next.

    Parameters
    ----------
    lams
        In any order, which the result keeps. The default is 50 values from ``problem.lambda_max``
        down to a hundredth of it.
    n_jobs
        Threads, all cores by default. The result does not depend on it.
    """
    from dwgref.solvers.coordinate import coordinate_path

    if lams is None:
        if np.isinf(problem.lambda_max):
            raise ValueError("Pure ridge has no lambda_max to start a path from; pass lams.")
        lams = problem.lambda_max * np.geomspace(1, 0.01, 50)
    grid = np.array(lams, dtype=float)
    if grid.ndim != 1 or not len(grid) or not (np.isfinite(grid) & (grid >= 0)).all():
        raise ValueError("lams must be a non-empty list of finite numbers of at least 0.")
    tol = number_in("tol", tol, 0)
    path = coordinate_path(problem, grid, tol, whole_number("max_iter", max_iter), n_jobs=n_jobs)
    if short := int((~(path.gaps <= tol)).sum()):
        message = f"{short} of {len(path)} points stopped short, at gaps up to {path.gaps.max():.1e}"
        warnings.warn(f"{message}; tol is {tol:g}.", ConvergenceWarning, stacklevel=2)
    return path
