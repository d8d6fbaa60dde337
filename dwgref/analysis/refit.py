"""From a chosen graph to the model that a network holds."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from dwgref.analysis.adjustments import Adjustments
from dwgref.analysis.factors import Factors, FactorState
from dwgref.analysis.model import Ending, Model, Noise
from dwgref.design.layouts import Filters
from dwgref.factors.filtering import Filter
from dwgref.runtime.arrays import Floats, Ints
from dwgref.selection.background import OwnPast
from dwgref.selection.graph import ChosenGraph
from dwgref.selection.proposer import Proposer
from dwgref.series.adjustment import Adjusted
from dwgref.series.blocks import row_blocks
from dwgref.series.panel import Panel
from dwgref.series.standardised import Standardised

_RESIDUALS_KEPT = 50_000
_VALUES_KEPT = 200


def build_model(prepared: Adjusted, panel: Panel, graph: ChosenGraph, filters: Filters) -> Model:
    """Complete the refit `filters` of the `graph` with its background, its errors and the data's end.

    `panel` holds the data as they were before they were `prepared`.
    """
    equations, chosen_with = graph.equations, graph.background
    series, design, background = prepared.series, equations.problem.design, equations.background
    lagged = background.lagged_exog(series, filters.order)
    ends = np.cumsum([series.n_free, len(lagged)])
    drive, on_lags, on_factors = np.vsplit(design.free_coefficients(filters), ends)
    lagged_drive = _by_lag(on_lags, lagged, len(panel.exog_names))
    whole = _with_own_past(filters, background.own_past)
    ending = _ending(series, panel, whole.order, len(lagged_drive))

    errors: Iterable[Floats] = _unweighted_residuals(equations, filters)
    factors, state = Factors.none(panel.names), FactorState.none(panel.n_series)
    if background.factors:
        factors = Factors.of(background.factors.courses, series, design.rows)
        errors, state = _predicted_with_factors(equations, errors, on_factors, ending)
    further_own_lags = np.maximum(background.own_lags(panel.n_series) - filters.order, 0)
    coefficients = filters.order * graph.support.sum(axis=1) + further_own_lags
    return Model(
        names=panel.names,
        filters=whole,
        centre=series.centre,
        scale=series.scale,
        terms=series.terms,
        levels=series.levels,
        drive=drive,
        lagged_drive=lagged_drive,
        exog_names=panel.exog_names,
        exog_centre=series.exog_centre,
        exog_scale=series.exog_scale,
        noise=_noise(errors, design.rows, np.maximum(design.spare_rows - coefficients, 1)),
        n_rows=len(design.rows),
        n_trials=len(panel.times),
        cadence=panel.cadence,
        ending=ending,
        factor_state=state,
        adjustments=Adjustments(
            logs=prepared.logs,
            steps=prepared.steps,
            rounded=prepared.rounded,
            exog_lags=len(lagged_drive),
            own_lags=chosen_with.own_lags(panel.n_series),
            weighted=chosen_with.gains is not None,
            burst_rows=len(chosen_with.bursts),
            factors=factors,
        ),
    )


def _with_own_past(filters: Filters, own: OwnPast | None) -> Filters:
    """Add back the long autoregressions that were taken off the targets."""
    if own is None:
        return filters
    values = np.pad(filters.values, [(0, 0), (0, own.depth - filters.order)])
    loops = np.flatnonzero((filters.targets == filters.sources) & np.isin(filters.targets, own.series))
    values[loops] += own.coefs[np.searchsorted(own.series, filters.targets[loops])]
    return replace(filters, values=values)


def _unweighted_residuals(equations: Proposer, filters: Filters) -> Iterable[Floats]:
    design = equations.problem.design
    for rows in row_blocks(design.rows, filters.n_series):
        yield np.vstack(list(design.residuals(filters, rows))) / equations.background.gains_at(rows)[:, None]


def _predicted_with_factors(
    equations: Proposer, residuals: Iterable[Floats], loadings: Floats, ending: Ending
) -> tuple[list[Floats], FactorState]:
    """The `residuals` knew the factors with hindsight. These errors know only what the past said of them."""
    factors, rows, panel = equations.background.factors, equations.rows, equations.series.panel
    assert factors is not None
    model = replace(factors.model, loadings=loadings).not_explosive()
    remainders = np.vstack(list(residuals)) + factors.courses.states(rows) @ loadings
    kalman = Filter.of(model)
    predicted, last = kalman.run(remainders * model.precisions @ loadings.T, rows)

    origin = len(panel.values) - len(ending.times) + ending.origin
    known = last if rows[-1] == origin else np.zeros(len(last))
    state = FactorState(loadings, model.transition, kalman.gain @ model.transition, known @ model.transition)
    return [remainders - predicted @ loadings], state


def _by_lag(coefficients: Floats, lagged: list[tuple[int, int]], n_exog: int) -> Floats:
    """The `coefficients` of the (lag, regressor) pairs, with zeros for the pairs that were left out."""
    n_lags = max((lag for lag, _ in lagged), default=0)
    by_lag = np.zeros((n_lags, n_exog, coefficients.shape[1]))
    for (lag, regressor), effects in zip(lagged, coefficients, strict=True):
        by_lag[lag - 1, regressor] = effects
    return by_lag


def _noise(errors: Iterable[Floats], rows: Ints, degrees_of_freedom: Ints) -> Noise:
    kept_rows = rows[-_RESIDUALS_KEPT:]
    kept = np.empty((len(kept_rows), len(degrees_of_freedom)))
    squares = np.zeros(len(degrees_of_freedom))
    end = len(kept_rows) - len(rows)  # where the rows so far end in `kept`; negative before it starts
    for block in errors:
        squares += (block**2).sum(axis=0)
        end += len(block)
        count = min(len(block), max(end, 0))
        kept[end - count : end] = block[len(block) - count :]
    runs = np.r_[0, np.cumsum(np.diff(kept_rows) > 1)]
    return Noise(np.sqrt(squares / degrees_of_freedom), kept, runs)


def _ending(series: Standardised, given: Panel, order: int, exog_lags: int) -> Ending:
    panel = series.panel
    first = len(panel.values) - len(panel.times[-1])
    window_ends = first + np.flatnonzero(panel.history[first:] >= max(order, exog_lags) - 1)
    if len(window_ends):
        origin = int(window_ends[-1])
        state = series.read(slice(origin + 1 - order, origin + 1))
    else:
        origin, state = first, np.zeros((0, panel.n_series))
    return Ending(
        times=panel.times[-1],
        recent=given.values[first:][-_VALUES_KEPT:].copy(),
        state=state,
        exog=series.read_exog(slice(origin + 1 - (exog_lags if len(state) else 0), origin + 1)),
        origin=origin - first,
        origin_clock=int(panel.clock[origin]),
        lead=int(panel.clock[-1] - panel.clock[origin]),
    )
