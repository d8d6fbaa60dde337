"""What the certificate and the solvers need of a penalty, derived from one group's norm."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from dwgref.convex.norms import group_norms
from dwgref.convex.prox import dual_norm_from_prox
from dwgref.runtime.arrays import Bools, Floats

_NUDGE = 1e-6  # of a group's size: a step short enough to stay on one smooth piece of its norm


@dataclass(frozen=True, eq=False, kw_only=True)
class Penalty(ABC):
    r"""The function :math:`g(B) = \sum_{ij} w_{ij} \left(a \|B_{ij}\|_2^2 + (1 - a) N(B_{ij})\right)`.

    A subclass states the norm N by `group_norm` and `group_prox`. Its dual norm, the weights, the ridge term,
    and free and forbidden groups are handled here, once. One that has parameters is a frozen dataclass.

    Every array is indexed ``[lag - 1, target, source]``, so a group runs along axis 0. The ``group_`` methods
    may be given any of the groups, and treat all alike. `value`, `dual_norm` and `conjugate` give a number
    for each target.

    Attributes
    ----------
    weights
        ``weights[i, j]`` is for j -> i. Zero leaves the group free, and infinity forbids it. A
        :class:`~dwgref.Problem` sets them.
    l2_ratio
        The ridge share a.
    separable
        Whether it is a sum over targets, so that each can have a lambda, a step and a dual point of its own.
    """

    weights: Floats = field(default_factory=lambda: np.ones(()), repr=False)
    l2_ratio: float = 0.0

    separable: ClassVar[bool] = True

    @abstractmethod
    def group_norm(self, groups: Floats) -> Floats:
        """N of each group, as ``[target, source]``."""

    @abstractmethod
    def group_prox(self, groups: Floats, threshold: Floats) -> Floats:
        """The prox of ``threshold * N`` at each group, for finite thresholds as ``[target, source]``.

        A threshold may be 0. It must leave `groups` unchanged, and give exact zeros where the prox is zero.
        """

    def group_dual_norm(self, groups: Floats) -> Floats:
        """N's dual norm of each group, from its prox. Override it with a closed form, if there is one."""
        return dual_norm_from_prox(groups, self.group_norm, self.group_prox)

    @property
    def n_parts(self) -> int:
        """How many sets of lags lie one after another along axis 0."""
        return 1

    def split(self, coefs: Floats) -> Floats:
        """`coefs` as ``[part, lag - 1, target, source]``."""
        return coefs.reshape(self.n_parts, -1, *coefs.shape[1:])

    def reach(self, n_rows: int) -> Floats:
        """The factor with which each part acts in each row of Z, as ``[row, part]``."""
        return np.ones((n_rows, self.n_parts))

    def suited_to(self, n_series: int, order: int, lengths: Sequence[int]) -> Self:
        """With whatever it leaves to the data filled in. Z has rows from data sets of these `lengths`."""
        return self

    def at(self, lam: float | Floats, targets: slice = slice(None)) -> Self:
        """`lam` times the penalty on these `targets`; `lam` may hold a value for each of all the targets."""
        weights = self.weights[targets]
        level = np.broadcast_to(lam, len(self.weights))[targets, None]
        return replace(self, weights=np.multiply(level, weights, out=weights.copy(), where=weights < np.inf))

    def pooled(self, values: Floats) -> Floats:
        """`values`, or their mean in every place if it is not `separable`."""
        return values if self.separable else np.full(values.shape, values.mean())

    @property
    def shares(self) -> tuple[float, float]:
        """What a unit weight puts on the norm, and on the square."""
        return 1 - self.l2_ratio, self.l2_ratio

    @cached_property
    def free(self) -> Bools:
        """The groups that cost nothing."""
        return self.weights == 0

    @cached_property
    def forbidden(self) -> Bools:
        """The groups that must be zero."""
        return self.weights == np.inf

    def free_entries(self, width: int) -> Bools:
        """The coefficients that cost nothing, if a group has `width` of them."""
        return np.broadcast_to(self.free, (width, *self.weights.shape))

    def forbidden_entries(self, width: int) -> Bools:
        """The coefficients that must be zero."""
        return np.broadcast_to(self.forbidden, (width, *self.weights.shape))

    @cached_property
    def threshold(self) -> Floats:
        """Each group's factor on its norm, or 0 if it is forbidden."""
        return np.where(self.forbidden, 0, self.weights) * self.shares[0]

    @cached_property
    def ridge(self) -> Floats:
        """Each group's factor on its square, or 0 if it is forbidden."""
        return np.where(self.forbidden, 0, self.weights) * self.shares[1]

    @property
    def ridge_range(self) -> tuple[float, float]:
        """The least and the greatest factor on any coefficient's square."""
        return float(self.ridge.min()), float(self.ridge.max())

    def value(self, coefs: Floats) -> Floats:
        """Each target's penalty, which is infinite if it uses a forbidden group."""
        costs = self.threshold * self.group_norm(coefs)
        if self.l2_ratio:
            costs += (np.sqrt(self.ridge) * group_norms(coefs)) ** 2
        trespassing = (self.forbidden & coefs.any(axis=0)).any(axis=1)
        return np.where(trespassing, np.inf, costs.sum(axis=1))

    def prox(self, v: Floats, step: float | Floats = 1.0, less_ridge: float = 0.0) -> Floats:
        """The prox of ``step * (g - less_ridge * ||B||^2)`` at `v`. Each group may have a `pooled` step.

        A norm scales with its argument, so a ridge term only shrinks the norm's own prox.
        """
        shrunk = self.group_prox(v, step * self.threshold)
        return shrunk * (~self.forbidden / (1 + 2 * step * (self.ridge - less_ridge)))

    def dual_norm(self, v: Floats, error: float | Floats = 0.0) -> Floats:
        """The least multiple of the penalty that has `v` as a subgradient at zero, for each target.

        It allows for an `error` in each entry, rigorously if N ignores the entries' signs.
        """
        pull = np.where(self.forbidden, 0, self.group_dual_norm(_outward(v, error)))
        with np.errstate(divide="ignore", over="ignore"):
            return np.divide(pull, self.threshold, out=np.zeros(pull.shape), where=pull != 0).max(axis=1)

    def conjugate(self, v: Floats, error: float | Floats = 0.0) -> Floats:
        """Fenchel's conjugate: each group's squared distance from its dual ball, over four times its ridge.

        By Moreau's decomposition, that distance is the length of the norm's prox.
        """
        beyond = self.group_prox(_outward(v, error), self.threshold)
        distance = np.where(self.forbidden, 0, group_norms(beyond))
        with np.errstate(divide="ignore", over="ignore"):
            root = np.divide(
                distance, 2 * np.sqrt(self.ridge), out=np.zeros(distance.shape), where=distance != 0
            )
            return (root**2).sum(axis=1)

    def shortest_subgradient(self, coefs: Floats, gradient: Floats) -> Floats:
        """A subgradient of the penalty plus a loss with that `gradient`: the shortest, for DWGLASSO.

        What a short prox step takes off a non-zero group is a subgradient of the norm. At a zero group,
        the penalty is free to cancel as much of the gradient as it can.
        """
        nudge = _NUDGE * group_norms(coefs)
        slope = (coefs - self.group_prox(coefs, nudge)) / np.where(nudge > 0, nudge, 1.0)
        moving = gradient + self.threshold * slope + 2 * self.ridge * coefs
        resting = self.group_prox(gradient, self.threshold)
        return np.where(nudge > 0, moving, resting) * ~self.forbidden


def _outward(v: Floats, error: float | Floats) -> Floats:
    return np.copysign(np.maximum(np.abs(v) + error, 0), v)
