"""Leaving out of each equation the rows in which a source that matters to it is missing.

A missing source is a hidden driver for as long as its gap lasts. That biases the coefficients, and gives its
edges to its other targets, to its own sources or to a factor.
"""

from dataclasses import replace

import numpy as np

from dwgref.runtime.arrays import Bools
from dwgref.selection.evidence import settle
from dwgref.selection.proposer import Proposer
from dwgref.series.cohorts import Cohorts


def where_sources_are_known(proposer: Proposer, support: Bools | None = None) -> Proposer:
    """The same on those rows, for the sources in `support` or else for a graph that is found with them."""
    if not proposer.series.panel.has_gaps:
        return proposer
    scoring = replace(proposer.sharing_moments(), counted=None)
    graph = proposer.penalty.free if support is None else support
    # Bridged rows shrink a source's coefficients, and so its doubt. So it is first fitted without any.
    for strictly in (True, False):
        if support is None:
            graph, _, _ = settle(scoring, graph)
        scoring = replace(scoring, counted=_unspoilt_rows(scoring, graph, strictly))
    return replace(proposer, counted=scoring.counted)


def _unspoilt_rows(proposer: Proposer, support: Bools, strictly: bool) -> Cohorts:
    series, equations = proposer.series, proposer.equations
    filters, rows = equations.fit(support), series.panel.rows(proposer.order)
    squares = sum((errors**2).sum(axis=0) for _, errors in equations.residuals(filters))
    variances = squares / np.maximum(equations.moments.spare_rows, 1)
    coefs = filters.where(filters.sources != filters.targets).dense()

    counted = series.counted.mask(slice(None)) & np.ones(proposer.n_series, dtype=bool)
    n_coefficients = series.n_free + proposer.order * support.sum(axis=1)
    counted[rows] = series.bridges.unspoilt(
        rows, counted[rows], coefs, variances * (not strictly), n_coefficients
    )
    return Cohorts.of(counted)
