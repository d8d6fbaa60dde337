"""Where the last trial leaves off, with whatever is missing from its last rows estimated."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from dwgref.design.layouts import Filters
from dwgref.runtime.arrays import Bools, Floats, Ints
from dwgref.series.panel import Panel
from dwgref.series.standardised import Standardised
from dwgref.series.terms import Coefficients

_VALUES_KEPT = 200
_RUN_UP = 200  # steps before the last window, at most, through which missing values are followed
_FARTHEST = 1e6  # standard deviations, beyond which an explosive refit is not followed
_CERTAIN = 1e-12  # of a standardised series' variance


@dataclass(frozen=True, eq=False)
class Ending:
    """Where the last trial leaves off.

    Attributes
    ----------
    times, recent
        Its time index, and its last values, before any adjustment.
    state
        The window that ends at its last usable row, standardised; empty if it has no such row.
    doubted, doubts
        What is not known of that window, as independent errors: each is in one of the `doubted` series, and
        its standard deviation is a row of `doubts`, from the newest lag to the oldest.
    exog
        The standardised exogenous regressors up to that window's end, as far back as they have lags.
    origin, origin_clock, origin_step, lead
        Where that window ends: in `times`, by the clock, and in steps since the recording began. And how
        many steps the data go on after it.
    """

    times: pd.Index
    recent: Floats
    state: Floats
    doubted: Ints
    doubts: Floats
    exog: Floats
    origin: int
    origin_clock: int
    origin_step: int
    lead: int


@dataclass(frozen=True, eq=False)
class Recursion:
    """The refitted equations: their `filters`, their free coefficients, their errors' size and what `curved`
    effects add at some rows.
    """

    filters: Filters
    on_terms: Coefficients
    on_exog: Floats  # [lag, regressor, target], from lag 0
    noise_sd: Floats
    curved: Callable[[Ints], Floats] | None = None

    def inputs(self, series: Standardised, rows: Ints) -> Floats:
        """What the terms, exog and curves add at each of these consecutive steps."""
        exog, steps = series.read_exog(rows), np.arange(len(rows))
        total = series.columns.fitted(rows, self.on_terms)
        for lag, effects in enumerate(self.on_exog):
            total += exog[np.maximum(steps - lag, 0)] @ effects
        return total + self.curved(rows) if self.curved else total


def ending_of(series: Standardised, given: Panel, recursion: Recursion) -> Ending:
    """`given` holds the data as they were before any adjustment."""
    panel, order = series.panel, recursion.filters.order
    first = len(panel.values) - len(panel.times[-1])
    usable = first + np.flatnonzero(panel.usable[first:])
    origin, exog_lags = int(usable[-1]) if len(usable) else first, len(recursion.on_exog) - 1
    state, variances = np.zeros((0, panel.n_series)), np.zeros((panel.n_series, order, order))
    exog = series.read_exog(usable[:0])
    if len(usable):
        steps = panel.clock[origin] + np.arange(1 - _RUN_UP - max(order, exog_lags), 1)
        latest = usable[np.maximum(np.searchsorted(panel.clock[usable], steps, side="right") - 1, 0)]
        absent = panel.missing[latest] | (panel.clock[latest] != steps)[:, None]
        values = series.read(latest) * (steps >= panel.clock[latest])[:, None]
        state, variances = _filtered(values, absent, recursion.inputs(series, latest), recursion)
        exog = series.read_exog(latest[len(latest) - exog_lags :])

    gappy = np.flatnonzero(variances.any(axis=(1, 2)))
    spreads, axes = np.linalg.eigh(variances[gappy])
    doubted, directions = np.nonzero(spreads > _CERTAIN)
    return Ending(
        times=panel.times[-1],
        recent=given.values[first:][-_VALUES_KEPT:].copy(),
        state=state,
        doubted=gappy[doubted],
        doubts=axes[doubted, :, directions] * np.sqrt(spreads[doubted, directions, None]),
        exog=exog,
        origin=origin - first,
        origin_clock=int(panel.clock[origin]),
        origin_step=int(panel.step[origin]),
        lead=int(panel.clock[-1] - panel.clock[origin]),
    )


def _filtered(values: Floats, absent: Bools, inputs: Floats, recursion: Recursion) -> tuple[Floats, Floats]:
    """The last window, and each series' covariance in it, by a Kalman filter for each series.

    An `absent` value is predicted from all its sources. A later value of its own series then corrects it.
    """
    filters, order, n = recursion.filters, recursion.filters.order, values.shape[1]
    gappy, variances = np.flatnonzero(absent[-order:].any(axis=0)), np.zeros((n, order, order))
    if not len(gappy):
        return values[-order:], variances
    loops = filters.where(filters.targets == filters.sources)
    transition = np.tile(np.eye(order, k=-1), (n, 1, 1))
    transition[loops.targets, 0] = loops.values
    transition, covariance, stacked = transition[gappy], variances[gappy], filters.stacked()

    values = values.copy()
    for step in range(order, len(values)):
        window = values[step - order + 1 : step + 1][::-1]  # a view, from the newest row
        expected = (stacked @ values[step - order : step][::-1].ravel() + inputs[step])[gappy]
        covariance = transition @ covariance @ transition.swapaxes(1, 2)
        covariance[:, 0, 0] += recursion.noise_sd[gappy] ** 2 + _CERTAIN**2
        expected = np.clip(expected, -_FARTHEST, _FARTHEST)
        covariance /= np.maximum(covariance[:, :1, :1] / _FARTHEST**2, 1)
        seen = ~absent[step, gappy]
        gain = covariance[:, 0] / covariance[:, 0, :1] * seen[:, None]
        surprise, window[0, gappy] = window[0, gappy] - expected, expected
        window[:, gappy] += gain.T * surprise
        covariance -= gain[:, :, None] * covariance[:, None, 0]
    variances[gappy] = covariance
    return values[-order:], variances
