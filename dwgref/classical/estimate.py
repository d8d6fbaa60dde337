"""What a classical estimator returns: a graph laid out like a `Network`'s, and its coefficients."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from dwgref.classical.sample import Sample
from dwgref.graphs.graph import Graph
from dwgref.process.var import VARProcess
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
    process
        The fitted :class:`~dwgref.VARProcess`, in the data's units. It has every coefficient that was
        fitted, those of pairs that are no edge too.
    method, notes
        What was fitted, and what was done to the data.
    """

    process: VARProcess
    method: str
    notes: list[str]

    @classmethod
    def of(
        cls,
        sample: Sample,
        coefs: Floats,
        noise_cov: Floats,
        chosen: Bools,
        scores: Floats,
        method: str,
        notes: list[str],
        strengths: Floats | None = None,
        **more: Any,
    ) -> Self:
        """From standardised `coefs` and `noise_cov`, with `chosen` and `scores` indexed [target, source].

        So are the `strengths`, if they are not the norms of the `coefs`.
        """
        names, units = sample.standardised.panel.names, sample.standardised.scale
        others = ~np.eye(len(names), dtype=bool)
        targets, sources = np.nonzero(chosen & others)
        strengths = np.linalg.norm(coefs, axis=0) if strengths is None else np.nan_to_num(strengths)
        return cls(
            names=names,
            _sources=sources,
            _targets=targets,
            _strengths=strengths[targets, sources],
            _scores=np.where(others, scores, 0),
            process=VARProcess._fitted(np.hstack(list(coefs)), partial(np.asarray, noise_cov), names, units),
            method=method,
            notes=notes,
            **more,
        )

    @property
    def coefs(self) -> Floats:
        """In the data's units, ``coefs[l, i, j]`` is the effect of j on i at lag l + 1."""
        return self.process.coefs.copy()

    @property
    def order(self) -> int:
        """The number of lags fitted."""
        return self.process.order


def adjusted(pvalues: Floats, correction: str) -> Floats:
    """P-values corrected for the number of tests, of which NaN is not one."""
    from statsmodels.stats.multitest import multipletests

    corrected, tested, method = pvalues.copy(), ~np.isnan(pvalues), CORRECTIONS[correction][0]
    if method and tested.any():
        corrected[tested] = multipletests(pvalues[tested], method=method)[1]
    return corrected
