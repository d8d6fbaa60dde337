"""Where each penalty beats plain DWGLASSO and where it loses, and its solvers' time beside CVXPY's."""

import os

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")  # before NumPy loads

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator

import dwgref
from benchmarks.harness import Run, show, timed
from dwgref.penalties import Joint
from dwgref.penalties.names import PENALTIES
from dwgref.runtime.arrays import Bools, Floats

_SERIES, _QUICK_SERIES = 15, 4
_REPEATS = 10
_ORDER = 6
_SOURCES = 2  # of a target, on average
_RADIUS = 0.85
_BURN_IN = 200
_SUBJECTS, _SUBJECT_ROWS = 10, 40
_FIT = partial(dwgref.fit, n_jobs=1)

Maker = Callable[[int, Generator], tuple[Any, Any]]


def graph(n: int, rng: Generator) -> Bools:
    """As [target, source], with at least one edge."""
    edges = (rng.random((n, n)) < _SOURCES / max(n, 8)) & ~np.eye(n, dtype=bool)
    edges[1, 0] = True
    return edges


def effects(present: Bools, rng: Generator) -> Floats:
    """Of either sign where they are `present`, with own lags, and shrunk if need be to be stable."""
    coefs = present * rng.uniform(0.2, 0.4, present.shape) * rng.choice([-1, 1], present.shape)
    coefs[0] += 0.3 * np.eye(coefs.shape[1])
    shrinkage = min(1, _RADIUS / dwgref.VARProcess(coefs).spectral_radius)
    return coefs * shrinkage ** np.arange(1, len(coefs) + 1)[:, None, None]


def simulated(coefs: Floats, rows: int, rng: Generator) -> Floats:
    return dwgref.VARProcess(coefs).simulate(rows, seed=int(rng.integers(2**32))).to_numpy()


def with_lags(lags_of: Callable[[int, Generator], Bools]) -> Maker:
    def make(n: int, rng: Generator) -> tuple[Floats, Floats]:
        coefs = effects(lags_of(n, rng) & graph(n, rng), rng)
        return simulated(coefs, 200, rng), coefs

    return make


_LAG = np.arange(1, _ORDER + 1)[:, None, None]
LAGS: dict[str, Maker] = {
    "mixed orders": with_lags(lambda n, rng: rng.choice([1, 1, 1, 2, 3, _ORDER], (n, n)) >= _LAG),
    "all of order 6": with_lags(lambda n, rng: np.ones((_ORDER, n, n), bool)),
    "one late lag": with_lags(lambda n, rng: rng.integers(4, _ORDER + 1, (n, n)) == _LAG),
}


def subjects(shared: float) -> Maker:
    """Each has the common coefficients with that chance, and otherwise its own on the same graph."""

    def make(n: int, rng: Generator) -> tuple[list[Floats], Floats]:
        edges = graph(n, rng)[None]
        common = effects(edges, rng)
        each = [common if rng.random() < shared else effects(edges, rng) for _ in range(_SUBJECTS)]
        return [simulated(coefs, _SUBJECT_ROWS, rng) for coefs in each], common

    return make


def reversing(n: int, rng: Generator) -> tuple[list[Floats], Floats]:
    """One recording, in which every edge changes its sign halfway."""
    coefs = effects(graph(n, rng)[None], rng)
    halves = [simulated(half, 200, rng) for half in (coefs, np.where(np.eye(n), coefs, -coefs))]
    return [np.vstack(halves)], coefs


def behind_factors(count: int) -> Maker:
    def make(n: int, rng: Generator) -> tuple[Floats, Floats]:
        n, rows = 2 * n, 400
        coefs, loadings = effects(graph(n, rng)[None], rng), rng.normal(0, 0.8, (count, n))
        x, hidden = rng.standard_normal((rows + _BURN_IN, n)), rng.standard_normal((rows + _BURN_IN, count))
        for t in range(1, len(x)):
            hidden[t] += 0.8 * hidden[t - 1]
            x[t] += coefs[0] @ x[t - 1] + hidden[t - 1] @ loadings
        return x[_BURN_IN:], coefs

    return make


def mcc(found: Any, coefs: Floats) -> float:
    return dwgref.score_graph(found, coefs.any(axis=0).T).mcc


def compare(run: Run, title: str, makers: dict[str, Maker], measure: Callable[[Any, Floats], dict]) -> None:
    records = []
    for setting, make in list(makers.items())[: 1 if run.quick else None]:
        for repeat in range(1 if run.quick else _REPEATS):
            data, coefs = make(
                _QUICK_SERIES if run.quick else _SERIES, np.random.default_rng([run.seed, repeat])
            )
            records.append({"setting": setting, **measure(data, coefs)})
    show(title, pd.DataFrame(records).groupby("setting", sort=False).mean().T, "{:.2f}")


