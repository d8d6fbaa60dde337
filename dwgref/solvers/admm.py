"""The alternating direction method of multipliers, as in the thesis's 3.40."""

import numpy as np

from dwgref.convex.prox import LossProx, prox_penalty
from dwgref.problem.certificate import certify, loss_gradient
from dwgref.problem.layouts import Filters, from_alternate, to_alternate
from dwgref.problem.problem import Problem
from dwgref.runtime.arguments import number_in
from dwgref.runtime.arrays import Floats
from dwgref.solvers.solution import History, Solution

_RELAXATION = 1.7
_CHECK_EVERY = 5  # a certificate costs about as much as an iteration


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
    r"""Minimise f + g, the loss with its ridge term and the depth-wise penalty, by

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
    threshold, ridge = problem.penalties(lam)
    shared_ridge = float(ridge.min())  # f takes what all groups share (Prop. 3.14), and g the rest
    loss_prox = LossProx(problem.moments.gram, problem.moments.cross.T)
    adaptive = mu is None
    first = _first_step(loss_prox) if mu is None else number_in("mu", mu, 0, closed=False)
    step = np.full((problem.n_series, 1), first)

    z = np.zeros((problem.order, problem.n_series, problem.n_series)) if start is None else start
    u = np.zeros_like(z) if start is None else -step * (loss_gradient(problem, z) + 2 * shared_ridge * z)
    rows: list[tuple[float, ...]] = []
    next_adaptation = _CHECK_EVERY
    for k in range(1, max_iter + 1):
        previous = z
        x = from_alternate(loss_prox(to_alternate(z - u), step.T, shared_ridge))
        relaxed = z + _RELAXATION * (x - z) if adaptive else x
        z = prox_penalty(relaxed + u, step * threshold, step * (ridge - shared_ridge))
        u = u + relaxed - z

        due = k % _CHECK_EVERY == 0 or k == max_iter
        if due or history:
            certificate = certify(problem, lam, z)
            residuals = float(np.linalg.norm(x - z)), float(np.linalg.norm((z - previous) / step))
            rows.append((k, certificate.objective, certificate.gap, *residuals))
            if due and certificate.gap <= tol:
                break
        if adaptive and k == next_adaptation:
            # Ever rarer changes, because ADMM is only sure to converge once the step stays put.
            next_adaptation = int(1.3 * k) + _CHECK_EVERY
            balanced = np.clip(step * _imbalance(x, z, previous, u), first / 1e8, first * 1e8)
            u, step = u * balanced / step, balanced

    record = History.from_rows(rows) if history else None
    gap = certificate.gap
    return Solution("admm", lam, certificate.objective, gap, gap <= tol, k, Filters.from_dense(z), record)


def _first_step(loss_prox: LossProx) -> float:
    """A step has the units of an inverse curvature."""
    return 1 / (float(loss_prox.eigenvalues.mean()) or 1.0)


def _imbalance(x: Floats, z: Floats, previous: Floats, u: Floats) -> Floats:
    """The factor on each target's step that brings its two relative residuals together."""

    def size(v: Floats) -> Floats:
        return np.sqrt((v * v).sum(axis=(0, 2)))[:, None]

    primal = size(x - z) * size(u)
    dual = size(z - previous) * np.maximum(size(x), size(z))
    ratio = np.divide(dual, primal, out=np.where(dual > 0, np.inf, 1.0), where=primal > 0)
    return np.clip(np.sqrt(ratio), 0.2, 5)
