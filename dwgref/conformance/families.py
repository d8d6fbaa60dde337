"""The families of recipes. Each looks for another way in which a solver can be right only in part."""

import random
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import product
from math import inf

from dwgref.conformance.covering import cover
from dwgref.conformance.recipe import Level, Recipe

_MOST_WORK = 4e8  # of a problem that combines more than two levels
_PLAIN_CHANCE = 0.6  # that a dimension of a fresh problem is left as it is
_WIDE_SERIES = 12

_BIG_SIZES = ("131-series", "order-33", "23001-rows")
_REVISITS = (0.5, 0.1, 0.002, 0.3, 0.002, 0.9)
_FULL_PENALTY = ("elastic-net-0.1", "uneven-weights", "free-own-lags", "forbidden-edges")
_CHANGES = (
    "outliers",
    "lambda-zero",
    "large-lambda",
    "ridge",
    *_FULL_PENALTY,
    "order-5",
    "5003-rows",
    "explosive",
)
_USUAL_FITS = {
    "full": _FULL_PENALTY,
    "poster": ("free-own-lags",),
    "covariate": ("free-series",),
    "screening": ("screening-fails", "large-lambda"),
    "first-edge": ("screening-fails", "below-lambda-max", "free-own-lags"),
    "least-squares": ("lambda-zero", "forbidden-edges"),
    "ridge": ("ridge", "uneven-weights", "free-own-lags", "forbidden-edges"),
    "exceptions": ("a-few-forbidden-edges", "a-few-free-edges"),
    "wide": ("fewer-rows-than-unknowns",),
    "wide-net": ("fewer-rows-than-unknowns", "elastic-net-0.7", "uneven-weights", "free-own-lags"),
    "dense-net": ("nearly-dense", "elastic-net-0.7", "uneven-weights"),
    "factors": ("hidden-factors",),
    "wide-factors": ("hidden-factors", "fewer-rows-than-unknowns"),
    "seasonal": ("seasonal-lags", "little-noise"),
    "mixed-units": ("mixed-units", "nearly-dense"),
    "uncentred": ("far-from-centred", "little-noise"),
}

_FITS_OF_AN_EXTREME = {  # besides the full penalty
    "dependence": ["least-squares", "poster"],
    "oddity": ["least-squares", "covariate", "dense-net"],
    "scale": ["least-squares"],
    "unit_spread": ["least-squares", "covariate"],
}

# Each axis lists its alternatives. One of an alternative's levels is drawn, where "" is the plain one.
_LAMBDAS = [
    ("small-lambda", "nearly-dense"),
    ("", "large-lambda"),
    ("below-lambda-max",),
    ("far-above-lambda-max",),
]
_RIDGES = [("",), ("elastic-net-0.1", "elastic-net-0.7"), ("ridge",)]
_WEIGHTS = [("",), ("uneven-weights", "cheap-own-lags", "equal-weights", "weights-by-source")]
_FREE = [("",), ("free-own-lags", "free-own-lags", "free-edges", "free-series")]
_FORBIDDEN = [("",), ("forbidden-edges", "forbidden-edges", "forbidden-series", "forbidden-own-lags")]
_SHAPES = [("",), ("fewer-rows-than-unknowns",)]
_ANY_ORDER = [("", "order-1", "order-3")]
_ANY_GRAPH = [("", "screening-fails", "near-the-threshold")]


