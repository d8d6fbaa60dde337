"""The poster's ROC curves: the group lasso against ridge regression."""

import numpy as np
import pandas as pd

import dwgref
from dwgref.runtime.arrays import Floats

from .drawing import band, legend_above, panels, roc_axes, roc_points
from .plan import Outcome, Plan
from .systems import ORDER, draw, first_samples, graphs_along, standardised

DENSITY = 0.1  # the poster gives no sizes, so these are the ones of the thesis's figure 3.3
LAMBDA_SHARES = np.geomspace(1, 1e-3, 100)
SPARSE, RIDGE_NORM, RIDGE_WALD = "group lasso", "ridge, by size", "ridge, by Wald statistic"


def run(plan: Plan) -> Outcome:
    n_series, sample_sizes = plan.size(full=(50, (30, 100, 300, 1000)), quick=(10, (30, 60, 100, 300)))
    curves, rows = [], []
    for _, rng in plan.runs(30, "ridge-roc"):
        process, series = draw(n_series, DENSITY, max(sample_sizes), rng)
        for n_samples in sample_sizes:
            rankings = _rankings(standardised(first_samples(series, n_samples)))
            found = {method: dwgref.roc_curve(scores, process) for method, scores in rankings.items()}
            curves += [roc_points(curve).assign(T=n_samples, method=name) for name, curve in found.items()]
            rows.append({"T": n_samples, **{method: curve.area for method, curve in found.items()}})

    figure, axes = panels(2, 2, height=5.4, sharex=True, sharey=True)
    for ax, (n_samples, panel) in zip(axes, pd.concat(curves).groupby("T")):
        for look, (method, runs) in enumerate(panel.groupby("method", sort=False)):
            band(ax, runs, "false", "true", look, method)
        roc_axes(ax)
        # On a linear axis the curves crowd into one corner.
        ax.set(xscale="log", xlim=(1e-3, 1), title=f"$T$ = {n_samples:,}")
        ax.label_outer()
    legend_above(figure, axes[0])

    areas = pd.DataFrame(rows)
    areas["lead"] = areas[SPARSE] - areas[[RIDGE_NORM, RIDGE_WALD]].max(axis=1)
    areas["share of runs won"] = areas.lead > 0
    return Outcome(figure, {"Mean ROC area, and the lead over the better ridge": areas.groupby("T").mean()})


def _rankings(series: Floats) -> dict[str, Floats]:
    """Each method's score for every pair, with sources in rows."""
    problem = dwgref.Problem.from_series(series, ORDER, penalize_own_lags=False)
    graphs = graphs_along(dwgref.solve_path(problem, problem.lambda_max * LAMBDA_SHARES))
    # Ridge sets nothing to zero, and the poster does not say how it ranks pairs, so two ways are tried.
    ridge = dwgref.baselines.ridge(series, ORDER)
    return {
        SPARSE: (graphs * LAMBDA_SHARES[:, None, None]).max(axis=0),  # where each edge first enters
        RIDGE_NORM: np.linalg.norm(ridge.coefs, axis=0).T,
        RIDGE_WALD: ridge.scores.to_numpy(),
    }
