"""Chapters 3 to 5: the smallest case in which each printed statement fails and its correction holds."""

import itertools

import cvxpy as cp
import numpy as np
import pytest
from scipy import linalg

import dwgref
from dwgref import Problem, reference
from dwgref.conformance import formulas
from dwgref.conformance.shelf import algorithm_1_as_printed, prox_updates_in_place
from dwgref.convex import LossProx, induced_norm, printed_norm_bound, project_dual_ball, prox_penalty
from dwgref.problem import from_standard, loss_gradient


def scalar(z, y, l2_ratio=0.0, **options):
    """The problem with n = p = T = 1."""
    return Problem.from_regression([[z]], [[y]], l2_ratio, **options)


def one_target(Z, y):
    """A lasso on the columns of Z, as a problem of order 1 whose other targets are zero."""
    return Problem.from_regression(Z, np.pad(np.array(y, float)[:, None], ((0, 0), (0, len(Z[0]) - 1))))


def minimise(function):
    b = cp.Variable()
    cp.Problem(cp.Minimize(function(b))).solve(cp.CLARABEL)
    return float(b.value)


def test_lambda_of_3_2_is_twice_that_of_3_7():
    """The two printed objectives have different minimisers at one lambda."""
    assert minimise(lambda b: (1 - b) ** 2 + cp.abs(b) / 4) == pytest.approx(7 / 8)
    assert dwgref.solve(scalar(1, 1), 1 / 4).coefs.item() == pytest.approx(3 / 4)
    assert dwgref.solve(scalar(1, 1), 1 / 8).coefs.item() == pytest.approx(7 / 8)


def test_regressors_end_one_step_before_the_target():
    """The printed z(t) holds x(t), which then fits itself."""
    x = np.array([[1.0], [2.0], [1.0]])
    assert dwgref.refit(Problem.from_regression(x, x), [[1]]).item() == pytest.approx(1)
    assert dwgref.refit(Problem.from_series(x, 1), [[1]]).item() == pytest.approx(4 / 5)


def test_least_squares_is_biased():
    """For independent draws the true coefficient is 0, and the exact mean of its estimate is 1/10."""
    chance, mean = {2: 1 / 3, -1: 2 / 3}, 0.0
    for x in itertools.product(chance, repeat=3):
        mean += (
            np.prod([chance[value] for value in x]) * dwgref.refit(Problem.from_series(x, 1), [[1]]).item()
        )
    assert mean == pytest.approx(1 / 10)
    long = np.random.default_rng(0).choice([2, -1, -1], 100_000)
    assert abs(dwgref.refit(Problem.from_series(long, 1), [[1]]).item()) < 0.01


def test_order_of_the_factors_in_3_13():
    """The printed order whitens the estimate only if the two factors commute."""
    Sz, R = np.array([[2.0, 1], [1, 2]]), np.diag([4.0, 1])
    covariance, root = linalg.inv(Sz) @ R @ linalg.inv(Sz), np.diag(R.diagonal() ** -0.5)
    printed, corrected = Sz @ root, root @ Sz
    np.testing.assert_allclose(printed @ covariance @ printed.T, [[5 / 9, -1 / 18], [-1 / 18, 65 / 36]])
    np.testing.assert_allclose(corrected @ covariance @ corrected.T, np.eye(2), atol=1e-14)


def test_inverse_in_3_14():
    """On white noise of variance 2, the printed statistic has variance 1/16, and `granger_test`'s has 1."""
    printed, corrected, rng = [], [], np.random.default_rng(0)
    for _ in range(200):
        x = np.sqrt(2) * rng.standard_normal((300, 2))
        wald = dwgref.granger_test(x, source=0, target=1, order=1, kind="wald", robust="HC0").statistic
        corrected.append(wald)
        printed.append(wald / x[:-1, 0].var() ** 4)  # Sz^-1 in place of Sz, then squared
    assert np.mean(corrected) == pytest.approx(1, rel=0.25)
    assert np.mean(printed) == pytest.approx(1 / 16, rel=0.25)


