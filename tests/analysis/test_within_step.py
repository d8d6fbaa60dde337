"""The layout of the graph within a step."""

import numpy as np
import pytest

from dwgref import VARProcess, fit
from tests.support import edges


def data():
    """a drives d a step later. Within a step, b links a and c, the latter negatively."""
    precision, coefs = np.eye(4), 0.3 * np.eye(4)
    precision[[0, 1, 1, 2], [1, 0, 2, 1]] = -0.5, -0.5, 0.4, 0.4
    coefs[3, 0] = 0.6
    return VARProcess(coefs, np.linalg.inv(precision), names=list("abcd")).simulate(1500, seed=0)


def test_it_is_undirected_and_apart_from_the_network():
    network = fit(data())
    graph = network.within_step(fdr=0.01)
    assert (edges(network), edges(graph)) == ({("a", "d")}, {("a", "b"), ("b", "c")})
    np.testing.assert_allclose(graph.edges.partial_correlation, [0.5, -0.4], atol=0.05)
    for table in (graph.adjacency, graph.scores, graph.partial_correlations):
        assert table.index.equals(network.adjacency.index)
        np.testing.assert_array_equal(table, table.T)
    assert not graph.to_networkx().is_directed()
    assert repr(graph) == "<WithinStep: 4 series, 2 edges>"


def test_a_duplicate_hides_no_edge_and_a_constant_has_none():
    graph = fit(data().assign(twin=lambda x: -3 * x.b, flat=2.0)).within_step(fdr=0.01)
    assert edges(graph) == {("a", "b"), ("b", "c"), ("a", "twin"), ("c", "twin"), ("b", "twin")}
    assert graph.partial_correlations.loc["twin", ["a", "b"]].round(1).tolist() == [-0.5, -1]


def test_series_that_never_overlap_are_not_linked():
    apart = data()
    apart.loc[:749, "a"] = apart.loc[750:, "b"] = np.nan
    assert ("a", "b") not in edges(fit(apart).within_step())


def test_one_series_has_no_edges_and_a_bad_level_is_refused():
    network = fit(data()[["a"]])
    assert network.within_step().edges.empty
    with pytest.raises(ValueError, match="fdr must be"):
        network.within_step(5)
