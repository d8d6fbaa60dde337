"""Section 3.6.3: the lambda that predicts best, against the lambda that recovers the graph best."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import dwgref
from dwgref.graphs import style
from dwgref.runtime.arrays import Floats

from .drawing import band, legend_above, panels
from .plan import Outcome, Plan
from .sweeps import DENSITY, L2_RATIO, N_SERIES
from .systems import ORDER, draw, first_samples, graphs_along, standardised

LAMBDAS = np.logspace(0, -3.5, 71)  # for standardised series


def run(plan: Plan) -> Outcome:
    n_series, sample_sizes = plan.size(full=(N_SERIES, (200, 2000, 20_000)), quick=(10, (100, 300, 1000)))
    curves, rows = [], []
    for _, rng in plan.runs(20, "cross-validation"):
        process, series = draw(n_series, DENSITY, max(sample_sizes), rng)
        for n_samples in sample_sizes:
            curve, row = _compare(process, first_samples(series, n_samples))
            curves.append(curve.assign(T=n_samples))
            rows.append({"T": n_samples, **row})
    choices = pd.DataFrame(rows)
    by_size = choices.groupby("T")
    tables = {
        "The best lambda over cross-validation's": by_size.ratio.agg(["min", "median", "max"]),
        "Means over the runs": by_size.mean().drop(columns="ratio"),
    }
    return Outcome(_figure(pd.concat(curves), choices), tables)


def _compare(process: dwgref.VARProcess, series: Floats) -> tuple[pd.DataFrame, dict[str, float]]:
    """The MCC at every lambda, and how cross-validation's choice compares with the best."""
    network = dwgref.fit(series, ORDER, select="cv", lams=LAMBDAS, l2_ratio=L2_RATIO, terms=None)
    # The problem that `fit` solves, so that the two lambdas are on one scale.
    problem = dwgref.Problem.from_series(standardised(series), ORDER, L2_RATIO, penalize_own_lags=False)
    scores = [
        dwgref.score_graph(graph, process) for graph in graphs_along(dwgref.solve_path(problem, LAMBDAS))
    ]
    mcc = np.array([score.mcc for score in scores])
    best, chosen = int(mcc.argmax()), dwgref.score_graph(network, process)
    assert network.selection.lam is not None
    return pd.DataFrame({"lambda": LAMBDAS, "MCC": mcc}), {
        "ratio": LAMBDAS[best] / network.selection.lam,
        "CV lambda": network.selection.lam,
        "best lambda": LAMBDAS[best],
        "CV smaller": network.selection.lam < LAMBDAS[best],
        "CV MCC": chosen.mcc,
        "best MCC": mcc[best],
        "CV false share": chosen.false_share,
        "best false share": scores[best].false_share,
        # `fit` ends its path where a graph is too dense to refit, which can cut the search short.
        "CV cut short": network.selection.at_grid_end == "smallest",
    }


def _figure(curves: pd.DataFrame, choices: pd.DataFrame) -> Figure:
    figure, axes = panels(1, 3, height=3.2, sharey=True)
    for ax, (n_samples, chosen) in zip(axes, choices.groupby("T")):
        band(ax, curves[curves["T"] == n_samples], "lambda", "MCC", label="whole path")
        for name, label, marker, colour in (
            ("CV", "cross-validation's choice", "x", style.VERMILION),
            ("best", "best for the graph", ".", "black"),
        ):
            ax.plot(chosen[f"{name} lambda"], chosen[f"{name} MCC"], marker, color=colour, ms=5, label=label)
        ax.set(xscale="log", xlabel=r"$\lambda$", title=f"$T$ = {n_samples:,}")
    axes[0].set(ylabel="MCC", ylim=(-0.05, 1.05))
    legend_above(figure, axes[0])
    return figure
