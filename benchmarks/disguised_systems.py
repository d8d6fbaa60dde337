"""Series with a known graph, seen through what real data commonly add to them."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy import signal

import dwgref
from dwgref.runtime.arrays import Bools, Floats

ORDER = 2
_SOURCES_EACH = 2
_BURN_IN = 200
_YEAR = 52  # steps

Sample = tuple[Floats, Bools]  # the series, and their graph with sources in rows
System = Callable[[int, int, Generator], Sample]
Disguise = Callable[[Floats, Generator], Floats]


def _run(coefs: Floats, shocks: Floats) -> Sample:
    x, order = shocks.copy(), len(coefs)
    for t in range(order, len(x)):
        x[t] += np.einsum("lij,lj->i", coefs, x[t - order : t][::-1])
    x = x[_BURN_IN:]
    graph = coefs.any(axis=0).T & ~np.eye(x.shape[1], dtype=bool)
    return (x - x.mean(axis=0)) / x.std(axis=0), graph


def _shocks(n: int, rows: int, rng: Generator) -> Floats:
    return rng.standard_normal((rows + _BURN_IN, n))


def _drivers(count: int, rows: int, persistence: float, rng: Generator) -> Floats:
    return _run(persistence * np.eye(count)[None], _shocks(count, rows, rng))[0]


def sparse(n: int, rows: int, rng: Generator) -> Sample:
    process = dwgref.VARProcess.random(n, ORDER, _SOURCES_EACH / n, seed=rng)
    return _run(process.coefs, _shocks(n, rows, rng))


def unrelated(n: int, rows: int, rng: Generator) -> Sample:
    return _run(np.diag(rng.uniform(0.1, 0.8, n))[None], _shocks(n, rows, rng))


def hub(n: int, rows: int, rng: Generator) -> Sample:
    """The first series drives three quarters of them, as a hidden factor would."""
    coefs = np.diag(rng.uniform(0.2, 0.6, n))
    followers = rng.choice(np.arange(1, n), 3 * n // 4, replace=False)
    coefs[followers, 0] = rng.uniform(0.25, 0.6, len(followers))
    return _run(coefs[None], _shocks(n, rows, rng))


def neighbours(n: int, rows: int, rng: Generator) -> Sample:
    """Places on a ring, each driven by the two beside it, with shocks that are alike nearby."""
    steps = np.abs(np.arange(n)[:, None] - np.arange(n))
    distance = np.minimum(steps, n - steps)
    coefs = 0.5 * np.eye(n) + (distance == 1) * rng.uniform(0.1, 0.25, (n, n))
    return _run(coefs[None], _shocks(n, rows, rng) @ np.linalg.cholesky(0.6**distance).T)


def undisguised(x: Floats, rng: Generator) -> Floats:
    return x


def factors(count: int, persistence: float, longest_delay: int) -> Disguise:
    """Hidden drivers, each of which reaches each series after a delay of its own."""

    def disguise(x: Floats, rng: Generator) -> Floats:
        rows, n = x.shape
        for driver in _drivers(count, rows + longest_delay, persistence, rng).T:
            delays = rng.integers(longest_delay + 1, size=n)
            arrivals = np.arange(rows)[:, None] + longest_delay - delays
            x = x + driver[arrivals] * rng.uniform(0.3, 1.3, n)
        return x

    return disguise


def small_groups(x: Floats, rng: Generator) -> Floats:
    """Every three series have a hidden driver of their own."""
    rows, n = x.shape
    return x + _drivers(-(-n // 3), rows, 0.9, rng)[:, np.arange(n) // 3]


def wandering_season(x: Floats, rng: Generator) -> Floats:
    """One peak a year, as of an epidemic, with its own date and height."""
    rows, n = x.shape
    years = np.arange(rows // _YEAR + 1)
    dates = _YEAR * (years + 0.5) + rng.uniform(-8, 8, len(years))
    peaks = np.exp(-0.5 * ((np.arange(rows)[:, None] - dates) / 4) ** 2)
    return x + np.outer(peaks @ rng.uniform(3, 7, len(years)), rng.uniform(0.6, 1.4, n))


def level_shifts(shared: bool) -> Disguise:
    def disguise(x: Floats, rng: Generator) -> Floats:
        rows, n = x.shape
        dates = rng.integers(rows // 5, 4 * rows // 5, size=1 if shared else n)
        return x + (np.arange(rows)[:, None] >= dates) * rng.uniform(-5, 5, n)

    return disguise


def growth(x: Floats, rng: Generator) -> Floats:
    rows, n = x.shape
    doublings = np.outer(np.arange(rows) / rows, rng.uniform(2, 7, n))
    return 2**doublings * np.exp(x / 20)


def skew(x: Floats, rng: Generator) -> Floats:
    return np.exp(x * rng.uniform(0.7, 1.2, x.shape[1]))


def shared_volatility(x: Floats, rng: Generator) -> Floats:
    return x * 2 ** _drivers(1, len(x), 0.95, rng)


def measurement_noise(x: Floats, rng: Generator) -> Floats:
    return x + rng.normal(0, 0.5, x.shape)


def filtered(kind: str, cutoffs: float | list[float]) -> Disguise:
    """A Butterworth filter, run both ways. The `cutoffs` are in cycles a step."""
    sections = signal.butter(4, cutoffs, kind, fs=1, output="sos")
    return lambda x, rng: signal.sosfiltfilt(sections, x, axis=0)


def interpolated(x: Floats, rng: Generator) -> Floats:
    """Measured at every fifth step, and joined by straight lines."""
    steps = np.arange(len(x))
    return np.apply_along_axis(lambda measured: np.interp(steps, steps[::5], measured), 0, x[::5])


def pegged(x: Floats, rng: Generator) -> Floats:
    """Exchange rates, of which a third hardly move but for three revaluations."""
    rows, n = x.shape
    changes = x.copy()
    for series in range(n // 3):
        changes[:, series] /= 30
        changes[rng.choice(rows, 3, replace=False), series] = rng.normal(0, 1, 3)
    return changes.cumsum(axis=0)


SETTINGS: dict[str, tuple[System, Disguise]] = {
    "clean": (sparse, undisguised),
    "hidden factors": (sparse, factors(2, persistence=0.9, longest_delay=0)),
    "delayed factor": (sparse, factors(1, persistence=0.5, longest_delay=2)),
    "several delayed factors": (sparse, factors(3, persistence=0.3, longest_delay=3)),
    "wandering season": (sparse, wandering_season),
    "shared shift": (sparse, level_shifts(shared=True)),
    "own shifts": (sparse, level_shifts(shared=False)),
    "growth": (sparse, growth),
    "skew": (sparse, skew),
    "shared volatility": (sparse, shared_volatility),
    "drivers of three series each": (sparse, small_groups),
    "low pass, with edges": (sparse, filtered("lowpass", 0.15)),
    "measurement noise": (sparse, measurement_noise),
    "real hub": (hub, undisguised),
    "correlated neighbours": (neighbours, undisguised),
    "low pass": (unrelated, filtered("lowpass", 0.15)),
    "band pass": (unrelated, filtered("bandpass", [0.01, 0.1])),
    "interpolated": (unrelated, interpolated),
    "pegged": (unrelated, pegged),
}
