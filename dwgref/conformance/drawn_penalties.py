"""A recipe's penalty, with parameters that differ between problems, and minimisers that are solved for."""

from dataclasses import fields

import numpy as np

from dwgref.conformance.recipe import Recipe
from dwgref.penalties import Joint, Penalty, SparseGroup, SparseLowRank
from dwgref.penalties.names import as_penalty
from dwgref.problem.problem import Problem
from dwgref.runtime.arrays import Floats
from dwgref.solvers.admm import admm
from dwgref.solvers.proximal import proximal

_L1_RATIOS = (0.05, 0.3, 0.6, 0.95)
_RANK_FACTORS = (0.6, 1.0, 1.4)  # on the default weight
_MOST_DATA_SETS, _DATA_SETS_IF_LARGE = 4, 2
_TOL = 1e-11  # a hundredth of the finest accuracy that can be claimed
_MOST_ITERATIONS = 4000


def n_data_sets(recipe: Recipe, rng: np.random.Generator) -> int:
    if recipe.penalty != "joint":
        return 1
    return _DATA_SETS_IF_LARGE if recipe.large else int(rng.integers(2, _MOST_DATA_SETS + 1))


def drawn_penalty(recipe: Recipe, n_rows: int, data_sets: int, rng: np.random.Generator) -> Penalty:
    """A joint penalty's data sets differ in length, by up to a half."""
    penalty = as_penalty(recipe.penalty).suited_to(recipe.series, recipe.order, [n_rows])
    if isinstance(penalty, SparseGroup):
        return SparseGroup(float(rng.choice(_L1_RATIOS)))
    if isinstance(penalty, SparseLowRank):
        assert penalty.rank_weight is not None
        return SparseLowRank(round(penalty.rank_weight * float(rng.choice(_RANK_FACTORS)), 2))
    if isinstance(penalty, Joint):
        ends = rng.uniform(1, 1.5, data_sets).cumsum()
        lengths = np.diff(np.round(n_rows * ends / ends[-1]).astype(int), prepend=0)
        return Joint(lengths=tuple(lengths[lengths > 0].tolist()))
    return penalty


def parameters(penalty: Penalty) -> list[str]:
    """The names of what a solver is told of it, besides the weights and the ridge share."""
    return [field.name for field in fields(penalty) if field.name not in ("weights", "l2_ratio", "periods")]


def solved(problem: Problem, lam: float, start: Floats | None = None) -> Floats:
    """By proximal gradient, which mixed units do not slow, and then if need be by ADMM."""
    best = proximal(problem, lam, tol=_TOL, max_iter=_MOST_ITERATIONS, start=start)
    if not best.converged:
        second = admm(problem, lam, tol=_TOL, max_iter=_MOST_ITERATIONS, start=best.coefs)
        best = min(best, second, key=lambda solution: solution.objective)
    return best.coefs
