"""Each term of the gap, against its definition. Rounding errors are made large, so that their terms show."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

import dwgref
from dwgref import Problem
from dwgref.conformance import formulas
from dwgref.design import residuals
from dwgref.design.design import Design
from dwgref.design.layouts import to_rows
from dwgref.design.residuals import FromMoments
from dwgref.problem import certificate, dual_points

WEIGHTS = np.array([[0, 1, 2], [0.5, 1, np.inf], [0, 0, 1]])


class Vague(FromMoments):
    """Right to rounding, but it claims these errors in each mean square and each correlation."""

    def __init__(self, problem, square_error=0.0, correlation_error=0.0):
        super().__init__(problem.moments)
        self.errors = square_error, correlation_error

    def residuals(self, *arguments):
        found = super().residuals(*arguments)
        return replace(
            found,
            mean_square_error=np.full(found.mean_square.shape, self.errors[0]),
            correlation_error=np.full(found.correlation.shape, self.errors[1]),
        )


class Equation:
    """One target, from the rows. Coefficients and correlations are indexed [lag - 1, source]."""

    def __init__(self, problem, lam, coefs, target):
        self.Z, self.y, self.b = problem.past, problem.future[:, target], coefs[:, target]
        self.free, self.allowed = problem.weights[target] == 0, np.isfinite(problem.weights[target])
        self.penalised = self.allowed & ~self.free
        levels = lam * formulas.finite_weights(problem)[target]
        self.threshold, self.ridge = levels * (1 - problem.l2_ratio), levels * problem.l2_ratio
        self.penalty = self.threshold @ formulas.sizes(self.b) + self.ridge @ formulas.sizes(self.b) ** 2
        self.e = self.y - self.Z @ self.b.ravel()
        self.objective = np.mean(self.e**2) / 2 + self.penalty
        free_columns = self.columns(self.free)
        self.projected = self.e - free_columns @ np.linalg.lstsq(free_columns, self.e)[0]

    def columns(self, groups):
        return self.Z[:, np.tile(groups, len(self.b))]

    def correlation(self, theta):
        return (self.Z.T @ theta / len(theta)).reshape(self.b.shape)

    def repairs(self, pull):
        """The multiples of a point with that correlation that are tried, each with its conjugate."""
        norms, threshold, ridge = (
            a[self.penalised] for a in (formulas.sizes(pull), self.threshold, self.ridge)
        )
        yield 0, 0
        yield min([1, *(threshold[norms > 0] / norms[norms > 0])]), 0
        if ridge.all():
            yield 1, np.sum(np.maximum(norms - threshold, 0) ** 2 / (4 * ridge))

    def gap(self, theta):
        """The objective less the best value of the dual, along `theta`."""
        return self.objective - max(
            np.mean(s * theta * self.y - (s * theta) ** 2 / 2) - conjugate
            for s, conjugate in self.repairs(self.correlation(theta))
        )


def example(order, l2_ratio, weights, noise, lam=0.1):
    """A problem, and coefficients that are that far from its minimiser on the same groups."""
    rng = np.random.default_rng(0)
    x = rng.standard_normal((30, 3))
    x[1:] += 0.7 * np.roll(x[:-1], 1, axis=1)
    problem = Problem.from_series(x * [1, 2, 1.5], order, l2_ratio, weights=weights)
    best = dwgref.solve(problem, lam, tol=1e-12).coefs
    return problem, best + noise * rng.standard_normal(best.shape) * (best != 0)


def dual(source, problem, lam, coefs):
    return dual_points.Dual(source, problem.penalty.at(lam), slice(0, problem.n_series), to_rows(coefs))


@pytest.mark.parametrize("noise", [0.02, 3])
@pytest.mark.parametrize("l2_ratio", [0, 0.4, 1])
def test_the_gap_is_the_objective_less_the_dual_value(l2_ratio, noise):
    """At the dual point that the manual describes, with free and forbidden groups and a lambda per target."""
    problem, coefs = example(2, l2_ratio, WEIGHTS, noise)
    lams = np.array([0.1, 0.12, 0.08])
    equations = [Equation(problem, lam, coefs, target) for target, lam in enumerate(lams)]
    objective = sum(equation.objective for equation in equations)
    gap = sum(equation.gap(equation.projected) for equation in equations)
    found = dwgref.certify(problem, lams, coefs)
    assert (found.objective, found.gap) == pytest.approx((objective, gap / objective), rel=1e-9)
    assert found.cause is None


@pytest.mark.parametrize("noise", [0.02, 0.5])
@pytest.mark.parametrize("l2_ratio", [0, 0.4])
@pytest.mark.parametrize(("order", "weights"), [(2, None), (1, 1 - np.eye(3))])
def test_errors_are_taken_at_the_worst_corner_of_their_box(order, weights, l2_ratio, noise):
    """And at the best point of it for `least_gaps`. A free column's error spreads to the others by size."""
    (problem, coefs), square_error, error = example(order, l2_ratio, weights, noise), 0.01, 0.02
    found = dual(Vague(problem, square_error, error), problem, 0.1, coefs)
    sizes = problem.moments.past_size.reshape(3, order).T
    signs = np.array(list(itertools.product([-1, 1], repeat=3 * order))).reshape(-1, order, 3)
    np.testing.assert_allclose(found.loss_errors, square_error / 2)

    def gap(equation, pull, alignment, removed):
        left = np.mean(equation.e**2) + square_error - removed
        return min(
            (removed + (1 - s) ** 2 * left) / 2 + equation.penalty + conjugate - s * alignment
            for s, conjugate in equation.repairs(pull)
        )

    for target in range(3):
        equation = Equation(problem, 0.1, coefs, target)
        v, b = equation.correlation(equation.projected), equation.b * equation.penalised
        removed = np.mean((equation.e - equation.projected) ** 2)
        free_size = np.sqrt(np.mean(equation.columns(equation.free) ** 2, axis=0))
        unseen = np.sum(error / free_size)  # the length that may be left along the free column, if any
        corners = v + signs * (error + unseen * sizes)
        least_alignment = (corners * b).sum(axis=(1, 2)).min()
        worst = gap(equation, np.abs(corners).max(axis=0), least_alignment, (np.sqrt(removed) + unseen) ** 2)
        assert found.gaps()[target] == pytest.approx(worst, rel=1e-9)

        most_alignment = ((v + signs * error) * b).sum(axis=(1, 2)).max()
        best = gap(equation, np.clip(0, v - error, v + error), most_alignment, removed)
        assert found.least_gaps()[target] == pytest.approx(max(best, 0), rel=1e-9)


