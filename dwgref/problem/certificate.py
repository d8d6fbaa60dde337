"""The duality gap: how far any coefficients can be from optimal."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from dwgref.convex.norms import group_norms
from dwgref.problem.free_groups import project_off_free
from dwgref.problem.layouts import from_alternate, to_alternate
from dwgref.problem.problem import Problem
from dwgref.runtime.arrays import Floats

# An interpolating fit has objective 0, against which rounding error alone would be an infinite gap.
OBJECTIVE_FLOOR = 1e-6


@dataclass(frozen=True)
class Certificate:
    """An objective, and a bound on how much of it any other coefficients could save.

    Attributes
    ----------
    objective
        The value of the problem at the coefficients.
    gap
        The duality gap over the objective, so that ``objective * (1 - gap)`` is at most the
        minimum. In the denominator, a target counts as at least a millionth of its objective at zero.
    """

    objective: float
    gap: float


def loss_gradient(problem: Problem, coefs: ArrayLike) -> Floats:
    """The gradient ``Z'(ZB - Y)/T`` of the loss, shaped like `coefs`."""
    moments = problem.moments
    return from_alternate(moments.gram @ to_alternate(checked_coefs(problem, coefs)) - moments.cross.T)


def certify(problem: Problem, lam: float, coefs: ArrayLike) -> Certificate:
    """The objective and relative duality gap of any `coefs`, indexed ``[lag - 1, target, source]``.

    The dual point is each target's residual, projected off the free groups and then either shrunk
    until it is feasible or, where a ridge term makes it feasible already, left as it is.

    Examples
    --------
    >>> problem = Problem.from_regression([[1.0]], [[1.0]])
    >>> certify(problem, 0.5, [[[0.5]]])
    Certificate(objective=0.375, gap=0.0)
    """
    coefs = checked_coefs(problem, coefs)
    threshold, ridge = problem.penalties(lam)
    forbidden = np.isinf(threshold)
    if not np.isfinite(coefs).all() or coefs[:, forbidden].any():
        return Certificate(np.inf, np.inf)
    threshold = np.where(forbidden, 0, threshold)
    free = (threshold == 0) & (ridge == 0) & ~forbidden

    moments, b, sizes = problem.moments, to_alternate(coefs).T, group_norms(coefs)
    correlation = moments.cross - b @ moments.gram
    mean_square = np.maximum(moments.power - ((moments.cross + correlation) * b).sum(axis=1), 0)
    penalty = (threshold * sizes + ridge * sizes**2).sum(axis=1)
    objective = mean_square / 2 + penalty

    correlation, removed = project_off_free(moments.gram, correlation, free)
    pull = np.where(forbidden, 0, group_norms(from_alternate(correlation.T)))
    alignment = (correlation * b).sum(axis=1)
    violated = pull > threshold
    shrink = np.divide(threshold, pull, out=np.ones_like(pull), where=violated).min(axis=1)
    shrunk = penalty - shrink * alignment + (1 - shrink) ** 2 * np.maximum(mean_square - removed, 0) / 2
    with np.errstate(divide="ignore"):
        conjugate = np.divide((pull - threshold) ** 2, 4 * ridge, out=np.zeros_like(pull), where=violated)
    gap = removed / 2 + np.minimum(shrunk, penalty - alignment + conjugate.sum(axis=1))

    scale = np.maximum(objective, OBJECTIVE_FLOOR * moments.power / 2).sum()
    return Certificate(float(objective.sum()), float(np.maximum(gap, 0).sum() / scale) if scale else 0.0)


def checked_coefs(problem: Problem, coefs: ArrayLike) -> Floats:
    """`coefs` as floats, or an error if their shape is not the problem's."""
    coefs, shape = np.asarray(coefs, dtype=float), (problem.order, problem.n_series, problem.n_series)
    if coefs.shape != shape:
        raise ValueError(f"coefs must have shape {shape}, as [lag - 1, target, source], not {coefs.shape}.")
    return coefs
