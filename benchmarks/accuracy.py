"""Compare the default graph with other rules and other methods, where the true graph is known."""

import os

# Set before NumPy loads, and inherited by the peer.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")

import subprocess
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import dwgref
from benchmarks.harness import Run, show, timed
from dwgref.runtime.arrays import Bools, Floats

# Series, order, rows, edge density, and what is unusual.
SETTINGS = {
    "few series": (6, 2, 300, 0.25, None),
    "small": (20, 2, 200, 0.1, None),
    "short": (50, 2, 100, 0.04, None),
    "very short": (30, 1, 40, 0.1, None),
    "dense and short": (30, 2, 120, 0.4, None),
    "poster": (100, 3, 600, 0.05, None),
    "thesis": (75, 3, 2000, 0.3, None),
    "correlated noise": (20, 2, 300, 0.1, "correlated"),
    "heavy tails": (20, 2, 300, 0.1, "heavy"),
    "shared cycle": (20, 2, 300, 0.1, "cycle"),
    "measurement noise": (20, 2, 1000, 0.1, "measured"),
    "no edges": (20, 2, 200, 0, None),
}
METHODS: dict[str, Callable[[Floats, int], Any]] = {
    "default": partial(dwgref.fit, n_jobs=1),
    "BIC": partial(dwgref.fit, select="bic", n_jobs=1),
    "CV": partial(dwgref.fit, select="cv", n_jobs=1),
    "intensity": partial(dwgref.fit, select="intensity", n_jobs=1),
    "lasso": dwgref.baselines.lasso,
    "OLS + BH": dwgref.granger_tests,
}
_REPEATS = 10
_PATIENCE = 60  # seconds for one run of PCMCI


def sample(setting: str, rng: np.random.Generator) -> tuple[Floats, int, Bools]:
    n, order, rows, density, twist = SETTINGS[setting]
    process = dwgref.VARProcess.random(n, order, density, seed=rng)
    x = rng.standard_t(3, (rows + 200, n)) if twist == "heavy" else rng.standard_normal((rows + 200, n))
    if twist == "correlated":
        x += 1.5 * rng.standard_normal((len(x), 1))
    for t in range(order, len(x)):
        x[t] += np.einsum("lij,lj->i", process.coefs, x[t - order : t][::-1])
    x = x[-rows:]
    if twist == "cycle":
        x += 3 * np.sin(2 * np.pi * np.arange(rows)[:, None] / 24 + rng.uniform(0, 2, n))
    if twist == "measured":
        x += 0.5 * x.std(axis=0) * rng.standard_normal(x.shape)
    return x, order, process.adjacency.to_numpy()


def graphs(run: Run, x: Floats, order: int, too_slow: set[str]) -> Iterator[tuple[str, float, Any]]:
    """Every method is told the true order. One that cannot run on the data yields nothing."""
    for name, method in METHODS.items():
        if name != "OLS + BH" or len(x) > (x.shape[1] + 1) * order + 1:
            yield name, *timed(method, x, order, repeats=1)
    if "tigramite" in run.peers.keys() - too_slow:
        try:
            reply = run.ask("tigramite", _PATIENCE, x=x, order=order)
            yield "PCMCI", float(reply["seconds"]), reply["answer"]
        except subprocess.TimeoutExpired:
            too_slow.add("tigramite")


def main() -> None:
    run, records = Run.from_command_line(__doc__, list(SETTINGS), ["tigramite"]), []
    for method in METHODS.values():  # compile and import before any timing
        method(*sample("few series", np.random.default_rng(0))[:2])
    for setting in run.names[: 2 if run.quick else None]:
        too_slow = set[str]()
        for repeat in range(1 if run.quick else _REPEATS):
            x, order, truth = sample(setting, np.random.default_rng([run.seed, repeat]))
            for name, seconds, graph in graphs(run, x, order, too_slow):
                score = dwgref.score_graph(graph, truth)
                records.append((setting, name, score.mcc, score.false_positives, seconds))
        print(f"Finished {setting}.", flush=True)
    table = pd.DataFrame(records, columns=["setting", "method", "MCC", "false edges", "seconds"])
    for measure, digits in (("MCC", "{:.2f}"), ("false edges", "{:.1f}"), ("seconds", "{:.2g}")):
        show(measure, table.pivot_table(measure, "setting", "method", sort=False), digits)


if __name__ == "__main__":
    main()
