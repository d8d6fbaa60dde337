"""From what a caller passes to a problem's design and penalty."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from dwgref.design.design import Design
from dwgref.design.lags import Lags
from dwgref.design.regressors import Groups
from dwgref.design.reshaped import InParts
from dwgref.graphs.labels import by_label
from dwgref.penalties import Penalty
from dwgref.penalties.names import as_penalty
from dwgref.runtime.arguments import number_in
from dwgref.runtime.arrays import Floats
from dwgref.runtime.memory import require_memory
from dwgref.runtime.wording import listing
from dwgref.series.panel import Panel
from dwgref.series.usage import require_rows

_LARGEST_VALUE = 1e120  # products of two values, and their rounding errors, must stay within range


def frozen(array: Floats) -> Floats:
    array = np.ascontiguousarray(array)
    array.flags.writeable = False
    return array


def lag_design(panel: Panel, order: int) -> Design:
    """The panel's own values, on the lag windows in which none is missing."""
    require_memory(len(panel.values), panel.n_series, order)
    _require_range(np.fmax(*np.abs(panel.extremes)), panel.names)
    values = np.array(panel.values, order="C")  # a copy, since the panel may be the caller's memory
    missing = np.isnan(values)
    values[missing] = 0
    history = panel.history_of(np.asarray(~missing.any(axis=1)))
    rows = np.flatnonzero(history >= order)
    if not len(rows):
        require_rows(panel, order, 1)
    return Design(Lags(values.__getitem__, panel.n_series, order), rows)


def regression_design(past: Any, future: Any) -> tuple[Design, pd.Index]:
    """The design of a given Z and Y, and the names of Y's columns."""
    z, y = _finite_table(_matched(past, future), "past"), _finite_table(future, "future")
    n = y.shape[1]
    if len(z) != len(y) or z.shape[1] % n:
        raise ValueError(f"past has shape {z.shape} and future {y.shape}; they must be T by np and T by n.")
    names = future.columns if isinstance(future, pd.DataFrame) else pd.RangeIndex(n)
    groups = [z[:, source::n] for source in range(n)]
    for matrix in (z, y):
        _require_range(np.abs(matrix).max(axis=0), names[np.arange(matrix.shape[1]) % n])
    return Design(Groups(groups, y), np.arange(len(y))), names


def weighted(
    penalty: str | Penalty | None,
    l2_ratio: float | None,
    weights: ArrayLike | None,
    penalize_own_lags: bool,
    design: Design,
    names: pd.Index | None,
) -> Penalty:
    """`penalty` with a weight for every pair. The arguments replace its own weights and ridge share."""
    penalty = as_penalty(penalty)
    shape, given = design.shape[1:], penalty.weights if weights is None else weights
    checked = np.array(by_label(given, names, "weights"), dtype=float)
    checked = checked if checked.ndim else np.full(shape, checked)
    if checked.shape != shape:
        raise ValueError(f"weights must have shape {shape}, as [target, source], not {checked.shape}.")
    if not (checked >= 0).all():
        target, source = np.argwhere(~(checked >= 0))[0]
        raise ValueError(f"weights[{target}, {source}] is {checked[target, source]}; it must be 0 or more.")
    if not penalize_own_lags:
        np.fill_diagonal(checked, 0)
    ratio = number_in("l2_ratio", penalty.l2_ratio if l2_ratio is None else l2_ratio, 0, 1)
    return replace(penalty, weights=frozen(checked), l2_ratio=ratio)


def suited(design: Design, penalty: Penalty, lengths: list[int]) -> tuple[Design, Penalty]:
    """The penalty as it is for data sets of these `lengths`, and the design with each of its parts."""
    order, n_series, _ = design.shape
    penalty = penalty.suited_to(n_series, order, lengths)
    if penalty.n_parts == 1:
        return design, penalty
    require_memory(len(design.rows), n_series, order, penalty.n_parts)
    reach = np.zeros((design.rows[-1] + 1, penalty.n_parts))
    reach[design.rows] = penalty.reach(len(design.rows))
    return replace(design, regressors=InParts(design.regressors, reach)), penalty


def _matched(past: Any, future: Any) -> Any:
    """`past` in the order of `future`'s labels, as far as it has the same ones."""
    if not (isinstance(past, pd.DataFrame) and isinstance(future, pd.DataFrame)) or not future.size:
        return past
    n = future.shape[1]
    lags = [past.iloc[:, first : first + n] for first in range(0, past.shape[1], n)]
    lags = [lag[future.columns] if _same_labels(lag.columns, future.columns) else lag for lag in lags]
    past = pd.concat(lags, axis=1) if lags else past
    return past.loc[future.index] if _same_labels(past.index, future.index) else past


def _same_labels(first: pd.Index, second: pd.Index) -> bool:
    return bool(first.is_unique and len(first) == len(second) and first.isin(second).all())


def _finite_table(table: Any, name: str) -> Floats:
    if np.iscomplexobj(table):
        raise ValueError(f"{name} holds complex numbers; it must be real.")
    try:
        values: Floats = np.atleast_1d(np.ma.filled(np.ma.asarray(table, dtype=float), np.nan))
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be a table of numbers: {error}") from None
    values = values[:, None] if values.ndim == 1 else values
    if values.ndim != 2 or not values.size:
        raise ValueError(
            f"{name} must have rows (time) and columns (series), but its shape is {values.shape}."
        )
    if not np.isfinite(values).all():
        row, column = np.argwhere(~np.isfinite(values))[0]
        label = list(getattr(table, "columns", range(values.shape[1])))[column]
        raise ValueError(
            f"Series {label!r} of {name} is {values[row, column]} in row {row}. It must be finite."
        )
    return values


def _require_range(largest: Floats, names: pd.Index) -> None:
    extreme = (largest > _LARGEST_VALUE) | ((largest > 0) & (largest < 1 / _LARGEST_VALUE))
    if extreme.any():
        raise ValueError(
            f"Series {listing(names[extreme].unique())} has a size above {_LARGEST_VALUE:g} or below "
            f"{1 / _LARGEST_VALUE:g}. Rescale it."
        )
