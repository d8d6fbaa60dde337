"""Fitting the graph and the bias of short trials to each other."""

from dataclasses import replace

import numpy as np

from dwgref.design.layouts import Filters
from dwgref.runtime.arrays import Bools
from dwgref.selection.evidence import add_and_drop, level_for
from dwgref.selection.level_bias import LevelBias
from dwgref.selection.proposer import Proposer

_ITERATIONS = 50
_SETTLED = 0.05  # of a coefficient's standard error, taken as one over the root of the rows
_DIVERGING = 1.5  # times the smallest change so far
_NUDGE = 0.02
_STRICT_LEVELS = (1e-18, 1e-8, 1e-4)
_ROUNDS = 3


def without_level_bias(proposer: Proposer) -> tuple[Proposer, Bools]:
    """A proposer that corrects for the bias of a graph that is grown along with it, and that graph.

    An edge keeps the share of the correction that its own coefficient makes. So the graph starts empty, and
    edges must first pass at strict levels.
    """
    support, scoring = proposer.penalty.free, proposer.sharing_moments()
    scoring = scoring.with_level_bias(bias_of(scoring, support))
    for strict_level in [*_STRICT_LEVELS, *[1.0] * _ROUNDS]:
        level = min(strict_level, level_for(scoring, support))
        found, _ = add_and_drop(scoring, support, level, scoring.most_sources)
        if (found != support).any():
            support, scoring = found, scoring.with_level_bias(bias_of(scoring, found))
    return scoring, support


def bias_of(proposer: Proposer, support: Bools) -> LevelBias:
    """The coefficients imply a bias, and correcting for that gives new ones, until they stay.

    Near a unit root they may never quite stay. Those that come nearest to it are taken.
    """
    equations, settled = proposer.with_level_bias(None).equations, _SETTLED / np.sqrt(len(proposer.rows))

    def corrected(filters: Filters) -> tuple[LevelBias, Filters]:
        products = sum(errors.T @ errors for _, errors in equations.residuals(filters, doubts=True))
        covariance = np.asarray(products) / equations.design.spare_rows
        bias = LevelBias.of(filters, proposer.background.with_own_past(filters), covariance, proposer.leak)
        correction = bias.correction(proposer.leak, proposer.order, equations.design.moments.gram)
        return bias, equations.corrected(correction).fit(support)

    filters, least = equations.fit(support), np.inf
    for _ in range(_ITERATIONS):
        bias, following = corrected(filters)
        change = np.abs(following.values - filters.values).max(initial=0)
        if change < least:
            best, after_best, least = bias, following, change
        if change < settled or change > _DIVERGING * least:
            break
        filters = following

    # How much of a change in each series' own first lag comes back through the correction.
    loops = best.filters.targets == best.filters.sources
    nudged = best.filters.values.copy()
    nudged[loops, 0] -= _NUDGE
    returned = after_best.values - corrected(replace(best.filters, values=nudged))[1].values
    feedback = np.bincount(best.filters.targets[loops], returned[loops].sum(axis=1), len(support)) / _NUDGE
    return replace(best, feedback=feedback)
