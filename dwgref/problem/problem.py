"""The penalised regression: a design and a penalty."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Unpack

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from dwgref.design.design import Design
from dwgref.design.layouts import from_rows, to_rows
from dwgref.design.least_squares import fitted_blocks
from dwgref.design.moments import Moments
from dwgref.graphs.labels import by_label, graph_table, has_labels, present
from dwgref.penalties import Penalty
from dwgref.problem import inputs
from dwgref.runtime.arguments import number_in, whole_number
from dwgref.runtime.arrays import Bools, Floats
from dwgref.series.door import DataOptions, as_panel
from dwgref.series.usage import notes_at


@dataclass(frozen=True, eq=False)
class Problem:
    r"""An immutable instance of

    .. math:: \min_B \frac{\|Y - ZB\|_F^2}{2T}
              + \lambda \sum_{ij} w_{ij} \left(a \|B_{ij}\|^2 + (1 - a) \|B_{ij}\|\right)

    where :math:`B_{ij}` holds the lags from source j to target i. Nothing is centred or scaled.
    Build one with :meth:`from_series` or :meth:`from_regression`.

    Attributes
    ----------
    design
        Z and Y.
    penalty
        The sum that lambda multiplies: a :class:`~dwgref.penalties.Penalty`, DWGLASSO's unless given.
    names
        The series, by which a labelled graph is matched.
    notes
        What was done to the table, such as sorting it or leaving out the windows that a gap touches.
    """

    design: Design = field(repr=False)
    penalty: Penalty
    names: pd.Index | None = field(default=None, repr=False)
    notes: tuple[str, ...] = ()

    @classmethod
    def from_series(
        cls,
        x: Any,
        order: int,
        l2_ratio: float | None = None,
        penalize_own_lags: bool = True,
        weights: ArrayLike | None = None,
        *,
        penalty: str | Penalty | None = None,
        **options: Unpack[DataOptions],
    ) -> "Problem":
        """The problem of predicting each row of `x` from the `order` rows before it.

        Parameters
        ----------
        x, **options
            As for :func:`dwgref.fit`: rows are put in time order, trials are matched by name, and nothing
            is lagged across a gap or a join. But every value counts unless ``keep_glitches=False``, and
            rows are time unless ``transpose=True``.
        l2_ratio
            The ridge share, 0 unless given.
        penalize_own_lags
            False frees the diagonal, as the poster does, whatever `weights` holds there.
        weights
            An array indexed [target, source], or a labelled table with sources in rows.
        penalty
            One of :mod:`dwgref.penalties`, or its name: ``"dwglasso"``, ``"lasso"``, ``"sparse-group"``,
            ``"hierarchical"``, ``"joint"`` or ``"low-rank"``.

        Examples
        --------
        >>> problem = Problem.from_series([1.0, 2.0, 1.0], order=1)
        >>> problem.past.ravel().tolist(), problem.future.ravel().tolist(), problem.lambda_max
        ([1.0, 2.0], [2.0, 1.0], 2.0)
        """
        order = whole_number("order", order)
        if "exog" in options:
            raise ValueError("A Problem has no exog: it is exactly the formula. dwgref.fit takes it.")
        options.setdefault("keep_glitches", True)
        options.setdefault("transpose", False)
        panel = as_panel(x, None, **options)
        design = inputs.lag_design(panel, order)
        weighted = inputs.weighted(penalty, l2_ratio, weights, penalize_own_lags, design, panel.names)
        lengths = np.bincount(panel.trial[design.rows], minlength=len(panel.times)).tolist()
        return cls(*inputs.suited(design, weighted, lengths), panel.names, tuple(notes_at(panel, order)))

    @classmethod
    def from_regression(
        cls,
        past: ArrayLike,
        future: ArrayLike,
        l2_ratio: float | None = None,
        penalize_own_lags: bool = True,
        weights: ArrayLike | None = None,
        *,
        penalty: str | Penalty | None = None,
    ) -> "Problem":
        """The problem for any Z (`past`, T by np, lag 1's columns first) and Y (`future`, T by n)."""
        design, names = inputs.regression_design(past, future)
        weighted = inputs.weighted(penalty, l2_ratio, weights, penalize_own_lags, design, names)
        return cls(*inputs.suited(design, weighted, [len(design.rows)]), names)

    def with_penalty(self, *, l2_ratio: float | None = None, weights: ArrayLike | None = None) -> "Problem":
        """The same data with another `l2_ratio` or other `weights`. The moments are not formed again."""
        return replace(
            self, penalty=inputs.weighted(self.penalty, l2_ratio, weights, True, self.design, self.names)
        )

    @property
    def order(self) -> int:
        """The number of lags, p."""
        return self.design.regressors.undivided.width

    @property
    def width(self) -> int:
        """The length of `coefs`' axis 0: the order, times the number of the penalty's parts."""
        return self.design.regressors.width

    @property
    def n_series(self) -> int:
        """n."""
        return self.design.regressors.n_targets

    @property
    def l2_ratio(self) -> float:
        """The ridge share a, which is the thesis's alpha. glmnet's alpha runs the other way."""
        return self.penalty.l2_ratio

    @property
    def weights(self) -> Floats:
        """``weights[i, j]`` is for j -> i. Zero leaves the group free, and infinity forbids it."""
        return self.penalty.weights

    @property
    def past(self) -> Floats:
        """Z, of shape ``(T, n * order)``, with lag 1's n columns first (3.6)."""
        return self._matrices[0]

    @property
    def future(self) -> Floats:
        """Y, of shape ``(T, n)``."""
        return self._matrices[1]

    @property
    def moments(self) -> Moments:
        """``Z'Z/T``, ``Y'Z/T`` and ``diag(Y'Y)/T``, on which the hand-written solvers work."""
        return self.design.moments

    @cached_property
    def lambda_max(self) -> float:
        """The smallest lambda at which every penalised group is zero; infinite for pure ridge."""
        return float(self.entry_levels().max())

    def entry_levels(self, *, use_rows: bool = True) -> Floats:
        """Each target's own `lambda_max`. Without `use_rows`, as the moments alone show it."""
        levels, free = [], self.free_columns(1.0)
        for fitted in fitted_blocks(self.design, free, use_rows=use_rows, separable=self.penalty.separable):
            correlation = from_rows(np.where(free[fitted.targets], 0, fitted.correlation), self.width)
            levels.append(self.penalty.at(1.0, fitted.targets).dual_norm(correlation))
        return np.concatenate(levels)

    def free_columns(self, lam: float | Floats) -> Bools:
        """Which of the design's columns cost each target nothing at `lam`."""
        return to_rows(self.penalty.at(lam).free_entries(self.width))

    def penalties(self, lam: float) -> tuple[Floats, Floats]:
        """Each group's factor on its norm (infinite if forbidden) and on its squared norm."""
        penalty = self.penalty.at(number_in("lam", lam, 0))
        return np.where(penalty.forbidden, np.inf, penalty.threshold), penalty.ridge

    def checked_support(self, support: Any, *, own_lags: bool = True) -> Bools:
        """`support` as booleans indexed [target, source].

        A bare array is laid out that way already. A labelled graph, or anything with an `adjacency`, has
        sources in rows and is matched by name. If its diagonal is empty, as every `adjacency`'s is, it
        says nothing of own lags, so `own_lags` decides whether those that the problem allows are included.
        """
        graph = graph_table(support)
        checked = present(by_label(graph, self.names, "support"))
        if checked.shape != self.weights.shape:
            raise ValueError(f"support must have shape {self.weights.shape}, not {checked.shape}.")
        if own_lags and has_labels(graph) and not checked.diagonal().any():
            np.fill_diagonal(checked, ~self.penalty.forbidden.diagonal())
        return checked

    def checked_coefs(self, coefs: Any) -> Floats:
        """`coefs`, or those of a solution or a process, as floats; an error if their shape is wrong."""
        checked, shape = np.asarray(getattr(coefs, "coefs", coefs), dtype=float), self.design.shape
        if checked.shape != shape:
            raise ValueError(
                f"coefs must have shape {shape}, as [lag - 1, target, source], not {checked.shape}."
            )
        return checked

    @cached_property
    def _matrices(self) -> tuple[Floats, Floats]:
        design = replace(self.design, regressors=self.design.regressors.undivided)
        by_source, future = (np.vstack(blocks) for blocks in zip(*design.blocks()))
        by_lag = by_source.reshape(len(future), -1, self.order).swapaxes(1, 2).reshape(len(future), -1)
        return inputs.frozen(by_lag), inputs.frozen(future)


def loss_gradient(problem: Problem, coefs: ArrayLike) -> Floats:
    """The gradient ``Z'(ZB - Y)/T`` of the loss, shaped like `coefs`."""
    rows = to_rows(problem.checked_coefs(coefs))
    return from_rows(rows @ problem.moments.gram - problem.moments.cross, problem.width)
