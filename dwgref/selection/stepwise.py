"""The default rule: DWGLASSO proposes a graph, and refits decide each edge given the others."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy import special

from dwgref.runtime.types import Bools, Floats, Ints
from dwgref.runtime.workers import StopFlag
from dwgref.selection import kernels
from dwgref.selection.choice import Choice
from dwgref.selection.per_target import extended_bic
from dwgref.selection.search import Search, Shared

_ROUNDS = 12
import os
FULL = float(os.environ.get("FULL", 0.5))


def stepwise(search: Search, fdr: float) -> Choice:
    """Start from extended BIC, then add and drop sources until every edge passes and no other pair does.

    With R edges among m candidate pairs, the level is ``fdr * R / (m + 1 - R (1 - fdr))``, the
    adaptive Benjamini-Hochberg level of Gavrilov, Benjamini and Sarkar (2009). R depends on the
    level, so the two are iterated until they agree.
    """
    start = extended_bic(search)
    optional = np.isfinite(search.setting.weights) & (search.setting.weights > 0)
    support, pairs, seen = start.support, int(optional.sum()), set()
    for _ in range(_ROUNDS):
        found = max(1, int((support & optional).sum()))
        level = min(fdr * found / (pairs + 1 - found * (1 - fdr)), fdr)
        if any(abs(found - earlier) <= 0.002 * found for earlier in seen):
            break
        seen.add(found)
        support, margins = _search(search, support, level, moves=4 * search.rules.most_sources + 10)
        threshold = float(critical_values(level, search.order).max())
    selection = replace(start.selection, rule="stepwise", threshold=threshold, fdr=fdr, at_grid_end=None)
    return Choice(support, selection, scores=margins + threshold)


def critical_values(level: float, order: int) -> Floats:
    """What the likelihood ratio of a source's first 1, 2, ... lags must exceed, sharing `level` among them."""
    shares = np.full(order, (1 - FULL) / max(1, order - 1))
    shares[-1] = FULL if order > 1 else 1
    return special.chdtri(np.arange(1, order + 1), level * shares)


def evidence(search: Search, support: Bools, level: float) -> Floats:
    """Each pair's score given the other sources in `support`, as [target, source]."""
    return _search(search, support, level, moves=0)[1] + critical_values(level, search.order).max()


def _search(search: Search, support: Bools, level: float, moves: int) -> tuple[Bools, Floats]:
    task = partial(_search_block, critical=critical_values(level, search.order), moves=moves)
    blocks = search.workers.map(task, search.targets, support, label="Refitting")
    return np.vstack([block[0] for block in blocks]), np.vstack([block[1] for block in blocks])


def _search_block(
    shared: Shared, targets: Ints, stop: StopFlag, start: Bools, *, critical: Floats, moves: int
) -> tuple[Bools, Floats]:
    support, margins, moments = start.copy(), np.zeros(start.shape), shared.moments
    kernels.stepwise(
        moments.gram, moments.cross, moments.power, shared.weights, shared.rules, targets, critical, moves,
        np.require(stop, requirements="W"), support, margins,
    )  # fmt: skip
    return support, margins
