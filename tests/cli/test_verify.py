"""`dwgref verify`: its exit statuses, and advice that can be pasted."""

import io
import json
import shlex
import tempfile

import pandas as pd
import pytest

from dwgref.conformance import Catalogue

EXAMPLE = "dwgref.conformance.example:fista"


def test_a_rejection_saves_a_failure_that_the_printed_command_reruns(run, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    solver = tmp_path / "my solvers/mine.py"
    solver.parent.mkdir()
    solver.write_text("from dwgref.conformance.shelf import transposed as solve\n")
    status, out, err = run("verify", f"{solver}:solve", "-k", "hub", "--accuracy", "1e-4", "--format", "json")
    report = json.loads(out)
    assert (status, report["verdict"], report["counts"]["failed"]) == (1, "rejected", 1)
    assert report["smallest"]["description"].startswith("n = 2, order = 1")

    again = shlex.split(err.rpartition("To run it alone: dwgref ")[2])
    status, out, _ = run(*again)
    assert status == 1
    assert "at an accuracy of 0.0001" in out
    solver.write_text("from dwgref.conformance.example import fista as solve\n")
    assert run(*again)[0] == 3


def test_a_partial_run_has_a_status_of_its_own(run):
    status, out, err = run("verify", EXAMPLE, "--warm-start", "-k", "dense-start", "--format", "csv")
    table = pd.read_csv(io.StringIO(out), index_col=0)
    assert (status, table.outcome["dense-start"], "PARTIAL" in err) == (3, "passed", True)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["absent:solve"], "cannot be loaded"),
        (["--command", "no-such-program"], "no program"),
        (["--command", "sh 'solver"], "No closing quotation"),
        (["--answers", ".", "--path"], "--path does not apply to --answers"),
        ([EXAMPLE, "--out", "."], "not an empty folder"),
        (["--export", "."], "not an empty folder"),
    ],
)
def test_an_error_is_not_taken_for_a_rejection(run, words, message):
    status, out, err = run("verify", *words)
    assert (status, out) == (2, "")
    assert message in err


@pytest.mark.slow
def test_a_correct_solver_is_accepted(run):
    status, out, _ = run("verify", EXAMPLE, "--seed", "3", "--fresh", "20")
    assert status == 0
    assert out.endswith(f"ACCEPTED: {len(Catalogue(seed=3)) + 20} passed, 0 failed, 0 skipped.\n")


@pytest.mark.parametrize("penalty", ["sparse-group", "joint", "low-rank"])
def test_another_penalty_keeps_its_parameters_through_a_process_and_files(run, tmp_path, penalty):
    solver, saved = tmp_path / "mine.py", tmp_path / "saved"
    solver.write_text("import dwgref\nsolve = lambda problem, lam: dwgref.solve(problem, 2 * lam)\n")
    status, out, _ = run("verify", f"{solver}:solve", "--penalty", penalty, "-k", "well-cond", "--out", saved)
    assert (status, f"for the {penalty} penalty" in out) == (1, True)
    assert run("verify", f"{solver}:solve", "--problems", saved)[0] == 1
    assert run("verify", "dwgref:solve", "--problems", saved)[0] == 3
