"""Figure 3.2: the residual that the thesis's ADMM stops on, beside the true error."""

import warnings

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import dwgref
from dwgref.graphs import style

from .drawing import band, panels
from .plan import Outcome, Plan
from .systems import ORDER, draw

DENSITY, STEP, LAMBDA = 0.2, 0.1, 0.01
TOLERANCES = (1e-6, 1e-9)
CHECKPOINTS = (1, 2, 3, 5, 10, 20, 50, 100, 200, 500, 1000)


def run(plan: Plan) -> Outcome:
    n_series, n_samples = plan.size(full=(50, 10_000), quick=(10, 500))
    checkpoints = plan.size(full=CHECKPOINTS, quick=CHECKPOINTS[:8])
    histories, stops = [], []
    for _, rng in plan.runs(50, "admm"):
        problem = dwgref.Problem.from_series(draw(n_series, DENSITY, n_samples, rng)[1], ORDER)
        optimum = dwgref.solve(problem, LAMBDA, tol=1e-12)
        histories.append(history := _history(problem, optimum, checkpoints))
        for tolerance in TOLERANCES:
            passing = history.iteration[history.residual <= tolerance]
            stopped = _iterate(problem, int(passing.min()) if len(passing) else checkpoints[-1])
            at_stop = {"iteration": stopped.iterations, "gap": stopped.gap, "error": _error(stopped, optimum)}
            stops.append({"tolerance": f"{tolerance:g}", **at_stop})
    runs = pd.concat(histories)
    tables = {
        "Means over the runs": runs.dropna().groupby("iteration").mean(),
        "Where the thesis's rule stops": pd.DataFrame(stops).groupby("tolerance").agg(["min", "mean", "max"]),
    }
    return Outcome(_figure(runs), tables)


def _iterate(problem: dwgref.Problem, count: int, history: bool = False) -> dwgref.Solution:
    """Exactly `count` steps of the plain recursion."""
    with warnings.catch_warnings(action="ignore", category=dwgref.ConvergenceWarning):  # cut short on purpose
        return dwgref.solve(problem, LAMBDA, solver="admm", tol=0, mu=STEP, max_iter=count, history=history)


def _error(solution: dwgref.Solution, optimum: dwgref.Solution) -> float:
    return float(np.linalg.norm(solution.coefs - optimum.coefs) / np.linalg.norm(optimum.coefs))


def _history(problem: dwgref.Problem, optimum: dwgref.Solution, checkpoints: tuple[int, ...]) -> pd.DataFrame:
    """The residual and the gap at every step, and the error at the checkpoints."""
    longest = _iterate(problem, checkpoints[-1], history=True)
    record = longest.history
    assert record is not None
    assert record.primal_residual is not None
    # A history keeps no iterates, so each earlier checkpoint takes a run of its own.
    solutions = [*(_iterate(problem, count) for count in checkpoints[:-1]), longest]
    errors = {solution.iterations: _error(solution, optimum) for solution in solutions}
    residual = record.primal_residual**2 / optimum.coefs.size
    table = pd.DataFrame({"iteration": record.iteration.astype(int), "residual": residual, "gap": record.gap})
    return table.assign(error=table.iteration.map(errors))


def _figure(runs: pd.DataFrame) -> Figure:
    figure, (left, right) = panels(1, 2, height=3.4)
    band(left, runs, "iteration", "residual")
    for tolerance in TOLERANCES:
        left.axhline(tolerance, color=style.GREY, linewidth=0.6)
        label = rf"$\epsilon = 10^{{{np.log10(tolerance):.0f}}}$"
        left.text(runs.iteration.max(), tolerance / 1.4, label, ha="right", va="top", color=style.GREY)
    left.set(title="What the thesis plots", ylabel=r"residual $\|x - z\|^2 / (n^2 p)$", yscale="log")
    band(right, runs.dropna(), "iteration", "error", 1, "relative error in the coefficients")
    band(right, runs, "iteration", "gap", 2, "relative duality gap")
    right.set(title="How accurate the iterate is", ylabel="error or gap", yscale="log")
    right.legend(frameon=False, loc="lower left")
    for ax in (left, right):
        ax.set(xscale="log", xlabel="iteration")
    return figure
