"""The certificate against 100-digit arithmetic, on problems that double precision can barely hold."""

import warnings
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

import dwgref
from dwgref import Problem, VARProcess
from dwgref.design.accurate import accurate_product
from verification.extended import objective_and_better
from verification.strategies import generators


def ordinary(rng, rows, n):
    x = rng.standard_normal((rows, n))
    x[1:] += 0.7 * np.roll(x[:-1], 1, axis=1)
    return x


def near_twins(x, hardness, rng):
    return np.c_[x[:, :-1], x[:, 0] + x[:, -1] / hardness]


def near_total(x, hardness, rng):
    return np.c_[x[:, :-1], x[:, :-1].sum(axis=1) / 3 + x[:, -1] / hardness]


def uncentred(x, hardness, rng):
    return x + hardness * rng.uniform(0.5, 2, x.shape[1])


def smooth(x, hardness, rng):
    return np.sin(np.arange(len(x))[:, None] * rng.uniform(0.05, 0.5, x.shape[1])) + x / hardness


def mixed_units(x, hardness, rng):
    return x * np.geomspace(1, hardness, x.shape[1])


def spike_at_the_end(x, hardness, rng):
    """It is a target and never a regressor, but it passes through the sums that make the moments."""
    return np.vstack([x[:-1], hardness * x[-1]])


def exact_copy(x, hardness, rng):
    return np.c_[x[:, :-1], rng.choice([1, -1, 4]) * x[:, 0]]


KINDS = [near_twins, near_total, uncentred, smooth, mixed_units, spike_at_the_end, exact_copy]


def solved(problem, lam, solver, **options):
    with warnings.catch_warnings(action="ignore", category=dwgref.ConvergenceWarning):
        return dwgref.solve(problem, lam, solver, **options)


def assert_honest(problem, lam, coefs, *certificates):
    objective, lower = objective_and_better(problem, lam, coefs)
    for certificate in certificates:
        assert certificate.gap * objective >= objective - lower
        assert certificate.objective * (1 - certificate.gap) <= lower * (1 + 2**-52)


@pytest.mark.parametrize("kind", KINDS)
@given(generators, st.sampled_from([0, 2, 4, 5, 6, 7, 8, 10, 13, 16]))
def test_gap_bounds_the_excess_at_any_condition(kind, rng, digits):
    """With no slack at all, for condition numbers of Z up to 1e16, and so of its Gram matrix up to 1e32."""
    n, order = [(3, 1), (2, 2), (2, 1), (2, 3)][rng.integers(4)]
    scale = rng.choice([1, 1, 1e-90, 1e80])
    x = scale * kind(ordinary(rng, order + rng.choice([3, 12, 40, 130]), n), 10.0**digits, rng)
    weights = rng.choice([0, 1e-6, 1, 1, 1, np.inf], (n, n)) if rng.random() < 0.4 else None
    problem = Problem.from_series(x, order, rng.choice([0, 0, 0.3, 1]), rng.random() < 0.5, weights)
    lam = scale**2 * rng.choice([0, 1e-12, 1e-6, 1e-3, 0.1])
    solution = solved(
        problem, lam, rng.choice(["coordinate", "admm"]), tol=rng.choice([1e-8, 1e-15]), max_iter=60
    )
    assert_honest(problem, lam, solution.coefs, solution, dwgref.certify(problem, lam, solution.coefs))


@given(generators, st.sampled_from([1, 7, 300]))
def test_the_accurate_product_is_within_its_bound(rng, length):
    """Against exact fractions, on a sum that cancels; and the bound is far below plain rounding."""
    left, right = rng.standard_normal((2, length)), rng.standard_normal((length, 2))
    left, right = np.hstack([left, -left * (1 + 1e-13)]), np.vstack([right, right])
    large, small, error = accurate_product(left, right)
    for i, j in np.ndindex(2, 2):
        exact = sum(Fraction(a) * Fraction(b) for a, b in zip(left[i], right[:, j]))
        assert abs(Fraction(large[i, j]) + Fraction(small[i, j]) - exact) <= error[i, j]
    assert (error < 1e-18 * np.outer(np.linalg.norm(left, axis=1), np.linalg.norm(right, axis=0))).all()


