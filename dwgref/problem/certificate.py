"""The duality gap: how far any coefficients can be from optimal, with rounding allowed for."""

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from dwgref.design.layouts import Filters, from_rows
from dwgref.design.residuals import Source, target_blocks
from dwgref.problem.dual_points import Dual
from dwgref.problem.problem import Problem
from dwgref.runtime.arguments import number_in
from dwgref.runtime.arrays import EPS, Floats

_NEGLIGIBLE = 1e-9  # an allowance for rounding that nobody would miss, if the gap is also far larger
_FAR = 1000
_SMALL_SHARE = 0.1  # an allowance below this share of a tolerance, or of a gap, does not decide it
_UNDERFLOW = 1e-300  # more than an objective can lose by it
_TINY_COEFFICIENT = 1e-20  # whose effect on the smallest data that are allowed may underflow when squared

_COLLINEAR = (
    "the regressors that carry no penalty are so nearly collinear that rounding error decides their fit. "
    "Leave out the redundant series, or penalise them"
)
_EXACT_FIT = (
    "the series are predicted almost exactly for their size, so rounding error hides what is left. "
    "Centre them if they have a large mean; if they are very smooth, take differences or fewer lags"
)
_PRECISION = "rounding error is too large beside tol or lambda. Raise them, or bring the series to one scale"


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
        One lambda or, if the penalty is a sum over targets, one for each.
    tol
        Given one, the rows are read only where they might bring the gap within it.

    Examples
    --------
    >>> certificate = certify(Problem.from_regression([[1.0]], [[1.0]]), 0.5, [[[0.5]]])
    >>> certificate.objective, certificate.gap < 1e-14
    (0.375, True)
    """
    lams, tol = _checked_lams(problem, lam), number_in("tol", tol, 0)
    filters = coefs if isinstance(coefs, Filters) else Filters.from_dense(problem.checked_coefs(coefs))
    forbidden = problem.penalty.forbidden_entries(problem.width)[:, filters.targets, filters.sources]
    if filters.values[forbidden.T].any() or not np.isfinite(filters.values).all():
        return Certificate(np.inf, np.inf)

    sources = problem.design.sources()
    quick = sharp = _bound(next(sources), problem, lams, filters, correct_above=np.inf)
    for source in () if quick.settles(tol) else sources:
        sharp = _bound(source, problem, lams, filters, correct_above=tol)
        if sharp.settles(tol):
            break
    shortfall = sharp.gap - tol
    sharpened = sharp is not quick and sharp.objective < np.inf  # an overflow is the coefficients' own fault
    down_to_rounding = sharpened and 0 < _SMALL_SHARE * shortfall <= quick.allowance
    if not sharp.collinear and quick.blur < _NEGLIGIBLE:
        down_to_rounding = down_to_rounding and not _frees_a_zero_column(problem)
    return Certificate(sharp.objective, sharp.gap, quick.cause() if down_to_rounding else None)


def _frees_a_zero_column(problem: Problem) -> bool:
    """The moments take such a column for a direction lost to rounding, though it holds no solver up."""
    sizes = from_rows(problem.moments.past_size[None], problem.width)
    return bool(((sizes == 0) & problem.penalty.free).any())


@dataclass(frozen=True)
class _Bound:
    """An objective and its relative gap.

    `allowance` is how much lower the gap might be but for rounding, and `blur` is the loss's own part of
    that. `collinear` says that the free groups' span could not be resolved.
    """

    objective: float
    gap: float
    allowance: float
    blur: float = 0.0
    collinear: bool = False

    def settles(self, tol: float) -> bool:
        """Whether it is within `tol`, or would be neither within it nor much lower without the allowance."""
        negligible = max(_SMALL_SHARE * tol, self.gap / _FAR) if tol else min(_NEGLIGIBLE, self.gap / _FAR)
        return self.gap <= tol or self.allowance <= min(negligible, self.gap - tol)

    def cause(self) -> str:
        if self.collinear and self.blur < _SMALL_SHARE:
            return _COLLINEAR
        return _EXACT_FIT if self.blur > _NEGLIGIBLE else _PRECISION


@np.errstate(over="ignore", invalid="ignore", divide="ignore")  # an infinite bound is still a bound
def _bound(source: Source, problem: Problem, lams: Floats, filters: Filters, correct_above: float) -> _Bound:
    totals = np.zeros(5)
    for targets in target_blocks(problem.design.shape, problem.penalty.separable):
        dual = Dual(source, problem.penalty.at(lams, targets), targets, filters.rows(targets))
        gaps = dual.gaps()
        if gaps.sum() > correct_above * dual.objectives.sum():
            gaps = np.fmin(gaps, dual.corrected_gaps(problem.design))
        by_target = dual.objectives, gaps, dual.least_gaps(), dual.loss_errors, dual.unresolved
        totals += [math.fsum(part) for part in by_target]
    objective, gap, least_gap, loss_error, n_unresolved = totals.tolist()

    gap += loss_error + 2 * EPS * objective  # the objective that is reported has been rounded too
    sizes = np.abs(filters.values)
    if gap == 0 and not ((sizes > 0) & (sizes < _TINY_COEFFICIENT)).any():
        return _Bound(0.0, 0.0, 0.0)
    if not 0 < objective < np.inf:
        return _Bound(np.inf if np.isnan(objective) else objective, 1.0, 1.0, blur=1.0)
    return _Bound(
        objective=objective,
        gap=float(np.fmin((gap + _UNDERFLOW) / objective * (1 + EPS * problem.n_series), 1)),
        allowance=abs(gap - least_gap) / objective,
        blur=loss_error / objective,
        collinear=n_unresolved > 0,
    )


def _checked_lams(problem: Problem, lam: float | Floats) -> Floats:
    if not np.ndim(lam):
        return np.array(number_in("lam", lam, 0))
    lams = np.asarray(lam, dtype=float)
    if lams.shape != (problem.n_series,) or not (np.isfinite(lams) & (lams >= 0)).all():
        raise ValueError(f"lam must be a finite number of at least 0, or {problem.n_series} of them.")
    return lams
