"""Guards against edges whose evidence rests on a few rows.

The likelihood ratio assumes that the errors' size has nothing to do with the source's. Outliers that
happen to line up, or a period when every series is loud, break that, and make edges out of nothing.
"""

from typing import Any

import numpy as np

from dwgref.runtime.arrays import Bools, Floats, Ints
from dwgref.selection.partial_effects import PartialEffects
from dwgref.selection.proposer import Proposer

_CLIP = 2.0  # standard deviations
_SURPRISE = 6.0  # over the root of the rows; Gaussian data rarely concentrate their evidence more
_BARTLETT = 1.5  # rows that a likelihood ratio for one correlation loses
_LEAST_UNEXPLAINED = 0.01
_TINY = 1e-300


def robust_statistics(proposer: Proposer, support: Bools, exempt: Bools) -> Floats:
    """For each group in `support`, a chi-squared statistic of its first 1, 2, ... lags, given the rest.

    It is infinite where the likelihood ratio can be trusted: in the `exempt` groups, and where the
    products of source and error vary no more than Gaussian data would make them.
    """
    partial = PartialEffects.of(proposer.equations, support)
    optional = np.flatnonzero(~exempt[support])
    suspects = optional[_concentrated(partial, optional)]
    statistics = np.full(partial.effects.shape, np.inf)
    if len(suspects):
        statistics[suspects] = _clipped_ratios(partial, suspects).cumsum(axis=1)
    return statistics


def _concentrated(partial: PartialEffects, groups: Ints) -> Bools:
    """Whether large values of some lag meet large errors more than they would in Gaussian data."""
    n_rows = partial.n_rows[groups, None]
    fourth_moment = sum(np.einsum("glt,glt,gt->gl", a, a, b**2) for a, b in partial.pairs(groups)) / n_rows
    if_gaussian = 1 + 2 * partial.effects[groups] ** 2 / partial.variances[groups, None]
    return np.asarray((fourth_moment / if_gaussian > 1 + _SURPRISE / np.sqrt(n_rows)).any(axis=1))


def _clipped_ratios(partial: PartialEffects, groups: Ints) -> Floats:
    """With a the clipped lag and b the clipped error, ``sum(ab)^2 / sum(a^2 b^2)`` as a likelihood ratio."""
    n_rows = partial.n_rows[groups, None]
    sums: Any = sum(_clipped_sums(source, error) for source, error in partial.pairs(groups))
    ab, aabb, a, b, aa, bb, aaaa = sums
    covariance = ab - a * b / n_rows
    agreeing = np.maximum(covariance * np.sign(partial.effects[groups]), 0)  # with the refit's sign
    variance = np.maximum(aabb, aa * bb / n_rows) + _TINY  # never below that of independent series
    statistic = agreeing**2 / variance

    # A source that moves in only m rows keeps the statistic below m, however alike the responses. So its
    # share of m is read as a squared correlation among m rows.
    moving_rows = np.maximum(aa**2 / (aaaa + _TINY), _BARTLETT)
    unexplained = np.maximum(1 - statistic / moving_rows, _LEAST_UNEXPLAINED)
    return np.maximum(statistic, -(moving_rows - _BARTLETT) * np.log(unexplained))


def _clipped_sums(source: Floats, error: Floats) -> Any:
    a, b = np.broadcast_arrays(np.clip(source, -_CLIP, _CLIP), np.clip(error, -_CLIP, _CLIP)[:, None])
    ab, aa = a * b, a * a
    return np.array([part.sum(axis=2) for part in (ab, ab * ab, a, b, aa, b * b, aa * aa)])
