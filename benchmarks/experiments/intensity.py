"""Figures 3.6 and 3.7: a threshold on the share of lambdas at which an edge is present."""

import numpy as np
import pandas as pd

import dwgref

from .drawing import band, legend_above, panels, roc_axes, roc_points
from .plan import Outcome, Plan
from .sweeps import LAMBDAS, sweeps
from .systems import measures

THRESHOLDS = np.arange(len(LAMBDAS) + 1) / len(LAMBDAS)  # every value that an intensity can take


def run(plan: Plan) -> Outcome:
    curves, scores, rows = [], [], []
    for sweep in sweeps(plan):
        intensity = sweep.graphs.mean(axis=0)
        curve = dwgref.roc_curve(intensity, sweep.truth, self_loops=True)
        mcc = np.array([measures(intensity >= threshold, sweep.truth)["MCC"] for threshold in THRESHOLDS])
        curves.append(roc_points(curve).assign(T=sweep.n_samples))
        scores.append(pd.DataFrame({"T": sweep.n_samples, "threshold": THRESHOLDS, "MCC": mcc}))
        rows.append(
            {
                "T": sweep.n_samples,
                "ROC area": curve.area,
                "best threshold": THRESHOLDS[mcc.argmax()],
                "its MCC": mcc.max(),
                "MCC at 0.5": measures(intensity >= 0.5, sweep.truth)["MCC"],
                "MCC of best lambda": max(measures(graph, sweep.truth)["MCC"] for graph in sweep.graphs),
                # If no edge ever returns as lambda grows, a threshold is just a lambda by another name.
                "pairs that return": (sweep.graphs[1:] & ~sweep.graphs[:-1]).any(axis=0).mean(),
            }
        )

    figure, (left, right) = panels(1, 2, height=3.7, width_ratios=(1, 1.35))
    for ax, tables, x, y in ((left, curves, "false", "true"), (right, scores, "threshold", "MCC")):
        for look, (n_samples, runs) in enumerate(pd.concat(tables).groupby("T")):
            band(ax, runs, x, y, look, f"$T$ = {n_samples:,}")
    roc_axes(left)
    right.set(xlabel="threshold on edge intensity", ylabel="MCC", ylim=(-0.05, 1.05))
    legend_above(figure, left)
    return Outcome(figure, {"Means over the runs": pd.DataFrame(rows).groupby("T").mean()})
