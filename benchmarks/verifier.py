"""Are the verifier's verdicts the same on other seeds?

python -m benchmarks.verifier [correct] [wrong] [--seed FIRST]
"""

from collections.abc import Callable, Iterator
from typing import Any

import dwgref
from benchmarks.harness import Run
from dwgref.conformance import Case, Catalogue, judge
from dwgref.conformance.example import fista
from dwgref.conformance.shelf import SHELF

_SEEDS = 20
_FRESH = 30
_QUICK_PROBLEMS = 5

CORRECT: dict[str, Callable[..., Any]] = {
    "the example": fista,
    "coordinate": lambda problem, lam: dwgref.solve(problem, lam, "coordinate", tol=1e-7, n_jobs=1),
    "admm": lambda problem, lam: dwgref.solve(problem, lam, "admm", tol=1e-7),
}


def catalogues(run: Run) -> Iterator[tuple[int, list[Case]]]:
    for seed in range(run.seed, run.seed + (1 if run.quick else _SEEDS)):
        catalogue = Catalogue(seed=seed, fresh=_FRESH)
        names = list(catalogue)[: _QUICK_PROBLEMS if run.quick else None]
        yield seed, [catalogue[name] for name in names]


def correct(cases: list[Case]) -> str:
    failures = [
        f"{label} on {case.name}"
        for label, solver in CORRECT.items()
        for case in cases
        if not judge(solver, case).passed
    ]
    return f"correct solvers failed: {', '.join(failures) or 'none'}"


def wrong(cases: list[Case]) -> str:
    accepted = [solver.__name__ for solver in SHELF if all(judge(solver, case).passed for case in cases)]
    return f"wrong solvers accepted: {', '.join(accepted) or 'none'}"


if __name__ == "__main__":
    parts = {part.__name__: part for part in (correct, wrong)}
    chosen = Run.from_command_line(__doc__, list(parts), [])
    for each_seed, drawn in catalogues(chosen):
        findings = [parts[name](drawn) for name in chosen.names]
        print(f"Seed {each_seed}, {len(drawn)} problems;", "; ".join(findings), flush=True)
