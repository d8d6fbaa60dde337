"""Each estimator as a CVXPY program with one parameter, so that a path compiles once."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import cvxpy as cp
import numpy as np
from numpy.typing import ArrayLike

from dwgref.penalties import Lasso, Penalty
from dwgref.problem.problem import Problem
from dwgref.reference.twins import cost, prediction, zero_at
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
        return minimiser(self.program, self.variable, max_iter)


def dwglasso(problem: Problem) -> Formulation:
    """DWGLASSO (3.7), with the problem's weights, and its elastic net when ``problem.l2_ratio > 0``.

    A problem with another penalty gets that penalty's twin.

    Examples
    --------
    >>> problem = Problem.from_regression([[1.0]], [[1.0]])
    >>> round(dwglasso(problem).solve(0.25).item(), 6)
    0.75
    """
    return _penalised(problem, problem.penalty)


def lasso(problem: Problem) -> Formulation:
    """The plain lasso (3.15): the loss plus lambda times the weighted sum of absolute coefficients."""
    return _penalised(problem, Lasso(weights=problem.weights))


def ridge(problem: Problem) -> Formulation:
    """Ridge regression: with unit weights its minimiser is ``(Z'Z + 2 T lam I)^-1 Z'Y``."""
    return _penalised(problem, replace(problem.penalty, l2_ratio=1.0))


def norm_constrained(problem: Problem) -> Formulation:
    """Least squares with the penalty held within a radius, which is the parameter (Remarks 13 and 14)."""
    B, loss, _ = _least_squares(problem)
    radius, (size, constraints) = cp.Parameter(nonneg=True, name="radius"), cost(problem.penalty, B)
    return Formulation(cp.Problem(cp.Minimize(loss), [size <= radius, *constraints]), B, radius)


def stable_dwglasso(problem: Problem, bound: float = 0.99) -> Formulation:
    """DWGLASSO with the lag matrices' spectral norms summing to at most `bound` (after Example 5).

    A bound below 1 makes the fit stable. It is sufficient and not necessary, so it can bias the fit
    of a process that is stable already.
    """
    bound, n = number_in("bound", bound, 0, 1, closed=False), problem.n_series
    free = dwglasso(problem)
    gain = sum(cp.sigma_max(free.variable[lag * n : (lag + 1) * n]) for lag in range(problem.width))
    program = cp.Problem(free.program.objective, [gain <= bound, *free.program.constraints])
    return Formulation(program, free.variable, free.parameter, free.unit)


def constrained_least_squares(problem: Problem, support: ArrayLike) -> Floats:
    """The poster's refit: least squares with every group outside ``support[target, source]`` at zero.

    A labelled graph has sources in rows, as :meth:`~dwgref.Problem.checked_support` describes.
    """
    B, loss, _ = _least_squares(problem)
    return minimiser(cp.Problem(cp.Minimize(loss), zero_at(B, ~problem.checked_support(support))), B)


def _penalised(problem: Problem, penalty: Penalty) -> Formulation:
    B, loss, unit = _least_squares(problem)
    lam, (size, constraints) = cp.Parameter(nonneg=True, name="lam"), cost(penalty, B)
    return Formulation(cp.Problem(cp.Minimize(loss + lam * size), constraints), B, lam, unit)


def _least_squares(problem: Problem) -> tuple[Any, Any, float]:
    unit = float(np.mean(problem.past**2)) or 1.0
    Z, Y = problem.past / np.sqrt(unit), problem.future / np.sqrt(unit)
    B = cp.Variable((problem.width * problem.n_series, problem.n_series), name="B")
    return B, cp.sum_squares(Y - prediction(problem.penalty, Z, B)) / (2 * len(Y)), unit


def minimiser(program: Any, B: Any, max_iter: int | None = None) -> Floats:
    """Solve `program` as accurately as Clarabel can, and give B as ``coefs[lag - 1, target, source]``."""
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
