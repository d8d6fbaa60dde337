"""Compiled refits: Cholesky factors that grow a source at a time, and the search built on them.

A tiny ridge on the diagonal makes collinear sources harmless without any decision about rank, and a
floor under the residual does the same for exact fits. The targets' Gram matrix is
``gram - lost @ lost.T``, of which only the entries that are needed are ever formed.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dwgref.runtime.arrays import Bools, Floats, Ints
from dwgref.runtime.compiled import allocator, helper, inlined, kernel

_RIDGE = 1e-12
RESIDUAL_FLOOR = 1e-10  # of the target's mean square


class Factor(NamedTuple):
    """The Cholesky factor of the listed sources' Gram block, and the target in its coordinates."""

    sources: Ints
    columns: Ints
    lower: Floats
    target: Floats


class Scoring(NamedTuple):
    """What the stepwise search needs besides the moments."""

    spare_rows: float  # rows, less the free regressors
    most_sources: int
    wandering: Bools  # series that look like random walks
    handicaps: tuple[float, float]  # on such a source's level, for a steady target and a wandering one
    inflation: Floats  # of each pair's likelihood ratio, as [target, source]; empty if there is none
    priority: Floats  # breaks exact ties by the data rather than by column order


@allocator
def _new_factor(n: int, most: int, p: int) -> Factor:
    return Factor(
        np.zeros(n, np.int64),
        np.zeros(most * p, np.int64),
        np.empty((most * p, most * p)),
        np.zeros(most * p),
    )


@helper
def _dot(x: Floats, y: Floats, length: int) -> float:
    total = 0.0
    for k in range(length):
        total += x[k] * y[k]
    return total


@inlined
def lost_product(lost: Floats, first: int, second: int) -> float:
    total = 0.0
    for k in range(lost.shape[1]):
        total += lost[first, k] * lost[second, k]
    return total


