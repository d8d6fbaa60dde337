"""What needs the data besides the process: dated forecasts with their terms, and a check of the residuals."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse, special

from dwgref.analysis.model import Model
from dwgref.graphs.labels import columns_by_label, labelled
from dwgref.process.dynamics import require_room, variances_from
from dwgref.runtime.arguments import MOST_STEPS, number_in, step_count, whole_number
from dwgref.runtime.arrays import Floats, Ints
from dwgref.runtime.wording import listing
from dwgref.series.door import exog_label
from dwgref.series.terms import TermColumns, Timeline
from dwgref.tables.dates import is_temporal
from dwgref.tables.frames import native_times

_EXTRA_LAGS = 8
_SHORT_LEAD = 1000  # steps that take less time to run than the spectral radius may take to find
_FORGOTTEN = 1e-12  # the share of the last window that is left when it no longer matters
_DEPENDENT = 1e-6  # residuals with less of the largest spread along an axis have none there


@dataclass(frozen=True, eq=False)
class ForecastInterval:
    """Forecasts with Gaussian bounds that hold with probability `level` if the model is right.

    For a series that was fitted in logs, they are Gaussian in logs, and `mean` is the median.
    """

    mean: pd.DataFrame
    lower: pd.DataFrame
    upper: pd.DataFrame
    level: float


@dataclass(frozen=True)
class Whiteness:
    """A portmanteau check of the residuals' autocorrelation, up to `lags`.

    It comes after the graph was selected, so it is a diagnostic and reports no p-value.
    """

    statistic: float
    df: int
    critical_value: float
    lags: int

    @property
    def white(self) -> bool:
        """Whether the statistic is below the chi-squared critical value."""
        return self.statistic <= self.critical_value


def forecast(model: Model, steps: int, exog: Any) -> pd.DataFrame:
    return model.adjustments.in_data_units(_forecast_as_fitted(model, steps, exog))


def _forecast_as_fitted(model: Model, steps: int, exog: Any) -> pd.DataFrame:
    ending, order = model.ending, model.filters.order
    steps = step_count(steps)
    if not len(ending.state):
        raise ValueError("The last trial has too few values to forecast from.")
    curved = _next_curved_effects(model, steps)
    lead = _lead_to_run(model)
    horizon, skipped = lead + steps, ending.lead - lead
    if horizon > MOST_STEPS:
        raise ValueError(
            f"The last usable row is at {ending.times[ending.origin]}, {ending.lead:,} steps before the "
            f"data end, and a forecast can run {MOST_STEPS:,} steps from there. "
            "Leave out the rows after it, or ask for fewer steps."
        )
    require_room(horizon, len(model.names))
    times = model.cadence.after(ending.times, horizon, row=ending.origin, skip=skipped)
    ahead = skipped + np.arange(1, horizon + 1)
    of_terms, from_terms = _future_terms(model, times, ahead)
    regressors = (_future_exog(model, exog, times, lead) - model.exog_centre) / model.exog_scale
    inputs = curved + from_terms + regressors @ model.drive[len(model.levels) :]
    exog_path = np.vstack([ending.exog, regressors])
    for lag, effects in enumerate(model.lagged_drive, 1):
        inputs += exog_path[len(ending.exog) - lag : -lag] @ effects
    state = model.factor_state.value
    history = np.hstack([model.scale * ending.state, np.tile(state, (order, 1))])
    joint_inputs = np.pad(model.scale * inputs, [(0, 0), (0, len(state))])
    joint = model.joint_process.forecast(history, horizon, joint_inputs).to_numpy()
    values = model.centre + of_terms + joint[:, : len(model.names)]
    return pd.DataFrame(values, times, model.names).iloc[lead:]


def _next_curved_effects(model: Model, steps: int) -> float | Floats:
    """The mean of a curve at an unknown value depends on that value's whole distribution."""
    if model.nonlinearity is None or model.curves is None:
        return 0.0
    if steps > 1:
        raise ValueError("A nonlinear network predicts one step only, from values that are known.")
    effects = model.nonlinearity.next_effects
    if model.ending.lead or np.isnan(effects).any():
        names = "the series" if model.ending.lead else listing(model.names[np.isnan(effects)])
        raise ValueError(
            f"The curves that predict {names} need values that are missing from the last rows. "
            "Fit the data up to their last complete rows."
        )
    return effects


def _future_terms(model: Model, times: pd.Index, ahead: Ints) -> tuple[Floats, Floats]:
    """What the terms add to the series, and to their equations, at `times` that many steps `ahead`."""
    ending, last_trial = model.ending, max(term.n_trials for term in model.terms) - 1
    clock, step = ending.origin_clock + ahead, ending.origin_step + ahead
    timeline = Timeline.of([times], clock, np.full(len(ahead), last_trial), step, model.cadence)
    columns, rows = TermColumns(model.terms, timeline), np.arange(len(ahead))
    levels, drive = columns.unstacked(model.levels), columns.unstacked(model.drive[: len(model.levels)])
    return columns.fitted(rows, levels), columns.fitted(rows, drive)


