"""The objective written out from Z and Y, so that no check leans on the code that it checks."""

import numpy as np
from scipy import linalg

from dwgref.penalties import DWGLASSO, Hierarchical, Joint, Lasso, SparseGroup, SparseLowRank
from dwgref.problem.problem import Problem
from dwgref.runtime.arrays import Floats


def stacked(coefs: Floats) -> Floats:
    """B, with lag 1's rows first."""
    return np.vstack([lag.T for lag in coefs])


def unstacked(matrix: Floats) -> Floats:
    """The coefficients ``[lag - 1, target, source]`` of B."""
    n = matrix.shape[1]
    return matrix.reshape(-1, n, n).transpose(0, 2, 1)


def sizes(coefs: Floats) -> Floats:
    """Each group's norm, as [target, source]."""
    return np.sqrt((coefs**2).sum(axis=0))


def rms(values: Floats) -> float:
    """The root mean square, or 1 if all are zero, so that it can serve as a unit."""
    return float(np.sqrt(np.mean(values**2))) or 1.0


def finite_weights(problem: Problem) -> Floats:
    return np.where(np.isinf(problem.weights), 0, problem.weights)


def regressors(problem: Problem) -> Floats:
    """What B multiplies: Z, once for each of the penalty's parts, and for a data set only in its own rows."""
    Z, penalty = problem.past, problem.penalty
    if isinstance(penalty, Joint):
        return np.asarray(linalg.block_diag(*np.split(Z, np.cumsum(penalty.lengths)[:-1])))
    return np.hstack([Z, Z]) if isinstance(penalty, SparseLowRank) else Z


def edges_of(problem: Problem, coefs: Floats) -> Floats:
    """The coefficients that the weights speak of."""
    return coefs[: problem.order] if isinstance(problem.penalty, SparseLowRank) else coefs


def penalty_terms(problem: Problem, coefs: Floats) -> tuple[float, float]:
    """The weighted sums of the norms and of the squares. Forbidden groups are left out of both."""
    penalty, weights, edges = problem.penalty, finite_weights(problem), edges_of(problem, coefs)
    norms, squares = (weights * _norms(problem, edges)).sum(), (weights * sizes(edges) ** 2).sum()
    if isinstance(penalty, SparseLowRank):
        L, gamma = stacked(coefs[problem.order :]), penalty.rank_weight or 0.0
        norms += gamma * (np.linalg.norm(L, "nuc") if np.isfinite(L).all() else np.inf)
        squares += gamma * (L**2).sum()
    return float(norms), float(squares)


def _norms(problem: Problem, groups: Floats) -> Floats:
    match problem.penalty:
        case Lasso():
            return np.abs(groups).sum(axis=0)
        case SparseGroup(l1_ratio=r):
            return (1 - r) * sizes(groups) + r * np.abs(groups).sum(axis=0)
        case Hierarchical():
            return np.sqrt(np.cumsum(groups[::-1] ** 2, axis=0)).sum(axis=0)
        case DWGLASSO():
            return sizes(groups)
        case other:
            return other.group_norm(groups)


def objective(problem: Problem, lam: float, coefs: Floats) -> float:
    """Whether forbidden groups are zero is a check of its own."""
    residuals, a = problem.future - regressors(problem) @ stacked(coefs), problem.l2_ratio
    norms, squares = penalty_terms(problem, coefs)
    return float((residuals**2).sum() / (2 * len(residuals)) + lam * (a * squares + (1 - a) * norms))


def gradient(problem: Problem, coefs: Floats) -> Floats:
    """Of the loss alone, shaped like `coefs`."""
    Z, Y = regressors(problem), problem.future
    return unstacked(Z.T @ (Z @ stacked(coefs) - Y) / len(Y))


def curvatures(problem: Problem) -> Floats:
    """The eigenvalues of Z'Z/T, smallest first."""
    return np.asarray(np.linalg.eigvalsh(problem.past.T @ problem.past / len(problem.past)), dtype=float)
