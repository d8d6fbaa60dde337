"""The probabilities of a graph that several data sets share."""

import numpy as np
from scipy import special

from dwgref.runtime.arrays import Bools, Floats
from dwgref.selection.evidence import critical_values, level_for
from dwgref.selection.probability.chances import probabilities_given_the_graph
from dwgref.selection.probability.ratios import Ratios, from_pvalues
from dwgref.selection.proposer import Proposer

_MOST_MOVES = 20
_LENIENT_FDR = 0.2  # a source that is missed lends its evidence to all that resemble it


def pooled_probabilities(joint: Proposer, data_sets: tuple[Proposer, ...], start: Bools) -> Floats:
    """Given the graph at which adding and dropping on the pooled ratios ends."""
    optional, targets = ~joint.penalty.free & ~joint.penalty.forbidden, np.arange(joint.n_series)
    support, most = start.copy(), min(one.most_sources for one in data_sets)
    for move in range(_MOST_MOVES + 1):
        values = _pooled(data_sets, support, optional & ~support)
        margins = (values - critical_values(level_for(joint, support, _LENIENT_FDR), joint.order)).max(axis=2)
        shortfalls = np.where(optional & support, -margins, 0)
        excesses = np.where(optional & ~support, margins, 0) * (support.sum(axis=1, keepdims=True) < most)
        reasons = np.where(shortfalls.max(axis=1, keepdims=True) > 0, shortfalls, excesses)
        moves = reasons.max(axis=1) > 0
        if move == _MOST_MOVES or not moves.any():
            break
        support[targets, reasons.argmax(axis=1)] ^= moves
    return probabilities_given_the_graph(
        joint, Ratios(values, support, support, np.zeros(len(support), bool))
    )


def _pooled(data_sets: tuple[Proposer, ...], support: Bools, outsiders: Bools) -> Floats:
    """The sums of their ratios, as those that would be as surprising in one.

    Each short data set inflates its ratios a little, which adds up. So the sums are deflated until the
    median of the `outsiders` is no more than chance would give.
    """
    totals = np.sum(
        [Ratios.of(one, support & ~one.penalty.forbidden).values for one in data_sets], axis=0, dtype=float
    )
    degrees = len(data_sets) * np.arange(1, totals.shape[2] + 1)
    inflation = np.median(totals[outsiders], axis=0) / special.chdtri(degrees, 0.5) if outsiders.any() else 1
    return from_pvalues(special.chdtrc(degrees, totals / np.maximum(inflation, 1)))