class Families:
    """Recipes by name, made from `plain` and the `levels` that the solver supports."""

    def __init__(self, plain: Recipe, levels: list[Level], large: bool) -> None:
        self._plain, self._large = plain, large
        self._levels = {level.name: level for level in levels}
        self._ordinary = [level for level in levels if not level.extreme]
        self._rng = random.Random(plain.seed)

    def observed(self) -> dict[str, Recipe]:
        """One autoregression as it was simulated, and then with one thing changed, as a cache might miss."""
        var = replace(self._plain, future="observed")
        named = {"var": var, "var+swapped-targets": replace(var, future="swapped")}
        for level in self._known(_CHANGES):
            named[f"var+{level.name}"] = var.having([level])
        if "fewer-rows-than-unknowns" in self._levels and "order-5" in self._levels:
            # Edges times lags can outnumber the rows here, which planting never gives.
            wide = replace(var, series=_WIDE_SERIES, order=5, rows="wide")
            named |= {"var+wide": wide, "var+wide+dense": replace(wide, share=0.05)}
        return named | {"var-in-trials": replace(var, future="trials", rows=3000)}

    def revisited(self) -> dict[str, Recipe]:
        """One problem at lambdas that fall and rise again. Some of its edges leave as lambda falls."""
        problem = replace(self._plain, future="drafted", oddity="decoy", noise=0.03)
        return {f"revisited-{k}": replace(problem, share=share) for k, share in enumerate(_REVISITS, start=1)}

    def extremes(self) -> dict[str, Recipe]:
        """A branch that is taken only at an extreme, or for an odd series, may forget part of the penalty."""
        named = {"everything-at-once": self._plain.having(self._known(_USUAL_FITS["full"]))}
        for level in self._levels.values():
            if not level.extreme and level.dimension != "oddity":
                continue
            fits = ["full", *_FITS_OF_AN_EXTREME.get(level.dimension, [])]
            for fit in _USUAL_FITS if level.name in _BIG_SIZES else fits:
                others = [
                    other for other in self._known(_USUAL_FITS[fit]) if other.dimension != level.dimension
                ]
                if others:
                    named[f"{level.name}+{fit}"] = self._plain.trying(level).having(others)
        return named

    def screening(self) -> dict[str, Recipe]:
        """Many rows and targets, so that a source enters steeply within the last step of any path."""
        hidden = replace(self._plain, graph="hidden source", series=10, rows=1000)
        shapes = product(sorted({1, self._plain.order}), (0.2, 0.45, 0.7))
        return self._numbered("screening", [replace(hidden, order=p, share=share) for p, share in shapes])

    def grid(self) -> dict[str, Recipe]:
        """Every combination of the penalty's parts, tall and wide, since solvers branch on them."""
        others = _FREE, _FORBIDDEN, _SHAPES, _ANY_ORDER, _ANY_GRAPH
        cells = [*product(_LAMBDAS, _RIDGES, _WEIGHTS, *others), *product([("lambda-zero",)], *others)]
        supported = self._levels.keys() | {""}
        cells = [cell for cell in cells if all(supported.intersection(names) for names in cell)]
        recipes = []
        for cell in cells:
            names = [self._rng.choice([name for name in names if name in supported]) for names in cell]
            levels = self._known(names)
            too_stiff = sum(level.stiff for level in levels) > 2  # then the graph is left plain
            recipe = self._plain.having(self._known(names[:-1]) if too_stiff else levels)
            recipes.append(replace(recipe, series=_WIDE_SERIES) if recipe.rows == "wide" else recipe)
        return self._numbered("grid", recipes)

    def pairs(self) -> dict[str, Recipe]:
        """Every two ordinary levels together."""
        rows = cover(self._ordinary, self._cost, self._rng)
        return self._numbered("pairs", [self._plain.having(row) for row in rows])

    def fresh(self, count: int) -> dict[str, Recipe]:
        """Ordinary levels in any combination, at sizes and lambdas between theirs."""
        return self._numbered("fresh", (self._random() for _ in range(count)))

    def _known(self, names: Iterable[str]) -> list[Level]:
        return [self._levels[name] for name in names if name in self._levels]

    def _cost(self, row: list[Level]) -> float:
        recipe = self._plain.having(row)
        slow = sum(level.stiff for level in row) > 1 or recipe.work > _MOST_WORK
        ruled_out = (slow and len(row) > 2) or (recipe.large and not self._large)
        return inf if ruled_out else recipe.work

    def _random(self) -> Recipe:
        row: list[Level] = []
        for choices in self._by_dimension():
            longer = [*row, self._rng.choice(choices)]
            if self._rng.random() > _PLAIN_CHANCE and self._cost(longer) < inf:
                row = longer
        recipe = self._plain.having(row)
        series, order = (self._rng.randint((size + 1) // 2, size) for size in (recipe.series, recipe.order))
        return replace(recipe, series=series, order=order, share=recipe.share * self._rng.uniform(0.7, 1))

    def _by_dimension(self) -> Iterator[list[Level]]:
        for dimension in dict.fromkeys(level.dimension for level in self._ordinary):
            yield [level for level in self._ordinary if level.dimension == dimension]

    def _numbered(self, prefix: str, recipes: Iterable[Recipe]) -> dict[str, Recipe]:
        return {
            f"{prefix}-{number:03}": replace(recipe, seed=self._rng.getrandbits(32))
            for number, recipe in enumerate(recipes, start=1)
        }
