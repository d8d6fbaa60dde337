"""Permutation tests of many pairs at once, with their false discovery rates."""

import math
from collections.abc import Callable
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from dwgref.runtime.arrays import Floats, Ints
from dwgref.series.blocks import row_blocks

RELABELLINGS = 2000
_TIE = 1 - 1e-9
_FLAT = 1e-12  # of a feature's mean square: the least that its variance counts as


class Relabelled(NamedTuple):
    """An entry for each pair. `rates` has the least false discovery rate at which it differs."""

    statistics: Floats
    pvalues: Floats
    rates: Floats


def between_groups(first: Floats, second: Floats) -> Relabelled:
    """Welch's statistic for each pair's most different feature. Both are [subject, pair, feature], or NaN."""
    features, n_first = np.concatenate([first, second]), len(first)
    n = len(features)
    if math.comb(n, n_first) <= RELABELLINGS:
        labels = np.array([np.isin(range(n), chosen) for chosen in combinations(range(n), n_first)])
    else:
        labels = np.tile(np.arange(n) < n_first, (RELABELLINGS, 1))
        labels[1:] = np.random.default_rng(0).permuted(labels[1:], axis=1)
    known = (~np.isnan(features)).reshape(n, -1) * 1.0
    values = np.nan_to_num(features).reshape(n, -1)
    values -= known * values.sum(axis=0) / np.maximum(known.sum(axis=0), 1)

    def welch(weights: Floats) -> Floats:
        one, other = (_mean(part @ known, part @ values, part @ values**2) for part in (weights, 1 - weights))
        return (one.value - other.value) / np.sqrt(one.variance + other.variance)

    return _against_relabellings(welch, labels * 1.0, features.shape[1:])


def within_subjects(changes: Floats) -> Relabelled:
    """Student's statistic for each pair's most changed feature. `changes` is [subject, pair, feature]."""
    n = len(changes)
    if 2**n <= RELABELLINGS:
        signs = np.array([*product([1.0, -1.0], repeat=n)])
    else:
        signs = np.vstack([np.ones(n), np.random.default_rng(0).choice([1.0, -1.0], (RELABELLINGS - 1, n))])
    counts, values = (~np.isnan(changes)).sum(axis=0).ravel(), np.nan_to_num(changes).reshape(n, -1)
    squares = (values**2).sum(axis=0)

    def student(weights: Floats) -> Floats:
        mean = _mean(counts, weights @ values, squares)
        return mean.value / np.sqrt(mean.variance)

    return _against_relabellings(student, signs, changes.shape[1:])


class _Mean(NamedTuple):
    value: Floats
    variance: Floats


def _mean(counts: Floats, sums: Floats, squares: Floats) -> _Mean:
    spread = np.maximum(squares - sums**2 / counts, _FLAT * squares)
    return _Mean(sums / counts, np.where(counts > 1, spread / (counts - 1) / counts, np.nan))


def _against_relabellings(
    statistic: Callable[[Floats], Floats], labels: Floats, shape: tuple[int, ...]
) -> Relabelled:
    """The first row of `labels` is the real one.

    At any threshold, the false discoveries are estimated by how many pairs pass it in an average relabelling.
    No rate is below the p-value of the largest statistic, so where nothing differs, the level is exact.
    """

    def largest(rows: Floats) -> Floats:
        with np.errstate(invalid="ignore", divide="ignore"):  # too few subjects give NaN
            return np.fmax.reduce(np.abs(statistic(rows)).reshape(len(rows), *shape), axis=2)

    observed = largest(labels[:1])[0]
    tested = ~np.isnan(observed)
    thresholds = observed[tested] * _TIE
    as_large, by_chance = np.zeros(len(thresholds)), np.zeros(len(thresholds))
    as_extreme = 0
    for rows in row_blocks(np.arange(len(labels)), math.prod(shape), least=1):
        relabelled = np.nan_to_num(largest(labels[rows])[:, tested])
        as_large += (relabelled >= thresholds).sum(axis=0)
        by_chance += _at_least(relabelled, thresholds)
        as_extreme += (relabelled >= thresholds.max(initial=0)).any(axis=1).sum()

    rates = by_chance / len(labels) / _at_least(observed[tested], thresholds)
    rising = np.argsort(thresholds)
    rates[rising] = np.minimum.accumulate(rates[rising])
    pvalues, adjusted = np.full((2, len(observed)), np.nan)
    pvalues[tested], adjusted[tested] = as_large / len(labels), np.clip(rates, as_extreme / len(labels), 1)
    return Relabelled(observed, pvalues, adjusted)


def _at_least(values: Floats, thresholds: Floats) -> Ints:
    return values.size - np.searchsorted(np.sort(values, axis=None), thresholds)
