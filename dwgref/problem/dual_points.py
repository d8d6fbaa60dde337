"""Feasible dual points made from the residuals, and the gaps that they prove."""

from dataclasses import dataclass

import numpy as np

from dwgref.convex.norms import norm_subgradient
from dwgref.design.design import Design
from dwgref.design.layouts import from_rows, to_rows
from dwgref.design.least_squares import Span
from dwgref.design.residuals import FromMoments, Residuals, Source
from dwgref.penalties import Penalty
from dwgref.runtime.arrays import EPS, Floats


@dataclass(frozen=True, eq=False)
class _Point:
    """A vector that is orthogonal to the free groups, by its `correlation` with the rest, to within `error`.

    It is the residual less its projection on the free groups, which has mean square at most `removed`, and
    less a correction whose root mean square is at most `moved`.
    """

    correlation: Floats
    error: Floats
    removed: Floats
    moved: float | Floats = 0.0


class Dual:
    """The duality gaps of consecutive `targets`, each with its row of coefficients. Gaps are absolute."""

    def __init__(self, source: Source, penalty: Penalty, targets: slice, rows: Floats) -> None:
        self._source, self._penalty, self._targets, self._rows = source, penalty, targets, rows
        self._width = rows.shape[1] // penalty.free.shape[1]
        self._coefs = from_rows(rows, self._width)
        self._value = penalty.value(self._coefs)

        self._is_free = penalty.free_entries(self._width)
        self._free = Span(source, to_rows(self._is_free))
        self._residuals = self._projected = source.residuals(targets, rows)
        self._free_step = self._free.step(self._residuals.correlation)
        if self._is_free.any():
            self._projected = source.residuals(targets, rows, self._free_step)
        self._mean_square = self._residuals.mean_square + self._residuals.mean_square_error
        self._removed = np.minimum(self._free.reach(self._residuals) ** 2, self._mean_square)

        self.objectives = self._residuals.mean_square / 2 + self._value
        self.loss_errors = self._residuals.mean_square_error / 2
        self.unresolved = np.isinf(self._free.doubt)

    def gaps(self) -> Floats:
        """With every rounding error taken at its worst."""
        return self._gaps_at(self._exactly_orthogonal(self._projected))

    def least_gaps(self) -> Floats:
        """With the errors taken at their best. It is no bound, but shows how much they matter."""
        projected = self._projected
        removed = self._residuals.mean_square - projected.mean_square
        correlation, error = (
            self._penalised(projected.correlation),
            self._penalised(projected.correlation_error),
        )
        return self._gaps_at(_Point(correlation, -error, removed))

    def corrected_gaps(self, design: Design) -> Floats:
        """The same as `gaps`, after a step that brings the non-zero groups' pulls onto their thresholds.

        Shrinking costs as much as the worst pull is off, and where columns are large, merely rounding the
        coefficients puts it far off. This step costs only the square. Any step gives a true bound.
        """
        penalty, moments = self._penalty, FromMoments(design.moments)
        correlation = from_rows(self._projected.correlation, self._width)
        outward = correlation + penalty.threshold * norm_subgradient(self._coefs)
        on_the_ball = outward - penalty.group_prox(outward, penalty.threshold)
        wanted = on_the_ball + 2 * penalty.ridge * self._coefs
        active = Span(moments, to_rows(self._is_free | self._coefs.any(axis=0)))
        step = self._free_step + active.step(to_rows(correlation - wanted))

        corrected = self._source.residuals(self._targets, self._rows, step)
        moved = moments.length(step - self._free_step, np.abs(step))
        return self._gaps_at(self._exactly_orthogonal(corrected, moved))

    def _exactly_orthogonal(self, nearly: Residuals, moved: float | Floats = 0.0) -> _Point:
        """What remains of `nearly` in the free span moves a correlation by at most its length times the
        column's size.
        """
        error = nearly.correlation_error + np.outer(self._free.reach(nearly), self._source.sizes)
        return _Point(self._penalised(nearly.correlation), self._penalised(error), self._removed, moved)

    def _penalised(self, rows: Floats) -> Floats:
        return np.where(self._is_free, 0, from_rows(rows, self._width))

    def _gaps_at(self, point: _Point) -> Floats:
        """The sum of two Fenchel-Young gaps, the loss's and the penalty's."""
        penalty, coefs, sizes = self._penalty, self._coefs, np.abs(self._coefs)
        norm_rounding = EPS * (self._width + 4) / 2
        sum_rounding = norm_rounding + EPS * np.count_nonzero(self._rows, axis=1) / 2
        strongest_pull = np.maximum(np.abs(point.correlation) + point.error, 0)
        error = point.error + norm_rounding * strongest_pull
        least_alignment = (point.correlation * coefs - point.error * sizes).sum(axis=(0, 2))
        least_alignment -= sum_rounding * (strongest_pull * sizes).sum(axis=(0, 2))
        value = self._value * (1 + sum_rounding)

        def gap_at(shrink: float | Floats, conjugate: float | Floats) -> Floats:
            by_shrinking = (1 - shrink) ** 2 * (self._mean_square - point.removed)
            by_moving = point.moved * (point.moved + 2 * (1 - shrink) * np.sqrt(self._mean_square))
            loss_gap = (point.removed + by_shrinking + by_moving) / 2
            penalty_gap = value + conjugate - shrink * least_alignment
            return penalty.pooled(loss_gap + penalty_gap)  # tied targets must all take the same point

        at_zero = penalty.pooled(self._mean_square / 2 + value)  # the dual point 0 is always feasible
        feasible_shrink = 1 / np.maximum(penalty.dual_norm(point.correlation, error), 1)
        gaps = np.fmin(at_zero, gap_at(feasible_shrink, 0.0))
        if penalty.l2_ratio:
            conjugate = penalty.conjugate(point.correlation, error)
            conjugate *= 1 + norm_rounding + EPS * coefs.shape[2]
            gaps = np.fmin(gaps, gap_at(1.0, conjugate))
        return np.maximum(gaps, 0)
