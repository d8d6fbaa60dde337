"""Testing every ordered pair, with each target on the rows that it has."""

from dataclasses import dataclass

import numpy as np

from dwgref.classical.effects import Effects
from dwgref.classical.procedure import Procedure
from dwgref.runtime.arrays import Floats, Ints
from dwgref.runtime.workers import progress_bar


@dataclass(frozen=True, eq=False)
class AllPairs:
    """The first four are indexed [target, source], with NaN where there is no test.

    `coefficients` and `errors` are those of a tester's equations.
    """

    statistics: Floats
    pvalues: Floats
    df: Ints
    effects: Effects
    coefficients: Floats
    errors: Floats
    rows_used: Ints

    @classmethod
    def of(cls, procedure: Procedure, confidence: float) -> "AllPairs":
        sample, order, series = procedure.sample, procedure.order, procedure.sample.standardised
        n = len(series.active)
        statistics, pvalues, df = np.full((n, n), np.nan), np.full((n, n), np.nan), np.zeros((n, n, 2), int)
        effects = np.full((len(Effects._fields), n, n, order), np.nan)
        coefficients, errors = np.zeros((n * sample.order, n)), np.zeros(sample.future.shape)
        rows_used = np.zeros(n, int)
        with progress_bar(n * (n - 1), "Testing", "pairs") as bar:
            for _, members in series.counted.split(np.arange(n)):
                own, tester = procedure.for_targets(members)
                if tester is None:
                    continue
                cells = np.ix_(np.searchsorted(sample.rows, own.rows), members)
                coefficients[:, members], errors[cells] = tester.equations(members)
                rows_used[members] = len(own.rows)
                for targets, sources, contrasts in tester.pairs(members[series.active[members]]):
                    at = targets, sources
                    statistics[at], pvalues[at], df[at] = procedure.statistic.evaluate(contrasts, n)
                    effects[:, targets, sources] = Effects.of(contrasts, order, confidence)
                    bar.update(len(contrasts.effects))
        return cls(statistics, pvalues, df, Effects(*effects), coefficients, errors, rows_used)
