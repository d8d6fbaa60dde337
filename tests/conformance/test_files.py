"""Solvers in other languages: the files, and the command that is given them."""

import shutil
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

import dwgref
from dwgref.conformance import Catalogue, Command, Saved, files, judge_answers
from dwgref.conformance.example import fista
from dwgref.conformance.run import Trial
from tests.support import posix

NAMES = ["everything-at-once", "one-series", "one-row", "scale-1e-13"]


def save(folder, mode="single", names=NAMES):
    catalogue = Catalogue(mode)
    files.save(map(catalogue.get, names), folder, catalogue.terms, complete=True)
    return catalogue


def table(path):
    return np.array([line.split(",") for line in path.read_text().splitlines()], dtype=float)


@pytest.mark.parametrize("mode", ["single", "path", "warm-start"])
def test_every_number_comes_back_exactly(tmp_path, mode):
    catalogue = save(tmp_path, mode)
    for name, read in Saved(tmp_path).items():
        case = catalogue[name]
        for part in ("past", "future", "weights", "l2_ratio"):
            np.testing.assert_array_equal(getattr(read.problem, part), getattr(case.problem, part))
        np.testing.assert_array_equal(read.truths, case.truths, strict=True)
        for first, second in zip(read.arguments, case.arguments, strict=True):
            np.testing.assert_array_equal(first, second)


def test_the_files_are_as_the_manual_says(tmp_path):
    """Y is about Z times B, and row i of the weights is for column i of both."""
    case = save(tmp_path)["everything-at-once"]
    Z, Y, weights, B = (
        table(tmp_path / f"everything-at-once/{name}.csv")
        for name in ("past", "future", "weights", "minimiser")
    )
    assert "Inf" in (tmp_path / "everything-at-once/weights.csv").read_text()
    for target, source in np.argwhere(np.isinf(weights)):
        assert not B[source::5, target].any()
    np.testing.assert_allclose(Z @ B, sum(Z[:, 5 * k : 5 * k + 5] @ case.truth[k].T for k in range(2)))
    np.testing.assert_array_equal(Y, case.problem.future)


def test_answers_are_judged_later(tmp_path):
    save(tmp_path)
    for name in NAMES[1:]:
        shutil.copy(tmp_path / name / "minimiser.csv", tmp_path / name / "coefs.csv")
    assert judge_answers(tmp_path).verdict == "partial"
    right = table(tmp_path / NAMES[0] / "minimiser.csv")
    for factor, verdict in (1, "accepted"), (1.05, "rejected"):
        np.savetxt(tmp_path / NAMES[0] / "coefs.csv", factor * right, delimiter=",")
        assert judge_answers(tmp_path).verdict == verdict


@pytest.mark.parametrize(
    ("change", "failure"),
    [
        (lambda text: "\ufeff" + text.replace("\n", "\r\n") + "\r\n", None),
        (lambda text: text.replace(",", ", "), None),
        (lambda text: '"' + text.replace(",", '","').replace("\n", '"\n"')[:-1], None),
        (lambda text: '"V1","V2","V3","V4","V5"\n' + text, "file"),
        (lambda text: "0,1,2,3,4\n" + text, "shape"),
        (lambda text: text.replace(",", ";").replace(".", ","), "file"),
        (lambda text: "NaN" + text[text.index(",") :], "finite"),
        (lambda text: "", "file"),
    ],
)
def test_answers_as_programs_write_them(tmp_path, change, failure):
    save(tmp_path, names=NAMES[:1])
    folder = tmp_path / NAMES[0]
    (folder / "coefs.csv").write_text(change((folder / "minimiser.csv").read_text()), "utf-8", newline="")
    assert list(judge_answers(tmp_path).results[0].verdict.failures) == ([failure] if failure else [])


def test_nothing_is_replaced_and_damage_is_named(tmp_path):
    save(tmp_path)
    with pytest.raises(ValueError, match="not an empty folder"):
        dwgref.conformance.export(tmp_path)
    (tmp_path / "one-row/past.csv").write_text("1,2\n")
    with pytest.raises(ValueError, match=r"one-row has been changed"):
        Saved(tmp_path)["one-row"]
    (tmp_path / "problems.json").write_text("[]")
    with pytest.raises(ValueError, match="damaged"):
        Saved(tmp_path)


def attempt(code, name="lambda-zero", timeout=60):
    command = Command([sys.executable, "-c", f"import os, sys; os.chdir(sys.argv[-1]); {code}"])
    return Trial.of(command, 1e-6, timeout).attempt(Catalogue()[name])


def test_a_command_answers_in_its_folder():
    least_squares = (
        "import numpy as np; assert 'minimiser.csv' not in os.listdir();"
        "Z, Y = (np.loadtxt(name, delimiter=',') for name in ('past.csv', 'future.csv'));"
        "np.savetxt('coefs.csv', np.linalg.lstsq(Z, Y)[0], delimiter=',')"
    )
    assert attempt(least_squares).passed
    assert not attempt(least_squares, "well-conditioned").passed


def test_a_command_that_fails_says_why():
    assert str(attempt("sys.exit('no licence')")) == "error: it ended with status 1: no licence"
    assert str(attempt("pass")) == "error: it wrote no coefs.csv in the folder"
    with pytest.raises(ValueError, match="no program 'no-such-program'"):
        dwgref.verify(Command("no-such-program solver.R"))


@posix
def test_a_time_out_ends_the_commands_children(tmp_path):
    note = tmp_path / "child"
    command = Command(["sh", "-c", 'sleep 600 & echo $! > "$0"; wait', note])
    assert "time-out" in Trial.of(command, 1e-6, 1).attempt(Catalogue()["one-series"]).failures

    def running():
        try:
            return psutil.Process(int(note.read_text())).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    assert any(not running() or time.sleep(0.1) for _ in range(100))


@pytest.mark.slow
def test_a_whole_export_can_be_answered(tmp_path):
    names = dwgref.conformance.export(tmp_path, unsupported="large")
    for name, case in Saved(tmp_path).items():
        B = dwgref.problem.to_standard(fista(case.problem, case.lam))
        np.savetxt(Path(tmp_path, name, "coefs.csv"), B, delimiter=",")
    report = judge_answers(tmp_path)
    assert report.accepted
    assert len(report.results) == len(names) > 500