@pytest.mark.parametrize("emptied", [False, True])
@pytest.mark.parametrize("l2_ratio", [0, 0.4])
def test_the_corrected_point_puts_each_pull_on_its_threshold(l2_ratio, emptied):
    """Its gap is the definition's, but for Cauchy-Schwarz where an empty group's pull forces a shrinking."""
    lam, shrinks = 0.5, []
    problem, coefs = example(2, l2_ratio, WEIGHTS, 0.02, lam)
    if emptied:
        coefs[:, 0, 0] = coefs[:, 1, 1] = coefs[1, 0, 2] = 0  # a free group, a penalised one, and one lag
    found = dual(Vague(problem), problem, lam, coefs).corrected_gaps(problem.design)
    for target in range(3):
        equation = Equation(problem, lam, coefs, target)
        b, threshold, projected = equation.b, equation.threshold, equation.projected
        active = equation.free | b.any(axis=0)
        pull = equation.correlation(projected)[:, active]
        outward = pull + threshold[active] * (b / np.maximum(formulas.sizes(b), 1e-99))[:, active]
        on_the_ball = outward * np.minimum(1, threshold[active] / np.maximum(formulas.sizes(outward), 1e-99))
        wanted = on_the_ball + 2 * (equation.ridge * b)[:, active]
        correction = np.linalg.lstsq(equation.columns(active).T / len(projected), (pull - wanted).ravel())[0]
        theta, moved = projected - correction, np.sqrt(np.mean(correction**2))

        v, removed = equation.correlation(theta), np.mean((equation.e - projected) ** 2)
        bounds = []
        for s, conjugate in equation.repairs(v):
            cross_term = 2 * (1 - s) * moved * np.sqrt(np.mean(equation.e**2))
            distance = removed + (1 - s) ** 2 * np.mean(projected**2) + moved**2 + cross_term
            bounds.append(distance / 2 + equation.penalty + conjugate - s * np.vdot(v, b))
        assert found[target] == pytest.approx(min(*bounds, equation.objective), rel=1e-8)
        assert found[target] >= equation.gap(theta) - 1e-12
        if min(bounds) < equation.objective:
            shrinks.append(list(equation.repairs(v))[np.argmin(bounds)][0])
    assert l2_ratio or any(0 < s < 0.99 for s in shrinks)


