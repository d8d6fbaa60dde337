"""Turning what is known in advance into the problem's weights."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from dwgref.design.layouts import Filters
from dwgref.graphs.labels import by_label, graph_table, has_labels, present
from dwgref.runtime.arguments import as_list, position_of
from dwgref.runtime.arrays import Bools, Floats
from dwgref.runtime.wording import listing
from dwgref.series.collinear import Collinearity
from dwgref.series.panel import Panel

Edges = Iterable[tuple[Hashable, Hashable]]


def edge_mask(edges: Any, panel: Panel, what: str) -> Bools:
    """(source, target) pairs, a table of them or a labelled graph, as a mask indexed [target, source]."""
    names = panel.names
    edges = edges if isinstance(edges, Mapping) else graph_table(edges)
    if isinstance(edges, pd.DataFrame) and not {"source", "target"} <= set(edges.columns):
        if not has_labels(edges):
            raise ValueError(f"{what} must have the columns source and target, or be a labelled graph.")
        return present(by_label(edges, names, what)) & ~np.eye(len(names), dtype=bool)
    if isinstance(edges, pd.DataFrame):
        edges = edges[["source", "target"]].itertuples(index=False)
    mask = np.zeros((len(names), len(names)), bool)
    for given in as_list(edges):
        pair = as_list(given) if isinstance(given, tuple | list | np.ndarray) else []
        if len(pair) != 2:
            raise ValueError(f"{what} must be a list of (source, target) pairs, but it holds {given!r}.")
        source, target = (
            names.get_loc(name) if name in names else position_of(name, names, set_aside=panel.set_aside)
            for name in pair
        )
        if source == target:
            raise ValueError(
                f"{what} holds {tuple(pair)!r}, but a series' own lags are always fitted and are no edge."
            )
        mask[target, source] = True
    return mask


def prior_weights(
    required: Bools, forbidden: Bools, active: Bools, ties: Collinearity, names: pd.Index
) -> Floats:
    """0 for own lags and required edges, infinity for what cannot be an edge, and 1 elsewhere.

    Of a set of duplicates, each target may use only one, which `share_among_twins` then undoes.
    """
    for target, source in np.argwhere(required):
        edge = f"{names[source]!r} -> {names[target]!r}"
        if forbidden[target, source]:
            raise ValueError(f"The edge {edge} is both required and forbidden.")
        if idle := [names[k] for k in (source, target) if not active[k]]:
            raise ValueError(
                f"The edge {edge} is required, but {listing(idle)} has no variation left to fit."
            )
    weights = np.where(forbidden, np.inf, 1.0)
    weights[required] = 0
    np.fill_diagonal(weights, 0)
    for first in np.flatnonzero(np.bincount(ties.twin_of) > 1):
        twins = np.flatnonzero(ties.twin_of == first)
        among = weights[:, twins]
        kept = (np.arange(len(twins)) == among.argmin(axis=1)[:, None]) | (among == 0)
        weights[:, twins] = np.where(kept, among, np.inf)
    weights[~active], weights[:, ~active] = np.inf, np.inf
    return weights


def share_among_twins(
    filters: Filters, scores: Floats, probabilities: Floats, forbidden: Bools, ties: Collinearity
) -> Filters:
    """Give a duplicate's edges and scores to all its twins, since the data cannot tell them apart.

    They divide its effect and its probability.
    """
    firsts = np.flatnonzero(np.bincount(ties.twin_of) > 1)
    if not len(firsts):
        return filters
    coefs, support = filters.dense(), filters.support()
    for first in firsts:
        twins, outside = np.flatnonzero(ties.twin_of == first), np.flatnonzero(ties.twin_of != first)
        at, allowed = np.ix_(outside, twins), ~forbidden[np.ix_(outside, twins)]
        rows, columns = at
        total = (coefs[:, rows, columns] * ties.sign[twins]).sum(axis=2, keepdims=True)
        shares = allowed / np.maximum(allowed.sum(axis=1, keepdims=True), 1)
        coefs[:, rows, columns] = total * ties.sign[twins] * shares
        support[at] = allowed & support[at].any(axis=1, keepdims=True)
        scores[at] = allowed * scores[at].max(axis=1, keepdims=True)
        probabilities[at] = shares * probabilities[at].max(axis=1, keepdims=True)
    targets, sources = np.nonzero(support)
    return Filters(targets, sources, coefs[:, targets, sources].T, *support.shape)
