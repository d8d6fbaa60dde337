"""The named problems that every solver must get right."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

import dwgref
from dwgref import Problem, VARProcess
from verification import formulas

FEATURES = {
    "lags": "an order above 1",
    "elastic-net": "l2_ratio above 0",
    "weights": "weights other than 0, 1 and infinity",
    "free": "groups of weight 0",
    "forbidden": "groups of infinite weight",
    "singular": "a singular Z'Z",
    "ill-conditioned": "an invertible Z'Z with a condition number above 100",
    "zero-lambda": "lambda = 0",
}


@dataclass(frozen=True, eq=False)
class Case:
    name: str
    problem: Problem
    lam: float

    @cached_property
    def truth(self):
        """CVXPY's minimiser, as the interior-point method leaves it."""
        return np.where(
            np.isinf(self.problem.weights), 0, dwgref.reference.dwglasso(self.problem).solve(self.lam)
        )

    @cached_property
    def minimum(self):
        return formulas.objective(self.problem, self.lam, self.truth)

    @cached_property
    def convexity(self):
        """The objective's least curvature, which is 0 where the minimiser may not be unique."""
        low, *_, high = formulas.curvatures(self.problem)[[0, -1]]
        ridge = 2 * self.lam * self.problem.l2_ratio * min(self.problem.weights.min(), 1)
        return (low if low > 1e-12 * high else 0) + ridge

    @cached_property
    def features(self):
        weights, (low, high) = self.problem.weights, formulas.curvatures(self.problem)[[0, -1]]
        present = {
            "lags": self.problem.order > 1,
            "elastic-net": self.problem.l2_ratio > 0,
            "weights": not np.isin(weights, [0, 1, np.inf]).all(),
            "free": (weights == 0).any(),
            "forbidden": np.isinf(weights).any(),
            "singular": low <= 1e-12 * high,
            "ill-conditioned": 1e-12 * high < low < high / 100,
            "zero-lambda": self.lam == 0,
        }
        return {feature for feature in FEATURES if present[feature]}


def _series(n, order, rows, seed, noise_cov=1.0):
    process = VARProcess.random(n, order, 0.4, radius=0.8, noise_cov=noise_cov, seed=seed)
    return process.simulate(rows, seed=seed).to_numpy()


def _case(name, x, order, share, **options):
    """Lambda is `share` of the plain problem's lambda_max, taken from its formula."""
    plain = Problem.from_series(x, order)
    top = formulas.sizes(formulas.gradient(plain, np.zeros((order, *plain.weights.shape)))).max()
    return Case(name, Problem.from_series(x, order, **options), float(share * top))


def _catalogue():
    x, wide, rng = _series(5, 2, 120, 1), _series(6, 3, 15, 2), np.random.default_rng(3)
    correlated = _series(5, 2, 120, 4, noise_cov=0.97 + 0.03 * np.eye(5))
    uneven = rng.uniform(0.3, 3, (5, 5))
    barred = np.where((rng.random((5, 5)) < 0.3) | np.eye(5, k=1, dtype=bool), np.inf, 1.0)
    mixed = np.where(np.eye(5, k=-1, dtype=bool), 0, uneven * barred)
    return [
        _case("well-conditioned", x, 2, 0.2),
        _case("nearly-dense", x, 2, 0.02),
        _case("order-1", _series(6, 1, 100, 5), 1, 0.2),
        _case("order-3", _series(4, 3, 150, 6), 3, 0.2),
        _case("order-4", _series(3, 4, 150, 7), 4, 0.2),
        _case("one-series", x[:, :1], 3, 0.3),
        _case("ill-conditioned", correlated, 2, 0.02),
        _case("fewer-rows-than-unknowns", wide, 3, 0.2),
        _case("duplicated-series", x[:, [0, 1, 2, 3, 1]], 2, 0.2),
        _case("zero-series", x * [1, 1, 0, 1, 1], 2, 0.2),
        _case("tiny-scale", 1e-3 * x, 2, 0.2),
        _case("huge-scale", 1e3 * x, 2, 0.2),
        _case("lambda-zero", x, 2, 0),
        _case("below-lambda-max", x, 2, 0.95),
        _case("at-lambda-max", x, 2, 1),
        _case("above-lambda-max", x, 2, 1.05),
        _case("elastic-net-0.1", x, 2, 0.2, l2_ratio=0.1),
        _case("elastic-net-0.7", x, 2, 0.4, l2_ratio=0.7),
        _case("elastic-net-fewer-rows", wide, 3, 0.2, l2_ratio=0.1),
        _case("ridge", x, 2, 0.2, l2_ratio=1.0),
        _case("free-own-lags", x, 2, 0.1, penalize_own_lags=False),
        _case("uneven-weights", x, 2, 0.1, weights=uneven),
        _case("forbidden-edges", x, 2, 0.05, weights=barred),
        _case("everything-at-once", x, 2, 0.1, l2_ratio=0.1, weights=mixed),
    ]


CATALOGUE = {case.name: case for case in _catalogue()}