def test_ridge_formula_needs_2t():
    """(Z'Z + lambda I)^-1 Z'Y gives 1/2, and the minimiser is 1/3."""
    assert reference.ridge(scalar(1, 1)).solve(1).item() == pytest.approx(1 / (1 + 2 * 1))
    assert reference.ridge(scalar(1, 1)).solve(1).item() != pytest.approx(1 / (1 + 1))


def test_lasso_loss_is_squared():
    """3.15 without the square does not shrink at all here."""
    assert minimise(lambda b: cp.abs(1 - b) / 2 + cp.abs(b) / 4) == pytest.approx(1)
    assert reference.lasso(scalar(1, 1)).solve(1 / 4).item() == pytest.approx(3 / 4)


def test_estimates_exist_with_too_few_rows():
    """Example 7 and Remark 32: least squares exists and is not unique, and ridge is unique."""
    problem = one_target([[1, 1]], [1])
    for b in ([1, 0], [0, 1], dwgref.refit(problem, np.ones((2, 2)))[0, 0]):
        assert formulas.objective(problem, 0, np.array([[b, [0, 0]]])) == pytest.approx(0)
    np.testing.assert_allclose(reference.ridge(problem).solve(1 / 2)[0, 0], [1 / 3, 1 / 3])


@pytest.mark.parametrize(
    ("matrix", "order", "spaces", "true", "printed"),
    [
        ([[1, 0, 0, 0], [0, 0, 0, 1]], 2, ("dual", "dual"), np.sqrt(2), 2),
        ([[1, 0], [0, 0], [0, 0], [0, 1]], 2, ("norm", "norm"), np.sqrt(2), 2),
        ([[1, 1], [1, -1]], 1, ("dual", "norm"), 2, 4),
    ],
    ids=["3.6", "3.7", "3.8"],
)
def test_printed_induced_norms_are_only_bounds(matrix, order, spaces, true, printed):
    """Props. 3.6 to 3.8: a certified upper bound lies below each printed value."""
    options = dict(zip(["domain", "codomain"], spaces))
    bracket = induced_norm(matrix, order, **options)
    assert printed_norm_bound(matrix, order, **options) == pytest.approx(printed)
    assert bracket.lower == pytest.approx(true)
    assert bracket.upper < 0.75 * printed


def test_induced_norm_solves_max_cut():
    """Why there is no formula: for a 5-cycle's Laplacian, Prop. 3.8's norm is 4 times the largest cut."""
    incidence = np.eye(5) - np.roll(np.eye(5), 1, axis=1)
    assert induced_norm(incidence.T @ incidence, 1, domain="dual", codomain="norm").lower == pytest.approx(
        4 * 4
    )


def test_incoherence_is_not_uniqueness():
    """3.30 can hold with two minimisers, and fail with one."""
    problem = one_target([[1, 0, 0], [0, 1, 1]], [2, 2])
    assert dwgref.incoherence(problem, np.diag([1, 0, 0])).upper == 0
    for b in ([1, 1, 0], [1, 0, 1]):
        assert dwgref.certify(problem, 1 / 2, [[b, [0] * 3, [0] * 3]]).gap < 1e-12
    problem = one_target([[1, 2]], [1])
    assert dwgref.incoherence(problem, np.diag([1, 0])).lower == pytest.approx(2)
    witness = dwgref.primal_dual_witness(problem, 1, [[0, 1], [0, 0]])
    assert witness.recovers
    np.testing.assert_allclose(witness.coefs[0, 0], [0, 1 / 4])


def printed_subgradient_descent(c, lam, steps):
    iterates = [0.0]
    for k in range(1, steps + 1):
        iterates.append(iterates[-1] - (c * c * (iterates[-1] - 1) + lam * np.sign(iterates[-1])) / k)
    return np.array(iterates)


