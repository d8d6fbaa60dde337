"""Format version 6: its fields, and where each lives in today's objects.

The objects may change freely, along with `fields_of` and `result_from`. Changing `FIELDS` is a new version.
"""

from typing import Any

import pandas as pd

from dwgref.analysis.adjustments import Adjustments
from dwgref.analysis.ending import Ending
from dwgref.analysis.factors import Factors, FactorState
from dwgref.analysis.model import Model, Noise, Result
from dwgref.analysis.nonlinearity import Nonlinearity
from dwgref.analysis.storage.kinds import (
    ARRAY,
    INDEX,
    LABEL,
    OFFSET,
    SERIES,
    TABLE,
    Arrays,
    Kind,
    list_of,
    optional,
    record,
    scalar,
)
from dwgref.design.curves import Curves, Shapes
from dwgref.design.layouts import Filters
from dwgref.selection.choice import Selection
from dwgref.series.adjustment import Gain, Log, Step
from dwgref.series.cadence import Cadence
from dwgref.series.terms import Term

TEXT, NUMBER, COUNT, FLAG = scalar(str), scalar(float), scalar(int), scalar(bool)

FIELDS: dict[str, Kind] = {
    "series": INDEX,
    "scores": ARRAY,  # [target, source]
    "not_identifiable": list_of(list_of(LABEL)),
    "notes": list_of(TEXT),
    # The refit of the standardised series, with an entry for each edge and for each series' own lags.
    "edge_targets": ARRAY,
    "edge_sources": ARRAY,
    "edge_lags": ARRAY,
    # x = centre + terms @ term_levels + scale * u, and u's equations add [terms, exog] @ free_coefficients.
    "centre": ARRAY,
    "scale": ARRAY,
    "terms": list_of(record(TEXT, NUMBER, COUNT, COUNT, FLAG)),  # kind, scale, degree, trials, wall clock
    "term_levels": ARRAY,
    "free_coefficients": ARRAY,
    "exog": list_of(LABEL),
    "exog_centre": ARRAY,
    "exog_scale": ARRAY,
    "noise_sd": ARRAY,
    "residuals": ARRAY,  # NaN where a row did not count
    "residual_runs": ARRAY,
    "n_rows": COUNT,
    "rows_used": ARRAY,
    "n_trials": COUNT,
    # The end of the last trial, from which forecasts start.
    "cadence": record(TEXT, NUMBER, TEXT, COUNT),  # unit, size, working days, day of the month
    "cadence_offset": optional(OFFSET),
    "skips_holidays": FLAG,
    "times": INDEX,
    "recent_values": ARRAY,
    "last_window": ARRAY,
    "last_window_row": COUNT,
    "last_window_step": COUNT,
    "last_window_step_in_recording": COUNT,
    "last_window_doubted": ARRAY,
    "last_window_doubts": ARRAY,
    "steps_after_window": COUNT,
    # How the graph and the order were chosen.
    "rule": TEXT,
    "rule_description": TEXT,
    "rule_table": TABLE,
    "rule_curve": optional(SERIES),
    "score_name": TEXT,
    "lam": optional(NUMBER),
    "threshold": optional(NUMBER),
    "fdr": optional(NUMBER),
    "burst_rows": COUNT,
    "at_grid_end": optional(TEXT),
    "l2_ratio": NUMBER,
    "gap": NUMBER,
    "gap_cause": optional(TEXT),
    "order_criteria": optional(SERIES),
    "order_criterion": optional(TEXT),
    # The default rule's adjustments. `version_2` says what each is when there is none.
    "logs": list_of(record(COUNT, NUMBER)),  # series, geometric mean
    "steps": list_of(record(COUNT, LABEL, optional(TEXT), NUMBER)),  # series, time, trial, size
    "trial_gains": list_of(record(TEXT, NUMBER)),
    "response_sizes": FLAG,
    "level_bias": FLAG,
    "lagged_exog_coefficients": ARRAY,  # [lag - 1, regressor, target]
    "last_exog": ARRAY,
    "rounded": list_of(COUNT),
    "own_lags": ARRAY,
    "weighted": FLAG,
    "rows_set_aside": COUNT,
    "factor_loadings": ARRAY,
    "factor_delays": ARRAY,
    "factor_courses": ARRAY,
    "factor_times": list_of(INDEX),  # the times, after their trials if there are several
    "factor_effects": ARRAY,
    "factor_transition": ARRAY,
    "factor_gain": ARRAY,
    "factor_state": ARRAY,
    "edge_order": COUNT,
    "misfits": list_of(TEXT),
    "penalty": TEXT,
    # The shapes' middles, spreads and extents; the pieces' targets, readings and coefficients; and the
    # edges' strengths, the series' means and the next step's effects.
    "curves": optional(record(*[ARRAY] * 9)),
    "probabilities": optional(ARRAY),  # [target, source]
}


