"""A vector autoregression with known coefficients."""

from collections.abc import Hashable, Sequence
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import linalg, sparse

from dwgref.process import stability
from dwgref.process.interaction import Interaction, Measure, interaction, roles
from dwgref.runtime.arguments import Names, number_in, position_of, whole_number
from dwgref.runtime.arrays import Floats
from dwgref.runtime.errors import SolverError

Seed = int | Sequence[int] | np.random.Generator | None
_LYAPUNOV_LIMIT = 600  # states; the equation costs their cube


class VARProcess:
    r"""The process :math:`x(t) = \sum_l A_l\, x(t - l) + e(t)`.

    Parameters
    ----------
    coefs
        ``coefs[l, i, j]`` is the effect of j on i at lag l + 1. One matrix means order 1.
    noise_cov
        The covariance of e, which may be singular; a number means that multiple of the identity.
    names
        Labels for the series.

    Examples
    --------
    >>> process = VARProcess([[0.5, 0.0], [1.0, 0.0]], names=["x", "y"])
    >>> round(process.causality(source="x", target="y").forward, 4)
    0.7574
    """

    def __init__(
        self, coefs: ArrayLike, noise_cov: ArrayLike = 1.0, names: Sequence[Hashable] | None = None
    ) -> None:
        self.coefs: Floats = np.array(coefs, dtype=float, ndmin=3)
        self.order, n = self.coefs.shape[:2]
        if self.coefs.shape != (self.order, n, n) or not self.coefs.size or not np.isfinite(self.coefs).all():
            raise ValueError(f"coefs must be finite, with shape (order, n, n), not {self.coefs.shape}.")
        self.coefs.flags.writeable = False
        self.names = pd.RangeIndex(n) if names is None else pd.Index(names)
        if len(self.names) != n or self.names.has_duplicates:
            raise ValueError(f"names must be {n} different labels.")
        self._noise = np.array(noise_cov, dtype=float)
        noise = np.atleast_2d(self._noise)
        well_formed = (
            self._noise.shape in ((), (n, n)) and np.isfinite(noise).all() and np.allclose(noise, noise.T)
        )
        if not well_formed or np.linalg.eigvalsh(noise)[0] < -1e-10 * np.abs(noise).max():
            raise ValueError(
                f"noise_cov must be a variance, or a symmetric positive semidefinite {n}-by-{n} matrix."
            )
        self._stacked = sparse.hstack([sparse.csr_array(lag) for lag in self.coefs], format="csr")

    @classmethod
    def random(
        cls,
        n_series: int,
        order: int,
        density: float,
        *,
        radius: float = 0.9,
        noise_cov: ArrayLike = 1.0,
        seed: Seed = None,
    ) -> "VARProcess":
        """A sparse stable system as in the thesis's 3.6.

        Each of the n^2 edges, loops included, is present with probability `density`, and has Gaussian
        coefficients. The thesis redraws an unstable system; here one whose spectral radius exceeds
        `radius` is shrunk to it, as most are, which keeps its graph and works at any size.
        """
        n, order, rng = (
            whole_number("n_series", n_series),
            whole_number("order", order),
            np.random.default_rng(seed),
        )
        present = rng.random((n, n)) < number_in("density", density, 0, 1)
        coefs = np.zeros((order, n, n))
        coefs[:, present] = rng.standard_normal((order, present.sum())) / np.sqrt(order * max(1, density * n))
        radius = number_in("radius", radius, 0, 1, closed=False)
        coefs *= (radius / max(radius, cls(coefs).spectral_radius)) ** np.arange(1, order + 1)[:, None, None]
        return cls(coefs, noise_cov)

    @property
    def n_series(self) -> int:
        """n."""
        return len(self.names)

    @property
    def noise_cov(self) -> Floats:
        """The n-by-n covariance of e."""
        return self._noise.copy() if self._noise.ndim else self._noise * np.eye(self.n_series)

    @property
    def companion(self) -> Floats:
        """The matrix that advances the stacked state ``(x(t), ..., x(t - p + 1))`` (2.26)."""
        return stability.companion(self._stacked).toarray()

    @cached_property
    def spectral_radius(self) -> float:
        """The largest modulus among the companion's eigenvalues."""
        return stability.spectral_radius(self._stacked)

    @property
    def is_stable(self) -> bool:
        """Whether the spectral radius is below 1; a unit root is not stable."""
        return stability.is_stable(self.spectral_radius)

    @property
    def adjacency(self) -> pd.DataFrame:
        """The true graph, laid out like a network's, with sources in rows and False on the diagonal."""
        present = (self.coefs != 0).any(axis=0).T & ~np.eye(self.n_series, dtype=bool)
        return pd.DataFrame(present, self.names.rename("source"), self.names.rename("target"))

    @cached_property
    def state_cov(self) -> Floats:
        """The covariance of the stacked state, which is the limit of ``Z'Z/T``."""
        self._require_stable()
        solution = linalg.solve_discrete_lyapunov(self.companion, self._state_noise())
        return (solution + solution.T) / 2

    def autocovariance(self, max_lag: int) -> Floats:
        """``R[h] = E x(t) x(t - h)'`` for h from 0 to `max_lag`. For negative lags, transpose."""
        block, step, blocks = self.state_cov[:, : self.n_series], stability.companion(self._stacked), []
        for _ in range(whole_number("max_lag", max_lag, least=0) + 1):
            blocks.append(block[: self.n_series])
            block = step @ block
        return np.array(blocks)

    def simulate(self, n_rows: int, seed: Seed = None) -> pd.DataFrame:
        """Gaussian samples that are stationary from the first row.

        The first state is drawn from its exact distribution. Beyond 600 states, a run-in that is long
        enough to forget its start to eight digits takes that place.
        """
        self._require_stable()
        n, p, rng = self.n_series, self.order, np.random.default_rng(seed)
        factor = _square_root(self._noise) if self._noise.ndim else None

        def noise(rows: int) -> Floats:
            draws = rng.standard_normal((rows, n))
            return draws * np.sqrt(self._noise) if factor is None else draws @ factor.T

        if n * p <= _LYAPUNOV_LIMIT:
            state, step = _square_root(self.state_cov) @ rng.standard_normal(n * p), self._stacked.toarray()
        else:
            state, step = np.zeros(n * p), self._stacked
            for _ in range(50 * p + int(np.log(1e-8) / np.log(max(self.spectral_radius, 0.1)))):
                state = np.r_[step @ state + noise(1)[0], state[:-n]]
        # Time runs backwards through this buffer, so that each state is one contiguous slice.
        buffer = np.r_[noise(whole_number("n_rows", n_rows))[::-1].ravel(), state]
        for end in range(n_rows * n, 0, -n):
            buffer[end - n : end] += step @ buffer[end : end + n * p]
        return pd.DataFrame(
            buffer[: n_rows * n].reshape(n_rows, n)[::-1].copy(), columns=self.names, copy=False
        )

    def causality(
        self, *, source: Names, target: Names, given: Names | None = None, measure: Measure = "log"
    ) -> Interaction:
        """Exact Granger causality with respect to the whole past.

        Parameters
        ----------
        given
            What else is observed: all other series by default, and ``[]`` for pairwise causality.
        measure
            ``"log"`` for Geweke's log ratios, ``"variance"`` for the thesis's differences (Def. 2.10).
        """
        return interaction(self._innovation_cov, *roles(self.names, source, target, given), measure)

    def with_filtered(self, series: Hashable, taps: Sequence[float], name: Hashable) -> "VARProcess":
        """This process with one more series, ``sum_u taps[u] * series(t - u)``, for trying Prop. 2.2."""
        n, at = self.n_series, position_of(series, self.names)
        coefs = np.zeros((max(self.order, len(taps) - 1), n + 1, n + 1))
        coefs[: self.order, :n, :n] = self.coefs
        coefs[:, n] = taps[0] * coefs[:, at]
        coefs[: len(taps) - 1, n, at] += taps[1:]
        mixing = np.vstack([np.eye(n), taps[0] * np.eye(n)[at]])
        return VARProcess(coefs, mixing @ self.noise_cov @ mixing.T, [*self.names, name])

    def _innovation_cov(self, series: list[int]) -> Floats:
        """The one-step error of `series` given their own past alone.

        Such a part of a VAR has infinite order, but it is still a state-space model, whose steady
        Kalman filter solves a Riccati equation.
        """
        self._require_stable()
        A, Q = self.companion, self._state_noise()
        C, R, S = A[series], Q[np.ix_(series, series)], Q[:, series]
        spread = np.sqrt(R.diagonal())
        if spread.all() and np.linalg.eigvalsh(R / np.outer(spread, spread))[0] > 1e-10:
            if len(series) == self.n_series:
                return R
            P = linalg.solve_discrete_are(
                A.T, (C / spread[:, None]).T, Q, R / np.outer(spread, spread), s=S / spread
            )
            return C @ P @ C.T + R
        P, size = self.state_cov, np.abs(self.state_cov).max()
        for _ in range(100_000):  # with singular noise, run the filter itself until it settles
            errors, gain = C @ P @ C.T + R, A @ P @ C.T + S
            previous, P = P, A @ P @ A.T + Q - gain @ linalg.pinvh(errors, atol=1e-13 * size) @ gain.T
            P = (P + P.T) / 2
            if np.abs(P - previous).max() <= 1e-14 * size:
                return np.where(np.abs(errors) > 1e-13 * size, errors, 0)
        raise SolverError(
            "The Riccati recursion did not settle; these series have a spectral zero on the unit circle."
        )

    def _state_noise(self) -> Floats:
        return np.pad(self.noise_cov, (0, self.n_series * (self.order - 1)))

    def _require_stable(self) -> None:
        if not self.is_stable:
            raise ValueError(
                f"The spectral radius is {self.spectral_radius:.6g}, so there is no stationary state."
            )

    def __repr__(self) -> str:
        return f"VARProcess({self.n_series} series, order {self.order})"


def _square_root(covariance: Floats) -> Floats:
    """The symmetric root, which exists for a singular matrix and does not depend on eigenvector signs."""
    values, vectors = np.linalg.eigh(covariance)
    return vectors * np.sqrt(np.maximum(values, 0)) @ vectors.T
