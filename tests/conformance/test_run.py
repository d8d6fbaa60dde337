"""`dwgref.verify` on Python solvers: what it survives, what it says, and what it saves."""

import json
import sys
from contextlib import closing

import numpy as np
import pytest

import dwgref
from dwgref.conformance import Catalogue, Saved, Verdict, example, judge, run, shelf
from dwgref.conformance.example import fista
from dwgref.conformance.options import Terms
from dwgref.conformance.report import Report
from dwgref.conformance.result import Result
from tests.support import posix

FRAGILE = """
import ctypes, multiprocessing, os, sys, time
from dwgref.conformance.example import fista

def solve(problem, lam):
    print("chatter")
    if problem.n_series == 1:
        ctypes.string_at(0)
    if problem.order == 3:
        time.sleep(600)
    if problem.order == 5:
        sys.exit("giving up")
    if problem.order == 13:
        os._exit(0)
    return fista(problem, lam)

def hangs(problem, lam):
    time.sleep(600)

def in_a_pool(problem, lam):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return fista(problem, pool.apply(abs, [lam]))
"""


@pytest.fixture
def fragile(tmp_path):
    (tmp_path / "my-solver.v2.py").write_text(FRAGILE)
    return tmp_path / "my-solver.v2.py"


@posix
def test_a_crash_or_a_time_out_fails_only_its_problem(fragile, capfd):
    catalogue = Catalogue()
    with closing(run.Trial.of(f"{fragile}:solve", 1e-6, timeout=3)) as trial:
        said = [
            str(trial.attempt(catalogue[name]))
            for name in ("one-series", "order-3", "order-5", "order-13", "hub")
        ]
    assert said[0].startswith("crash: it was killed (Segmentation fault")
    assert said[1:] == [
        "time-out: no answer after 3 s",
        "error: SystemExit: giving up (my-solver.v2.py, line 12)",
        "crash: it ended with status 0",
        "passed",
    ]
    printed = capfd.readouterr()
    assert ("chatter" in printed.out, "chatter" in printed.err) == (False, True)


def test_a_solver_that_hangs_everywhere_is_not_waited_for(fragile, monkeypatch):
    monkeypatch.setattr(run, "_MOST_WAITING", 0.15)
    report = dwgref.verify(f"{fragile}:hangs", timeout=0.1)
    assert report.verdict == "rejected"
    assert report.table.outcome.value_counts().to_dict() == {"failed": 2, "not run": len(Catalogue()) - 2}
    assert report.smallest.name == "well-conditioned"


def test_a_solver_may_start_processes(fragile):
    assert dwgref.verify(f"{fragile}:in_a_pool", only="well-conditioned").results[0].outcome == "passed"


def test_a_function_is_tried_as_its_caller_has_set_it(monkeypatch):
    monkeypatch.setattr(example, "_TOL", 0.1)
    assert dwgref.verify(fista, only="well-conditioned").verdict == "rejected"


def test_a_solver_cannot_change_the_problem_that_it_is_judged_on():
    def erases_y(problem, lam):
        problem.future.flags.writeable = True
        problem.future[:] = 0
        return fista(problem, lam)

    assert dwgref.verify(erases_y, only="well-conditioned").verdict == "rejected"


def test_an_error_within_a_lazy_path_is_shown():
    def lazy(problem, lams):
        yield int("many")

    report = dwgref.verify(lazy, mode="path", only="well-conditioned")
    assert "ValueError: invalid literal" in report.results[0].verdict.failures["error"]


def test_a_partial_run_gives_no_verdict():
    def zeros(problem, lam):
        return np.zeros((problem.order, *problem.weights.shape))

    report = dwgref.verify(zeros, only="far-above")
    assert (report.verdict, report.accepted, bool(report)) == ("partial", False, False)
    assert "ACCEPTED" not in str(report)
    assert str(report).endswith("A partial run gives no verdict.")


def test_a_failure_is_shrunk_to_what_it_needs_and_saved(tmp_path):
    def wrong_from_nine_series(problem, lam):
        return fista(problem, lam * (1.1 if problem.n_series >= 9 and problem.l2_ratio else 1))

    report = dwgref.verify(wrong_from_nine_series, only="131-series+full")
    report.save(tmp_path / "out")
    small = report.smallest
    assert (small.problem.n_series, small.problem.order) == (9, 1)
    assert small.features - {"ill-conditioned"} == {"elastic-net"}
    assert "factor of 1.1" in report.smallest_verdict.cause

    (saved,) = Saved(tmp_path / "out").values()
    np.testing.assert_array_equal(saved.problem.future, small.problem.future)
    assert not judge(wrong_from_nine_series, saved).passed
    assert judge(fista, saved).passed
    assert json.loads((tmp_path / "out/report.json").read_text())["verdict"] == "rejected"
    assert dwgref.verify(fista, problems=tmp_path / "out").verdict == "partial"


