"""Sparse plus low rank: the convex form of hidden drivers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from dwgref.convex.prox import shrink_singular_values
from dwgref.penalties.norms import DWGLASSO
from dwgref.runtime.arguments import number_in
from dwgref.runtime.arrays import EPS, Bools, Floats


@dataclass(frozen=True, eq=False)
class SparseLowRank(DWGLASSO):
    r"""The coefficients are S + L, a graph and what a few hidden drivers add to every pair:

    .. math:: \frac{\|Y - Z(S + L)\|_F^2}{2T}
              + \lambda \Big(\sum_{ij} w_{ij} \|S_{ij}\|_2 + \gamma \|L\|_*\Big)

    L is taken as the standard form's np by n matrix. The weights speak of S alone, and a ridge share goes to
    both terms. S's lags come first along axis 0, and then L's; `split` takes them apart.

    Attributes
    ----------
    rank_weight
        :math:`\gamma`. By default it is :math:`(\sqrt{n} + \sqrt{np}) / (\sqrt{p} + 2 \sqrt{\log n})`,
        at which noise alone would bring in a factor at about the same lambda as an edge.
    """

    rank_weight: float | None = None

    separable = False

    def __post_init__(self) -> None:
        if self.rank_weight is not None:
            object.__setattr__(self, "rank_weight", number_in("rank_weight", self.rank_weight, 0))

    @property
    def n_parts(self) -> int:
        return 2

    def suited_to(self, n_series: int, order: int, lengths: Sequence[int]) -> Self:
        if self.rank_weight is not None:
            return self
        largest_singular_value = np.sqrt(n_series) + np.sqrt(n_series * order)
        largest_group = np.sqrt(order) + 2 * np.sqrt(np.log(n_series))
        return replace(self, rank_weight=float(largest_singular_value / largest_group))

    def at(self, lam: float | Floats, targets: slice = slice(None)) -> Self:
        if np.ptp(lam):
            raise ValueError("The nuclear norm ties the targets together, so they must share one lambda.")
        return replace(super().at(lam, targets), rank_weight=float(np.max(lam)) * self._gamma)

    def free_entries(self, width: int) -> Bools:
        return np.repeat([self.free, np.full(self.free.shape, self._gamma == 0)], width // 2, axis=0)

    def forbidden_entries(self, width: int) -> Bools:
        return np.repeat([self.forbidden, np.zeros_like(self.forbidden)], width // 2, axis=0)

    @property
    def ridge_range(self) -> tuple[float, float]:
        least, greatest = self._sparse.ridge_range
        return min(least, self._rank_ridge), max(greatest, self._rank_ridge)

    def value(self, coefs: Floats) -> Floats:
        """The targets share L's penalty equally."""
        sparse, low_rank = self.split(coefs)
        spectrum = _singular_values(low_rank)
        cost = (spectrum * (self._rank_threshold + self._rank_ridge * spectrum)).sum()
        return self._sparse.value(sparse) + cost / len(self.weights)

    def prox(self, v: Floats, step: float | Floats = 1.0, less_ridge: float = 0.0) -> Floats:
        (sparse, low_rank), step = self.split(v), float(np.max(step))
        shrunk = shrink_singular_values(_as_matrix(low_rank), step * self._rank_threshold)
        shrunk /= 1 + 2 * step * (self._rank_ridge - less_ridge)
        by_lag = shrunk.reshape(len(low_rank), -1, shrunk.shape[1]).swapaxes(1, 2)
        return np.concatenate([self._sparse.prox(sparse, step, less_ridge), by_lag])

    def dual_norm(self, v: Floats, error: float | Floats = 0.0) -> Floats:
        """The nuclear norm's dual is the largest singular value. Every target gets the greatest ratio."""
        (sparse, low_rank), errors = self.split(v), self.split(np.broadcast_to(error, v.shape))
        pull = _singular_values_at_most(low_rank, errors[1])[0]
        of_low_rank = _ratio(pull, self._rank_threshold)
        return np.full(len(self.weights), max(self._sparse.dual_norm(sparse, errors[0]).max(), of_low_rank))

    def conjugate(self, v: Floats, error: float | Floats = 0.0) -> Floats:
        (sparse, low_rank), errors = self.split(v), self.split(np.broadcast_to(error, v.shape))
        beyond = np.maximum(_singular_values_at_most(low_rank, errors[1]) - self._rank_threshold, 0)
        of_low_rank = _ratio(np.sum(beyond**2), 4 * self._rank_ridge)
        return self._sparse.conjugate(sparse, errors[0]) + of_low_rank / len(self.weights)

    def shortest_subgradient(self, coefs: Floats, gradient: Floats) -> Floats:
        raise ValueError("Subgradient descent needs a penalty that is a sum over edges. Use 'proximal'.")

    @cached_property
    def _sparse(self) -> DWGLASSO:
        return DWGLASSO(weights=self.weights, l2_ratio=self.l2_ratio)

    @property
    def _gamma(self) -> float:
        if self.rank_weight is None:
            raise ValueError("rank_weight is not known yet. Give it, or take the penalty from a Problem.")
        return self.rank_weight

    @property
    def _rank_threshold(self) -> float:
        return self._gamma * self.shares[0]

    @property
    def _rank_ridge(self) -> float:
        return self._gamma * self.shares[1]


def _as_matrix(coefs: Floats) -> Floats:
    return coefs.swapaxes(1, 2).reshape(-1, coefs.shape[1])


def _singular_values(coefs: Floats) -> Floats:
    """Largest first. They are infinite for coefficients that have overflowed."""
    matrix = _as_matrix(coefs)
    if not np.isfinite(matrix).all():
        return np.full(1, np.inf)
    return np.asarray(np.linalg.svd(matrix, compute_uv=False))


def _singular_values_at_most(v: Floats, error: Floats) -> Floats:
    """By Weyl's inequality, no singular value moves by more than the error's norm."""
    spectrum = _singular_values(v)
    rounding = EPS * sum(_as_matrix(v).shape) * spectrum[0]
    return spectrum + rounding + _singular_values(np.maximum(error, 0))[0]


def _ratio(amount: float, allowed: float) -> float:
    with np.errstate(divide="ignore", over="ignore"):
        return float(np.divide(amount, allowed)) if amount else 0.0