def test_the_allowances_do_not_depend_on_signs(monkeypatch):
    """Negating the targets and the coefficients leaves the corrected gaps as they were."""
    problem, coefs = example(2, 0, WEIGHTS, 0.1)
    monkeypatch.setattr(residuals, "EPS", 1e-5)
    gaps = []
    for sign in (1, -1):
        signed = Problem.from_regression(problem.past, sign * problem.future, weights=WEIGHTS)
        gaps.append(dual(Vague(signed), signed, 0.1, sign * coefs).corrected_gaps(signed.design))
    np.testing.assert_allclose(*gaps, rtol=1e-12)


def orthogonal(least_squares, l2_ratio=0):
    """Z'Z/T = I, and those coefficients fit exactly."""
    Z = np.sqrt(least_squares[:, 0].size) * np.eye(least_squares[:, 0].size)
    return Problem.from_regression(Z, Z @ formulas.stacked(least_squares), l2_ratio)


@pytest.mark.parametrize("l2_ratio", [0, 1])
def test_at_a_minimiser_the_gap_is_the_count_of_roundings(monkeypatch, l2_ratio):
    """A norm of p terms is allowed p + 4 roundings, and a sum over k coefficients k more."""
    rounding, lam = 1e-7, 0.5
    monkeypatch.setattr(dual_points, "EPS", 2 * rounding)
    best = np.tile([[[2.0, 0]], [[-3.0, 0]], [[6.0, 0]]], (1, 2, 1))  # one group of norm 7 for each target
    problem = orthogonal(best * (1 + 2 * lam if l2_ratio else 1 + lam / 7), l2_ratio)
    in_norm, in_sum = 3 + 4, 3 + 4 + 3
    if l2_ratio:  # the alignment is twice the penalty, and the conjugate is a sum of squares over 2 groups
        penalty, count = lam * 49, in_sum + 2 * in_sum + (2 * in_norm + in_norm + 2 * 2)
    else:  # the penalty, the alignment, and the shrinking that the pull's norm calls for
        penalty, count = lam * 7, in_sum + in_sum + in_norm
    gaps = dual(Vague(problem), problem, lam, best).gaps()
    np.testing.assert_allclose(gaps, penalty * count * rounding, rtol=1e-4)


PAIR = orthogonal(np.eye(2)[None])  # twice (1 - b)^2 / 2 + |b| / 2, whose minimum is 3/8, at b = 1/2


def certify_pair(monkeypatch, gap, allowances, tol):
    """Certify a point with about that gap, from sources with these allowances. Also count those read."""
    sources = iter([Vague(PAIR, square_error=2 * 3 / 8 * allowance) for allowance in allowances])
    monkeypatch.setattr(Design, "sources", lambda design: sources)
    found = dwgref.certify(PAIR, 0.5, (0.5 + 3 / 4 * gap) * np.eye(2)[None], tol)
    return found, len(allowances) - len(list(sources))


