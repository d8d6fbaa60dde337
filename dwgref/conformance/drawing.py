"""From a recipe to a case: the penalty, lambda and the minimiser, and a path or a start."""

from dataclasses import replace

import numpy as np

from dwgref.conformance import formulas
from dwgref.conformance.case import Case
from dwgref.conformance.drawn_data import regression
from dwgref.conformance.drawn_penalties import drawn_penalty, n_data_sets, solved
from dwgref.conformance.example import fista
from dwgref.conformance.planting import plant
from dwgref.conformance.recipe import Recipe
from dwgref.penalties.names import is_euclidean
from dwgref.problem.problem import Problem
from dwgref.runtime.arrays import Bools, Floats

_SCATTERED = {"free": 0.12, "forbidden": 0.3}  # the share of the groups
_TYPICAL = 0.75  # the quantile of the weights that lambda is set by
_FAINT = 1e-2  # of the largest source's units
_FAINT_EFFECT = 1e-4
_WEAK = 0.1  # a first-order method would take too long to fit along such a direction
_NEAR_LAMBDA_MAX = 0.9
_JUST_OVER = 1 + 1e-12  # so that rounding puts no edge in at lambda_max
_PATHS = {  # as multiples of the case's own lambda
    "coarse": [8, 2, 1.1, 1, 0.8],
    "fine": np.geomspace(10, 1, 120),
    "one point": [1],
    "unsorted": [1.5, 1, 6, 1.5, 3],
}


def draw(name: str, recipe: Recipe, mode: str) -> Case:
    """Recipes with one seed share their data as far as they can, which shows a stale cache up.

    What cannot be planted is solved. An error there could only make the judge lenient, since an answer is
    held to the objective that this one reaches.
    """
    for_data, for_weights, for_sizes, for_start, for_penalty = np.random.default_rng(recipe.seed).spawn(5)
    problem = _drafted(recipe, for_data, _weights(recipe, for_weights), for_penalty)
    minimiser = fista if recipe.penalty == "dwglasso" else solved
    plantable = recipe.future == "planted" and is_euclidean(problem.penalty)
    if recipe.future == "planted" and not plantable:  # DWGLASSO's Y, which a first-order method can fit
        plain = Problem.from_regression(
            problem.past, problem.future, recipe.l2_ratio, weights=problem.weights
        )
        future = _planted(plain, recipe.share * _full_level(plain, recipe.share), recipe, for_sizes)[0].future
        problem = Problem.from_regression(problem.past, future, penalty=problem.penalty)
    full_level = _full_level(problem, recipe.share)
    lam = recipe.share * full_level
    if plantable:
        problem, truth = _planted(problem, lam, recipe, for_sizes)
    else:
        lam = float(f"{lam:.3g}") if recipe.future != "planted" else lam  # as typed, so that it can recur
        truth = minimiser(problem, lam)

    if mode == "path":
        multiples = np.array(_PATHS[recipe.path], dtype=float)
        lams = lam * multiples if lam else full_level * (multiples[multiples >= 1] - 1) / multiples.max()
        truths = [truth if point == lam else minimiser(problem, point, truth) for point in lams]
        return Case(name, problem, lams, np.array(truths), mode, recipe=recipe)
    start = _start(problem, truth, recipe.start, for_start) if mode == "warm-start" else None
    return Case(name, problem, np.array([lam]), truth[None], mode, start, recipe)


def _drafted(
    recipe: Recipe, for_data: np.random.Generator, weights: Floats, for_penalty: np.random.Generator
) -> Problem:
    """Where the rows are set by the unknowns, each data set of a joint problem has about that many."""
    data_sets = n_data_sets(recipe, for_penalty)
    in_all = replace(recipe, rows=recipe.n_rows * (data_sets if isinstance(recipe.rows, str) else 1))
    past, future = regression(in_all, for_data)
    penalty = drawn_penalty(recipe, len(past), data_sets, for_penalty)
    return Problem.from_regression(past, future, recipe.l2_ratio, weights=weights, penalty=penalty)


def _planted(draft: Problem, lam: float, recipe: Recipe, rng: np.random.Generator) -> tuple[Problem, Floats]:
    return plant(draft, lam, *_closeness(draft, recipe, rng), weak=0 if recipe.harsh else _WEAK)


