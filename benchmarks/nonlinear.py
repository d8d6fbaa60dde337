"""`fit(nonlinear=True)` beside the default, on systems that are nonlinear and on some that are not."""

import os

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")  # before NumPy loads

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.integrate import solve_ivp

import dwgref
from benchmarks.disguised_systems import sparse
from benchmarks.harness import Run, show, timed
from dwgref.runtime.arrays import Bools, Floats

_SERIES, _QUICK_SERIES = 20, 5
_ROWS, _BURN_IN = 500, 200
_REPEATS = 10
_FIT = partial(dwgref.fit, n_jobs=1)

System = Callable[[int, Generator], tuple[Floats, Bools]]


def ring(n: int, offsets: list[int]) -> Bools:
    """With sources in rows: each target is driven by the series at these offsets from it."""
    return np.any([np.roll(np.eye(n, dtype=bool), offset, axis=0) for offset in offsets], axis=0)


def lorenz(forcing: float, step: float) -> System:
    """Lorenz's model of 1996, with measurement noise."""

    def flow(_: float, x: Floats) -> Floats:
        return (np.roll(x, -1) - np.roll(x, 2)) * np.roll(x, 1) - x + forcing

    def make(n: int, rng: Generator) -> tuple[Floats, Bools]:
        times = step * np.arange(_BURN_IN + _ROWS)
        x = solve_ivp(flow, (0, times[-1]), rng.standard_normal(n), t_eval=times, rtol=1e-6).y.T[_BURN_IN:]
        return x + rng.normal(0, 0.1, x.shape), ring(n, [1, -1, -2])

    return make


def recursion(law: Callable[[Floats, Floats], Floats], offsets: list[int], noise: float = 1.0) -> System:
    """`law` gives the next row from the last one and the one before it."""

    def make(n: int, rng: Generator) -> tuple[Floats, Bools]:
        x = noise * rng.standard_normal((_BURN_IN + _ROWS, n))
        x[:2] = rng.uniform(0.2, 0.4, (2, n))
        for t in range(2, len(x)):
            x[t] += law(x[t - 1], x[t - 2])
        return x[_BURN_IN:], ring(n, offsets)

    return make


SYSTEMS: dict[str, System] = {
    "Lorenz-96, F = 10, step 0.05": lorenz(10, 0.05),
    "Lorenz-96, F = 40, step 0.1": lorenz(40, 0.1),
    "absolute values": recursion(lambda a, b: 0.3 * a + 0.6 * (np.abs(np.roll(b, 1)) - 0.9), [-1]),
    "waves": recursion(lambda a, b: np.cos(2 * np.roll(a, 1)), [-1]),
    "pure products": recursion(lambda a, b: 0.8 * np.tanh(np.roll(a, 1) * np.roll(b, 3)), [-1, -3]),
    "thresholds": recursion(lambda a, b: 0.5 * np.sign(a) * np.roll(a, 1), [-1]),
    "logistic maps, no noise": recursion(
        lambda a, b: a * (3.8 - 3.8 * a - 0.1 * np.roll(a, 1)), [-1], noise=0
    ),
    "linear": lambda n, rng: sparse(n, _ROWS, rng),
}


def accuracy(run: Run) -> None:
    records = []
    for name, make in list(SYSTEMS.items())[:: 3 if run.quick else 1]:
        for repeat in range(1 if run.quick else _REPEATS):
            x, truth = make(
                _QUICK_SERIES if run.quick else _SERIES, np.random.default_rng([run.seed, repeat])
            )
            linear, wider = _FIT(x), _FIT(x, nonlinear=True)
            score = dwgref.score_graph(wider, truth)
            records.append(
                {
                    "system": name,
                    "default's MCC": dwgref.score_graph(linear, truth).mcc,
                    "it advises nonlinear": any(
                        "not linear" in misfit for misfit in linear.selection.misfits
                    ),
                    "MCC": score.mcc,
                    "ROC area": dwgref.roc_curve(wider, truth).area,
                    "false share": score.false_positives / max(1, len(wider.edges)),
                    "called linear": wider.edges.linear.mean(),
                }
            )
    show("Nonlinear fits", pd.DataFrame(records).groupby("system", sort=False).mean(), "{:.2f}")


def cost(run: Run) -> None:
    rows = {}
    for n in [_QUICK_SERIES] if run.quick else [20, 100, 300]:
        x, _ = SYSTEMS["absolute values"](n, np.random.default_rng(run.seed))
        seconds = timed(_FIT, x, nonlinear=True, repeats=1)[0]
        rows[f"{n} series"] = {"seconds": seconds, "times the default": seconds / timed(_FIT, x)[0]}
    show(f"{_ROWS} rows", pd.DataFrame(rows).T)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (accuracy, cost)}
    chosen = Run.from_command_line(__doc__, list(parts), [])
    for part_name in chosen.names:
        parts[part_name](chosen)
