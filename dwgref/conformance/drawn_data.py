"""The Z of a recipe, and a draft of its Y."""

import numpy as np

from dwgref.conformance import formulas
from dwgref.conformance.drawn_series import ECHO_GAIN, MEAN, in_the_decoy, simulate
from dwgref.conformance.recipe import Recipe
from dwgref.runtime.arrays import Floats

_SOURCES = 2  # of a target, on average, besides itself
_LEFT_BY_WHITENING = {"orthogonal": 0.0, "white": 0.005}
_TRIAL_ROWS = 20
# How far above the case's lambda each target's echo enters, as a share of it: one suits any path's step.
_LADDER = (0.5, 0.1, 0.25, 0.04, 0.02, 0.01, 0.06, 0.015, 0.007)


def regression(recipe: Recipe, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Z holds the lags of simulated series. Y is their next row, or a sparse function of Z with noise."""
    order, rows, series = recipe.order, recipe.n_rows, simulate(recipe, rng)
    past = np.hstack([series[order - lag : order - lag + rows] for lag in range(1, order + 1)])
    if recipe.dependence in _LEFT_BY_WHITENING:
        left, _, right = np.linalg.svd(past, full_matrices=False)
        past = left @ right * np.sqrt(rows) + _LEFT_BY_WHITENING[recipe.dependence] * past

    if recipe.future in ("planted", "drafted"):
        future = (_hiding_the_echo if recipe.has_echo else _sparse_function)(past, recipe, rng)
    else:
        future = series[order:, ::-1] if recipe.future == "swapped" else series[order:]
    if recipe.future == "trials":  # a long one, and then short ones
        kept = (np.arange(rows) < rows / 2) | (np.arange(rows) % _TRIAL_ROWS < _TRIAL_ROWS / 2)
        past, future = past[kept], future[kept]
    if recipe.dependence == "padded":
        past[(rows + 1) // 2 :] = future[(rows + 1) // 2 :] = 0
    if recipe.oddity in ("zero", "zero target"):
        future[:, recipe.series // 2] = 0

    units = recipe.scale * rng.permutation(np.geomspace(1, recipe.unit_spread, recipe.series))
    return past * np.tile(units, order), future * units * recipe.target_unit


def _sparse_function(past: Floats, recipe: Recipe, rng: np.random.Generator) -> Floats:
    n = recipe.series
    edges = (rng.random((n, n)) < _SOURCES / max(n, 5)) | np.eye(n, dtype=bool)
    strengths = rng.uniform(0.2, 0.7, (n, n)) * edges
    profiles = rng.standard_normal((recipe.order, n, n)) * _lag_sizes(recipe)[:, None, None]
    if recipe.graph == "hub":
        strengths[-1] = rng.uniform(0.5, 0.7, n)
    if recipe.oddity == "decoy":  # it stands in for its parts at first, and leaves as lambda falls
        strengths = np.tile(np.where(in_the_decoy(n) > 0, 1, 0.1) * (np.arange(n) != n // 2), (n, 1))
        profiles = np.tile(profiles[:, :, :1], n)
    fitted = past @ formulas.stacked(strengths * profiles / formulas.sizes(profiles))
    return fitted + recipe.noise * (np.std(past) or 1) * (rng.standard_normal(fitted.shape) + 3 * MEAN)


def _lag_sizes(recipe: Recipe) -> Floats:
    lags = np.arange(recipe.order)
    last = 1.0 * (lags == lags[-1])
    decaying = 0.5**lags
    sizes = {"even": np.ones(len(lags)), "decaying": decaying, "seasonal": decaying + last / 2, "last": last}
    return sizes[recipe.profile]


def _hiding_the_echo(past: Floats, recipe: Recipe, rng: np.random.Generator) -> Floats:
    """Targets that follow the first series less its echo, so that the echo has no pull until the first is in.

    Its pull then grows several times as fast as lambda falls, which no strong rule expects. The first target
    sets `lambda_max`, and in each of the others the echo enters just above the case's lambda.
    """
    n, lags = recipe.series, past.reshape(len(past), recipe.order, -1)
    first, echo = lags[:, :, 0], lags[:, :, -1]
    targets = first @ rng.standard_normal((recipe.order, n))
    targets += recipe.noise * MEAN * np.std(targets) * rng.standard_normal(targets.shape)
    if len(past) > recipe.order:  # or the echo would leave nothing
        targets -= echo @ np.linalg.lstsq(echo, targets)[0]
    strongest_pulls = formulas.sizes(formulas.unstacked(past.T @ targets / len(past))).max(axis=1)
    entries = np.clip(recipe.share * (1 + 1 / ECHO_GAIN + np.resize(_LADDER, n)), 0.1, 1)
    entries[0] = 1
    return targets * entries / np.where(strongest_pulls > 0, strongest_pulls, 1)
