"""Choosing the number of lags."""

import numpy as np

from dwgref import VARProcess, fit
from tests.support import (
    edges,
    said,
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
