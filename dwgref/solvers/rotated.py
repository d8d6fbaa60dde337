"""The moments and the penalty as the compiled solver wants them."""

import numpy as np

from dwgref.penalties.names import is_euclidean
from dwgref.problem.problem import Problem
from dwgref.runtime.arrays import Floats
from dwgref.solvers.kernels import Rotated
from dwgref.solvers.simd import LANES

_PANEL = 256  # rows of the Gram matrix rotated at a time
_NOISE = 1e-14  # an axis with a smaller share of its group's largest eigenvalue is rounding error


def rotate(problem: Problem) -> Rotated:
    """Turn each group's columns to their principal axes, which leaves its Euclidean norm unchanged."""
    moments, penalty = problem.moments, problem.penalty
    if not is_euclidean(penalty):
        raise ValueError(f"The coordinate solver has no kernel for {type(penalty).__name__}. Use 'admm'.")
    width, _, n = problem.design.shape
    own_blocks = moments.gram.reshape(n, width, n, width)[np.arange(n), :, np.arange(n)]
    eigenvalues, axes = np.linalg.eigh(own_blocks)
    largest = eigenvalues[:, -1:]
    source_scale = np.sqrt(np.where(largest > 0, largest, largest.max() or 1.0))
    basis = axes * ((eigenvalues > _NOISE * largest) / source_scale)[:, None, :]
    target_scale = np.sqrt(np.where(moments.power > 0, moments.power, 1.0))

    gram = np.empty(moments.gram.shape)
    single = np.zeros((n * width, width, -(-n // LANES) * LANES), np.float32)
    step = max(1, _PANEL // width)
    for first in range(0, n, step):
        rows = slice(first * width, (first + step) * width)
        left = basis[first : first + step].swapaxes(1, 2) @ moments.gram[rows].reshape(-1, width, n * width)
        _rotate_columns(left.reshape(-1, n * width), basis, gram[rows])
        single[rows, :, :n] = gram[rows].reshape(-1, n, width).swapaxes(1, 2)
    cross = np.empty(moments.cross.shape)
    _rotate_columns(moments.cross, basis, cross)
    cross /= target_scale[:, None]
    norm_share, ridge_share = penalty.shares
    return Rotated(
        gram=gram,
        gram_single=single.reshape(n * width, -1),
        cross=cross,
        basis=np.ascontiguousarray(basis),
        source_scale=source_scale.ravel(),
        largest_scale=float(source_scale.max()),
        target_scale=target_scale,
        weights=np.require(penalty.weights, float, ["C", "W"]),
        norm_share=float(norm_share),
        ridge_share=float(ridge_share),
    )


def rotate_coefs(rotated: Rotated, coefs: Floats) -> Floats:
    """`coefs` on those axes, with a row for each target."""
    inverse = rotated.basis * rotated.source_scale[:, None, None] ** 2
    rows = np.einsum("ltj,jla->tja", coefs, inverse).reshape(coefs.shape[1], -1)
    return np.ascontiguousarray(rows / rotated.target_scale[:, None])


def _rotate_columns(matrix: Floats, basis: Floats, out: Floats) -> None:
    n, width, _ = basis.shape
    if width == 1:
        np.multiply(matrix, basis.ravel(), out=out)
    else:
        by_group = matrix.reshape(-1, n, width).swapaxes(0, 1)
        np.matmul(by_group, basis, out=out.reshape(-1, n, width).swapaxes(0, 1))
