"""Every penalty against the laws, against CVXPY, and under the verifier."""

from dataclasses import replace

import cvxpy as cp
import numpy as np
import pytest
from scipy import fft

import dwgref
from dwgref import Problem, convex
from dwgref.conformance import Catalogue, formulas, judge
from dwgref.conformance.laws.table import LAWS
from dwgref.penalties import DWGLASSO, Hierarchical, Joint, Lasso, Penalty, SparseGroup, SparseLowRank
from dwgref.penalties.names import PENALTIES

WEIGHTS = np.array([[0, 1, 2, np.inf], [1, 0, 1, 1], [0.5, 1, 1, 0], [1, 1, np.inf, 1]])
OTHERS = [name for name in PENALTIES if name != "dwglasso"]


def trials(rows, order=3):
    process = dwgref.VARProcess.random(4, order, 0.4, radius=0.8, seed=1)
    return [process.simulate(order + length, seed=length).to_numpy() for length in rows]


@pytest.mark.parametrize("name", PENALTIES)
@pytest.mark.parametrize("orders", [(1, 3), pytest.param((2, 7), marks=pytest.mark.slow)])
def test_every_penalty_keeps_the_laws(name, orders):
    """The norm axioms, Hölder, the prox and dual norm against CVXPY, firmness, Moreau and the gap."""
    assert (report := dwgref.check_penalty(name, orders=orders)), report


def test_a_norm_may_depend_on_signs():
    """The lasso after a rotation of the lags, whose prox is right only to within rounding."""

    def rotation(groups):
        return fft.dct(np.eye(groups.shape[0]), axis=0, norm="ortho")

    class Smooth(Penalty):
        def group_norm(self, groups):
            return np.abs(np.tensordot(rotation(groups), groups, 1)).sum(axis=0)

        def group_prox(self, groups, threshold):
            shrunk = convex.soft_threshold(np.tensordot(rotation(groups), groups, 1), threshold)
            return np.tensordot(rotation(groups).T, shrunk, 1)

    dwgref.reference.group_norm.register(Smooth, lambda _, b: cp.sum(cp.abs(rotation(b) @ b), axis=0))
    assert (report := dwgref.check_penalty(Smooth(), orders=4)), report


class Seminorm(DWGLASSO):
    def group_norm(self, groups):
        return np.abs(np.diff(groups, axis=0)).sum(axis=0)


class Squared(DWGLASSO):
    def group_norm(self, groups):
        return (groups**2).sum(axis=0)


class Concave(Lasso):
    def group_norm(self, groups):
        return np.sqrt(np.abs(groups)).sum(axis=0) ** 2


class OwnDual(Hierarchical):
    def group_dual_norm(self, groups):
        return np.abs(groups).max(axis=0) / len(groups)


class LooseDual(Hierarchical):
    def group_dual_norm(self, groups):
        return convex.group_norms(groups)


class HardThreshold(Lasso):
    def group_prox(self, groups, threshold):
        return groups * (np.abs(groups) > threshold)


class OutermostFirst(SparseGroup):
    def group_prox(self, groups, threshold):
        shortened = convex.prox_penalty(groups, (1 - self.l1_ratio) * threshold)
        return convex.soft_threshold(shortened, self.l1_ratio * threshold)


class Reversed(Hierarchical):
    """Consistent with itself, but not with its twin."""

    def group_norm(self, groups):
        return super().group_norm(groups[::-1])

    def group_prox(self, groups, threshold):
        return super().group_prox(groups[::-1], threshold)[::-1]


class Tidied(DWGLASSO):
    def group_prox(self, groups, threshold):
        shrunk = super().group_prox(groups, threshold)
        return np.where(np.abs(shrunk) < 1e-6, 0, shrunk)


class Dusty(DWGLASSO):
    def group_prox(self, groups, threshold):
        return super().group_prox(groups, threshold) + 1e-17 * groups


WRONG = {
    Tidied: {"scales"},
    Dusty: {"exact zero"},
    Seminorm: {"definite"},
    Squared: {"homogeneous"},
    Concave: {"triangle"},
    OwnDual: {"Hoelder", "gap"},
    LooseDual: {"dual norm", "admm", "proximal"},
    HardThreshold: {"firm"},
    OutermostFirst: {"prox", "Moreau", "Fenchel-Young"},
    Reversed: {"value"},
}


