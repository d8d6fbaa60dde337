"""The Z of a recipe, and a draft of its Y."""

import numpy as np
from scipy import signal

from dwgref.conformance import formulas
from dwgref.conformance.recipe import Recipe
from dwgref.runtime.arrays import Floats

_SOURCES = 2  # of a target, on average, besides itself
_MEAN = 0.1  # enough for centring to show, and for a constant series to be of use
_OFFSETS = {"offset": 4.0, "far offset": 20.0, "remote offset": 1e3, "vast offset": 1e6}
_PLAIN_COLUMNS = 10
_LOW_PASS, _SENSOR_NOISE = signal.butter(8, 0.05, output="sos"), 1e-7
_LEFT_BY_WHITENING = {"orthogonal": 0.0, "white": 0.005}
_FACTORS = 3
_SHARED_VARIANCE = 0.95
_PERSISTENCE = 0.98
_TWIN_NOISE = 0.01
_EVENT_CHANCE = 0.04
_TRIAL_ROWS = 20
_ECHO_NOISE = 0.7
_ECHO_GAIN = 8.0
# How far above the case's lambda each target's echo enters, as a share of it: one suits any path's step.
_LADDER = (0.5, 0.1, 0.25, 0.04, 0.02, 0.01, 0.06, 0.015, 0.007)


def regression(recipe: Recipe, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Z holds the lags of simulated series. Y is their next row, or a sparse function of Z with noise."""
    order, rows, hidden = recipe.order, recipe.n_rows, recipe.graph == "hidden source" and recipe.series > 1
    series = _with_oddity(_series(recipe, rng), recipe.oddity)
    if hidden:
        series = _with_an_echo(series, rng)
    past = np.hstack([series[order - lag : order - lag + rows] for lag in range(1, order + 1)])
    if recipe.dependence in _LEFT_BY_WHITENING:
        left, _, right = np.linalg.svd(past, full_matrices=False)
        past = left @ right * np.sqrt(rows) + _LEFT_BY_WHITENING[recipe.dependence] * past

    if recipe.future in ("planted", "drafted"):
        future = _hiding_the_echo(past, recipe, rng) if hidden else _sparse_function(past, recipe, rng)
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


def _series(recipe: Recipe, rng: np.random.Generator) -> Floats:
    n, length = recipe.series, recipe.n_rows + recipe.order
    shocks = rng.standard_normal((length, n))
    shared = rng.standard_normal((length, 1))
    links = rng.standard_normal((n, n)) * (rng.random((n, n)) < 1 / n)
    shocks[1:] += 0.4 * shocks[:-1] @ links
    memory = _PERSISTENCE if recipe.dependence == "persistent" else 0.3
    if recipe.dependence == "correlated":
        shocks = np.sqrt(_SHARED_VARIANCE) * shared + np.sqrt(1 - _SHARED_VARIANCE) * shocks
    elif recipe.dependence == "opposed":  # a step size from a power iteration that starts at ones is too long
        shocks = shocks + 1.5 * shared * (-1) ** np.arange(n)
    elif recipe.dependence == "factors":
        shocks = shocks + rng.standard_normal((length, _FACTORS)) @ rng.standard_normal((_FACTORS, n))
    elif recipe.dependence == "near twins":
        shocks[:, -1] = shocks[:, 0] + _TWIN_NOISE * shocks[:, -1]
    series = signal.lfilter([np.sqrt(1 - memory**2)], [1, -memory], shocks, axis=0)
    if recipe.dependence == "explosive":
        return series + np.geomspace(0.01, 10, length)[:, None] * rng.standard_normal(n)
    if recipe.dependence == "events":
        return 1.0 * (series >= np.quantile(series, 1 - _EVENT_CHANCE, axis=0))
    if recipe.dependence == "smooth":
        return signal.sosfilt(_LOW_PASS, series, axis=0) + _SENSOR_NOISE * rng.standard_normal(series.shape)
    if recipe.dependence in _OFFSETS:  # less for many columns, which keeps the condition number
        return series + _OFFSETS[recipe.dependence] * min(_PLAIN_COLUMNS / (n * recipe.order), 1) ** 0.5
    return series + _MEAN


def _with_oddity(series: Floats, oddity: str) -> Floats:
    """The middle series is the odd one."""
    odd = series.shape[1] // 2
    time = np.arange(len(series))
    outliers = np.isin(time, [len(series) // 3, len(series) // 4])
    replacements = {
        "none": series[:, odd],
        "twin": series[:, 0],
        "mirror": -2 * series[:, 0],
        "decoy": series @ _in_the_decoy(series.shape[1]),
        "sinusoid": 2 * np.sin(time / 2),
        "trend": 3 * time / len(time),
        "late": 4 * series[:, odd] * (time > 0.9 * len(time)),
        "zero": 0.0,
        "zero source": 0.0,
        "zero target": series[:, odd],
        "constant": 1.5,
        "outliers": series[:, odd] + 12.0 * outliers,
        "total": series[:, :odd].sum(axis=1),
    }
    if series.shape[1] > 1:  # a lone series has none to differ from, and all of Z would be zero
        series[:, odd] = replacements[oddity]
    return series


def _in_the_decoy(n: int) -> Floats:
    """It has the most pull at first. The last series counts against it, so it cannot stay in."""
    loadings = np.full(n, 0.45)
    loadings[-1] *= -1
    loadings[n // 2] = 0.1
    return loadings


def _with_an_echo(series: Floats, rng: np.random.Generator) -> Floats:
    """The last series becomes a loud and noisy copy of the first."""
    first = series[:, 0]
    noise = _ECHO_NOISE * (np.std(first) or formulas.rms(first)) * rng.standard_normal(len(first))
    series[:, -1] = _ECHO_GAIN * (first + noise)
    return series


def _sparse_function(past: Floats, recipe: Recipe, rng: np.random.Generator) -> Floats:
    n = recipe.series
    edges = (rng.random((n, n)) < _SOURCES / max(n, 5)) | np.eye(n, dtype=bool)
    strengths = rng.uniform(0.2, 0.7, (n, n)) * edges
    profiles = rng.standard_normal((recipe.order, n, n)) * _lag_sizes(recipe)[:, None, None]
    if recipe.graph == "hub":
        strengths[-1] = rng.uniform(0.5, 0.7, n)
    if recipe.oddity == "decoy":  # it stands in for its parts at first, and leaves as lambda falls
        strengths = np.tile(np.where(_in_the_decoy(n) > 0, 1, 0.1) * (np.arange(n) != n // 2), (n, 1))
        profiles = np.tile(profiles[:, :, :1], n)
    fitted = past @ formulas.stacked(strengths * profiles / formulas.sizes(profiles))
    return fitted + recipe.noise * (np.std(past) or 1) * (rng.standard_normal(fitted.shape) + 3 * _MEAN)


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
    targets += recipe.noise * _MEAN * np.std(targets) * rng.standard_normal(targets.shape)
    if len(past) > recipe.order:  # or the echo would leave nothing
        targets -= echo @ np.linalg.lstsq(echo, targets)[0]
    strongest_pulls = formulas.sizes(formulas.unstacked(past.T @ targets / len(past))).max(axis=1)
    entries = np.clip(recipe.share * (1 + 1 / _ECHO_GAIN + np.resize(_LADDER, n)), 0.1, 1)
    entries[0] = 1
    return targets * entries / np.where(strongest_pulls > 0, strongest_pulls, 1)
