"""Each estimator as a CVXPY program with one parameter, so that a path compiles once."""

import warnings
from dataclasses import dataclass
from functools import singledispatch
from typing import Any

import cvxpy as cp
import numpy as np
from numpy.typing import ArrayLike

from dwgref.penalties import DWGLASSO, Penalty
from dwgref.problem.problem import Problem
from dwgref.runtime.arguments import number_in
from dwgref.runtime.arrays import Floats
from dwgref.runtime.errors import SolverError

# Clarabel cannot always reach the first, so the tightest that ends as "optimal" is used.
_ACCURACIES = (1e-12, 1e-11, 1e-10, 1e-9, 1e-8)
_MAX_ITER = 200  # Clarabel's own default, stated because CVXPY remembers an earlier call's


@dataclass(frozen=True, eq=False)
class Formulation:
    """A CVXPY program in the standard form's B. Its parameter is lambda, or a radius.

    The data are divided by their root mean square first, because the interior-point solver's
    tolerances are partly absolute. `unit` converts the parameter to match.
    """

    program: Any
    variable: Any
    parameter: Any
    unit: float = 1.0

    def solve(self, value: float, max_iter: int | None = None) -> Floats:
        """The minimiser as ``coefs[lag - 1, target, source]``; any status but optimal is a `SolverError`.

        With `max_iter`, it is wherever Clarabel has got to after that many iterations.
        """
        self.parameter.value = number_in(self.parameter.name(), value, 0) / self.unit
        return _minimiser(self.program, self.variable, max_iter)


@singledispatch
def group_norm(penalty: Penalty, groups: Any) -> Any:
    """A penalty's twin: the CVXPY expression of its norm, for `groups` that are the columns of a matrix.

    ``group_norm.register`` adds the twin of a new penalty.
    """
    raise ValueError(
        f"{type(penalty).__name__} has no CVXPY twin. Add one with dwgref.reference.group_norm.register."
    )


@group_norm.register
def _(penalty: DWGLASSO, groups: Any) -> Any:
    return cp.norm(groups, 2, axis=0)


def dwglasso(problem: Problem) -> Formulation:
    """DWGLASSO (3.7), with the problem's weights, and its elastic net when ``problem.l2_ratio > 0``.

    A problem with another penalty gets that penalty's `group_norm`.

    Examples
    --------
    >>> problem = Problem.from_regression([[1.0]], [[1.0]])
    >>> round(dwglasso(problem).solve(0.25).item(), 6)
    0.75
    """
    B, loss, unit = _least_squares(problem)
    lam = cp.Parameter(nonneg=True, name="lam")
    objective = loss + lam * _penalty(problem, B, problem.l2_ratio)
    return Formulation(
        cp.Problem(cp.Minimize(objective), _forbid(B, np.isinf(problem.weights))), B, lam, unit
    )


def lasso(problem: Problem) -> Formulation:
    """The plain lasso (3.15): the loss plus lambda times the weighted sum of absolute coefficients."""
    B, loss, unit = _least_squares(problem)
    lam = cp.Parameter(nonneg=True, name="lam")
    objective = loss + lam * cp.sum(cp.multiply(np.tile(_weights(problem), (problem.order, 1)), cp.abs(B)))
    return Formulation(
        cp.Problem(cp.Minimize(objective), _forbid(B, np.isinf(problem.weights))), B, lam, unit
    )


def ridge(problem: Problem) -> Formulation:
    """Ridge regression: with unit weights its minimiser is ``(Z'Z + 2 T lam I)^-1 Z'Y``."""
    B, loss, unit = _least_squares(problem)
    lam = cp.Parameter(nonneg=True, name="lam")
    objective = loss + lam * _penalty(problem, B, l2_ratio=1.0)
    return Formulation(
        cp.Problem(cp.Minimize(objective), _forbid(B, np.isinf(problem.weights))), B, lam, unit
    )