def encode(fields: dict[str, Any], archive: dict[str, Any]) -> dict[str, Any]:
    """JSON for the `fields`. Their arrays go into `archive`, under the fields' names."""
    return {name: kind.encode(fields[name], Arrays(archive, name)) for name, kind in FIELDS.items()}


def decode(stored: dict[str, Any], archive: Any) -> dict[str, Any]:
    """The fields that are `stored`, which in a file of an earlier version are fewer."""
    return {name: FIELDS[name].decode(value, archive) for name, value in stored.items()}


def fields_of(result: Result) -> dict[str, Any]:
    model, selection = result.model, result.selection
    cadence, ending, adjustments = model.cadence, model.ending, model.adjustments
    factors, times = adjustments.factors, adjustments.factors.courses.index
    return {
        "series": model.names,
        "scores": result.scores,
        "not_identifiable": result.not_identifiable,
        "notes": result.notes,
        "edge_targets": model.filters.targets,
        "edge_sources": model.filters.sources,
        "edge_lags": model.filters.values,
        "centre": model.centre,
        "scale": model.scale,
        "terms": [[term.kind, term.scale, term.degree, term.n_trials, term.local] for term in model.terms],
        "term_levels": model.levels,
        "free_coefficients": model.drive,
        "exog": model.exog_names,
        "exog_centre": model.exog_centre,
        "exog_scale": model.exog_scale,
        "noise_sd": model.noise.sd,
        "residuals": model.noise.residuals,
        "residual_runs": model.noise.runs,
        "n_rows": model.n_rows,
        "rows_used": model.rows_used,
        "n_trials": model.n_trials,
        "cadence": [cadence.unit, cadence.size, cadence.weekmask, cadence.month_day],
        "cadence_offset": cadence.offset,
        "skips_holidays": cadence.skips_holidays,
        "times": ending.times,
        "recent_values": ending.recent,
        "last_window": ending.state,
        "last_window_row": ending.origin,
        "last_window_step": ending.origin_clock,
        "last_window_step_in_recording": ending.origin_step,
        "last_window_doubted": ending.doubted,
        "last_window_doubts": ending.doubts,
        "steps_after_window": ending.lead,
        "rule": selection.rule,
        "rule_description": selection.description,
        "rule_table": selection.table,
        "rule_curve": selection.curve,
        "score_name": selection.score_name,
        "lam": selection.lam,
        "threshold": selection.threshold,
        "fdr": selection.fdr,
        "burst_rows": selection.burst_rows,
        "at_grid_end": selection.at_grid_end,
        "l2_ratio": selection.l2_ratio,
        "gap": selection.gap,
        "gap_cause": selection.cause,
        "order_criteria": selection.orders,
        "order_criterion": selection.order_criterion,
        "logs": [[log.series, log.typical] for log in adjustments.logs],
        "steps": [[step.series, step.time, step.trial, step.size] for step in adjustments.steps],
        "trial_gains": [[gain.trial, gain.factor] for gain in adjustments.gains],
        "response_sizes": adjustments.response_sizes,
        "level_bias": adjustments.level_bias,
        "lagged_exog_coefficients": model.lagged_drive,
        "last_exog": ending.exog,
        "rounded": adjustments.rounded,
        "own_lags": adjustments.own_lags,
        "weighted": adjustments.weighted,
        "rows_set_aside": adjustments.burst_rows,
        "factor_loadings": factors.loadings.to_numpy(),
        "factor_delays": factors.delays.to_numpy(),
        "factor_courses": factors.courses.to_numpy(),
        "factor_times": [times.get_level_values(level) for level in range(times.nlevels)],
        "factor_effects": model.factor_state.effects,
        "factor_transition": model.factor_state.transition,
        "factor_gain": model.factor_state.gain,
        "factor_state": model.factor_state.value,
        "edge_order": selection.order,
        "misfits": selection.misfits,
        "penalty": selection.penalty,
        "curves": model.nonlinearity and _curve_arrays(model.nonlinearity),
        "probabilities": result.probabilities,
    }


