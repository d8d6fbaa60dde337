"""The whole of `fit`, the classical tests, and the start of the command."""

import itertools
import subprocess
import sys
import tempfile
import tracemalloc

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from statsmodels.tsa.api import VAR

import dwgref
from benchmarks.harness import Run, show, timed
from dwgref.graphs.style import BLUE
from dwgref.runtime.arrays import Floats

_DEMO_LIBRARIES = (
    "joblib, matplotlib.figure, matplotlib.backends.backend_agg, networkx, numba, pandas, scipy.fft, "
    "scipy.linalg, scipy.sparse.csgraph, scipy.special, statsmodels.datasets, tqdm"
)


def _series(run: Run, n: int, order: int, rows: int) -> Floats:
    """About five sources for each target."""
    process = dwgref.VARProcess.random(n, order, min(0.3, 5 / n), seed=run.seed)
    return process.simulate(rows, run.seed).to_numpy()


def _fit_seconds(run: Run, series: int, order: int, rows: int) -> float:
    return timed(dwgref.fit, _series(run, series, order, rows), order, n_jobs=1, repeats=2)[0]


def growth(run: Run) -> None:
    base = {"series": 50, "order": 2, "rows": 1000}
    sweeps = {
        "series": [25, 50, 100, 200, 400, 800, 1600],
        "rows": [100, 1000, 10**4, 10**5, 10**6],
        "order": [1, 2, 4, 8],
    }
    figure = Figure((9, 3), layout="constrained")
    for ax, (name, values) in zip(figure.subplots(1, 3, sharey=True), sweeps.items()):
        sizes = {value: base | {name: value} for value in values[: 2 if run.quick else None]}
        seconds = pd.Series({value: _fit_seconds(run, **size) for value, size in sizes.items()})
        ax.loglog(seconds, "o-", color=BLUE)
        ax.set_xlabel(name)
        ax.set_xticks([], minor=True)
        ax.set_xticks(seconds.index, [f"{value:,}" for value in seconds.index], fontsize=8)
        show(
            f"fit against {name}, from {base}",
            pd.DataFrame({"seconds": seconds, "over the last": seconds / seconds.shift()}),
        )
    figure.axes[0].set_ylabel("seconds")
    figure.savefig(run.out / "cost-against-size.png", dpi=150)


def limits(run: Run) -> None:
    rows = {}
    for n, order, length in [(30, 1, 99)] if run.quick else [(6004, 1, 1499), (50, 2, 10**6)]:
        x = _series(run, n, order, length)
        past, future = dwgref.Problem.from_series(x, order).past, x[order:]
        moments = timed(lambda Z, Y: (Z.T @ Z, Z.T @ Y), past, future, repeats=1)[0]
        dwgref.fit(x[:99, :9], order)
        seconds = timed(dwgref.fit, x, order, n_jobs=1, repeats=1)[0]
        tracemalloc.start()
        dwgref.fit(x, order, n_jobs=1)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        rows[f"{length:,} x {n:,}"] = [seconds, seconds / moments, x.nbytes / 2**30, peak / 2**30]
    show(
        "The largest fits",
        pd.DataFrame(rows, ["seconds", "over the moments", "data, GiB", "more at the peak, GiB"]).T,
    )


def all_pairs(run: Run) -> None:
    x = _series(run, 5 if run.quick else 50, 3, 1000)

    fitted, pairs = VAR(x).fit(3), list(itertools.permutations(range(x.shape[1]), 2))
    sample = pairs[::50]  # the whole loop takes minutes, and every pair costs the same
    each = timed(lambda: [fitted.test_causality(*pair) for pair in sample], repeats=1)[0] / len(sample)
    ours, theirs = timed(dwgref.granger_tests, x, 3)[0], each * len(pairs)
    show(
        "Every conditional test at order 3",
        pd.DataFrame({"dwgref, s": [ours], "statsmodels, x": theirs / ours}),
    )


def reading(run: Run) -> None:
    n_rows = 1000 if run.quick else 250_000
    times = pd.date_range("2020", periods=n_rows, freq="min", name="time")
    table = pd.DataFrame(np.random.default_rng(0).standard_normal((n_rows, 40)), times).add_prefix("s")
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(path := f"{folder}/table.csv", float_format="%.6f")
        ours = timed(dwgref.read_table, path, repeats=5)[0]
        theirs = timed(pd.read_csv, path, index_col=0, parse_dates=True, repeats=5)[0]
    show(f"Reading {n_rows:,} rows of 40 series", pd.DataFrame([{"s": ours, "over pandas": ours / theirs}]))


def start(run: Run) -> None:
    def seconds(*words: str) -> float:
        return timed(
            subprocess.run,
            [sys.executable, *words],
            check=True,
            capture_output=True,
            repeats=1 if run.quick else 5,
        )[0]

    with tempfile.TemporaryDirectory() as folder:
        demo = seconds("-m", "dwgref", "demo", "--out", folder, "--overwrite")
    libraries = seconds("-c", f"import {_DEMO_LIBRARIES}")
    row = {
        "import dwgref, s": seconds("-c", "import dwgref"),
        "demo, s": demo,
        "over its imports": demo / libraries,
    }
    show("Starting, with a warm cache", pd.DataFrame([row]))
