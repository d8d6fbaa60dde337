"""The hidden factors' shocks in one-step errors, whose own parts may have a sparse graph."""

import numpy as np
from scipy import linalg

from dwgref.classical.controls import neighbourhoods
from dwgref.classical.products import DEPENDENT, Products
from dwgref.runtime.arrays import Bools, Floats
from dwgref.series.blocks import row_blocks

_ROUNDS, _SETTLED = 30, 1e-3
_LEAST_OWN_SHARE = 0.01  # of an error's variance
_LEAST_PRECISION = 0.02  # along any axis
_CLEARLY = 1.1  # times the largest variance that chance gives along any axis
_NEEDLESS_NEIGHBOURS = 0.01  # for each series. More would take up what is left of the factors.


def shared_shocks(errors: Floats, channels: Floats) -> Floats:
    """As [row, shock], strongest first, for `errors` with unit variance and NaN where they are missing.

    Each shock reaches the series through some mixture of the `channels`, indexed [channel, series]. The
    shocks are drawn from their posterior. Their best estimate would take some of each series' own error
    with it, and leave all pairs negatively correlated.
    """
    values, known = np.nan_to_num(errors), ~np.isnan(errors)
    correlations = values.T @ values / np.maximum(known.T @ known.astype(float), 1)
    return _drawn(values, known, *_factors_and_graph(correlations, len(values), channels))[:, ::-1]


def net_of(shocks: Floats, errors: Floats) -> Floats:
    """By regression, which keeps any exact relation among the errors."""
    grams = np.einsum("ts,tf,tg->sfg", ~np.isnan(errors), shocks, shocks, optimize=True)
    effects = np.linalg.pinv(grams, hermitian=True) @ (np.nan_to_num(errors).T @ shocks)[:, :, None]
    return errors - shocks @ effects[:, :, 0].T


def _drawn(values: Floats, known: Bools, loadings: Floats, precision: Floats) -> Floats:
    """Each row's shocks, given the errors that it has."""
    shocks = np.random.default_rng(0).standard_normal((len(values), len(loadings), 1))
    for rows in row_blocks(np.arange(len(values)), loadings.size, least=1):
        seen = known[rows, None] * loadings
        weighted = seen @ precision
        covariances = np.linalg.inv(np.eye(len(loadings)) + weighted @ seen.swapaxes(1, 2))
        means = covariances @ weighted @ values[rows, :, None]
        shocks[rows] = means + np.linalg.cholesky(covariances) @ shocks[rows]
    return shocks[:, :, 0]


def _factors_and_graph(correlations: Floats, n_rows: int, channels: Floats) -> tuple[Floats, Floats]:
    """The loadings as [factor, series], and the own parts' sparse precision, fitted in turn."""
    own = np.eye(len(correlations))  # a graph that came first would imitate the factors
    for _ in range(_ROUNDS):
        root = _precision_root(own, n_rows)
        loadings, precision = _best_loadings(correlations, root, n_rows, channels), root @ root.T
        doubt = np.linalg.inv(np.eye(len(loadings)) + loadings @ precision @ loadings.T)
        remainder = np.eye(len(own)) - loadings.T @ doubt @ loadings @ precision
        before, own = own, remainder @ correlations @ remainder.T + loadings.T @ doubt @ loadings
        if np.abs(own - before).max() < _SETTLED:
            break
    return loadings, precision


def _precision_root(covariance: Floats, n_rows: int) -> Floats:
    """From each series' regression on its neighbours."""
    precision = np.zeros(covariance.shape)
    for series, mask in enumerate(neighbourhoods(Products.among(covariance, n_rows), _NEEDLESS_NEIGHBOURS)):
        near = np.flatnonzero(mask)
        weights = (
            linalg.pinvh(covariance[np.ix_(near, near)], DEPENDENT) @ covariance[near, series]
            if len(near)
            else near
        )
        left = max(covariance[series, series] - weights @ covariance[near, series], _LEAST_OWN_SHARE)
        precision[series, series], precision[series, near] = 1 / left, -weights / left
    values, axes = np.linalg.eigh((precision + precision.T) / 2)
    return axes * np.sqrt(np.maximum(values, _LEAST_PRECISION))


def _best_loadings(correlations: Floats, root: Floats, n_rows: int, channels: Floats) -> Floats:
    """By maximum likelihood, given the own parts. The data fix each one's sign, and so the draws."""
    basis = linalg.orth(root.T @ channels.T)
    variances, axes = np.linalg.eigh(basis.T @ root.T @ correlations @ root @ basis)
    kept = variances > _CLEARLY * (1 + np.sqrt(len(root) / n_rows)) ** 2
    loadings = np.linalg.solve(root.T, basis @ axes[:, kept] * np.sqrt(variances[kept] - 1)).T
    return loadings * np.where(loadings.sum(axis=1, keepdims=True) < 0, -1, 1)
