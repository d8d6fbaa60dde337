"""Figures. Each draws on `ax`, or on new axes, and returns them. For the graph, see ``Network.plot``."""

from collections.abc import Hashable, Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from dwgref.analysis.factors import Factors
from dwgref.analysis.network import Network
from dwgref.graphs import style
from dwgref.graphs.graph import Graph
from dwgref.graphs.metrics import aligned, roc_curve
from dwgref.runtime.arguments import position_of
from dwgref.solvers.solution import Solution

_FAINT_CURVE = 0.1
_MOST_CURVES = 6


def heatmap(graph: Graph, ax: Axes | None = None, *, values: str = "strength") -> Axes:
    """The adjacency matrix, with sources in rows.

    It shows each edge's ``"strength"``, or every pair's ``"score"`` or, for a network, ``"probability"``.
    """
    n, edges = len(graph.names), graph.edges
    position_of(values, style.shadings(edges), "kind of values")
    if values == "strength":
        matrix = np.full((n, n), np.nan)
        matrix[graph._sources, graph._targets] = graph._strengths
    else:
        of_pairs = (
            graph.probabilities if values == "probability" and isinstance(graph, Network) else graph.scores
        )
        matrix = np.where(np.eye(n), np.nan, of_pairs.to_numpy())
    ax, (top, extend) = _matrix_axes(ax, graph.names), style.colour_range(matrix, values)
    if not graph.directed:
        ax.set(xlabel="series", ylabel="series")
    colours = style.SHADES if values == "strength" else "Blues"
    image = ax.imshow(np.minimum(matrix, top), colours, Normalize(0, top), interpolation="nearest")
    ax.figure.colorbar(image, ax=ax, label=values, shrink=0.6, extend=extend)
    return ax


def pattern(found: Any, truth: Any, ax: Axes | None = None) -> Axes:
    """The estimated graph against the true one, as on the poster: edges found, false and missed."""
    adjacency = getattr(found, "adjacency", found)
    values, real = aligned(adjacency, truth)
    kinds = np.where(np.eye(len(real)), 0, (values != 0) + 2 * real)
    ax = _matrix_axes(ax, getattr(adjacency, "index", pd.RangeIndex(len(real))))
    colours = ["white", style.VERMILION, style.SKY, "#222222"]
    ax.imshow(kinds, ListedColormap(colours), Normalize(0, 3), interpolation="nearest")
    names = {3: "found", 1: "false", 2: "missed"}
    keys = [Patch(color=colours[k], label=f"{name} ({(kinds == k).sum():,})") for k, name in names.items()]
    ax.legend(
        handles=keys,
        loc="lower center",
        bbox_to_anchor=(0.5, 1),
        ncols=3,
        frameon=False,
        columnspacing=1,
        handlelength=1,
    )
    return ax


def coefficient_path(
    path: Sequence[Solution], ax: Axes | None = None, *, names: Sequence[Hashable] | None = None
) -> Axes:
    """The norm of each edge's coefficients along a :func:`dwgref.solve_path`, with the first six named."""
    ax, solutions = style.axes(ax, (7.5, 4.2)), sorted((s for s in path if s.lam > 0), key=lambda s: -s.lam)
    if not solutions:
        raise ValueError("The path has no positive lambda to draw.")
    n, lams = solutions[0].filters.n_series, np.array([solution.lam for solution in solutions])
    columns = [
        pd.Series(np.linalg.norm(s.filters.values, axis=1), s.filters.targets * n + s.filters.sources)
        for s in solutions
    ]
    norms = pd.concat(columns, axis=1).fillna(0.0)
    norms = norms[norms.index % (n + 1) != 0]  # own lags are no edge
    norms = norms.iloc[np.lexsort((-norms.max(axis=1), (norms > 0).to_numpy().argmax(axis=1)))]
    rest = norms.iloc[len(style.PALETTE) : 3000].to_numpy()
    ax.plot(
        lams,
        rest.T,
        color=style.GREY,
        linewidth=0.6,
        alpha=float(np.clip(5 / np.sqrt(len(rest) + 1), 0.12, 0.6)),
    )
    if names is not None and len(names) != n:
        raise ValueError(f"names must hold a name for each of the {n} series.")
    labels = [style.label(name) for name in (range(n) if names is None else names)]
    lines = [
        ax.plot(lams, row, **look, linewidth=2)[0]
        for row, look in zip(norms.to_numpy()[: len(style.PALETTE)], _looks())
    ]
    if lines:
        texts = [f"{labels[key % n]} → {labels[key // n]}" for key in norms.index[: len(lines)]]
        font = {"family": style.font_for(labels)["fontfamily"], "size": "small"}
        ax.legend(lines, texts, frameon=False, prop=font, loc="upper left", bbox_to_anchor=(1, 1))
    ax.set(xscale="log", xlabel="lambda", ylabel="norm of an edge's coefficients")
    ax.xaxis.set_inverted(True)
    return ax


