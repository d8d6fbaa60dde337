"""The default rule: DWGLASSO proposes a graph, and refits decide each edge given the others."""

from dataclasses import dataclass

import numpy as np

from dwgref.runtime.arguments import number_in
from dwgref.runtime.arrays import Bools, Floats
from dwgref.runtime.wording import percent
from dwgref.selection.evidence import add_and_drop, critical_values, evidence, level_for, settle
from dwgref.selection.outliers import robust_statistics
from dwgref.selection.proposer import Proposer
from dwgref.selection.rule import Choice, Rule
from dwgref.selection.rules.extended_bic import ExtendedBIC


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
        start = ExtendedBIC().choose(proposer)
        support, scores, level = settle(proposer, start.support, self.fdr)
        threshold = self._drop_fragile_edges(proposer, support, scores, level)
        return Choice(
            support,
            start.points,
            start.table,
            scores=_rank_the_rest(proposer, support, scores, threshold),
            threshold=threshold,
            fdr=float(self.fdr),
        )

    def describe(self, choice: Choice) -> str:
        method = "proposed by DWGLASSO and decided by refits"
        if choice.misfits:
            return f"{method}; the model misses something, so the share of false edges is unknown"
        return f"{method}, aiming at {percent(self.fdr)} false edges"

    def _drop_fragile_edges(self, proposer: Proposer, support: Bools, scores: Floats, level: float) -> float:
        """Cap each edge's score by its robust statistic, drop those that fail, and return the threshold."""
        while True:  # false edges can prop each other up, so look again after any has gone
            critical = critical_values(level, proposer.order)
            threshold = float(critical.max())
            targets, sources = np.nonzero(support)
            optional = ~proposer.penalty.free[targets, sources]
            if not optional.any():
                return threshold
            robust = (robust_statistics(proposer, support, proposer.penalty.free) - critical).max(
                axis=1
            ) + threshold
            scores[targets, sources] = np.minimum(scores[targets, sources], robust)
            failed = optional & (scores[targets, sources] <= threshold)
            if not failed.any():
                return threshold
            support[targets[failed], sources[failed]] = False
            level = min(level, level_for(proposer, support, self.fdr))
            changed = np.unique(targets[failed])  # their other edges may have leant on those that went
            _, rescored = add_and_drop(proposer, support, level, moves=0, targets=changed)
            scores[changed] = np.where(support[changed], rescored, scores[changed])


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
