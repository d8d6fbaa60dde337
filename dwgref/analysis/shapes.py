"""The shape of one source's effect on one target."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from dwgref.analysis.model import Model
from dwgref.design.curves import N_VIEWS, NET, Curves, Piece
from dwgref.runtime.arrays import Floats
from dwgref.runtime.wording import option
from dwgref.series.logs import from_logs

_POINTS = 101


class _Setting(NamedTuple):
    """A series at one lag, and its standardised value or values."""

    source: int
    lag: int
    value: float | Floats


def shape_of(model: Model, source: int, target: int) -> pd.DataFrame:
    names, filters = model.names, model.filters
    if model.nonlinearity is None:
        raise ValueError(
            f"Only a fit with {option('nonlinear', True)} has shapes. This one's effects are in coefs."
        )
    if not filters.support()[target, source]:
        raise ValueError(f"The network has no edge {names[source]} -> {names[target]}.")
    curves, columns = model.nonlinearity.curves, {}
    views = {reading.view for piece in curves.pieces(target) for reading in piece if reading.source == source}
    extents = curves.shapes.extent[:, list(views or [NET]), source]
    grid = np.linspace(extents.min(), extents.max(), _POINTS)
    for lag, coef in enumerate(filters.dense()[:, target, source], start=1):
        pieces = [piece for piece in curves.pieces(target) if (source, lag) in [r[:2] for r in piece]]
        if not pieces and not coef:
            continue
        moved = _Setting(source, lag, np.r_[0, grid])
        for words, given in _conditions(pieces, moved, names).items():
            curved = _effects(curves, filters.order, [*given, moved])[:, target]
            columns[lag, words] = model.scale[target] * (coef * grid + curved[1:] - curved[0])

    values = model.nonlinearity.typical[source] + model.scale[source] * grid
    for log in model.adjustments.logs:
        values = from_logs(values, np.array(log.typical)) if log.series == source else values
    table = pd.DataFrame(columns, pd.Index(values, name=names[source]))
    return table.rename_axis(columns=["lag", "given"])


def _conditions(pieces: list[Piece], moved: _Setting, names: pd.Index) -> dict[str, list[_Setting]]:
    """Nothing, and then a low and a high value of whatever the `moved` series is multiplied by."""
    conditions: dict[str, list[_Setting]] = {"": []}
    for other, lag in sorted({reading[:2] for piece in pieces for reading in piece} - {moved[:2]}):
        for word, value in (("low", -1.0), ("high", 1.0)):
            conditions[f"{names[other]} {word} at lag {lag}"] = [_Setting(other, lag, value)]
    return conditions


def _effects(curves: Curves, order: int, settings: list[_Setting]) -> Floats:
    """For each value of the last of the `settings`, with all that is not set at zero."""
    count = np.size(settings[-1].value)
    windows = np.zeros((count, order, curves.n_series))
    for source, lag, value in settings:
        windows[:, order - lag, source] = value
    views = np.tile(windows.reshape(count * order, -1), (N_VIEWS, 1, 1))
    return curves.effects(views, order * np.arange(1, count + 1))