def selection(network: Network, ax: Axes | None = None) -> Axes:
    """What the rule compared, with its choice marked: a criterion against lambda, or the ranked scores."""
    ax, curve = style.axes(ax), network.selection.curve
    if curve is None:
        _draw_ranked_scores(network, ax)
    else:
        _draw_criterion(network, curve, ax)
    ax.legend(framealpha=1, edgecolor="none")
    return ax


def _draw_criterion(network: Network, curve: pd.Series, ax: Axes) -> None:
    ax.plot(curve.index, curve, ".-", color=style.BLUE)
    if (lam := network.selection.lam) is not None:
        label = f"chosen: lambda = {lam:.3g}, {len(network.edges):,} edges"
        ax.axvline(lam, color=style.VERMILION, linestyle="--", label=label)
    ax.set(xscale="log" if curve.index.min() > 0 else "linear", xlabel="lambda", ylabel=curve.name)
    ax.xaxis.set_inverted(True)


def _draw_ranked_scores(network: Network, ax: Axes) -> None:
    others = ~np.eye(len(network.names), dtype=bool)
    scores, is_edge = network.scores.to_numpy()[others], network.adjacency.to_numpy()[others]
    ranked = np.argsort(-scores, kind="stable")[:100_000]
    ranks, size = np.arange(1, len(ranked) + 1), 5 if len(ranked) < 500 else 3
    for kind, colour, marker, name in (
        (True, style.BLUE, "o", "edges"),
        (False, style.GREY, "x", "other pairs"),
    ):
        at, label = is_edge[ranked] == kind, f"{name} ({(is_edge == kind).sum():,})"
        ax.plot(ranks[at], scores[ranked][at], marker, color=colour, markersize=size, label=label)
    if (threshold := network.selection.threshold) is not None:
        ax.axhline(threshold, color=style.VERMILION, linestyle="--", label=f"threshold {threshold:.3g}")
    ax.set(
        xscale="log" if len(ranks) else "linear",
        xlabel="pairs, best supported first",
        ylabel=network.selection.score_name,
    )
    ax.set_ylim(bottom=0)


def convergence(
    solutions: Solution | Sequence[Solution] | Mapping[str, Solution], ax: Axes | None = None
) -> Axes:
    """The duality gap against iterations, for solutions made with ``history=True``.

    A single ADMM run also shows its two residuals.
    """
    ax, looks = style.axes(ax), _looks()
    listed = [solutions] if isinstance(solutions, Solution) else solutions
    named = (
        list(listed.items())
        if isinstance(listed, Mapping)
        else [(solution.solver, solution) for solution in listed]
    )
    for name, solution in named:
        if (history := solution.history) is None:
            raise ValueError(f"The solution {name!r} has no history. Solve with history=True.")
        curves = {style.label(name): history.gap}
        if len(named) == 1 and history.primal_residual is not None and history.dual_residual is not None:
            curves = {
                "gap": history.gap,
                "primal residual": history.primal_residual,
                "dual residual": history.dual_residual,
            }
        for label, curve in curves.items():
            ax.plot(np.maximum(history.iteration, 1), np.maximum(curve, 1e-16), label=label, **next(looks))
    ax.set(
        xscale="log",
        yscale="log",
        xlabel="iteration",
        ylabel="relative duality gap" if len(ax.lines) == len(named) else "size",
    )
    ax.legend(frameon=False)
    return ax


