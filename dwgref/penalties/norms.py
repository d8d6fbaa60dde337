"""The penalties that are one norm of each edge's lags."""

from dataclasses import dataclass

import numpy as np

from dwgref.convex.norms import group_norms
from dwgref.convex.prox import prox_penalty, soft_threshold
from dwgref.penalties.penalty import Penalty
from dwgref.runtime.arguments import number_in
from dwgref.runtime.arrays import Floats


class DWGLASSO(Penalty):
    """The Euclidean norm of each edge's lags (3.18), which keeps or drops them together."""

    def group_norm(self, groups: Floats) -> Floats:
        return group_norms(groups)

    def group_dual_norm(self, groups: Floats) -> Floats:
        return group_norms(groups)

    def group_prox(self, groups: Floats, threshold: Floats) -> Floats:
        return prox_penalty(groups, threshold)


class Lasso(Penalty):
    """The sum of the absolute coefficients (3.15), which keeps or drops each lag by itself."""

    def group_norm(self, groups: Floats) -> Floats:
        return np.abs(groups).sum(axis=0)

    def group_dual_norm(self, groups: Floats) -> Floats:
        return np.abs(groups).max(axis=0)

    def group_prox(self, groups: Floats, threshold: Floats) -> Floats:
        return soft_threshold(groups, threshold)


@dataclass(frozen=True, eq=False)
class SparseGroup(Penalty):
    r""":math:`N(b) = (1 - r) \|b\|_2 + r \|b\|_1`, which keeps few edges, and few lags of each.

    Attributes
    ----------
    l1_ratio
        r, from 0 for DWGLASSO to 1 for the lasso.

    Examples
    --------
    >>> SparseGroup(0.5).group_prox(np.array([4.0, 0.5]), 2.0).tolist()
    [2.0, 0.0]
    """

    l1_ratio: float = 0.5

    def __post_init__(self) -> None:
        object.__setattr__(self, "l1_ratio", number_in("l1_ratio", self.l1_ratio, 0, 1))

    def group_norm(self, groups: Floats) -> Floats:
        return (1 - self.l1_ratio) * group_norms(groups) + self.l1_ratio * np.abs(groups).sum(axis=0)

    def group_prox(self, groups: Floats, threshold: Floats) -> Floats:
        """Of norms on nested sets, the proxes compose from the innermost out."""
        by_lag = soft_threshold(groups, self.l1_ratio * threshold)
        return prox_penalty(by_lag, (1 - self.l1_ratio) * threshold)


class Hierarchical(Penalty):
    r""":math:`N(b) = \sum_l \|b_{l:}\|_2`, the norms of the lags from each one on.

    A lag can enter only after those before it, so each edge gets an order of its own.

    Examples
    --------
    >>> Hierarchical().group_prox(np.array([3.0, 5.0, 0.5]), 1.0).round(12).tolist()
    [2.4, 3.2, 0.0]
    """

    def group_norm(self, groups: Floats) -> Floats:
        unit = _unit(groups)
        return unit * np.sqrt(np.cumsum((groups[::-1] / unit) ** 2, axis=0)).sum(axis=0)

    def group_prox(self, groups: Floats, threshold: Floats) -> Floats:
        """Shrink the last lag, then the last two, and so on. Each lag takes the factors of all its tails."""
        unit = _unit(groups)
        with np.errstate(over="ignore"):
            squares, threshold = (groups / unit) ** 2, threshold / unit
        factors, tail = np.empty(groups.shape), np.zeros(groups.shape[1:])
        for lag in reversed(range(len(groups))):
            length = np.sqrt(squares[lag] + tail**2)
            tail = np.maximum(length - threshold, 0)
            factors[lag] = tail / np.where(length > 0, length, 1)
        return groups * factors.cumprod(axis=0)


def _unit(groups: Floats) -> Floats:
    """Each group's size, in which its squares neither overflow nor underflow."""
    largest = np.abs(groups).max(axis=0)
    return np.where(largest > 0, largest, 1.0)
