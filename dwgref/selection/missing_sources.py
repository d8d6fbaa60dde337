"""Leaving out of each equation the rows in which a source that matters to it is missing.

A missing source is a hidden driver for as long as its gap lasts. That biases the coefficients, and gives its
edges to its other targets, to its own sources or to a factor.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from dwgref.runtime.arrays import Bools
from dwgref.selection.errors import Errors
from dwgref.selection.evidence import settle
from dwgref.selection.proposer import Proposer
from dwgref.series.bridges import MOST_DOUBT
from dwgref.series.cohorts import Cohorts

_FEWEST_ROWS, _ROWS_PER_COEFFICIENT = 60, 2  # that the gaps of its sources must leave a target
_KEPT_FOR_FACTORS = 0.75  # of the rows that long gaps leave


def where_sources_are_known(proposer: Proposer, support: Bools | None = None) -> Proposer:
    """The same on those rows, for the sources in `support` or else for a graph that is found with them."""
    if not proposer.series.panel.has_gaps:
        return proposer
    scoring = replace(proposer.sharing_moments(), counted=None)
    graph = proposer.penalty.free if support is None else support
    # Bridged rows shrink a source's coefficients, and so its doubt. So it is first fitted without any.
    for tolerance in (0, MOST_DOUBT):
        if support is None:
            graph, _, _ = settle(scoring, graph)
        scoring = replace(scoring, counted=_unspoilt_rows(scoring, graph, tolerance))
    return replace(proposer, counted=scoring.counted)


def _unspoilt_rows(proposer: Proposer, support: Bools, tolerance: float) -> Cohorts:
    """Those where bridged sources add at most `tolerance` to the error's variance, as far as can be afforded.

    Short gaps do the lesser harm, and are the first to be borne.
    """
    series, equations = proposer.series, proposer.equations
    filters, rows = equations.fit(support), series.panel.rows(proposer.order)
    squares = sum((errors**2).sum(axis=0) for _, errors in equations.residuals(filters))
    most_doubt = tolerance * squares / np.maximum(equations.moments.spare_rows, 1)
    coefs = filters.where(filters.sources != filters.targets).dense()
    counted = series.counted.mask(slice(None)) & np.ones(proposer.n_series, dtype=bool)

    def clear_of(variances: Any) -> Bools:
        doubts = sum(variances[rows - lag] @ (effects**2).T for lag, effects in enumerate(coefs, 1))
        return np.asarray(counted[rows] & (doubts <= most_doubt))

    clear_of_long, clear_of_all = clear_of(series.bridges.long_variances), clear_of(series.bridges.variances)
    needed = _FEWEST_ROWS + _ROWS_PER_COEFFICIENT * (series.n_free + proposer.order * support.sum(axis=1))
    kept = np.where(clear_of_long.sum(axis=0) >= needed, clear_of_long, counted[rows])
    # The many false sources that a hidden factor makes would leave too few rows to find it in.
    if Errors.of(proposer, support).move_together:
        needed = np.maximum(needed, _KEPT_FOR_FACTORS * kept.sum(axis=0))
    counted[rows] = np.where(clear_of_all.sum(axis=0) >= needed, clear_of_all, kept)
    return Cohorts.of(counted)
