"""Figure 3.4: what a graph drawn without looking at any data scores."""

import numpy as np
import pandas as pd

from .drawing import legend_above, measure_bands, panels
from .plan import Outcome, Plan
from .systems import measures

N_SERIES, DENSITY = 75, 0.3
GUESS_RATES = np.arange(51) / 50


def run(plan: Plan) -> Outcome:
    rows = []
    for _, rng in plan.runs(100, "guessing"):
        truth = rng.random((N_SERIES, N_SERIES)) < DENSITY
        rows += [{"rate": rate, **measures(rng.random(truth.shape) < rate, truth)} for rate in GUESS_RATES]
    runs = pd.DataFrame(rows)

    figure, (ax,) = panels(1, 1, height=3.6, width=6)
    measure_bands(ax, runs, "rate")
    ax.set(xlabel="probability of guessing an edge", ylabel="score")
    legend_above(figure, ax)

    means = runs.groupby("rate").mean()
    largest = pd.DataFrame({"mean": [means.MCC.abs().max()], "one run": runs.MCC.abs().max()}, ["|MCC|"])
    return Outcome(figure, {"Mean scores": means.iloc[::10], "Farthest from zero at any rate": largest})
