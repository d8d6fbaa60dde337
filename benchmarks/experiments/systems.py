"""The random systems that the experiments share, and the ways of reading a graph from coefficients."""

from collections.abc import Sequence

import numpy as np

import dwgref
from dwgref.runtime.arrays import Bools, Floats

ORDER = 3
NOISE_VARIANCE = 0.1  # the thesis states it for figure 3.2 only
MEASURES = {"mcc": "MCC", "f1": "F1", "precision": "precision", "recall": "recall"}


def draw(
    n_series: int, density: float, n_samples: int, rng: np.random.Generator
) -> tuple[dwgref.VARProcess, Floats]:
    """A random stable system, and enough of its rows to predict `n_samples` of them."""
    process = dwgref.VARProcess.random(n_series, ORDER, density, noise_cov=NOISE_VARIANCE, seed=rng)
    return process, process.simulate(n_samples + ORDER, seed=rng).to_numpy()


def first_samples(series: Floats, n_samples: int) -> Floats:
    """The rows that make a problem with T = `n_samples`."""
    return series[: n_samples + ORDER]


def standardised(series: Floats) -> Floats:
    """The series on the scale that `dwgref.fit` and the baselines state their lambdas in."""
    return (series - series.mean(axis=0)) / series.std(axis=0)


def graph_of(coefs: Floats) -> Bools:
    """Sources in rows. Unlike an `adjacency` it keeps the self-loops, which the thesis counts as edges."""
    return np.asarray(coefs.any(axis=0)).T


def graphs_along(path: Sequence[dwgref.Solution]) -> Bools:
    """The graph at each lambda of a path."""
    return np.array([graph_of(solution.coefs) for solution in path])


def measures(found: Bools, truth: Bools) -> dict[str, float]:
    """The thesis's four scores, over all n^2 pairs."""
    score = dwgref.score_graph(found, truth, self_loops=True)
    return {label: getattr(score, name) for name, label in MEASURES.items()}