def test_a_subgradient_step_can_move_away():
    """Remark 27: a step of 1 takes the distance from 3/4 to 13/4. One below 2 (J - J*) / g^2 shortens it."""
    problem, start = scalar(2, 2), np.zeros((1, 1, 1))
    best, slope = dwgref.solve(problem, 1), loss_gradient(problem, start).item()
    assert abs(-slope - best.coefs.item()) == pytest.approx(13 / 4)
    safe = 0.99 * 2 * (formulas.objective(problem, 1, start) - best.objective) / slope**2
    assert abs(-safe * slope - best.coefs.item()) < best.coefs.item() == pytest.approx(3 / 4)


def test_unscaled_subgradient_steps_explode_or_crawl():
    """Prop. 3.11's steps 1/k pass 1e28 on large data and stall on small. Scaled steps solve both."""
    assert np.abs(printed_subgradient_descent(10, 1, 200)).max() > 1e28
    assert printed_subgradient_descent(0.1, 0.005, 10_000)[-1] < 0.06
    assert dwgref.solve(scalar(10, 10), 1, "subgradient").coefs.item() == pytest.approx(0.99)
    assert dwgref.solve(scalar(0.1, 0.1), 0.005, "subgradient").coefs.item() == pytest.approx(0.5)


def test_lipschitz_constant_of_lemma_3_1():
    """With Z = 1, y = 0 and C = 1, a slope of 9/4 lies above the printed 1 and below the corrected 3."""
    low, high = (2 * dwgref.certify(scalar(1, 0), 1 / 2, [[[b]]]).objective for b in (1 / 2, 3 / 4))
    slope = (high - low) / (1 / 4)
    assert slope == pytest.approx(9 / 4)
    assert max(1 * 1**2 + 0, 1) < slope < 2 * (1 * 1**2 + 0) + 1
    assert dwgref.convex.depthwise_norm([[1, 1]]) / np.hypot(1, 1) == pytest.approx(np.sqrt(2))


def test_weight_in_the_prox_is_one_over_two_mu():
    """3.36's weight mu/2 gives 10/11. The iteration 3.40 needs 1/(2 mu), which gives 1/11."""
    assert minimise(lambda x: (x - 1) ** 2 / 2 + 0.1 / 2 * x**2) == pytest.approx(10 / 11)
    assert LossProx(np.eye(1), np.eye(1))(np.zeros((1, 1)), 0.1).item() == pytest.approx(1 / 11)


def test_cached_matrix_needs_one_over_t():
    """The note under Prop. 3.12 factors Z'Z + I/mu, which gives 1/3 in place of 1/2."""
    Z, moments = np.ones((2, 1)), Problem.from_regression([[1], [1]], [[1], [1]]).moments
    assert np.linalg.solve(Z.T @ Z + 1, moments.cross).item() == pytest.approx(1 / 3)
    ours = LossProx(moments.gram, moments.cross)(np.zeros((1, 1)), 1.0).item()
    assert ours == pytest.approx(minimise(lambda b: (1 - b) ** 2 / 2 + b**2 / 2)) == pytest.approx(1 / 2)


def test_prox_of_a_zero_group():
    """Prop. 3.13 is 0/0 for a zero group at a zero threshold, and the prox is 0."""
    v = np.zeros(2)
    with np.errstate(invalid="ignore"):
        assert np.isnan(np.maximum(1 - 0 / np.linalg.norm(v), 0) * v).all()
    assert prox_penalty(v, 0).tolist() == [0, 0]


def test_prop_3_15_needs_its_transpose():
    """At order 1 the shapes agree without it, and every edge is reversed."""
    problem = Problem.from_regression(np.eye(2), [[0, 2], [0, 0]])  # series 0 drives series 1
    P = prox_penalty(from_standard(problem.future), 1.0)[0]
    assert dwgref.certify(problem, 1 / 2, from_standard(P.T)).gap < 1e-12
    assert dwgref.certify(problem, 1 / 2, from_standard(P)).gap > 0.1