def roc(estimates: Any, truth: Any, ax: Axes | None = None) -> Axes:
    """ROC curves of one estimate's scores, or of a list or a mapping of estimates, with their areas."""
    ax = style.axes(ax, (4.8, 4.6))
    if isinstance(estimates, list | tuple) and all(isinstance(estimate, Graph) for estimate in estimates):
        estimates = dict(enumerate(estimates, 1))
    named = estimates if isinstance(estimates, Mapping) else {"area": estimates}
    for (name, estimate), look in zip(named.items(), _looks()):
        curve = roc_curve(estimate, truth)
        ax.plot(
            curve.false_positive_rate,
            curve.true_positive_rate,
            label=f"{style.label(name)} ({curve.area:.3f})",
            **look,
        )
    ax.plot([0, 1], [0, 1], color=style.GREY, linewidth=0.6)
    ax.set(xlabel="false positive rate", ylabel="true positive rate", aspect="equal")
    ax.legend(frameon=False, loc="lower right")
    return ax


def forecast(
    network: Network,
    series: Hashable,
    steps: int,
    ax: Axes | None = None,
    *,
    level: float = 0.95,
    exog: Any = None,
) -> Axes:
    """One series' last values, and its forecast with an interval."""
    at, ax = position_of(series, network.names), style.axes(ax, (7, 3.4))
    interval, past = (
        network.forecast_interval(steps, level, exog),
        network.recent.iloc[-max(40, 4 * steps) :, at],
    )
    before, after = _plottable(past.index), _plottable(interval.mean.index)
    ax.plot(before, past, color="#222222", linewidth=1, label="observed")
    ax.plot(
        after, interval.mean.iloc[:, at], ".--" if steps < 15 else "--", color=style.BLUE, label="forecast"
    )
    bounds = interval.lower.iloc[:, at], interval.upper.iloc[:, at]
    look: dict[str, Any] = {"color": style.SKY, "alpha": 0.35, "label": f"{100 * level:g}% interval"}
    if steps > 1:
        ax.fill_between(after, *bounds, linewidth=0, **look)
    else:  # a band would have no width
        ax.vlines(after, *bounds, linewidth=6, **look)
    ax.set_xlabel(style.label(network.recent.index.name or "time"))
    ax.set_ylabel(style.label(network.names[at]), **style.font_for([series]))
    _mark_dates(ax, after)
    ax.legend(frameon=False, ncols=3, loc="lower left", bbox_to_anchor=(0, 1))
    return ax


def shape(network: Network, source: Hashable, target: Hashable, ax: Axes | None = None) -> Axes:
    """The :meth:`~dwgref.Network.shape` of an edge: what the source's values add to the target.

    Curves with less than a tenth of the largest one's range are left out.
    """
    table, ax = network.shape(source, target), style.axes(ax, (7, 4))
    ranges = table.max() - table.min()
    visible = ranges[ranges >= _FAINT_CURVE * ranges.max()].nlargest(_MOST_CURVES).index
    ax.axhline(0, color=style.GREY, linewidth=0.5)
    for (lag, given), look in zip(table.columns[table.columns.isin(visible)], _looks()):
        words = ", " + " ".join(map(style.label, given.rsplit(" ", 4))) if given else ""
        ax.plot(table.index, table[lag, given], label=f"lag {lag}{words}", **look)
    names = [network.names[position_of(name, network.names)] for name in (source, target)]
    font = style.font_for(network.names)
    ax.set_xlabel(style.label(names[0]), **font)
    ax.set_ylabel(f"effect on {style.label(names[1])}", **font)
    ax.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1), prop={"family": font["fontfamily"]})
    return ax


