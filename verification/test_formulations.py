"""The other CVXPY programs, the refit, and the theory of recovering a graph."""

import numpy as np
import pytest
from hypothesis import given
from statsmodels.tsa.api import VAR

import dwgref
from dwgref import Problem, VARProcess, reference
from dwgref.conformance import formulas
from verification.examples import EXAMPLES, Example
from verification.strategies import generators, problems


@given(problems(l2_ratios=[0.0, 0.1], scales=[1.0], weighted=False, tall=True))
def test_constrained_form_equals_penalised(drawn):
    """Remarks 13 and 14: a radius equal to the penalised solution's penalty gives that solution."""
    problem, lam = drawn
    truth = Example("drawn", problem, min(lam, problem.lambda_max / 2)).truth
    radius = formulas.objective(problem, 1, truth) - formulas.objective(problem, 0, truth)
    np.testing.assert_allclose(reference.norm_constrained(problem).solve(radius), truth, atol=2e-4)


def test_spectral_bound_keeps_the_fit_stable():
    """On explosive data the plain fit is unstable, and the bounded one stable. A slack bound is idle."""
    x = np.random.default_rng(0).standard_normal((40, 3)) + 1.1 ** np.arange(40)[:, None]
    problem = Problem.from_series(x, 2)
    assert not VARProcess(reference.dwglasso(problem).solve(0.01)).is_stable
    bounded = reference.stable_dwglasso(problem, 0.95).solve(0.01)
    assert VARProcess(bounded).is_stable
    assert sum(np.linalg.norm(lag, 2) for lag in bounded) == pytest.approx(0.95, abs=1e-6)
    case = EXAMPLES["below-lambda-max"]
    np.testing.assert_allclose(reference.stable_dwglasso(case.problem).solve(case.lam), case.truth, atol=1e-4)


def test_formulations_compile_once():
    """Every program follows CVXPY's rules for parameters, so a path reuses its compilation."""
    problem = EXAMPLES["everything-at-once"].problem
    for name in ("dwglasso", "lasso", "ridge", "norm_constrained", "stable_dwglasso"):
        assert getattr(reference, name)(problem).program.is_dpp()


def test_a_status_other_than_optimal_is_an_error():
    """An infeasible program raises instead of returning nothing."""
    import cvxpy as cp

    good = reference.dwglasso(EXAMPLES["one-series"].problem)
    impossible = cp.Problem(good.program.objective, [good.variable >= 1, good.variable <= 0])
    with pytest.raises(dwgref.SolverError, match="infeasible"):
        reference.Formulation(impossible, good.variable, good.parameter).solve(0.1)


@given(problems(tall=True), generators)
def test_refit_equals_constrained_least_squares(drawn, rng):
    """The closed form agrees with CVXPY to 1e-7."""
    problem = drawn[0]
    support = rng.random(problem.weights.shape) < 0.5
    expected = reference.constrained_least_squares(problem, support)
    np.testing.assert_allclose(dwgref.refit(problem, support), expected, atol=1e-7)


def test_refit_of_the_full_graph_is_statsmodels_var():
    """3.11 and 3.12: with every edge allowed, the refit is ordinary least squares."""
    x = VARProcess.random(4, 3, 0.4, seed=0).simulate(200, seed=0)
    coefs = dwgref.refit(Problem.from_series(x, 3), np.ones((4, 4)))
    np.testing.assert_allclose(coefs, VAR(x.to_numpy()).fit(3, trend="n").coefs, atol=1e-10)


