"""The duality gap: how far any coefficients can be from optimal, with rounding allowed for."""

import math
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from dwgref.design.layouts import Filters, from_rows, to_rows
from dwgref.design.least_squares import Span
from dwgref.design.residuals import FromMoments, FromRows, Residuals, Source, target_blocks
from dwgref.penalties import Penalty
from dwgref.problem.problem import Problem
from dwgref.runtime.arguments import number_in
from dwgref.runtime.arrays import EPS, Floats

_NEGLIGIBLE = 1e-9  # an allowance for rounding that nobody would miss, if the gap is also far larger
_FAR = 1000
_SMALL_SHARE = 0.1  # an allowance below this share of a tolerance, or of a gap, does not decide it

_COLLINEAR = (
    "the regressors that carry no penalty are so nearly collinear that rounding error decides their fit. "
    "Leave out the redundant series, or penalise them"
)
_EXACT_FIT = (
    "the series are predicted almost exactly for their size, so rounding error hides what is left. "
    "Centre them if they have a large mean; if they are very smooth, take differences or fewer lags"
)
_PRECISION = "rounding error is as large as the gap. Raise tol, or bring the series to one scale"


@dataclass(frozen=True)
class Certificate:
    """An objective, and a bound on how much of it any other coefficients could save.

    Attributes
    ----------
    objective
        The value of the problem at the coefficients.
    gap
        The duality gap over the objective, with rounding allowed for: ``objective * (1 - gap)`` is at
        most the minimum. It is 1 where nothing can be proved, and infinite outside the domain.
    cause
        In words, why more iterations may not close the gap, where rounding error is in the way.
    """

    objective: float
    gap: float
    cause: str | None = field(default=None, repr=False)


def certify(
    problem: Problem, lam: float | Floats, coefs: ArrayLike | Filters, tol: float = 0.0
) -> Certificate:
    """The objective and relative duality gap of any `coefs`, indexed ``[lag - 1, target, source]``.

    The dual point is each target's residual, projected off the free groups and then either shrunk
    until it is feasible or, where a ridge term makes it feasible already, left as it is. It is computed
    from the moments and, where their rounding error would matter, again from the rows.

    Parameters
    ----------
    lam
        One lambda, or one for each target.
    tol
        A gap that is small enough. The rows are not read merely to prove a smaller one.

    Examples
    --------
    >>> certificate = certify(Problem.from_regression([[1.0]], [[1.0]]), 0.5, [[[0.5]]])
    >>> certificate.objective, certificate.gap < 1e-14
    (0.375, True)
    """
    lams, tol = _checked_lams(problem, lam), number_in("tol", tol, 0)
    coefs = coefs if isinstance(coefs, Filters) else problem.checked_coefs(coefs)
    if _outside_the_domain(problem, coefs):
        return Certificate(np.inf, np.inf)

    quick = _bound(FromMoments(problem.design), problem, lams, coefs)
    if quick.settles(tol):
        return Certificate(quick.objective, quick.gap)
    exact = _bound(FromRows(problem.design), problem, lams, coefs)
    shortfall = exact.gap - tol
    down_to_rounding = shortfall > 0 and quick.allowance >= _SMALL_SHARE * shortfall
    return Certificate(exact.objective, exact.gap, quick.cause() if down_to_rounding else None)


@dataclass(frozen=True)
class _Bound:
    """An objective and its relative gap.

    `allowance` is the part of the gap that is there for rounding, and `blur` that for the loss's alone.
    `collinear` says that the free groups' span could not be resolved.
    """

    objective: float
    gap: float
    allowance: float
    blur: float
    collinear: bool

    def settles(self, tol: float) -> bool:
        """Whether it is within `tol`, or would be neither within it nor much lower without the allowance."""
        negligible = max(_SMALL_SHARE * tol, min(_NEGLIGIBLE, self.gap / _FAR))
        return self.gap <= tol or self.allowance <= min(negligible, self.gap - tol)

    def cause(self) -> str:
        if self.collinear and self.blur < _SMALL_SHARE:
            return _COLLINEAR
        return _EXACT_FIT if self.blur > _NEGLIGIBLE else _PRECISION


@dataclass(frozen=True, eq=False)
class _DualPoint:
    """Residuals e, with what is left of them once they are projected off the free groups.

    `removed` bounds the mean square that the projection takes away. `correlation` is that of the rest
    with the penalised groups, to within `error`.
    """

    mean_square: Floats
    removed: Floats
    correlation: Floats
    error: Floats


