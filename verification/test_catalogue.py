"""The generated problems are what they are said to be."""

from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dwgref
from dwgref.conformance import Catalogue, formulas
from dwgref.conformance.drawing import draw
from dwgref.conformance.options import FEATURES
from dwgref.conformance.planting import plant
from dwgref.conformance.recipe import LEVELS, Recipe
from verification.examples import Example
from verification.strategies import generators, problems


def pulls(case, coefs):
    return formulas.sizes(formulas.gradient(case.problem, coefs))


def violation(problem, lam, coefs):
    """Of the optimality conditions, as the largest for any group over the size of Z_j'Y/T."""
    norms, a, weights = formulas.sizes(coefs), problem.l2_ratio, lam * formulas.finite_weights(problem)
    gradient = formulas.gradient(problem, coefs)
    slope = weights * (2 * a + (1 - a) / np.where(norms > 0, norms, 1)) * coefs
    off = np.where(norms > 0, formulas.sizes(gradient + slope), formulas.sizes(gradient) - weights * (1 - a))
    sources = np.sqrt((problem.past**2).reshape(-1, problem.n_series).mean(axis=0))
    scale = np.outer(np.sqrt((problem.future**2).mean(axis=0)), sources)
    assert not norms[np.isinf(problem.weights)].any()
    return (off * np.isfinite(problem.weights) / np.where(scale > 0, scale, 1)).max()


@given(problems(), generators)
def test_planted_minimiser_is_cvxpys(drawn, rng):
    """Whatever the design, penalty, sizes and margins, CVXPY finds the planted objective and none lower."""
    draft, lam = drawn
    shape = draft.weights.shape
    problem, coefs = plant(draft, lam, rng.uniform(0.01, 3, shape), 0.1 * (rng.random(shape) < 0.2))
    assert violation(problem, lam, coefs) < 1e-10
    minimum = Example("planted", problem, lam).minimum
    noise = 1e-9 * formulas.objective(problem, lam, 0 * coefs)
    assert formulas.objective(problem, lam, coefs) == pytest.approx(minimum, rel=1e-8, abs=noise)


def test_every_minimiser_meets_the_optimality_conditions(catalogue):
    """At every size. The few that are not planted also equal CVXPY's."""
    for case in catalogue:
        planted = case.recipe.future == "planted"
        assert violation(case.problem, case.lam, case.truth) < (1e-10 if planted else 1e-8), case.name
        if not planted:
            np.testing.assert_allclose(case.truth, Example("", case.problem, case.lam).truth, atol=1e-4)


@pytest.mark.parametrize("size", [(1, 1, 1), (1, 3, 2), (2, 1, 30), (3, 2, 3)])
def test_every_level_can_be_drawn_at_the_least_sizes(size):
    """Shrinking a failure may take any recipe there, and its minimiser must still be one."""
    for level in LEVELS:
        recipe = replace(Recipe().trying(level), series=size[0], order=size[1], rows=size[2])
        case = draw(level.name, recipe, "warm-start")
        assert violation(case.problem, case.lam, case.truth) < 1e-9, level.name


def test_every_pair_of_features_is_posed(catalogue):
    """Measured on the problems themselves, any two features that can meet do, and each is also absent."""
    exclusive = [{"singular", "ill-conditioned"}, {"zero-series", "ill-conditioned"}]
    features = FEATURES.keys() - {"unsorted-path"}
    met = {frozenset(pair) for case in catalogue for pair in combinations(case.features, 2)}
    assert [
        pair for pair in map(set, combinations(features, 2)) if pair not in met and pair not in exclusive
    ] == []
    assert all(any(feature not in case.features for case in catalogue) for feature in features)


