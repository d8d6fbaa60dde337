"""The calibration of the edge probabilities, and the size, power and cost of tests after double selection."""

import os

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")  # before NumPy loads

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator

import dwgref
from benchmarks.disguised_systems import Disguise, factors, shared_volatility, undisguised
from benchmarks.experiments.drawing import panels
from benchmarks.harness import Run, show, timed
from dwgref import VARProcess
from dwgref.graphs import style
from dwgref.runtime.arrays import Floats

_REPEATS = 20
_BINS = [0.1, 0.3, 0.5, 0.7, 0.9]
_FEWEST_DRAWN = 10  # pairs in a bin


class Setting(NamedTuple):
    system: Callable[[Generator], VARProcess]
    rows: int
    disguise: Disguise = undisguised

    def samples(self, run: Run, repeats: int) -> Iterator[tuple[VARProcess, Floats]]:
        for repeat in range(1 if run.quick else repeats):
            process = self.system(rng := np.random.default_rng([run.seed, repeat]))
            yield process, self.disguise(process.simulate(self.rows, rng).to_numpy(), rng)


def sparse(
    n: int, order: int, density: float, noise: Floats | float = 1.0
) -> Callable[[Generator], VARProcess]:
    return lambda rng: VARProcess.random(n, order, density, noise_cov=noise, seed=rng)


def equal_effects(rng: Generator) -> VARProcess:
    edges = np.tril(rng.random((50, 50)) < 0.08, -1)
    return VARProcess(0.3 * np.eye(50) + edges * rng.choice([-0.2, 0.2], (50, 50)))


def stations(rng: Generator) -> VARProcess:
    """Persistent series that follow their three nearest neighbours, with whom they also share noise."""
    places = rng.random((60, 2))
    distances = np.linalg.norm(places[:, None] - places, axis=2)
    coefs = 0.6 * np.eye(60)
    np.put_along_axis(coefs, distances.argsort(axis=1)[:, 1:4], 0.3 * rng.dirichlet(np.ones(3), 60), axis=1)
    return VARProcess(coefs, 0.5 * np.exp(-distances / 0.2) + 0.5 * np.eye(60))


SHORT, COPIES = sparse(60, 2, 0.04), sparse(40, 1, 0.05, np.kron(np.eye(20), [[1, 0.97], [0.97, 1]]))
FOR_PROBABILITIES = {
    "short": Setting(SHORT, 100),
    "equal effects": Setting(equal_effects, 300),
    "near copies": Setting(COPIES, 200),
    "stations": Setting(stations, 800),
    "dense and short": Setting(sparse(30, 2, 0.4), 120),
    "hidden factors": Setting(SHORT, 300, factors(2, 0.9, 0)),
}
FOR_TESTS: dict[str, tuple[Setting, dict[str, Any]]] = {
    "short": (Setting(SHORT, 100), {}),
    "150 series": (Setting(sparse(150, 2, 0.015), 250), {}),
    "near copies": (Setting(COPIES, 200), {}),
    "stations": (Setting(stations, 100), {}),
    "dense and short": (Setting(sparse(60, 2, 0.3), 120), {}),
    "shared volatility": (Setting(SHORT, 200, shared_volatility), {}),
    "shared volatility, robust": (Setting(SHORT, 200, shared_volatility), {"robust": True}),
}


def probabilities(run: Run) -> None:
    (figure, axes), rows = panels(2, 3, 5.4, sharex=True, sharey=True), {}
    for ax, (name, setting) in zip(axes, FOR_PROBABILITIES.items()):
        fits = []
        for process, x in setting.samples(run, _REPEATS):
            network, others = dwgref.fit(x, n_jobs=1), ~np.eye(x.shape[1], dtype=bool)
            tables = {"said": network.probabilities, "true": process.adjacency, "edge": network.adjacency}
            fits.append(pd.DataFrame({key: table.to_numpy()[others] for key, table in tables.items()}))
        pairs = pd.concat(fits)
        edges = pairs[pairs.edge]
        rows[name] = len(edges), (1 - edges.said).sum(), (~edges.true).sum()

        bins = pairs.groupby(np.digitize(pairs.said, _BINS)).agg(
            said=("said", "mean"), true=("true", "mean"), pairs=("said", "size")
        )
        bins = bins[bins.pairs >= _FEWEST_DRAWN]
        errors = 2 * np.sqrt(bins.true * (1 - bins.true) / bins.pairs)
        ax.plot([0, 1], [0, 1], color=style.GREY, linewidth=0.6)
        ax.errorbar(bins.said, bins.true, errors, fmt="o-", color=style.BLUE, markersize=4)
        ax.set(title=name, aspect="equal")
    figure.supxlabel("probability given")
    figure.supylabel("share of those pairs that are edges")
    figure.savefig(run.out / "calibration.png", dpi=110)
    table = pd.DataFrame(rows, ["edges", "expected false", "false"]).T
    show("In a fit", table / len(fits), "{:.1f}")


def tests(run: Run) -> None:
    rows = []
    for name, (setting, options) in FOR_TESTS.items():
        for process, x in setting.samples(run, _REPEATS // 2):
            seconds, found = timed(
                dwgref.granger_tests, x, process.order, double_selection=True, repeats=1, **options
            )
            table, effects = found.table, found.effects
            real = process.adjacency.to_numpy()[table.source, table.target]
            truth = process.coefs[effects.lag - 1, effects.target, effects.source]
            covered = ((effects.lower < truth) & (truth < effects.upper))[truth != 0].mean()
            sizes = [(table.pvalue[~real] < level).mean() for level in (0.05, 0.01)]
            rows.append((name, *sizes, (table.pvalue[real] < 0.05).mean(), covered, seconds))
    columns = ["setting", "size at 5%", "size at 1%", "power at 5%", "coverage of edges", "seconds"]
    show(
        "After double selection",
        pd.DataFrame(rows, columns=columns).groupby("setting", sort=False).mean(),
        "{:.3f}",
    )


def main() -> None:
    parts = {"probabilities": probabilities, "tests": tests}
    run = Run.from_command_line(__doc__, list(parts), [])
    for name in run.names:
        parts[name](run)


if __name__ == "__main__":
    main()
