"""dwgref's solvers, adelie, skglm and CVXPY, all judged by the same duality gap."""

import warnings
from collections.abc import Iterator

import cvxpy as cp
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import dwgref
from benchmarks.harness import Run, show, timed
from dwgref import Problem, VARProcess
from dwgref.graphs.style import PALETTE
from dwgref.problem import from_alternate, from_standard
from dwgref.runtime.arrays import Floats

GAP = 1e-6
# Series, order, rows, edge density, the noise's correlation, and the smallest lambda over the largest.
WORKLOADS = {
    "thesis": (75, 3, 2000, 0.3, 0, 0.01),
    "poster": (100, 3, 600, 0.05, 0, 0.01),
    "correlated": (165, 2, 1600, 0.03, 0.7, 0.01),
    "order one": (201, 1, 1499, 0.07, 0, 0.01),
    "wide": (500, 3, 400, 0.01, 0, 0.05),
    "large": (1000, 2, 2000, 0.005, 0, 0.05),
}
_PEER_TOLERANCES = {"adelie": np.logspace(-7, -19, 13), "skglm": np.logspace(-3, -11, 9)}
_SAMPLED_TARGETS = 12


def workload(run: Run, name: str) -> tuple[Floats, int, Floats]:
    """Standardised series, their order, and a path of 50 lambdas."""
    n, order, rows, density, correlation, floor = WORKLOADS[name]
    n, rows = (12, 100) if run.quick else (n, rows)
    noise = correlation + (1 - correlation) * np.eye(n)
    x = (
        VARProcess.random(n, order, density, noise_cov=noise, seed=run.seed)
        .simulate(rows, run.seed)
        .to_numpy()
    )
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    return x, order, Problem.from_series(x, order).lambda_max * np.geomspace(1, floor, 50)


def path_seconds(x: Floats, order: int, lams: Floats, n_jobs: int = 1) -> float:
    """From the series, so that the moments count."""
    return timed(lambda: dwgref.solve_path(Problem.from_series(x, order), lams, GAP, n_jobs), repeats=5)[0]


def _peer_attempts(run: Run, peer: str, problem: Problem, lams: Floats) -> Iterator[tuple[float, float]]:
    """Seconds and worst gap at ever tighter tolerances, from a sample of targets scaled up to all."""
    n, order = problem.n_series, problem.order
    targets = np.linspace(0, n - 1, _SAMPLED_TARGETS).astype(int)
    past = problem.past.reshape(-1, order, n).swapaxes(1, 2).reshape(-1, n * order)
    sample = Problem.from_regression(problem.past, problem.future * np.isin(np.arange(n), targets))
    for tol in _PEER_TOLERANCES[peer]:
        reply = run.ask(peer, past=past, future=problem.future[:, targets], order=order, lams=lams, tol=tol)
        columns, gaps = np.zeros((n * order, n)), []
        for point in range(len(lams) - 1, -1, -7):
            columns[:, targets] = reply["answer"][:, point].T
            gaps.append(dwgref.certify(sample, lams[point], from_alternate(columns)).gap)
        yield float(reply["shared"] + reply["seconds"] * n / len(targets)), max(gaps)


def paths(run: Run) -> None:
    rows = {}
    for name in WORKLOADS:
        x, order, lams = workload(run, name)
        row = rows[name] = {"dwgref, s": path_seconds(x, order, lams)}
        for peer in run.peers:
            attempts = _peer_attempts(run, peer, Problem.from_series(x, order), lams)
            row[f"{peer}, x"] = next((s for s, gap in attempts if gap <= GAP), np.nan) / row["dwgref, s"]
    table = pd.DataFrame(rows).T
    table.loc["geometric mean"] = np.exp(np.log(table).mean(skipna=False))
    show("A path of 50 lambdas at a gap of 1e-6, on one thread", table)


def _own_attempts(x: Floats, order: int, lam: float, solver: str) -> Iterator[tuple[float, float]]:
    def solve(**options: float) -> dwgref.Solution:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", dwgref.ConvergenceWarning)
            return dwgref.solve(Problem.from_series(x, order), lam, solver, **options)

    if solver == "subgradient":
        settings = [{"max_iter": count} for count in (10, 30, 100, 300, 1000, 3000)]
    else:
        threads = {"n_jobs": 1} if solver == "coordinate" else {}
        settings = [{"tol": tol, **threads} for tol in (1e-2, 1e-4, GAP, 1e-8, 1e-10)]
    for options in settings:
        seconds, solution = timed(solve, **options)
        yield seconds, solution.gap


def _cvxpy_attempts(problem: Problem, lam: float) -> Iterator[tuple[float, float]]:
    """Clarabel with its own defaults, which is quicker than the ground truth's settings."""
    form = dwgref.reference.dwglasso(problem)
    form.parameter.value = lam / form.unit
    seconds, _ = timed(form.program.solve, cp.CLARABEL, repeats=1)
    yield seconds, dwgref.certify(problem, lam, from_standard(form.variable.value)).gap


def one_lambda(run: Run) -> None:
    x, order, lams = workload(run, "poster")
    problem, lam = Problem.from_series(x, order), float(lams[0] / 10)
    attempts = {
        solver: _own_attempts(x, order, lam, solver) for solver in ("coordinate", "admm", "subgradient")
    }
    attempts["CVXPY"] = _cvxpy_attempts(problem, lam)
    attempts |= {peer: _peer_attempts(run, peer, problem, np.array([lam])) for peer in run.peers}
    ax, rows = Figure((6.4, 4), layout="constrained").subplots(), {}
    for (name, tries), colour, marker in zip(attempts.items(), PALETTE, "osv*D^"):
        curve = pd.DataFrame(tries, columns=["seconds", "gap"])
        rows[name] = curve.loc[curve.gap.le(GAP).idxmax() if curve.gap.min() <= GAP else curve.gap.idxmin()]
        shown = curve[curve.gap > 1e-12]
        ax.loglog(
            np.minimum.accumulate(shown.seconds[::-1])[::-1],
            shown.gap,
            marker=marker,
            color=colour,
            label=name,
        )
    ax.axhline(GAP, color="grey", linewidth=0.6)
    ax.set(xlabel="seconds", ylabel="relative duality gap")
    ax.figure.legend(loc="outside right upper", frameon=False)
    ax.figure.savefig(run.out / "gap-against-time.png", dpi=150)
    table = pd.DataFrame(rows).T
    table["over admm"] = table.seconds / table.seconds["admm"]
    show(f"{problem.weights.size * order:,} variables at a tenth of lambda_max, on one thread", table)


def threads(run: Run) -> None:
    seconds = {
        name: [path_seconds(*workload(run, name), n_jobs) for n_jobs in (1, 2)] for name in ("poster", "wide")
    }
    table = pd.DataFrame(seconds, ["one thread, s", "two threads, s"]).T
    show("Threads on a path", table.assign(ratio=table.iloc[:, 0] / table.iloc[:, 1]))
