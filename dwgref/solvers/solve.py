"""The two doors to the solvers: one lambda, or a path."""

import importlib
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dwgref.penalties.names import is_euclidean
from dwgref.problem.problem import Problem
from dwgref.runtime.arguments import lambdas, number_in, position_of, whole_number
from dwgref.runtime.wording import listing
from dwgref.solvers.path import Path, admm_path
from dwgref.solvers.solution import Solution, warn_of_unconverged

# Each name is a module of this package and the function in it; loading waits until it is used.
SOLVERS = ("coordinate", "admm", "proximal", "subgradient", "cvxpy")
_DEFAULT_GRID = np.geomspace(1, 0.01, 50)


def solve(
    problem: Problem,
    lam: float,
    solver: str | None = None,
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
        ``"coordinate"`` (the fastest), ``"admm"``, ``"proximal"``, ``"subgradient"`` or ``"cvxpy"``.
        The default is the first for DWGLASSO and the joint penalty, and ADMM for any other.
    max_iter
        A solver that reaches it, or otherwise stops short, gives a `ConvergenceWarning`. Where
        rounding error is in the way, the warning and the solution's `cause` say how.
    start
        Coefficients or an earlier solution to start from (hand-written solvers only).
    **options
        ``history=True`` records a hand-written solver's progress. ADMM also takes a fixed step `mu`,
        proximal gradient `accelerate`, and the coordinate solver `n_jobs`.

    Examples
    --------
    >>> solution = solve(Problem.from_regression([[1.0]], [[1.0]]), lam=0.25)
    >>> solution.coefs.item(), solution.converged
    (0.75, True)
    """
    if solver is None:
        solver = "coordinate" if is_euclidean(problem.penalty) else "admm"
    name = SOLVERS[position_of(solver, SOLVERS, "solver")]
    lam, tol = number_in("lam", lam, 0), number_in("tol", tol, 0)
    if max_iter is not None:
        options["max_iter"] = whole_number("max_iter", max_iter)
    if start is not None:
        options["start"] = problem.checked_coefs(start)
        if not np.isfinite(options["start"]).all():
            raise ValueError("start holds NaN or infinity.")
    function = getattr(importlib.import_module(f"dwgref.solvers.{name}"), name)
    _require_known(options, function)
    solution: Solution = function(problem, lam, tol=tol, **options)
    warn_of_unconverged([solution], tol)
    return solution


def _require_known(options: dict[str, Any], solver: Callable[..., Solution]) -> None:
    parameters = inspect.signature(solver).parameters.values()
    known = [parameter.name for parameter in parameters if parameter.kind is parameter.KEYWORD_ONLY]
    if unknown := [name for name in options if name not in known]:
        raise ValueError(
            f"The {solver.__name__} solver has no option {listing(unknown)}. It takes {listing(known)}."
        )


def solve_path(
    problem: Problem,
    lams: ArrayLike | None = None,
    tol: float = 1e-6,
    n_jobs: int | None = None,
    *,
    max_iter: int = 100_000,
) -> Path:
    """Solve at many lambdas with the default solver, each solution starting the next.

    Parameters
    ----------
    lams
        In any order, which the result keeps. The default is 50 values from ``problem.lambda_max``
        down to a hundredth of it.
    n_jobs
        Threads for the coordinate solver, all cores by default. The result does not depend on it.
    """
    if lams is None:
        if np.isinf(problem.lambda_max):
            raise ValueError("Pure ridge has no lambda_max to start a path from; pass lams.")
        lams = problem.lambda_max * _DEFAULT_GRID
    tol, max_iter = number_in("tol", tol, 0), whole_number("max_iter", max_iter)
    if not is_euclidean(problem.penalty):
        return admm_path(problem, lambdas(lams), tol, max_iter)
    from dwgref.solvers.coordinate import coordinate_path  # which loads Numba

    return coordinate_path(problem, lambdas(lams), tol, max_iter, n_jobs)
