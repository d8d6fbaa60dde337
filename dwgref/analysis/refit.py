"""From a chosen graph to the model that a network holds."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import numpy as np

from dwgref.analysis.adjustments import Adjustments
from dwgref.analysis.ending import Recursion, ending_of
from dwgref.analysis.factors import Factors, FactorState
from dwgref.analysis.model import Model, Noise
from dwgref.analysis.nonlinearity import Nonlinearity
from dwgref.design.layouts import Filters
from dwgref.factors.filtering import Filter
from dwgref.runtime.arrays import Floats, Ints
from dwgref.selection.graph import ChosenGraph
from dwgref.selection.proposer import Proposer
from dwgref.series.adjustment import Adjusted
from dwgref.series.panel import Panel

_RESIDUALS_KEPT = 50_000


def build_model(
    prepared: Adjusted, panel: Panel, graph: ChosenGraph, refit: Filters, filters: Filters
) -> Model:
    """Complete the `refit` of the `graph` with its background, its errors and the data's end.

    `filters` is that refit with its effects shared among duplicates. `panel` holds the data as they were
    before they were `prepared`.
    """
    refitting, chosen_with, series = graph.refitting, graph.background, prepared.series
    equations, background, rows = refitting.equations, refitting.background, refitting.rows
    lagged, on_free = background.lagged_exog(series, filters.order), equations.free_coefficients(filters)
    ends = np.cumsum([len(series.levels.shared), len(panel.exog_names), len(lagged)])
    on_shared, on_exog, on_lags, on_factors = np.vsplit(on_free, ends)
    on_trials = background.trial_coefficients(series, rows, filters, on_free)
    on_terms = replace(series.columns.zeros(panel.n_series), shared=on_shared, trial=on_trials)
    lagged_drive = _by_lag(on_lags, lagged, len(panel.exog_names))

    errors: Iterable[Floats] = _unweighted_residuals(refitting, filters)
    factors, state = Factors.none(panel.names), FactorState.none(panel.n_series)
    if background.factors:
        factors = Factors.of(background.factors.courses, series, rows)
        errors, state = _predicted_with_factors(refitting, errors, on_factors)
    further_own_lags = np.maximum(background.own_lags(panel.n_series) - filters.order, 0)
    coefficients = np.bincount(refit.targets, np.count_nonzero(refit.values, axis=1), panel.n_series)
    coefficients += further_own_lags
    if curves := background.curves:
        coefficients += np.bincount(curves.targets, minlength=panel.n_series)
    noise = _noise(errors, rows, np.maximum(equations.moments.spare_rows - coefficients, 1))
    noise.sd[series.active & (equations.n_rows == 0)] = 1  # nothing predicts a series that has no equation

    whole = background.with_own_past(filters)
    curved = partial(curves.effects, background.views) if curves else None
    recursion = Recursion(whole, on_terms, np.concatenate([on_exog[None], lagged_drive]), noise.sd, curved)
    return Model(
        names=panel.names,
        filters=whole,
        centre=series.centre,
        scale=series.scale,
        terms=series.terms,
        levels=series.columns.stacked(series.levels),
        drive=np.vstack([series.columns.stacked(on_terms), on_exog]),
        lagged_drive=lagged_drive,
        exog_names=panel.exog_names,
        exog_centre=series.exog_centre,
        exog_scale=series.exog_scale,
        noise=noise,
        n_rows=len(rows),
        rows_used=equations.n_rows,
        n_trials=len(panel.times),
        cadence=panel.cadence,
        ending=ending_of(series, panel, recursion),
        factor_state=state,
        nonlinearity=Nonlinearity.of(refitting, whole, prepared.ties.twin_of) if curves else None,
        adjustments=Adjustments(
            logs=prepared.logs,
            steps=prepared.steps,
            rounded=prepared.rounded,
            gains=prepared.gains,
            response_sizes=prepared.response_sizes,
            level_bias=background.level_bias is not None,
            exog_lags=len(lagged_drive),
            own_lags=chosen_with.own_lags(panel.n_series),
            weighted=chosen_with.gains is not None,
            burst_rows=len(chosen_with.bursts),
            factors=factors,
        ),
    )


def _unweighted_residuals(refitting: Proposer, filters: Filters) -> Iterable[Floats]:
    """With NaN where a row does not count."""
    equations = refitting.equations
    for rows, residuals in equations.residuals(filters):
        yield np.where(equations.mask(rows), residuals / refitting.background.gains_at(rows)[:, None], np.nan)


def _predicted_with_factors(
    refitting: Proposer, residuals: Iterable[Floats], loadings: Floats
) -> tuple[list[Floats], FactorState]:
    """The `residuals` knew the factors with hindsight. These errors know only what the past said of them."""
    factors, rows = refitting.background.factors, refitting.rows
    assert factors is not None
    model = replace(factors.model, loadings=loadings).not_explosive()
    remainders = np.vstack(list(residuals)) + factors.courses.states(rows) @ loadings
    kalman = Filter.of(model)
    predicted, last = kalman.run(np.nan_to_num(remainders), rows, ~np.isnan(remainders))

    panel = refitting.series.panel
    at_the_end = rows[-1] == panel.rows(0)[-1] and panel.trial[rows[-1]] == panel.trial[-1]
    known = last if at_the_end else np.zeros(len(last))
    state = FactorState(loadings, model.transition, kalman.gain @ model.transition, known @ model.transition)
    return [remainders - predicted @ loadings], state


def _by_lag(coefficients: Floats, lagged: list[tuple[int, int]], n_exog: int) -> Floats:
    """The `coefficients` of the (lag, regressor) pairs, with zeros for the pairs that were left out."""
    n_lags = max((lag for lag, _ in lagged), default=0)
    by_lag = np.zeros((n_lags, n_exog, coefficients.shape[1]))
    for (lag, regressor), effects in zip(lagged, coefficients, strict=True):
        by_lag[lag - 1, regressor] = effects
    return by_lag


def _noise(errors: Iterable[Floats], rows: Ints, degrees_of_freedom: Floats) -> Noise:
    kept_rows = rows[-_RESIDUALS_KEPT:]
    kept = np.empty((len(kept_rows), len(degrees_of_freedom)))
    squares = np.zeros(len(degrees_of_freedom))
    end = len(kept_rows) - len(rows)  # where the rows so far end in `kept`; negative before it starts
    for block in errors:
        squares += np.nansum(block**2, axis=0)
        end += len(block)
        count = min(len(block), max(end, 0))
        kept[end - count : end] = block[len(block) - count :]
    runs = np.r_[0, np.cumsum(np.diff(kept_rows) > 1)]
    return Noise(np.sqrt(squares / degrees_of_freedom), kept, runs)
