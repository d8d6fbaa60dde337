"""Data with a known graph, and ways to compare networks."""

import numpy as np
import pandas as pd

from dwgref import VARProcess

CHAIN = {("a", "b"), ("b", "c")}


def chain(rows=400, seed=0, freq=None, start="2023-01-02"):
    """a -> b -> c, with d on its own."""
    coefs = np.diag([0.5, 0.3, 0.2, 0.4]) + np.diag([0.6, 0.6, 0], k=-1)
    data = VARProcess(coefs, names=list("abcd")).simulate(rows, seed=seed)
    return data.set_axis(pd.date_range(start, periods=rows, freq=freq, name="date")) if freq else data


def unrelated(rows, n, seed=0):
    return VARProcess(np.diag(np.linspace(0, 0.8, n))).simulate(rows, seed=seed)


def edges(graph):
    return set(zip(graph.edges.source, graph.edges.target))


def assert_same_fit(first, second, rtol=1e-7):
    assert edges(first) == edges(second)
    assert (first.order, first.n_rows) == (second.order, second.n_rows)
    np.testing.assert_allclose(
        second.scores.loc[first.names, first.names], first.scores, rtol=rtol, atol=rtol
    )


def said(network):
    return " ".join(network.summary().split())
