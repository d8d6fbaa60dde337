"""The poster's model selection: BIC on the refit, against cross-validation."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import dwgref

from .drawing import panels
from .plan import Outcome, Plan
from .systems import ORDER, draw

DENSITIES = (0.1, 0.5)  # the claim is for a sparse truth; the dense one shows whether that matters
RULES = {"bic": "BIC", "cv": "cross-validation"}

Example = tuple[str, dwgref.Network, dwgref.VARProcess]


def run(plan: Plan) -> Outcome:
    n_series, n_samples = plan.size(full=(50, 1000), quick=(10, 300))
    rows, examples = [], []
    for number, rng in plan.runs(30, "bic"):
        for density in DENSITIES:
            process, series = draw(n_series, density, n_samples, rng)
            for rule, name in RULES.items():
                network = dwgref.fit(series, ORDER, select=rule, terms=None)
                rows.append({"density": density, "rule": name, "run": number, **_errors(network, process)})
                if number == 0:
                    examples.append((f"{name}, density {density}", network, process))

    runs = pd.DataFrame(rows).set_index(["density", "rule", "run"])
    compared = runs[["edges", "wrong pairs", "coefficient error"]]
    bic_is_lower = compared.xs(RULES["bic"], level="rule") < compared.xs(RULES["cv"], level="rule")
    tables = {
        "Means over the runs": runs.groupby(["density", "rule"]).mean(),
        "Share of runs in which BIC's value is the lower": bic_is_lower.groupby("density").mean(),
    }
    return Outcome(_figure(examples), tables)


def _errors(network: dwgref.Network, process: dwgref.VARProcess) -> dict[str, float]:
    score = dwgref.score_graph(network, process)
    return {
        "true edges": score.true_positives + score.false_negatives,
        "edges": len(network.edges),
        "false": score.false_positives,
        "missed": score.false_negatives,
        "wrong pairs": score.false_positives + score.false_negatives,
        "MCC": score.mcc,
        "coefficient error": float(np.sum((network.coefs - process.coefs) ** 2) / np.sum(process.coefs**2)),
        "at grid end": network.selection.at_grid_end is not None,
    }


def _figure(examples: list[Example]) -> Figure:
    figure, axes = panels(len(DENSITIES), len(RULES), height=8.4)
    for ax, (title, network, process) in zip(axes, examples):
        dwgref.plots.pattern(network, process, ax)
        ax.set_title(title, pad=28)  # above the legend
    return figure
