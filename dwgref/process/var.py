"""A vector autoregression with known coefficients, and what follows from them."""

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import linalg, sparse

from dwgref.graphs.labels import by_label, columns_by_label, has_labels, labels_of
from dwgref.process import dynamics, kalman, stability
from dwgref.process.interaction import Interaction, Measure, interaction, roles
from dwgref.runtime.arguments import Names, as_list, number_in, position_of, step_count, whole_number
from dwgref.runtime.arrays import Floats
from dwgref.tables.dates import is_temporal

Seed = int | Sequence[int] | np.random.Generator | None
_LYAPUNOV_LIMIT = 600  # states; the equation costs their cube
_FORGOTTEN = 1e-8  # the share of its start that a run-in leaves
_NEGATIVE = 1e-10  # a covariance's eigenvalue may fall this far below zero by rounding


class VARProcess:
    r"""The process :math:`x(t) = \sum_l A_l\, x(t - l) + e(t)`.

    Every fitted result has one as its `process`, for the series less their constant, terms and
    exogenous effects.

    Parameters
    ----------
    coefs
        ``coefs[l, i, j]`` is the effect of j on i at lag l + 1. One matrix means order 1.
    noise_cov
        The covariance of e, which may be singular; a number means that multiple of the identity.
    names
        Labels for the series. A labelled `coefs` or `noise_cov` is matched to them, or supplies them.

    Examples
    --------
    >>> process = VARProcess([[0.5, 0.0], [1.0, 0.0]], names=["x", "y"])
    >>> round(process.causality(source="x", target="y").forward, 4)
    0.7574
    """

    def __init__(
        self, coefs: ArrayLike, noise_cov: ArrayLike = 1.0, names: Sequence[Hashable] | None = None
    ) -> None:
        coefs, noise_cov, labels = _matched(coefs, noise_cov, names)
        matrices = np.array(coefs, dtype=float, ndmin=3)
        order, n = matrices.shape[:2]
        if matrices.shape != (order, n, n) or not matrices.size or not np.isfinite(matrices).all():
            raise ValueError(f"coefs must be finite, with shape (order, n, n), not {matrices.shape}.")
        labels = pd.RangeIndex(n) if labels is None else labels
        if len(labels) != n or labels.has_duplicates:
            raise ValueError(f"names must be {n} different labels.")
        noise = _checked_noise(noise_cov, n)
        stacked = sparse.hstack([sparse.csr_array(matrix) for matrix in matrices], format="csr")
        self._set(stacked, partial(np.asarray, noise), labels, np.ones(n))

    @classmethod
    def _fitted(
        cls, stacked: Any, noise: Callable[[], Floats], names: pd.Index, units: Floats
    ) -> "VARProcess":
        """From a fit to series that were divided by their `units`, in which all the arithmetic stays."""
        process = cls.__new__(cls)
        process._set(sparse.csr_array(stacked), noise, names, units)
        return process

    def _set(self, stacked: Any, noise: Callable[[], Floats], names: pd.Index, units: Floats) -> None:
        self.names = names
        self.order: int = stacked.shape[1] // len(names)
        # The noise is asked for late, since for thousands of series it costs more than a forecast.
        self._stacked, self._make_noise, self._units = stacked, noise, units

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
        n, order = whole_number("n_series", n_series), whole_number("order", order)
        rng = np.random.default_rng(seed)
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

    @cached_property
    def coefs(self) -> Floats:
        """``coefs[l, i, j]`` is the effect of j on i at lag l + 1. Read-only."""
        coefs = self._stacked.toarray().reshape(self.n_series, self.order, -1).swapaxes(0, 1)
        coefs = np.ascontiguousarray(_rescaled(coefs, self._units))
        coefs.flags.writeable = False
        return coefs

    @property
    def noise_cov(self) -> Floats:
        """The n-by-n covariance of e."""
        return self._noise_matrix * np.outer(self._units, self._units)

    @property
    def companion(self) -> Floats:
        """The matrix that advances the stacked state ``(x(t), ..., x(t - p + 1))`` (2.26)."""
        return _rescaled(stability.companion(self._stacked).toarray(), np.tile(self._units, self.order))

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

    @property
    def state_cov(self) -> Floats:
        """The covariance of the stacked state, which is the limit of ``Z'Z/T``."""
        units = np.tile(self._units, self.order)
        return self._state_cov * np.outer(units, units)

    def autocovariance(self, max_lag: int) -> Floats:
        """``R[h] = E x(t) x(t - h)'`` for h from 0 to `max_lag`. For negative lags, transpose."""
        max_lag = step_count(max_lag, least=0, name="max_lag")
        dynamics.require_room(max_lag + 1, self.n_series**2)
        companion = stability.companion(self._stacked)
        with_the_state, blocks = self._state_cov[:, : self.n_series], []
        for _ in range(max_lag + 1):
            blocks.append(with_the_state[: self.n_series])
            with_the_state = companion @ with_the_state
        return np.array(blocks) * np.outer(self._units, self._units)

    def simulate(self, n_rows: int, seed: Seed = None) -> pd.DataFrame:
        """Gaussian samples that are stationary from the first row.

        The first state is drawn from its exact distribution. Beyond 600 states, a run-in that is long
        enough to forget its start to eight digits takes that place.
        """
        n_rows = whole_number("n_rows", n_rows)
        dynamics.require_room(n_rows, self.n_series)
        self._require_stable()
        n, n_states, rng = self.n_series, self.n_series * self.order, np.random.default_rng(seed)
        factor = dynamics.square_root(self._noise) if self._noise.ndim else None

        def noise(rows: int) -> Floats:
            draws = rng.standard_normal((rows, n))
            return draws * np.sqrt(self._noise) if factor is None else draws @ factor.T

        if n_states <= _LYAPUNOV_LIMIT:
            stacked = self._stacked.toarray()
            state = dynamics.square_root(self._state_cov) @ rng.standard_normal(n_states)
        else:
            stacked, state = self._stacked, np.zeros(n_states)
            run_in = 50 * self.order + int(np.log(_FORGOTTEN) / np.log(max(self.spectral_radius, 0.1)))
            for _ in range(run_in):
                state = np.r_[stacked @ state + noise(1)[0], state[:-n]]
        values = dynamics.run(stacked, state, noise(n_rows))
        values *= self._units
        return pd.DataFrame(values, columns=self.names, copy=False)

    def forecast(self, history: Any, steps: int, inputs: Any = None) -> pd.DataFrame:
        """The expected values 1 to `steps` rows after `history`, whose last `order` rows are used.

        The process has mean zero, so `history` holds deviations; for the data themselves, see
        :meth:`Network.forecast`. `inputs` has a row for each step, which is added to that step's equation.

        Examples
        --------
        >>> VARProcess([[0.5]]).forecast([[8.0]], 3)[0].tolist()
        [4.0, 2.0, 1.0]
        """
        shape = step_count(steps), self.n_series
        dynamics.require_room(*shape)
        if isinstance(history, pd.DataFrame) and is_temporal(history.index):
            history = history.sort_index()
        past = columns_by_label(history, self.names, "history")[-self.order :]
        added = np.zeros(shape) if inputs is None else columns_by_label(inputs, self.names, "inputs")
        if len(past) < self.order or not np.isfinite(past).all():
            raise ValueError(f"history must end in {self.order} complete rows.")
        if added.shape != shape:
            raise ValueError(f"inputs must have a row for each of the {steps} steps.")
        values = dynamics.run(self._stacked, (past / self._units)[::-1].ravel(), added / self._units)
        return self._by_step(values * self._units)

    def forecast_sd(self, steps: int) -> pd.DataFrame:
        """The standard deviation of that forecast's error."""
        responses = dynamics.responses(self._stacked, step_count(steps) - 1)
        variances = np.einsum("sij,sij->si", responses @ self._noise_matrix, responses).cumsum(axis=0)
        return self._by_step(np.sqrt(np.maximum(variances, 0)) * self._units)

    def impulse_response(self, steps: int = 10, *, orthogonal: bool = False) -> pd.DataFrame:
        """Each target's response to a shock in each source: rows are steps, columns are (source, target).

        The shock is one unit of the source alone. With `orthogonal` it is one standard deviation,
        and passes at once to the correlated series in later columns, so the column order matters.
        """
        steps = step_count(steps, least=0)
        responses = dynamics.responses(self._stacked, steps)
        if orthogonal:
            responses = self._units[:, None] * (responses @ dynamics.shocks(self._noise_matrix))
        else:
            responses = _rescaled(responses, self._units)
        pairs = pd.MultiIndex.from_product([self.names, self.names], names=["source", "target"])
        by_source = responses.swapaxes(1, 2).reshape(steps + 1, -1)
        return pd.DataFrame(by_source, pd.RangeIndex(steps + 1, name="step"), pairs)

    def variance_decomposition(self, steps: int = 10) -> pd.DataFrame:
        """The share of each target's (column's) forecast error due to each source's orthogonal shocks.

        Those shocks depend on the order of the columns, and so do the shares.
        """
        responses = dynamics.responses(self._stacked, step_count(steps) - 1)
        parts = ((responses @ dynamics.shocks(self._noise_matrix)) ** 2).sum(axis=0)
        shares = parts.T / parts.sum(axis=1)
        return pd.DataFrame(shares, self.names.rename("source"), self.names.rename("target"))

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
        n, at, taps = self.n_series, position_of(series, self.names), as_list(taps)
        coefs = np.zeros((max(self.order, len(taps) - 1), n + 1, n + 1))
        coefs[: self.order, :n, :n] = self.coefs
        coefs[:, n] = taps[0] * coefs[:, at]
        coefs[: len(taps) - 1, n, at] += taps[1:]
        mixing = np.vstack([np.eye(n), taps[0] * np.eye(n)[at]])
        return VARProcess(coefs, mixing @ self.noise_cov @ mixing.T, [*self.names, name])

    @cached_property
    def _noise(self) -> Floats:
        """A matrix, or one variance for independent series."""
        return self._make_noise()

    @property
    def _noise_matrix(self) -> Floats:
        return self._noise if self._noise.ndim else self._noise * np.eye(self.n_series)

    @cached_property
    def _state_cov(self) -> Floats:
        self._require_stable()
        solution = linalg.solve_discrete_lyapunov(*self._state_space())
        return (solution + solution.T) / 2

    def _state_space(self) -> tuple[Floats, Floats]:
        """The companion matrix, and the covariance of the state's noise."""
        noise = np.pad(self._noise_matrix, (0, self.n_series * (self.order - 1)))
        return stability.companion(self._stacked).toarray(), noise

    def _innovation_cov(self, series: list[int]) -> Floats:
        """The one-step error of `series` given their own past alone."""
        self._require_stable()
        errors = kalman.innovation_cov(*self._state_space(), series, self.n_series, lambda: self._state_cov)
        return errors * np.outer(self._units[series], self._units[series])

    def _by_step(self, values: Floats) -> pd.DataFrame:
        return pd.DataFrame(values, pd.RangeIndex(1, len(values) + 1, name="step"), self.names)

    def _require_stable(self) -> None:
        if not self.is_stable:
            raise ValueError(
                f"The spectral radius is {self.spectral_radius:.6g}, so there is no stationary state."
            )

    def __repr__(self) -> str:
        return f"VARProcess({self.n_series} series, order {self.order})"


