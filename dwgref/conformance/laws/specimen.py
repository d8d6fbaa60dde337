"""A penalty in one setting, with random points and CVXPY's answers about it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any

import cvxpy as cp
import numpy as np

from dwgref.conformance import formulas
from dwgref.penalties import Penalty
from dwgref.problem.problem import Problem
from dwgref.reference.formulations import dwglasso, minimiser
from dwgref.reference.twins import cost
from dwgref.runtime.arrays import Floats

_MIXED_WEIGHTS = np.array([[0, 1, np.inf], [0.4, 0, 2], [np.inf, 1.5, 0.7]])
_SERIES = len(_MIXED_WEIGHTS)
_RIDGE = 0.3
_ZERO_SHARE = 0.2  # of the groups, and of the entries, at which a norm has its kinks
_SHARE_OF_LAMBDA_MAX = 0.2


@dataclass(frozen=True, eq=False)
class Specimen:
    """`problem` holds the penalty, with a ridge share if the setting has one."""

    setting: str
    problem: Problem
    rng: np.random.Generator

    @property
    def penalty(self) -> Penalty:
        return self.problem.penalty

    @cached_property
    def norm(self) -> Penalty:
        """The penalty without its ridge term."""
        return replace(self.penalty, l2_ratio=0.0)

    def point(self) -> Floats:
        """With groups of many sizes, and some zeros."""
        shape, rng = self.problem.design.shape, self.rng
        kept = (rng.random(shape) > _ZERO_SHARE) & (rng.random(shape[1:]) > _ZERO_SHARE)
        return kept * rng.standard_normal(shape) * 10 ** rng.uniform(-1, 1, shape[1:])

    def allowed_point(self) -> Floats:
        """One at which the penalty is finite."""
        return np.where(self.penalty.forbidden_entries(self.problem.width), 0, self.point())

    def dual_point(self) -> Floats:
        """One at which the dual norm is finite."""
        return np.where(self.penalty.free_entries(self.problem.width), 0, self.point())

    @cached_property
    def lam(self) -> float:
        return _SHARE_OF_LAMBDA_MAX * float(np.abs(self.problem.moments.cross).max())

    @cached_property
    def minimiser(self) -> Floats:
        found = dwglasso(self.problem).solve(self.lam)
        return np.where(self.penalty.forbidden_entries(self.problem.width), 0, found)

    def objective(self, coefs: Floats) -> float:
        errors = self.problem.future - formulas.regressors(self.problem) @ formulas.stacked(coefs)
        return float(np.sum(errors**2) / (2 * len(errors)) + self.lam * self.twin_value(coefs))

    def twin_value(self, coefs: Floats) -> float:
        return float(cost(self.penalty, cp.Constant(formulas.stacked(coefs)))[0].value)

    def twin_prox(self, v: Floats, step: float) -> Floats:
        B = self._variable()
        size, constraints = cost(self.penalty, B)
        distance = cp.sum_squares(B - formulas.stacked(v)) / 2
        return minimiser(cp.Problem(cp.Minimize(distance + step * size), constraints), B)

    def twin_dual_norm(self, v: Floats) -> float:
        """By its definition: the most that `v` gains on the unit ball."""
        B = self._variable()
        size, constraints = cost(self.norm, B)
        gain = cp.sum(cp.multiply(formulas.stacked(v), B))
        return float(np.vdot(v, minimiser(cp.Problem(cp.Maximize(gain), [size <= 1, *constraints]), B)))

    def twin_projection(self, v: Floats, radius: float) -> Floats:
        """On the dual ball, which CVXPY derives from the unit ball by conic duality. No prox is involved."""
        B, nearest = self._variable(), self._variable()
        size, constraints = cost(self.norm, B)
        dual_norm = cp.suppfunc(B, [size <= 1, *constraints])
        distance = cp.sum_squares(nearest - formulas.stacked(v))
        return minimiser(cp.Problem(cp.Minimize(distance), [dual_norm(nearest) <= radius]), nearest)

    def _variable(self) -> Any:
        return cp.Variable((self.problem.width * _SERIES, _SERIES))


def specimens(penalty: Penalty, orders: list[int], seed: int) -> Iterator[Specimen]:
    """At each order: plain and mixed weights, with and without ridge, on many rows and on too few."""
    settings = product(
        orders, [(False, 0, True), (True, 0, False), (True, _RIDGE, True), (False, _RIDGE, False)]
    )
    for number, (order, (mixed, l2_ratio, tall)) in enumerate(settings):
        rng, unknowns = np.random.default_rng([seed, number]), _SERIES * order
        lengths = [4 * unknowns, 3 * unknowns] if tall else [2 * unknowns // 3]
        trials = [rng.standard_normal((order + length, _SERIES)).cumsum(axis=0) for length in lengths]
        weights = _MIXED_WEIGHTS if mixed else np.ones_like(_MIXED_WEIGHTS)
        problem = Problem.from_series(trials, order, l2_ratio, weights=weights, penalty=penalty)
        words = [f"order {order}", f"{len(problem.past)} rows"]
        words += ["uneven, free and forbidden groups"] if mixed else []
        words += [f"l2_ratio = {l2_ratio}"] if l2_ratio else []
        yield Specimen(", ".join(words), problem, rng)