def hierarchical(run: Run) -> None:
    def measure(x: Floats, coefs: Floats) -> dict[str, float]:
        fits = {
            f"{penalty}, {select}": _FIT(x, _ORDER, select, penalty=penalty)
            for select in ("bic", "ebic")
            for penalty in ("dwglasso", "hierarchical", "sparse-group")
        }
        fits["default"] = _FIT(x, _ORDER)
        errors = {
            name: np.linalg.norm(fit.coefs - coefs) / np.linalg.norm(coefs) for name, fit in fits.items()
        }
        scores = {f"MCC: {name}": mcc(fit, coefs) for name, fit in fits.items()}
        return scores | {f"coefficients' error: {name}": error for name, error in errors.items()}

    compare(run, "Edges' lags", LAGS, measure)


def joint(run: Run) -> None:
    def measure(trials: list[Floats], coefs: Floats) -> dict[str, float]:
        penalty = Joint(periods=2 if len(trials) == 1 else 1)
        apart = trials if len(trials) > 1 else np.split(trials[0], 2)
        return {
            "joint, bic": mcc(_FIT(trials, 1, "bic", penalty=penalty), coefs),
            "joint, ebic": mcc(_FIT(trials, 1, "ebic", penalty=penalty), coefs),
            "pooled DWGLASSO, bic": mcc(_FIT(trials, 1, "bic"), coefs),
            "pooled default": mcc(_FIT(trials, 1), coefs),
            "each alone, bic": float(np.mean([mcc(_FIT(trial, 1, "bic"), coefs) for trial in apart])),
        }

    makers = {"own effects": subjects(0), "the same effects": subjects(1), "signs reverse": reversing}
    compare(run, "Ten subjects of 40 rows, or two periods: MCC", makers, measure)


def low_rank(run: Run) -> None:
    def best_on_the_path(x: Floats, coefs: Floats, penalty: str) -> float:
        standardised = (x - x.mean(axis=0)) / x.std(axis=0)
        problem = dwgref.Problem.from_series(standardised, 1, penalize_own_lags=False, penalty=penalty)
        lams = problem.lambda_max * np.geomspace(1, 0.01, 30)
        graphs = (problem.penalty.split(point.coefs)[0] for point in dwgref.solve_path(problem, lams))
        return max(mcc(sparse.any(axis=0).T, coefs) for sparse in graphs)

    def measure(x: Floats, coefs: Floats) -> dict[str, float]:
        best = {f"{name}, best lambda": best_on_the_path(x, coefs, name) for name in ("dwglasso", "low-rank")}
        return best | {"default": mcc(_FIT(x, 1), coefs)}

    makers = {f"{count} factors": behind_factors(count) for count in (2, 1, 0)}
    compare(run, "Thirty series behind hidden factors: MCC", makers, measure)


def speed(run: Run) -> None:
    """From the rows to a gap of 1e-7, with everything that each solver sets up."""
    n, order, rng = _QUICK_SERIES if run.quick else _SERIES, 3, np.random.default_rng(run.seed)
    coefs = effects(graph(n, rng) & np.ones((order, 1, 1), bool), rng)
    trials, rows = [simulated(coefs, 100, rng) for _ in range(3)], {}

    def solve(penalty: str, solver: str, lam: float) -> dwgref.Solution:
        return dwgref.solve(dwgref.Problem.from_series(trials, order, penalty=penalty), lam, solver, tol=1e-7)

    for penalty in PENALTIES:
        lam = 0.15 * dwgref.Problem.from_series(trials, order, penalty=penalty).lambda_max
        seconds, truth = timed(solve, penalty, "cvxpy", lam, repeats=1)
        rows[penalty] = {"CVXPY, seconds": seconds}
        for solver in ("admm", "proximal"):
            own_seconds, solution = timed(solve, penalty, solver, lam)
            rows[penalty][f"{solver}, times faster"] = seconds / own_seconds
            rows[penalty][f"{solver}, objective off by"] = abs(solution.objective / truth.objective - 1)
    show(f"{n} series at order {order}, in three trials of 100 rows", pd.DataFrame(rows).T)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (hierarchical, joint, low_rank, speed)}
    chosen = Run.from_command_line(__doc__, list(parts), [])
    for part_name in chosen.names:
        parts[part_name](chosen)
