"""Predicting some of a VAR's series from their own past alone."""

from collections.abc import Callable

import numpy as np
from scipy import linalg

from dwgref.runtime.arrays import Floats
from dwgref.runtime.errors import SolverError

_SINGULAR = 1e-10  # the least eigenvalue of the noise's correlation matrix that the Riccati solver can take
_ROUNDING = 1e-13  # of the state's largest covariance
_SETTLED = 1e-14
_MOST_STEPS = 100_000


def innovation_cov(
    A: Floats, Q: Floats, series: list[int], n_series: int, state_cov: Callable[[], Floats]
) -> Floats:
    """The one-step error of `series`, for the companion matrix A and the state's noise Q.

    Such a part of a VAR has infinite order, but it is still a state-space model, whose steady
    Kalman filter solves a Riccati equation.
    """
    C, R, S = A[series], Q[np.ix_(series, series)], Q[:, series]
    spread = np.sqrt(R.diagonal())
    if spread.all():
        correlation = R / np.outer(spread, spread)
        if np.linalg.eigvalsh(correlation)[0] > _SINGULAR:
            if len(series) == n_series:
                return R
            P = linalg.solve_discrete_are(A.T, (C / spread[:, None]).T, Q, correlation, s=S / spread)
            return C @ P @ C.T + R

    P = state_cov()
    size = np.abs(P).max()
    for _ in range(_MOST_STEPS):  # with singular noise, run the filter itself until it settles
        errors = C @ P @ C.T + R
        gain = A @ P @ C.T + S
        updated = A @ P @ A.T + Q - gain @ linalg.pinvh(errors, atol=_ROUNDING * size) @ gain.T
        previous, P = P, (updated + updated.T) / 2
        if np.abs(P - previous).max() <= _SETTLED * size:
            return np.where(np.abs(errors) > _ROUNDING * size, errors, 0)
    raise SolverError(
        "The Riccati recursion did not settle; these series have a spectral zero on the unit circle."
    )
