"""The alternating direction method of multipliers, as in the thesis's 3.40."""

import numpy as np

from dwgref.convex.prox import LossProx
from dwgref.design.layouts import from_rows, to_rows
from dwgref.penalties import Penalty
from dwgref.problem.problem import Problem, loss_gradient
from dwgref.runtime.arguments import number_in
from dwgref.runtime.arrays import Floats
from dwgref.solvers.progress import Progress
from dwgref.solvers.solution import Solution

_RELAXATION = 1.7
_CHECK_EVERY = 5  # a certificate costs a few iterations
_ADAPT_AFTER = 5
_ADAPT_SLOWER = 1.3  # ever rarer changes, because ADMM is only sure to converge once the step stays put
_STEP_RANGE = 1e8
_MOST_CHANGE = 5
_OVERSHOOT, _RETREAT = 1.1, 0.5  # an objective this far above its lowest cuts the step by that factor


def admm(
    problem: Problem,
    lam: float,
    *,
    tol: float = 1e-8,
    max_iter: int = 50_000,
    start: Floats | None = None,
    history: bool = False,
    mu: float | None = None,
) -> Solution:
    r"""Minimise f + g, the loss with its ridge term and the rest of the penalty, by

    .. math::
        x &\leftarrow \operatorname{prox}_{\mu f}(z - u) \\
        z &\leftarrow \operatorname{prox}_{\mu g}(x + u) \\
        u &\leftarrow u + x - z

    and return the sparse iterate z. It stops on the duality gap: Algorithm 1's test of
    ``x - z`` alone can pass while z is still far from the optimum.

    Parameters
    ----------
    start
        Coefficients to start from; u starts at the value that matches them.
    mu
        A fixed step, which gives exactly the recursion above. By default each target's step adapts
        to balance its two residuals, and x is over-relaxed.
    """
    g = problem.penalty.at(lam)
    ridge, _ = g.ridge_range  # f takes the ridge term that all groups share (Prop. 3.14), and g the rest
    loss_prox = problem.moments.loss_prox
    adaptive = mu is None
    first = _first_step(loss_prox) if mu is None else number_in("mu", mu, 0, closed=False)
    step = np.full((problem.n_series, 1), first)

    def prox_f(v: Floats) -> Floats:
        return from_rows(loss_prox(to_rows(v).T, step.T, ridge).T, problem.width)

    z = np.zeros(problem.design.shape) if start is None else start
    u = np.zeros_like(z) if start is None else -step * (loss_gradient(problem, z) + 2 * ridge * z)
    progress = Progress(problem, lam, tol, max_iter, _CHECK_EVERY, history)
    next_adaptation, lowest = _ADAPT_AFTER, np.full(step.shape, np.inf)
    for k in range(1, max_iter + 1):
        previous = z
        x = prox_f(z - u)
        relaxed = z + _RELAXATION * (x - z) if adaptive else x
        z = g.prox(relaxed + u, step, less_ridge=ridge)
        u = u + relaxed - z

        residuals = [x - z, (z - previous) / step] if history else []
        if progress.done(k, z, *(float(np.linalg.norm(residual)) for residual in residuals)):
            break
        if adaptive and k == next_adaptation:
            next_adaptation = int(_ADAPT_SLOWER * k) + _ADAPT_AFTER
            # Where the loss is flat, z swings as far as the step lets it, and balancing would add to that.
            objectives = _objectives(problem, g, z)
            most = np.where(objectives > _OVERSHOOT * lowest, _RETREAT, _MOST_CHANGE)
            factor, lowest = (
                np.minimum(_imbalance(g, x, z, previous, u), most),
                np.minimum(lowest, objectives),
            )
            balanced = np.clip(step * factor, first / _STEP_RANGE, first * _STEP_RANGE)
            u, step = u * balanced / step, balanced
    return progress.solution("admm", z)


def _first_step(loss_prox: LossProx) -> float:
    """A step has the units of an inverse curvature."""
    return 1 / (float(loss_prox.eigenvalues.mean()) or 1.0)


def _objectives(problem: Problem, g: Penalty, z: Floats) -> Floats:
    """Each target's, roughly: it only steers the step."""
    explained = (to_rows(z) * (problem.moments.cross - to_rows(loss_gradient(problem, z)))).sum(axis=1)
    return g.pooled(np.maximum(problem.moments.power - explained, 0) / 2 + g.value(z))[:, None]


def _imbalance(g: Penalty, x: Floats, z: Floats, previous: Floats, u: Floats) -> Floats:
    """The factor on each target's step that brings its two relative residuals together."""

    def size(v: Floats) -> Floats:
        return np.sqrt(g.pooled((v * v).sum(axis=(0, 2))))[:, None]

    primal = size(x - z) * size(u)
    dual = size(z - previous) * np.maximum(size(x), size(z))
    ratio = np.divide(dual, primal, out=np.where(dual > 0, np.inf, 1.0), where=primal > 0)
    return np.clip(np.sqrt(ratio), 1 / _MOST_CHANGE, _MOST_CHANGE)
