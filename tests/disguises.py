"""Series whose graph is known, behind things that real data have."""

import numpy as np
from scipy import signal

from dwgref import VARProcess, score_graph


def persistent(rng, rows, coefficient):
    """An autoregression with unit variance."""
    values = signal.lfilter([1], [1, -coefficient], rng.standard_normal(rows + 200))[200:]
    return values / values.std()


def connected(n, rows, seed):
    """A sparse system's standardised series, and its graph."""
    process = VARProcess.random(n, 2, 2 / n, radius=0.8, seed=seed)
    x = process.simulate(rows, seed=seed).to_numpy()
    return x / x.std(axis=0), process.adjacency


def unrelated(rng, n, rows):
    return np.column_stack([persistent(rng, rows, coefficient) for coefficient in np.linspace(0, 0.8, n)])


def arriving(course, delays, longest):
    """A column for each of the `delays`. The first `longest` values of `course` come before the first row."""
    return course[np.arange(len(course) - longest)[:, None] + longest - delays]


def behind_factors(x, rng, count, coefficient, longest_delay=0):
    rows, n = x.shape
    for _ in range(count):
        course, delays = (
            persistent(rng, rows + longest_delay, coefficient),
            rng.integers(longest_delay + 1, size=n),
        )
        x = x + arriving(course, delays, longest_delay) * rng.normal(0.8, 0.5, n)
    return x


def mcc(network, truth):
    return score_graph(network, truth).mcc
