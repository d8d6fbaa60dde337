"""The companion matrix and its spectral radius, for any number of series."""

from typing import Any

import numpy as np
from scipy import sparse

_DENSE_LIMIT = 600
_UNIT_ROOT = 1e-9  # rounding can put a unit root this far inside the circle


def companion(stacked: Any) -> Any:
    """The sparse companion matrix (2.26) of ``[A_1 ... A_p]``."""
    n, width = stacked.shape
    return sparse.vstack(
        [sparse.csr_array(stacked), sparse.eye_array(max(width - n, 1), width).tocsr()[: width - n]]
    ).tocsr()


def spectral_radius(stacked: Any) -> float:
    """The largest modulus among the companion's eigenvalues.

    These are the eigenvalues of its strongly connected parts, so each part is taken alone: exactly
    if it is small, and by Arnoldi iteration, to about six digits, if it is not.
    """
    from scipy.sparse.csgraph import connected_components

    matrix = companion(stacked)
    _, part = connected_components(matrix, connection="strong")
    sizes = np.bincount(part)
    radius = float(np.abs(matrix.diagonal()[sizes[part] == 1]).max(initial=0))
    for label in np.flatnonzero(sizes > 1):
        states = np.flatnonzero(part == label)
        block = matrix[states][:, states]
        small = len(states) <= _DENSE_LIMIT
        radius = max(
            radius, float(np.abs(np.linalg.eigvals(block.toarray())).max()) if small else _large_radius(block)
        )
    return radius


def is_stable(radius: float) -> bool:
    """A unit root is not stable."""
    return radius < 1 - _UNIT_ROOT


def _large_radius(matrix: Any) -> float:
    from scipy.sparse.linalg import ArpackNoConvergence, eigs

    state = np.random.default_rng(0).standard_normal(matrix.shape[0])
    try:
        return float(
            np.abs(
                eigs(matrix, k=8, ncv=64, v0=state, tol=1e-8, maxiter=200, return_eigenvectors=False)
            ).max()
        )
    except ArpackNoConvergence:  # many eigenvalues of one modulus, as in a ring: measure the growth instead
        growth = []
        for _ in range(4000):
            state = matrix @ (state / np.linalg.norm(state))
            growth.append(np.log(np.linalg.norm(state)))
        return float(np.exp(np.mean(growth[2000:])))
