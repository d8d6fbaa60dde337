"""How common and how strong edges are, learnt from all pairs, and the odds that this gives each one.

Given the other sources, the likelihood ratio of a source's first d lags is chi-squared on d degrees of
freedom if it is no edge. If it is an edge of that depth, the law is noncentral, by the square of the edge's
*size*: its effect in standard errors.
"""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from scipy import special

from dwgref.runtime.arrays import Floats, Ints

# A ratio's root is within about 1 of the size, so this grid is fine enough. Its end stands for all beyond.
SIZES = np.arange(0.5, 12.1, 0.5)
_ROOT_STEP = 0.05  # of the table of Bayes factors
# How far the obvious edges lie beyond this p-value says nothing of the doubtful ones, so they share one bin.
_OBVIOUS = 1e-9
_N_BINS = 40
# Edges that are typically under two standard errors could not be told from none, however many they were.
_TYPICAL_SIZES = np.geomspace(2, 20, 20)
# A chi law's degrees of freedom, from a Gaussian effect to nearly equal ones, and each one's prior weight.
_EVENNESS = {1: 3, 2: 1, 4: 1, 12: 1, 40: 1, 400: 1}
_FEWEST_EDGES, _LARGEST_SHARE, _N_SHARES = 0.2, 0.8, 30
# Ratios are correlated, so together they run a little high or low. That must not pass for faint edges.
_DRIFTS, _DRIFT_WEIGHTS = np.array([0.9, 0.95, 1, 1.05, 1.1]), np.array([1, 4, 6, 4, 1]) / 16
_DEPTH_ROUNDS = 20


@dataclass(frozen=True, eq=False)
class EdgeLaw:
    """A `share` of the pairs are edges, with these chances of each of the `SIZES`, and of 1, 2, ... lags.

    That holds if there are `any_edges`, which is itself a probability.
    """

    share: float
    sizes: Floats
    depths: Floats
    any_edges: float = 1.0

    @classmethod
    def learnt(cls, histogram: Floats, plausible: Floats) -> "EdgeLaw":
        """The posterior mean over a family of laws, given the `histogram_of` all pairs' ratios.

        The depths come from the ratios of the `plausible` edges, as [pair, last lag].
        """
        order, (laws, law_weights) = plausible.shape[1], _size_laws()
        shares = np.geomspace(_FEWEST_EDGES / max(histogram.sum(), 1), _LARGEST_SHARE, _N_SHARES)
        seen = np.flatnonzero(histogram)
        of_sizes, of_none = (chances[seen] for chances in _chances_of_bins(order))
        of_edges = of_sizes @ laws.T

        # Indexed [bin, law, share, drift].
        mixed = of_edges[:, :, None, None] * shares[:, None] + of_none[:, None, None] * (1 - shares[:, None])
        log_prior = np.log(law_weights[:, None, None] * _DRIFT_WEIGHTS / _N_SHARES)
        with_edges = np.tensordot(histogram[seen], np.log(mixed), 1) + log_prior
        without = histogram[seen] @ np.log(of_none) + np.log(_DRIFT_WEIGHTS)
        any_edges = special.expit(np.logaddexp.reduce(with_edges, None) - np.logaddexp.reduce(without))

        shares_by_law = special.softmax(with_edges).sum(axis=2) @ shares
        share = float(shares_by_law.sum())
        law = cls(share, shares_by_law @ laws / share, np.full(order, 1 / order), any_edges)
        return law._with_depths_of(plausible)

    def log_odds(self, ratios: Floats) -> tuple[Floats, Ints]:
        """With each pair's likeliest number of lags."""
        odds, excess = self.odds_by_depth(ratios.astype(float))
        return np.log(odds.sum(axis=-1)) + excess, odds.argmax(axis=-1) + 1

    def odds_by_depth(self, ratios: Floats) -> tuple[Floats, Floats]:
        """The odds of an edge of each depth, for `ratios` with the last lag along the last axis.

        They are given in two parts: a table of odds, and the log of a factor on all depths of a pair.
        """
        order = ratios.shape[-1]
        ceiling = _roots(order)[-1] ** 2
        kept = np.minimum(ratios * (ceiling / np.maximum(ratios[..., -1:], ceiling)), ceiling)
        steps = np.sqrt(kept) / _ROOT_STEP
        below = steps.astype(np.int64)
        logs, slopes = (table[np.arange(order), below] for table in self._log_factors)
        odds = np.exp(logs + slopes * (steps - below)) * (self.depths * self.share / (1 - self.share))
        return odds, (ratios[..., -1] - kept[..., -1]) / 2

    @cached_property
    def _log_factors(self) -> tuple[Floats, Floats]:
        logs = np.log(_bayes_factors(len(self.depths)) @ self.sizes)
        return logs, np.diff(logs, append=logs[:, -1:])

    def _with_depths_of(self, ratios: Floats) -> "EdgeLaw":
        """By expectation and maximisation, with one made-up edge spread over the depths."""
        factors, depths = self.odds_by_depth(ratios)[0] / self.depths, self.depths
        for _ in range(_DEPTH_ROUNDS):
            odds = factors * depths
            counts = (odds / (1 + odds.sum(axis=1, keepdims=True))).sum(axis=0) + 1 / len(depths)
            depths = counts / counts.sum()
        return EdgeLaw(self.share, self.sizes, depths, self.any_edges)


def histogram_of(ratios: Floats, order: int) -> Floats:
    """How many of these `ratios`, each of all the lags, fall in each bin."""
    roots = _bin_roots(order)
    bins = np.minimum(np.sqrt(ratios) / roots[1], len(roots) - 1)
    return np.bincount(bins.astype(np.int64), minlength=len(roots)).astype(float)


def size_law(typical: float, evenness: float) -> Floats:
    """The chance of each of the `SIZES` under a chi law whose root mean square is `typical`."""
    bounds = np.r_[0, (SIZES[1:] + SIZES[:-1]) / 2, np.inf]
    return np.diff(special.chdtr(evenness, evenness * (bounds / typical) ** 2))


@cache
def _size_laws() -> tuple[Floats, Floats]:
    """With their prior weights."""
    laws = [size_law(typical, evenness) for typical in _TYPICAL_SIZES for evenness in _EVENNESS]
    weights = np.tile([*_EVENNESS.values()], len(_TYPICAL_SIZES))
    return np.array(laws), weights / weights.sum()


@cache
def _roots(order: int) -> Floats:
    return np.arange(0, np.sqrt(SIZES[-1] ** 2 + order), _ROOT_STEP)


@cache
def _bayes_factors(order: int) -> Floats:
    """The noncentral density over the central one, as [depth - 1, root of the ratio, size]."""
    depths, roots = np.arange(1, order + 1)[:, None, None], _roots(order)[:, None]
    return np.exp(-(SIZES**2) / 2) * special.hyp0f1(depths / 2, (roots * SIZES) ** 2 / 4)


@cache
def _bin_roots(order: int) -> Floats:
    """Where each bin starts. The last has no end."""
    return np.linspace(0, np.sqrt(special.chdtri(order, _OBVIOUS)), _N_BINS)


@cache
def _chances_of_bins(order: int) -> tuple[Floats, Floats]:
    """For an edge, as [bin, size], and for none, as [bin, drift]."""
    bounds = np.r_[_bin_roots(order), np.inf][:, None] ** 2
    of_edges, of_none = special.chndtr(bounds, order, SIZES**2), special.chdtr(order, bounds / _DRIFTS)
    return np.diff(of_edges, axis=0), np.diff(of_none, axis=0)