def factors(network: Network, ax: Axes | None = None) -> Axes:
    """The course of each hidden factor, one above the other. Trials are laid end to end."""
    courses = _found_factors(network).courses
    ax = style.axes(ax, (7, 1.4 + 0.8 * courses.shape[1]))
    in_trials = courses.index.nlevels > 1
    times = pd.RangeIndex(len(courses), name="row") if in_trials else _plottable(courses.index)
    baselines = -np.ptp(courses.to_numpy(), axis=0).max() * np.arange(courses.shape[1])
    for (_, course), baseline in zip(courses.items(), baselines):
        ax.axhline(baseline, color=style.GREY, linewidth=0.5)
        ax.plot(times, baseline + course.to_numpy(), color=style.BLUE, linewidth=0.8)
    ax.set_yticks(baselines, [f"factor {number}" for number in courses.columns])
    ax.set_xlabel(style.label(times.name or "time"))
    _mark_dates(ax, times)
    return ax


def loadings(network: Network, ax: Axes | None = None) -> Axes:
    """Each series' correlation with each hidden factor."""
    table = _found_factors(network).loadings
    n, count = table.shape
    ax = style.axes(ax, (float(np.clip(4 + n / 8, 5, 12)), 2.2 + 0.3 * count))
    image = ax.imshow(table.T, "RdBu_r", Normalize(-1, 1), aspect="auto", interpolation="nearest")
    ax.figure.colorbar(image, ax=ax, label="correlation", aspect=10)
    ax.set_yticks(range(count), [f"factor {number}" for number in table.columns])
    _name_ticks(ax, ax.xaxis, table.index, ax.bbox.width)
    ax.set_xlabel("series")
    return ax


def _found_factors(network: Network) -> Factors:
    if not len(network.factors):
        raise ValueError("The network has no hidden factors to draw.")
    return network.factors


def _mark_dates(ax: Axes, times: pd.Index) -> None:
    if isinstance(times, pd.DatetimeIndex):
        ax.xaxis.set_major_locator(locator := AutoDateLocator(times.tz))
        ax.xaxis.set_major_formatter(ConciseDateFormatter(locator, times.tz))


def _plottable(times: pd.Index) -> pd.Index:
    if isinstance(times, pd.PeriodIndex):
        return times.to_timestamp()
    return times.total_seconds() if isinstance(times, pd.TimedeltaIndex) else times


def _looks() -> Any:
    """Colours paired with dashes, so that neither has to tell the lines apart alone."""
    return (
        {"color": colour, "linestyle": dash}
        for colour, dash in zip(cycle(style.PALETTE), cycle(style.DASHES))
    )


def _matrix_axes(ax: Axes | None, names: pd.Index) -> Axes:
    side = float(np.clip(4 + len(names) / 12, 4.5, 9))
    ax = style.axes(ax, (1.15 * side, side))
    ax.spines[:].set_visible(True)
    for axis in (ax.xaxis, ax.yaxis):
        _name_ticks(ax, axis, names, min(ax.bbox.width, ax.bbox.height))
    ax.set(xlabel="target", ylabel="source")
    return ax


def _name_ticks(ax: Axes, axis: Axis, names: pd.Index, pixels: float) -> None:
    """As many of the `names` as fit along that many `pixels`."""
    if isinstance(names, pd.RangeIndex):
        axis.set_major_locator(MaxNLocator(integer=True, nbins="auto"))
        return
    room = int(pixels / ax.figure.dpi * 10)  # labels that fit at 6 points
    every = -(-len(names) // max(1, room))
    ticks, labels = np.arange(0, len(names), every), [style.label(name) for name in names[::every]]
    font = {"fontsize": float(np.clip(6 * room / len(ticks), 6, 10)), **style.font_for(names)}
    axis.set_ticks(ticks, labels, rotation=90 if axis is ax.xaxis else 0, **font)
