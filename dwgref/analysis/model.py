"""The refitted autoregression, with what is needed to run it forward."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from dwgref.analysis.adjustments import Adjustments
from dwgref.design.design import Design
from dwgref.design.layouts import Filters
from dwgref.process.var import VARProcess
from dwgref.runtime.arrays import Floats, Ints
from dwgref.selection.choice import Selection
from dwgref.series.adjustment import Adjusted
from dwgref.series.cadence import Cadence
from dwgref.series.panel import Panel
from dwgref.series.standardised import Standardised
from dwgref.series.terms import Term

_RESIDUALS_KEPT = 50_000
_VALUES_KEPT = 200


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
    the `adjustments`.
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
    adjustments: Adjustments

    @cached_property
    def process(self) -> VARProcess:
        return VARProcess._fitted(self.filters.stacked(), self.noise.covariance, self.names, self.scale)


@dataclass(frozen=True, eq=False)
class Result:
    """All that a network is made from, and all that is saved. `scores` is indexed [target, source]."""

    model: Model
    scores: Floats
    selection: Selection
    not_identifiable: list[list[Hashable]]
    notes: list[str]


def build_model(prepared: Adjusted, panel: Panel, design: Design, filters: Filters, sources_used: Ints) -> Model:
    """Complete the refit `filters` with its free regressors, its residuals and the end of the data.

    `panel` holds the data as they were before they were `prepared`.
    """
    series = prepared.series
    drive, on_lags = np.vsplit(design.free_coefficients(filters), [series.n_free])
    lagged_drive = _by_lag(on_lags, series.lagged_exog(filters.order), len(panel.exog_names))
    return Model(
        names=panel.names,
        filters=filters,
        centre=series.centre,
        scale=series.scale,
        terms=series.terms,
        levels=series.levels,
        drive=drive,
        lagged_drive=lagged_drive,
        exog_names=panel.exog_names,
        exog_centre=series.exog_centre,
        exog_scale=series.exog_scale,
        noise=_noise(design, filters, sources_used),
        n_rows=len(design.rows),
        n_trials=len(panel.times),
        cadence=panel.cadence,
        ending=_ending(series, panel, filters.order, len(lagged_drive)),
        adjustments=Adjustments(prepared.logs, prepared.steps, len(lagged_drive)),
    )


def _by_lag(coefficients: Floats, lagged: list[tuple[int, int]], n_exog: int) -> Floats:
    """The `coefficients` of the (lag, regressor) pairs, with zeros for the pairs that were left out."""
    n_lags = max((lag for lag, _ in lagged), default=0)
    by_lag = np.zeros((n_lags, n_exog, coefficients.shape[1]))
    for (lag, regressor), effects in zip(lagged, coefficients, strict=True):
        by_lag[lag - 1, regressor] = effects
    return by_lag


def _noise(design: Design, filters: Filters, sources_used: Ints) -> Noise:
    kept_rows = design.rows[-_RESIDUALS_KEPT:]
    kept = np.empty((len(kept_rows), filters.n_series))
    squares = np.zeros(filters.n_series)
    end = len(kept_rows) - len(design.rows)  # where the rows so far end in `kept`; negative before it starts
    for residuals in design.residuals(filters):
        squares += (residuals**2).sum(axis=0)
        end += len(residuals)
        count = min(len(residuals), max(end, 0))
        kept[end - count : end] = residuals[len(residuals) - count :]
    degrees_of_freedom = np.maximum(design.spare_rows - filters.order * sources_used, 1)
    runs = np.r_[0, np.cumsum(np.diff(kept_rows) > 1)]
    return Noise(np.sqrt(squares / degrees_of_freedom), kept, runs)


def _ending(series: Standardised, given: Panel, order: int, exog_lags: int) -> Ending:
    panel = series.panel
    first = len(panel.values) - len(panel.times[-1])
    window_ends = first + np.flatnonzero(panel.history[first:] >= order - 1)
    if len(window_ends):
        origin = int(window_ends[-1])
        state = series.read(slice(origin + 1 - order, origin + 1))
    else:
        origin, state = first, np.zeros((0, panel.n_series))
    return Ending(
        times=panel.times[-1],
        recent=given.values[first:][-_VALUES_KEPT:].copy(),
        state=state,
        exog=series.read_exog(slice(origin + 1 - min(exog_lags, len(state)), origin + 1)),
        origin=origin - first,
        origin_clock=int(panel.clock[origin]),
        lead=int(panel.clock[-1] - panel.clock[origin]),
    )