@pytest.mark.parametrize("wrong", WRONG)
def test_each_law_catches_a_wrong_penalty(wrong, monkeypatch):
    """No law is idle: each is broken by a penalty with the mistake that it is there for."""
    assert set().union(*WRONG.values()) == set(LAWS)
    monkeypatch.setattr("dwgref.conformance.laws.table._MAX_ITER", 300)
    report = dwgref.check_penalty(wrong(), orders=3)
    assert not report
    assert WRONG[wrong] <= set(report.broken), report


@pytest.mark.parametrize("name", PENALTIES)
@pytest.mark.parametrize("rows", [(50, 70), (4, 5)], ids=["tall", "wide"])
@pytest.mark.parametrize("l2_ratio", [0, 0.3])
def test_readable_solvers_match_cvxpy(name, rows, l2_ratio):
    """ADMM and proximal gradient agree with CVXPY to 1e-7, for T above and below np, with free and
    forbidden groups.
    """
    problem = Problem.from_series(trials(rows), 3, l2_ratio, weights=WEIGHTS, penalty=name)
    truth = dwgref.reference.dwglasso(problem).solve(0.1)
    for solver in ("admm", "proximal"):
        solution = dwgref.solve(problem, 0.1, solver, tol=1e-9)
        assert solution.objective == pytest.approx(formulas.objective(problem, 0.1, truth), rel=1e-7)
        assert solution.objective == pytest.approx(
            formulas.objective(problem, 0.1, solution.coefs), rel=1e-12
        )
        assert not formulas.edges_of(problem, solution.coefs)[:, np.isinf(WEIGHTS)].any()


@pytest.mark.parametrize("penalty", [*PENALTIES, SparseLowRank(0.5)])
def test_lambda_max_is_where_the_first_coefficient_enters(penalty):
    """By CVXPY. For the last penalty it is L that enters first."""
    problem = Problem.from_series(trials((50, 70)), 3, weights=WEIGHTS, penalty=penalty)
    oracle, penalised = dwgref.reference.dwglasso(problem), ~problem.penalty.free_entries(problem.width)
    above, below = (np.abs(oracle.solve(k * problem.lambda_max))[penalised].max() for k in (1.01, 0.99))
    assert above < 1e-6 < 1e-4 < below


@pytest.mark.parametrize("name", OTHERS)
def test_a_path_is_each_lambda_solved_alone(name):
    """In the order given."""
    problem = Problem.from_series(trials((50, 70)), 3, weights=WEIGHTS, penalty=name)
    lams, oracle = problem.lambda_max * np.array([0.1, 0.7, 0.3]), dwgref.reference.dwglasso(problem)
    minima = [formulas.objective(problem, lam, oracle.solve(lam)) for lam in lams]
    np.testing.assert_allclose(dwgref.solve_path(problem, lams, tol=1e-9).objectives, minima, rtol=1e-7)


def test_the_joint_penalty_is_its_formula():
    """Against a program that is written from the series, with a variable for each period of each trial."""
    data, lam = trials((20, 31), order=1), 0.15
    periods = [rows for x in data for rows in np.array_split(np.hstack([x[:-1], x[1:]]), 2)]
    parts = [cp.Variable((4, 4)) for _ in periods]
    loss = sum(cp.sum_squares(rows[:, 4:] - rows[:, :4] @ A.T) for rows, A in zip(periods, parts)) / (2 * 51)
    norms = cp.norm(cp.vstack([cp.vec(A, order="C") for A in parts]), 2, axis=0)
    cp.Problem(cp.Minimize(loss + lam * cp.sum(norms))).solve(cp.CLARABEL)

    problem = Problem.from_series(data, 1, penalty=Joint(periods=2))
    solution = dwgref.solve(problem, lam, tol=1e-12)
    assert (solution.solver, problem.penalty.lengths) == ("coordinate", (10, 10, 16, 15))
    found = problem.penalty.split(solution.coefs)[:, 0]
    np.testing.assert_allclose(found, [A.value for A in parts], atol=1e-4)


