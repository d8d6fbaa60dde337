r"""Problems whose minimiser is known exactly, because they are built from the optimality conditions.

Call :math:`c_j = Z_j' r / T` the pull of a residual r on source j's group. Coefficients B minimise the
problem with :math:`y = ZB + r` exactly when each group has

- :math:`c_j = (t_j + 2 s_j \|B_j\|) B_j / \|B_j\|` if it is not zero, and
- :math:`\|c_j\| \le t_j` if it is,

for its threshold :math:`t_j` and ridge factor :math:`s_j`. So r is chosen first, and B and y follow from it.
Nothing is solved, and it holds for any Z: singular, wide or in mixed units.
"""

from dataclasses import dataclass

import numpy as np
from scipy import optimize

from dwgref.conformance import formulas
from dwgref.problem.problem import Problem
from dwgref.runtime.arrays import Bools, Floats

_DEPENDENT = 1e-10  # a direction this short, among unit columns, is rounding error
_LEAST_EFFECT = 0.03  # of a target's strongest: every group on its threshold is a visible edge
_LEAST_EXCESS = 0.3  # of the threshold: a group that only enters beside others still gets a size


def plant(
    draft: Problem, lam: float, factors: Floats, margins: Floats, weak: float = 0
) -> tuple[Problem, Floats]:
    """A problem that differs from `draft` only in Y, and by little, with its exact minimiser at `lam`.

    Parameters
    ----------
    factors
        On each group's size. A small one leaves the group just above its threshold.
    margins
        Where one is positive the group is zero, and its pull stays below its threshold by that share.
    weak
        The free groups fit nothing along a direction whose singular value is under this share of the median.
    """
    Z, n, root_rows = formulas.regressors(draft), draft.n_series, np.sqrt(len(draft.past))
    basis, triangle = np.linalg.qr(Z / root_rows)  # only the part of Y in Z's span pulls on anything
    groups = triangle.reshape(len(triangle), draft.width, n)
    drafts = basis.T @ draft.future / root_rows
    weights = lam * formulas.finite_weights(draft)
    thresholds = np.where(np.isinf(draft.weights), np.inf, weights * (1 - draft.l2_ratio))
    ridges = weights * draft.l2_ratio

    coefs, planted = np.zeros((draft.width, n, n)), np.zeros_like(drafts)
    for i in range(n):
        target = _Target(groups, drafts[:, i], thresholds[i], ridges[i])
        coefs[:, i], planted[:, i] = target.plant(factors[i], margins[i], weak)
    future = draft.future + root_rows * basis @ (planted - drafts)
    return Problem.from_regression(draft.past, future, penalty=draft.penalty), coefs


