"""Whether DWGLASSO recovers a given graph: incoherence (3.30) and the primal-dual witness (5.1.1)."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from dwgref.convex.induced import NormBracket, induced_norm
from dwgref.convex.norms import group_norms
from dwgref.problem.certificate import loss_gradient
from dwgref.problem.problem import Problem
from dwgref.runtime.arguments import number_in
from dwgref.runtime.arrays import Bools, Floats
from dwgref.solvers.solve import solve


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

    Free groups count as part of the support.

    Examples
    --------
    >>> problem = Problem.from_regression([[1.0, 0.0], [0.0, 1.0]], [[2.0, 0.0], [0.2, 0.0]])
    >>> [primal_dual_witness(problem, lam, [[1, 0], [0, 0]]).recovers for lam in (0.05, 0.5, 1.5)]
    [False, True, False]
    """
    inside, lam = _inside(problem, support), number_in("lam", lam, 0, closed=False)
    restricted = replace(problem, weights=np.where(inside, problem.weights, np.inf))
    coefs = solve(restricted, lam, tol=1e-12).coefs
    pull = group_norms(loss_gradient(problem, coefs))
    dual = np.divide(pull, problem.penalties(lam)[0], out=np.zeros_like(pull), where=~inside)
    return Witness(coefs, dual, inside & (problem.weights > 0) & ~coefs.any(axis=0))


def incoherence(problem: Problem, support: ArrayLike) -> NormBracket:
    r"""The group form of 3.30's left side, :math:`\|Z_{S^c}' Z_S (Z_S' Z_S)^{-1}\|`, for the worst target.

    The norm is induced by the dual norm on both sides (Prop. 3.6), so it comes as a bracket. Each
    block is scaled by its groups' weights. An `upper` below 1 means that, without noise, no lambda
    brings in a false edge. It says nothing of whether the minimiser is unique.
    """
    inside, p, gram = _inside(problem, support), problem.order, problem.moments.gram
    if problem.l2_ratio:
        raise ValueError("Incoherence is defined here for l2_ratio = 0; the witness covers the elastic net.")
    brackets = [NormBracket(0.0, 0.0, np.zeros(0))]
    for target, weights in enumerate(problem.weights):
        S, outside = (
            np.flatnonzero(np.repeat(mask, p))
            for mask in (inside[target], ~inside[target] & (weights < np.inf))
        )
        if not len(S) or not len(outside):
            continue
        if np.linalg.matrix_rank(gram[np.ix_(S, S)], hermitian=True) < len(S):
            raise ValueError(f"The sources of target {target} are collinear, so incoherence is not defined.")
        mixing, w = np.linalg.solve(gram[np.ix_(S, S)], gram[np.ix_(S, outside)]).T, np.repeat(weights, p)
        brackets.append(induced_norm(mixing * w[S] / w[outside, None], p, domain="dual", codomain="dual"))
    return replace(
        max(brackets, key=lambda bracket: bracket.lower), upper=max(bracket.upper for bracket in brackets)
    )


def _inside(problem: Problem, support: ArrayLike) -> Bools:
    inside = problem.checked_support(support)
    if problem.l2_ratio == 1 or (inside & np.isinf(problem.weights)).any():
        raise ValueError("Pure ridge recovers no graph, and no problem recovers an edge that it forbids.")
    return inside | (problem.weights == 0)
