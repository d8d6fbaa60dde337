"""The problem, its layouts, its certificate, and what is known of its minimisers."""

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dwgref
from dwgref import Problem, reference
from dwgref.conformance import formulas
from dwgref.problem import from_alternate, from_standard, to_alternate, to_standard
from verification.examples import EXAMPLES, Example
from verification.strategies import generators, problems


@given(generators, st.integers(1, 4), st.integers(1, 4))
def test_both_layouts_predict_alike(rng, n, order):
    """Defs. 3.1 and 3.2 each reproduce the recursion, and convert back without loss."""
    x, coefs = rng.standard_normal((9, n)), rng.standard_normal((order, n, n))
    times = range(order, len(x))
    predicted = [sum(coefs[lag] @ x[t - 1 - lag] for lag in range(order)) for t in times]
    by_source = np.array([[x[t - 1 - lag, j] for j in range(n) for lag in range(order)] for t in times])
    problem = Problem.from_series(x, order)
    np.testing.assert_array_equal(problem.future, x[order:])
    np.testing.assert_allclose(problem.past @ to_standard(coefs), predicted, atol=1e-12)
    np.testing.assert_allclose(by_source @ to_alternate(coefs), predicted, atol=1e-12)
    np.testing.assert_array_equal(from_standard(to_standard(coefs)), coefs)
    np.testing.assert_array_equal(from_alternate(to_alternate(coefs)), coefs)


@given(generators, st.lists(st.integers(1, 12), min_size=1, max_size=4), st.integers(1, 4))
def test_moments_equal_the_lagged_products(rng, lengths, order):
    """The Gram matrix made from order + 1 products and end corrections is Z'Z/T, across trials too."""
    trials = [rng.standard_normal((order + length, 3)) for length in lengths]
    Z = np.array([x[t - order : t][::-1].T.ravel() for x in trials for t in range(order, len(x))])
    Y, moments = np.vstack([x[order:] for x in trials]), Problem.from_series(trials, order).moments
    np.testing.assert_allclose(moments.gram, Z.T @ Z / len(Y), atol=1e-12)
    np.testing.assert_allclose(moments.cross, Y.T @ Z / len(Y), atol=1e-12)


@given(problems(), generators)
def test_gap_never_understates_the_error(drawn, rng):
    """Near the minimiser or far from it, the certificate bounds the true suboptimality."""
    case = Example("drawn", *drawn)
    for noise in (1, 1e-2, 1e-5):
        coefs = (case.truth + noise * rng.standard_normal(case.truth.shape)) * np.isfinite(
            case.problem.weights
        )
        certificate = dwgref.certify(*drawn, coefs)
        assert certificate.objective == pytest.approx(formulas.objective(*drawn, coefs), rel=1e-9)
        assert certificate.gap >= 1 - case.minimum / certificate.objective - 1e-12


@pytest.mark.parametrize("name", EXAMPLES)
def test_gap_closes_at_the_minimiser(name):
    """Strong duality: the bound is not only valid but tight."""
    case = EXAMPLES[name]
    assert dwgref.certify(case.problem, case.lam, case.truth).gap < 1e-5


def test_forbidden_edge_has_no_certificate():
    """Coefficients outside the domain have an infinite objective."""
    case = EXAMPLES["forbidden-edges"]
    assert dwgref.certify(case.problem, case.lam, case.truth + 1e-9) == dwgref.Certificate(np.inf, np.inf)


@pytest.mark.parametrize(
    "name", ["order-3", "elastic-net-0.7", "free-own-lags", "uneven-weights", "everything-at-once"]
)
def test_lambda_max_is_where_the_first_edge_enters(name):
    """CVXPY has no penalised group just above it, and has one just below."""
    problem = EXAMPLES[name].problem
    program = reference.dwglasso(problem)
    above, below = (
        formulas.sizes(program.solve(k * problem.lambda_max))[problem.weights > 0] for k in (1.002, 0.998)
    )
    assert above.max() < 1e-6 < 1e-5 < below.max()