def test_large_problems_wait_until_the_small_ones_pass():
    report = dwgref.verify(shelf.missing_one_half, only=["hub", "263-series"])
    assert report.table.outcome[["hub", "263-series"]].tolist() == ["failed", "not run"]


def test_unsupported_features_are_skipped_and_named():
    report = dwgref.verify(shelf.zero_group_gives_nan, only="zero-series", unsupported="zero-series")
    assert report.table.loc["zero-series", ["outcome", "reason"]].tolist() == ["skipped", "zero-series"]
    assert report.verdict == "partial"


def test_what_is_unsupported_leaves_the_rest_covered():
    catalogue = Catalogue(unsupported="elastic-net, lags")
    combined = [recipe for name, recipe in catalogue.recipes.items() if name.startswith(("grid", "pairs"))]
    assert len(combined) > 150
    assert {(recipe.order, recipe.l2_ratio) for recipe in combined} == {(1, 0)}


def whole(*results):
    return Report("mine", 1e-6, Terms(), list(results))


def test_a_solver_without_exact_zeros_is_told_so():
    cases = [Catalogue()[name] for name in ("well-conditioned", "hub", "zero-series")]

    def report(dust):
        return whole(
            *(Result.of(case, judge(lambda *_, case=case: case.truth + dust, case)) for case in cases)
        )

    true = sum(case.truth.any(axis=0).sum() for case in cases)
    assert [note.partition(".")[0] for note in report(0).notes[:-1]] == [
        f"It found {true} of the {true} true edges, and 0 others"
    ]
    assert "only with harsh=True" in report(0).notes[-1]
    assert report(1e-12).accepted
    assert f"and {75 - true} others" in report(1e-12).notes[0]
    assert "no exact zeros on 3 of the 3" in report(1e-12).notes[1]


def test_what_the_failures_share_is_named():
    failed = [
        Result(name, "failed", features=("lags", "free", name)) for name in ("ridge", "weights", "large")
    ]
    passed = [Result("other", "passed", features=("lags",))] * 4
    assert whole(*failed, *passed).notes == ["All 3 failures have these features: free."]


def test_nothing_but_skips_is_no_acceptance():
    assert whole(Result("a", "skipped")).verdict == "partial"
    assert whole(Result("a", "skipped"), Result("b", "passed")).verdict == "accepted"


def test_a_solvers_words_cannot_break_a_terminal_or_json():
    report = whole(Result("a", "failed", verdict=Verdict({"error": "\x1b[2J"}, gap=np.inf)))
    assert "\x1b" not in str(report)
    (line,) = json.loads(json.dumps(report.as_dict(), allow_nan=False))["problems"]
    assert (line["gap"], line["excess"]) == (sys.float_info.max, None)


@pytest.mark.parametrize(
    ("answer", "check"),
    [
        (None, "shape"),
        ("done", "shape"),
        ((np.zeros((2, 5, 5)), {"iterations": 3}), "shape"),
        (np.zeros((2, 5, 5), complex), "shape"),
        (np.zeros((10, 5)), "shape"),
        (np.full((2, 5, 5), np.nan), "finite"),
        (np.full((2, 5, 5), 1e300), "objective"),
    ],
)
def test_an_odd_answer_fails_cleanly(answer, check):
    assert list(judge(lambda *_: answer, Catalogue()["well-conditioned"]).failures) == [check]


@pytest.mark.parametrize(
    ("solver", "options", "words"),
    [
        ("no_such_module:solve", {}, "cannot be loaded: ModuleNotFoundError"),
        ("math:pi", {}, "not a function"),
        (3, {}, "must be a function"),
        (fista, {"unsupported": "elasticnet"}, "Did you mean 'elastic-net'"),
        (fista, {"accuracy": 0.5}, "accuracy must be"),
        (fista, {"timeout": 0}, "timeout must be"),
        (fista, {"mode": "paths"}, "Did you mean 'path'"),
        (fista, {"only": "nothing-like-it"}, "No problem's name holds"),
        (fista, {"fresh": 10**9}, "at most 100,000"),
        (fista, {"problems": "."}, "no problems.json"),
    ],
)
def test_bad_arguments(solver, options, words):
    with pytest.raises(ValueError, match=words):
        dwgref.verify(solver, **options)
