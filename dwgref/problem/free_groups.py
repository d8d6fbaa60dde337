"""Least squares on the groups that carry no penalty. Each array has a row for each target."""

import numpy as np

from dwgref.runtime.arrays import Bools, Floats

_RANK_CUTOFF = 1e-13  # relative eigenvalues of a unit-diagonal Gram matrix below this are rounding error


def pseudo_inverse(gram: Floats) -> Floats:
    """A generalised inverse of a Gram matrix, or a stack of them, whose rank ignores the columns' units."""
    scale = np.sqrt(np.maximum(np.diagonal(gram, axis1=-2, axis2=-1), 0))
    scale[scale == 0] = 1
    units = scale[..., None] * scale[..., None, :]
    return np.linalg.pinv(gram / units, _RANK_CUTOFF, hermitian=True) / units


def project_off_free(gram: Floats, correlation: Floats, free: Bools) -> tuple[Floats, Floats]:
    """Regress each residual on its `free` sources: the correlations left, and the mean square removed."""
    order = len(gram) // free.shape[1]
    left, removed = correlation.copy(), np.zeros(len(free))

    lone = np.flatnonzero(free.sum(axis=1) == 1)  # the usual case of free own lags, taken all at once
    own = free[lone].argmax(axis=1)[:, None] * order + np.arange(order)
    parts = correlation[lone[:, None], own]
    steps = (pseudo_inverse(gram[own[:, :, None], own[:, None]]) @ parts[:, :, None])[:, :, 0]
    for lag in range(order):
        left[lone] -= steps[:, lag, None] * gram[own[:, lag]]
    removed[lone] = (steps * parts).sum(axis=1)

    sharing: dict[bytes, list[int]] = {}
    for target in np.flatnonzero(free.sum(axis=1) > 1):
        sharing.setdefault(free[target].tobytes(), []).append(int(target))
    for targets in map(np.array, sharing.values()):
        columns = np.flatnonzero(np.repeat(free[targets[0]], order))
        parts = correlation[np.ix_(targets, columns)]
        steps = parts @ pseudo_inverse(gram[np.ix_(columns, columns)])
        left[targets] -= steps @ gram[columns]
        removed[targets] = (steps * parts).sum(axis=1)
    left.reshape(*free.shape, order)[free] = 0
    return left, removed


def entry_levels(gram: Floats, cross: Floats, weights: Floats) -> Floats:
    """For each target, the value of ``lam * (1 - l2_ratio)`` below which a penalised group enters."""
    left = project_off_free(gram, cross, weights == 0)[0].reshape(
        *weights.shape, len(gram) // weights.shape[1]
    )
    norms = np.sqrt(np.einsum("tjl,tjl->tj", left, left))
    return np.divide(norms, weights, out=np.zeros_like(norms), where=weights > 0).max(axis=1)