@pytest.mark.parametrize(("seed", "unsupported"), [(0, ()), (1, ()), (2, ("elastic-net", "zero-series"))])
def test_every_pair_of_levels_is_tried(seed, unsupported):
    """Each pair meets in a problem that has no third level to make it idle, whatever is unsupported."""
    lacking = ("elastic-net", "ridge", "zero-series") if unsupported else ("no level",)
    levels = [
        level
        for level in LEVELS
        if not level.extreme
        and level.dimension not in ("path", "start")
        and not level.name.startswith(lacking)
    ]
    rows = [set(recipe.levels) for recipe in Catalogue(unsupported=unsupported, seed=seed).recipes.values()]
    rows = [row for row in rows if not any(level.name.startswith(lacking) for level in row)]
    for pair in map(set, combinations(levels, 2)):
        if len({level.dimension for level in pair}) == 2:
            assert any(pair <= row and not any(level.masks for level in row - pair) for row in rows), pair


def test_each_dimension_reaches_the_sizes_that_people_use(catalogue):
    """Over 256 series, a week of hourly lags, 100,000 rows, 100 sources of one target, and vast spreads."""

    def spread(values):
        positive = values[(values > 0) & (values < np.inf)]
        return positive.max() / positive.min() if len(positive) else 1

    assert max(case.problem.n_series for case in catalogue) > 256
    assert max(case.problem.order for case in catalogue) > 168
    assert max(len(case.problem.past) for case in catalogue) > 100_000
    assert max(spread(case.problem.weights) for case in catalogue) > 1e11
    assert max(spread(np.linalg.norm(case.problem.past, axis=0)) for case in catalogue) > 1e7
    lassos = [case for case in catalogue if case.lam > 0 and case.problem.l2_ratio == 0]
    assert max(case.truth.any(axis=0).sum(axis=1).max() for case in lassos) > 100


def test_groups_lie_just_either_side_of_their_threshold():
    """Some zero groups pull within 1% of it, and some edges are under a hundredth of the strongest."""
    case = draw("borderline", Recipe(series=20, graph="borderline"), "single")
    norms, shares = formulas.sizes(case.truth), pulls(case, case.truth) / case.lam
    assert np.sum((norms == 0) & (shares > 0.99) & (shares < 1 - 1e-7)) > 3
    assert np.sum((norms > 0) & (norms < norms.max() / 100)) > 3


@given(st.integers(0, 1000))
def test_screening_fails(seed):
    """On any seed, the strong rule discards a group that is an edge."""
    case = Catalogue(seed=seed)["screening-003"]
    discarded = pulls(case, 0 * case.truth) < 2 * case.lam - case.problem.lambda_max
    assert (discarded & case.truth.any(axis=0)).any()


def test_lambda_is_the_stated_share_of_lambda_max():
    """The graph is empty from lambda_max up, and planting hardly moves it just below."""
    for free, weights, l2_ratio in product(["none", "own"], ["ones", "uneven"], [0, 0.5]):
        for share in (0.97, 1, 1.03):
            case = draw("near", Recipe(share=share, free=free, weights=weights, l2_ratio=l2_ratio), "single")
            assert case.truth[:, case.problem.weights > 0].any() == (share < 1)
            assert case.lam / case.problem.lambda_max == pytest.approx(
                share, rel=0.02 if l2_ratio == 0 else 0.3
            )


def test_a_seed_decides_the_problems():
    """The same seed gives the same ones, another gives others, and fresh ones come on top."""
    first, again, other = Catalogue(fresh=3), Catalogue(fresh=3), Catalogue(seed=1, fresh=3)
    assert len(first) == len(Catalogue()) + 3
    for name in ("well-conditioned", "pairs-001", "fresh-003"):
        np.testing.assert_array_equal(first[name].problem.future, again[name].problem.future)
        assert not np.array_equal(first[name].problem.future, other[name].problem.future)


def test_minimisers_along_a_path_are_certified():
    """Only one point of a path can be planted. The others come from the example solver."""
    paths = Catalogue("path")
    for name in ("everything-at-once", "unsorted-path", "lambda-zero", "screening-fails", "persistent"):
        case = paths[name]
        assert len(set(case.lams)) > 3
        assert max(dwgref.certify(case.problem, *point).gap for point in zip(case.lams, case.truths)) < 1e-7
