"""A guard against sources that only stand in for another while it is missing.

A missing source is a hidden driver for as long as its gap lasts. Its other targets, and its own sources,
then help to predict the target, although they add nothing where it is observed.
"""

from dataclasses import replace

import numpy as np

from dwgref.runtime.arrays import Bools, Floats, Ints
from dwgref.selection.evidence import add_and_drop, critical_values
from dwgref.selection.proposer import Proposer
from dwgref.series.cohorts import Cohorts

_NEARLY_ALL = 0.9  # of an edge's rows. With so many, its score there could hardly differ.
_LONG_GAP = 4  # steps
_TELLING = 1.5  # standard errors that a real edge must be expected to reach in the complete rows


def scores_of_stand_ins(proposer: Proposer, support: Bools, scores: Floats, level: float) -> Floats:
    """For each group in `support`: infinity or, if it looks like a stand-in, its score where none is needed.

    Those are the rows that have all the target's sources. If they are a share s of the edge's own, a real
    edge keeps about s of its score there, and a stand-in none. The line is drawn halfway between the roots.
    """
    panel, (targets, sources) = proposer.series.panel, np.nonzero(support)
    caps = np.full(len(targets), np.inf)
    if not panel.has_gaps:
        return caps
    counted, observed = proposer.equations.mask(proposer.rows), _whole_windows(proposer)
    complete, shares = counted.copy(), np.ones(len(targets))
    for target in np.unique(targets[targets != sources]):
        edges = np.flatnonzero((targets == target) & (sources != target))
        has_source = observed[:, sources[edges]] & counted[:, [target]]
        complete[:, target] = has_source.all(axis=1)
        shares[edges] = complete[:, target].sum() / np.maximum(has_source.sum(axis=0), 1)
    if not (suspects := shares < _NEARLY_ALL).any():
        return caps

    strict = replace(proposer, counted=_as_cohorts(complete, proposer.rows, len(panel.values)), solves=False)
    there = add_and_drop(strict, support, level, moves=0)[1][targets, sources]
    by_chance = np.ptp(critical_values(level, proposer.order))  # the score of no evidence at all
    expected = np.sqrt(shares * np.maximum(scores[targets, sources] - by_chance, 0))
    suspects &= (expected > _TELLING) & (strict.equations.n_rows[targets] > 0)
    return np.where(suspects & (there - by_chance < (expected / 2) ** 2), there, caps)


def lacks_a_source(proposer: Proposer, support: Bools) -> Bools:
    """Whether one of a target's sources is in a long gap, as [row that is fitted, target]."""
    gaps, rows = proposer.series.panel.gaps, proposer.rows
    in_a_gap = np.logical_and.reduce([gaps[np.maximum(rows - lag, 0)] for lag in range(1, _LONG_GAP + 1)])
    absent = np.flatnonzero(in_a_gap.any(axis=0))
    return in_a_gap[:, absent].astype(float) @ support[:, absent].T > 0


def _whole_windows(proposer: Proposer) -> Bools:
    """Whether each series has all its lags, as [row that is fitted, series]."""
    gaps = proposer.series.panel.gaps
    return ~np.logical_or.reduce([gaps[proposer.rows - lag] for lag in range(1, proposer.order + 1)])


def _as_cohorts(has: Bools, rows: Ints, n_rows: int) -> Cohorts:
    everywhere = np.zeros((n_rows, has.shape[1]), dtype=bool)
    everywhere[rows] = has
    return Cohorts.of(everywhere)
