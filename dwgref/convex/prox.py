"""Proximity operators (Def. 3.7, Props. 3.12 to 3.15)."""

import numpy as np
from numpy.typing import ArrayLike

from dwgref.convex.norms import group_norms
from dwgref.runtime.arrays import Floats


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
