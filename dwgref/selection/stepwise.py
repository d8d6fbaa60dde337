"""The default rule: DWGLASSO proposes a graph, and refits decide each edge given the others."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy import special

from dwgref.runtime.arrays import Bools, Floats, Ints
from dwgref.runtime.workers import StopFlag
from dwgref.selection import kernels
from dwgref.selection.choice import Choice
from dwgref.selection.outliers import robust_statistics, without_shared_bursts
from dwgref.selection.per_target import extended_bic
from dwgref.selection.search import Search, Shared

_ROUNDS = 12
_NOMINAL = 0.05  # where nothing is decided, a level only weighs the numbers of lags against each other


def stepwise(search: Search, fdr: float) -> Choice:
    """Start from extended BIC, then add and drop sources until every edge passes and no other pair does.

    With R edges among m candidate pairs, the level is ``fdr * R / (m + 1 - R (1 - fdr))``, an
    adaptive form of the Benjamini-Hochberg level. R depends on the
    level, so the two are iterated until they agree. Last, edges that rest on a few rows are dropped.
    """
    all_rows, search = len(search.rows), without_shared_bursts(search)
    start = extended_bic(search)
    optional = np.isfinite(search.setting.weights) & (search.setting.weights > 0)
    support, pairs, seen = start.support, int(optional.sum()), set[int]()
    for _ in range(_ROUNDS):
        found = max(1, int((support & optional).sum()))
        if any(abs(found - earlier) <= 0.002 * found for earlier in seen):
            break
        seen.add(found)
        scores = np.empty(0)  # frees the last round's, which set the peak of memory
        level = _level(fdr, found, pairs)
        support, scores = _search(search, support, level, moves=4 * search.rules.most_sources + 10)
    threshold = _drop_fragile_edges(search, support, scores, level, fdr, pairs)
    selection = replace(
        start.selection,
        rule="stepwise",
        threshold=threshold,
        fdr=fdr,
        at_grid_end=None,
        burst_rows=all_rows - len(search.rows),
    )
    return Choice(support, selection, scores=_rank_the_rest(search, support, scores, threshold))


def _level(fdr: float, found: int, pairs: int) -> float:
    return min(fdr * max(found, 1) / (pairs + 1 - max(found, 1) * (1 - fdr)), fdr)


def _drop_fragile_edges(
    search: Search, support: Bools, scores: Floats, level: float, fdr: float, pairs: int
) -> float:
    """Cap each edge's score by its robust statistic, drop those that then fail, and return the threshold."""
    while True:  # false edges can prop each other up, so look again after any has gone
        critical, (targets, sources) = critical_values(level, search.order), np.nonzero(support)
        threshold, optional = float(critical.max()), search.setting.weights[targets, sources] > 0
        if not optional.any():
            return threshold
        robust = (robust_statistics(search, support) - critical).max(axis=1) + threshold
        scores[targets, sources] = np.minimum(scores[targets, sources], robust)
        failed = optional & (scores[targets, sources] <= threshold)
        if not failed.any():
            return threshold
        support[targets[failed], sources[failed]] = False
        level = min(level, _level(fdr, int((optional & ~failed).sum()), pairs))
        changed = np.unique(targets[failed])  # their other edges may have leant on those that went
        rescored = _search(search, support, level, moves=0, targets=changed)[1]
        scores[changed] = np.where(support[changed], rescored, scores[changed])


def critical_values(level: float, order: int) -> Floats:
    """What the likelihood ratio of a source's first 1, 2, ... lags must exceed.

    Half of `level` goes to the test of all lags, and the shorter tests share the rest.
    """
    shares = np.r_[np.full(order - 1, 0.5 / max(1, order - 1)), 0.5 if order > 1 else 1]
    return special.chdtri(np.arange(1, order + 1), level * shares)


def evidence(search: Search, support: Bools) -> Floats:
    """Each pair's score given the other sources in `support`, as [target, source]."""
    return _search(search, support, _NOMINAL / len(support), moves=0)[1]


def surplus(search: Search, support: Bools) -> Floats:
    """How far each pair's `evidence` exceeds about the most that chance would give any pair."""
    chance = critical_values(_NOMINAL / len(support), search.order).max() + 2 * np.log(len(support))
    return np.maximum(evidence(search, support) - chance, 0)


def _rank_the_rest(search: Search, support: Bools, scores: Floats, threshold: float) -> Floats:
    """Rank the pairs that were not chosen by their mean score over orders 1 to p, below every edge.

    A weak effect shows best at the order that just holds it, which also has the most rows.
    """
    if search.order == 1:
        return scores
    total, panel = scores.copy(), search.setting.regression.panel
    for order in range(1, search.order):
        total += evidence(Search(search.setting, panel.rows(order), order, solving=False), support)
    return np.where(support, scores, threshold * total / (total + threshold * search.order))


def _search(
    search: Search, support: Bools, level: float, moves: int, targets: Ints | None = None
) -> tuple[Bools, Floats]:
    task = partial(_search_block, critical=critical_values(level, search.order), moves=moves)
    blocks = search.workers.map(
        task, search.targets if targets is None else targets, support, label="Refitting"
    )
    return np.vstack([block[0] for block in blocks]), np.vstack([block[1] for block in blocks])


def _search_block(
    shared: Shared, targets: Ints, stop: StopFlag, start: Bools, *, critical: Floats, moves: int
) -> tuple[Bools, Floats]:
    support, margins, moments = start.copy(), np.zeros(start.shape), shared.moments
    kernels.stepwise(
        moments.gram, moments.cross, moments.power, shared.weights, shared.rules, targets, critical, moves,
        np.require(stop, requirements="W"), support, margins,
    )  # fmt: skip
    scores = margins + critical.max()
    handicapped = np.ix_(shared.rules.wandering[targets], shared.rules.wandering)
    scores[handicapped] = np.logaddexp(0, scores[handicapped])  # positive again, in the same order
    return support, np.maximum(scores, 0)
