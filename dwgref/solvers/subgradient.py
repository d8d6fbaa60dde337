"""Subgradient descent (Prop. 3.11), with steps scaled to the data."""

import numpy as np

from dwgref.convex.norms import group_norms, norm_subgradient
from dwgref.convex.prox import prox_penalty
from dwgref.problem.certificate import certify, loss_gradient
from dwgref.problem.layouts import Filters
from dwgref.problem.problem import Problem
from dwgref.runtime.arrays import Floats
from dwgref.solvers.solution import History, Solution

_FREE_REVERSALS = 10
_CHECK_EVERY = 10


def subgradient(
    problem: Problem,
    lam: float,
    *,
    tol: float = 1e-8,
    max_iter: int = 10_000,
    start: Floats | None = None,
    history: bool = False,
) -> Solution:
    r"""Iterate :math:`B \leftarrow B - s_k g_k`, with :math:`g_k` the shortest subgradient.

    The steps are :math:`s_k = \min(1, 10/m_k) / L`, where L is the largest curvature of the smooth
    part and :math:`m_k` counts the times that the direction has turned back. They end by falling like
    the thesis's :math:`1/k`, which on its own overflows when L is large and crawls when L is small.

    The objective does not fall at every step, so the best iterate that was certified is returned.
    Expect a gap near 1e-4, and do not read a graph from it: groups that should be zero keep crossing zero.
    """
    threshold, ridge = problem.penalties(lam)
    finite_threshold = np.where(np.isinf(threshold), 0, threshold)
    curvature = float(np.linalg.eigvalsh(problem.moments.gram)[-1] + 2 * ridge.max()) or 1.0
    shape = problem.order, problem.n_series, problem.n_series
    coefs = np.zeros(shape) if start is None else np.where(np.isinf(threshold), 0, start)
    best, certificate = coefs, certify(problem, lam, coefs)
    rows: list[tuple[float, ...]] = [(0, certificate.objective, certificate.gap)]
    k, reversals, direction = 0, 1, np.zeros(shape)
    while k < max_iter and certificate.gap > tol:
        k += 1
        smooth = loss_gradient(problem, coefs) + 2 * ridge * coefs
        # At a zero group the penalty's subgradient is free to cancel as much of the gradient as it can.
        previous, direction = (
            direction,
            np.where(
                group_norms(coefs) > 0,
                smooth + finite_threshold * norm_subgradient(coefs),
                prox_penalty(smooth, threshold),
            ),
        )
        reversals += bool(np.vdot(direction, previous) < 0)
        coefs = coefs - min(1, _FREE_REVERSALS / reversals) / curvature * direction
        due = k % _CHECK_EVERY == 0 or k == max_iter
        if due or history:
            current = certify(problem, lam, coefs)
            rows.append((k, current.objective, current.gap))
            if due and current.objective <= certificate.objective:
                best, certificate = coefs, current

    record = History.from_rows(rows) if history else None
    gap = certificate.gap
    return Solution(
        "subgradient", lam, certificate.objective, gap, gap <= tol, k, Filters.from_dense(best), record
    )
