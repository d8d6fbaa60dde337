"""The probabilities of a graph that several data sets share."""

import numpy as np
from scipy import special

from dwgref.runtime.arrays import Bools, Floats
from dwgref.selection.evidence import critical_values, level_for
from dwgref.selection.probability.chances import with_what_is_known
from dwgref.selection.probability.ratios import Ratios, from_pvalues
from dwgref.selection.proposer import Proposer

_MOST_MOVES = 20
_LENIENT_FDR = 0.2  # a source that is missed lends its evidence to all that resemble it


def pooled_probabilities(joint: Proposer, data_sets: tuple[Proposer, ...], start: Bools) -> Floats:
    """Given one graph, except that each of its sources in turn may give its place to an outsider."""
    optional = ~joint.penalty.free & ~joint.penalty.forbidden
    support, values = _settled(joint, data_sets, start, optional)
    members, outsiders = support & optional, ~support & optional
    law = Ratios(values, support, support, np.zeros(len(support), bool)).learnt_law(optional)
    log_odds = law.log_odds(values)[0]
    chances, places = special.expit(log_odds), members.cumsum(axis=1) * members
    for place in range(1, places.max() + 1):
        leaving = places == place
        targets = leaving.any(axis=1)
        instead = law.log_odds(_pooled(data_sets, support & ~leaving, outsiders)[targets])[0]
        # An outsider's claim on the place is the part of its odds that the source's absence gives it.
        beside = log_odds[targets]
        is_rival = outsiders[targets] & (instead > beside)
        gained = np.log(-np.expm1(np.where(is_rival, beside - instead, -1)))
        claims = np.where(is_rival, instead + gained - np.logaddexp(0, beside), -np.inf)
        claims[leaving[targets]] = log_odds[leaving]
        shares = special.softmax(np.pad(claims, [(0, 0), (0, 1)]), axis=1)[:, :-1]  # or it stays empty
        chances[targets] += (1 - chances[targets]) * shares
        chances[leaving] = shares[leaving[targets]]
    return with_what_is_known((law.any_edges * chances).astype(np.float32), joint)


def _settled(
    joint: Proposer, data_sets: tuple[Proposer, ...], start: Bools, optional: Bools
) -> tuple[Bools, Floats]:
    """The graph at which adding and dropping on the pooled ratios ends, and those ratios."""
    support, targets = start.copy(), np.arange(len(start))
    most = min(one.most_sources for one in data_sets)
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
    return support, values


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
