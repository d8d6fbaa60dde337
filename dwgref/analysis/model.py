"""The refitted autoregression, with what is needed to run it forward."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from dwgref.analysis.adjustments import Adjustments
from dwgref.analysis.factors import FactorState
from dwgref.design.layouts import Filters
from dwgref.process.var import VARProcess
from dwgref.runtime.arrays import Floats, Ints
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
        The latest ones, and which unbroken run each belongs to.
    """

    sd: Floats
    residuals: Floats
    runs: Ints

    def covariance(self) -> Floats:
        norms = np.linalg.norm(self.residuals, axis=0)
        scaled = self.residuals * (self.sd / np.where(norms > 0, norms, 1))
        return scaled.T @ scaled


@dataclass(frozen=True, eq=False)
class Ending:
    """Where the last trial leaves off.

    Attributes
    ----------
    times, recent
        Its time index, and its last values, before any adjustment.
    state
        Its last complete window, standardised; empty if it has none.
    exog
        The standardised exogenous regressors up to that window's end, as far back as they have lags.
    origin, origin_clock, lead
        The position in `times` and the step number at which that window ends, and how many steps the
        data go on after it.
    """

    times: pd.Index
    recent: Floats
    state: Floats
    exog: Floats
    origin: int
    origin_clock: int
    lead: int


@dataclass(frozen=True, eq=False)
class Model:
    """``x = centre + terms @ levels + scale * u``, with ``u(t) = sum_l A_l u(t - l) + D(t) @ drive + e(t)``.

    `filters` holds the A. D holds the terms and then the standardised exogenous regressors, whose
    earlier values act through `lagged_drive`, indexed [lag - 1, regressor, target]. x is the data after
    the `adjustments`. Hidden factors add to each equation through their `factor_state`.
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
    n_trials: int
    cadence: Cadence
    ending: Ending
    factor_state: FactorState
    adjustments: Adjustments

    @cached_property
    def process(self) -> VARProcess:
        return VARProcess._fitted(self.filters.stacked(), self.noise.covariance, self.names, self.scale)

    @cached_property
    def joint_process(self) -> VARProcess:
        """The series, and after them the factors' state, which their errors drive."""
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
    """All that a network is made from, and all that is saved. `scores` is indexed [target, source]."""

    model: Model
    scores: Floats
    selection: Selection
    not_identifiable: list[list[Hashable]]
    notes: list[str]
