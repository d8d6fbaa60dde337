"""The built-in solvers against CVXPY."""

import numpy as np
import pytest
from hypothesis import given

import dwgref
from dwgref.conformance import Catalogue, formulas, judge
from dwgref.conformance.drawing import draw
from dwgref.conformance.recipe import Recipe
from verification.examples import EXAMPLES, Example
from verification.strategies import problems

WELL_CONDITIONED = [
    name for name, example in EXAMPLES.items() if np.linalg.cond(example.problem.past) ** 2 <= 100
]


def assert_matches_cvxpy(solution, case):
    assert solution.converged
    assert solution.objective == pytest.approx(case.minimum, rel=1e-7)
    assert solution.objective == pytest.approx(
        formulas.objective(case.problem, case.lam, solution.coefs), rel=1e-9
    )
    assert solution.gap >= 1 - case.minimum / solution.objective - 1e-12
    if case.convexity > 1e-3 * formulas.curvatures(case.problem)[-1]:
        np.testing.assert_allclose(solution.coefs, case.truth, atol=1e-4)


@pytest.mark.parametrize("name", EXAMPLES)
@pytest.mark.parametrize("solver", ["coordinate", "admm", "proximal", "cvxpy"])
def test_solvers_conform(solver, name):
    """Objectives agree with CVXPY's to 1e-7, and unique minimisers to 1e-4, on the named examples."""
    case = EXAMPLES[name]
    solution = dwgref.solve(case.problem, case.lam, solver, tol=1e-7 if solver == "cvxpy" else 1e-10)
    assert (verdict := judge(lambda *_: solution, case.case, 1e-7)).passed, verdict
    assert_matches_cvxpy(solution, case)
    if case.convexity:
        np.testing.assert_allclose(solution.coefs, case.truth, atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("solver", ["coordinate", "admm"])
def test_solvers_pass_the_verifier(solver):
    """Both are accepted on the whole generated catalogue, at an accuracy of 1e-7."""

    def solve(problem, lam):
        return dwgref.solve(problem, lam, solver, tol=1e-8)

    assert [name for name, case in Catalogue().items() if not judge(solve, case, 1e-7).passed] == []


@pytest.mark.parametrize("seed", [622, 657, 963])
def test_more_free_coefficients_than_rows(seed):
    """One target has 36 free coefficients for 14 rows. Here a pivot that is only rounding looks real."""
    case = draw(
        "", Recipe(series=12, order=3, rows="wide", free="lines", l2_ratio=seed % 2, seed=seed), "single"
    )
    assert judge(dwgref.solve, case, 1e-8).passed


@given(problems())
def test_solvers_match_cvxpy_on_random_problems(drawn):
    """The same for any shape, order, ridge share, weights and scale."""
    for solver in ("coordinate", "admm", "proximal"):
        assert_matches_cvxpy(dwgref.solve(*drawn, solver, tol=1e-10), Example("drawn", *drawn))


@pytest.mark.filterwarnings("ignore::dwgref.ConvergenceWarning")
@pytest.mark.parametrize("name", WELL_CONDITIONED)
def test_subgradient_converges_at_any_scale(name):
    """Prop. 3.11 with scaled steps comes within 1e-3, and reports a gap that covers its error."""
    case = EXAMPLES[name]
    solution = dwgref.solve(case.problem, case.lam, "subgradient", tol=1e-4, max_iter=1000)
    assert (verdict := judge(lambda *_: solution, case.case, 1e-3)).passed, verdict
    assert solution.gap >= 1 - case.minimum / solution.objective - 1e-12
    assert solution.converged == (solution.gap <= 1e-4)


@pytest.mark.parametrize("l2_ratio", [0, 0.4])
def test_admm_iterates_follow_the_recursion(l2_ratio):
    """With a fixed step, the first iterates are those of 3.40. The limit alone cannot tell mu from 1/mu."""
    base, mu = EXAMPLES["well-conditioned"], 0.3
    Z, Y, lam = base.problem.past, base.problem.future, base.lam
    problem, T = dwgref.Problem.from_regression(Z, Y, l2_ratio), len(Y)
    z = u = np.zeros((10, 5))
    for k in range(1, 6):
        x = np.linalg.solve(
            Z.T @ Z / T + (1 / mu + 2 * lam * l2_ratio) * np.eye(10), Z.T @ Y / T + (z - u) / mu
        )
        norms = np.tile(np.hypot((x + u)[:5], (x + u)[5:]), (2, 1))
        previous, z = z, np.maximum(1 - mu * lam * (1 - l2_ratio) / norms, 0) * (x + u)
        u = u + x - z
        with pytest.warns(dwgref.ConvergenceWarning):
            solution = dwgref.solve(problem, lam, "admm", mu=mu, max_iter=k, history=True)
        np.testing.assert_allclose(formulas.stacked(solution.coefs), z, atol=1e-12)
        assert solution.history.primal_residual[-1] == pytest.approx(np.linalg.norm(x - z))
        assert solution.history.dual_residual[-1] == pytest.approx(np.linalg.norm(z - previous) / mu)


def test_admm_s_step_does_not_run_away_where_the_loss_is_flat():
    """Two rows for each data set leave most directions without curvature."""
    rng, weights = np.random.default_rng([1, 5]), [[0, 1, np.inf], [0.4, 0, 2], [np.inf, 1.5, 0.7]]
    trials = [rng.standard_normal((4, 3)).cumsum(axis=0) for _ in range(2)]
    problem = dwgref.Problem.from_series(trials, 2, weights=weights, penalty="joint")
    assert dwgref.solve(problem, 0.56, "admm", tol=1e-4, max_iter=10_000).converged


@pytest.mark.parametrize("solver", ["coordinate", "admm", "proximal", "subgradient"])
def test_stopping_short_is_reported(solver):
    """A solver at its limit warns, and its history ends at a gap that `certify` confirms."""
    case = EXAMPLES["ill-conditioned"]
    with pytest.warns(dwgref.ConvergenceWarning, match="stopped at a gap"):
        solution = dwgref.solve(case.problem, case.lam, solver, tol=1e-14, max_iter=1, history=True)
    assert not solution.converged
    assert solution.gap == pytest.approx(dwgref.certify(case.problem, case.lam, solution.coefs).gap, rel=1e-6)
    assert solution.history.gap[-1] == pytest.approx(solution.gap)


@pytest.mark.parametrize("solver", ["coordinate", "admm", "proximal", "subgradient"])
def test_warm_start_at_the_solution_stops_at_once(solver):
    """Starting from the minimiser takes no more than one round of checks."""
    case = EXAMPLES["everything-at-once"]
    exact = dwgref.solve(case.problem, case.lam, tol=1e-13)
    assert dwgref.solve(case.problem, case.lam, solver, tol=1e-6, start=exact).iterations <= (
        20 if solver == "proximal" else 5
    )


@pytest.mark.parametrize(("n", "order", "rows"), [(70, 1, 300), (40, 3, 60), (12, 6, 200)])
def test_path_is_certified_at_every_point(n, order, rows):
    """Working sets and extrapolation, which small problems never need, keep every point within the gap."""
    x = dwgref.VARProcess.random(n, order, 0.1, noise_cov=0.6 + 0.4 * np.eye(n), seed=0).simulate(
        rows, seed=0
    )
    problem = dwgref.Problem.from_series(x, order, penalize_own_lags=False)
    lams = np.random.default_rng(0).permutation(problem.lambda_max * np.geomspace(1, 0.02, 25))
    for lam, solution in zip(lams, dwgref.solve_path(problem, lams, tol=1e-7), strict=True):
        assert solution.lam == lam
        assert dwgref.certify(problem, lam, solution.coefs).gap <= 1.01e-7
    assert solution.objective == pytest.approx(dwgref.solve(problem, lam, "admm").objective, rel=2e-7)
