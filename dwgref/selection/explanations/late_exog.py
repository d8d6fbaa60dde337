"""Exogenous regressors that act later than the order."""

import numpy as np
from scipy import special

from dwgref.selection.errors import Errors
from dwgref.selection.proposer import Proposer
from dwgref.series.autoregression import LEVEL
from dwgref.series.standardised import Standardised

_HINT = 0.3  # the chance of one by luck
_REDUNDANT = 1e-6  # a lag with no more of its length left repeats the others, as a weekday's indicator does


def last_exog_lag(proposer: Proposer, errors: Errors, depth: int) -> int:
    """The last lag up to `depth` that some regressor needs beyond those that are fitted, or 0.

    A series that follows a regressor early stands in for it, and hides most of the evidence. So a hint in
    the graph's `errors` is enough to look again without any edges.
    """
    series, fitted = proposer.series, max(proposer.order, proposer.background.exog_lags)
    if not _last_lag(series, errors, fitted, depth, _HINT):
        return 0
    return _last_lag(series, Errors.of(proposer, proposer.penalty.free), fitted, depth, LEVEL)


def _last_lag(series: Standardised, errors: Errors, fitted: int, depth: int, level: float) -> int:
    """As for late edges, each lag is what it adds to the more recent ones."""
    panel, n_exog = series.panel, len(series.panel.exog_names)
    if not n_exog or depth <= fitted or not errors.telling.any():
        return 0
    usable = panel.history[errors.rows] >= depth
    rows, values = errors.rows[usable], errors.values[usable][:, errors.telling]
    if len(rows) <= depth:
        return 0
    level /= n_exog * (depth - fitted) * values.shape[1]
    last = 0
    for regressor in panel.exog.T:
        lags = regressor[rows[:, None] - np.arange(depth + 1)]
        lags = lags - lags.mean(axis=0)
        added, triangle = np.linalg.qr(lags)
        is_new = np.abs(triangle.diagonal()) > _REDUNDANT * np.linalg.norm(lags, axis=0)
        statistics = (added.T @ values) ** 2 / np.maximum(added.T**2 @ values**2, 1)
        predicts = is_new & (statistics.max(axis=1) > special.chdtri(1, level))
        last = max(last, int(np.flatnonzero(predicts).max(initial=0)))
    return last if last > fitted else 0