@pytest.mark.parametrize("solver", ["coordinate", "admm"])
@pytest.mark.parametrize(
    ("kind", "hardness"), [(near_twins, 1e4), (near_twins, 1e8), (uncentred, 1e7), (exact_copy, 1)]
)
def test_least_squares_is_finished_from_the_rows(kind, hardness, solver):
    """Where the moments lose a direction that carries no penalty, the rows still give it, and prove it."""
    rng = np.random.default_rng(0)
    problem = Problem.from_series(kind(ordinary(rng, 60, 3), hardness, rng), 2)
    solution = dwgref.solve(problem, 0, solver)
    objective, lower = objective_and_better(problem, 0, solution.coefs)
    assert 1 - lower / objective <= solution.gap <= 1e-8


@pytest.mark.parametrize("solver", ["coordinate", "admm", "subgradient"])
@pytest.mark.parametrize(
    ("kind", "hardness", "lam", "cause"),
    [
        (uncentred, 1e8, 0.05, "Centre them"),
        (near_twins, 1e16, 0, "collinear"),
        (uncentred, 1, 1e-30, "beside tol or lambda"),
    ],
)
def test_what_cannot_be_resolved_is_unconverged_and_says_why(kind, hardness, lam, cause, solver):
    """The warning names the cause, and no solver grinds on to its limit."""
    rng = np.random.default_rng(0)
    problem = Problem.from_series(kind(ordinary(rng, 60, 3), hardness, rng), 2)
    with pytest.warns(dwgref.ConvergenceWarning, match=cause):
        solution = dwgref.solve(problem, lam, solver)
    assert not solution.converged
    assert solution.iterations < 5000
    assert_honest(problem, lam, solution.coefs, solution)


def test_a_path_owns_up_too():
    """Its gaps are `certify`'s, and not the kernel's own."""
    rng = np.random.default_rng(0)
    problem = Problem.from_series(uncentred(ordinary(rng, 40, 2), 1e7, rng), 2)
    with pytest.warns(dwgref.ConvergenceWarning, match="2 points.*Centre them"):
        path = dwgref.solve_path(problem, [0.1, 0.001])
    for solution, gap in zip(path, path.gaps, strict=True):
        assert gap == solution.gap > 1e-6
        assert_honest(problem, solution.lam, solution.coefs, solution)


def test_an_exact_fit_is_certified_only_if_it_is_exact():
    """There is no floor under the objective: a tiny one can still be all excess."""
    problem = Problem.from_regression([[1.0], [2.0]], [[0.5], [1.0]])
    assert dwgref.certify(problem, 0, [[[0.5]]]) == dwgref.Certificate(0, 0)
    assert dwgref.certify(problem, 0, [[[0.5 + 1e-12]]]).gap == 1


@pytest.mark.parametrize("own", [True, False])
@pytest.mark.parametrize("scale", [1e-100, 1e-85, 1e80, 1e100])
def test_every_stated_scale_gives_the_same_answer(scale, own):
    """Lambda_max, the solution and its certificate, from 1e-100 to 1e100."""
    x = ordinary(np.random.default_rng(0), 100, 3)
    plain, scaled = (Problem.from_series(k * x, 2, 0.2, own) for k in (1, scale))
    assert scaled.lambda_max / scale / scale == pytest.approx(plain.lambda_max, rel=1e-12)
    expected = dwgref.solve(plain, plain.lambda_max / 5, tol=1e-12).coefs
    for solver in ("coordinate", "admm"):
        np.testing.assert_allclose(
            dwgref.solve(scaled, scaled.lambda_max / 5, solver).coefs, expected, atol=1e-4
        )
    with pytest.raises(ValueError, match="Rescale"):
        Problem.from_series(x * scale**2, 2)


def test_lambda_max_and_the_refit_survive_a_large_offset():
    """Both are least squares, here against the singular value decomposition of the rows."""
    problem = Problem.from_series(
        ordinary(np.random.default_rng(0), 200, 2) + 1e7, 2, penalize_own_lags=False
    )
    Z, Y = problem.past, problem.future
    full = dwgref.problem.from_standard(np.linalg.lstsq(Z, Y)[0])
    np.testing.assert_allclose(dwgref.refit(problem, np.ones((2, 2))), full, atol=1e-6)
    pulls = []
    for target in range(2):
        own, others = Z[:, target::2], np.c_[Z[:, 1 - target :: 2], Y[:, target]]
        left = others - own @ np.linalg.lstsq(own, others)[0]
        pulls.append(np.linalg.norm(left[:, :2].T @ left[:, 2]) / len(Y))
    assert problem.lambda_max == pytest.approx(max(pulls), rel=1e-6)


