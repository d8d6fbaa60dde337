"""The CVXPY ground truth, presented as one more solver."""

import numpy as np

from dwgref.convex.norms import group_norms
from dwgref.problem.certificate import certify
from dwgref.problem.layouts import Filters
from dwgref.problem.problem import Problem
from dwgref.reference import dwglasso
from dwgref.solvers.solution import Solution


def cvxpy(problem: Problem, lam: float, *, tol: float = 1e-8) -> Solution:
    """Solve :func:`dwgref.reference.dwglasso` as accurately as Clarabel can, and certify the result.

    An interior-point method only approaches zero, so negligible groups are set to zero as long as
    the certificate still holds.
    """
    formulation = dwglasso(problem)
    raw = np.where(np.isinf(problem.weights), 0, formulation.solve(lam))
    past_size = np.sqrt((problem.past**2).reshape(-1, problem.n_series).mean(axis=0))
    effect, target_size = group_norms(raw) * past_size, np.sqrt((problem.future**2).mean(axis=0))[:, None]
    sparse = problem.penalties(lam)[0] > 0
    for negligible in (1e-5, 1e-7, 1e-9, 0):
        coefs = np.where(sparse & (effect < negligible * target_size), 0, raw)
        certificate = certify(problem, lam, coefs)
        if certificate.gap <= tol:
            break
    gap, iterations = certificate.gap, int(formulation.program.solver_stats.num_iters)
    return Solution(
        "cvxpy", lam, certificate.objective, gap, gap <= tol, iterations, Filters.from_dense(coefs)
    )
