"""The DWGLASSO problem."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dwgref.problem.free_groups import entry_levels
from dwgref.runtime.arguments import number_in, whole_number
from dwgref.runtime.arrays import Bools, Floats, Ints
from dwgref.runtime.memory import require_memory
from dwgref.series.windows import Moments, lag_moments, lagged

Array = TypeVar("Array", bound=NDArray[Any])


@dataclass(frozen=True, eq=False)
class Problem:
    r"""An immutable instance of

    .. math:: \min_B \frac{\|Y - ZB\|_F^2}{2T}
              + \lambda \sum_{ij} w_{ij} \left(a \|B_{ij}\|^2 + (1 - a) \|B_{ij}\|\right)

    where :math:`B_{ij}` holds the lags from source j to target i. Nothing is centred or scaled.
    Build one with :meth:`from_series` or :meth:`from_regression`.

    Attributes
    ----------
    order
        The number of lags, p.
    l2_ratio
        The ridge share a: the thesis's alpha. glmnet's alpha runs the other way.
    weights
        ``weights[i, j]`` is for j -> i. Zero leaves the group free, and infinity forbids it.
    """

    order: int
    l2_ratio: float
    weights: Floats = field(repr=False)
    _regression: Callable[[], tuple[Floats, Floats]] = field(repr=False)
    _moments: Callable[[], Moments] = field(repr=False)

    @classmethod
    def from_series(
        cls,
        x: Any,
        order: int,
        l2_ratio: float = 0.0,
        penalize_own_lags: bool = True,
        weights: ArrayLike | None = None,
    ) -> "Problem":
        """The problem of predicting each row of `x` from the `order` rows before it.

        Parameters
        ----------
        x
            A table whose rows are time, or a list of them, which are never lagged across their joins.
        penalize_own_lags
            False frees the diagonal, as the poster does, whatever `weights` holds there.

        Examples
        --------
        >>> problem = Problem.from_series([1.0, 2.0, 1.0], order=1)
        >>> problem.past.ravel().tolist(), problem.future.ravel().tolist(), problem.lambda_max
        ([1.0, 2.0], [2.0, 1.0], 2.0)
        """
        order = whole_number("order", order)
        values, rows = _stack_trials(x, order)
        n = values.shape[1]
        require_memory(len(values), n, order)
        return cls(
            order,
            number_in("l2_ratio", l2_ratio, 0, 1),
            _checked_weights(weights, n, penalize_own_lags),
            partial(_windows, values, rows, order),
            partial(lag_moments, values.__getitem__, rows, order, n),
        )

    @classmethod
    def from_regression(
        cls,
        past: ArrayLike,
        future: ArrayLike,
        l2_ratio: float = 0.0,
        penalize_own_lags: bool = True,
        weights: ArrayLike | None = None,
    ) -> "Problem":
        """The problem for any Z (`past`, T by np, lag 1's columns first) and Y (`future`, T by n)."""
        z, y = _finite_table(past, "past"), _finite_table(future, "future")
        if len(z) != len(y) or z.shape[1] % y.shape[1]:
            raise ValueError(
                f"past has shape {z.shape} and future {y.shape}; they must be T by np and T by n."
            )
        return cls(
            z.shape[1] // y.shape[1],
            number_in("l2_ratio", l2_ratio, 0, 1),
            _checked_weights(weights, y.shape[1], penalize_own_lags),
            partial(tuple, (z, y)),  # type: ignore[arg-type]
            partial(_regression_moments, z, y),
        )

    @property
    def n_series(self) -> int:
        """n."""
        return len(self.weights)

    @cached_property
    def past(self) -> Floats:
        """Z, of shape ``(T, n * order)``, with lag 1's n columns first (3.6)."""
        return _frozen(self._regression()[0])

    @cached_property
    def future(self) -> Floats:
        """Y, of shape ``(T, n)``."""
        return _frozen(self._regression()[1])

    @cached_property
    def moments(self) -> Moments:
        """``Z'Z/T``, ``Y'Z/T`` and ``diag(Y'Y)/T``, on which the hand-written solvers work."""
        return self._moments()

    @cached_property
    def lambda_max(self) -> float:
        """The smallest lambda at which every penalised group is zero; infinite for pure ridge."""
        largest = float(entry_levels(self.moments.gram, self.moments.cross, self.weights).max())
        if self.l2_ratio == 1:
            return np.inf if largest else 0.0
        return largest / (1 - self.l2_ratio)

    def penalties(self, lam: float) -> tuple[Floats, Floats]:
        """Each group's factor on its norm (infinite if forbidden) and on its squared norm."""
        lam = number_in("lam", lam, 0)
        forbidden = np.isinf(self.weights)
        level = lam * np.where(forbidden, 0, self.weights)
        return np.where(forbidden, np.inf, level * (1 - self.l2_ratio)), level * self.l2_ratio

    def checked_support(self, support: ArrayLike) -> Bools:
        """`support` as booleans indexed [target, source], or an error if its shape is not the problem's."""
        checked = np.asarray(support, dtype=bool)
        if checked.shape != self.weights.shape:
            raise ValueError(f"support must have shape {self.weights.shape}, not {checked.shape}.")
        return checked


def _frozen(array: Array) -> Array:
    array.flags.writeable = False
    return array


def _windows(values: Floats, rows: Ints, order: int) -> tuple[Floats, Floats]:
    return lagged(values, rows, order), values[rows]


def _regression_moments(past: Floats, future: Floats) -> Moments:
    count, n = future.shape
    z = past.reshape(count, -1, n).transpose(0, 2, 1).reshape(count, -1)
    return Moments(z.T @ z / count, future.T @ z / count, (future**2).mean(axis=0), count)


def _finite_table(table: Any, name: str) -> Floats:
    if np.iscomplexobj(table):
        raise ValueError(f"{name} holds complex numbers; it must be real.")
    try:
        values: Floats = np.array(np.ma.filled(np.ma.asarray(table, dtype=float), np.nan), order="C", ndmin=1)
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
            f"Series {label!r} of {name} is {values[row, column]} in row {row}. "
            "A Problem needs finite numbers; dwgref.fit handles gaps."
        )
    return values


def _stack_trials(x: Any, order: int) -> tuple[Floats, Ints]:
    several = isinstance(x, list | tuple) and len(x) > 0 and np.ndim(x[0]) == 2
    trials = [_finite_table(t, f"trial {k}" if several else "x") for k, t in enumerate(x if several else [x])]
    for k, trial in enumerate(trials):
        name = f"Trial {k}" if several else "x"
        if trial.shape[1] != trials[0].shape[1]:
            raise ValueError(f"{name} has {trial.shape[1]} series, and trial 0 has {trials[0].shape[1]}.")
        if len(trial) <= order:
            raise ValueError(f"{name} has {len(trial)} rows, and order {order} needs at least {order + 1}.")
    rows = np.flatnonzero(np.concatenate([np.arange(len(trial)) >= order for trial in trials]))
    return (np.vstack(trials) if several else trials[0]), rows


def _checked_weights(weights: ArrayLike | None, n: int, penalize_own_lags: bool) -> Floats:
    checked = np.ones((n, n)) if weights is None else np.array(weights, dtype=float, order="C")
    if checked.shape != (n, n):
        raise ValueError(f"weights must have shape ({n}, {n}), as [target, source], not {checked.shape}.")
    if not (checked >= 0).all():
        target, source = np.argwhere(~(checked >= 0))[0]
        raise ValueError(f"weights[{target}, {source}] is {checked[target, source]}; it must be 0 or more.")
    if not penalize_own_lags:
        np.fill_diagonal(checked, 0)
    return _frozen(checked)
