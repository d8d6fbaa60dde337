"""Running an autoregression forward. `stacked` is ``[A_1 ... A_p]``, sparse or dense."""

from typing import Any

import numpy as np

from dwgref.runtime.arrays import Floats
from dwgref.runtime.memory import require_bytes

_BYTES_PER_VALUE = 24  # a float and two working copies
_CELLS_AT_ONCE = 2**22
_JITTER = 1e-12  # a trace of extra noise, since constant or collinear series make a covariance singular


def require_room(steps: int, values_per_step: int) -> None:
    needed = _BYTES_PER_VALUE * steps * values_per_step
    require_bytes(needed, f"{steps:,} steps of {values_per_step:,} values", "Ask for fewer steps.")


def run(stacked: Any, state: Floats, inputs: Floats) -> Floats:
    """``x(t) = sum_l A_l x(t - l) + inputs[t]``, from the `state` ``(x(-1), ..., x(-p))``."""
    n_rows, n = inputs.shape
    # Time runs backwards through this buffer, so that each state is one contiguous slice.
    buffer = np.r_[inputs[::-1].ravel(), state]
    for end in range(n_rows * n, 0, -n):
        buffer[end - n : end] += stacked @ buffer[end : end + len(state)]
    return buffer[: n_rows * n].reshape(n_rows, n)[::-1].copy()


def responses(stacked: Any, steps: int) -> Floats:
    """The moving-average matrices from 0 to `steps`, as [step, target, source]."""
    n, width = stacked.shape
    require_room(steps + 1, n * n)
    states, matrices = np.eye(width, n), []
    for _ in range(steps + 1):
        matrices.append(states[:n].copy())
        states = np.vstack([stacked @ states, states[:-n]])
    return np.array(matrices)


def variances_from(stacked: Any, errors: Any, steps: int) -> Floats:
    """As [step, series], what comes of independent errors in the state: the sparse columns of `errors`."""
    n, width = stacked.shape
    variances, at_once = np.zeros((steps, n)), max(1, _CELLS_AT_ONCE // width)
    for first in range(0, errors.shape[1], at_once):
        states = errors[:, first : first + at_once].toarray()
        for step in range(steps):
            states = np.vstack([stacked @ states, states[:-n]])
            variances[step] += (states[:n] ** 2).sum(axis=1)
    return variances


def shocks(noise_cov: Floats) -> Floats:
    """Cholesky's factor: column j is one standard deviation of what series j adds to those before it."""
    jitter = _JITTER * noise_cov.diagonal() + np.finfo(float).tiny
    return np.asarray(np.linalg.cholesky(noise_cov + np.diag(jitter)))


def square_root(covariance: Floats) -> Floats:
    """The symmetric root, which exists for a singular matrix and does not depend on eigenvector signs."""
    values, vectors = np.linalg.eigh(covariance)
    return vectors * np.sqrt(np.maximum(values, 0)) @ vectors.T
