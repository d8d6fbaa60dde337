"""The wrappers that the manual shows. Each takes minutes on the whole catalogue, so these run a part."""

import shutil
from pathlib import Path

import pytest

import dwgref

SOLVERS = Path(__file__).parents[2] / "docs/solvers"
SOME = ["var", "one-", "zero-series", "forbidden-series", "grid-00"]

pytestmark = pytest.mark.slow


def outcomes(solver, **options):
    return dwgref.verify(solver, only=SOME, **options).table.outcome.value_counts()


def test_skglm():
    pytest.importorskip("skglm")
    counts = outcomes(f"{SOLVERS / 'with_skglm.py'}:solve", unsupported="elastic-net,zero-series")
    assert counts["passed"] > 20
    assert "failed" not in counts


@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R")
def test_r():
    counts = outcomes(dwgref.conformance.Command(["Rscript", SOLVERS / "solver.R"]))
    assert counts["passed"] > 30
    assert "failed" not in counts
