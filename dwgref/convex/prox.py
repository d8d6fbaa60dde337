"""Proximity operators (Def. 3.7, Props. 3.12 to 3.15)."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from dwgref.convex.norms import group_norms
from dwgref.runtime.arrays import EPS, Floats

_MOST_STEPS = 50  # of Newton's method, which needs about six
_SETTLED = 1e-9  # the relative size of a step, after which the error is about its square
_MOST_RAISES = 27  # each by four times the one before, from rounding error up


def soft_threshold(v: ArrayLike, threshold: ArrayLike) -> Floats:
    """The prox of ``threshold * |x|``, entry by entry (3.17).

    Examples
    --------
    >>> soft_threshold([3.0, -0.5], 1.0).tolist()
    [2.0, 0.0]
    """
    v, threshold = np.asarray(v, dtype=float), np.asarray(threshold, dtype=float)
    return v - np.clip(v, -threshold, threshold)


def prox_penalty(v: ArrayLike, threshold: ArrayLike, ridge: ArrayLike = 0.0) -> Floats:
    r"""The prox of :math:`\sum_j t_j\|x_j\| + r_j\|x_j\|^2`, with groups along axis 0.

    Each group becomes :math:`(1 - t/\|v\|)_+\, v / (1 + 2r)`. Prop. 3.13 has
    :math:`t = \mu\lambda`, Prop. 3.15 has :math:`t = \mu\lambda(1-\alpha)`, and both have
    :math:`r = 0`. A zero group stays zero, and an infinite threshold gives zero.

    Examples
    --------
    >>> prox_penalty([3.0, 4.0], 1.0).round(12).tolist()
    [2.4, 3.2]
    """
    v = np.asarray(v, dtype=float)
    norms = group_norms(v)
    kept = np.maximum(norms - np.asarray(threshold), 0) / np.where(norms > 0, norms, 1.0)
    return v * (kept / (1 + 2 * np.asarray(ridge)))


def project_dual_ball(v: ArrayLike, radius: float = 1.0) -> Floats:
    """The nearest point whose groups all have norm at most `radius`: the prox of the conjugate."""
    v = np.asarray(v, dtype=float)
    norms = group_norms(v)
    return v * np.divide(radius, norms, out=np.ones_like(norms), where=norms > radius)


def shrink_singular_values(v: ArrayLike, threshold: float) -> Floats:
    """The prox of `threshold` times the nuclear norm, which is the sum of a matrix's singular values.

    Examples
    --------
    >>> shrink_singular_values([[3.0, 0.0], [0.0, 0.5]], 1.0).tolist()
    [[2.0, 0.0], [0.0, 0.0]]
    """
    left, values, right = np.linalg.svd(np.asarray(v, dtype=float), full_matrices=False)
    return (left * soft_threshold(values, threshold)) @ right


def dual_norm_from_prox(
    v: Floats, norm: Callable[[Floats], Floats], prox: Callable[[Floats, Floats], Floats]
) -> Floats:
    r"""Any norm's dual at each group of `v`, from above: the least threshold whose prox is zero.

    The prox x at t is as long as the distance from v to the dual ball of radius t. That is convex in t, and
    Newton's step on it is :math:`t \leftarrow \langle v, x \rangle / N(x)`, which rises to the root.
    The result is then raised until the prox really is zero. It is infinite if that never happens.

    Examples
    --------
    >>> round(float(dual_norm_from_prox(np.array([3.0, 4.0]), group_norms, prox_penalty)), 12)
    5.0
    """
    largest = np.abs(v).max(axis=0)
    size = np.where(largest > 0, largest, 1.0)
    units = (v / size).reshape(len(v), 1, -1)
    level = np.zeros(units.shape[1:])
    rising = np.arange(level.size)
    for _ in range(_MOST_STEPS):
        groups, before = units[:, :, rising], level[:, rising]
        x = prox(groups, before)
        length = norm(x)
        level[:, rising] = np.fmax(before, (groups * x).sum(axis=0) / np.where(length > 0, length, 1.0))
        rising = rising[(level[:, rising] > (1 + _SETTLED) * before)[0]]
        if not len(rising):
            break

    outside = np.arange(level.size)
    for count in range(_MOST_RAISES):
        level[:, outside] *= 1 + EPS * 4 ** (count + 1)
        outside = outside[prox(units[:, :, outside], level[:, outside]).any(axis=(0, 1))]
        if not len(outside):
            break
    level[:, outside] = np.inf
    rounding = EPS * (len(v) + 2)  # in the prox
    return level.reshape(size.shape) * size * (1 + rounding)


class LossProx:
    r"""The prox of :math:`f(B) = \|Y - ZB\|_F^2 / 2T + r\|B\|_F^2` (Props. 3.12 and 3.14).

    .. math:: \operatorname{prox}_{\mu f}(V) = (Z'Z/T + (2r + 1/\mu) I)^{-1} (Z'Y/T + V/\mu)

    The cached factorisation is an eigendecomposition, so it serves every :math:`\mu` and :math:`r`.

    Parameters
    ----------
    gram, cross
        ``Z'Z/T`` and ``Z'Y/T``.
    """

    def __init__(self, gram: Floats, cross: Floats) -> None:
        eigenvalues, self._eigenvectors = np.linalg.eigh(gram)
        self.eigenvalues: Floats = np.maximum(eigenvalues, 0)
        self._cross = self._eigenvectors.T @ cross

    def __call__(self, v: Floats, mu: float | Floats, ridge: float = 0.0) -> Floats:
        """The prox at `v`, which is shaped like `cross`; `mu` may hold one step per column."""
        rotated = mu * self._cross + self._eigenvectors.T @ v
        return self._eigenvectors @ (rotated / (1 + mu * (self.eigenvalues[:, None] + 2 * ridge)))
