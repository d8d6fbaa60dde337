"""The paths of lambdas behind figures 3.5 to 3.7."""

from dataclasses import dataclass
from functools import cache

import numpy as np

import dwgref
from dwgref.runtime.arrays import Bools

from .plan import Plan
from .systems import ORDER, draw, first_samples, graph_of, graphs_along

N_SERIES, DENSITY, L2_RATIO = 75, 0.3, 0.1
LAMBDAS = np.logspace(-5, -1.5, 36)


@dataclass(frozen=True, eq=False)
class Sweep:
    """One data set's true graph, and the graph found at each of `LAMBDAS`."""

    run: int
    n_samples: int
    truth: Bools
    graphs: Bools


@cache  # two experiments read the same sweeps
def sweeps(plan: Plan) -> list[Sweep]:
    n_series = plan.size(full=N_SERIES, quick=10)
    sample_sizes = plan.size(full=(20, 200, 2000, 20_000), quick=(20, 60, 200, 2000))
    results = []
    for run, rng in plan.runs(20, "sweeps"):
        process, series = draw(n_series, DENSITY, max(sample_sizes), rng)
        for n_samples in sample_sizes:
            problem = dwgref.Problem.from_series(first_samples(series, n_samples), ORDER, L2_RATIO)
            graphs = graphs_along(dwgref.solve_path(problem, LAMBDAS, tol=1e-8))
            results.append(Sweep(run, n_samples, graph_of(process.coefs), graphs))
    return results
