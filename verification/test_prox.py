"""Proximity operators, the conjugate, and Moreau's decomposition (Props. 3.12 to 3.15, Theorem 3.2)."""

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dwgref.convex import (
    LossProx,
    dual_norm_from_prox,
    group_norms,
    in_subdifferential,
    norm_conjugate,
    project_dual_ball,
    prox_penalty,
    shrink_singular_values,
    soft_threshold,
)
from dwgref.penalties import DWGLASSO, Hierarchical, Lasso
from verification.strategies import extreme_scales, generators, grouped, thresholds

ridges = st.sampled_from([0.0, 0.25, 3.0])
steps = st.sampled_from([0.1, 1.0, 2.0, 50.0])


def prox_by_definition(v, function, constraint=None):
    x = cp.Variable(v.shape)
    objective = cp.Minimize(function(x) + cp.sum_squares(x - v) / 2)
    cp.Problem(objective, [constraint(x)] if constraint else []).solve(cp.CLARABEL)
    return x.value


@given(grouped(), thresholds, ridges)
def test_group_prox_matches_its_definition(v, threshold, ridge):
    """Props. 3.13 and 3.15, against CVXPY."""
    expected = prox_by_definition(
        v, lambda x: threshold * cp.sum(cp.norm(x, 2, axis=0)) + ridge * cp.sum_squares(x)
    )
    np.testing.assert_allclose(prox_penalty(v, threshold, ridge), expected, atol=1e-3)


@given(grouped(), thresholds, ridges, extreme_scales)
def test_group_prox_satisfies_its_optimality_condition(v, threshold, ridge, scale):
    """What the prox removes is a subgradient at what it returns, at any scale and for zero groups."""
    x = prox_penalty(scale * v, scale * threshold, ridge) / scale
    removed = v - (1 + 2 * ridge) * x
    assert in_subdifferential(removed / threshold, x) if threshold else np.abs(removed).max() < 1e-14


@given(grouped(), thresholds)
def test_soft_threshold_is_the_prox_of_the_absolute_value(v, threshold):
    """3.17, against CVXPY and its optimality condition."""
    x = soft_threshold(v, threshold)
    np.testing.assert_allclose(x, prox_by_definition(v, lambda x: threshold * cp.sum(cp.abs(x))), atol=1e-3)
    np.testing.assert_allclose((v - x)[x != 0], threshold * np.sign(x[x != 0]), atol=1e-14)
    assert (np.abs(v[x == 0]) <= threshold).all()


@given(grouped(2), thresholds)
def test_projection_is_the_nearest_point_of_the_dual_ball(pair, radius):
    """Against CVXPY, and by the obtuse angle that it makes with any other point of the ball."""
    v, other = pair
    x, inside = project_dual_ball(v, radius), other * radius / (1 + np.linalg.norm(other, axis=0))
    expected = prox_by_definition(v, lambda _: 0, lambda x: cp.norm(x, 2, axis=0) <= radius)
    np.testing.assert_allclose(x, expected, atol=1e-3)
    assert np.vdot(v - x, inside - x) <= 1e-12


@given(generators, st.sampled_from([12, 3]), steps, ridges)
def test_loss_prox_matches_its_definition(rng, rows, mu, ridge):
    """Props. 3.12 and 3.14, against CVXPY and their optimality condition, with Z'Z singular or not."""
    Z, Y, V = rng.standard_normal((rows, 6)), rng.standard_normal((rows, 3)), rng.standard_normal((6, 3))
    B = LossProx(Z.T @ Z / rows, Z.T @ Y / rows)(V, mu, ridge)
    expected = prox_by_definition(
        V, lambda B: mu * (cp.sum_squares(Y - Z @ B) / (2 * rows) + ridge * cp.sum_squares(B))
    )
    np.testing.assert_allclose(B, expected, atol=1e-6)
    np.testing.assert_allclose((V - B) / mu, Z.T @ (Z @ B - Y) / rows + 2 * ridge * B, atol=1e-10)


