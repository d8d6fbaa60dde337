"""The CVXPY ground truth, presented as one more solver."""

import numpy as np

from dwgref.convex.norms import group_norms
from dwgref.problem.problem import Problem
from dwgref.reference import dwglasso
from dwgref.solvers.solution import Solution, certified

_NEGLIGIBLE = (1e-5, 1e-7, 1e-9, 0)  # a group's effect over its target's size, tried in turn


def cvxpy(problem: Problem, lam: float, *, tol: float = 1e-8, max_iter: int | None = None) -> Solution:
    """Solve :func:`dwgref.reference.dwglasso` as accurately as Clarabel can, and certify the result.

    An interior-point method only approaches zero, so negligible groups are set to zero as long as
    the certificate still holds. `max_iter` limits Clarabel's iterations.
    """
    formulation, penalty = dwglasso(problem), problem.penalty.at(lam)
    raw = np.where(penalty.forbidden_entries(problem.width), 0, formulation.solve(lam, max_iter))
    iterations = int(formulation.program.solver_stats.num_iters)
    source_size = np.sqrt((problem.past**2).reshape(-1, raw.shape[2]).mean(axis=0))
    target_size = np.sqrt((problem.future**2).mean(axis=0))
    effect = group_norms(raw) * source_size
    for negligible in _NEGLIGIBLE:
        dropped = (penalty.threshold > 0) & (effect < negligible * target_size[:, None])
        solution = certified("cvxpy", problem, lam, np.where(dropped, 0, raw), tol, iterations)
        if solution.converged:
            break
    return solution