def _curve_arrays(nonlinearity: Nonlinearity) -> list[Any]:
    curves, shapes = nonlinearity.curves, nonlinearity.curves.shapes
    of_shapes = [shapes.middle, shapes.spread, shapes.extent]
    of_pieces = [curves.targets, curves.readings, curves.coefs]
    return [*of_shapes, *of_pieces, nonlinearity.strengths, nonlinearity.typical, nonlinearity.next_effects]


def _nonlinearity(arrays: list[Any]) -> Nonlinearity:
    middle, spread, extent, targets, readings, coefs, strengths, typical, next_effects = arrays
    curves = Curves(Shapes(middle, spread, extent), targets, readings, coefs)
    return Nonlinearity(curves, strengths, typical, next_effects)


def result_from(fields: dict[str, Any]) -> Result:
    return Result(
        _model(fields),
        fields["scores"],
        fields["probabilities"],
        _selection(fields),
        fields["not_identifiable"],
        fields["notes"],
    )


def _model(fields: dict[str, Any]) -> Model:
    n = len(fields["series"])
    unit, size, weekmask, month_day = fields["cadence"]
    return Model(
        names=fields["series"],
        filters=Filters(fields["edge_targets"], fields["edge_sources"], fields["edge_lags"], n, n),
        centre=fields["centre"],
        scale=fields["scale"],
        terms=[Term(*term) for term in fields["terms"]],
        levels=fields["term_levels"],
        drive=fields["free_coefficients"],
        lagged_drive=fields["lagged_exog_coefficients"],
        exog_names=fields["exog"],
        exog_centre=fields["exog_centre"],
        exog_scale=fields["exog_scale"],
        noise=Noise(fields["noise_sd"], fields["residuals"], fields["residual_runs"]),
        n_rows=fields["n_rows"],
        rows_used=fields["rows_used"],
        n_trials=fields["n_trials"],
        cadence=Cadence(unit, size, weekmask, month_day, fields["cadence_offset"], fields["skips_holidays"]),
        ending=Ending(
            times=fields["times"],
            recent=fields["recent_values"],
            state=fields["last_window"],
            doubted=fields["last_window_doubted"],
            doubts=fields["last_window_doubts"],
            exog=fields["last_exog"],
            origin=fields["last_window_row"],
            origin_clock=fields["last_window_step"],
            origin_step=fields["last_window_step_in_recording"],
            lead=fields["steps_after_window"],
        ),
        factor_state=FactorState(
            fields["factor_effects"],
            fields["factor_transition"],
            fields["factor_gain"],
            fields["factor_state"],
        ),
        adjustments=_adjustments(fields),
        nonlinearity=fields["curves"] and _nonlinearity(fields["curves"]),
    )


def _adjustments(fields: dict[str, Any]) -> Adjustments:
    levels = fields["factor_times"]
    times = pd.MultiIndex.from_arrays(levels) if len(levels) > 1 else levels[0]
    return Adjustments(
        logs=tuple(Log(*log) for log in fields["logs"]),
        steps=tuple(Step(*step) for step in fields["steps"]),
        gains=tuple(Gain(*gain) for gain in fields["trial_gains"]),
        response_sizes=fields["response_sizes"],
        level_bias=fields["level_bias"],
        exog_lags=len(fields["lagged_exog_coefficients"]),
        rounded=tuple(fields["rounded"]),
        own_lags=fields["own_lags"],
        weighted=fields["weighted"],
        burst_rows=fields["rows_set_aside"],
        factors=Factors.labelled(
            fields["factor_loadings"],
            fields["factor_delays"],
            fields["factor_courses"],
            fields["series"],
            times,
        ),
    )


def _selection(fields: dict[str, Any]) -> Selection:
    return Selection(
        rule=fields["rule"],
        table=fields["rule_table"],
        gap=fields["gap"],
        lam=fields["lam"],
        threshold=fields["threshold"],
        fdr=fields["fdr"],
        order=fields["edge_order"],
        misfits=tuple(fields["misfits"]),
        burst_rows=fields["burst_rows"],
        at_grid_end=fields["at_grid_end"],
        penalty=fields["penalty"],
        l2_ratio=fields["l2_ratio"],
        orders=fields["order_criteria"],
        cause=fields["gap_cause"],
        description=fields["rule_description"],
        order_criterion=fields["order_criterion"],
        curve=fields["rule_curve"],
        score_name=fields["score_name"],
    )
