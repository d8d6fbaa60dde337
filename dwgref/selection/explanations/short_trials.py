"""Fitting the graph and the bias of short trials to each other."""

import numpy as np

from dwgref.runtime.arrays import Bools
from dwgref.selection.evidence import add_and_drop, level_for
from dwgref.selection.level_bias import LevelBias
from dwgref.selection.proposer import Proposer

_ITERATIONS = 50
_SETTLED = 0.05  # of a coefficient's standard error, taken as one over the root of the rows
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
    """The coefficients imply a bias, and correcting for that gives new ones, until they stay."""
    equations, design = proposer.equations, proposer.design
    filters = equations.fit(support)
    for _ in range(_ITERATIONS):
        products = sum(errors.T @ errors for _, errors in equations.residuals(filters, doubts=True))
        covariance = np.asarray(products) / design.spare_rows
        bias = LevelBias.of(filters, proposer.background.with_own_past(filters), covariance, proposer.leak)
        equations = equations.corrected(bias.correction(proposer.leak, proposer.order, design.moments.gram))
        before, filters = filters, equations.fit(support)
        if np.abs(filters.values - before.values).max(initial=0) < _SETTLED / np.sqrt(len(design.rows)):
            break
    return bias
