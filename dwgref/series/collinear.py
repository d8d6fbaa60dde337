"""Series that carry no information of their own, because others determine them exactly."""

from collections.abc import Hashable
from dataclasses import dataclass, replace

import numpy as np

from dwgref.runtime.arrays import Bools, Floats, Ints
from dwgref.runtime.wording import listing
from dwgref.series.blocks import row_blocks
from dwgref.series.standardised import Standardised

_EXACT = 1e-11  # the share of variance left unexplained
_COMPLETE_SHARE, _FEWEST_COMPLETE = 0.25, 30  # of the usable rows; and rows to spare
_MOST_NOTES = 10


@dataclass(frozen=True, eq=False)
class Collinearity:
    """Exact relations among series at the same time step.

    Attributes
    ----------
    twin_of, sign
        For each series, the first one that it is a multiple of (often itself), and that multiple's sign.
    groups
        Each set of series tied by duplication or by a linear combination.
    """

    twin_of: Ints
    sign: Floats
    groups: list[Ints]


def find_collinearity(standardised: Standardised) -> Collinearity:
    """Duplicates always; combinations only with more rows than series, since otherwise all are."""
    standardised = _on_complete_rows(standardised)
    n, rows = standardised.panel.n_series, standardised.panel.rows(0)
    blocks = list(row_blocks(rows, n))
    # Twins have equal projections on any direction, so only neighbours in that order need comparing.
    rng = np.random.default_rng(0)
    projection = sum(
        rng.standard_normal(len(block)) @ standardised.read(block) for block in blocks
    ) / np.sqrt(len(rows))
    ranked = np.array([j for j in np.argsort(np.abs(projection)) if standardised.active[j]], dtype=int)
    twin_of, sign = np.arange(n), np.ones(n)
    for run in np.split(
        ranked, np.flatnonzero(np.diff(np.abs(projection[ranked])) > 10 * np.sqrt(_EXACT)) + 1
    ):
        if len(run) > 1:
            run = np.sort(run)
            correlation = _correlation(standardised, blocks, run)
            first = (1 - correlation**2 < _EXACT).argmax(axis=1)
            twin_of[run], sign[run] = run[first], np.sign(correlation[np.arange(len(run)), first])

    group = twin_of.copy()
    distinct = np.flatnonzero(standardised.active & (twin_of == np.arange(n)))
    if 2 < len(distinct) < len(rows) - standardised.n_free:
        for members in _combinations(_correlation(standardised, blocks, distinct)):
            group[np.isin(group, group[distinct[members]])] = group[distinct[members]].min()
    tied = np.flatnonzero(np.bincount(group) > 1)
    return Collinearity(twin_of, sign, [np.flatnonzero(group == label) for label in tied])


def _on_complete_rows(standardised: Standardised) -> Standardised:
    """If they are enough to trust, since a bridged value keeps no exact relation."""
    panel = standardised.panel
    if not panel.has_gaps:
        return standardised
    complete = replace(panel, bridges=False)
    least = max(_COMPLETE_SHARE * panel.usable.sum(), standardised.n_free + _FEWEST_COMPLETE)
    return Standardised(complete, standardised.terms) if complete.usable.sum() >= least else standardised


def notes_on_series(
    standardised: Standardised, groups: list[list[Hashable]], stepped: Bools | bool = False
) -> list[str]:
    """What the user should know of constant series, which may have `stepped`, and of the tied `groups`."""
    panel, notes = standardised.panel, []
    if panel.n_series == 1:
        notes.append(f"{listing(panel.names)} is the only series, so there was nothing to relate.")
    if (constant := panel.constant & np.logical_not(stepped)).any():
        notes.append(f"Constant, and so without edges: {listing(panel.names[constant])}.")
    if (pegged := panel.constant & stepped).any():
        notes.append(f"Flat but for a few steps, and so without edges: {listing(panel.names[pegged])}.")
    if (explained := ~standardised.active & ~panel.constant).any():
        notes.append(
            f"Fully explained by the terms, and so without edges: {listing(panel.names[explained])}."
        )
    for group in groups[:_MOST_NOTES]:
        notes.append(
            f"Not identifiable: {listing(group)} are exact multiples or combinations of each other, "
            "so the data cannot say which of them an edge belongs to."
        )
    if len(groups) > _MOST_NOTES:
        notes.append(f"{len(groups) - _MOST_NOTES} more such groups are in not_identifiable.")
    return notes


def _correlation(standardised: Standardised, blocks: list[Ints], series: Ints) -> Floats:
    total = np.zeros((len(series), len(series)))
    for block in blocks:
        values = standardised.read(slice(block[0], block[-1] + 1), series)[block - block[0]]
        total += values.T @ values
    sizes = np.sqrt(total.diagonal())
    return total / np.outer(sizes, sizes)


def _combinations(correlation: Floats) -> list[Ints]:
    """For each series that a pivoted Cholesky factorisation finds dependent, it and those it depends on."""
    from scipy import linalg

    factor, pivots, rank, _ = linalg.lapack.dpstrf(correlation, tol=_EXACT)
    shares = linalg.solve_triangular(factor[:rank, :rank], factor[:rank, rank:])
    return [
        np.r_[pivots[:rank][np.abs(column) > 1e-5], pivots[rank + k]] - 1 for k, column in enumerate(shares.T)
    ]