def test_group_norm_is_computed_once():
    """Algorithm 1's inner loop, run in place, shrinks (3, 4) to (2.4, 3.1425)."""
    problem = Problem.from_regression(np.sqrt(2) * np.eye(2), np.sqrt(2) * np.array([[3], [4]]))
    np.testing.assert_allclose(prox_updates_in_place(problem, 1).ravel(), [2.4, 3.1425], atol=1e-4)
    np.testing.assert_allclose(dwgref.solve(problem, 1, "admm", tol=1e-14).coefs.ravel(), [2.4, 3.2])


def test_printed_stopping_rule_stops_far_from_the_optimum():
    """Algorithm 1 returns 10/121 where the minimiser is 1/2, and can get the support wrong too."""
    assert algorithm_1_as_printed(scalar(1, 1), 1 / 2).item() == pytest.approx(10 / 121)
    assert dwgref.solve(scalar(1, 1), 1 / 2, "admm", 1e-14, mu=0.1).coefs.item() == pytest.approx(1 / 2)
    problem = one_target([[1, 1], [0, 1]], [2, 0])
    np.testing.assert_allclose(algorithm_1_as_printed(problem, 1 / 4)[0, 0], [0.129, 0.118], atol=1e-3)
    np.testing.assert_allclose(
        dwgref.solve(problem, 1 / 4, "admm", 1e-12, mu=0.1).coefs[0, 0], [1.5, 0], atol=1e-5
    )


def test_mu_changes_the_time_and_not_the_graph():
    """Section 5.1.2: every step gives one minimiser, after very different numbers of iterations."""
    problem = Problem.from_series(dwgref.VARProcess.random(4, 2, 0.4, seed=0).simulate(200, seed=0), 2)
    slow, fast = (dwgref.solve(problem, 0.1, "admm", 1e-10, mu=mu) for mu in (0.01, 1))
    assert slow.iterations > 20 * fast.iterations
    np.testing.assert_array_equal(slow.coefs != 0, fast.coefs != 0)
    printed = [algorithm_1_as_printed(problem, 0.1, mu, eps=1e-6) != 0 for mu in (0.01, 1)]
    assert (printed[0] != printed[1]).any()


def test_section_3_5_3_has_two_penalties():
    """At lambda = alpha = 1/2 the first gives 1/3. The second, which the propositions use, gives 1/2."""
    assert minimise(lambda b: (1 - b) ** 2 / 2 + (b**2 / 2 + cp.abs(b)) / 2) == pytest.approx(1 / 3)
    assert dwgref.solve(scalar(1, 1, 1 / 2), 1 / 2).coefs.item() == pytest.approx(1 / 2)


def test_pure_ridge_has_no_lambda_max():
    """Section 3.6.3's largest lambda exists only for alpha below 1."""
    assert dwgref.solve(scalar(1, 1, 1.0), 100).coefs.item() == pytest.approx(1 / 201)
    assert (scalar(1, 1, 1.0).lambda_max, scalar(1, 1, 0.5).lambda_max) == (np.inf, 2)


def test_moreau_with_a_step_rescales_the_second_term():
    """Adding the two proxes at the same step gives 2, not v = 3."""
    v, mu = np.array([3.0]), 2.0
    assert prox_penalty(v, mu) + project_dual_ball(v) == 2
    assert prox_penalty(v, mu) + mu * project_dual_ball(v / mu) == 3


def test_no_lambda_converts_the_two_diagonals():
    """The thesis shrinks own lags to 0, and the poster leaves them at 1."""
    assert dwgref.solve(scalar(1, 1), 1).coefs.item() == 0
    assert dwgref.solve(scalar(1, 1, penalize_own_lags=False), 1).coefs.item() == pytest.approx(1)


def test_scores_of_empty_and_full_graphs_need_a_convention():
    """MCC is 0/0 at both ends of a sweep, and precision at one. They count as 0."""
    truth = np.eye(3, k=1)
    empty, full = dwgref.score_graph(np.zeros((3, 3)), truth), dwgref.score_graph(np.ones((3, 3)), truth)
    assert empty.true_positives + empty.false_positives == full.true_negatives + full.false_negatives == 0
    assert empty.mcc == full.mcc == empty.precision == 0
