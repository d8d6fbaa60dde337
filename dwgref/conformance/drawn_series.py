"""The simulated series of a recipe, whose lags make Z."""

import numpy as np
from scipy import signal

from dwgref.conformance import formulas
from dwgref.conformance.recipe import Recipe
from dwgref.runtime.arrays import Floats

MEAN = 0.1  # enough for centring to show, and for a constant series to be of use
ECHO_GAIN = 8.0
_ECHO_NOISE = 0.7
_OFFSETS = {"offset": 4.0, "far offset": 20.0, "remote offset": 1e3, "vast offset": 1e6}
_PLAIN_COLUMNS = 10
_LOW_PASS = signal.butter(8, 0.05, output="sos")
_SENSOR_NOISE = 1e-7
_FACTORS = 3
_SHARED_VARIANCE = 0.95
_TWIN_NOISE = 0.01
_EVENT_CHANCE = 0.04
_MEMORY = 0.3
_PERSISTENT_MEMORY = 0.98


def simulate(recipe: Recipe, rng: np.random.Generator) -> Floats:
    """Enough rows for the recipe's Z and Y."""
    memory = _PERSISTENT_MEMORY if recipe.dependence == "persistent" else _MEMORY
    series = signal.lfilter([np.sqrt(1 - memory**2)], [1, -memory], _shocks(recipe, rng), axis=0)
    series = _with_oddity(_measured(series, recipe, rng), recipe.oddity)
    return _with_an_echo(series, rng) if recipe.has_echo else series


def _shocks(recipe: Recipe, rng: np.random.Generator) -> Floats:
    """With a few links from one step to the next, and whatever they share within a step."""
    n, length = recipe.series, recipe.n_rows + recipe.order
    shocks = rng.standard_normal((length, n))
    shared = rng.standard_normal((length, 1))
    links = rng.standard_normal((n, n)) * (rng.random((n, n)) < 1 / n)
    shocks[1:] += 0.4 * shocks[:-1] @ links
    if recipe.dependence == "correlated":
        shocks = np.sqrt(_SHARED_VARIANCE) * shared + np.sqrt(1 - _SHARED_VARIANCE) * shocks
    elif recipe.dependence == "opposed":  # a step size from a power iteration that starts at ones is too long
        shocks = shocks + 1.5 * shared * (-1) ** np.arange(n)
    elif recipe.dependence == "factors":
        shocks = shocks + rng.standard_normal((length, _FACTORS)) @ rng.standard_normal((_FACTORS, n))
    elif recipe.dependence == "near twins":
        shocks[:, -1] = shocks[:, 0] + _TWIN_NOISE * shocks[:, -1]
    return shocks


def _measured(series: Floats, recipe: Recipe, rng: np.random.Generator) -> Floats:
    length, n = series.shape
    if recipe.dependence == "explosive":
        return series + np.geomspace(0.01, 10, length)[:, None] * rng.standard_normal(n)
    if recipe.dependence == "events":
        return (series >= np.quantile(series, 1 - _EVENT_CHANCE, axis=0)).astype(float)
    if recipe.dependence == "smooth":
        return signal.sosfilt(_LOW_PASS, series, axis=0) + _SENSOR_NOISE * rng.standard_normal(series.shape)
    if recipe.dependence in _OFFSETS:  # less for many columns, which keeps the condition number
        return series + _OFFSETS[recipe.dependence] * min(_PLAIN_COLUMNS / (n * recipe.order), 1) ** 0.5
    return series + MEAN


def _with_oddity(series: Floats, oddity: str) -> Floats:
    """The middle series is the odd one."""
    odd = series.shape[1] // 2
    time = np.arange(len(series))
    outliers = np.isin(time, [len(series) // 3, len(series) // 4])
    replacements = {
        "none": series[:, odd],
        "twin": series[:, 0],
        "mirror": -2 * series[:, 0],
        "decoy": series @ in_the_decoy(series.shape[1]),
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


def in_the_decoy(n: int) -> Floats:
    """It has the most pull at first. The last series counts against it, so it cannot stay in."""
    loadings = np.full(n, 0.45)
    loadings[-1] *= -1
    loadings[n // 2] = 0.1
    return loadings


def _with_an_echo(series: Floats, rng: np.random.Generator) -> Floats:
    """The last series becomes a loud and noisy copy of the first."""
    first = series[:, 0]
    noise = _ECHO_NOISE * (np.std(first) or formulas.rms(first)) * rng.standard_normal(len(first))
    series[:, -1] = ECHO_GAIN * (first + noise)
    return series
