"""Figure 3.3: the error in the coefficients as the sample grows and lambda stays fixed."""

import numpy as np
import pandas as pd

import dwgref
from dwgref.runtime.arrays import Floats

from .drawing import band, panels
from .plan import Outcome, Plan
from .systems import ORDER, draw, first_samples

DENSITY, LAMBDA = 0.1, 0.01
# From just above the 150 unknowns of an equation, below which least squares has no single answer.
SAMPLE_SIZES = (160, 200, 300, 500, 1000, 2000, 5000, 10_000, 20_000, 50_000, 100_000)


def run(plan: Plan) -> Outcome:
    n_series, sample_sizes = plan.size(full=(50, SAMPLE_SIZES), quick=(10, (40, 200, 2000)))
    rows = []
    for _, rng in plan.runs(30, "consistency"):
        process, series = draw(n_series, DENSITY, max(sample_sizes), rng)
        for n_samples in sample_sizes:
            for method, coefs in _estimates(first_samples(series, n_samples)).items():
                error = np.sum((coefs - process.coefs) ** 2)
                relative = error / np.sum(process.coefs**2)
                rows.append({"T": n_samples, "method": method, "error": error, "relative error": relative})
    runs = pd.DataFrame(rows)

    figure, (ax,) = panels(1, 1, height=3.8, width=6)
    for look, (method, errors) in enumerate(runs.groupby("method", sort=False)):
        band(ax, errors, "T", "error", look, method)
    ax.set(xscale="log", yscale="log", xlabel="samples $T$", ylabel=r"squared error $\|\hat B - B\|_F^2$")
    ax.legend(frameon=False)

    errors = runs.groupby(["T", "method"])
    widths = errors.quantile(0.9) - errors.quantile(0.1)
    tables = {
        "Mean squared error, and relative to the squared norm of the truth": errors.mean().unstack(),
        "Width of the band from the 10th to the 90th percentile": widths.unstack(),
    }
    return Outcome(figure, tables)


def _estimates(series: Floats) -> dict[str, Floats]:
    problem = dwgref.Problem.from_series(series, ORDER)
    return {
        "DWGLASSO": dwgref.solve(problem, LAMBDA).coefs,
        "ridge": dwgref.solve(dwgref.Problem.from_series(series, ORDER, l2_ratio=1), LAMBDA).coefs,
        "least squares": dwgref.refit(problem, np.ones_like(problem.weights)),
    }
