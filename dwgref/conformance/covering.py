"""A short list of recipes in which every two levels meet."""

import random
from collections.abc import Callable, Iterator
from itertools import combinations

from dwgref.conformance.recipe import Level

Pair = frozenset[Level]
_MOST_LEVELS = 5  # with more in one problem, some drown the effect of others


def tried(row: list[Level]) -> set[Pair]:
    """The pairs that a row puts to the test: those that include every one of its levels that masks."""
    masking = {level for level in row if level.masks}
    return {pair for pair in map(frozenset, combinations(row, 2)) if masking <= pair}


def cover(
    levels: list[Level], cost: Callable[[list[Level]], float], rng: random.Random
) -> Iterator[list[Level]]:
    """Rows that try every pair of `levels` from different dimensions, built greedily.

    Each starts from a pair that is still untried, and takes from each further dimension the level that tries
    the most new pairs. `cost` settles ties, and an infinite cost rules a row out.
    """
    pairs = [pair for pair in combinations(levels, 2) if pair[0].dimension != pair[1].dimension]
    pairs = [pair for pair in pairs if cost(list(pair)) < float("inf")]
    rng.shuffle(pairs)
    untried = set(map(frozenset, pairs))
    for pair in pairs:
        if frozenset(pair) in untried:
            row = _completed(list(pair), levels, untried, cost, rng)
            untried -= tried(row)
            yield row


def _completed(
    row: list[Level],
    levels: list[Level],
    untried: set[Pair],
    cost: Callable[[list[Level]], float],
    rng: random.Random,
) -> list[Level]:
    masking = [level for level in row if level.masks]

    def gain(level: Level) -> int:
        partners = row if not masking else masking if len(masking) == 1 else []
        return sum(frozenset((level, partner)) in untried for partner in partners)

    dimensions = sorted({level.dimension for level in levels} - {level.dimension for level in row})
    for dimension in rng.sample(dimensions, len(dimensions)):
        choices = [level for level in levels if level.dimension == dimension and not level.masks]
        choices = [level for level in choices if gain(level) and cost([*row, level]) < float("inf")]
        if choices and len(row) < _MOST_LEVELS:
            row.append(max(choices, key=lambda level: (gain(level), -cost([*row, level]), rng.random())))
    return row
