"""Compare the default graph with other methods, on data that break the model as real data do."""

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
from benchmarks.disguised_systems import ORDER, SETTINGS
from benchmarks.harness import Run, show
from dwgref.runtime.arrays import Floats

_SIZE, _QUICK_SIZE = (20, 500), (8, 150)  # series, rows
_REPEATS = 5
_MOST_FACTORS = 5
_PATIENCE = 30  # seconds for one run of PCMCI


def without_factors(x: Floats) -> Floats:
    """Less the leading principal components, as many as Ahn and Horenstein's eigenvalue ratio chooses.

    Their mock eigenvalue before the first lets that number be 0.
    """
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    left, singular, right = np.linalg.svd(x, full_matrices=False)
    mock = (singular**2).sum() / np.log(min(x.shape))
    eigenvalues = np.r_[mock, singular[: _MOST_FACTORS + 1] ** 2]
    count = (eigenvalues[:-1] / eigenvalues[1:]).argmax()
    return x - left[:, :count] * singular[:count] @ right[:count]


# The default chooses its own order, as it would for a user. The others are told the system's.
METHODS: dict[str, Callable[[Floats], Any]] = {
    "default": partial(dwgref.fit, n_jobs=1),
    "unadjusted": partial(dwgref.fit, adjust=False, n_jobs=1),
    "factor lasso": lambda x: dwgref.baselines.lasso(without_factors(x), ORDER),
}


def graphs(run: Run, x: Floats, too_slow: set[str]) -> Iterator[tuple[str, Any]]:
    for name, method in METHODS.items():
        yield name, method(x)
    if "tigramite" in run.peers.keys() - too_slow:
        try:
            yield "PCMCI", run.ask("tigramite", _PATIENCE, x=x, order=ORDER)["answer"]
        except subprocess.TimeoutExpired:
            too_slow.add("tigramite")


def main() -> None:
    run, records = Run.from_command_line(__doc__, list(SETTINGS), ["tigramite"]), []
    for setting in run.names[:: 8 if run.quick else 1]:
        system, disguise = SETTINGS[setting]
        too_slow = set[str]()
        for repeat in range(1 if run.quick else _REPEATS):
            rng = np.random.default_rng([run.seed, repeat])
            x, truth = system(*(_QUICK_SIZE if run.quick else _SIZE), rng)
            for name, graph in graphs(run, disguise(x, rng), too_slow):
                score = dwgref.score_graph(graph, truth)
                false = score.false_positives
                share = false / max(1, false + score.true_positives)
                records.append((setting, name, truth.any(), score.mcc, share, false))
        print(f"Finished {setting}.", flush=True)

    table = pd.DataFrame(
        records, columns=["setting", "method", "related", "MCC", "false share", "false edges"]
    )
    for measure, part, digits in (
        ("MCC", table[table.related], "{:.2f}"),
        ("false share", table[table.related], "{:.2f}"),
        ("false edges", table[~table.related], "{:.1f}"),
    ):
        if len(part):
            show(measure, part.pivot_table(measure, "setting", "method", sort=False), digits)


if __name__ == "__main__":
    main()
