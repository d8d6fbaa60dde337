"""What a classical estimator returns: a graph laid out like a `Network`'s, and its coefficients."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from dwgref.classical.sample import Sample
from dwgref.graphs.graph import Graph
from dwgref.runtime.arrays import Bools, Floats

# statsmodels' name for each correction, and ours in words.
CORRECTIONS = {
    "bh": ("fdr_bh", "Benjamini-Hochberg"),
    "bonferroni": ("bonferroni", "Bonferroni"),
    "none": (None, "uncorrected"),
}


@dataclass(frozen=True, eq=False, repr=False)
class Estimate(Graph):
    """A graph with the coefficients that it came from.

    Attributes
    ----------
    coefs
        In the data's units: ``coefs[l, i, j]`` is the effect of j on i at lag l + 1.
    method, notes
        What was fitted, and what was done to the data.
    """

    coefs: Floats
    method: str
    notes: list[str]

    @classmethod
    def of(
        cls,
        sample: Sample,
        coefs: Floats,
        chosen: Bools,
        scores: Floats,
        method: str,
        notes: list[str],
        *more: Any,
    ) -> Self:
        """From standardised `coefs`, with `chosen` and `scores` indexed [target, source]."""
        others = ~np.eye(len(chosen), dtype=bool)
        targets, sources = np.nonzero(chosen & others)
        strengths = np.linalg.norm(coefs[:, targets, sources], axis=0)
        names, scores = sample.regression.panel.names, np.where(others, scores, 0)
        return cls(
            names, sources, targets, strengths, scores, sample.in_data_units(coefs), method, notes, *more
        )

    @property
    def order(self) -> int:
        """The number of lags fitted."""
        return len(self.coefs)


def adjusted(pvalues: Floats, correction: str) -> Floats:
    """P-values corrected for the number of tests, of which NaN is not one."""
    from statsmodels.stats.multitest import multipletests

    corrected, tested, method = pvalues.copy(), ~np.isnan(pvalues), CORRECTIONS[correction][0]
    if method and tested.any():
        corrected[tested] = multipletests(pvalues[tested], method=method)[1]
    return corrected
