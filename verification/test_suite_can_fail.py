"""The suite rejects wrong solvers, names their mistakes, and accepts all that a claim allows."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from verification import formulas
from verification.conformance.catalogue import CATALOGUE, FEATURES
from verification.conformance.checks import CHECKS, judge
from verification.conformance.example import fista
from verification.conformance.shelf import SHELF, transposed


@pytest.mark.parametrize("solver", SHELF, ids=lambda solver: solver.__name__)
def test_every_wrong_solver_is_rejected(solver):
    """Each solver on the shelf fails some problem, and the first failure names a mistake that is known."""
    verdicts = (judge(solver, case) for case in CATALOGUE.values())
    failure = next((verdict for verdict in verdicts if not verdict.passed), None)
    assert failure is not None
    assert SHELF[solver] is None or SHELF[solver] in failure.cause


def test_each_check_can_fail():
    """A transposed answer fails all four checks, each on its own evidence."""
    assert judge(transposed, CATALOGUE["well-conditioned"]).failures.keys() == CHECKS.keys()


@pytest.mark.parametrize("name", CATALOGUE)
def test_an_honest_claim_is_never_rejected(name):
    """A rough answer passes every check at the accuracy that it really has."""
    case = CATALOGUE[name]
    for iterations in (3, 10, 30):
        rough = fista(case.problem, case.lam, iterations=iterations)
        accuracy = max(formulas.objective(case.problem, case.lam, rough) / case.minimum - 1, 1e-9)
        verdict = judge(lambda *_, rough=rough: rough, case, 1.01 * accuracy)
        assert verdict.passed, verdict


def test_catalogue_covers_every_feature():
    """Each feature is in some problems and not in all, and the sparse problems are sparse."""
    for feature in FEATURES:
        assert 0 < sum(feature in case.features for case in CATALOGUE.values()) < len(CATALOGUE)
    edges = {name: np.sum(formulas.sizes(case.truth) > 1e-4) for name, case in CATALOGUE.items()}
    assert 2 < edges["well-conditioned"] < edges["nearly-dense"]
    assert edges["below-lambda-max"] > edges["at-lambda-max"] == 0


@pytest.mark.parametrize(
    ("factor", "options", "status", "words"),
    [
        (1, ["--unsupported", "elastic-net"], 0, ["skipped (elastic-net)", "ACCEPTED: 19 passed"]),
        (1.02, ["-k", "well-conditioned"], 1, ["FAILED (objective", "factor of 1.02", "REJECTED"]),
    ],
)
def test_solver_option(tmp_path, factor, options, status, words):
    """From another folder, --solver loads a module there and ends with the table and a verdict."""
    (tmp_path / "mine.py").write_text(
        "from verification.conformance.example import fista\n"
        f"def solve(problem, lam): return fista(problem, {factor} * lam)\n"
    )
    command = [
        "pytest",
        str(Path(__file__).parent),
        "-p",
        "no:cacheprovider",
        "--solver",
        "mine:solve",
        *options,
    ]
    environment = {name: value for name, value in os.environ.items() if name != "PYTEST_ADDOPTS"}
    run = subprocess.run(
        [sys.executable, "-m", *command], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert run.returncode == status, run.stdout + run.stderr
    assert all(word in run.stdout for word in [*words, "distance from CVXPY"]), run.stdout