@given(generators, st.sampled_from([0.05, 0.2, 1.0]))
def test_orthogonal_design_lasso_is_soft_thresholding(rng, lam):
    """Example 8: with Z'Z/T = I, the lasso thresholds each coefficient, and DWGLASSO each group."""
    Z, Y = np.linalg.qr(rng.standard_normal((20, 6)))[0] * np.sqrt(20), rng.standard_normal((20, 3))
    problem, least_squares = Problem.from_regression(Z, Y), from_standard(Z.T @ Y / 20)
    entrywise, groupwise = dwgref.convex.soft_threshold, dwgref.convex.prox_penalty
    np.testing.assert_allclose(reference.lasso(problem).solve(lam), entrywise(least_squares, lam), atol=1e-4)
    np.testing.assert_allclose(
        reference.dwglasso(problem).solve(lam), groupwise(least_squares, lam), atol=1e-4
    )


@given(problems(l2_ratios=[0.0], weighted=False), generators)
def test_a_minimiser_exists(drawn, rng):
    """Prop. 3.9: for any shape the minimum is attained, within the ball where the penalty is below J(0)."""
    problem, lam = drawn
    best = dwgref.solve(problem, lam, tol=1e-12).coefs
    assert lam * formulas.sizes(best).sum() <= formulas.objective(problem, lam, 0 * best)
    for size in (1e-3, 1, 1e3):
        other = best + size * rng.standard_normal(best.shape)
        assert formulas.objective(problem, lam, best) <= formulas.objective(problem, lam, other)


@given(problems(l2_ratios=[0.0], weighted=False, tall=True), generators)
def test_full_rank_gives_one_minimiser(drawn, rng):
    """Prop. 3.10: every start leads to the same coefficients."""
    from_zero = dwgref.solve(*drawn, tol=1e-12).coefs
    elsewhere = dwgref.solve(*drawn, "admm", tol=1e-12, start=5 * rng.standard_normal(from_zero.shape))
    np.testing.assert_allclose(elsewhere.coefs, from_zero, atol=1e-4)


def test_duplicated_series_give_many_minimisers():
    """Without full rank, two twins may share an effect in any proportion. A ridge term splits it evenly."""
    case = EXAMPLES["duplicated-series"]
    first, second = case.truth.copy(), case.truth.copy()
    total = case.truth[:, :, 1] + case.truth[:, :, 4]
    first[:, :, 1], first[:, :, 4], second[:, :, 1], second[:, :, 4] = total, 0, 0, total
    assert np.abs(first - second).max() > 0.05
    for coefs in (first, second):
        assert formulas.objective(case.problem, case.lam, coefs) == pytest.approx(case.minimum, rel=1e-9)
    net = dwgref.solve(
        Problem.from_regression(case.problem.past, case.problem.future, 0.1), case.lam, tol=1e-13
    )
    np.testing.assert_allclose(net.coefs[:, :, 1], net.coefs[:, :, 4], atol=1e-5)


def test_poster_scalings_convert():
    """The poster's lambda is 2T times ours with the loss SSE, and T times ours with SSE/2."""
    case = EXAMPLES["free-own-lags"]
    H, Y, n = case.problem.past.T, case.problem.future.T, case.problem.n_series
    A, T = cp.Variable((n, 2 * n)), H.shape[1]
    penalty = sum(cp.norm(A[i, j::n]) for i in range(n) for j in range(n) if i != j)
    for half, lam in ((1, 2 * T * case.lam), (0.5, T * case.lam)):
        cp.Problem(cp.Minimize(half * cp.sum_squares(Y - A @ H) + lam * penalty)).solve(cp.CLARABEL)
        np.testing.assert_allclose(A.value, np.hstack(list(case.truth)), atol=1e-4)


@pytest.mark.filterwarnings("ignore::dwgref.ConvergenceWarning")
def test_poster_admm_is_thesis_admm():
    """With rho = T / mu and the same free diagonal, the two papers' iterates coincide."""
    case, mu = EXAMPLES["free-own-lags"], 0.5
    H, Y, n = case.problem.past.T, case.problem.future.T, case.problem.n_series
    rho, lam = H.shape[1] / mu, H.shape[1] * case.lam
    Z = U = np.zeros((n, 2 * n))
    for _ in range(4):
        A = (Y @ H.T + rho * (Z - U)) @ np.linalg.inv(H @ H.T + rho * np.eye(2 * n))
        kept = np.maximum(1 - lam / rho * (1 - np.eye(n)) / np.hypot(*np.hsplit(A + U, 2)), 0)
        Z = np.tile(kept, 2) * (A + U)
        U = U + A - Z
    ours = dwgref.solve(case.problem, case.lam, "admm", mu=mu, max_iter=4)
    np.testing.assert_allclose(np.hstack(list(ours.coefs)), Z, atol=1e-12)
