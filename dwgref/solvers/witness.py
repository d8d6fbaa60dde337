"""Whether DWGLASSO recovers a given graph: incoherence (3.30) and the primal-dual witness (5.1.1)."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from dwgref.convex.induced import NormBracket, induced_norm
from dwgref.penalties.names import is_euclidean
from dwgref.problem.problem import Problem, loss_gradient
from dwgref.runtime.arguments import number_in
from dwgref.runtime.arrays import Bools, Floats
from dwgref.solvers.solve import solve

_TOL = 1e-12  # the dual is read off the gradient, which is only as exact as the gap's square root


@dataclass(frozen=True, eq=False)
class Witness:
    """The solution restricted to a graph, and whether it solves the whole problem with that graph.

    Attributes
    ----------
    coefs
        The restricted solution.
    dual
        ``dual[i, j]`` is the pull on a group outside the graph over its threshold, and 0 elsewhere.
    missed
        The graph's groups that the restricted solution sets to zero.
    """

    coefs: Floats
    dual: Floats
    missed: Bools

    @property
    def no_false_edges(self) -> bool:
        """Whether the dual is strictly feasible, so that every minimiser is zero outside the graph."""
        return bool(self.dual.max() < 1)

    @property
    def recovers(self) -> bool:
        """Whether DWGLASSO gives exactly the graph."""
        return self.no_false_edges and not self.missed.any()


def primal_dual_witness(problem: Problem, lam: float, support: ArrayLike) -> Witness:
    """Solve with everything outside ``support[target, source]`` forbidden, and see whether anything wants in.

    Free groups count as part of the support. A labelled graph has sources in rows, as
    :meth:`Problem.checked_support` describes, and only its edges can be missed.

    Examples
    --------
    >>> problem = Problem.from_regression([[1.0, 0.0], [0.0, 1.0]], [[2.0, 0.0], [0.2, 0.0]])
    >>> [primal_dual_witness(problem, lam, [[1, 0], [0, 0]]).recovers for lam in (0.05, 0.5, 1.5)]
    [False, True, False]
    """
    inside, lam = _inside(problem, support), number_in("lam", lam, 0, closed=False)
    restricted = problem.with_penalty(weights=np.where(inside, problem.weights, np.inf))
    coefs = solve(restricted, lam, tol=_TOL).coefs
    pull = problem.penalty.group_dual_norm(loss_gradient(problem, coefs))
    dual = np.divide(pull, problem.penalties(lam)[0], out=np.zeros_like(pull), where=~inside)
    missed = problem.checked_support(support, own_lags=False) & ~problem.penalty.free & ~coefs.any(axis=0)
    return Witness(coefs, dual, missed)


def incoherence(problem: Problem, support: ArrayLike) -> NormBracket:
    r"""The group form of 3.30's left side, :math:`\|Z_{S^c}' Z_S (Z_S' Z_S)^{-1}\|`, for the worst target.

    The norm is induced by the dual norm on both sides (Prop. 3.6), so it comes as a bracket. Each
    block is scaled by its groups' weights. An `upper` below 1 means that, without noise, no lambda
    brings in a false edge. It says nothing of whether the minimiser is unique.
    """
    inside, order, gram = _inside(problem, support), problem.width, problem.moments.gram
    if problem.l2_ratio or not is_euclidean(problem.penalty):
        raise ValueError(
            "Incoherence is defined here for DWGLASSO with l2_ratio = 0; the witness covers the rest."
        )
    outside = ~inside & ~problem.penalty.forbidden
    brackets = [NormBracket(0.0, 0.0, np.zeros(0))]
    for target in np.flatnonzero(inside.any(axis=1) & outside.any(axis=1)):
        true = np.flatnonzero(np.repeat(inside[target], order))
        false = np.flatnonzero(np.repeat(outside[target], order))
        if np.linalg.matrix_rank(gram[np.ix_(true, true)], hermitian=True) < len(true):
            raise ValueError(f"The sources of target {target} are collinear, so incoherence is not defined.")
        mixing = np.linalg.solve(gram[np.ix_(true, true)], gram[np.ix_(true, false)]).T
        weights = np.repeat(problem.weights[target], order)
        weighted = mixing * weights[true] / weights[false, None]
        brackets.append(induced_norm(weighted, order, domain="dual", codomain="dual"))
    worst = max(brackets, key=lambda bracket: bracket.lower)
    return replace(worst, upper=max(bracket.upper for bracket in brackets))


def _inside(problem: Problem, support: ArrayLike) -> Bools:
    inside = problem.checked_support(support)
    if not problem.penalty.separable:
        raise ValueError("Recovery of a graph is defined here for a penalty that is a sum over edges.")
    if problem.l2_ratio == 1 or (inside & problem.penalty.forbidden).any():
        raise ValueError("Pure ridge recovers no graph, and no problem recovers an edge that it forbids.")
    return inside | problem.penalty.free
