"""The readable solvers step by step. A certified limit would hide any mistake that only slows them."""

import numpy as np
import pytest

import dwgref
from dwgref import Problem
from dwgref.conformance import formulas
from dwgref.solvers import admm, proximal, subgradient

pytestmark = pytest.mark.filterwarnings("ignore::dwgref.ConvergenceWarning")

WEIGHTS = np.array([[1, 2, 0.5], [3, 1, 1], [1, 0.5, 2]])


def example(l2_ratio=0.3, weights=WEIGHTS, units=(1, 2, 4)):
    x = np.random.default_rng(0).standard_normal((40, 3))
    x[1:] += 0.7 * np.roll(x[:-1], 1, axis=1)
    return Problem.from_series(x * units, 2, l2_ratio, weights=weights)


def admm_by_hand(problem, lam, target, iterations, start):
    """One target's z. Each group is a column of a 2-by-3 array."""
    Z, y, weights = problem.past, problem.future[:, target], problem.weights
    gram, cross = Z.T @ Z / len(y), Z.T @ y / len(y)
    shared_ridge = lam * problem.l2_ratio * weights.min()
    own_ridge = lam * problem.l2_ratio * weights[target] - shared_ridge
    threshold = lam * (1 - problem.l2_ratio) * weights[target]
    hessian, size = gram + 2 * shared_ridge * np.eye(6), np.linalg.norm

    mu = first = 6 / np.trace(gram)
    next_change, lowest = admm._ADAPT_AFTER, np.inf
    z = np.zeros(6) if start is None else start[:, target].ravel()
    u = np.zeros(6) if start is None else mu * (cross - hessian @ z)
    for k in range(1, iterations + 1):
        x = np.linalg.solve(hessian + np.eye(6) / mu, cross + (z - u) / mu)
        v = admm._RELAXATION * x + (1 - admm._RELAXATION) * z + u
        kept = np.maximum(1 - mu * threshold / size(v.reshape(2, 3), axis=0), 0) / (1 + 2 * mu * own_ridge)
        previous, z = z, np.tile(kept, 2) * v
        u = v - z
        if k == next_change:
            primal = size(x - z) / max(size(x), size(z))
            dual = size(z - previous) / size(u) if u.any() else np.inf
            change = np.clip(np.sqrt(dual / primal), 1 / admm._MOST_CHANGE, admm._MOST_CHANGE)
            norms = size(z.reshape(2, 3), axis=0)
            penalty = threshold @ norms + (own_ridge + shared_ridge) @ norms**2
            objective = np.mean((y - Z @ z) ** 2) / 2 + penalty
            change = min(change, admm._RETREAT) if objective > admm._OVERSHOOT * lowest else change
            lowest = min(lowest, objective)
            change = np.clip(mu * change, first / admm._STEP_RANGE, first * admm._STEP_RANGE) / mu
            mu, u, next_change = mu * change, u * change, int(admm._ADAPT_SLOWER * k) + admm._ADAPT_AFTER
    return z.reshape(2, 3)


@pytest.mark.parametrize("start", [None, np.linspace(-1, 1, 18).reshape(2, 3, 3)])
@pytest.mark.parametrize(
    ("lam", "units"), [(0.3, (1, 2, 4)), (0, (1, 5, 30)), (0.01, (1, 5, 30)), (2, (1, 5, 30))]
)
@pytest.mark.parametrize("overshoot", [admm._OVERSHOOT, 0.999, 0.97])
def test_adaptive_admm_balances_each_targets_residuals(monkeypatch, lam, units, start, overshoot):
    """Over-relaxation, the warm start and three changes of step, against a loop for one target at a time."""
    monkeypatch.setattr(admm, "_STEP_RANGE", 30)  # within reach of three changes
    monkeypatch.setattr(admm, "_OVERSHOOT", overshoot)  # below 1, a slow fall is taken for a rise
    problem = example(units=units)
    found = dwgref.solve(problem, lam, "admm", tol=0, max_iter=22, start=start)
    for target in range(3):
        expected = admm_by_hand(problem, lam, target, 22, start)
        np.testing.assert_allclose(found.coefs[:, target], expected, atol=1e-11)


def test_a_fixed_step_gives_the_plain_recursion_and_its_residuals():
    """3.40 for (b - 3)^2 / 2 + abs(b) at mu = 1/2: z starts at 1/2, and goes a third of the way to 2."""
    problem = Problem.from_regression([[1.0]], [[3.0]])
    found = dwgref.solve(problem, 1, "admm", mu=0.5, max_iter=12, history=True)
    z = np.r_[0, 2 - 1.5 * (2 / 3) ** np.arange(12)]
    assert (found.iterations, found.coefs.item()) == (12, pytest.approx(z[-1]))
    np.testing.assert_array_equal(found.history.iteration, np.arange(1, 13))
    np.testing.assert_allclose(found.history.objective, (z[1:] - 3) ** 2 / 2 + z[1:])
    np.testing.assert_allclose(found.history.primal_residual, [0.5] + [0] * 11, atol=1e-14)
    np.testing.assert_allclose(found.history.dual_residual, np.diff(z) / 0.5)
    with pytest.raises(ValueError, match="mu must be a finite number above 0"):
        dwgref.solve(problem, 1, "admm", mu=0)