def test_bic_is_that_of_the_refits():
    """The poster's procedure, redone from CVXPY's supports and one regression per equation."""
    x = VARProcess.random(5, 2, 0.3, seed=1).simulate(150, seed=1).to_numpy()
    network = dwgref.fit(x, 2, "bic", terms=None, lams=np.geomspace(0.5, 0.01, 12), tol=1e-10)
    raw = Problem.from_series((x - x.mean(axis=0)) / x.std(axis=0), 2)
    Z, Y = raw.past - raw.past.mean(axis=0), raw.future - raw.future.mean(axis=0)
    program, T = reference.dwglasso(Problem.from_regression(Z, Y, penalize_own_lags=False)), len(Y)
    graphs = [formulas.sizes(program.solve(lam)) > 1e-6 for lam in network.selection.table.lam]
    bics = []
    for graph in graphs:
        errors = [np.linalg.lstsq(Z[:, np.tile(row, 2)], y)[1][0] / T for row, y in zip(graph, Y.T)]
        bics.append(T * (np.log(2 * np.pi * np.array(errors)) + 1).sum() + np.log(T) * 2 * graph.sum())
    np.testing.assert_allclose(network.selection.table.bic, bics, rtol=1e-8)
    np.testing.assert_array_equal(network.adjacency.T | np.eye(5, dtype=bool), graphs[np.argmin(bics)])


def test_edge_intensity_is_the_share_of_supports():
    """3.41 and 3.42, redone from CVXPY's supports on the elastic net."""
    x, lams = (
        VARProcess.random(5, 2, 0.3, seed=2).simulate(150, seed=2).to_numpy(),
        np.geomspace(0.5, 0.02, 8),
    )
    network = dwgref.fit(x, 2, threshold=0.5, lams=lams, l2_ratio=0.1, terms=None, tol=1e-10)
    raw = Problem.from_series((x - x.mean(axis=0)) / x.std(axis=0), 2)
    Z, Y = raw.past - raw.past.mean(axis=0), raw.future - raw.future.mean(axis=0)
    program = reference.dwglasso(Problem.from_regression(Z, Y, 0.1, penalize_own_lags=False))
    intensity = np.mean([formulas.sizes(program.solve(lam)) > 1e-6 for lam in lams], axis=0).T * (
        1 - np.eye(5)
    )
    np.testing.assert_allclose(network.scores, intensity)
    np.testing.assert_array_equal(network.adjacency, intensity >= 0.5)


def test_witness_tells_which_lambdas_recover_the_graph():
    """5.1.1: the witness succeeds exactly where CVXPY's support is the true one."""
    coefs = np.array([0.4 * np.eye(4) + 0.4 * np.eye(4, k=-1), -0.2 * np.eye(4)])
    problem, truth = Problem.from_series(VARProcess(coefs).simulate(1500, seed=0), 2), coefs.any(axis=0)
    program, outcomes = reference.dwglasso(problem), []
    for lam in np.geomspace(0.8, 0.005, 14):
        found, witness = (
            formulas.sizes(program.solve(lam)) > 1e-6,
            dwgref.primal_dual_witness(problem, lam, truth),
        )
        assert witness.recovers == (found == truth).all()
        assert witness.no_false_edges == (found <= truth).all()
        outcomes.append(witness.recovers)
    assert any(outcomes)
    assert not outcomes[0]
    assert not outcomes[-1]


@pytest.mark.parametrize(("overlap", "recoverable"), [(0.3, True), (0.65, False)])
def test_incoherence_decides_noiseless_recovery(overlap, recoverable):
    """3.30 for groups: a third source that overlaps both true ones enters once the value passes 1."""
    gram = np.kron(np.eye(2), [[1, 0, overlap], [0, 1, overlap], [overlap, overlap, 1]])
    Z, coefs = np.linalg.cholesky(gram).T * np.sqrt(6), np.zeros((2, 3, 3))
    coefs[:, 0, :2] = [[1, 2], [0.5, 1]]
    problem = Problem.from_regression(Z, Z @ formulas.stacked(coefs))
    bracket = dwgref.incoherence(problem, coefs.any(axis=0))
    assert (bracket.lower, bracket.upper) == pytest.approx((2 * overlap, 2 * overlap))
    assert (formulas.sizes(reference.dwglasso(problem).solve(0.01))[0, 2] < 1e-6) == recoverable
