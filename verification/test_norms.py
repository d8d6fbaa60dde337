"""The depth-wise norm, its dual, its subdifferential and its induced norms (Props. 3.1 to 3.8)."""

import itertools

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dwgref.convex import (
    depthwise_norm,
    dual_norm,
    in_subdifferential,
    induced_norm,
    norm_subgradient,
    printed_norm_bound,
)
from verification.strategies import extreme_scales, generators, grouped

NORMS = {"norm": depthwise_norm, "dual": dual_norm}
SPACES = list(itertools.product(NORMS, NORMS))


@pytest.mark.parametrize("norm", NORMS.values())
@given(grouped(2), extreme_scales)
def test_norm_axioms(norm, pair, scale):
    """Definite, homogeneous and subadditive, at scales where squaring would overflow or underflow."""
    x, y = pair
    assert (norm(scale * x) > 0) == x.any()
    assert norm(-scale * x) == pytest.approx(scale * norm(x), rel=1e-13, abs=0)
    assert norm(scale * (x + y)) <= (norm(scale * x) + norm(scale * y)) * (1 + 1e-13)


@given(grouped(2))
def test_holder_inequality_is_attained(pair):
    """The bound y'x <= G*(y) G(x) holds, and each side has a partner that makes it an equality."""
    x, y = pair
    assert np.vdot(x, y) <= dual_norm(y) * depthwise_norm(x) + 1e-12
    longest = y * (np.arange(y.shape[1]) == np.linalg.norm(y, axis=0).argmax())
    assert np.vdot(longest, y) == pytest.approx(dual_norm(y) * depthwise_norm(longest))
    assert np.vdot(x, norm_subgradient(x)) == pytest.approx(
        dual_norm(norm_subgradient(x)) * depthwise_norm(x)
    )


@given(grouped())
def test_dual_norm_is_the_support_of_the_unit_ball(y):
    """Prop. 3.3, against its definition in CVXPY."""
    x = cp.Variable(y.shape)
    program = cp.Problem(cp.Maximize(cp.sum(cp.multiply(y, x))), [cp.sum(cp.norm(x, 2, axis=0)) <= 1])
    assert dual_norm(y) == pytest.approx(program.solve(cp.CLARABEL), abs=1e-6)


def some_subgradient(x, rng):
    inside = rng.standard_normal(x.shape)
    inside *= rng.choice([1, rng.random()]) / np.linalg.norm(inside, axis=0)
    return np.where(x.any(axis=0), norm_subgradient(x), inside)


@given(grouped(2), generators, extreme_scales)
def test_subdifferential_is_the_set_of_supporting_slopes(pair, rng, scale):
    """Prop. 3.1: members satisfy the subgradient inequality, and a non-member breaks it somewhere."""
    x, y = pair
    phi = some_subgradient(x, rng)
    assert in_subdifferential(phi, scale * x)
    assert depthwise_norm(y) >= depthwise_norm(x) + np.vdot(phi, y - x) - 1e-12
    wrong = phi + rng.choice([0.05, 2]) * rng.standard_normal(x.shape) * (np.arange(x.shape[1]) == 0)
    # If any point breaks the inequality, 0 does, or one far along the first group of `wrong`.
    probes = [0 * x, x + 1e9 * wrong * (np.arange(x.shape[1]) == 0)]
    broken = any(
        depthwise_norm(z) < depthwise_norm(x) + np.vdot(wrong, z - x) - 1e-4 * (z != 0).any() - 1e-12
        for z in probes
    )
    assert in_subdifferential(wrong, scale * x) != broken


@given(grouped(), generators)
def test_subgradients_attain_the_norm(x, rng):
    """Prop. 3.2: phi'x = G(x)."""
    assert np.vdot(some_subgradient(x, rng), x) == pytest.approx(np.linalg.norm(x, axis=0).sum())


@given(grouped(), generators)
def test_subgradients_lie_in_the_dual_ball(x, rng):
    """Prop. 3.4: G*(phi) <= 1, with equality unless x is zero."""
    size = dual_norm(some_subgradient(x, rng))
    assert size == pytest.approx(1) if x.any() else size <= 1 + 1e-12


def brute_force(matrix, order, domain, codomain):
    """The largest image of the domain's extreme points: exact at order 1, and on a fine grid at order 2."""
    angles = np.linspace(0, 2 * np.pi, 360, endpoint=False)
    sphere = np.array([[1.0], [-1.0]]) if order == 1 else np.column_stack([np.cos(angles), np.sin(angles)])
    m = matrix.shape[1] // order
    if domain == "norm":
        points = np.kron(np.eye(m), sphere)
    else:
        points = sphere[np.indices([len(sphere)] * m).reshape(m, -1).T].reshape(-1, m * order)
    images = np.linalg.norm((points @ matrix.T).reshape(len(points), -1, order), axis=2)
    return (images.sum(axis=1) if codomain == "norm" else images.max(axis=1)).max()


