"""A step's second test, one series at a time, against a long autoregression and errors of varying size.

Slow swings look like steps to a short autoregression, and so do loud spells to an unweighted one.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from dwgref.runtime.arrays import Floats, Ints
from dwgref.series.autoregression import DEEPEST, LAGS, ROUNDING, net_of, regress_last, ridged
from dwgref.series.local import TERM_CUTOFF
from dwgref.series.segmentation import SHORTEST_LEVEL, steps_at

_ROWS_PER_LAG = 4  # of the rows since the start of a trial, on average
_SPELL = 41  # rows over which the errors' size is taken as steady
_LONG_SHARE = 2 / 3  # of the price, against all the lags, since their moving average mimics a true step too
_NEARBY = np.arange(-(SHORTEST_LEVEL // 2), SHORTEST_LEVEL // 2 + 1)  # so that steps keep their order


@dataclass(frozen=True, eq=False)
class StepCheck:
    """One series as ``values = steps + free columns + an autoregression``. Steps are given by their `starts`.

    Attributes
    ----------
    free
        Orthonormal columns.
    depth
        The most lags. They reach across gaps, which costs every account of the series alike.
    padded, places
        The positions with each trial's first one repeated `depth` more times, to stand in for what came
        before it; and where each position is among those.
    """

    values: Floats
    free: Floats
    depth: int
    padded: Ints
    places: Ints

    @classmethod
    def of(cls, values: Floats, free: Floats, trials: Ints) -> "StepCheck":
        positions = np.arange(len(trials))
        since_start = positions - np.searchsorted(trials, trials)
        depth = int(np.clip(since_start.mean() // _ROWS_PER_LAG, LAGS, DEEPEST))
        copies = np.where(since_start == 0, depth + 1, 1)
        return cls(values, free, depth, np.repeat(positions, copies), copies.cumsum() - 1)

    def confirmed(self, starts: Ints, price: float) -> Ints:
        """The steps that pay `price`, each given the others and all together. The weakest goes first."""
        while len(starts):
            within = self._fitted(starts)
            each = [self._evidence(self._fitted(np.delete(starts, at)), within) for at in range(len(starts))]
            if min(each) > price and self._evidence(self._fitted(starts[:0]), within) > price * len(starts):
                break
            starts = np.delete(starts, np.argmin(each))
        return starts

    def evidence(self, fewer: Ints, more: Ints) -> float:
        """The least of four likelihood ratios for `more` steps: with few lags or many, weighted or not."""
        return self._evidence(self._fitted(fewer), self._fitted(more))

    def deviance(self, starts: Ints) -> float:
        """Minus twice the Gaussian log-likelihood, with AIC's charge for the lags."""
        _, with_many_lags = self._deviances(self._fitted(starts))
        return float(with_many_lags)

    def placed(self, starts: Ints) -> Ints:
        """Each step moved to the best place nearby, by generalised least squares."""
        taps, starts = self._taps(starts), starts.copy()
        target = self._whitened(self.values, taps)
        for at in range(len(starts)):
            others = self._whitened(self._steps(np.delete(starts, at)), taps)
            nearby = self._whitened(self._steps(starts[at] + _NEARBY), taps)
            nearby = net_of(np.linalg.qr(others.T).Q, nearby)
            gains = (nearby @ target) ** 2 / ((nearby**2).sum(axis=1) + ROUNDING)
            starts[at] += _NEARBY[gains.argmax()]
        return starts

    def sizes(self, starts: Ints) -> Floats:
        """By generalised least squares, which heeds the jump as well as the levels on either side."""
        if not len(starts):
            return np.zeros(0)
        taps = self._taps(starts)
        return _least_squares(self._whitened(self._steps(starts), taps), self._whitened(self.values, taps))

    def _evidence(self, without: Floats, within: Floats) -> float:
        # Not from the errors within: false steps would have taken the very loudness that makes them.
        weights = _against_loud_spells(_errors(without))
        plain = self._deviances(without) - self._deviances(within)
        weighted = self._deviances(weights * without) - self._deviances(weights * within)
        with_few_lags, with_many = np.minimum(plain, weighted)
        return float(min(with_few_lags, with_many / _LONG_SHARE))

    def _steps(self, starts: Ints) -> Floats:
        return steps_at(starts, np.arange(len(self.values)))

    def _fitted(self, starts: Ints) -> Floats:
        return self._regression(starts, self.sizes(starts))

    def _regression(self, starts: Ints, sizes: Floats) -> Floats:
        """In rows, for the series without these steps: the free columns, the lags, and last itself."""
        remainder = net_of(self.free, self.values - sizes @ self._steps(starts))
        padded = remainder[self.padded]
        lags = [padded[self.places - lag] for lag in range(1, self.depth + 1)]
        return np.array([*self.free.T, *lags, remainder])

    def _taps(self, starts: Ints) -> Floats:
        """The filter that whitens what the steps leave, with their sizes from ordinary least squares."""
        sizes = _least_squares(net_of(self.free, self._steps(starts)), self.values)
        on_lags = _coefficients(self._regression(starts, sizes))[-self.depth :]
        return np.r_[1, -on_lags]

    def _whitened(self, values: Floats, taps: Floats) -> Floats:
        padded = net_of(self.free, values)[..., self.padded]
        filtered = ndimage.convolve1d(padded, taps, origin=-(len(taps) // 2))  # the first tap is the present
        return net_of(self.free, filtered[..., self.places])

    def _deviances(self, regression: Floats) -> Floats:
        """At AIC's choice among up to `LAGS` lags, and among all. One factorisation fits every number."""
        n_rows = regression.shape[1]
        on_target = np.linalg.cholesky(ridged(regression @ regression.T))[-1, self.free.shape[1] :]
        squares_by_depth = np.cumsum(on_target[::-1] ** 2)[::-1] + ROUNDING * n_rows
        aic = n_rows * np.log(squares_by_depth) + 2 * np.arange(self.depth + 1)
        return np.array([aic[: LAGS + 1].min(), aic.min()])


def _least_squares(regressors: Floats, target: Floats) -> Floats:
    """The shortest solution, since a free column may be one of the steps."""
    return np.linalg.pinv(regressors @ regressors.T, TERM_CUTOFF, hermitian=True) @ (regressors @ target)


def _coefficients(regression: Floats) -> Floats:
    """Of the last row on the others."""
    coefs, _ = regress_last((regression @ regression.T)[None])
    return coefs[0]


def _errors(regression: Floats) -> Floats:
    return regression[-1] - _coefficients(regression) @ regression[:-1]


def _against_loud_spells(errors: Floats) -> Floats:
    """Weights that bring each spell's errors down to their usual size. Quiet spells gain nothing."""
    loudness = ndimage.uniform_filter1d(errors**2, _SPELL) / (np.mean(errors**2) + ROUNDING)
    return 1 / np.sqrt(np.maximum(loudness, 1))
