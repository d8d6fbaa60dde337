"""Subgradient descent (Prop. 3.11), with steps scaled to the data."""

import numpy as np

from dwgref.problem.problem import Problem, loss_gradient
from dwgref.runtime.arrays import Floats
from dwgref.solvers.progress import Progress
from dwgref.solvers.solution import Solution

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
    penalty = problem.penalty.at(lam)
    curvature = float(np.linalg.eigvalsh(problem.moments.gram)[-1] + 2 * penalty.ridge_range[1]) or 1.0
    coefs = np.zeros(problem.design.shape) if start is None else np.where(penalty.forbidden, 0, start)
    progress = Progress(problem, lam, tol, max_iter, _CHECK_EVERY, history)
    k, reversals, previous = 0, 1, np.zeros_like(coefs)
    while not progress.done(k, coefs):
        direction = penalty.shortest_subgradient(coefs, loss_gradient(problem, coefs))
        reversals += bool(np.vdot(direction, previous) < 0)
        step = min(1, _FREE_REVERSALS / reversals) / curvature
        k, coefs, previous = k + 1, coefs - step * direction, direction
    return progress.solution("subgradient", progress.best)