@np.errstate(over="ignore", invalid="ignore", divide="ignore")  # an infinite bound is still a bound
def _bound(source: Source, problem: Problem, lams: Floats, coefs: Floats | Filters) -> _Bound:
    totals = np.zeros(5)
    for targets in target_blocks(problem.design):
        rows = coefs.rows(targets) if isinstance(coefs, Filters) else to_rows(coefs[:, targets])
        totals += _block_totals(source, problem.penalty.at(lams, targets), targets, rows)
    objective, gap, gap_as_computed, loss_error, n_collinear = totals.tolist()

    gap += loss_error + 2 * EPS * objective  # the objective that is reported has been rounded too
    if gap == 0:
        return _Bound(objective, 0.0, 0.0, 0.0, False)
    if not 0 < objective < np.inf:
        return _Bound(np.inf if np.isnan(objective) else objective, 1.0, 1.0, 1.0, False)
    return _Bound(
        objective=objective,
        gap=float(np.fmin(gap / objective * (1 + EPS * problem.n_series), 1)),
        allowance=(gap - gap_as_computed) / objective,
        blur=loss_error / objective,
        collinear=n_collinear > 0,
    )


def _block_totals(source: Source, penalty: Penalty, targets: slice, rows: Floats) -> list[float]:
    """Summed over the `targets`: the objective, the gap with and without rounding allowed for, the loss's
    rounding error, and the free spans that are unresolved.
    """
    span = Span(source, penalty.free)
    residuals = projected = source.residuals(targets, rows)
    if penalty.free.any():
        projected = source.residuals(targets, rows + span.step(residuals))
    dual = _dual_point(residuals, projected, span, source, penalty)
    as_computed = replace(dual, error=np.zeros(()), removed=residuals.mean_square - projected.mean_square)

    coefs = from_rows(rows, len(dual.correlation))
    value = penalty.value(coefs)
    by_target = [
        residuals.mean_square / 2 + value,
        _gaps(dual, penalty, coefs, value),
        _gaps(as_computed, penalty, coefs, value),
        residuals.mean_square_error / 2,
        np.isinf(span.doubt),
    ]
    return [math.fsum(part) for part in by_target]


def _dual_point(
    residuals: Residuals, projected: Residuals, span: Span, source: Source, penalty: Penalty
) -> _DualPoint:
    """`projected` is only nearly orthogonal to the free groups. What remains there could move any
    correlation by at most its length times that column's size.
    """
    width = len(source.sizes) // penalty.free.shape[1]
    mean_square = residuals.mean_square + residuals.mean_square_error
    error = projected.correlation_error + np.outer(span.reach(projected), source.sizes)
    return _DualPoint(
        mean_square=mean_square,
        removed=np.minimum(span.reach(residuals) ** 2, mean_square),
        correlation=np.where(penalty.free, 0, from_rows(projected.correlation, width)),
        error=np.where(penalty.free, 0, from_rows(error, width)),
    )


def _gaps(dual: _DualPoint, penalty: Penalty, coefs: Floats, value: Floats) -> Floats:
    """Each target's absolute gap: the sum of two Fenchel-Young gaps, the loss's and the penalty's."""
    norm_rounding = EPS * (len(coefs) + 4) / 2
    sum_rounding = norm_rounding + EPS * np.count_nonzero(coefs, axis=(0, 2)) / 2
    strongest_pull = (np.abs(dual.correlation) + dual.error) * (1 + norm_rounding)
    least_alignment = (dual.correlation * coefs - dual.error * np.abs(coefs)).sum(axis=(0, 2))
    least_alignment -= sum_rounding * (strongest_pull * np.abs(coefs)).sum(axis=(0, 2))
    value = value * (1 + sum_rounding)

    def gap_at(shrink: float | Floats, conjugate: float | Floats) -> Floats:
        loss_gap = (dual.removed + (1 - shrink) ** 2 * (dual.mean_square - dual.removed)) / 2
        penalty_gap = value + conjugate - shrink * least_alignment
        return loss_gap + penalty_gap

    at_zero = dual.mean_square / 2 + value  # the dual point 0 is always feasible
    feasible_shrink = 1 / np.maximum(penalty.dual_norm(strongest_pull), 1)
    gaps = np.fmin(at_zero, gap_at(feasible_shrink, 0.0))
    if penalty.l2_ratio:
        conjugate = penalty.conjugate(strongest_pull) * (1 + norm_rounding + EPS * coefs.shape[2])
        gaps = np.fmin(gaps, gap_at(1.0, conjugate))
    return np.maximum(gaps, 0)


def _checked_lams(problem: Problem, lam: float | Floats) -> Floats:
    if not np.ndim(lam):
        return np.array(number_in("lam", lam, 0))
    lams = np.asarray(lam, dtype=float)
    if lams.shape != (problem.n_series,) or not (np.isfinite(lams) & (lams >= 0)).all():
        raise ValueError(f"lam must be a finite number of at least 0, or {problem.n_series} of them.")
    return lams


def _outside_the_domain(problem: Problem, coefs: Floats | Filters) -> bool:
    filters = coefs if isinstance(coefs, Filters) else Filters.from_dense(coefs)
    forbidden = problem.penalty.forbidden[filters.targets, filters.sources]
    return bool(not np.isfinite(filters.values).all() or filters.values[forbidden].any())
