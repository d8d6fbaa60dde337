"""A quick look in a fit's errors for effects that are not linear."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from dwgref.design.curves import BUMP, NET, SQUARE, STEP, Shapes
from dwgref.runtime.arrays import Floats, Ints
from dwgref.selection.errors import Errors
from dwgref.selection.proposer import Proposer

_SHAPES = np.array([SQUARE, STEP, BUMP, BUMP + 1, BUMP + 2])
_MOST_SERIES = 100  # among more, an even sample is looked at
_MOST_MULTIPLIED = 30
_MOST_ROWS = 2000
_NOTHING_LEFT = 1e-9  # of a curve's squares: every function of a series with two values is linear
_TINY = 1e-300


@dataclass(frozen=True)
class Sign:
    """The strongest: its `target`'s errors depend on a curve of one of the `sources`, or on their product."""

    target: int
    sources: tuple[int, ...]
    lag: int


def strongest_sign(proposer: Proposer, errors: Errors, lags: range, level: float) -> Sign | None:
    """At these `lags`, if it passes `level` with all that were tried allowed for. Products are at lag 1."""
    panel = proposer.series.panel
    usable = np.flatnonzero(panel.history[errors.rows] >= lags.stop - 1)[-_MOST_ROWS:]
    rows, series = errors.rows[usable], _evenly(np.flatnonzero(proposer.series.active), _MOST_SERIES)
    if not (lags and len(rows) and len(series)):
        return None
    residuals = errors.values[np.ix_(usable, series)] * proposer.background.gains_at(rows)[:, None]
    allowed = ~proposer.penalty.forbidden[np.ix_(series, series)].T

    tests = list[tuple[Floats, Ints, int]]()  # statistics as [regressor, target], their sources, and the lag
    for lag in lags:
        lines = proposer.series.read(rows - lag, series).T
        lines -= lines.mean(axis=1, keepdims=True)
        every = np.arange(len(series))
        views = lines.T[None]
        curves = Shapes.of(views)(
            views, np.arange(len(rows)), every[:, None], _SHAPES[:, None, None], np.array(NET)
        )
        tests += [(_statistics(curve, [lines], residuals) * allowed, every[:, None], lag) for curve in curves]
        if lag == 1:
            pairs = np.transpose(np.triu_indices(min(len(series), _MOST_MULTIPLIED), 1))
            first, second = lines[pairs[:, 0]], lines[pairs[:, 1]]
            statistics = _statistics(first * second, [first, second], residuals)
            tests.append((statistics * allowed[pairs].all(axis=1), pairs, lag))

    statistics, sources, lag = max(tests, key=lambda test: test[0].max(initial=0))
    if special.chdtrc(1, statistics.max(initial=0)) * sum(test[0].size for test in tests) >= level:
        return None
    regressor, target = np.unravel_index(statistics.argmax(), statistics.shape)
    return Sign(int(series[target]), tuple(series[sources[regressor]].tolist()), lag)


def _evenly(series: Ints, most: int) -> Ints:
    return series[:: -(-len(series) // most) or 1]


def _statistics(regressors: Floats, lines: list[Floats], residuals: Floats) -> Floats:
    """Of each regressor, less its mean and its part along its `lines`."""
    regressors = regressors - regressors.mean(axis=1, keepdims=True)
    whole = np.einsum("rt,rt->r", regressors, regressors)
    for line in lines:
        slopes = np.einsum("rt,rt->r", regressors, line) / (np.einsum("rt,rt->r", line, line) + _TINY)
        regressors -= slopes[:, None] * line
    regressors *= (np.einsum("rt,rt->r", regressors, regressors) > _NOTHING_LEFT * whole)[:, None]
    return score_statistics(regressors, residuals)


def score_statistics(regressors: Floats, errors: Floats) -> Floats:
    """``(sum a b)^2 / sum a^2 b^2`` for each row a and each column b, which is chi-squared by chance.

    The variance is never taken below that of independent series. Otherwise a rare event would seem to
    predict the usual small error of another.
    """
    squares, error_squares = regressors**2, errors**2
    if_independent = np.outer(squares.sum(axis=1), error_squares.mean(axis=0))
    return (regressors @ errors) ** 2 / (np.maximum(squares @ error_squares, if_independent) + _TINY)
