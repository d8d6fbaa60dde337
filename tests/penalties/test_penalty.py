"""A penalty that the package has never seen."""

import cvxpy as cp
import numpy as np
import pytest

import dwgref
from dwgref.convex import soft_threshold
from dwgref.penalties import Joint, Penalty, SparseGroup, SparseLowRank
from tests.support import chain

WEIGHTS = np.array([[0, 1, 2, np.inf], [1, 0, 1, 1], [0.5, 1, 1, 1], [1, 1, np.inf, 0]])


class Lasso(Penalty):
    def group_norm(self, groups):
        return np.abs(groups).sum(axis=0)

    def group_prox(self, groups, threshold):
        return soft_threshold(groups, threshold)


class WithTwin(Lasso):
    pass


@dwgref.reference.group_norm.register
def _(penalty: WithTwin, groups):
    return cp.sum(cp.abs(groups), axis=0)


def test_two_methods_give_a_solver_a_certificate_and_lambda_max():
    problem = dwgref.Problem.from_series(chain(), 3, weights=WEIGHTS, penalty=Lasso())
    oracle = dwgref.reference.lasso(problem)
    solution = dwgref.solve(problem, 0.05, tol=1e-10)
    assert (solution.solver, solution.converged) == ("admm", True)
    np.testing.assert_allclose(solution.coefs, oracle.solve(0.05), atol=1e-6)
    grouped = dwgref.solve(dwgref.Problem.from_series(chain(), 3, weights=WEIGHTS), 0.05)
    assert dwgref.certify(problem, 0.05, grouped.coefs).gap > 1e-3
    above, below = (
        np.abs(oracle.solve(k * problem.lambda_max))[:, WEIGHTS > 0].max() for k in (1.002, 0.998)
    )
    assert above < 1e-6 < 1e-4 < below


@pytest.mark.filterwarnings("ignore::dwgref.ConvergenceWarning")
@pytest.mark.parametrize(("solver", "accuracy"), [("admm", 1e-8), ("subgradient", 1e-3)])
@pytest.mark.parametrize("l2_ratio", [0, 0.4, 1])
def test_its_elastic_net_matches_its_twin(l2_ratio, solver, accuracy):
    problem = dwgref.Problem.from_series(chain(), 3, weights=WEIGHTS, penalty=WithTwin(l2_ratio=l2_ratio))
    truth, solution = dwgref.solve(problem, 0.05, "cvxpy"), dwgref.solve(problem, 0.05, solver, max_iter=1000)
    assert truth.converged
    assert 1 - truth.objective / solution.objective <= min(solution.gap, accuracy)


@pytest.mark.parametrize(
    ("solver", "words"), [("coordinate", "no kernel for Lasso"), ("cvxpy", "no CVXPY twin")]
)
def test_solvers_that_do_not_know_it_say_so(solver, words):
    with pytest.raises(ValueError, match=words):
        dwgref.solve(dwgref.Problem.from_series(chain(), 1, penalty=Lasso()), 0.1, solver)


def test_without_a_twin_the_laws_give_no_verdict():
    report = dwgref.check_penalty(Lasso(), orders=2)
    assert (bool(report), report.broken) == (False, [])
    assert "was tried on only 8 of the 15 laws" in str(report)
    assert "keeps all 15 laws" in str(dwgref.check_penalty(WithTwin(), orders=2))


def test_an_exception_breaks_a_law_and_is_named():
    class Careless(WithTwin):
        def group_prox(self, groups, threshold):
            return groups[5]

    assert "IndexError" in dwgref.check_penalty(Careless(), orders=2).table.remark["prox"]


@pytest.mark.parametrize(
    ("ask", "words"),
    [
        (lambda: SparseGroup(1.5), "l1_ratio must be"),
        (lambda: SparseLowRank(-1), "rank_weight must be"),
        (lambda: Joint(0), "periods must be"),
        (lambda: Joint().split(np.zeros((2, 1, 1))), "take the penalty from a Problem"),
        (lambda: problem_with(Joint(lengths=(5, 5))), "add up to Z's 399 rows"),
        (lambda: problem_with(Joint(500)), "has 399 rows to predict"),
        (lambda: dwgref.solve(problem_with("low-rank"), 0.1, "subgradient"), "Use 'proximal'"),
        (lambda: dwgref.certify(problem_with("low-rank"), np.arange(4.0), np.zeros((2, 4, 4))), "one lambda"),
        (lambda: dwgref.check_penalty("lasso", orders=[]), "orders must be"),
    ],
)
def test_bad_parameters_are_named(ask, words):
    with pytest.raises(ValueError, match=words):
        ask()


def problem_with(penalty):
    return dwgref.Problem.from_series(chain(), 1, penalty=penalty)


def test_too_many_parts_are_refused_with_their_size():
    with pytest.raises(ValueError, match=r"with 2,000 sets of coefficients, need about [\d,.]+ GiB"):
        dwgref.Problem.from_series(np.ones((2001, 500)), 1, penalty=Joint(2000))
