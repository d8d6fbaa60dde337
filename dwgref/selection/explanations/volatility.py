"""Times at which all the series are loud, which would otherwise outweigh the rest."""

from dataclasses import replace

import numpy as np
from scipy import signal

from dwgref.runtime.arrays import Floats, Ints
from dwgref.selection.background import Background
from dwgref.series.autoregression import LAGS, regress_last
from dwgref.series.blocks import row_blocks
from dwgref.series.standardised import Standardised

_FEWEST_SERIES = 5  # with fewer, one source and its targets are already most of them
_FEWEST_ROWS = 50
_MEMORIES = (1, 2, 4, 8, 16, 32, 64)  # steps over which a neighbour's weight falls by a factor of e
_EVIDENCE = 25.0  # the likelihood ratio that volatility needs, far beyond chance
_WORTHWHILE = 0.15  # the least standard deviation of its logarithm
_QUIETEST = 0.25  # of the usual size. No quiet spell, such as a stuck sensor's, may outweigh the rest.
_LOUD = 4.0  # times the usual size of the errors
_HIGH, _BEYOND_NORMAL = (
    0.8,
    3.5,
)  # a quantile, and the multiple of it that correlated normal errors stay below
_LEAST_USUAL_SIZE = 0.25  # sparse events have a median near 0
_LULL = 3  # loud rows that are no farther apart make one burst
_MOST_BURSTS = 8
_TINY = 1e-200


def with_steady_scale(series: Standardised, background: Background) -> Background:
    """Weigh the rows by the size of their neighbours' errors, and set aside a few bursts.

    Frequent bursts stay in, since they may be responses to a source.
    """
    rows = replace(background, bursts=background.bursts[:0]).usable(series.panel, series.panel.rows(LAGS))
    if series.active.sum() < _FEWEST_SERIES or len(rows) < _FEWEST_ROWS + series.n_free:
        return background
    sizes = _typical_errors(series, background, rows)
    usual = max(float(np.median(sizes)), _LEAST_USUAL_SIZE * float(np.sqrt(np.mean(sizes**2))))
    if np.median(sizes) < _TINY:
        return background
    bursts = _bursts(rows, sizes / usual)
    calm = ~np.isin(rows, bursts)
    volatility = _volatility(rows[calm], sizes[calm] / usual, len(series.panel.values))
    return replace(background, bursts=bursts, gains=None if volatility is None else 1 / volatility)


def _typical_errors(series: Standardised, background: Background, rows: Ints) -> Floats:
    """For each row, the median over the series of the error given their own past, in standard deviations."""
    own, n = background.own_past, series.panel.n_series

    def windows(block: Ints) -> Floats:
        """As [series, lag, row], with the present last."""
        span = slice(block[0] - LAGS, block[-1] + 1)
        values = np.ascontiguousarray(series.read(span).T)
        stacked = values.take(block - block[0] + np.arange(LAGS + 1)[:, None], axis=1)
        if own:
            stacked[own.series, -1] = own.remainders[block].T
        return stacked[series.active]

    blocks = list(row_blocks(rows, n * (LAGS + 1), least=64))
    grams = sum(part @ part.swapaxes(1, 2) for part in map(windows, blocks))
    coefs, squares = regress_last(np.asarray(grams))
    whitening = np.c_[-coefs, np.ones(len(coefs))] / np.sqrt(squares / len(rows) + _TINY)[:, None]
    errors = (np.einsum("sl,slt->ts", whitening, windows(block), order="C") for block in blocks)
    return np.concatenate([np.median(np.abs(part), axis=1) for part in errors])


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
    guesses = [_around(spaced, memory) / (_around(present, memory) + _TINY) for memory in _MEMORIES]
    slopes = [np.clip(guess[rows] @ logs / (guess[rows] @ guess[rows] + _TINY), 0, 1) for guess in guesses]
    best = min(
        (slope * guess for slope, guess in zip(slopes, guesses)),
        key=lambda guess: np.sum((logs - guess[rows]) ** 2),
    )
    ratio = len(rows) * np.log((np.sum(logs**2) + _TINY) / (np.sum((logs - best[rows]) ** 2) + _TINY))
    return np.exp(best) if ratio > _EVIDENCE and best[rows].std() > _WORTHWHILE else None


def _around(values: Floats, memory: int) -> Floats:
    """The sum of the other rows' values, with weights that fall off exponentially."""
    decay = np.exp(-1 / memory)
    before, after = (signal.lfilter([0, 1], [1, -decay], way) for way in (values, values[::-1]))
    return np.asarray(before + after[::-1])
