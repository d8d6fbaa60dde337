"""Series whose own past reaches further back than the edges do.

A test of a source is valid once its target's errors are white, however smooth the source is.
"""

from dataclasses import replace

import numpy as np
from scipy import linalg, special

from dwgref.design.lags import lagged, spaced_out
from dwgref.runtime.arrays import Bools, Floats, Ints
from dwgref.selection.background import OwnPast
from dwgref.selection.errors import Errors
from dwgref.selection.level_bias import Leak
from dwgref.selection.proposer import Proposer
from dwgref.series.autoregression import LEVEL, deepest
from dwgref.series.standardised import Standardised

_PRICE = 3.0  # of a lag, in deviance. Too few lags make false edges, and too many cost little.
_SHALLOWEST = 6  # runs too short for this many lags would lose their first rows, which may say most
_FITTED_ROWS = 50_000
_DEPENDENT = 1e-11  # a column with no more of its length left repeats the others


def unwhite_series(errors: Errors, depth: int, leak: Leak, level: float = LEVEL) -> Ints:
    """Those whose errors are autocorrelated within `depth` lags, by a test that volatility cannot fool."""
    if depth < 1:
        return np.arange(0)
    spaced = spaced_out(errors.values, errors.rows)
    squares, statistics = spaced**2, np.zeros((depth, spaced.shape[1]))
    # Terms that are fitted to each trial leave its errors with this much less.
    taken_by_terms = np.outer(leak.at(np.arange(1, depth + 1)) / (1 - leak.share), squares.sum(axis=0))
    for lag in range(1, depth + 1):
        products = np.einsum("ts,ts->s", spaced[lag:], spaced[:-lag]) + taken_by_terms[lag - 1]
        variances = np.einsum("ts,ts->s", squares[lag:], squares[:-lag])
        statistics[lag - 1] = products**2 / np.where(variances > 0, variances, 1)
    level /= 2 * spaced.shape[1]
    at_one_lag = statistics.max(axis=0) > special.chdtri(1, level / depth)
    over_all_lags = statistics.sum(axis=0) > special.chdtri(depth, level)
    return np.flatnonzero(at_one_lag | over_all_lags)


def fit_own_past(proposer: Proposer, support: Bools, candidates: Ints, depth: int) -> OwnPast | None:
    """Up to `depth` lags for each of the `candidates` that needs more than the order, given its sources."""
    series, order = proposer.series, proposer.order
    if depth <= order or deepest(series) < _SHALLOWEST or not len(candidates):
        return None
    rows = replace(proposer.background, own_past=None).usable(series.panel, series.panel.rows(depth))
    rows = rows[-_FITTED_ROWS:]
    gains = proposer.background.gains_at(rows)[:, None]
    shared = proposer.drawn_free_columns(rows)
    level = LEVEL / (proposer.n_series * (depth - order))

    coefs = np.zeros((len(candidates), depth))
    for at, target in enumerate(candidates):
        sources = np.flatnonzero(support[target] & (np.arange(len(support)) != target))
        values = series.read(slice(None), np.r_[target, sources])
        controls = np.hstack([shared, gains * lagged(values[:, 1:], rows, order)])
        own = gains * np.hstack([lagged(values[:, :1], rows, depth), values[rows, :1]])
        counted = proposer.equations.counted.mask(rows, np.array([target]))[:, 0]
        columns, taken = np.hstack([own, controls])[counted], 0
        if counted.any() and (absorbed := series.by_trial(rows[counted], proposer.background.gains)):
            columns, taken = absorbed.net(columns), absorbed.rank
        if len(columns) - taken <= 2 * depth + controls.shape[1]:
            continue
        chosen = _own_coefficients(columns[:, : depth + 1], columns[:, depth + 1 :], taken, order, level)
        coefs[at, : len(chosen)] = chosen
    needed = coefs.any(axis=1)
    return _own_past(series, candidates[needed], coefs[needed]) if needed.any() else None


def _own_past(series: Standardised, chosen: Ints, coefs: Floats) -> OwnPast:
    coefs = coefs[:, : np.flatnonzero(coefs.any(axis=0))[-1] + 1]
    values = series.read(slice(None), chosen)
    remainders = values.copy()
    for lag, effects in enumerate(coefs.T, 1):
        remainders[lag:] -= values[:-lag] * effects
    rows = series.panel.rows(1)
    now, before = values[rows], values[rows - 1]
    autocorrelation = (now * before).sum(axis=0) / np.sqrt((now**2).sum(axis=0) * (before**2).sum(axis=0))
    return OwnPast(chosen, coefs, remainders, autocorrelation)


def _own_coefficients(own: Floats, controls: Floats, taken: int, order: int, level: float) -> Floats:
    """Of the last column of `own` on as many of the others as it needs, or none if `order` are enough.

    It works on the rows, since the errors of a filtered series are lost in the rounding of its moments.
    """
    basis = linalg.orth(controls, _DEPENDENT)
    triangle = np.asarray(np.linalg.qr(own - basis @ (basis.T @ own), mode="r"))
    independent = np.abs(triangle.diagonal()[:-1]) > _DEPENDENT * np.linalg.norm(own[:, :-1], axis=0)
    depths = np.arange(order + 1, np.logical_and.accumulate(independent).sum() + 1)
    squares = np.cumsum(triangle[::-1, -1] ** 2)[::-1] + np.finfo(float).tiny  # after 0, 1, ... lags
    spare_rows = len(own) - taken - basis.shape[1] - depths
    ratios = spare_rows * np.log(squares[order] / squares[depths])
    if not (ratios > special.chdtri(depths - order, level)).any():
        return np.zeros(0)
    depth = depths[np.argmax(ratios - _PRICE * depths)]
    return np.asarray(linalg.solve_triangular(triangle[:depth, :depth], triangle[:depth, -1]))
