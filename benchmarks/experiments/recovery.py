"""Figure 3.5: how well each lambda recovers the graph, at four sample sizes."""

import pandas as pd

from .drawing import legend_above, measure_bands, panels
from .plan import Outcome, Plan
from .sweeps import LAMBDAS, sweeps
from .systems import measures


def run(plan: Plan) -> Outcome:
    runs = pd.DataFrame(
        {"T": sweep.n_samples, "run": sweep.run, "lambda": lam, **measures(graph, sweep.truth)}
        for sweep in sweeps(plan)
        for lam, graph in zip(LAMBDAS, sweep.graphs)
    )

    figure, axes = panels(2, 2, height=5.4, sharex=True, sharey=True)
    for ax, (n_samples, scores) in zip(axes, runs.groupby("T")):
        measure_bands(ax, scores, "lambda")
        ax.set(xscale="log", title=f"$T$ = {n_samples:,}", xlabel=r"$\lambda$", ylabel="score")
        ax.label_outer()
    legend_above(figure, axes[0])

    best = runs.loc[runs.groupby(["T", "run"]).MCC.idxmax()].drop(columns="run").groupby("T")
    table = best.mean().assign(
        **{
            "lambda": best["lambda"].median(),
            "lowest MCC": best.MCC.min(),
            "highest MCC": best.MCC.max(),
            "best F1 at any lambda": runs.groupby(["T", "run"]).F1.max().groupby("T").mean(),
        }
    )
    return Outcome(figure, {"At each run's best lambda for the MCC (median lambda, mean scores)": table})
