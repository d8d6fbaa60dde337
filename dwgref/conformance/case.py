"""A problem with its known minimiser, and the features that a solver needs for it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from dwgref.conformance import formulas
from dwgref.conformance.drawn_penalties import parameters
from dwgref.conformance.recipe import Recipe, is_large
from dwgref.penalties import Joint
from dwgref.problem.problem import Problem
from dwgref.runtime.arrays import Floats

_SINGULAR = 1e-12
_ILL_CONDITIONED = 100
_EXTREME_SCALE = 1e4


@dataclass(frozen=True, eq=False)
class Case:
    """What a solver is asked, and the answer.

    Attributes
    ----------
    problem
        Z, Y and the penalty.
    lams, truths
        The lambdas, and a minimiser for each. There is one unless `mode` is ``"path"``.
    start
        The coefficients to start from, if `mode` is ``"warm-start"``.
    recipe
        What it was drawn from, unless it was read from files.
    """

    name: str
    problem: Problem = field(repr=False)
    lams: Floats
    truths: Floats = field(repr=False)
    mode: str = "single"
    start: Floats | None = field(default=None, repr=False)
    recipe: Recipe | None = field(default=None, repr=False)

    @property
    def lam(self) -> float:
        """The first lambda."""
        return float(self.lams[0])

    @property
    def truth(self) -> Floats:
        """The minimiser at `lam`."""
        return self.truths[0]

    @property
    def arguments(self) -> tuple[Any, ...]:
        """What the solver is given after the problem, as copies that it may change."""
        if self.mode == "path":
            return (self.lams.copy(),)
        return (self.lam,) if self.start is None else (self.lam, self.start.copy())

    @property
    def large(self) -> bool:
        return is_large(self.problem.n_series, self.problem.width, len(self.problem.past))

    @cached_property
    def features(self) -> frozenset[str]:
        """The names of the features that it has, measured from the problem itself."""
        problem, weights = self.problem, self.problem.weights
        Z, Y = problem.past, problem.future
        least, *_, most = formulas.curvatures(problem)[[0, -1]]
        singular = _is_singular(formulas.regressors(problem) if isinstance(problem.penalty, Joint) else Z)
        units = np.array([formulas.rms(Z), formulas.rms(Y), formulas.rms(Y) / formulas.rms(Z)])
        present = {
            "lags": problem.order > 1,
            "elastic-net": problem.l2_ratio > 0,
            "ridge": problem.l2_ratio == 1,
            "weights": not np.isin(weights, [0, 1, np.inf]).all(),
            "free": (weights == 0).any(),
            "forbidden": np.isinf(weights).any(),
            "zero-lambda": (self.lams == 0).any(),
            "zero-series": not (Z.any(axis=0).all() and Y.any(axis=0).all()),
            "singular": singular,
            "ill-conditioned": not singular and least < most / _ILL_CONDITIONED,
            "extreme-scale": np.maximum(units, 1 / units).max() > _EXTREME_SCALE,
            "large": self.large,
            "unsorted-path": (np.diff(self.lams) >= 0).any(),
        }
        return frozenset(feature for feature, has in present.items() if has)

    def describe(self) -> str:
        """Its size, and how it differs from a plain problem."""
        problem = self.problem
        size = f"n = {problem.n_series}, order = {problem.order}, T = {len(problem.past):,}"
        size += "".join(
            f", {name} = {getattr(problem.penalty, name)}" for name in parameters(problem.penalty)
        )
        if self.recipe is None:
            return f"{size}; {', '.join(sorted(self.features - {'lags'}))}".removesuffix("; ")
        kinds = [
            level.name for level in self.recipe.levels if level.dimension not in ("series", "order", "rows")
        ]
        return f"{size}; {', '.join(kinds)}".removesuffix("; ")


def _is_singular(Z: Floats) -> bool:
    """Whatever the columns' units."""
    lengths = np.linalg.norm(Z, axis=0)
    if not lengths.all():
        return True
    unit_columns = Z / lengths
    return bool(np.linalg.eigvalsh(unit_columns.T @ unit_columns)[0] < _SINGULAR)