@pytest.mark.parametrize(("domain", "codomain"), SPACES)
@given(
    generators, st.sampled_from([(2, 3, 2), (2, 2, 2), (1, 4, 5), (2, 1, 2)]), st.sampled_from([1, 1e-9, 1e9])
)
def test_bracket_holds_the_induced_norm(domain, codomain, rng, shape, scale):
    """Props. 3.5 to 3.8: brute force lies in the bracket, whose lower end is attained by its vector."""
    order, n, m = shape
    blocks = np.kron(rng.random((n, m)) < 0.85, np.ones((order, order)))
    matrix = scale * rng.standard_normal((n * order, m * order)) * blocks
    bracket = induced_norm(matrix, order, domain=domain, codomain=codomain)
    searched = brute_force(matrix, order, domain, codomain)
    assert bracket.lower * (1 - 1e-3) <= searched <= bracket.upper * (1 + 1e-9)
    assert bracket.upper <= printed_norm_bound(matrix, order, domain=domain, codomain=codomain) * (1 + 1e-9)
    assert NORMS[domain](bracket.vector.reshape(-1, order).T) == pytest.approx(1)
    assert NORMS[codomain]((matrix @ bracket.vector).reshape(-1, order).T) == pytest.approx(bracket.lower)


@given(generators)
def test_upper_bound_holds_when_the_search_falls_short(rng):
    """Without restarts the ascent can stall, so only the relaxation keeps the norm in the bracket."""
    matrix = rng.standard_normal((9, 9))
    bracket = induced_norm(matrix, 1, domain="dual", codomain="norm", restarts=0)
    assert brute_force(matrix, 1, "dual", "norm") <= bracket.upper * (1 + 1e-9)


@given(generators)
def test_largest_block_norm_is_exact(rng):
    """Prop. 3.5 is an equality."""
    matrix = rng.standard_normal((6, 4))
    bracket = induced_norm(matrix, 2, domain="norm", codomain="dual")
    assert bracket.exact
    assert bracket.lower == pytest.approx(printed_norm_bound(matrix, 2, domain="norm", codomain="dual"))
    assert bracket.lower == pytest.approx(brute_force(matrix, 2, "norm", "dual"), rel=1e-4)


@pytest.mark.parametrize(("domain", "codomain"), SPACES)
@given(generators)
def test_bracket_closes_where_the_printed_formula_is_tight(domain, codomain, rng):
    """If one choice of unit vectors suits every block, however it is rotated, the value is exact."""
    left, right = (np.linalg.qr(rng.standard_normal((count, 3, 3)))[0] for count in (3, 4))
    block, gains = rng.standard_normal((3, 3)), rng.random((3, 4))
    matrix = np.block([[gains[i, j] * left[i] @ block @ right[j] for j in range(4)] for i in range(3)])
    bracket = induced_norm(matrix, 3, domain=domain, codomain=codomain)
    assert bracket.exact
    assert bracket.lower == pytest.approx(printed_norm_bound(matrix, 3, domain=domain, codomain=codomain))


@given(generators)
def test_induced_norms_are_ordered(rng):
    """3.28 holds for the true norms."""
    matrix = rng.standard_normal((4, 4))
    value = {spaces: induced_norm(matrix, 2, domain=spaces[0], codomain=spaces[1]) for spaces in SPACES}
    for middle in (value["norm", "norm"], value["dual", "dual"]):
        assert value["norm", "dual"].upper <= middle.lower * (1 + 1e-9)
        assert middle.lower <= value["dual", "norm"].lower * (1 + 1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_the_bracket_is_as_narrow_as_its_methods_allow(seed):
    """The lower end reaches brute force, and the upper end is the primal semidefinite program's value."""
    matrix = np.random.default_rng(seed).standard_normal((6, 4))
    bracket = induced_norm(matrix, 2, domain="dual", codomain="norm")
    assert bracket.lower >= brute_force(matrix, 2, "dual", "norm")
    products = cp.Variable((10, 10), PSD=True)  # stands for ww', where w stacks all five unit vectors
    units = [cp.trace(products[k : k + 2, k : k + 2]) == 1 for k in range(0, 10, 2)]
    relaxed = cp.Problem(cp.Maximize(cp.sum(cp.multiply(matrix, products[:6, 6:]))), units)
    assert bracket.upper == pytest.approx(relaxed.solve(cp.CLARABEL), rel=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_the_search_ends_at_a_stationary_point(seed):
    """Each group of the vector points along the gradient of its image's norm."""
    matrix = np.random.default_rng(seed).standard_normal((8, 8))
    x = induced_norm(matrix, 2, domain="dual", codomain="norm").vector
    image = (matrix @ x).reshape(-1, 2)
    directions = image / np.linalg.norm(image, axis=1, keepdims=True)
    gradient = (matrix.T @ directions.ravel()).reshape(-1, 2)
    np.testing.assert_allclose(x, (gradient / np.linalg.norm(gradient, axis=1)[:, None]).ravel(), atol=1e-6)


@pytest.mark.parametrize(
    "gains",
    [
        [[1, 2, 3], [4, 0, 5]],
        [[1, 2, 0, 0], [0, 0, 3, 0], [0, 0, 4, 0], [0, 0, 0, 5]],
        [[7, 0], [0, 8]],
        np.diag([1, 2, 3, 4, 5]),
    ],
)
@pytest.mark.parametrize("seed", range(3))
def test_a_tight_formula_is_attained_without_a_search(gains, seed):
    """Even if the top singular values nearly tie, so that an ascent crawls, or the blocks fall into parts."""
    rng, (n, m) = np.random.default_rng(seed), np.shape(gains)
    left, right = (np.linalg.qr(rng.standard_normal((count, 3, 3)))[0] for count in (n, m))
    block = np.diag([1, 1 - 1e-5, 0.5])
    matrix = np.block([[gains[i][j] * left[i] @ block @ right[j] for j in range(m)] for i in range(n)])
    bracket = induced_norm(matrix, 3, domain="dual", codomain="norm", restarts=0)
    assert bracket.exact
    assert bracket.lower == pytest.approx(15, rel=1e-12)
