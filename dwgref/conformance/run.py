"""Putting a solver through the problems."""

import os
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import asdict, dataclass, replace
from typing import Any

from tqdm import tqdm

from dwgref.conformance import files
from dwgref.conformance.case import Case
from dwgref.conformance.catalogue import Catalogue
from dwgref.conformance.command import Command
from dwgref.conformance.function import Function
from dwgref.conformance.judging import NoAnswer, Verdict, checked_accuracy, judge_answer
from dwgref.conformance.options import DEFAULT_ACCURACY, DEFAULT_TIMEOUT, LARGE_TIMEOUT_FACTOR, Terms
from dwgref.conformance.report import Report
from dwgref.conformance.result import Result
from dwgref.conformance.shrinking import shrink
from dwgref.conformance.worker import Worker
from dwgref.runtime.arguments import as_list, number_in
from dwgref.runtime.wording import listing

_MOST_WAITING = 180  # seconds lost to time-outs, after which a rejected solver is not kept waiting
_LONGEST_TIMEOUT = 1e5

Solver = Callable[..., Any] | str | Command
Folder = str | os.PathLike[str]
Problems = Catalogue | files.Saved


def verify(
    solver: Solver,
    *,
    accuracy: float = DEFAULT_ACCURACY,
    unsupported: str | Iterable[str] = (),
    mode: str = "single",
    seed: int = 0,
    fresh: int = 0,
    harsh: bool = False,
    penalty: str = "dwglasso",
    only: str | Iterable[str] = (),
    timeout: float = DEFAULT_TIMEOUT,
    problems: Folder | None = None,
) -> Report:
    """Run a solver on problems whose minimisers are known, and say whether it keeps its claim.

    An exception fails only its problem. The first failure is then shrunk to a small one.

    Parameters
    ----------
    solver
        A function ``solver(problem, lam)`` that returns ``coefs[lag - 1, target, source]``, which runs in
        this process. Or its name as ``"module:function"``, or a :class:`~dwgref.conformance.Command`. These
        run in another, so that a crash or a time-out also fails only its problem.
    accuracy
        The relative error in the objective that it claims, from 1e-9 to 0.01.
    unsupported, seed, fresh, harsh, penalty
        As for :class:`~dwgref.conformance.Catalogue`.
    mode
        With ``"path"`` it is called with ``(problem, lams)``, and with ``"warm-start"``,
        ``(problem, lam, start)``.
    only
        Run only the problems whose names hold this text, which makes the run partial.
    timeout
        The seconds that another process has for a problem. A large one gets five times as long.
    problems
        A folder of exported problems or a saved failure, to use in place of the catalogue.

    Examples
    --------
    >>> report = verify(lambda problem, lam: 0 * problem.weights[None], only="order-1")
    >>> report.verdict, report.smallest.problem.n_series
    ('rejected', 1)
    """
    catalogue = Catalogue(mode, unsupported, seed, fresh, harsh, penalty)
    cases = catalogue if problems is None else files.Saved(problems)
    if problems is not None:
        _require_no_other_terms(catalogue.terms, cases.terms, problems)
    chosen = _chosen(cases, only)
    with closing(Trial.of(solver, accuracy, timeout)) as trial:
        trial.runner.start()
        report = _report(trial.runner.label, trial.accuracy, cases, _results(trial, cases, chosen))
        return _with_smallest(report, trial, cases)


def judge_answers(folder: Folder, accuracy: float = DEFAULT_ACCURACY) -> Report:
    """Judge the ``coefs.csv`` that was added to each exported problem. If any lacks one, it is partial."""
    cases, accuracy = files.Saved(folder), checked_accuracy(accuracy)
    results = []
    for name in cases:
        if not (cases.folder / name / files.ANSWER).exists():
            results.append(Result(name, "not run", reason=f"for want of a {files.ANSWER}"))
            continue
        case = cases[name]
        try:
            verdict = judge_answer(case, files.read_answer(case, cases.folder / name), accuracy)
        except NoAnswer as failure:
            verdict = failure.verdict
        results.append(Result.of(case, verdict))
    return _report(f"The answers in {folder}", accuracy, cases, results)


