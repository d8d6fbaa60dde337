"""From a problem that a solver fails to a small, plain one that it fails in the same way."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace

from dwgref.conformance.case import Case
from dwgref.conformance.drawing import draw
from dwgref.conformance.judging import Verdict
from dwgref.conformance.recipe import Recipe

_SECONDS = 20  # after which the smallest so far will do
_SEEDS = 3  # a fault may need some luck in the data
_CLEAR_EXCESS = 1e-3
_SIZES = ("series", "order", "rows")


def shrink(
    case: Case, verdict: Verdict, attempt: Callable[[Case], Verdict], unsupported: tuple[str, ...]
) -> tuple[Case, Verdict]:
    """Take any simpler recipe that still fails, until there is none. What is left is what the fault needs."""
    deadline = time.monotonic() + _SECONDS
    least_excess = min(verdict.excess / 10, _CLEAR_EXCESS)  # a failure by a hair would show little

    def step(recipe: Recipe) -> tuple[Case, Verdict] | None:
        for simpler in _simpler(recipe):
            for seed in range(recipe.seed, recipe.seed + _SEEDS):
                if time.monotonic() > deadline:
                    return None
                smaller = draw(case.name, replace(simpler, seed=seed), case.mode)
                if smaller.features.isdisjoint(unsupported) and _adds_no_trouble(smaller, case):
                    found = attempt(smaller)
                    if _alike(found, verdict) and not found.excess < least_excess:
                        return smaller, found
        return None

    while case.recipe is not None and (smaller := step(case.recipe)):
        case, verdict = smaller
    return case, verdict


def _alike(first: Verdict, second: Verdict) -> bool:
    return bool(first.failures.keys() & second.failures.keys()) and first.cause == second.cause


def _adds_no_trouble(smaller: Case, case: Case) -> bool:
    """Too few rows would bring in a singular problem, on which the solver may have another fault."""
    return "singular" in case.features or "singular" not in smaller.features


def _simpler(recipe: Recipe) -> Iterator[Recipe]:
    """The boldest changes first."""
    plain = Recipe()
    for level in recipe.levels:
        if level.dimension not in _SIZES:
            yield replace(recipe, **{level.dimension: getattr(plain, level.dimension)})
    for series in _lower(recipe.series):
        yield replace(recipe, series=series)
    for order in _lower(recipe.order):
        yield replace(recipe, order=order)
    for rows in _lower(recipe.n_rows):
        yield replace(recipe, rows=rows)


def _lower(size: int) -> list[int]:
    candidates = {1, size // 8, size // 2, size * 3 // 4, size * 15 // 16}
    return sorted(candidate for candidate in candidates if 0 < candidate < size)
