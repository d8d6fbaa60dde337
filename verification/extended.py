"""The objective and its minimum in 100 digits, taking the problem's floating-point numbers as exact."""

import mpmath
import numpy as np

mp = mpmath.mp.clone()
mp.dps = 100
_ROUNDS = 12
_TINY = mp.mpf(10) ** -70


class Equation:
    """One target's problem, on the columns that it may use."""

    def __init__(self, problem, lam, target):
        n, weights = problem.n_series, problem.weights[target]
        self._sources = np.flatnonzero(np.isfinite(weights))
        columns = [lag * n + source for source in self._sources for lag in range(problem.order)]
        self._Z = [[mp.mpf(value) for value in column] for column in problem.past[:, columns].T]
        self._y = [mp.mpf(value) for value in problem.future[:, target]]
        self._target, self._order, self._T = target, problem.order, len(self._y)
        levels = [mp.mpf(lam) * mp.mpf(weights[source]) for source in self._sources]
        self._thresholds = [level * (1 - mp.mpf(problem.l2_ratio)) for level in levels]
        self._ridges = [level * mp.mpf(problem.l2_ratio) for level in levels]
        self._gram = [[mp.fdot(a, b) / self._T for a in self._Z] for b in self._Z]
        self._cross = [mp.fdot(a, self._y) / self._T for a in self._Z]

    def coefficients(self, coefs):
        return [mp.mpf(value) for value in coefs[:, self._target, self._sources].T.ravel()]

    def objective(self, b):
        errors = [y - mp.fdot(b, [column[t] for column in self._Z]) for t, y in enumerate(self._y)]
        costs = (t * norm + r * norm**2 for t, r, norm in zip(self._thresholds, self._ridges, self._norms(b)))
        return mp.fdot(errors, errors) / (2 * self._T) + mp.fsum(costs)

    def lowest(self, start):
        """The objective after majorising each norm by a parabola, again and again. No round raises it,
        and its speed does not depend on the Gram matrix's condition.
        """
        b = start
        for _ in range(_ROUNDS if b else 0):
            system = mp.matrix(self._gram)
            for group, norm in enumerate(self._norms(b)):
                bend = self._thresholds[group] / (norm + _TINY) + 2 * self._ridges[group]
                for k in range(group * self._order, (group + 1) * self._order):
                    system[k, k] += bend + _TINY * self._gram[k][k] + (not self._gram[k][k])
            b = _solve(system, self._cross)
            if not any(self._thresholds):
                break
        return self.objective(b)

    def _norms(self, b):
        return [mp.norm(b[k : k + self._order]) for k in range(0, len(b), self._order)]


def _solve(system, right):
    """With a unit diagonal, since mpmath takes a small pivot for zero."""
    units = [mp.sqrt(system[k, k]) for k in range(len(right))]
    scaled = mp.matrix([[system[i, j] / a / b for j, b in enumerate(units)] for i, a in enumerate(units)])
    solved = mp.lu_solve(scaled, [value / unit for value, unit in zip(right, units)])
    return [value / unit for value, unit in zip(solved, units)]


def objective_and_better(problem, lam, coefs):
    """The exact objective at `coefs`, and the lowest that could be found from there or from afar."""
    objective = lowest = mp.zero
    for target in range(problem.n_series):
        equation = Equation(problem, lam, target)
        b = equation.coefficients(coefs)
        here = equation.objective(b)
        objective += here
        lowest += min(here, equation.lowest(b), equation.lowest([mp.one] * len(b)))
    return objective, lowest