def _rescaled(effects: Floats, units: Floats) -> Floats:
    """Effects among standardised series, as [..., target, source], in the series' own units."""
    return effects * (units[:, None] / units)


def _matched(
    coefs: Any, noise_cov: Any, names: Sequence[Hashable] | None
) -> tuple[Any, Any, pd.Index | None]:
    """Labelled matrices as arrays in the order of `names`. Wholly other names replace their labels."""
    given = None if names is None else pd.Index(names)
    lags = list(coefs) if isinstance(coefs, list | tuple) else [coefs]
    tables = [table for table in (*lags, noise_cov) if has_labels(table)]
    if not tables:
        return coefs, noise_cov, given
    own = labels_of(tables[0]).rename(None)
    order = given if given is not None and own.isin(given).any() else own
    if any(map(has_labels, lags)):
        coefs = [by_label(lag, order, "coefs", rows="target") for lag in lags]
    return coefs, by_label(noise_cov, order, "noise_cov"), own if given is None else given


def _checked_noise(noise_cov: Any, n: int) -> Floats:
    noise = np.array(noise_cov, dtype=float)
    matrix = np.atleast_2d(noise)
    well_formed = noise.shape in ((), (n, n)) and np.isfinite(matrix).all() and np.allclose(matrix, matrix.T)
    if not well_formed or np.linalg.eigvalsh(matrix)[0] < -_NEGATIVE * np.abs(matrix).max():
        raise ValueError(
            f"noise_cov must be a variance, or a symmetric positive semidefinite {n}-by-{n} matrix."
        )
    return noise
