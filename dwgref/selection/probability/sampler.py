"""A Gibbs sampler over one target's graphs, for sources that could stand in for each other.

A graph's weight is its likelihood times a price for each of its sources. The prices are set so that each
starts at the odds that it has given the others, which is Laplace's approximation to its prior.

The moments of the candidates and the target are held *swept* on the sources that are in the graph. The last
diagonal entry is then the residual, and a source's own block tells what it would gain or lose.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dwgref.runtime.arrays import Bools, Floats, Ints
from dwgref.runtime.compiled import allocator, helper, kernel
from dwgref.selection.kernels import RESIDUAL_FLOOR, lost_product, whiten

_RIDGE = 1e-9  # keeps the rounding of many sweeps small, however alike the sources
_UNLIKELY = -4.0  # log odds. A graph with less, against the starting one, is not worth visiting.
_SURE = 7.0  # log odds, beyond which a source with no rival is never dropped
_STANDS_IN = 1.0  # how much of its log likelihood a source must owe to another's absence to be its rival


class Candidates(NamedTuple):
    """Each table has a row for each target, and lists its `sources` with those in its graph first.

    `sources` is padded with -1. `log_odds` is infinite for those that are always fitted.
    """

    sources: Ints
    members: Bools
    depths: Ints
    log_odds: Floats

    def of(self, targets: slice) -> "Candidates":
        return Candidates(
            self.sources[targets], self.members[targets], self.depths[targets], self.log_odds[targets]
        )


class Chain(NamedTuple):
    """Candidate k has `depths[k]` columns of `swept`, from `starts[k]`.

    `spare_rows` holds one number, which changes with the graph. `block` and `vector` are scratch.
    """

    swept: Floats
    starts: Ints
    depths: Ints
    inside: Bools
    prices: Floats
    spare_rows: Floats
    block: Floats
    vector: Floats


@helper
def _toggle(chain: Chain, k: int) -> None:
    """Put a candidate in or take it out, by sweeping on each of its columns."""
    swept, sign = chain.swept, -1.0 if chain.inside[k] else 1.0
    for column in range(chain.starts[k], chain.starts[k] + chain.depths[k]):
        pivot_row = swept[column]
        inverse = sign / max(sign * pivot_row[column], _RIDGE**2)
        for other in range(len(swept)):
            if other != column:
                row = swept[other]
                scale = row[column] * inverse
                for j in range(len(row)):
                    row[j] -= scale * pivot_row[j]
                row[column] = sign * scale
        for j in range(len(pivot_row)):
            pivot_row[j] *= sign * inverse
        pivot_row[column] = -inverse
    chain.inside[k] = not chain.inside[k]
    chain.spare_rows[0] -= sign * chain.depths[k]


@helper
def _evidence(chain: Chain, k: int, depth: int) -> float:
    """The log likelihood with a candidate's first lags, less that without them."""
    swept, first, sign = chain.swept, chain.starts[k], -1.0 if chain.inside[k] else 1.0
    for a in range(depth):
        chain.vector[a] = swept[first + a, -1]
        for b in range(a + 1):
            chain.block[a, b] = sign * swept[first + a, first + b]
    whiten(chain.block, chain.vector, depth)
    change = 0.0
    for a in range(depth):
        change += chain.vector[a] ** 2
    now, spare_rows = swept[-1, -1], chain.spare_rows[0]
    then = now - sign * change
    return sign * (_fit(then, spare_rows - sign * depth) - _fit(now, spare_rows))


@helper
def _fit(residual: float, spare_rows: float) -> float:
    """The log likelihood. Its rows fall with each coefficient, or a graph would grow by chance alone."""
    return -spare_rows / 2 * np.log(max(residual, RESIDUAL_FLOOR))


@helper
def _log_odds(chain: Chain, k: int) -> float:
    return chain.prices[k] + _evidence(chain, k, chain.depths[k])


@helper
def _logistic(log_odds: float) -> float:
    return 1 / (1 + np.exp(-log_odds))