def norm_constrained(problem: Problem) -> Formulation:
    """Least squares with the penalty held within a radius, which is the parameter (Remarks 13 and 14)."""
    B, loss, _ = _least_squares(problem)
    radius = cp.Parameter(nonneg=True, name="radius")
    constraints = [_penalty(problem, B, problem.l2_ratio) <= radius, *_forbid(B, np.isinf(problem.weights))]
    return Formulation(cp.Problem(cp.Minimize(loss), constraints), B, radius)


def stable_dwglasso(problem: Problem, bound: float = 0.99) -> Formulation:
    """DWGLASSO with the lag matrices' spectral norms summing to at most `bound` (after Example 5).

    A bound below 1 makes the fit stable. It is sufficient and not necessary, so it can bias the fit
    of a process that is stable already.
    """
    bound, n = number_in("bound", bound, 0, 1, closed=False), problem.n_series
    free = dwglasso(problem)
    gain = sum(cp.sigma_max(free.variable[lag * n : (lag + 1) * n]) for lag in range(problem.order))
    program = cp.Problem(free.program.objective, [gain <= bound, *free.program.constraints])
    return Formulation(program, free.variable, free.parameter, free.unit)


def constrained_least_squares(problem: Problem, support: ArrayLike) -> Floats:
    """The poster's refit: least squares with every group outside ``support[target, source]`` at zero.

    A labelled graph has sources in rows, as :meth:`~dwgref.Problem.checked_support` describes.
    """
    B, loss, _ = _least_squares(problem)
    return _minimiser(cp.Problem(cp.Minimize(loss), _forbid(B, ~problem.checked_support(support))), B)


def _least_squares(problem: Problem) -> tuple[Any, Any, float]:
    unit = float(np.mean(problem.past**2)) or 1.0
    Z, Y = problem.past / np.sqrt(unit), problem.future / np.sqrt(unit)
    B = cp.Variable((Z.shape[1], Y.shape[1]), name="B")
    return B, cp.sum_squares(Y - Z @ B) / (2 * len(Y)), unit


def _weights(problem: Problem) -> Floats:
    """Indexed [source, target] like B; forbidden groups are constrained instead."""
    return np.where(np.isinf(problem.weights), 0, problem.weights).T


def _penalty(problem: Problem, B: Any, l2_ratio: float) -> Any:
    weights = _weights(problem).ravel()
    edges = np.flatnonzero(weights)
    if not len(edges):
        return cp.Constant(0)
    filters = cp.reshape(B, (problem.order, -1), order="C")[:, edges]  # a column for each edge
    squares = cp.sum_squares(cp.multiply(filters, np.sqrt(weights[None, edges])))
    norms = weights[edges] @ group_norm(problem.penalty, filters)
    if l2_ratio in (0, 1):
        return squares if l2_ratio else norms
    return l2_ratio * squares + (1 - l2_ratio) * norms


def _forbid(B: Any, forbidden: Any) -> list[Any]:
    entries = np.nonzero(np.tile(forbidden.T, (B.shape[0] // B.shape[1], 1)))
    return [B[entries] == 0] if forbidden.any() else []


def _minimiser(program: Any, B: Any, max_iter: int | None = None) -> Floats:
    status = "unsolved"
    for accuracy in _ACCURACIES:
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Solution may be inaccurate")  # the status says the same
                program.solve(
                    cp.CLARABEL,
                    tol_gap_abs=accuracy,
                    tol_gap_rel=accuracy,
                    tol_feas=accuracy,
                    max_iter=max_iter or _MAX_ITER,
                )
            status = program.status
        except cp.SolverError as error:
            status = str(error)
        at_limit = (
            max_iter and status in cp.settings.SOLUTION_PRESENT and program.solver_stats.num_iters >= max_iter
        )
        if status == cp.OPTIMAL or at_limit:
            n = B.shape[1]
            return np.array(B.value).reshape(-1, n, n).transpose(0, 2, 1)
    raise SolverError(f"CVXPY did not reach an optimal status: {status}.")
