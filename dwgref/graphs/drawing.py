"""The picture of a network."""

from collections.abc import Mapping
from typing import Any

import networkx
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.patches import FancyArrowPatch
from matplotlib.patheffects import withStroke

from dwgref.graphs import style
from dwgref.graphs.graph import Look
from dwgref.runtime.arguments import position_of, whole_number
from dwgref.runtime.arrays import Floats
from dwgref.runtime.wording import counted, listing

_RING = 24  # up to this many series go on a circle
_NAMED = 200


def figure_size(n_series: int) -> tuple[float, float]:
    """Inches enough for that many labels."""
    height = float(np.clip(4.5 + n_series / 18, 5, 10))
    return height + 2, height


def draw_graph(
    names: pd.Index,
    edges: pd.DataFrame,
    ax: Axes | None,
    positions: Any,
    shade: str,
    most: int | None,
    look: Look,
) -> Axes:
    """Draw `edges`, best supported first, among `names`; :meth:`Graph.plot` describes the options."""
    position_of(shade, style.shadings(edges), "shade")
    shown = edges.head(min(max(100, 2 * len(names)), 1000) if most is None else whole_number("most", most))
    title = f"{len(names):,} series, {counted(len(edges), look.noun)}"
    title += f" (the {len(shown):,} best supported are drawn)" if len(shown) < len(edges) else ""
    dashed = look.dashed[: len(shown)] or [False] * len(shown)
    title += f"\ndashed if {look.reason}" if any(dashed) else ""
    if positions is None and len(names) > 2 * _NAMED and len(shown):
        names = names[names.isin(shown.source) | names.isin(shown.target)]
    ax = style.axes(ax, figure_size(len(names)))
    ends = np.column_stack([names.get_indexer(shown.source), names.get_indexer(shown.target)])
    places = _layout(len(names), ends) if positions is None else _given(positions, names)
    ring = positions is None and len(names) <= _RING
    diameter = float(np.clip(40 / np.sqrt(len(names)), 3, 13))

    values = shown[shade].to_numpy()
    top, extend = style.colour_range(values, shade)
    for k in np.argsort(values):
        weight, thin = min(values[k] / top, 1.0), np.clip(6 / np.sqrt(len(shown)), 0.5, 1.3)
        arrow = FancyArrowPatch(
            places[ends[k, 0]], places[ends[k, 1]], arrowstyle="-|>" if look.directed else "-",
            connectionstyle="arc3,rad=0.12" if look.directed else "arc3",
            linestyle="--" if dashed[k] else "-",
            shrinkA=diameter / 2, shrinkB=diameter / 2 + 1, mutation_scale=thin * (9 + 6 * weight),
            linewidth=thin * (0.7 + 1.4 * weight), color=style.SHADES(weight), alpha=0.7 + 0.3 * weight,
            zorder=1,
        )  # fmt: skip
        arrow.set_in_layout(False)
        ax.add_artist(arrow)
    linked = np.isin(np.arange(len(names)), ends)
    colours = np.where(linked, style.ORANGE, "white")
    ax.scatter(
        places[:, 0], places[:, 1], s=diameter**2, c=colours, edgecolors="#333333", linewidths=0.6, zorder=4
    )
    if len(names) <= (_NAMED if positions is None else 60):
        size = float(np.clip((55 if positions is None else 35) / np.sqrt(len(names)), 6, 11))
        _name_nodes(ax, names, places, diameter, size, outward=ring)
    if ring:
        _make_room_for_labels(ax)
    if len(shown):
        bar = ScalarMappable(Normalize(0, top), style.SHADES)
        ax.figure.colorbar(bar, ax=ax, label=shade, shrink=0.45, aspect=25, extend=extend)
    ax.set_title(title)
    ax.set_aspect("equal", adjustable="datalim")
    if positions is None:
        ax.set_axis_off()
        ax.margins(0.04)
    elif isinstance(positions, pd.DataFrame):
        ax.set_xlabel(style.label(positions.columns[0]))
        ax.set_ylabel(style.label(positions.columns[1]))
    return ax


def _make_room_for_labels(ax: Axes) -> None:
    """Widen the view around the unit ring by the labels' own extent, which autoscaling ignores."""
    widest = max(text.get_window_extent().width for text in ax.texts) + 0.2 * ax.figure.dpi
    reach = 1 / max(0.3, 1 - 2 * widest / ax.bbox.width)
    ax.update_datalim([(-reach, -1.15), (reach, 1.15)])


def _given(positions: Any, names: pd.Index) -> Floats:
    if isinstance(positions, Mapping):
        positions = pd.DataFrame.from_dict(dict(positions), orient="index")
    if isinstance(positions, pd.DataFrame):
        if len(absent := names.difference(positions.index, sort=False)):
            raise ValueError(f"positions has no row labelled {listing(absent)}.")
        positions = positions.loc[names]
    if np.shape(positions) != (len(names), 2) or not np.isfinite(np.asarray(positions, dtype=float)).all():
        raise ValueError(f"positions must give two finite coordinates for each of the {len(names)} series.")
    return np.asarray(positions, dtype=float)


def _layout(n: int, ends: Any) -> Floats:
    """A ring for few series. Otherwise springs, with the unconnected series in rows underneath."""
    graph = networkx.Graph(ends.tolist())
    if n <= _RING or not len(ends):
        angles = np.pi / 2 - 2 * np.pi * np.arange(n) / n
        return np.column_stack([np.cos(angles), np.sin(angles)])
    # A hidden hub holds the separate parts together.
    parts = list(networkx.connected_components(graph))
    graph.add_edges_from((-1, min(part, key=graph.degree)) for part in parts if len(parts) > 1)
    lay_out = (
        networkx.kamada_kawai_layout
        if len(graph) <= 2 * _NAMED
        else lambda g: networkx.spring_layout(g, seed=0)
    )
    found = {node: place for node, place in lay_out(graph).items() if node >= 0}
    places, linked = np.zeros((n, 2)), list(found)
    places[linked] = _spread(np.array(list(found.values())))
    alone, across = np.setdiff1d(np.arange(n), linked), int(1.2 * np.sqrt(n))
    row, column = np.divmod(np.arange(len(alone)), across)
    places[alone] = np.column_stack([2 * (column + 0.5) / across - 1, -1.05 - (row + 1) / across])
    return places


def _spread(places: Floats) -> Floats:
    """Fit the points into a square, and push apart those whose labels would collide."""
    room = 1.25 / np.sqrt(len(places))
    for _ in range(40 if len(places) <= 2 * _NAMED else 1):
        places = 2 * (places - places.min(axis=0)) / np.maximum(np.ptp(places, axis=0), 1e-9) - 1
        offsets = places[:, None] - places
        distances = np.linalg.norm(offsets, axis=2, keepdims=True) + 1e-9
        places = places + 0.25 * (offsets / distances * np.maximum(room - distances, 0)).sum(axis=1)
    return places


def _name_nodes(
    ax: Axes, names: pd.Index, places: Floats, diameter: float, size: float, outward: bool
) -> None:
    font = style.font_for(names)
    clear = diameter / 2 + 2
    for name, place in zip(names, places):
        x, y = place if outward else (0, 1)
        ax.annotate(
            style.label(name), place, xytext=(clear * x, clear * y), textcoords="offset points",
            ha="center" if abs(x) < 0.1 else "left" if x > 0 else "right",
            va="center" if abs(y) < 0.7 else "bottom" if y > 0 else "top",
            fontsize=size, path_effects=[withStroke(linewidth=2, foreground="white")], zorder=3, **font,
        )  # fmt: skip