@allocator
def _started(
    gram: Floats, lost: Floats, cross: Floats, power: float, spare_rows: float, candidates: Candidates,
    t: int, p: int,
) -> Chain:  # fmt: skip
    """At the target's graph, whose residual is the unit of all others."""
    count = 0
    for source in candidates.sources[t]:
        count += source >= 0
    size = count * p + 1
    swept, starts, depths = np.zeros((size, size)), np.zeros(count, np.int64), np.zeros(count, np.int64)
    for a in range(size - 1):
        first = candidates.sources[t, a // p] * p + a % p
        for b in range(a + 1):
            second = candidates.sources[t, b // p] * p + b % p
            swept[a, b] = swept[b, a] = gram[first, second] - lost_product(lost, first, second)
        swept[a, a] += _RIDGE
        swept[a, -1] = swept[-1, a] = cross[first] / np.sqrt(power)
    swept[-1, -1] = 1.0
    for k in range(count):
        starts[k], depths[k] = k * p, candidates.depths[t, k]
    inside, prices, rows = np.zeros(count, np.bool_), np.zeros(count), np.zeros(1)
    rows[0] = spare_rows - 1
    chain = Chain(swept, starts, depths, inside, prices, rows, np.zeros((p, p)), np.zeros(p))
    for k in range(count):
        if candidates.members[t, k]:
            _toggle(chain, k)
    unit = np.sqrt(max(swept[-1, -1], RESIDUAL_FLOOR))
    for a in range(size):
        swept[a, -1] /= unit
        swept[-1, a] /= unit
    for k in range(count):
        prices[k] = candidates.log_odds[t, k] - _evidence(chain, k, depths[k])
    return chain


@helper
def _find_rivals(chain: Chain, members: Bools, log_odds: Floats, rival_of: Ints, scratch: Floats) -> None:
    """An outsider is a member's rival if it could stand in for it.

    If it is likelier there than beside it, it is the same effect, and takes the member's depth and price.
    """
    count, best, beside = len(rival_of), scratch[0], scratch[1]
    for k in range(count):
        rival_of[k], best[k] = -1, _UNLIKELY
    for member in range(count):
        if not members[member] or log_odds[member] == np.inf:
            continue
        depth = chain.depths[member]
        for k in range(count):
            beside[k] = np.inf if members[k] else _evidence(chain, k, depth)
        _toggle(chain, member)
        own = _evidence(chain, member, depth)
        for k in range(count):
            instead = 0.0 if members[k] else _evidence(chain, k, depth)
            if instead > beside[k] + _STANDS_IN and instead - own > best[k]:
                rival_of[k], best[k] = member, instead - own
        _toggle(chain, member)
    for k in range(count):
        if rival_of[k] >= 0 and best[k] > log_odds[k]:
            chain.depths[k], chain.prices[k] = chain.depths[rival_of[k]], chain.prices[rival_of[k]]


@allocator
def _among(chain: Chain, doubted: Bools) -> Chain:
    """Without the columns of the other candidates, which stay as they are."""
    columns, starts, size = np.zeros(len(chain.swept), np.int64), np.zeros(len(doubted), np.int64), 0
    for k in range(len(doubted)):
        starts[k] = size
        for a in range(chain.depths[k] * doubted[k]):
            columns[size] = chain.starts[k] + a
            size += 1
    columns[size] = len(chain.swept) - 1
    swept = np.zeros((size + 1, size + 1))
    for a in range(size + 1):
        for b in range(size + 1):
            swept[a, b] = chain.swept[columns[a], columns[b]]
    return Chain(
        swept, starts, chain.depths, chain.inside, chain.prices, chain.spare_rows, chain.block, chain.vector
    )


@helper
def _sweep(chain: Chain, doubted: Bools, rival_of: Ints, uniforms: Floats, totals: Floats) -> None:
    """Draw each doubted candidate given the others, and then which of it and its rival is in, if one is."""
    drawn = 0
    for k in range(len(doubted)):
        if not doubted[k]:
            continue
        chance, other = _logistic(_log_odds(chain, k)), rival_of[k]
        totals[k] += chance
        if (uniforms[drawn % len(uniforms)] < chance) != chain.inside[k]:
            _toggle(chain, k)
        if other >= 0 and chain.inside[k] != chain.inside[other]:
            _toggle(chain, k if chain.inside[k] else other)
            chance = _logistic(_log_odds(chain, k) - _log_odds(chain, other))
            _toggle(chain, k if uniforms[(drawn + 1) % len(uniforms)] < chance else other)
        drawn += 2


@kernel
def average_over_graphs(
    gram: Floats, lost: Floats, cross: Floats, power: Floats, spare_rows: float, targets: Ints,
    candidates: Candidates, uniforms: Floats, stop: NDArray[np.uint8], chances: Floats,
) -> None:  # fmt: skip
    """Replace the `chances` of the doubtful candidates by their means, with a sweep for each row of draws.

    The moments are as for :func:`dwgref.selection.kernels.stepwise`, and `chances` is like the sources.
    """
    p = len(gram) // len(power)
    for t in range(len(targets)):
        if stop[0] or candidates.sources[t, 0] < 0:
            continue
        chain = _started(gram, lost, cross[targets[t]], power[targets[t]], spare_rows, candidates, t, p)
        count, log_odds = len(chain.inside), candidates.log_odds[t]
        rival_of, doubted, totals = np.zeros(count, np.int64), np.zeros(count, np.bool_), np.zeros(count)
        _find_rivals(chain, candidates.members[t], log_odds, rival_of, np.zeros((2, count)))
        for k in range(count):
            doubted[k] |= log_odds[k] < _SURE if chain.inside[k] else log_odds[k] > _UNLIKELY
            if rival_of[k] >= 0:
                doubted[k] = doubted[rival_of[k]] = True
        chain = _among(chain, doubted)
        for sweep in range(len(uniforms)):
            _sweep(chain, doubted, rival_of, uniforms[sweep], totals)
        for k in range(count):
            if doubted[k]:
                chances[t, k] = totals[k] / len(uniforms)
