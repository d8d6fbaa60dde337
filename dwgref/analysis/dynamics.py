"""Using a fitted model: forecasts, impulse responses, variance shares and a check of the residuals."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from dwgref.analysis.model import Model
from dwgref.runtime.arguments import number_in, position_of, whole_number
from dwgref.runtime.arrays import Floats
from dwgref.runtime.memory import require_bytes
from dwgref.runtime.wording import listing
from dwgref.series.terms import Timeline, term_columns
from dwgref.tables.time_columns import is_temporal


@dataclass(frozen=True, eq=False)
class ForecastInterval:
    """Forecasts with Gaussian bounds that hold with probability `level` if the model is right."""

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


def forecast(model: Model, names: pd.Index, steps: int, exog: Any) -> pd.DataFrame:
    from statsmodels.tsa.vector_ar import var_model

    horizon = whole_number("steps", steps) + model.lead
    if not len(model.state):
        raise ValueError(
            f"The last trial has no {model.filters.order} complete rows in a row to forecast from."
        )
    times = model.cadence.after(model.times[: model.origin + 1], horizon)
    clock = model.origin_clock + np.arange(1, horizon + 1)
    timeline = Timeline.of([times], clock, np.full(horizon, model.n_trials - 1), model.cadence)
    terms = term_columns(model.terms, timeline, slice(None))
    free = np.hstack([terms, (_future_exog(model, exog, times) - model.exog_centre) / model.exog_scale])
    u = var_model.forecast(model.state, model.filters.dense(), model.drive, horizon, free)
    return pd.DataFrame(model.centre + terms @ model.levels + model.scale * u, times, names).iloc[
        model.lead :
    ]


def _future_exog(model: Model, exog: Any, times: pd.Index) -> Floats:
    shape = len(times), len(model.exog_names)
    if not model.exog_names:
        if exog is not None:
            raise ValueError("The network was fitted without exog, so a forecast takes none.")
        return np.zeros(shape)
    if isinstance(exog, pd.DataFrame) and any(isinstance(name, str) for name in exog.columns):
        exog = exog.iloc[:, [position_of(name, exog.columns, "column of exog") for name in model.exog_names]]
    if isinstance(exog, pd.DataFrame | pd.Series) and is_temporal(exog.index) and is_temporal(times):
        if len(absent := times[~times.isin(exog.index)]):
            raise ValueError(f"exog has no row for {listing(absent, 3)}.")
        exog = exog.loc[times]
    values = np.asarray([] if exog is None else exog, dtype=float)
    values = values[:, None] if values.ndim == 1 else values
    if values.shape != shape or not np.isfinite(values).all():
        since = f", starting with the {model.lead} incomplete rows that end the data" if model.lead else ""
        raise ValueError(
            f"exog must give {len(times)} future rows of {listing(model.exog_names)}{since}, none missing."
        )
    return values


def forecast_interval(model: Model, names: pd.Index, steps: int, level: float, exog: Any) -> ForecastInterval:
    from statsmodels.tsa.vector_ar import var_model

    quantile = special.ndtri((1 + number_in("level", level, 0, 1, closed=False)) / 2)
    mean, horizon = forecast(model, names, steps, exog), steps + model.lead
    covariances = var_model.forecast_cov(
        _responses(model, horizon - 1, orthogonal=False), model.noise_cov(), horizon
    )
    spread = quantile * model.scale * np.sqrt(np.diagonal(covariances, axis1=1, axis2=2))[model.lead :]
    return ForecastInterval(mean, mean - spread, mean + spread, level)


def _responses(model: Model, steps: int, orthogonal: bool) -> Floats:
    """[step, target, source], for the standardised series."""
    from statsmodels.tsa.vector_ar import var_model

    n = model.filters.n_series
    require_bytes(24 * (steps + 1) * n * n, f"{steps} steps of {n:,} series", "Ask for fewer steps.")
    responses = var_model.ma_rep(model.filters.dense(), steps)
    if not orthogonal:
        return responses
    covariance = (
        model.noise_cov()
    )  # singular if series are constant or collinear, hence the trace of extra noise
    return responses @ np.linalg.cholesky(covariance + np.diag(1e-12 * covariance.diagonal() + 1e-300))


def impulse_response(model: Model, names: pd.Index, steps: int, orthogonal: bool) -> pd.DataFrame:
    responses = _responses(model, whole_number("steps", steps, least=0), orthogonal) * model.scale[:, None]
    responses = responses if orthogonal else responses / model.scale
    pairs = pd.MultiIndex.from_product([names, names], names=["source", "target"])
    return pd.DataFrame(
        responses.transpose(0, 2, 1).reshape(steps + 1, -1), pd.RangeIndex(steps + 1, name="step"), pairs
    )


def variance_decomposition(model: Model, names: pd.Index, steps: int) -> pd.DataFrame:
    parts = (_responses(model, whole_number("steps", steps) - 1, orthogonal=True) ** 2).sum(axis=0)
    return pd.DataFrame(parts.T / parts.sum(axis=1), names.rename("source"), names.rename("target"))


def whiteness(model: Model, lags: int | None, level: float) -> Whiteness:
    """Hosking's statistic, less a degree of freedom for each coefficient that the sparse model fitted."""
    order, (rows, n) = model.filters.order, model.residuals.shape
    lags = order + 8 if lags is None else whole_number("lags", lags, least=order + 1)
    left, spread, _ = np.linalg.svd(model.residuals, full_matrices=False)
    white = left[:, spread > 1e-6 * spread[0]]
    rank, statistic = white.shape[1], 0.0
    for lag in range(1, lags + 1):
        same_run = model.residual_runs[lag:] == model.residual_runs[:-lag]
        if same_run.sum() < 2 * n:
            raise ValueError(f"{rows} residuals of {n} series are too few to check {lags} lags.")
        statistic += (
            rows**2 / same_run.sum() * np.sum((white[lag:][same_run].T @ white[:-lag][same_run]) ** 2)
        )
    df = max(1, rank**2 * lags - min(model.filters.values.size, rank**2 * order))
    return Whiteness(
        float(statistic), df, float(special.chdtri(df, number_in("level", level, 0, 1, closed=False))), lags
    )