def test_fit_reports_the_gap_that_certify_gives():
    """Redone on the standardised series, at a tolerance loose enough for the gap to be seen."""
    x = (
        VARProcess.random(12, 2, 0.3, noise_cov=0.8 + 0.2 * np.eye(12), seed=0)
        .simulate(200, seed=0)
        .to_numpy()
    )
    network = dwgref.fit(x, 2, lam=0.01, terms=None, tol=1e-3)
    raw = Problem.from_series((x - x.mean(axis=0)) / x.std(axis=0), 2)
    Z, Y = raw.past - raw.past.mean(axis=0), raw.future - raw.future.mean(axis=0)
    problem = Problem.from_regression(Z, Y, penalize_own_lags=False)
    approach = problem.lambda_max * np.geomspace(1, 1e-3, 80)[::4]
    coefs = dwgref.solve_path(problem, [*approach[approach > 0.01], 0.01], 1e-3)[-1].coefs
    assert network.selection.gap == pytest.approx(dwgref.certify(problem, 0.01, coefs).gap, rel=1e-2)
    assert network.selection.gap > 1e-5


def test_fit_says_when_rounding_keeps_it_from_its_tolerance():
    """A narrow band leaves too little to predict. The graph comes with its true gap, and the cause."""
    noise = np.random.default_rng(0).standard_normal((1500, 4))
    x = signal.sosfiltfilt(signal.butter(6, [0.02, 0.1], "band", output="sos"), noise, axis=0)
    network = dwgref.fit(x, 8, "intensity", terms=None)
    assert network.selection.gap > 1e-9
    assert network.selection.cause in " ".join(network.summary().split())
    assert dwgref.fit(noise, 8, "intensity", terms=None).selection.cause is None


@pytest.mark.parametrize(
    ("kind", "hardness", "lam", "tol"),
    [(uncentred, 1e3, 1e-3, 1e-8), (uncentred, 100, 0.05, 1e-12), (mixed_units, 1e5, 1e-3, 1e-8)],
)
def test_large_columns_do_not_keep_a_right_answer_from_its_certificate(kind, hardness, lam, tol):
    """Rounding the coefficients moves such columns' pulls by more than `tol`, and the objective by less."""
    rng = np.random.default_rng(1)
    problem = Problem.from_series(kind(ordinary(rng, 300, 3), hardness, rng), 2)
    solution = dwgref.solve(problem, lam, tol=tol)
    assert solution.converged
    assert_honest(problem, lam, solution.coefs, solution)


def test_underflow_is_not_taken_for_zero():
    """Neither in the objective, nor in a column whose squares vanish."""
    assert dwgref.certify(Problem.from_regression([[1.0]], [[0.0]]), 0, [[[1e-170]]]).gap == 1
    a = np.random.default_rng(0).standard_normal(41)
    x = np.vstack([[1, 1], [np.nan, np.nan], np.c_[a[1:] * 1e-170, a[:-1]]])
    assert solved(Problem.from_series(x, 1), 0, "coordinate").gap > 0.99


@given(generators, st.sampled_from([0, 1e3, 1e6]))
def test_each_source_of_residuals_is_within_its_bounds(rng, offset):
    """The moments, accurate moments and the rows, against exact fractions, for a step too small to add."""
    problem = Problem.from_series(ordinary(rng, 100, 2) + offset, 2)
    Z, y = problem.past[:, [0, 2, 1, 3]], problem.future[:, 0]
    b, step = np.linalg.lstsq(Z, y)[0], 1e-18 * rng.standard_normal(4)
    exact = np.vectorize(Fraction)
    e = exact(y) - exact(Z) @ (exact(b) + exact(step))
    bounds = []
    for source in problem.design.sources():
        found = source.residuals(slice(0, 1), b[None], step[None])
        assert abs(exact(found.mean_square[0]) - e @ e / len(y)) <= found.mean_square_error[0]
        assert (
            abs(exact(found.correlation[0]) - exact(Z).T @ e / len(y)) <= found.correlation_error[0]
        ).all()
        bounds.append(found.correlation_error.max())
    assert bounds[0] > bounds[1] > 1e3 * bounds[2]