def _lead_to_run(model: Model) -> int:
    """Of the steps from the last usable row to the data's end, the latest ones that still matter."""
    lead = model.ending.lead
    if lead <= _SHORT_LEAD or not model.joint_process.is_stable:
        return lead
    radius = max(model.joint_process.spectral_radius, _FORGOTTEN)
    return min(lead, _SHORT_LEAD + int(np.log(_FORGOTTEN) / np.log(radius)))


def _future_exog(model: Model, exog: Any, times: pd.Index, lead: int) -> Floats:
    if not model.exog_names:
        if exog is not None:
            raise ValueError("The network was fitted without exog, so a forecast takes none.")
        return np.zeros((len(times), 0))
    names, exog = pd.Index(model.exog_names, tupleize_cols=False), labelled(exog)
    if isinstance(exog, pd.DataFrame | pd.Series):
        exog = exog.set_axis(native_times(exog.index))
        absent = times[~times.isin(exog.index)]
        if len(absent) and is_temporal(exog.index) and is_temporal(times):
            raise ValueError(f"exog has no row for {listing(absent, 3)}.")
        exog = exog if len(absent) else exog.loc[times]
    if isinstance(exog, pd.DataFrame):
        exog = exog.rename(columns=lambda name: exog_label(name) if exog_label(name) in names else name)
    values = np.zeros((0, 0)) if exog is None else columns_by_label(exog, names, "exog")
    if len(values) != len(times) or not np.isfinite(values).all():
        since = f", starting with the {lead} incomplete rows that end the data" if lead else ""
        raise ValueError(f"exog must give {len(times)} future rows of {listing(names)}{since}, none missing.")
    return values


def forecast_interval(model: Model, steps: int, level: float, exog: Any) -> ForecastInterval:
    quantile = special.ndtri((1 + number_in("level", level, 0, 1, closed=False)) / 2)
    mean, lead = _forecast_as_fitted(model, steps, exog), _lead_to_run(model)
    deviations = model.joint_process.forecast_sd(lead + len(mean)).to_numpy()
    variances = deviations[:, : len(model.names)] ** 2 + _from_the_ragged_end(model, len(deviations))
    spread = quantile * np.sqrt(variances[lead:])
    restore = model.adjustments.in_data_units
    return ForecastInterval(restore(mean), restore(mean - spread), restore(mean + spread), level)


def _from_the_ragged_end(model: Model, steps: int) -> Floats:
    """The variance that the values missing from the last window add to each step's error."""
    ending, n, order = model.ending, len(model.names), model.filters.order
    places = ending.doubted[:, None] + n * np.arange(order), np.arange(len(ending.doubted))[:, None]
    rows, columns = (part.ravel() for part in np.broadcast_arrays(*places))
    errors = sparse.csc_array((ending.doubts.ravel(), (rows, columns)), (n * order, len(ending.doubted)))
    return variances_from(model.filters.stacked(), errors, steps) * model.scale**2


def whiteness(model: Model, lags: int | None, level: float) -> Whiteness:
    """Hosking's statistic, less a degree of freedom for each coefficient that the sparse model fitted."""
    order, noise = model.filters.order, model.noise
    n_rows, n = noise.residuals.shape
    lags = order + _EXTRA_LAGS if lags is None else whole_number("lags", lags, least=order + 1)
    level = number_in("level", level, 0, 1, closed=False)
    axes, spread, _ = np.linalg.svd(np.nan_to_num(noise.residuals), full_matrices=False)
    whitened = axes[:, spread > _DEPENDENT * spread[0]]
    counted = ~np.isnan(noise.residuals)
    # Series that are present at the same times add more to the sums by chance.
    presence = (counted / np.maximum(counted.mean(axis=0), 1 / n_rows)).sum(axis=1) / max(
        counted.any(axis=0).sum(), 1
    )
    statistic = 0.0
    for lag in range(1, lags + 1):
        same_run = noise.runs[lag:] == noise.runs[:-lag]
        n_pairs = (presence[lag:] * presence[:-lag])[same_run].sum()
        if n_pairs < 2 * n:
            raise ValueError(f"{n_rows} residuals of {n} series are too few to check {lags} lags.")
        autocorrelation = whitened[lag:][same_run].T @ whitened[:-lag][same_run]
        statistic += n_rows**2 / n_pairs * np.sum(autocorrelation**2)
    per_lag = whitened.shape[1] ** 2
    df = max(1, per_lag * lags - min(np.count_nonzero(model.filters.values), per_lag * order))
    return Whiteness(float(statistic), df, float(special.chdtri(df, level)), lags)
