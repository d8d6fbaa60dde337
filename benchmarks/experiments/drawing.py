"""The look that the figures share."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dwgref.graphs import style
from dwgref.graphs.metrics import ROC

from .systems import MEASURES

# Curves from different runs can only be averaged at common points; most happens near zero.
FALSE_POSITIVE_RATES = np.linspace(0, 1, 101) ** 2


def panels(
    rows: int, columns: int, height: float, width: float = 8, **options: Any
) -> tuple[Figure, list[Axes]]:
    """A figure that needs no display, and its axes row by row."""
    figure = Figure(figsize=(width, height), layout="constrained")
    return figure, [style.axes(ax) for ax in figure.subplots(rows, columns, squeeze=False, **options).flat]


def band(ax: Axes, runs: pd.DataFrame, x: str, y: str, look: int = 0, label: str | None = None) -> None:
    """The mean of `y` over runs against `x`, shaded from its 10th to its 90th percentile."""
    values, colour = runs.groupby(x)[y], style.PALETTE[look]
    mean = values.mean()
    ax.plot(mean.index, mean, color=colour, linestyle=style.DASHES[look], label=label or y)
    ax.fill_between(mean.index, values.quantile(0.1), values.quantile(0.9), color=colour, alpha=0.2, lw=0)


def measure_bands(ax: Axes, runs: pd.DataFrame, x: str) -> None:
    """The four scores of a graph, in the same colours in every figure."""
    for look, measure in enumerate(MEASURES.values()):
        band(ax, runs, x, measure, look)
    ax.set_ylim(-0.08, 1.04)


def legend_above(figure: Figure, ax: Axes) -> None:
    """One legend for all panels, from the lines of `ax`."""
    handles, labels = ax.get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside upper center", ncols=len(labels), frameon=False)


def roc_points(curve: ROC) -> pd.DataFrame:
    """An ROC curve at the common false positive rates."""
    true_rates = np.interp(FALSE_POSITIVE_RATES, curve.false_positive_rate, curve.true_positive_rate)
    return pd.DataFrame({"false": FALSE_POSITIVE_RATES, "true": true_rates})


def roc_axes(ax: Axes) -> None:
    """The labels of an ROC plot, and the line of a random guess."""
    ax.plot(FALSE_POSITIVE_RATES, FALSE_POSITIVE_RATES, color=style.GREY, linewidth=0.6)
    ax.set(xlabel="false positive rate", ylabel="true positive rate")
