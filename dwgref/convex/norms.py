"""The depth-wise norm, its dual, its subdifferential and its conjugate (Props. 3.1 to 3.4)."""

import numpy as np
from numpy.typing import ArrayLike

from dwgref.runtime.arrays import Floats


def group_norms(x: ArrayLike) -> Floats:
    """The Euclidean norm of each group along axis 0, without overflow or underflow."""
    x = np.asarray(x, dtype=float)
    largest = np.abs(x).max(axis=0)
    unit = x / np.where(largest > 0, largest, 1.0)
    return largest * np.sqrt((unit * unit).sum(axis=0))


def depthwise_norm(x: ArrayLike) -> float:
    r""":math:`\Gamma(x) = \sum_j \|x_j\|_2`, the sum of the groups' norms (3.18).

    Examples
    --------
    >>> depthwise_norm([[3, 0], [4, 2]])
    7.0
    """
    return float(group_norms(x).sum())


def dual_norm(y: ArrayLike) -> float:
    r""":math:`\Gamma_\star(y) = \max_j \|y_j\|_2`, the dual of the depth-wise norm (Prop. 3.3).

    Examples
    --------
    >>> dual_norm([[3, 0], [4, 2]])
    5.0
    """
    return float(group_norms(y).max())


def norm_subgradient(x: ArrayLike) -> Floats:
    """The shortest subgradient at `x`: each group's direction, and 0 for a zero group (Prop. 3.1)."""
    x = np.asarray(x, dtype=float)
    norms = group_norms(x)
    return x / np.where(norms > 0, norms, 1.0)


def in_subdifferential(phi: ArrayLike, x: ArrayLike, tol: float = 1e-9) -> bool:
    """Whether `phi` is a subgradient of the depth-wise norm at `x`, to within `tol` (Prop. 3.1).

    It must equal the direction of each non-zero group, and lie in the unit ball elsewhere.
    """
    phi, x = np.asarray(phi, dtype=float), np.asarray(x, dtype=float)
    if phi.shape != x.shape:
        raise ValueError(f"phi has shape {phi.shape} and x has shape {x.shape}; they must agree.")
    allowed = np.where(group_norms(x) > 0, tol, 1 + tol)
    return bool((group_norms(phi - norm_subgradient(x)) <= allowed).all())


def norm_conjugate(y: ArrayLike, lam: float = 1.0, l2_ratio: float = 0.0) -> float:
    r"""The Fenchel conjugate (3.38) of :math:`\lambda(a\|x\|^2 + (1-a)\Gamma(x))`.

    Without a ridge term it is 0 on the dual ball of radius `lam` and infinite outside. With one it
    is :math:`\sum_j (\|y_j\| - \lambda(1-a))_+^2 / (4\lambda a)`.
    """
    excess = np.maximum(group_norms(y) - lam * (1 - l2_ratio), 0)
    if lam * l2_ratio > 0:
        return float((excess**2).sum() / (4 * lam * l2_ratio))
    return np.inf if excess.any() else 0.0
