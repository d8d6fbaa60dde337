"""Designs, against the same regressions written out."""

import cvxpy as cp
import numpy as np
import pytest

import dwgref
from dwgref.design.design import Design
from dwgref.design.lags import Lags
from dwgref.design.least_squares import least_squares
from dwgref.design.moments import Moments
from dwgref.design.regressors import Groups
from dwgref.design.reshaped import Remembered, Retargeted, Weighted
from dwgref.penalties import DWGLASSO

RNG = np.random.default_rng(0)
X, FREE = RNG.standard_normal((9000, 3)).cumsum(axis=0) / 30, RNG.standard_normal((9000, 2)) + 1
ROWS = np.setdiff1d(np.arange(2, 9000), RNG.choice(9000, 200))


def assert_moments_of(design, Z, Y):
    np.testing.assert_allclose(design.moments.gram, Z.T @ Z / len(Y), atol=1e-11)
    np.testing.assert_allclose(design.moments.cross, Y.T @ Z / len(Y), atol=1e-11)
    np.testing.assert_allclose(design.moments.power, (Y**2).mean(axis=0))
    np.testing.assert_allclose(
        np.vstack([np.hstack(block) for block in design.blocks()]), np.c_[Z, Y], atol=1e-11
    )


def test_free_columns_are_regressed_out_where_they_were_fitted():
    both = np.c_[np.stack([X[ROWS - 1], X[ROWS - 2]], axis=2).reshape(-1, 6), X[ROWS]]
    left = both - FREE[ROWS] @ np.linalg.lstsq(FREE[ROWS[:8500]], both[:8500])[0]
    design = Design(Lags(X.__getitem__, 3, 2), ROWS[:8500], FREE.__getitem__)
    assert_moments_of(design, left[:8500, :6], left[:8500, 6:])
    assert_moments_of(design.held_out(ROWS[8500:]), left[8500:, :6], left[8500:, 6:])
    assert design.spare_rows == 8498


def test_a_huge_last_value_leaves_the_other_lags_exact():
    x = np.r_[X[:50], [[1e12, 0, 0]]]
    np.testing.assert_allclose(
        dwgref.Problem.from_series(x, 1).moments.gram, X[:50].T @ X[:50] / 50, rtol=1e-12
    )


@pytest.mark.parametrize("solver", ["coordinate", "admm"])
def test_groups_of_any_width_and_fewer_targets_than_groups(solver):
    """With free columns too, all solved by CVXPY as one program."""
    rng = np.random.default_rng(1)
    groups, free = [rng.standard_normal((60, width)) for width in (1, 4, 2, 3, 1)], FREE[:60]
    future = np.c_[groups[1].sum(axis=1) + free[:, 0], groups[0][:, 0] - groups[2][:, 1]] + X[:60, :2]
    weights = np.array([[1, 1, 0, 1, 1], [1, np.inf, 2, 1, 1]])
    design = Design(Groups(groups, future), np.arange(60), free.__getitem__)
    solution = dwgref.solve(dwgref.Problem(design, DWGLASSO(weights=weights)), 0.1, solver, 1e-12)

    for target in range(2):
        parts, on_free = [cp.Variable(group.shape[1]) for group in groups], cp.Variable(2)
        error = future[:, target] - free @ on_free - sum(group @ part for group, part in zip(groups, parts))
        penalty = sum(min(weight, 1e3) * cp.norm(part) for weight, part in zip(weights[target], parts))
        cp.Problem(cp.Minimize(cp.sum_squares(error) / 120 + 0.1 * penalty)).solve(cp.CLARABEL)
        expected = [np.pad(part.value, (0, 4 - part.size)) for part in parts]
        np.testing.assert_allclose(solution.coefs[:, target].T, expected, atol=1e-4)
        np.testing.assert_allclose(
            design.free_coefficients(solution.filters)[:, target], on_free.value, atol=1e-4
        )


def test_least_squares_is_the_same_in_small_blocks(monkeypatch):
    """Thousands of series are taken a block of targets at a time, as these are made to be."""
    problem = dwgref.Problem.from_series(np.random.default_rng(2).standard_normal((80, 7)), 2, 0.1, False)
    allowed = np.random.default_rng(3).random((7, 7)) < 0.4
    coefs = least_squares(problem.design, allowed)
    lams = np.linspace(0.1, 0.7, 7)
    whole = dwgref.certify(problem, lams, coefs.dense()), problem.entry_levels()
    monkeypatch.setattr("dwgref.design.residuals.BLOCK_CELLS", 3 * 14)
    np.testing.assert_allclose(least_squares(problem.design, allowed).dense(), coefs.dense())
    np.testing.assert_allclose(problem.entry_levels(), whole[1])
    reweighted = problem.with_penalty(weights=lams[:, None] * problem.weights)
    for certificate in (dwgref.certify(problem, lams, coefs), dwgref.certify(reweighted, 1, coefs)):
        assert (certificate.objective, certificate.gap) == pytest.approx((whole[0].objective, whole[0].gap))


def test_other_targets_weights_and_doubt_give_the_moments_of_the_rows_written_out():
    rng, rows = np.random.default_rng(5), ROWS[:300]
    targets, gains = rng.standard_normal((len(X), 1)), rng.uniform(0.5, 2, len(X))
    draws = rng.standard_normal((3, *FREE.shape))
    past, future = Lags(X.__getitem__, 3, 2).block(rows)
    future[:, [1]] = targets[rows]
    retargeted = Retargeted(Lags(X.__getitem__, 3, 2), np.array([1]), targets)
    for regressors, scale in (
        (retargeted, 1),
        (Remembered(Weighted(retargeted, gains), rows), gains[rows, None]),
    ):
        free = np.vstack([FREE[rows], *(draws[:, rows] / np.sqrt(3))])
        stacked = np.pad(scale * np.c_[past, future], [(0, 3 * len(rows)), (0, 0)])
        net = stacked - free @ np.linalg.lstsq(free, stacked)[0]
        expected = net.T @ net / len(rows)
        for _ in range(2):  # remembered moments must not be used up
            design = Design(regressors, rows, FREE.__getitem__, doubt=lambda at: draws[:, at])
            for moments in (design.moments, Moments.of_blocks(design.blocks(), design.shape, len(rows))):
                np.testing.assert_allclose(moments.gram, expected[:6, :6], atol=1e-10)
                np.testing.assert_allclose(moments.cross, expected[6:, :6], atol=1e-10)
                np.testing.assert_allclose(moments.power, expected.diagonal()[6:], atol=1e-10)
