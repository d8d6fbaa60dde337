"""Times at which all the series are loud, which would otherwise outweigh the rest."""

from dataclasses import replace

import numpy as np
from scipy import signal

from dwgref.runtime.arrays import Floats, Ints
from dwgref.selection.background import Background, OwnPast
from dwgref.series.autoregression import LAGS
from dwgref.series.own_errors import OwnErrors
from dwgref.series.standardised import Standardised

_FEWEST_SERIES = 5  # with fewer, one source and its targets are already most of them
_FEWEST_ROWS = 50
_MEMORIES = (1, 2, 4, 8, 16, 32, 64)  # steps over which a neighbour's weight falls by a factor of e
_EVIDENCE = 25.0  # the likelihood ratio that volatility needs, far beyond chance
_WORTHWHILE = 0.15  # the least standard deviation of its logarithm
_QUIETEST = 0.25  # of the usual size. No quiet spell, such as a stuck sensor's, may outweigh the rest.
_LOUD = 4.0  # times the usual size of the errors
_HIGH = 0.8  # a quantile of the sizes
_BEYOND_NORMAL = 3.5  # times that quantile, which even fully correlated normal errors stay below
_LEAST_USUAL_SIZE = 0.25  # sparse events have a median near 0
_LULL = 3  # loud rows that are no farther apart make one burst
_MOST_BURSTS = 8
_TINY = 1e-200


def with_steady_scale(series: Standardised, own: OwnPast | None) -> Background:
    """Weigh the rows by the size of their neighbours' errors, and set aside a few bursts.

    Frequent bursts stay in, since they may be responses to a source.
    """
    background = Background(own)
    rows = background.usable(series.panel, series.panel.rows(LAGS))
    if series.active.sum() < _FEWEST_SERIES or len(rows) < _FEWEST_ROWS + series.n_free:
        return background
    sizes = _typical_errors(series, own, rows)
    rows, sizes = rows[~np.isnan(sizes)], sizes[~np.isnan(sizes)]
    if len(rows) < _FEWEST_ROWS or np.median(sizes) < _TINY:
        return background
    usual = max(float(np.median(sizes)), _LEAST_USUAL_SIZE * float(np.sqrt(np.mean(sizes**2))))
    bursts = _bursts(rows, sizes / usual)
    calm = ~np.isin(rows, bursts)
    volatility = _volatility(rows[calm], sizes[calm] / usual, len(series.panel.values))
    return replace(background, bursts=bursts, gains=None if volatility is None else 1 / volatility)


def _typical_errors(series: Standardised, own: OwnPast | None, rows: Ints) -> Floats:
    """For each row, the median over the series of the error given their own past, or NaN if they are few."""

    def with_remainders(block: Ints, targets: Floats) -> None:
        if own:
            targets[own.series] = own.remainders[block].T

    medians = []
    for _, errors in OwnErrors(series, rows, LAGS, with_remainders).blocks():
        ranked = np.sort(np.abs(errors), axis=1)  # with NaN last
        counts = np.count_nonzero(~np.isnan(ranked), axis=1)
        middle = np.take_along_axis(ranked, np.c_[(counts - 1) // 2, counts // 2], axis=1)
        medians.append(np.where(counts >= _FEWEST_SERIES, middle.mean(axis=1), np.nan))
    return np.concatenate(medians)


def _bursts(rows: Ints, sizes: Floats) -> Ints:
    """The loud rows, and those just after, which have them as lags and may hold the stragglers."""
    loud = rows[sizes > max(_LOUD, _BEYOND_NORMAL * np.quantile(sizes, _HIGH))]
    count = np.sum(np.diff(loud, prepend=-np.inf) > _LULL)
    with_aftermath = np.intersect1d(rows, loud[:, None] + np.arange(LAGS + 1))
    return with_aftermath if count <= _MOST_BURSTS else loud[:0]


def _volatility(rows: Ints, sizes: Floats, n_rows: int) -> Floats | None:
    """At every row of the panel, if the errors around a row say enough about its own.

    A row's own errors are left out, so that no source is discounted for the very response that it causes.
    """
    logs = np.log(np.maximum(sizes, _QUIETEST))
    logs -= logs.mean()
    present, spaced = np.zeros((2, n_rows))
    present[rows], spaced[rows] = 1, logs

    best, least_squares = np.zeros(n_rows), np.sum(logs**2) + _TINY
    for memory in _MEMORIES:
        local_mean = _around(spaced, memory) / (_around(present, memory) + _TINY)
        slope = local_mean[rows] @ logs / (local_mean[rows] @ local_mean[rows] + _TINY)
        guess = np.clip(slope, 0, 1) * local_mean
        if (squares := np.sum((logs - guess[rows]) ** 2) + _TINY) < least_squares:
            best, least_squares = guess, squares
    ratio = len(rows) * np.log((np.sum(logs**2) + _TINY) / least_squares)
    return np.exp(best) if ratio > _EVIDENCE and best[rows].std() > _WORTHWHILE else None


def _around(values: Floats, memory: int) -> Floats:
    """The sum of the other rows' values, with weights that fall off exponentially."""
    decay = np.exp(-1 / memory)
    before, after = (signal.lfilter([0, 1], [1, -decay], way) for way in (values, values[::-1]))
    return np.asarray(before + after[::-1])
