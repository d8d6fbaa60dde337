"""A step's second test, against a long autoregression.

Slow swings look like steps to a short autoregression, and so do loud spells to an unweighted one.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import linalg, ndimage

from dwgref.runtime.arrays import Floats, Ints
from dwgref.series.autoregression import DEEPEST, LAGS, net_of
from dwgref.series.segmentation import SHORTEST_LEVEL, steps_at
from dwgref.series.step_search import FLAT

_ROWS_PER_LAG = 4  # of the rows since the start of a trial, on average
_SPELL = 41  # rows over which the errors' size is taken as steady
_NEARBY = np.arange(-(SHORTEST_LEVEL // 2), SHORTEST_LEVEL // 2 + 1)


@dataclass(frozen=True, eq=False)
class StepCheck:
    """One series' `values` and orthonormal `free` columns.

    `windows` holds each predicted position, and then its lags.
    Lags reach across gaps, which costs both accounts alike.
    """

    values: Floats
    free: Floats
    windows: Ints

    @classmethod
    def of(cls, values: Floats, free: Floats, trials: Ints) -> "StepCheck":
        since_start = np.arange(len(trials)) - np.searchsorted(trials, trials)
        depth = int(np.clip(since_start.mean() // _ROWS_PER_LAG, LAGS, DEEPEST))
        return cls(values, free, np.flatnonzero(since_start >= depth)[:, None] - np.arange(depth + 1))

    def confirmed(self, starts: Ints, price: float) -> Ints:
        """The steps that pay `price`, each given the others and all together."""
        while len(starts) and not self.leaves_nothing(starts):
            ratios = [self.ratio(np.delete(starts, at), starts) for at in range(len(starts))]
            if min(ratios) > price and self.ratio(starts[:0], starts) > price * len(starts):
                break
            starts = np.delete(starts, np.argmin(ratios))
        return starts

    def leaves_nothing(self, starts: Ints) -> bool:
        left = net_of(self.free, self.values - self._rough_sizes(starts) @ self._steps(starts))
        return bool(np.mean(left**2) < FLAT)

    def deviance(self, starts: Ints) -> float:
        return self._deviance(self._regression(starts))

    def ratio(self, fewer: Ints, more: Ints) -> float:
        """The likelihood ratio for `more` steps, or that with loud spells weighted down if it is less."""
        without, within = self._regression(fewer), self._regression(more)
        squares = (self._taps(within)[1]) ** 2
        loudness = np.maximum(ndimage.uniform_filter1d(squares, _SPELL) / (squares.mean() + FLAT), 1)
        gains = 1.0, loudness[:, None] ** -0.5
        return min(self._deviance(gain * without) - self._deviance(gain * within) for gain in gains)

    def placed(self, starts: Ints) -> Ints:
        """Each step moved to the best place nearby by generalised least squares, which heeds the jump."""
        whitened, starts = self._whitening(starts), starts.copy()
        target = whitened(self.values)
        for at in range(len(starts)):
            others = np.linalg.qr(whitened(self._steps(np.delete(starts, at))).T).Q
            nearby = net_of(others, whitened(self._steps(starts[at] + _NEARBY)))
            starts[at] += _NEARBY[np.argmax((nearby @ target) ** 2 / ((nearby**2).sum(axis=1) + FLAT))]
        return starts

    def sizes(self, starts: Ints) -> Floats:
        """By generalised least squares, unless the steps are all there is or the lags' rows hide one."""
        if self.leaves_nothing(starts) or starts[0] <= self.windows[0, 0]:
            return self._rough_sizes(starts)
        whitened = self._whitening(starts)
        return linalg.lstsq(whitened(self._steps(starts)).T, whitened(self.values))[0]

    def _steps(self, starts: Ints) -> Floats:
        return steps_at(starts, np.arange(len(self.values)))

    def _rough_sizes(self, starts: Ints) -> Floats:
        columns = np.hstack([self._steps(starts).T, self.free])
        return linalg.lstsq(columns, self.values)[0][: len(starts)]

    def _regression(self, starts: Ints) -> Floats:
        """Of the series without these steps: the free columns, the lags, and last the series itself."""
        windows = (self.values - self._rough_sizes(starts) @ self._steps(starts))[self.windows]
        return np.hstack([self.free[self.windows[:, 0]], windows[:, 1:], windows[:, :1]])

    def _whitening(self, starts: Ints) -> Callable[[Floats], Floats]:
        taps, _ = self._taps(self._regression(starts))
        basis = linalg.orth(self.free[self.windows[:, 0]])
        return lambda values: net_of(basis, values[..., self.windows] @ taps)

    def _taps(self, regression: Floats) -> tuple[Floats, Floats]:
        """The filter that whitens the series, and the errors."""
        coefs = np.linalg.lstsq(regression[:, :-1], regression[:, -1], rcond=None)[0]
        return np.r_[1, -coefs[self.free.shape[1] :]], regression[:, -1] - regression[:, :-1] @ coefs

    def _deviance(self, regression: Floats) -> float:
        """With as many of the lags as AIC chooses."""
        last_column = np.asarray(np.linalg.qr(regression, mode="r"))[self.free.shape[1] :, -1]
        squares = np.cumsum(last_column[::-1] ** 2)[::-1] + FLAT * len(regression)
        return float(np.min(len(regression) * np.log(squares) + 2 * np.arange(len(squares))))