@pytest.mark.parametrize("start", [None, np.full((2, 3, 3), 0.2)])
@pytest.mark.parametrize("accelerate", [True, False])
def test_proximal_iterates_follow_the_recursion(accelerate, start):
    """FISTA with a step for each source and a restart for each target, or plain proximal gradient."""
    problem, lam = example(0, None, units=(0.3, 1, 4)), 0.05
    Z, Y = problem.past, problem.future
    squares = np.tile((Z**2).mean(axis=0).reshape(2, 3).mean(axis=0), 2)[:, None]
    step = len(Z) / np.linalg.norm(Z / np.sqrt(squares.T), 2) ** 2 / squares
    x = y = np.zeros((6, 3)) if start is None else formulas.stacked(start)
    t, restarts = np.ones(3), 0
    for _ in range(15):
        v = y - step * Z.T @ (Z @ y - Y) / len(Z)
        previous, x = x, np.maximum(1 - step * lam / np.tile(np.hypot(v[:3], v[3:]), (2, 1)), 0) * v
        uphill = ((y - x) / step * (x - previous)).sum(axis=0) > 0
        t, restarts = np.where(uphill | (not accelerate), 1, t), restarts + uphill.sum()
        following = (1 + np.sqrt(1 + 4 * t**2)) / 2
        y, t = x + (t - 1) / following * (x - previous), following
    options = {} if accelerate else {"accelerate": False}
    found = dwgref.solve(problem, lam, "proximal", tol=0, max_iter=15, start=start, **options)
    np.testing.assert_allclose(formulas.stacked(found.coefs), x, atol=1e-12)
    assert (bool(restarts), found.iterations) == (accelerate, 15)


@pytest.mark.parametrize("start", [None, np.full((2, 3, 3), 0.2)])
def test_subgradient_steps_shrink_as_the_direction_turns_back(start):
    """Prop. 3.11 with the steps that the docstring states, and the best checked iterate is the answer."""
    problem, lam = example(weights=np.where(WEIGHTS == 3, np.inf, WEIGHTS)), 0.5
    levels, allowed = lam * formulas.finite_weights(problem), np.isfinite(problem.weights)
    curvature = formulas.curvatures(problem)[-1] + 2 * 0.3 * levels.max()
    iterates, turns, previous = [np.zeros((2, 3, 3)) if start is None else start * allowed], 1, 0
    for _ in range(45):
        coefs = iterates[-1]
        smooth, norms = formulas.gradient(problem, coefs) + 2 * 0.3 * levels * coefs, formulas.sizes(coefs)
        moving = smooth + 0.7 * levels * coefs / np.where(norms > 0, norms, 1)
        resting = smooth * np.maximum(1 - 0.7 * levels / formulas.sizes(smooth), 0)
        direction = np.where(norms > 0, moving, resting) * allowed
        turns += (direction * previous).sum() < 0
        iterates.append(coefs - min(1, 10 / turns) / curvature * direction)
        previous = direction
    assert start is None or turns > 20
    objectives = np.array([formulas.objective(problem, lam, coefs) for coefs in iterates])
    found = dwgref.solve(problem, lam, "subgradient", max_iter=45, start=start, history=True)
    np.testing.assert_allclose(found.history.objective, objectives, rtol=1e-8)
    best = min([*range(0, 45, subgradient._CHECK_EVERY), 45], key=objectives.__getitem__)
    np.testing.assert_allclose(found.coefs, iterates[best], atol=1e-8)


@pytest.mark.parametrize("solver", [admm.admm, proximal.proximal, subgradient.subgradient])
def test_the_defaults_reach_the_minimiser(solver):
    """Called directly, a solver stops at a gap of 1e-8 and keeps no history; here against ridge's formula."""
    problem = example(1, None)
    Z, Y = problem.past, problem.future
    ridge = np.linalg.solve(Z.T @ Z + 2 * len(Y) * np.eye(6), Z.T @ Y)
    found = solver(problem, 1.0)
    assert (found.gap <= 1e-8, found.history) == (True, None)
    np.testing.assert_allclose(formulas.stacked(found.coefs), ridge, atol=1e-3)


def test_proximal_gradient_goes_on_to_its_default_tolerance():
    """On series far from centred, which take it more than one round of checks."""
    problem = Problem.from_series(example().future + 5, 2)
    assert proximal.proximal(problem, 0.01).gap <= 1e-8


@pytest.mark.parametrize("solver", ["admm", "proximal", "subgradient"])
def test_regressors_without_curvature_get_no_coefficients(solver):
    """With Z = 0 only the penalty is left, and no step divides by zero."""
    problem = Problem.from_regression([[0.0], [0.0]], [[1.0], [2.0]])
    found = dwgref.solve(problem, 0.5, solver, start=[[[3.0]]])
    assert (found.converged, found.coefs.item()) == (True, pytest.approx(0, abs=1e-7))
