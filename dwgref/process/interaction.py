"""Geweke's measures, from the prediction errors of a full model and of two reduced ones."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from dwgref.runtime.arguments import Names, as_list, position_of
from dwgref.runtime.arrays import Floats
from dwgref.runtime.wording import listing

Measure = Literal["log", "variance"]
_EXACT = 1e-12


@dataclass(frozen=True)
class Interaction:
    """How much two series, or two groups of them, tell about each other.

    Attributes
    ----------
    forward, backward
        What the source's past adds to predicting the target, and the reverse.
    instantaneous
        What each one's present adds to predicting the other, given the past of all.
    total
        Their sum (Prop. 2.1).
    """

    forward: float
    backward: float
    instantaneous: float

    @property
    def total(self) -> float:
        return self.forward + self.backward + self.instantaneous


def roles(
    names: pd.Index,
    source: Names,
    target: Names,
    given: Names | None,
    set_aside: Mapping[Hashable, str] | None = None,
) -> tuple[list[int], list[int], list[int]]:
    """The positions of the source, the target and what is conditioned on: all the rest by default."""
    x, y, z = (
        [position_of(name, names, set_aside=set_aside) for name in as_list(group)]
        for group in (source, target, given)
    )
    if not x or not y:
        raise ValueError("source and target must each name at least one series.")
    if repeated := [names[k] for k in set(x + y + z) if (x + y + z).count(k) > 1]:
        raise ValueError(f"{listing(repeated)} appears more than once among source, target and given.")
    return x, y, [k for k in range(len(names)) if k not in x + y] if given is None else z


def interaction(
    errors: Callable[[list[int]], Floats], x: list[int], y: list[int], z: list[int], measure: Measure
) -> Interaction:
    """`errors(series)` is the covariance of predicting those series from their own past alone."""
    if measure not in ("log", "variance"):
        raise ValueError(f"measure must be 'log' or 'variance', not {measure!r}.")
    a, b = slice(len(x)), slice(len(x), len(x) + len(y))
    full = errors(x + y + z)
    x_alone, y_alone = errors(x + z)[: len(x), : len(x)], errors(y + z)[: len(y), : len(y)]
    y_given_x = full[b, b] - full[b, a] @ np.linalg.pinv(full[a, a], hermitian=True) @ full[a, b]
    x_given_y = full[a, a] - full[a, b] @ np.linalg.pinv(full[b, b], hermitian=True) @ full[b, a]
    if measure == "variance":
        instantaneous = _drop(full[b, b], y_given_x) + _drop(full[a, a], x_given_y)
        return Interaction(_drop(y_alone, full[b, b]), _drop(x_alone, full[a, a]), instantaneous)
    exact = _log_ratio(y_alone, full[b, b]) == np.inf or _log_ratio(x_alone, full[a, a]) == np.inf
    instantaneous = 0.0 if exact else _log_ratio(full[b, b], y_given_x)  # no error is left to share
    return Interaction(_log_ratio(y_alone, full[b, b]), _log_ratio(x_alone, full[a, a]), instantaneous)


def _drop(before: Floats, after: Floats) -> float:
    drop = float(np.trace(before - after))
    return drop if drop > _EXACT * np.trace(before) else 0.0


def _log_ratio(before: Floats, after: Floats) -> float:
    """``log(det(before) / det(after))`` over the directions in which there was any error before."""
    scale = np.sqrt(np.where(before.diagonal() > 0, before.diagonal(), 1))
    values, vectors = np.linalg.eigh(before / np.outer(scale, scale))
    whiten = vectors[:, values > _EXACT] / np.sqrt(values[values > _EXACT]) / scale[:, None]
    left = np.linalg.eigvalsh(whiten.T @ after @ whiten)
    if (left < _EXACT).any():
        return np.inf
    ratio = float(-np.log(left).sum())
    return ratio if ratio > _EXACT else 0.0