def test_the_objectives_own_error_is_part_of_the_gap(monkeypatch):
    """The loss's error, two units for the objective's rounding, and one for each target in the sum."""
    monkeypatch.setattr(certificate, "EPS", 0.01)
    found, _ = certify_pair(monkeypatch, 0, [0.03], tol=0.5)
    assert found.gap == pytest.approx((0.03 + 2 * 0.01) * (1 + 2 * 0.01))


@pytest.mark.parametrize(
    ("tol", "gap", "harmless", "harmful"),
    [
        (1e-6, 1e-7, 8e-7, 1e-6),  # it decides whether the gap is within tol
        (1e-6, 9.8e-7, 1e-8, 5e-8),  # however small it is
        (1e-6, 1.2e-6, 9e-8, 1.1e-7),  # a tenth of tol
        (1e-6, 1e-2, 9e-6, 1.1e-5),  # a thousandth of a gap that is far above tol
        (0, 1e-2, 9e-10, 1.1e-9),  # without tol, 1e-9
        (0, 1e-7, 9e-11, 1.1e-10),  # or a thousandth of the gap, if that is less
    ],
)
def test_a_better_source_is_read_only_where_the_allowance_matters(monkeypatch, tol, gap, harmless, harmful):
    """The better one also gets the corrected point, whose gap here is the true excess, of second order."""
    found, n_read = certify_pair(monkeypatch, gap, [harmless, 0, 0], tol)
    assert (n_read, found.gap, found.cause) == (1, pytest.approx(gap + harmless, rel=0.02), None)
    found, n_read = certify_pair(monkeypatch, gap, [harmful, 0, 0], tol)
    assert n_read == 2 if found.gap <= tol else n_read > 1
    assert found.gap <= max(tol, 3 / 4 * gap**2 + 1e-14)


@pytest.mark.parametrize(
    ("tol", "gap", "allowances", "cause"),
    [
        (1e-6, 0, [1e-3, 1e-3], "predicted almost exactly"),
        (1e-12, 0, [1.1e-9, 1.1e-9], "predicted almost exactly"),
        (1e-12, 0, [9e-10, 9e-10], "beside tol or lambda"),
        (1e-6, 0, [1e-3, 5e-7], None),  # it is within tol after all
        (1e-6, 1e-4, [1e-3, 1e-5, 0], None),  # and here too, at the third source's corrected point
        (1e-6, 1.03e-6, [5e-8, 5e-8], None),  # it would miss tol without any rounding
        (1e-6, 0.1, [9e-4, 0], "predicted almost exactly"),  # the true excess is 0.0074
        (1e-6, 0.1, [6e-4, 0], None),
    ],
)
def test_rounding_is_blamed_for_a_tenth_of_the_shortfall_or_more(monkeypatch, tol, gap, allowances, cause):
    """The solvers work from the first source, so it is that one's allowance that counts."""
    found, _ = certify_pair(monkeypatch, gap, allowances, tol)
    assert found.cause is None if cause is None else cause in found.cause


@pytest.mark.parametrize(("noise", "cause"), [(1, "collinear"), (1e-7, "predicted almost exactly")])
def test_collinearity_is_blamed_unless_the_loss_itself_is_lost(noise, cause):
    """One target with two free columns that differ in their last digit is enough."""
    a, b = np.random.default_rng(0).standard_normal((2, 20))
    Z, Y = np.c_[a, a + 3e-16 * b], np.c_[a + noise * b, np.zeros(20)]
    problem = Problem.from_regression(Z, Y, weights=[[0, 0], [1, 1]])
    found = dwgref.certify(problem, 1, [[[1, 0], [0, 0]]], 1e-8)
    assert found.gap == 1
    assert cause in found.cause