@given(grouped(2), thresholds, ridges, generators)
def test_every_prox_is_firmly_nonexpansive(pair, threshold, ridge, rng):
    """``|Px - Py|^2 <= (Px - Py)'(x - y)``."""
    x, y = pair
    Z = rng.standard_normal((2, len(x)))
    loss = LossProx(Z.T @ Z, rng.standard_normal(x.shape))
    for prox in (
        lambda v: prox_penalty(v, threshold, ridge),
        lambda v: soft_threshold(v, threshold),
        lambda v: project_dual_ball(v, threshold),
        lambda v: loss(v, 0.7, ridge),
    ):
        moved = prox(x) - prox(y)
        assert np.vdot(moved, moved) <= np.vdot(moved, x - y) + 1e-12


@given(grouped(), thresholds, steps, extreme_scales)
def test_moreau_decomposition(v, lam, mu, scale):
    """Theorem 3.2 with a step: the shrinkage and the projection, written apart, add up to v."""
    parts = prox_penalty(scale * v, scale * mu * lam) + mu * project_dual_ball(scale * v / mu, scale * lam)
    np.testing.assert_allclose(parts / scale, v, atol=1e-13)


@given(grouped(), st.sampled_from([0.35, 1.1, 5.0]), st.sampled_from([0.0, 0.3, 1.0]))
def test_conjugate_matches_its_definition(y, lam, a):
    """3.38, against CVXPY, which finds the program unbounded outside the dual ball."""
    x = cp.Variable(y.shape)
    penalty = lam * (1 - a) * cp.sum(cp.norm(x, 2, axis=0)) + (lam * a * cp.sum_squares(x) if a else 0)
    supremum = cp.Problem(cp.Maximize(cp.sum(cp.multiply(y, x)) - penalty)).solve(cp.CLARABEL)
    assert norm_conjugate(y, lam, a) == pytest.approx(supremum, rel=1e-6, abs=1e-6)


@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
def test_a_dual_norm_from_the_prox_is_tight_and_never_too_low(scale):
    """Where there is a closed form to compare with, at any scale and with zero groups."""
    v = scale * np.random.default_rng(0).standard_normal((5, 30, 4)) * [0, 1e-9, 1, 1]
    v[0, ::2] = 0
    for penalty in (DWGLASSO(), Lasso()):
        exact = penalty.group_dual_norm(v)
        found = dual_norm_from_prox(v, penalty.group_norm, penalty.group_prox)
        assert (exact <= found).all()
        np.testing.assert_allclose(found, exact, rtol=1e-14)
    assert np.isinf(dual_norm_from_prox(v[:, 0, 3], group_norms, lambda x, t: x))


def test_a_dual_norm_rises_until_the_prox_is_zero():
    """Here a prox that leaves a little of one entry, until the threshold is a thousandth too high."""

    def reluctant(groups, threshold):
        left = prox_penalty(groups, threshold)
        left[0] += 1e-30 * (threshold < 1.001 * group_norms(groups))
        return left

    assert 5.005 <= dual_norm_from_prox(np.array([3.0, 4.0]), group_norms, reluctant) < 5.05


def test_a_dual_norm_takes_a_handful_of_proxes():
    """Newton's method, and then one or two checks. A slower search would give the same value."""
    penalty, calls = Hierarchical(), []

    def prox(groups, threshold):
        calls.append(groups.shape[2])
        return penalty.group_prox(groups, threshold)

    dual_norm_from_prox(np.random.default_rng(0).standard_normal((6, 200)), penalty.group_norm, prox)
    assert len(calls) < 14
    assert sum(calls) < 7 * 200


def test_shrinking_singular_values_is_the_nuclear_norm_s_prox():
    """Against CVXPY, on a tall matrix of which one direction is dropped."""
    v, x = np.random.default_rng(0).standard_normal((5, 3)), cp.Variable((5, 3))
    cp.Problem(cp.Minimize(cp.sum_squares(x - v) / 2 + 1.3 * cp.normNuc(x))).solve(cp.CLARABEL)
    shrunk = shrink_singular_values(v, 1.3)
    np.testing.assert_allclose(shrunk, x.value, atol=1e-3)
    assert np.linalg.matrix_rank(shrunk) == 2