@dataclass(frozen=True)
class _Target:
    """One equation, in orthonormal coordinates. `groups` is ``[coordinate, lag - 1, source]``."""

    groups: Floats
    draft: Floats
    thresholds: Floats
    ridges: Floats

    def plant(self, factors: Floats, margins: Floats, weak: float) -> tuple[Floats, Floats]:
        """Its coefficients, and the y that they are the minimiser for."""
        free = (self.thresholds == 0) & (self.ridges == 0)
        free_span, free_solver = _span_and_inverse(self.groups[:, :, free].reshape(len(self.draft), -1), weak)
        unexplained = _off(free_span, self.draft)
        factors = np.where((margins > 0) & (self.thresholds > 0), 0, factors)

        ridged_sizes = factors * self._sizes_alone(unexplained)
        ceilings = self.thresholds * (1 - margins) + 2 * self.ridges * ridged_sizes
        residual, held = self._walk(unexplained, np.where(free, np.inf, ceilings), free_span)
        pulls = self._pulls(residual)
        strengths = formulas.sizes(pulls)
        directions = pulls / np.where(strengths > 0, strengths, 1)

        if self.ridges.any():  # the pull decides the size
            excess = np.maximum(strengths - self.thresholds, 0)
            implied = excess / np.where(self.ridges > 0, 2 * self.ridges, np.inf)
            sizes = np.where(held, ridged_sizes, np.minimum(implied, ridged_sizes))
        else:  # any size will do, so take those that leave y nearest to the draft
            sizes = factors * self._nearest_sizes(directions, held, unexplained - residual, free_span)
        coefs = directions * sizes
        coefs[:, free] = (free_solver @ (self.draft - self._fitted(coefs))).reshape(len(coefs), -1)
        coefs[:, free] *= factors[free]
        return coefs, self._fitted(coefs) + residual

    def _walk(self, heading: Floats, ceilings: Floats, span: Floats) -> tuple[Floats, Bools]:
        """A residual whose pulls are within their `ceilings`, and the groups that it holds on theirs.

        It grows from zero towards `heading`. When a group's pull reaches its ceiling, the heading turns
        perpendicular to that group, which holds the pull there for the rest of the way.
        """
        residual, held, remaining = np.zeros_like(heading), np.zeros(len(ceilings), bool), 1.0
        while True:
            times = _times_to_reach(self._pulls(residual), self._pulls(heading), ceilings)
            times[held] = np.inf
            source = times.argmin()
            if times[source] >= remaining:
                return residual + remaining * heading, held
            residual = residual + times[source] * heading
            remaining -= times[source]
            held[source] = True
            span = np.hstack([span, _beyond(span, self.groups[:, :, source])])
            heading = _off(span, heading)

    def _sizes_alone(self, y: Floats) -> Floats:
        """About what each group's size would be, were it the only one."""
        thresholds = np.where(np.isinf(self.thresholds), 0, self.thresholds)
        excess = np.maximum(formulas.sizes(self._pulls(y)) - thresholds, _LEAST_EXCESS * thresholds)
        curvatures = (self.groups**2).sum(axis=0).mean(axis=0) + 2 * self.ridges
        return excess / np.where(curvatures > 0, curvatures, np.inf)

    def _nearest_sizes(self, directions: Floats, held: Bools, wanted: Floats, free_span: Floats) -> Floats:
        sizes = np.zeros(len(held))
        if held.any():
            effects = _off(free_span, (self.groups[:, :, held] * directions[:, held]).sum(axis=1))
            lengths = np.linalg.norm(effects, axis=0)
            unit = np.linalg.norm(wanted) or 1.0
            amounts, _ = optimize.nnls(effects / lengths, wanted / unit, maxiter=100 * len(lengths))
            sizes[held] = unit * np.maximum(amounts, _LEAST_EFFECT * min(amounts.max(), 1)) / lengths
        return sizes

    def _pulls(self, residual: Floats) -> Floats:
        return (residual @ self.groups.reshape(len(residual), -1)).reshape(self.groups.shape[1:])

    def _fitted(self, coefs: Floats) -> Floats:
        return self.groups.reshape(len(self.draft), -1) @ coefs.ravel()


@np.errstate(divide="ignore", invalid="ignore", over="ignore")
def _times_to_reach(pulls: Floats, rates: Floats, ceilings: Floats) -> Floats:
    """For each group, the t at which ``pulls + t * rates`` is as long as its ceiling, or infinity."""
    speed = (rates**2).sum(axis=0)
    outward = (pulls * rates).sum(axis=0)
    room = np.maximum(ceilings**2 - (pulls**2).sum(axis=0), 0)
    times = (np.sqrt(outward**2 + speed * room) - outward) / speed
    return np.where(np.isfinite(times), times, np.inf)


def _span_and_inverse(columns: Floats, weak: float) -> tuple[Floats, Floats]:
    """An orthonormal basis of `columns`, and their pseudo-inverse without its weak directions."""
    lengths = _lengths(columns)
    left, values, right = np.linalg.svd(columns / lengths, full_matrices=False)
    independent = values > _DEPENDENT
    strong = independent & (values > weak * np.median(values[independent]) if independent.any() else False)
    inverse = (right[strong].T / values[strong] / lengths[:, None]) @ left[:, strong].T
    return left[:, independent], inverse


def _beyond(span: Floats, columns: Floats) -> Floats:
    """An orthonormal basis of what `columns` add to `span`."""
    left, values, _ = np.linalg.svd(_off(span, columns / _lengths(columns)), full_matrices=False)
    return left[:, values > _DEPENDENT]


def _lengths(columns: Floats) -> Floats:
    lengths = np.linalg.norm(columns, axis=0)
    return np.where(lengths > 0, lengths, 1)


def _off(span: Floats, v: Floats) -> Floats:
    """`v` less its projection. A second pass removes what rounding left of the first."""
    for _ in range(2):
        v = v - span @ (span.T @ v)
    return v