@pytest.mark.parametrize(
    ("row", "objective", "gap"),
    [
        ([0, 0, 0], 0, 0),
        ([0, 0, 1e-30], np.inf, np.inf),
        ([np.nan, 0, 0], np.inf, np.inf),
        ([1e200, 0, 0], np.inf, 1),
        ([1e308, -1e308, 0], np.inf, 1),
        ([-1e-170, 0, 0], 0, 1),
    ],
)
def test_the_ends_of_the_range_prove_nothing_false(row, objective, gap):
    """With Y = 0 the minimum is 0. Outside the domain the gap is infinite; past overflow or underflow, 1."""
    problem = Problem.from_regression([[3, 3, 1]], [[0, 0, 0]], weights=[[1, 1, np.inf]] * 3)
    found = dwgref.certify(problem, 0, [[row, [0, 0, 0], [0, 0, 0]]])
    assert (found.objective, found.gap) == (objective, gap)
    assert found.cause is None or objective == 0


def test_a_zero_lag_in_an_exact_fit_is_no_underflow():
    """A coefficient that is exactly zero loses nothing when it is squared."""
    problem = Problem.from_regression([[1, 0], [0, 1]], [[0.5], [0]])
    assert dwgref.certify(problem, 0, [[[0.5]], [[0]]]) == dwgref.Certificate(0, 0)


class OutOfRange(Vague):
    """It gives this mean square, whatever the coefficients."""

    def __init__(self, mean_square):
        super().__init__(PAIR)
        self.mean_square = np.full(2, mean_square)

    def residuals(self, *arguments):
        return replace(super().residuals(*arguments), mean_square=self.mean_square)


def test_an_objective_near_underflow_is_not_trusted_to_its_last_digit(monkeypatch):
    """Any of its terms that was below the smallest normal number may have been lost."""
    monkeypatch.setattr(Design, "sources", lambda design: iter([OutOfRange(1e-303)]))
    found = dwgref.certify(PAIR, 0, np.eye(2)[None])
    assert found.gap * found.objective >= np.finfo(float).smallest_normal


def test_an_overflow_in_the_moments_alone_is_rounding(monkeypatch):
    """Huge terms that cancel can overflow there. The next source still gives the objective."""
    monkeypatch.setattr(Design, "sources", lambda design: iter([OutOfRange(np.inf), Vague(PAIR, 1e-3)]))
    found = dwgref.certify(PAIR, 0.5, np.eye(2)[None] / 2)
    assert found.objective == pytest.approx(2 * 3 / 8)
    assert "predicted almost exactly" in found.cause


@pytest.mark.parametrize(
    ("zero", "trouble", "cause"),
    [
        (True, None, None),
        (True, "total", "collinear"),
        (True, "mean", "Centre"),
        (False, "twin", "collinear"),
    ],
)
def test_a_free_zero_series_is_not_blamed_for_a_gap(zero, trouble, cause):
    """A solver gives up when rounding is blamed, so that takes some other trouble."""
    x = np.random.default_rng(0).standard_normal((40, 6))
    x[:, 0] *= not zero
    x[:, 5] *= zero  # and one that is not free excuses nothing
    x[:, 1] = {"total": x[:, 2] + x[:, 3], "twin": x[:, 2] + 1e-9 * x[:, 1]}.get(trouble, x[:, 1])
    x[:, 4] += 1e7 * (trouble == "mean")
    weights = np.ones((6, 6))
    weights[2, :4] = 0
    problem = Problem.from_series(x, 2, weights=weights)
    coefs = dwgref.refit(problem, np.tile((np.arange(6) != 1) | (trouble != "twin"), (6, 1)))
    coefs[0, 3, 3] += 0.1
    found = dwgref.certify(problem, 1e-3, coefs, tol=1e-8)
    assert found.gap > 1e-6
    assert found.cause is None if cause is None else cause in found.cause