@helper
def _extend(
    f: Factor, kept: int, size: int, p: int, gram: Floats, lost: Floats, cross: Floats, power: float
) -> float:
    """Refactor from slot `kept` to `size`; returns the residual mean square."""
    for m in range(kept * p, size * p):
        column = f.columns[m] = f.sources[m // p] * p + m % p
        row, entries = f.lower[m], gram[column]
        for k in range(m):
            entry = entries[f.columns[k]] - lost_product(lost, column, f.columns[k])
            row[k] = (entry - _dot(row, f.lower[k], k)) / f.lower[k, k]
        left = entries[column] - lost_product(lost, column, column) - _dot(row, row, m)
        row[m] = np.sqrt(max(left, 0.0) + _RIDGE * entries[column] + 1e-300)
        f.target[m] = (cross[column] - _dot(row, f.target, m)) / row[m]
    return max(power - _dot(f.target, f.target, size * p), 0.0) + RESIDUAL_FLOOR * power + 1e-300


@kernel
def path_residuals(
    gram: Floats, lost: Floats, cross: Floats, power: Floats, targets: Ints, counts: Ints, sources: Ints,
    most: int, stop: NDArray[np.uint8], out: Floats,
) -> None:  # fmt: skip
    """The refit's residual mean square for each support of at most `most` sources along each path.

    Neighbouring supports are mostly nested, so the factor is kept up to the first source that left.
    """
    n, p = len(power), len(gram) // len(power)
    f, wanted, at = _new_factor(n, most, p), np.zeros(n, np.bool_), 0
    for t in range(len(targets)):
        size = 0
        for point in range(counts.shape[1]):
            support = sources[at : at + max(counts[t, point], 0)]
            at += len(support)
            if not 0 <= counts[t, point] <= most or stop[0]:
                continue
            for source in support:
                wanted[source] = True
            kept = listed = 0
            for slot in range(size):
                if wanted[f.sources[slot]]:
                    wanted[f.sources[slot]] = False
                    f.sources[listed] = f.sources[slot]
                    kept += listed == slot
                    listed += 1
            for source in support:
                if wanted[source]:
                    wanted[source] = False
                    f.sources[listed] = source
                    listed += 1
            size = listed
            out[t, point] = _extend(f, kept, size, p, gram, lost, cross[targets[t]], power[targets[t]])


@helper
def _project(
    f: Factor, kept: int, size: int, p: int, gram: Floats, lost: Floats, wide: Floats, inverse: Floats
) -> None:
    """Bring ``wide = lower^-1 gram[columns]`` and ``inverse = lower^-1`` up to date from slot `kept`."""
    for m in range(kept * p, size * p):
        row, entries, inverse_row, pivot = wide[m], gram[f.columns[m]], inverse[m], 1 / f.lower[m, m]
        for j in range(len(row)):
            row[j] = entries[j] * pivot
        for j in range(len(row) if lost.shape[1] else 0):
            row[j] -= lost_product(lost, f.columns[m], j) * pivot
        for j in range(len(inverse_row)):
            inverse_row[j] = pivot * (j == m)
        for k in range(m):
            scale, above, inverse_above = f.lower[m, k] * pivot, wide[k], inverse[k]
            for j in range(len(row)):
                row[j] -= scale * above[j]
            for j in range(k + 1):
                inverse_row[j] -= scale * inverse_above[j]


@helper
def whiten(block: Floats, vector: Floats, p: int) -> None:
    """Replace `vector` by ``chol(block)^-1 vector``, overwriting the lower triangle of `block`."""
    for a in range(p):
        for b in range(a):
            for c in range(b):
                block[a, b] -= block[a, c] * block[b, c]
            block[a, b] /= block[b, b]
            block[a, a] -= block[a, b] ** 2
            vector[a] -= block[a, b] * vector[b]
        block[a, a] = np.sqrt(block[a, a]) if block[a, a] > 0 else np.inf
        vector[a] /= block[a, a]


@helper
def _outsider_gains(
    f: Factor, used: int, p: int, gram: Floats, cross: Floats, own: Floats, wide: Floats, sums: Floats,
    block: Floats, gains: Floats,
) -> None:  # fmt: skip
    """What each further lag of each source would take off the residual, given the factor's sources."""
    width = len(cross)
    left = sums[p]
    for j in range(width):
        left[j] = cross[j]
        for distance in range(p):
            sums[distance, j] = own[distance, j]
    for m in range(used):
        row, scale = wide[m], f.target[m]
        for j in range(width):
            left[j] -= scale * row[j]
        for distance in range(p):
            total, shifted = sums[distance], row[distance:]
            for j in range(len(shifted)):
                total[j] -= row[j] * shifted[j]
    for source in range(len(gains)):
        vector = gains[source]
        for a in range(p):
            vector[a] = left[source * p + a]
            for b in range(a + 1):
                block[a, b] = sums[a - b, source * p + b]
        whiten(block, vector, p)
        for a in range(p):
            vector[a] *= vector[a]


@helper
def _member_gains(f: Factor, size: int, p: int, inverse: Floats, block: Floats, gains: Floats) -> None:
    """The same for each source in the factor, given the others, from the inverse Gram block."""
    for slot in range(size):
        vector, last = gains[f.sources[slot]], slot * p + p - 1
        for a in range(p):  # lags in reverse, so that each is judged after the earlier ones
            vector[a] = 0.0
            for b in range(a + 1):
                block[a, b] = 0.0
            for m in range(slot * p, size * p):
                vector[a] += inverse[m, last - a] * f.target[m]
                for b in range(a + 1):
                    block[a, b] += inverse[m, last - a] * inverse[m, last - b]
        whiten(block, vector, p)
        for a in range((p + 1) // 2):
            vector[a], vector[p - 1 - a] = vector[p - 1 - a] ** 2, vector[a] ** 2


@helper
def _margin(
    gains: Floats, without: float, floor: float, spare: float, critical: Floats, handicap: float
) -> float:
    """The best excess, over numbers of lags, of Bartlett's likelihood ratio above its critical value.

    Up to `handicap` of the first lag's ratio does not count. What does count replaces the `gains`.
    """
    best, within, discount = -np.inf, without, 0.0
    for depth in range(len(gains)):
        within = max(within - gains[depth], floor)
        ratio = max(spare - (depth + 3) / 2, 0.0) * np.log(without / within)
        if depth == 0:
            discount = min(ratio, handicap)
        gains[depth] = ratio - discount
        best = max(best, gains[depth] - critical[depth])
    return best


@kernel
def stepwise(
    gram: Floats, lost: Floats, cross: Floats, power: Floats, weights: Floats, scoring: Scoring,
    targets: Ints, critical: Floats, moves: int, stop: NDArray[np.uint8], support: Bools, margins: Floats,
    ratios: Floats,
) -> None:  # fmt: skip
    """Drop each target's weakest source while it fails, and add the strongest outsider while one passes.

    Updates `support` and leaves every pair's margin, given the other chosen sources, in `margins`.
    Unless `ratios` is empty, it gets the likelihood ratios behind them, as [target, source, last lag].
    After `moves` steps nothing more is added, and with no moves at all the support is only scored.
    """
    n, p = len(power), len(gram) // len(power)
    own, sums, gains, block = (
        np.zeros((p, n * p)),
        np.zeros((p + 1, n * p)),
        np.zeros((n, p)),
        np.zeros((p, p)),
    )
    for j in range(n * p if len(targets) else 0):
        for distance in range(p - j % p):
            own[distance, j] = gram[j, j + distance] * (1 + _RIDGE * (distance == 0))
            own[distance, j] -= lost_product(lost, j, j + distance)
    room, t = 0, 0
    f, wide, inverse = _new_factor(n, room, p), np.empty((0, n * p)), np.empty((0, 0))
    while t < len(targets) and not stop[0]:
        target, chosen, margin, size, kept = targets[t], support[t], margins[t], 0, 0
        for source in range(n):
            if chosen[source]:
                f.sources[size] = source
                size += 1
        for step in range(moves + n + 1):
            if size > room:
                room, kept = min(n, 2 * size + 8), 0
                f = Factor(f.sources, *_new_factor(n, room, p)[1:])
                wide, inverse = np.empty((room * p, n * p)), np.empty((room * p, room * p))
            residual = _extend(f, kept, size, p, gram, lost, cross[target], power[target])
            _project(f, kept, size, p, gram, lost, wide, inverse)
            _outsider_gains(f, size * p, p, gram, cross[target], own, wide, sums, block, gains)
            _member_gains(f, size, p, inverse, block, gains)
            weakest = strongest = -1
            lowest, highest, floor = np.inf, -np.inf, RESIDUAL_FLOOR * power[target] + 1e-300
            for source in range(n):
                without = residual
                for a in range(p if chosen[source] else 0):
                    without += gains[source, a]
                spare = scoring.spare_rows - p * (size - chosen[source])
                if len(scoring.inflation):
                    spare /= scoring.inflation[target, source]
                handicap = scoring.wandering[source] * scoring.handicaps[int(scoring.wandering[target])]
                margin[source] = _margin(gains[source], without, floor, spare, critical, handicap)
                for a in range(ratios.shape[2]):
                    ratios[t, source, a] = gains[source, a]
                rank = margin[source] + scoring.priority[source]
                if 0 < weights[target, source] < np.inf:
                    if chosen[source] and margin[source] <= 0 and rank < lowest:
                        weakest, lowest = source, rank
                    if not chosen[source] and margin[source] > 0 and rank > highest:
                        strongest, highest = source, rank
            kept = size
            if moves == 0 or stop[0]:
                break
            if weakest >= 0:
                chosen[weakest], size, kept = False, size - 1, 0
                while f.sources[kept] != weakest:
                    kept += 1
                for slot in range(kept, size):
                    f.sources[slot] = f.sources[slot + 1]
            elif strongest >= 0 and size < scoring.most_sources and step < moves:
                chosen[strongest], f.sources[size], size = True, strongest, size + 1
            else:
                break
        t += 1
