"""The undirected graph of what happens within one step: partial correlations of the one-step errors."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from dwgref.classical.controls import neighbourhoods
from dwgref.classical.estimate import adjusted
from dwgref.classical.products import DEPENDENT, Products
from dwgref.classical.statistics import Statistic
from dwgref.graphs.graph import Graph, Look
from dwgref.inference.shared_shocks import net_of, shared_shocks
from dwgref.runtime.arrays import Bools, Floats, Ints
from dwgref.runtime.wording import counted, percent, printable
from dwgref.runtime.workers import progress_bar

_ROBUST = Statistic(sandwich="HC3")
_FEWEST_SPARE_ROWS = 5
_SHOWN = 10


@dataclass(frozen=True, eq=False, repr=False)
class WithinStep(Graph):
    """The result of :meth:`dwgref.Network.within_step`. It has no direction.

    `adjacency` and `scores` are symmetric, and `edges` lists each pair once, with its `partial_correlation`
    and `pvalue`. A strength is the size of that correlation, and a score is an F statistic.
    """

    method: str
    _correlations: Floats
    _pvalues: Floats

    directed = False

    @property
    def partial_correlations(self) -> pd.DataFrame:
        """Of every pair, edge or not, given the series that matter to either. The diagonal is zero."""
        return self._labelled(self._correlations.copy())

    @property
    def _look(self) -> Look:
        return Look(self.directed, list(self.edges.partial_correlation < 0))

    def _details(self) -> dict[str, Any]:
        pairs = self._targets, self._sources
        return {"partial_correlation": self._correlations[pairs], "pvalue": self._pvalues[pairs]}

    def __str__(self) -> str:
        edges = self.edges.drop(columns="strength")
        lines = [f"Within-step graph with {counted(len(edges), 'undirected edge')}", f"{self.method}."]
        if len(edges):
            lines.append(edges.head(_SHOWN).to_string(index=False, float_format="{:.3g}".format))
        if len(edges) > _SHOWN:
            lines.append(f"and {len(edges) - _SHOWN:,} more")
        return printable("\n".join(lines))


def within_step(names: pd.Index, residuals: Floats, n_taken: int, hidden: Floats, fdr: float) -> WithinStep:
    """`residuals` are NaN where a row did not count, and their equations have taken `n_taken` rows each.

    `hidden` has the effect of each part of the hidden factors' state on each series.
    """
    sizes = _sizes(residuals)
    errors = residuals / sizes
    first, signs = _first_of_duplicates(errors)
    distinct, place = np.unique(first, return_inverse=True)
    errors = errors[:, distinct]
    shocks = _helpful_shocks(errors, (hidden / sizes)[:, distinct])
    errors = net_of(shocks, errors)
    errors /= _sizes(errors)
    tables = _tested(errors, n_taken, fdr)
    correlations, statistics, pvalues = (table[np.ix_(place, place)] for table in tables)

    twins = (first[:, None] == first) & ~np.eye(len(names), dtype=bool)
    correlations[twins], statistics[twins], pvalues[twins] = 1, np.inf, 0
    correlations = np.nan_to_num(correlations * np.outer(signs, signs))
    targets, sources = np.nonzero(adjusted(pvalues, "bh") < fdr)
    also = " and of the hidden factors" if shocks.size else ""
    return WithinStep(
        names=names,
        _sources=sources,
        _targets=targets,
        _strengths=np.abs(correlations[targets, sources]),
        _scores=np.where(np.isnan(statistics), 0, statistics),
        method=f"Partial correlations net of the past{also}, aiming at {percent(fdr)} false edges",
        _correlations=correlations,
        _pvalues=pvalues,
    )


def _helpful_shocks(errors: Floats, channels: Floats) -> Floats:
    """As many as leave the sparsest graph. One that only imitates a cluster of edges would make more."""
    shocks = shared_shocks(errors, channels) if len(channels) else errors[:, :0]

    def n_links(count: int) -> int:
        remainders = net_of(shocks[:, :count], errors)
        return int(neighbourhoods(Products.among(_correlations(remainders), len(errors))).sum())

    return shocks[:, : min(range(shocks.shape[1] + 1), key=n_links)] if shocks.size else shocks


def _sizes(errors: Floats) -> Floats:
    """Their root mean squares, or infinity for those that are only rounding."""
    squares = np.nansum(errors**2, axis=0) / np.maximum((~np.isnan(errors)).sum(axis=0), 1)
    return np.sqrt(np.where(squares > DEPENDENT**2, squares, np.inf))


def _correlations(errors: Floats) -> Floats:
    """Gaps shrink them, but leave a matrix that correlations can form."""
    values = np.nan_to_num(errors)
    values /= np.maximum(np.linalg.norm(values, axis=0), np.finfo(float).tiny)
    return values.T @ values


def _first_of_duplicates(errors: Floats) -> tuple[Ints, Floats]:
    """For each series, the first with the same errors, and the sign that takes one to the other."""
    correlations = _correlations(errors)
    np.fill_diagonal(correlations, 1)
    first = (np.abs(correlations) > 1 - DEPENDENT).argmax(axis=1)
    return first, np.sign(correlations[np.arange(len(first)), first])


def _tested(errors: Floats, n_taken: int, fdr: float) -> tuple[Floats, Floats, Floats]:
    """Every pair's partial correlation, statistic and p-value, after double selection.

    A pair that passes is tested again, robustly, on the rows in which it and its controls are all known.
    """
    n, n_rows = errors.shape[1], len(errors)
    products = Products.among(_correlations(errors), n_rows, n_taken)
    neighbours = neighbourhoods(products)

    def controls(target: int, sources: Ints) -> Bools:
        either = neighbours[sources] | neighbours[target]
        either[:, target] = either[np.arange(len(sources)), sources] = False
        return either

    found = np.full((3, n, n), np.nan)
    with progress_bar(n * (n - 1) // 2, "Testing", "pairs") as bar:
        for target in range(1, n):
            earlier = np.arange(target)
            for sources, contrasts in products.each_source(target, earlier, controls(target, earlier), 1):
                statistics, pvalues, _ = Statistic().evaluate(contrasts)
                found[:, target, sources] = contrasts.partial_correlations, statistics, pvalues
            bar.update(target)
    for target, source in np.argwhere(adjusted(found[2], "bh") < fdr):
        given = np.flatnonzero(controls(target, np.array([source]))[0])
        correlation, statistic, pvalue = _tested_on_rows(errors[:, [*given, source, target]], n_taken)
        _, first_statistic, first_pvalue = found[:, target, source]
        found[:, target, source] = (
            correlation,
            np.minimum(statistic, first_statistic),
            np.maximum(pvalue, first_pvalue),
        )
    correlations, statistics, pvalues = np.fmax(found, found.swapaxes(1, 2))
    return correlations, statistics, pvalues


def _tested_on_rows(columns: Floats, n_taken: int) -> tuple[float, float, float]:
    """The last two `columns`, given the others."""
    values = columns[~np.isnan(columns).any(axis=1)].T
    width, n_rows = values.shape
    if n_rows < n_taken + width + _FEWEST_SPARE_ROWS:
        return np.nan, np.nan, np.nan
    products = Products.among(values @ values.T / n_rows, n_rows, n_taken, values)
    controls, source, target = np.hsplit(np.arange(width)[None], [-2, -1])
    contrasts = products.contrasts(controls, source, target, _ROBUST.sandwich)
    statistics, pvalues, _ = _ROBUST.evaluate(contrasts)
    return contrasts.partial_correlations[0], statistics[0], pvalues[0]