def _weights(recipe: Recipe, rng: np.random.Generator) -> Floats:
    n = recipe.series
    exponents = rng.permutation(np.linspace(-1, 1, n * n)).reshape(n, n)
    uneven = 3.0**exponents
    weights = {
        "ones": np.ones((n, n)),
        "equal": np.full((n, n), 0.4),
        "own": 1 - 0.8 * np.eye(n),
        "uneven": uneven,
        "by source": np.tile(uneven[0], (n, 1)),
        "by target": np.tile(uneven[0], (n, 1)).T,
        "spread": 300 ** (exponents / 2),
        "wide": 1e3**exponents,
        "vast": 1e6**exponents,
        "two tiers": np.where(exponents < 0.3, 1e-9, 1) * uneven,
        "symmetric": uneven * uneven.T,
        "tiny": 1e-13 * uneven,
        "huge": 1e13 * uneven,
    }[recipe.weights]
    free = _pattern(recipe.free, n, _SCATTERED["free"], (1, n // 2), rng)  # the middle series is the odd one
    forbidden = _pattern(recipe.forbidden, n, _SCATTERED["forbidden"], (n - 2, 1), rng)
    if recipe.forbidden in ("own", "all") or n == 1:
        return np.where(forbidden, np.inf, np.where(free, 0, weights))
    return np.where(free, 0, np.where(forbidden, np.inf, weights))


def _pattern(kind: str, n: int, share: float, lines: tuple[int, int], rng: np.random.Generator) -> Bools:
    """Some groups. "lines" are all the edges into the first of `lines`, and all those out of the second."""
    ranks = rng.permutation(n * n).reshape(n, n) / (n * n)
    target, source = np.indices((n, n))
    return {
        "none": np.zeros((n, n), bool),
        "few": (target == 0) & (source >= max(n - 3, n // 2 + 1)) | (target == n - 1) & (source == lines[0]),
        "own": target == source,
        "scattered": ranks < share,
        "lines": (target == lines[0] % n) | (source == lines[1]),
        "beyond a band": abs(target - source) > 1,
        "across blocks": target % 3 != source % 3,
        "upper": source > target,
        "most": ranks < 0.85,
        "all": np.ones((n, n), bool),
    }[kind]


def _full_level(problem: Problem, share: float) -> float:
    """The lambda that a recipe takes a share of: `lambda_max`, as far as that has a meaning."""
    Z, Y, weights = problem.past, problem.future, problem.weights
    penalised = weights[(weights > 0) & (weights < np.inf)]
    typical = float(np.quantile(penalised, _TYPICAL)) if len(penalised) else 1.0
    if problem.l2_ratio == 1:  # no lambda empties a ridge fit; this one shrinks it by two thirds
        return formulas.rms(Z) ** 2 / typical
    if share < _NEAR_LAMBDA_MAX:  # or the least weight would decide it, and no other group would be in
        problem = problem.with_penalty(weights=np.where(weights > 0, np.maximum(weights, typical), 0))
    usual = formulas.rms(Z) * formulas.rms(Y) / typical
    level = problem.lambda_max * _JUST_OVER
    return level if level > 1e-9 * usual else usual  # the free groups may leave nothing to explain


def _closeness(problem: Problem, recipe: Recipe, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """For `plant`. A borderline graph has half its groups barely in, and some barely out.

    A source in far smaller units than the rest gets a huge coefficient, but an effect that hardly counts.
    Otherwise no solver could pass without rescaling the series.
    """
    shape = recipe.series, recipe.series
    units = np.abs(problem.past).reshape(-1, recipe.series).max(axis=0)
    faint = units < _FAINT * units.max()
    factors = np.ones(shape) * np.where(faint & (not recipe.harsh), _FAINT_EFFECT, 1)
    if recipe.graph != "borderline":
        return factors, np.zeros(shape)
    fate = rng.random(shape)
    factors *= np.where(fate < 0.5, 10 ** rng.uniform(-3, -1, shape), 1)
    return factors, np.where(fate > 0.8, 10 ** rng.uniform(-6, -2, shape), 0)


def _start(problem: Problem, truth: Floats, kind: str, rng: np.random.Generator) -> Floats:
    """A dense start is not zero even in the forbidden groups, as a fit without them would not be."""
    norms = formulas.sizes(truth)
    unit = formulas.rms(problem.future) / formulas.rms(problem.past) / np.sqrt(truth[:, 0].size)
    return {
        "sparser": 0.8 * truth * (norms > norms.max() / 2),
        "dense": truth + unit * rng.standard_normal(truth.shape),
        "opposite": -2 * truth,
        "exact": truth.copy(),
    }[kind]
