"""Accelerated proximal gradient descent (Beck and Teboulle's FISTA), with restarts."""

import numpy as np

from dwgref.problem.problem import Problem, loss_gradient
from dwgref.runtime.arguments import flag
from dwgref.runtime.arrays import Floats
from dwgref.solvers.progress import Progress
from dwgref.solvers.solution import Solution

_CHECK_EVERY = 20  # a certificate costs about as many iterations


def proximal(
    problem: Problem,
    lam: float,
    *,
    tol: float = 1e-8,
    max_iter: int = 100_000,
    start: Floats | None = None,
    history: bool = False,
    accelerate: bool = True,
) -> Solution:
    r"""Minimise f + g, the loss and the penalty, by

    .. math::
        x_k &= \operatorname{prox}_{s g}(y_k - s \nabla f(y_k)) \\
        t_{k+1} &= \left(1 + \sqrt{1 + 4 t_k^2}\right) / 2 \\
        y_{k+1} &= x_k + \frac{t_k - 1}{t_{k+1}} (x_k - x_{k-1})

    from :math:`t_1 = 1`. The step s is the inverse of the loss's largest curvature, with each source in its
    own units. A target's t goes back to 1 whenever its momentum points uphill (O'Donoghue and Candès).

    Parameters
    ----------
    accelerate
        False keeps :math:`y_{k+1} = x_k`, which is plain proximal gradient descent.
    """
    g, step, accelerate = problem.penalty.at(lam), _steps(problem), flag("accelerate", accelerate)
    x = y = np.zeros(problem.design.shape) if start is None else start
    t = np.ones((problem.n_series, 1))
    progress = Progress(problem, lam, tol, max_iter, _CHECK_EVERY, history)
    for k in range(1, max_iter + 1):
        previous = x
        x = g.prox(y - step * loss_gradient(problem, y), step)
        if progress.done(k, x):
            break
        slope = g.pooled(((y - x) / step * (x - previous)).sum(axis=(0, 2)))[:, None]
        t = np.where(accelerate & (slope <= 0), t, 1)
        next_t = (1 + np.sqrt(1 + 4 * t**2)) / 2
        y, t = x + (t - 1) / next_t * (x - previous), next_t
    return progress.solution("proximal", x)


def _steps(problem: Problem) -> Floats:
    """One for each source, so that series in small units do not crawl."""
    gram = problem.moments.gram
    squares = problem.penalty.pooled(gram.diagonal().reshape(-1, problem.width).mean(axis=1))
    squares = np.where(squares > 0, squares, squares.max() or 1.0)
    units = np.repeat(np.sqrt(squares), problem.width)
    curvature = float(np.linalg.eigvalsh(gram / units / units[:, None])[-1]) or 1.0
    return 1 / (curvature * squares)
