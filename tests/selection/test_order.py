"""Choosing the number of lags."""

import numpy as np
import pytest

from dwgref import VARProcess, fit, score_graph
from dwgref.selection.late_lags import lag_statistics, late_effects
from dwgref.series.detection import choose_terms
from dwgref.series.door import as_panel
from tests.support import (
    edges,
    said,
    unrelated,
)


def test_the_order_is_found_and_its_limit_reported():
    coefs = np.zeros((3, 4, 4))
    coefs[0], coefs[2, 1, 0] = 0.3 * np.eye(4), 0.7
    data = VARProcess(coefs).simulate(600, seed=0)
    assert (fit(data).order, edges(fit(data))) == (3, {(0, 1)})
    seasonal = np.zeros((8, 6, 6))
    seasonal[7] = 0.4 * np.eye(6)
    assert fit(VARProcess(seasonal).simulate(800, seed=0)).order == 8
    assert "largest tried" in said(fit(data, max_order=3))


def test_one_late_edge_among_many_series_raises_the_order():
    """The criterion alone would not pay for a second lag in forty equations."""
    coefs = np.zeros((2, 40, 40))
    coefs[0], coefs[1, 1, 0] = 0.3 * np.eye(40), 0.45
    network = fit(VARProcess(coefs).simulate(500, seed=0))
    assert (network.selection.orders.idxmin(), network.order) == (1, 2)
    assert (0, 1) in edges(network)
    assert "some evidence appears only at that lag (extended BIC alone prefers 1)" in said(network)


def late_edge(lag, rows=600):
    """0 -> 1 at that lag alone, among persistent series."""
    coefs = np.zeros((lag, 4, 4))
    coefs[0], coefs[-1, 1, 0] = 0.7 * np.eye(4), 0.5
    return VARProcess(coefs).simulate(rows, seed=0)


def test_many_edges_at_one_late_lag_are_found_without_a_cycle():
    links = np.tril(np.random.default_rng(0).random((100, 100)) < 0.03, -1)
    coefs = np.zeros((5, 100, 100))
    coefs[0], coefs[4] = 0.3 * np.eye(100), 0.35 * links
    network = fit(VARProcess(coefs).simulate(600, seed=0))
    assert (network.order, network.terms) == (5, [])
    assert score_graph(network, links.T).mcc > 0.9


def test_a_forbidden_late_edge_does_not_raise_the_order():
    assert fit(late_edge(4)).order == 4
    assert fit(late_edge(4), forbid=[(0, 1)], adjust=False).order < 4


def test_the_summary_points_to_evidence_beyond_the_largest_order():
    assert "evidence at lag 15, beyond the order, for 0 -> 1. Try order=15." in said(fit(late_edge(15)))
    assert "beyond the order" not in said(fit(late_edge(15), 15))


def test_a_lag_is_tested_by_what_it_adds_to_the_more_recent_ones():
    series = choose_terms(as_panel(late_edge(4), None), None)
    values, rows = series.read(slice(None)), np.arange(5, 600)
    residuals = np.random.default_rng(1).standard_normal((len(rows), 4))
    statistics = lag_statistics(residuals, rows, series, range(3, 6))
    for source, lag, target in (0, 3, 1), (2, 5, 0):
        past = values[rows[:, None] - np.arange(1, lag + 1), source]
        added = past[:, -1] - past[:, :-1] @ np.linalg.lstsq(past[:, :-1], past[:, -1])[0]
        products = added * residuals[:, target]
        expected = products.sum() ** 2 / (products**2).sum()
        assert statistics[source, lag - 3, target] == pytest.approx(expected, rel=1e-3)


def test_shared_volatility_makes_no_late_effects():
    loudness = np.exp(2 * np.sin(np.arange(600) / 50))[:, None]
    series = choose_terms(as_panel(unrelated(600, 20) * loudness, None), None)
    residuals = np.random.default_rng(1).standard_normal((600, 20)) * loudness
    assert len(late_effects(residuals[8:], np.arange(8, 600), series, range(2, 9), 0.01).lags) == 0
