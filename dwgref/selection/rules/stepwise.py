"""The default rule: DWGLASSO proposes a graph, and refits decide each edge given the others."""

from dataclasses import dataclass

import numpy as np

from dwgref.runtime.arguments import number_in
from dwgref.runtime.arrays import Bools, Floats
from dwgref.runtime.wording import counted, percent
from dwgref.selection.evidence import add_and_drop, critical_values, evidence
from dwgref.selection.outliers import calm_rows, robust_statistics
from dwgref.selection.proposer import Proposer
from dwgref.selection.rule import Choice, Rule
from dwgref.selection.rules.extended_bic import ExtendedBIC

_ROUNDS = 12
_SAME_COUNT = 0.002  # two numbers of edges that differ by a smaller share give the same level


@dataclass(frozen=True)
class Stepwise(Rule):
    """Start from extended BIC, then add and drop sources until every edge passes and no other pair does.

    With R edges among m candidate pairs, the level is ``fdr * R / (m + 1 - R (1 - fdr))``, an
    adaptive form of the Benjamini-Hochberg level. R depends on the level, so the two are iterated until
    they agree. Last, edges that rest on a few rows are dropped.
    """

    fdr: float = 0.05

    name = "stepwise"
    adjusts = True

    def __post_init__(self) -> None:
        number_in("fdr", self.fdr, 0, 1, closed=False)

    def choose(self, proposer: Proposer) -> Choice:
        calm = calm_rows(proposer)
        burst_rows = len(proposer.rows) - len(calm)
        if burst_rows:
            proposer = proposer.at(proposer.order, calm)
        start = ExtendedBIC().choose(proposer)
        support, scores, level = self._settle(proposer, start.support)
        threshold = self._drop_fragile_edges(proposer, support, scores, level)
        return Choice(
            support,
            start.points,
            start.table,
            scores=_rank_the_rest(proposer, support, scores, threshold),
            threshold=threshold,
            fdr=float(self.fdr),
            burst_rows=burst_rows,
        )

    def describe(self, choice: Choice) -> str:
        text = f"proposed by DWGLASSO and decided by refits, aiming at {percent(self.fdr)} false edges"
        if choice.burst_rows:
            text += f"; chosen without {counted(choice.burst_rows, 'row')} in which most series jump at once"
        return text

    def _settle(self, proposer: Proposer, support: Bools) -> tuple[Bools, Floats, float]:
        """Search at the level that the graph implies, until its size repeats."""
        moves, seen = 4 * proposer.most_sources + 10, set[int]()
        for _ in range(_ROUNDS):
            found = _n_edges(proposer, support)
            if any(abs(found - earlier) <= _SAME_COUNT * found for earlier in seen):
                break
            seen.add(found)
            scores = np.empty(0)  # frees the last round's, which set the peak of memory
            level = self._level(proposer, support)
            support, scores = add_and_drop(proposer, support, level, moves)
        return support, scores, level

    def _level(self, proposer: Proposer, support: Bools) -> float:
        found = _n_edges(proposer, support)
        pairs = np.count_nonzero(~proposer.penalty.free & ~proposer.penalty.forbidden)
        return float(min(self.fdr * found / (pairs + 1 - found * (1 - self.fdr)), self.fdr))

    def _drop_fragile_edges(self, proposer: Proposer, support: Bools, scores: Floats, level: float) -> float:
        """Cap each edge's score by its robust statistic, drop those that fail, and return the threshold."""
        while True:  # false edges can prop each other up, so look again after any has gone
            critical = critical_values(level, proposer.order)
            threshold = float(critical.max())
            targets, sources = np.nonzero(support)
            optional = ~proposer.penalty.free[targets, sources]
            if not optional.any():
                return threshold
            robust = (robust_statistics(proposer.problem, support) - critical).max(axis=1) + threshold
            scores[targets, sources] = np.minimum(scores[targets, sources], robust)
            failed = optional & (scores[targets, sources] <= threshold)
            if not failed.any():
                return threshold
            support[targets[failed], sources[failed]] = False
            level = min(level, self._level(proposer, support))
            changed = np.unique(targets[failed])  # their other edges may have leant on those that went
            _, rescored = add_and_drop(proposer, support, level, moves=0, targets=changed)
            scores[changed] = np.where(support[changed], rescored, scores[changed])


def _n_edges(proposer: Proposer, support: Bools) -> int:
    """Those that had to be found, and at least one, which makes the level Bonferroni's."""
    return max(1, int(np.count_nonzero(support & ~proposer.penalty.free)))


def _rank_the_rest(proposer: Proposer, support: Bools, scores: Floats, threshold: float) -> Floats:
    """Rank the pairs that were not chosen by their mean score over orders 1 to p, below every edge.

    A weak effect shows best at the order that just holds it, which also has the most rows.
    """
    if proposer.order == 1:
        return scores
    mean = scores.copy()
    for order in range(1, proposer.order):
        mean += evidence(proposer.at(order, solves=False), support)
    mean /= proposer.order
    return np.where(support, scores, threshold * mean / (mean + threshold))
