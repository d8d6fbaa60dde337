"""Nickell's bias: a level that is fitted to a short trial has seen errors that its lags have not.

With H the hat matrix of the terms that each trial has to itself, and w(h) the sum of its h-th diagonal,

    E[x(t - l) e(t)'] = -sum_k w(k + l) Psi_k Sigma / T

net of those terms, where the Psi are the system's responses to a shock. It does not shrink as trials are
added. The equations are given that much back, which is right for any length of trial and any start.
"""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from dwgref.design.equations import Correction
from dwgref.design.layouts import Filters
from dwgref.runtime.arrays import Floats, Ints
from dwgref.series.standardised import Standardised

_LONGEST = 200  # steps over which a shock is followed
_NEGLIGIBLE = 0.01  # about the most that the bias may add to a likelihood ratio, if it is not corrected
_MISLEADING = 0.25  # and the most that it may add to a test of the errors, which is not corrected
_MOST_FEEDBACK, _MOST_CORRELATION = 0.95, 0.99
_TARGET_SHARE = 1 / 3  # of a pair's feedback
_REVERSE = 0.6  # what an edge the other way counts for, as a correlation over the root of 1 less its square
_COLLINEAR = 0.01  # the series' correlations have no more along an axis that is left as it is


@dataclass(frozen=True, eq=False)
class Leak:
    """`sums` holds w(0), w(1), ..., over `n_rows`."""

    sums: Floats
    n_rows: int

    @classmethod
    def of(cls, series: Standardised, rows: Ints, gains: Floats | None) -> "Leak":
        if not (absorbed := series.by_trial(rows, gains)):
            return cls(np.zeros(2), len(rows))
        panel = series.panel
        reach = min(_LONGEST, int(panel.step[rows].max())) + 1
        new_trial = np.diff(panel.recording[rows]) > 0
        distances = np.where(new_trial, reach, np.minimum(np.diff(panel.clock[rows]), reach))
        slots = np.r_[0, np.cumsum(distances)]
        basis = absorbed.basis()
        spaced = np.zeros((fft.next_fast_len(int(slots[-1]) + reach + 1, real=True), basis.shape[1]))
        spaced[slots] = basis
        power = (np.abs(fft.rfft(spaced, axis=0)) ** 2).sum(axis=1)
        return cls(fft.irfft(power, len(spaced))[:reach], len(rows))

    @property
    def share(self) -> float:
        """Of the rows, that the terms take."""
        return float(self.sums[0] / self.n_rows)

    @property
    def matters(self) -> bool:
        return self._noncentrality > _NEGLIGIBLE

    @property
    def misleads(self) -> bool:
        """Whether the errors seem to depend on other series' later lags, by the bias alone."""
        return self._noncentrality > _MISLEADING

    def at(self, lags: Ints) -> Floats:
        """w at these distances, for each row."""
        return np.r_[self.sums, 0][np.minimum(lags, len(self.sums))] / self.n_rows

    @property
    def _noncentrality(self) -> float:
        return float(np.max(self.sums[1:] ** 2) / self.n_rows)


@dataclass(frozen=True, eq=False)
class LevelBias:
    """The system that the bias is worked out for.

    Attributes
    ----------
    filters
        Those that the equations fit.
    echoes
        ``Psi_k Sigma``, as [k, series, shock].
    feedback
        For each series, the share of an error in its own coefficient that the correction repeats.
    """

    filters: Filters
    echoes: Floats
    feedback: Floats

    @classmethod
    def of(cls, filters: Filters, whole: Filters, covariance: Floats, leak: Leak) -> "LevelBias":
        """`whole` has any long own lags besides."""
        stacked, n = whole.stacked(), whole.n_series
        state, echoes = np.pad(covariance, [(0, n * (whole.order - 1)), (0, 0)]), []
        for _ in leak.sums:
            echoes.append(state[:n].copy())
            state = np.vstack([stacked @ state, state[:-n]])
        return cls(filters, np.array(echoes), np.zeros(n))

    def inflation(self) -> Floats:
        """As [target, source], about how many times too large a likelihood ratio is by chance.

        The correction is made from estimates, and repeats their errors. Those reach a pair through the
        correlation of its noise, or through an edge the other way. The form is fitted to simulations.
        """
        feedback, covariance = np.clip(self.feedback, 0, _MOST_FEEDBACK), self.echoes[0]
        odds = feedback / (1 - feedback)
        variances = np.outer(covariance.diagonal(), covariance.diagonal()) + np.finfo(float).tiny
        squares = np.minimum(covariance**2 / variances, _MOST_CORRELATION**2)
        coupling = np.sqrt(squares / (1 - squares) + _REVERSE**2 * self.filters.support().T)
        return 1 + coupling * ((1 - _TARGET_SHARE) * odds + _TARGET_SHARE * odds[:, None])

    def correction(self, leak: Leak, order: int, gram: Floats) -> Correction:
        """For equations of this `order`, whose regressors have that `gram`."""
        lags = np.arange(1, max(order, self.filters.order) + 1)
        weights = leak.at(lags[:, None] + np.arange(len(self.echoes)))
        by_lag = _resolvable(gram[::order, ::order]) @ np.tensordot(weights, self.echoes, 1)
        bias = by_lag.transpose(2, 1, 0)  # [target, source, lag]
        # With this in the power, the least mean square is that of the errors themselves.
        filters = self.filters
        products = (bias[filters.targets, filters.sources, : filters.order] * filters.values).sum(axis=1)
        power = 2 * np.bincount(filters.targets, products, len(bias)).astype(float)
        return Correction(bias[:, :, :order].reshape(len(bias), -1), power)


def _resolvable(covariance: Floats) -> Floats:
    """Projects off the axes on which the series hardly vary, where a slight error would look like an edge."""
    units = np.sqrt(np.where(covariance.diagonal() > 0, covariance.diagonal(), np.inf))
    values, axes = np.linalg.eigh(covariance / units / units[:, None])
    kept = axes[:, values > _COLLINEAR]
    return (np.sqrt(covariance.diagonal())[:, None] * kept) @ (kept.T / units)
