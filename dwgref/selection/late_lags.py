"""Looking in a fit's residuals for lags that its order leaves out."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from dwgref.runtime.arrays import Bools, Floats, Ints
from dwgref.series.standardised import Standardised

_RIDGE = 1e-6  # a lag that the earlier ones explain to within this share adds nothing
_CELLS_AT_ONCE = 2**18  # of lagged values, which then stay in the processor's cache


@dataclass(frozen=True, eq=False)
class LateEffects:
    """An entry for each lag of a source that predicts a target's residual."""

    lags: Ints
    targets: Ints
    sources: Ints
    statistics: Floats

    def among(self, pairs: Bools) -> "LateEffects":
        """Only those of these pairs, indexed [target, source]."""
        return self._where(pairs[self.targets, self.sources])

    def at(self, lag: int) -> "LateEffects":
        return self._where(self.lags == lag)

    @property
    def strongest_lag(self) -> int:
        """The one with the most evidence, or 0. The others may be its echoes through third series."""
        return int(np.bincount(self.lags, self.statistics, minlength=1).argmax())

    def _where(self, kept: Bools | Ints) -> "LateEffects":
        return LateEffects(self.lags[kept], self.targets[kept], self.sources[kept], self.statistics[kept])


def late_effects(
    residuals: Floats, rows: Ints, series: Standardised, lags: range, level: float
) -> LateEffects:
    """Those of the `lags` that predict the `residuals` at `rows`, which must have that much history.

    Each lag is tested alone, so an edge that acts at one lag is not diluted by the others. The level is
    Benjamini and Hochberg's, so one strong effect is found, and so are many weaker ones.
    """
    statistics = lag_statistics(residuals, rows, series, lags)
    could_pass = np.nonzero(statistics > special.chdtri(1, level))
    sources, positions, targets = could_pass
    effects = LateEffects(lags.start + positions, targets, sources, statistics[could_pass])

    ranking = np.argsort(-effects.statistics)
    ranks = np.arange(1, len(ranking) + 1)
    passes = special.chdtrc(1, effects.statistics[ranking]) <= level * ranks / statistics.size
    return effects._where(ranking[: ranks[passes].max(initial=0)])


def lag_statistics(residuals: Floats, rows: Ints, series: Standardised, lags: range) -> Floats:
    """``(sum a b)^2 / sum a^2 b^2`` as [source, lag, target], which is chi-squared with 1 degree by chance.

    b is the target's residual, and a is what the lag adds to the source's more recent ones, so a persistent
    source shows at the lag where it acts and no later. Heavy tails and shared volatility do not inflate it.
    """
    n, longest = series.panel.n_series, lags[-1]
    window = slice(rows[0] - longest, rows[-1] + 1)
    lagged_rows = rows - window.start - np.arange(1, longest + 1)[:, None]
    squared_residuals = residuals**2
    statistics = np.zeros((n, len(lags), n))
    width = max(1, _CELLS_AT_ONCE // lagged_rows.size)
    for first in range(0, n, width):
        sources = slice(first, first + width)
        past = np.ascontiguousarray(series.read(window, sources).T).take(lagged_rows, axis=1)
        added = _added_by_each_lag(past, lags.start).reshape(-1, len(rows))
        products = added @ residuals
        variances = np.square(added, out=added) @ squared_residuals
        ratios = products**2 / np.where(variances > 0, variances, 1)
        statistics[sources] = ratios.reshape(-1, len(lags), n)
    return statistics


def _added_by_each_lag(past: Floats, first_lag: int) -> Floats:
    """Gram and Schmidt's orthogonalisation of `past`, as [source, lag, row], from `first_lag` on."""
    _, n_lags, n_rows = past.shape
    gram = past @ past.swapaxes(1, 2) / n_rows + _RIDGE * np.eye(n_lags)
    whitening = np.linalg.inv(np.linalg.cholesky(gram))
    return whitening[:, first_lag - 1 :] @ past