def test_a_data_set_with_fewer_rows_than_free_lags_is_certified():
    """Its free columns are dependent, which shows in their few non-zero rows."""
    problem = Problem.from_series(trials((200, 3), order=4), 4, penalize_own_lags=False, penalty="joint")
    solution, truth = dwgref.solve(problem, 0.05), dwgref.reference.dwglasso(problem).solve(0.05)
    assert solution.converged
    assert solution.objective == pytest.approx(formulas.objective(problem, 0.05, truth), rel=1e-7)


def test_sparse_plus_low_rank_separates_a_graph_from_a_factor():
    """With little noise, S has exactly the true edges and L has rank 1."""
    rng, n = np.random.default_rng(0), 20
    sparse, low_rank = np.roll(np.eye(n), 1, axis=0), np.outer(*rng.choice([-0.4, 0.4], (2, n)))
    past = rng.standard_normal((400, n))
    future = past @ (sparse + low_rank).T + 0.01 * rng.standard_normal(past.shape)
    problem = Problem.from_regression(past, future, penalty=SparseLowRank(3))
    (found,), (factor,) = problem.penalty.split(dwgref.solve(problem, 0.02).coefs)
    np.testing.assert_array_equal(found != 0, sparse != 0)
    assert np.linalg.matrix_rank(factor) == 1


@pytest.mark.slow
@pytest.mark.parametrize("name", OTHERS)
def test_the_verifiers_minimisers_are_cvxpys(name):
    """For the other penalties, on a fifth of the small problems, less those that do not suit CVXPY."""
    catalogue, hard = Catalogue(penalty=name), {"extreme-scale", "ill-conditioned", "singular"}
    small = [
        key for key, one in catalogue.recipes.items() if one.series * one.order <= 12 and one.n_rows < 1000
    ]
    cases = [case for case in map(catalogue.get, small[::5]) if case.features.isdisjoint(hard)]
    cases = [case for case in cases if case.recipe.weights not in ("tiny", "huge", "vast", "two tiers")]
    assert len(cases) > 20
    for case in cases:
        found = dwgref.reference.dwglasso(case.problem).solve(case.lam)
        ours, theirs = (formulas.objective(case.problem, case.lam, B) for B in (case.truth, found))
        assert ours <= theirs * (1 + 1e-8), case.name
        assert theirs <= ours * (1 + 1e-6) + 1e-18, case.name  # a minimum may be exactly zero


def with_other(**changes):
    def solver(problem, lam):
        penalty = replace(problem.penalty, **changes)
        return dwgref.solve(Problem.from_regression(problem.past, problem.future, penalty=penalty), lam)

    return solver


def as_dwglasso(problem, lam):
    plain = Problem.from_regression(problem.past, problem.future, problem.l2_ratio, weights=problem.weights)
    return dwgref.solve(plain, lam).coefs


def pooled(problem, lam):
    return np.tile(as_dwglasso(problem, lam), (problem.penalty.n_parts, 1, 1))


def parts_swapped(problem, lam):
    return np.concatenate(problem.penalty.split(dwgref.solve(problem, lam).coefs)[::-1])


@pytest.mark.parametrize(
    ("name", "solver", "cause"),
    [
        ("hierarchical", as_dwglasso, "DWGLASSO's penalty"),
        ("lasso", as_dwglasso, "DWGLASSO's penalty"),
        ("sparse-group", with_other(l1_ratio=0.5), ""),
        ("joint", pooled, ""),
        ("low-rank", parts_swapped, "parts are in the opposite order"),
        ("low-rank", with_other(rank_weight=1e3), ""),
        ("low-rank", lambda problem, lam: dwgref.solve(problem, lam / 2), "factor of 0.5"),
    ],
)
def test_the_verifier_rejects_a_solver_of_a_neighbouring_problem(name, solver, cause):
    """And accepts the right one on the same problems."""
    cases = [Catalogue(penalty=name)[case] for case in ("well-conditioned", "hidden-factors", "order-3")]
    assert all(judge(dwgref.solve, case).passed for case in cases)
    failed = [verdict for verdict in (judge(solver, case) for case in cases) if not verdict.passed]
    assert cause in (failed[0].cause or "")
