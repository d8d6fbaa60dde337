"""Small named problems, with CVXPY's minimisers, on which the theory and the built-in solvers are checked."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

import dwgref
from dwgref import Problem, VARProcess
from dwgref.conformance import Case, formulas


@dataclass(frozen=True, eq=False)
class Example:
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

    @property
    def case(self):
        """As the verifier's `judge` takes it."""
        return Case(self.name, self.problem, np.array([self.lam]), self.truth[None])


def _series(n, order, rows, seed, noise_cov=1.0):
    process = VARProcess.random(n, order, 0.4, radius=0.8, noise_cov=noise_cov, seed=seed)
    return process.simulate(rows, seed=seed).to_numpy()


def _example(name, x, order, share, **options):
    """Lambda is `share` of the plain problem's lambda_max, taken from its formula."""
    plain = Problem.from_series(x, order)
    top = formulas.sizes(formulas.gradient(plain, np.zeros((order, *plain.weights.shape)))).max()
    return Example(name, Problem.from_series(x, order, **options), float(share * top))


def _examples():
    x, wide, rng = _series(5, 2, 120, 1), _series(6, 3, 15, 2), np.random.default_rng(3)
    correlated = _series(5, 2, 120, 4, noise_cov=0.97 + 0.03 * np.eye(5))
    uneven = rng.uniform(0.3, 3, (5, 5))
    barred = np.where((rng.random((5, 5)) < 0.3) | np.eye(5, k=1, dtype=bool), np.inf, 1.0)
    mixed = np.where(np.eye(5, k=-1, dtype=bool), 0, uneven * barred)
    return [
        _example("well-conditioned", x, 2, 0.2),
        _example("nearly-dense", x, 2, 0.02),
        _example("order-1", _series(6, 1, 100, 5), 1, 0.2),
        _example("order-3", _series(4, 3, 150, 6), 3, 0.2),
        _example("order-4", _series(3, 4, 150, 7), 4, 0.2),
        _example("one-series", x[:, :1], 3, 0.3),
        _example("ill-conditioned", correlated, 2, 0.02),
        _example("fewer-rows-than-unknowns", wide, 3, 0.2),
        _example("duplicated-series", x[:, [0, 1, 2, 3, 1]], 2, 0.2),
        _example("zero-series", x * [1, 1, 0, 1, 1], 2, 0.2),
        _example("tiny-scale", 1e-3 * x, 2, 0.2),
        _example("huge-scale", 1e3 * x, 2, 0.2),
        _example("lambda-zero", x, 2, 0),
        _example("below-lambda-max", x, 2, 0.95),
        _example("at-lambda-max", x, 2, 1),
        _example("above-lambda-max", x, 2, 1.05),
        _example("elastic-net-0.1", x, 2, 0.2, l2_ratio=0.1),
        _example("elastic-net-0.7", x, 2, 0.4, l2_ratio=0.7),
        _example("elastic-net-fewer-rows", wide, 3, 0.2, l2_ratio=0.1),
        _example("ridge", x, 2, 0.2, l2_ratio=1.0),
        _example("free-own-lags", x, 2, 0.1, penalize_own_lags=False),
        _example("uneven-weights", x, 2, 0.1, weights=uneven),
        _example("forbidden-edges", x, 2, 0.05, weights=barred),
        _example("everything-at-once", x, 2, 0.1, l2_ratio=0.1, weights=mixed),
    ]


EXAMPLES = {example.name: example for example in _examples()}
