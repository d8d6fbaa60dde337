"""Every pair's likelihood ratios given a graph, as far as they can be trusted."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import special

from dwgref.runtime.arrays import Bools, Floats, Ints
from dwgref.runtime.workers import StopFlag
from dwgref.selection.evidence import critical_values, level_for, likelihood_ratios, scoring_of
from dwgref.selection.kernels import Scoring
from dwgref.selection.outliers import robust_statistics
from dwgref.selection.proposer import Proposer, Workload

_LENIENCE = 20  # times the graph's level. A pair that fails even then seldom has a chance of one in ten.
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
    def of(cls, proposer: Proposer, support: Bools, cleared: Bools | bool = False) -> "Ratios":
        """The guard against outliers caps those of the `plausible` edges that it has not `cleared` before."""
        cleared = proposer.penalty.free | cleared
        critical = critical_values(_LENIENCE * level_for(proposer, support), proposer.order)
        task = partial(_block, scoring=scoring_of(proposer), critical=critical, most=proposer.most_sources)
        blocks = proposer.workers.map(task, np.arange(proposer.n_series), support, label="Weighing")
        values, plausible = (np.vstack(part) for part in zip(*blocks))
        if (plausible & ~cleared).any():
            values[plausible] = np.minimum(values[plausible], robust_statistics(proposer, plausible, cleared))
        return cls(values, support, plausible, np.ones(len(support), bool))

    @classmethod
    def pooled(cls, data_sets: list["Ratios"]) -> "Ratios":
        """The sums, as the ratios that would be as surprising in one data set."""
        total = sum(ratios.values.astype(float) for ratios in data_sets)
        degrees = len(data_sets) * np.arange(1, data_sets[0].values.shape[2] + 1)
        support = np.any([ratios.support for ratios in data_sets], axis=0)
        return cls(
            _from_pvalues(special.chdtrc(degrees, total)), support, support, np.zeros(len(support), bool)
        )

    def overrule(self, target: int, evidence: Floats) -> None:
        """By another test, whose `evidence` for each source is minus the log of its p-value."""
        pvalues = np.exp(-np.maximum(evidence, 0))[:, None].repeat(self.values.shape[2], axis=1)
        self.values[target], self.comparable[target] = _from_pvalues(pvalues), False


def _from_pvalues(pvalues: Floats) -> Floats:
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
