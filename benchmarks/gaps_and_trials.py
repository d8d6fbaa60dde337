"""The default graph on tables with gaps and on trials, beside what one would otherwise do with them."""

import os

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")  # before NumPy loads

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator

import dwgref
from benchmarks.disguised_systems import Disguise, sparse
from benchmarks.harness import Run, show, timed
from dwgref.runtime.arrays import Floats

_SERIES, _QUICK_SERIES = 20, 6
_ROWS, _TRIAL_ROWS = 600, 3000
_REPEATS = 10
_APART = 30  # rows that are dropped between trials, which are cut from one long run
_FIT = partial(dwgref.fit, n_jobs=1)


def scattered(share: float) -> Disguise:
    return lambda x, rng: np.where(rng.random(x.shape) < share, np.nan, x)


def shared_outages(x: Floats, rng: Generator) -> Floats:
    """Half of the series are out together, five times for a twentieth of the rows."""
    since = np.arange(len(x))[:, None] - rng.integers(0, len(x), 5)
    out = ((since >= 0) & (since < len(x) // 20)).any(axis=1)
    return np.where(np.outer(out, np.arange(x.shape[1]) % 2), np.nan, x)


def late_starts(every: int, share: float) -> Disguise:
    """One series in `every` lacks that first `share` of the rows."""

    def disguise(x: Floats, rng: Generator) -> Floats:
        late = np.outer(np.arange(len(x)) < share * len(x), np.arange(x.shape[1]) % every == 0)
        return np.where(late, np.nan, x)

    return disguise


def own_levels(x: Floats, rng: Generator) -> Floats:
    return x + rng.normal(0, 5, (len(x), 1, x.shape[2]))


def response(x: Floats, rng: Generator) -> Floats:
    delays = np.arange(x.shape[1])[:, None] - rng.uniform(0.3, 0.5, x.shape[2]) * x.shape[1]
    return x + 6 * np.exp(-(delays**2) / 50) * np.sin(delays / 2)


def cycle(x: Floats, rng: Generator) -> Floats:
    phases = rng.uniform(0, 2 * np.pi, (len(x), 1, 1)) + rng.uniform(0, 2 * np.pi, x.shape[2])
    return x + 2 * np.sin(2 * np.pi * np.arange(x.shape[1])[:, None] / 8.3 + phases)


def one_loud(x: Floats, rng: Generator) -> Floats:
    return x * np.where(np.arange(len(x)) == 0, 5, 1)[:, None, None]


def channel_gains(x: Floats, rng: Generator) -> Floats:
    return x * rng.lognormal(0, 0.7, (len(x), 1, x.shape[2]))


GAPS: dict[str, Disguise] = {
    "none": scattered(0),
    "3% at random": scattered(0.03),
    "20% at random": scattered(0.2),
    "shared outages": shared_outages,
    "a fifth start halfway": late_starts(5, 0.5),
    "half start at 80%": late_starts(2, 0.8),
}
WITH_GAPS: dict[str, Callable[[Floats], Any]] = {
    "default": _FIT,
    "complete windows": partial(_FIT, bridge=False),
    "interpolated": lambda x: _FIT(pd.DataFrame(x).interpolate()),
}
TRIALS: dict[str, tuple[int, Disguise]] = {
    "10 rows, alike": (10, lambda x, rng: x),
    "10 rows, own levels": (10, own_levels),
    "100 rows, a response": (100, response),
    "30 rows, a cycle": (30, cycle),
    "300 rows, one at five times the gain": (300, one_loud),
    "300 rows, a gain for each channel": (300, channel_gains),
}
WITH_TRIALS: dict[str, Callable[[Floats], Any]] = {
    "default": _FIT,
    "levels alone": partial(_FIT, terms="levels", adjust=False),
}


def in_trials(n: int, count: int, rows: int, rng: Generator) -> tuple[Floats, Any]:
    x, truth = sparse(n, count * (rows + _APART), rng)
    return x.reshape(count, -1, n)[:, _APART:], truth


def scored(method: Callable[[Floats], Any], x: Floats, truth: Any) -> tuple[float, float]:
    """Matthews' correlation and the share of false edges. A refusal finds nothing."""
    try:
        score = dwgref.score_graph(method(x), truth)
    except ValueError:
        return 0.0, 0.0
    return score.mcc, score.false_positives / max(1, score.false_positives + score.true_positives)


def compare(run: Run, name: str, makers: dict[str, Any], methods: dict[str, Any]) -> None:
    records = []
    for setting, make in list(makers.items())[:: 3 if run.quick else 1]:
        for repeat in range(1 if run.quick else _REPEATS):
            x, truth = make(
                _QUICK_SERIES if run.quick else _SERIES, np.random.default_rng([run.seed, repeat])
            )
            records += [(setting, label, *scored(method, x, truth)) for label, method in methods.items()]
    table = pd.DataFrame(records, columns=["setting", "method", "MCC", "false share"])
    for measure in ("MCC", "false share"):
        show(f"{name}: {measure}", table.pivot_table(measure, "setting", "method", sort=False), "{:.2f}")


def gaps(run: Run) -> None:
    def make(n: int, rng: Generator, disguise: Disguise) -> tuple[Floats, Any]:
        x, truth = sparse(n, _ROWS, rng)
        return disguise(x, rng), truth

    compare(run, "Gaps", {name: partial(make, disguise=how) for name, how in GAPS.items()}, WITH_GAPS)


def trials(run: Run) -> None:
    def make(n: int, rng: Generator, rows: int, disguise: Disguise) -> tuple[Floats, Any]:
        x, truth = in_trials(n, _TRIAL_ROWS // rows, rows, rng)
        return disguise(x, rng), truth

    makers = {name: partial(make, rows=rows, disguise=how) for name, (rows, how) in TRIALS.items()}
    compare(run, "Trials", makers, WITH_TRIALS)


def growth(run: Run) -> None:
    rng, count = np.random.default_rng(run.seed), 10 if run.quick else 200
    many = own_levels(in_trials(5, 10 * count, 20, rng)[0], rng)
    few = many[:count]
    print(f"\nTen times the trials take {timed(_FIT, many)[0] / timed(_FIT, few)[0]:.1f} times as long.")
    x = sparse(_QUICK_SERIES if run.quick else 100, 10 * count, rng)[0]
    gappy = scattered(0.02)(x, rng)
    print(f"With 2% missing, a fit takes {timed(_FIT, gappy)[0] / timed(_FIT, x)[0]:.1f} times as long.")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (gaps, trials, growth)}
    chosen = Run.from_command_line(__doc__, list(parts), [])
    for part_name in chosen.names:
        parts[part_name](chosen)