@dataclass(frozen=True)
class Trial:
    """A solver, and the terms on which it is tried."""

    runner: Function | Worker | Command
    accuracy: float
    timeout: float

    @classmethod
    def of(cls, solver: Solver, accuracy: float, timeout: float) -> "Trial":
        timeout = number_in("timeout", timeout, 0, _LONGEST_TIMEOUT, closed=False)
        return cls(_runner(solver), checked_accuracy(accuracy), timeout)

    def time_for(self, case: Case) -> float:
        return self.timeout * (LARGE_TIMEOUT_FACTOR if case.large else 1)

    def attempt(self, case: Case) -> Verdict:
        try:
            return judge_answer(case, self.runner.answer(case, self.time_for(case)), self.accuracy)
        except NoAnswer as failure:
            return failure.verdict

    def close(self) -> None:
        self.runner.close()


def _runner(solver: Solver) -> Function | Worker | Command:
    if isinstance(solver, Command):
        return solver
    if isinstance(solver, str):
        return Worker(solver)
    if not callable(solver):
        raise ValueError(f"solver must be a function, or its name as 'module:function', not {solver!r}.")
    return Function(solver)


def _require_no_other_terms(asked: Terms, saved: Terms, folder: Folder) -> None:
    defaults = asdict(Terms())
    if any(value not in (defaults[name], getattr(saved, name)) for name, value in asdict(asked).items()):
        raise ValueError(
            f"The problems in {folder} have their own mode, penalty, seed and features. Leave those out."
        )


def _chosen(cases: Problems, only: str | Iterable[str]) -> set[str]:
    texts = [str(text) for text in as_list(only)] or [""]
    if idle := [text for text in texts if not any(text in name for name in cases)]:
        raise ValueError(f"No problem's name holds {listing(idle)}. There are {listing(cases)}.")
    return {name for name in cases if any(text in name for text in texts)}


def _results(trial: Trial, cases: Problems, chosen: set[str]) -> list[Result]:
    results, waited, failed_small = [], 0.0, False
    for name in tqdm(cases, unit="problem", leave=False, disable=None, delay=1):
        if name not in chosen:
            results.append(Result(name, "not run", reason="left out by name"))
            continue
        if waited >= _MOST_WAITING:
            results.append(Result(name, "not run", reason=f"since time-outs have taken {waited:g} s"))
            continue
        case = cases[name]
        if skipped := Result.skipped(case, cases.terms.unsupported):
            results.append(skipped)
        elif case.large and failed_small:
            results.append(Result(name, "not run", reason="since large ones wait until the small ones pass"))
        else:
            verdict = trial.attempt(case)
            results.append(Result.of(case, verdict))
            failed_small |= not verdict.passed and not case.large
            waited += trial.time_for(case) if "time-out" in verdict.failures else 0
    return results


def _report(solver: str, accuracy: float, cases: Problems, results: list[Result]) -> Report:
    complete = isinstance(cases, Catalogue) or cases.complete
    return Report(solver, accuracy, cases.terms, results, complete)


def _with_smallest(report: Report, trial: Trial, cases: Problems) -> Report:
    """A time-out is kept as it is, since each try at shrinking it would take as long."""
    failed = [result for result in report.results if result.outcome == "failed"]
    if not failed:
        return report
    first = min(failed, key=lambda result: "time-out" in result.verdict.failures)
    case, verdict = cases[first.problem], first.verdict
    if "time-out" not in verdict.failures:
        case, verdict = shrink(case, verdict, trial.attempt, cases.terms.unsupported)
    return replace(report, smallest=case, smallest_verdict=verdict)
