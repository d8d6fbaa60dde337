"""Every pair's likelihood ratios given a graph, as far as they can be trusted."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import special

from dwgref.runtime.arrays import Bools, Floats, Ints
from dwgref.runtime.workers import StopFlag
from dwgref.selection.errors import latest_rows
from dwgref.selection.evidence import critical_values, level_for, likelihood_ratios, scoring_of
from dwgref.selection.kernels import Scoring
from dwgref.selection.outliers import robust_statistics
from dwgref.selection.probability.law import EdgeLaw, histogram_of
from dwgref.selection.proposer import Proposer, Workload
from dwgref.selection.rule import Choice
from dwgref.series.blocks import row_blocks

_LENIENCE = 20  # times the graph's level. A pair that fails even then seldom has a chance of one in ten.
_MOST_LEVERAGE = 0.5
_SMALLEST_PVALUE = 1e-300


@dataclass(frozen=True, eq=False)
class Ratios:
    """`values` is indexed [target, source, last lag], and given the sources in `support`.

    `comparable` marks the targets whose ratios come from moments in which other graphs can be tried.
    """

    values: Floats
    support: Bools
    plausible: Bools
    comparable: Bools

    @classmethod
    def of(cls, proposer: Proposer, support: Bools, choice: Choice | None = None) -> "Ratios":
        """The guard against outliers caps those of the plausible edges.

        If the graph is the default rule's `choice`, its scores already say what the guard allows.
        """
        critical = critical_values(_LENIENCE * level_for(proposer, support), proposer.order)
        task = partial(_block, scoring=scoring_of(proposer), critical=critical, most=proposer.most_sources)
        blocks = proposer.workers.map(task, np.arange(proposer.n_series), support, label="Weighing")
        values, plausible = (np.vstack(part) for part in zip(*blocks))
        _guard(values, proposer, plausible, support, members_too=choice is None)
        if choice is not None:
            values[plausible] = np.minimum(values[plausible], _allowed(proposer, choice, plausible))
        if proposer.background.factors:
            _allow_for_refitting_factors(values, proposer, support)
        return cls(values, support, plausible, np.ones(len(support), bool))

    def learnt_law(self, tested: Bools) -> EdgeLaw:
        n, _, order = self.values.shape
        blocks = (self.values[rows, :, -1][tested[rows]] for rows in row_blocks(np.arange(n), n, least=1))
        histogram = np.sum([histogram_of(block, order) for block in blocks], axis=0)
        return EdgeLaw.learnt(histogram, self.values[self.plausible & tested].astype(float))

    def overrule(self, target: int, evidence: Floats) -> None:
        """By another test, whose `evidence` for each source is minus the log of its p-value."""
        pvalues = np.exp(-np.maximum(evidence, 0))[:, None].repeat(self.values.shape[2], axis=1)
        self.values[target], self.comparable[target] = from_pvalues(pvalues), False


def _guard(values: Floats, proposer: Proposer, plausible: Bools, support: Bools, members_too: bool) -> None:
    """It is slow, and only a target with some outsized errors needs it. A member may have absorbed those."""
    free = proposer.penalty.free
    exempt = free if members_too else support
    if not (plausible & ~exempt).any():
        return
    at_risk = _has_long_tails(proposer, support) | (members_too and _has_long_tails(proposer, free))
    fitted = np.where(at_risk[:, None], plausible, free)
    if (fitted & ~exempt).any():
        values[fitted] = np.minimum(values[fitted], robust_statistics(proposer, fitted, exempt))


def _has_long_tails(proposer: Proposer, support: Bools) -> Bools:
    """Whether the kurtosis of each target's errors is two standard errors above a Gaussian's."""
    equations, n_rows = proposer.equations, np.maximum(proposer.equations.n_rows, 1)
    squares, fourths = np.zeros((2, proposer.n_series))
    for _, errors in equations.residuals(equations.fit(support)):
        errors = errors**2
        squares += errors.sum(axis=0)
        fourths += (errors**2).sum(axis=0)
    return n_rows * fourths > (3 + 2 * np.sqrt(24 / n_rows)) * squares**2


def _allow_for_refitting_factors(values: Floats, proposer: Proposer, support: Bools) -> None:
    """The factors were fitted along with the graph, and would give way if it changed.

    Held fixed, they hide that share of an outsider's evidence, and exaggerate a source's by as much.
    """
    factors, rows = proposer.background.factors, latest_rows(proposer)
    assert factors is not None
    leverages = factors.leverages(rows, proposer.background.gains_at(rows), proposer.equations.mask(rows))
    kept = 1 - np.minimum(leverages, _MOST_LEVERAGE)
    values /= kept[:, None, None]
    values[support] *= kept[np.nonzero(support)[0], None] ** 2


def _allowed(proposer: Proposer, choice: Choice, pairs: Bools) -> Floats:
    """No more than the critical values, and the margin by which a pair passed them."""
    assert choice.scores is not None
    assert choice.threshold is not None
    assert choice.fdr is not None
    critical = critical_values(level_for(proposer, choice.support, choice.fdr), proposer.order)
    return critical + np.maximum(choice.scores[pairs] - choice.threshold, 0)[:, None]


def from_pvalues(pvalues: Floats) -> Floats:
    """The ratios of 1, 2, ... lags that would be as surprising."""
    return special.chdtri(np.arange(1, pvalues.shape[-1] + 1), np.maximum(pvalues, _SMALLEST_PVALUE))


def _block(
    workload: Workload, targets: Ints, stop: StopFlag, support: Bools, *, scoring: Scoring, critical: Floats,
    most: int,
) -> tuple[Floats, Bools]:  # fmt: skip
    """The ratios, in single precision to save memory, and as many plausible edges as can be fitted."""
    ratios = np.maximum(likelihood_ratios(workload, targets, stop, support, scoring), 0)
    margins = (ratios - critical).max(axis=2)
    passing = (margins > 0) & np.isfinite(workload.weights[targets]) & ~support
    room = most - support.sum(axis=1)
    for crowded in np.flatnonzero(passing.sum(axis=1) > room):
        ranked = np.argsort(np.where(passing[crowded], -margins[crowded], np.inf))
        passing[crowded, ranked[max(room[crowded], 0) :]] = False
    return ratios.astype(np.float32), support | passing
