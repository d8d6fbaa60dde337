"""The refitted autoregression, with what is needed to run it forward."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from dwgref.analysis.adjustments import Adjustments
from dwgref.analysis.ending import Ending
from dwgref.analysis.factors import FactorState
from dwgref.analysis.nonlinearity import Nonlinearity
from dwgref.design.curves import Curves
from dwgref.design.layouts import Filters
from dwgref.process.var import VARProcess
from dwgref.runtime.arrays import Bools, Floats, Ints
from dwgref.selection.choice import Selection
from dwgref.series.cadence import Cadence
from dwgref.series.terms import Term


@dataclass(frozen=True, eq=False)
class Noise:
    """The one-step errors of the standardised series.

    Attributes
    ----------
    sd
        Each one's standard deviation, corrected for its equation's coefficients.
    residuals, runs
        The latest ones, with NaN where a row did not count, and which unbroken run each belongs to.
    """

    sd: Floats
    residuals: Floats
    runs: Ints

    def covariance(self) -> Floats:
        counted = ~np.isnan(self.residuals)
        if not counted.all():
            return _pairwise_correlations(np.nan_to_num(self.residuals), counted) * np.outer(self.sd, self.sd)
        norms = np.linalg.norm(self.residuals, axis=0)
        scaled = self.residuals * (self.sd / np.where(norms > 0, norms, 1))
        return scaled.T @ scaled


def _pairwise_correlations(values: Floats, counted: Bools) -> Floats:
    """Each over the rows that its pair shares, and then made into a matrix that correlations can form."""
    squares = (values**2).T @ counted
    correlations = values.T @ values / np.sqrt(squares * squares.T + np.finfo(float).tiny)
    np.fill_diagonal(correlations, 1)
    variances, axes = np.linalg.eigh(correlations)
    root = axes * np.sqrt(np.maximum(variances, 0))
    root /= np.linalg.norm(root, axis=1, keepdims=True)
    return root @ root.T


@dataclass(frozen=True, eq=False)
class Model:
    """``x = centre + terms @ levels + scale * u``, with ``u(t) = sum_l A_l u(t - l) + D(t) @ drive + e(t)``.

    `filters` holds the A. D holds the terms and then the standardised exogenous regressors, whose
    earlier values act through `lagged_drive`, indexed [lag - 1, regressor, target]. x is the data after
    the `adjustments`. Hidden factors add to each equation through their `factor_state`. `rows_used` is
    each equation's share of the `n_rows`. If curves were looked for, `nonlinearity` has those that add to
    the equations.
    """

    names: pd.Index
    filters: Filters
    centre: Floats
    scale: Floats
    terms: list[Term]
    levels: Floats
    drive: Floats
    lagged_drive: Floats
    exog_names: list[Hashable]
    exog_centre: Floats
    exog_scale: Floats
    noise: Noise
    n_rows: int
    rows_used: Ints
    n_trials: int
    cadence: Cadence
    ending: Ending
    factor_state: FactorState
    adjustments: Adjustments
    nonlinearity: Nonlinearity | None = None

    @property
    def curves(self) -> Curves | None:
        """None if every equation is linear."""
        return self.nonlinearity.curves if self.nonlinearity and self.nonlinearity.curves.depth else None

    @cached_property
    def process(self) -> VARProcess:
        if self.curves:
            raise ValueError(
                "The network is nonlinear, so it has no coefficient matrices, and no stability, impulse "
                "responses or variance decomposition. network.shape(source, target) gives its effects."
            )
        return VARProcess._fitted(self.filters.stacked(), self.noise.covariance, self.names, self.scale)

    @cached_property
    def joint_process(self) -> VARProcess:
        """The series, and after them the factors' state, which their errors drive. It has no curves."""
        state, n, order = self.factor_state, len(self.names), self.filters.order
        size = n + len(state.value)
        own = self.filters.stacked().tocoo()
        lags, sources = np.divmod(own.col, n)
        stacked = sparse.coo_array((own.data, (own.row, lags * size + sources)), (size, size * order))
        from_state = sparse.coo_array(np.hstack([state.effects, state.transition]).T)
        stacked += sparse.coo_array((from_state.data, (from_state.row, n + from_state.col)), stacked.shape)
        units = np.r_[self.scale, np.ones(size - n)]
        return VARProcess._fitted(stacked, self._joint_noise, pd.RangeIndex(size), units)

    def _joint_noise(self) -> Floats:
        of_series, gain = self.noise.covariance(), self.factor_state.gain
        with_state = of_series @ gain
        return np.block([[of_series, with_state], [with_state.T, gain.T @ with_state]])


@dataclass(frozen=True, eq=False)
class Result:
    """All that a network is made from, and all that is saved.

    `scores` and `probabilities` are indexed [target, source]. Files of earlier formats have no probabilities.
    """

    model: Model
    scores: Floats
    probabilities: Floats | None
    selection: Selection
    not_identifiable: list[list[Hashable]]
    notes: list[str]
