"""Each penalty in CVXPY, written from its formula. B is the standard form, with any parts stacked."""

from functools import singledispatch
from typing import Any

import cvxpy as cp
import numpy as np

from dwgref.penalties import DWGLASSO, Hierarchical, Joint, Lasso, Penalty, SparseGroup, SparseLowRank
from dwgref.runtime.arrays import Bools, Floats


@singledispatch
def group_norm(penalty: Penalty, groups: Any) -> Any:
    """A penalty's twin: the CVXPY expression of its norm, for `groups` that are the columns of a matrix.

    ``group_norm.register`` adds the twin of a new penalty.
    """
    raise NoTwin(
        f"{type(penalty).__name__} has no CVXPY twin. Add one with dwgref.reference.group_norm.register."
    )


class NoTwin(ValueError):
    """A penalty cannot be stated in CVXPY."""


@group_norm.register
def _(penalty: DWGLASSO, groups: Any) -> Any:
    return cp.norm(groups, 2, axis=0)


@group_norm.register
def _(penalty: Lasso, groups: Any) -> Any:
    return cp.sum(cp.abs(groups), axis=0)


@group_norm.register
def _(penalty: SparseGroup, groups: Any) -> Any:
    r = penalty.l1_ratio
    return (1 - r) * cp.norm(groups, 2, axis=0) + r * cp.sum(cp.abs(groups), axis=0)


@group_norm.register
def _(penalty: Hierarchical, groups: Any) -> Any:
    return sum(cp.norm(groups[lag:], 2, axis=0) for lag in range(groups.shape[0]))


@singledispatch
def cost(penalty: Penalty, B: Any) -> tuple[Any, list[Any]]:
    """The whole penalty's expression, and the constraints that keep its forbidden groups at zero."""
    return _sum_over_edges(penalty, B), zero_at(B, np.isinf(penalty.weights))


@cost.register
def _(penalty: SparseLowRank, B: Any) -> tuple[Any, list[Any]]:
    S, L = _halves(B)
    of_low_rank = _mixed(penalty.l2_ratio, cp.sum_squares(L), cp.normNuc(L))
    total = _sum_over_edges(penalty, S) + penalty.rank_weight * of_low_rank
    return total, zero_at(S, np.isinf(penalty.weights))


@singledispatch
def prediction(penalty: Penalty, Z: Floats, B: Any) -> Any:
    """What B makes of Z."""
    return Z @ B


@prediction.register
def _(penalty: SparseLowRank, Z: Floats, B: Any) -> Any:
    S, L = _halves(B)
    return Z @ (S + L)


@prediction.register
def _(penalty: Joint, Z: Floats, B: Any) -> Any:
    data_sets, size = np.split(Z, np.cumsum(penalty.lengths)[:-1]), Z.shape[1]
    return cp.vstack([Z_k @ B[k * size : (k + 1) * size] for k, Z_k in enumerate(data_sets)])


def zero_at(B: Any, groups: Bools) -> list[Any]:
    """The constraints that these [target, source] `groups` are zero."""
    entries = np.nonzero(np.tile(groups.T, (B.shape[0] // B.shape[1], 1)))
    return [B[entries] == 0] if groups.any() else []


def _sum_over_edges(penalty: Penalty, B: Any) -> Any:
    weights = np.where(np.isinf(penalty.weights), 0, penalty.weights).T.ravel()  # [source, target], like B
    edges = np.flatnonzero(weights)
    if not len(edges):
        return cp.Constant(0)
    filters = cp.reshape(B, (-1, len(weights)), order="C")[:, edges]  # a column for each edge
    squares = cp.sum_squares(cp.multiply(filters, np.sqrt(weights[None, edges])))
    return _mixed(penalty.l2_ratio, squares, weights[edges] @ group_norm(penalty, filters))


def _mixed(l2_ratio: float, squares: Any, norms: Any) -> Any:
    if l2_ratio in (0, 1):
        return squares if l2_ratio else norms
    return l2_ratio * squares + (1 - l2_ratio) * norms


def _halves(B: Any) -> tuple[Any, Any]:
    return B[: B.shape[0] // 2], B[B.shape[0] // 2 :]
