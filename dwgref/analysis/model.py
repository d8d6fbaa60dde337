"""The refitted autoregression, with what is needed to run it forward."""

from collections.abc import Hashable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from dwgref.problem.layouts import Filters
from dwgref.runtime.arrays import Floats, Ints
from dwgref.selection.search import Search
from dwgref.series.cadence import Cadence
from dwgref.series.terms import Term
from dwgref.series.windows import lagged, row_blocks

_RESIDUALS_KEPT = 50_000
_VALUES_KEPT = 200


@dataclass(frozen=True, eq=False)
class Model:
    """``x = centre + terms @ levels + scale * u``, with ``u(t) = sum_l A_l u(t - l) + D(t) @ drive + e(t)``.

    D holds the terms and then the standardised exogenous regressors. `filters`, `noise_sd`,
    `residuals` and `state` are in the units of u.

    Attributes
    ----------
    residuals, residual_runs
        The latest residuals, and which unbroken run each belongs to.
    times, recent
        The last trial's time index, and its last values.
    state, origin, origin_clock, lead
        The last complete window, the position in `times` and the step number at which it ends, and
        how many steps the data go on after it. `state` is empty if the last trial has no such window.
    """

    filters: Filters
    centre: Floats
    scale: Floats
    terms: list[Term]
    levels: Floats
    drive: Floats
    exog_names: list[Hashable]
    exog_centre: Floats
    exog_scale: Floats
    noise_sd: Floats
    residuals: Floats
    residual_runs: Ints
    n_rows: int
    n_trials: int
    cadence: Cadence
    times: pd.Index
    recent: Floats
    state: Floats
    origin: int
    origin_clock: int
    lead: int

    def in_data_units(self) -> Filters:
        ratio = self.scale[self.filters.targets] / self.scale[self.filters.sources]
        return replace(self.filters, values=self.filters.values * ratio[:, None])

    def noise_cov(self) -> Floats:
        """The covariance of e, with each variance corrected for its equation's coefficients."""
        norms = np.linalg.norm(self.residuals, axis=0)
        scaled = self.residuals * (self.noise_sd / np.where(norms > 0, norms, 1))
        return scaled.T @ scaled


def build_model(search: Search, filters: Filters, sources_used: Ints) -> Model:
    """Complete the refit `filters` with its free regressors, its residuals and the end of the data."""
    regression, projection, p = search.setting.regression, search.projection, search.order
    panel, n = regression.panel, filters.n_series
    stacked, past = filters.stacked(), projection.past.reshape(-1, n, p).transpose(2, 1, 0).reshape(n * p, -1)
    drive = projection.inverse @ (projection.future - (stacked @ past).T)

    kept = search.rows[-_RESIDUALS_KEPT:]
    residuals, squares = np.empty((len(kept), n)), np.zeros(n)
    for block in row_blocks(search.rows, n * p, least=64):
        window, at = regression.read(slice(block[0] - p, block[-1] + 1)), block - block[0] + p
        errors = window[at] - (stacked @ lagged(window, at, p).T).T - regression.free_columns(block) @ drive
        squares += (errors**2).sum(axis=0)
        residuals[np.searchsorted(kept, block[block >= kept[0]])] = errors[block >= kept[0]]

    first = len(panel.values) - len(panel.times[-1])
    complete = first + np.flatnonzero(panel.history[first:] >= p - 1)
    origin = int(complete[-1]) if len(complete) else first
    return Model(
        filters=filters,
        centre=regression.centre,
        scale=regression.scale,
        terms=regression.terms,
        levels=regression.levels,
        drive=drive,
        exog_names=panel.exog_names,
        exog_centre=regression.exog_centre,
        exog_scale=regression.exog_scale,
        noise_sd=np.sqrt(squares / np.maximum(search.rules.spare_rows - p * sources_used, 1)),
        residuals=residuals,
        residual_runs=np.r_[0, np.cumsum(np.diff(kept) > 1)],
        n_rows=len(search.rows),
        n_trials=len(panel.times),
        cadence=panel.cadence,
        times=panel.times[-1],
        recent=panel.values[first:][-_VALUES_KEPT:].copy(),
        state=regression.read(slice(origin + 1 - p, origin + 1)) if len(complete) else np.zeros((0, n)),
        origin=origin - first,
        origin_clock=int(panel.clock[origin]),
        lead=int(panel.clock[-1] - panel.clock[origin]),
    )
