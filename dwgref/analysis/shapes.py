"""The shape of one source's effect on one target."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from dwgref.analysis.model import Model
from dwgref.design.curves import MEASURED, N_VIEWS, NET, Curves, Piece
from dwgref.runtime.arrays import Floats
from dwgref.runtime.wording import option
from dwgref.series.logs import from_logs

_POINTS = 101


class _Setting(NamedTuple):
    """A series at one lag, and its standardised value. That may be many, as [view, point]."""

    source: int
    lag: int
    value: float | Floats


def shape_of(model: Model, source: int, target: int) -> pd.DataFrame:
    """The sum of the effects of small moves in the source, from its mean to each value."""
    names, filters = model.names, model.filters
    if model.nonlinearity is None:
        raise ValueError(f"Only a fit with {option('nonlinear', True)} has shapes. See this one's coefs.")
    if not filters.support()[target, source]:
        raise ValueError(f"The network has no edge {names[source]} -> {names[target]}.")
    curves, columns = model.nonlinearity.curves, {}
    grid, starts, ends = _moves(curves, source, target)
    for lag, coef in enumerate(filters.dense()[:, target, source], start=1):
        pieces = [piece for piece in curves.pieces(target) if (source, lag) in [r[:2] for r in piece]]
        if not pieces and not coef:
            continue
        for words, given in _conditions(pieces, source, lag, names).items():
            before, after = (_effects(curves, [*given, _Setting(source, lag, at)]) for at in (starts, ends))
            effect = coef * grid + np.r_[0, (after - before)[:, target].cumsum()]
            columns[lag, words] = model.scale[target] * (effect - np.interp(0, grid, effect))

    values = model.nonlinearity.typical[source] + model.scale[source] * grid
    for log in model.adjustments.logs:
        values = from_logs(values, np.array(log.typical)) if log.series == source else values
    table = pd.DataFrame(columns, pd.Index(values, name=names[source]))
    return table.rename_axis(columns=["lag", "given"])


def _moves(curves: Curves, source: int, target: int) -> tuple[Floats, Floats, Floats]:
    """The source's usual values, and each view of it at the start and the end of every move between two.

    Where the source is high as measured, its terms are mostly high too, so its other views are less so.
    """
    shapes = curves.shapes
    used = {reading.view for piece in curves.pieces(target) for reading in piece if reading.source == source}
    extents = shapes.extent[:, list(used or [NET]), source]
    grid = np.linspace(extents.min(), extents.max(), _POINTS)
    shares = np.ones(N_VIEWS)
    if MEASURED in used:
        shares = np.minimum(shapes.spread[:, source] / shapes.spread[MEASURED, source], 1) ** 2
    middles, half_a_move = np.outer(shares, grid[:-1] + grid[1:]) / 2, (grid[1] - grid[0]) / 2
    return grid, middles - half_a_move, middles + half_a_move


def _conditions(pieces: list[Piece], source: int, lag: int, names: pd.Index) -> dict[str, list[_Setting]]:
    """Nothing, and then a low and a high value of whatever the `source` is multiplied by."""
    conditions: dict[str, list[_Setting]] = {"": []}
    for other, other_lag in sorted({reading[:2] for piece in pieces for reading in piece} - {(source, lag)}):
        for word, value in (("low", -1.0), ("high", 1.0)):
            conditions[f"{names[other]} {word} at lag {other_lag}"] = [_Setting(other, other_lag, value)]
    return conditions


def _effects(curves: Curves, settings: list[_Setting]) -> Floats:
    """At each point of the `settings`, with all that is not set at zero."""
    count, depth = _POINTS - 1, max(curves.depth, *(setting.lag for setting in settings))
    windows = np.zeros((N_VIEWS, count, depth, curves.n_series))
    for source, lag, value in settings:
        windows[:, :, depth - lag, source] = value
    return curves.effects(windows.reshape(N_VIEWS, count * depth, -1), depth * np.arange(1, count + 1))
