"""Defaults, boundaries and bad input, on cases small enough to work by hand."""

import cvxpy as cp
import numpy as np
import pytest

from dwgref import convex
from dwgref.runtime.errors import SolverError

HARDEST = {"domain": "dual", "codomain": "norm"}
HADAMARD = [[1, 1], [1, -1]]  # its norm is 2, and the printed formula gives 4


def test_the_defaults_are_the_unit_ball_and_no_ridge_term():
    assert (convex.norm_conjugate([[1.0]]), convex.norm_conjugate([[1.01]])) == (0, np.inf)
    np.testing.assert_allclose(convex.project_dual_ball([3, 4]), [0.6, 0.8])
    np.testing.assert_allclose(convex.prox_penalty([3, 4], 1), [2.4, 3.2])
    loss_prox = convex.LossProx(np.array([[3.0]]), np.array([[6.0]]))
    assert loss_prox(np.array([[2.0]]), 1).item() == pytest.approx((6 + 2) / (3 + 1))


def test_a_curvature_that_is_rounded_below_zero_counts_as_zero():
    loss_prox = convex.LossProx(np.diag([-1e-16, 1]), np.zeros((2, 1)))
    np.testing.assert_allclose(loss_prox(np.ones((2, 1)), 2e16), [[1], [0]], atol=1e-15)


@pytest.mark.parametrize(
    ("phi", "x", "tol", "inside"),
    [(1, 0, 0, True), (1, 5, 0, True), (1.05, 0, 0.1, True), (1.15, 0, 0.1, False), (0.85, 5, 0.1, False)],
)
def test_the_subdifferential_is_closed_and_tol_widens_it(phi, x, tol, inside):
    assert convex.in_subdifferential([phi], [x], tol) == inside


def test_a_subgradient_is_not_broadcast():
    with pytest.raises(ValueError, match="must agree"):
        convex.in_subdifferential(np.zeros((2, 1)), np.zeros((2, 3)))


@pytest.mark.parametrize(
    ("matrix", "domain", "words"),
    [
        (np.ones((2, 2)), "primal", "'norm' or 'dual'"),
        (np.ones((2, 2, 2)), "norm", "2-by-2 blocks"),
        (np.ones((0, 2)), "norm", "2-by-2 blocks"),
        (np.ones((3, 2)), "norm", "2-by-2 blocks"),
        (np.ones((2, 3)), "norm", "2-by-2 blocks"),
        ([[1, 1], [1, np.inf]], "norm", "NaN or infinity"),
    ],
)
def test_an_induced_norm_needs_whole_finite_blocks(matrix, domain, words):
    with pytest.raises(ValueError, match=words):
        convex.induced_norm(matrix, 2, domain=domain, codomain="norm")


@pytest.mark.parametrize("scale", [0, 1e-200, 1, 1e200])
def test_a_bracket_scales_with_its_matrix(scale):
    closed = convex.induced_norm(scale * np.array([[-3, 0], [0, -4]]), 1, **HARDEST)
    assert (closed.lower, closed.upper) == pytest.approx((7 * scale, 7 * scale), rel=1e-12, abs=0)
    assert closed.exact
    np.testing.assert_array_equal(np.abs(closed.vector), 1)
    assert convex.induced_norm(scale * np.array(HADAMARD), 1, **HARDEST).exact == (scale == 0)


@pytest.mark.parametrize("proposal", [[1, 2, 3, 4], [-1, 0, 1, 1], [1e-3, 1e-3, 1e-3, 1e-3]])
def test_the_upper_bound_outlives_a_wrong_semidefinite_solver(monkeypatch, proposal):
    def solve(program, *_, **__):
        program.variables()[0].value = np.array(proposal, dtype=float)

    monkeypatch.setattr(cp.Problem, "solve", solve)
    relaxed = 2 * np.sqrt(2)  # no multipliers prove less
    assert relaxed - 1e-12 <= convex.induced_norm(HADAMARD, 1, **HARDEST).upper <= 4


def test_a_semidefinite_solver_without_an_answer_is_an_error(monkeypatch):
    monkeypatch.setattr(cp.Problem, "solve", lambda *_, **__: None)
    with pytest.raises(SolverError, match="relaxation"):
        convex.induced_norm(HADAMARD, 1, **HARDEST)


def test_the_conjugate_with_a_ridge_term_sums_the_squared_excesses():
    groups = [[3, 0, 0.1], [4, 2, 0]]  # of norms 5, 2 and 0.1, against a threshold of 1.5
    assert convex.norm_conjugate(groups, 2, 0.25) == pytest.approx((3.5**2 + 0.5**2) / (4 * 2 * 0.25))
    assert convex.norm_conjugate(groups, 0.5, 1) == pytest.approx((25 + 4 + 0.01) / (4 * 0.5))
