"""A steadier scale: logs of the positive series whose errors grow with their level."""

import numpy as np

from dwgref.runtime.arrays import Bools, Floats, Ints
from dwgref.series.autoregression import LEVEL, Autoregression, autoregressions
from dwgref.series.standardised import Standardised

_TREND_DEGREE = 2
_COPIES = 8  # of a block of series, held at once
_CLEAR = 3.0  # standard errors
_TINY = 1e-200


def to_logs(values: Floats, typical: Floats) -> Floats:
    """``g log(x / g)``. Its slope at the `typical` level g is 1, so it keeps the data's units."""
    return typical * (np.log(values) - np.log(typical))


def from_logs(logs: Floats, typical: Floats) -> Floats:
    with np.errstate(over="ignore"):  # an explosive forecast may be infinite
        return np.exp(logs / typical + np.log(typical))


def series_to_log(series: Standardised, eligible: Bools) -> Ints:
    """Those whose autoregression is likelier in logs beyond chance, and has steadier errors there.

    The likelihood alone would also take logs of a linear system with skewed noise, and bend its edges.
    A series that its own past hardly predicts cannot show which it is, so it goes with the others.
    """
    panel = series.panel
    positive = np.flatnonzero(eligible & ~panel.constant & (panel.extremes[0] > 0))
    compared = np.zeros((2, panel.n_series))
    for model, members in autoregressions(series, positive, _TREND_DEGREE):
        for block in model.blocks(members, _COPIES):
            compared[:, block] = _compare_scales(model, panel.values[np.ix_(model.rows, block)].T)
    ratios, steadying = compared[:, positive]
    by_chance = 2 * np.log(panel.n_series / LEVEL)
    likelier = ratios > by_chance
    candidates, steadying = positive[likelier], steadying[likelier]
    steadier_together = steadying.sum() > _CLEAR * np.sqrt(len(candidates))
    if steadier_together:
        return candidates[steadying > -_CLEAR]  # all but those that are clearly against it
    return candidates[steadying > _CLEAR]


def _compare_scales(model: Autoregression, values: Floats) -> Floats:
    """The likelihood ratio for logs, and how much less their errors' size depends on the level."""
    logs = np.log(values)
    logs -= logs[:, model.predicted].mean(axis=1, keepdims=True)  # which makes the Jacobian 1
    plain_errors = model.errors(np.expm1(logs))  # of the values over their geometric mean
    log_errors = model.errors(logs)
    ratios = model.deviance(plain_errors) - model.deviance(log_errors)
    expected = logs[:, model.predicted] - log_errors
    steadying = _dependence(plain_errors, expected) - _dependence(log_errors, expected)
    return np.array([ratios, steadying])


def _dependence(errors: Floats, level: Floats) -> Floats:
    """The correlation of the errors' size with `level`, in standard errors and without its sign."""
    size = np.abs(errors - np.median(errors, axis=1, keepdims=True))
    size /= size + size.mean(axis=1, keepdims=True) + _TINY  # bounded, so that no few rows decide
    size -= size.mean(axis=1, keepdims=True)
    level = level - level.mean(axis=1, keepdims=True)
    spread = np.sqrt((size**2).sum(axis=1) * (level**2).mean(axis=1))
    return np.abs((size * level).sum(axis=1)) / (spread + _TINY)
