"""A Python solver, run in the process that holds it, with whatever state its caller has set."""

import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

from dwgref.conformance.case import Case
from dwgref.conformance.judging import NoAnswer, answer_of
from dwgref.penalties import Penalty
from dwgref.problem.problem import Problem
from dwgref.runtime.arrays import Floats

Question = tuple[Floats, Floats, Penalty, tuple[Any, ...]]


class Function:
    """An exception fails its problem. Nothing here can outlast a crash, or end a hang."""

    def __init__(self, solver: Callable[..., Any]) -> None:
        self._solver = solver
        self.label: str = getattr(solver, "__name__", type(solver).__name__)

    def start(self) -> None:
        """It is loaded already."""

    def answer(self, case: Case, timeout: float) -> Floats:
        return ask(self._solver, question(case))

    def close(self) -> None:
        """It has no process of its own."""


def question(case: Case) -> Question:
    problem = case.problem
    return problem.past, problem.future, problem.penalty, case.arguments


def ask(solver: Callable[..., Any], asked: Question) -> Floats:
    """The solver gets a problem of its own, so that it cannot change the one that it is judged on."""
    past, future, penalty, arguments = asked
    problem = Problem.from_regression(past.copy(), future.copy(), penalty=penalty)
    try:
        return answer_of(solver, problem, arguments)
    except NoAnswer:
        raise
    except (Exception, SystemExit) as error:
        last = traceback.extract_tb(error.__traceback__)[-1]
        raise NoAnswer(
            "error", f"{described(error)} ({Path(last.filename).name}, line {last.lineno})"
        ) from None


def described(error: BaseException) -> str:
    first_line = str(error).strip().partition("\n")[0].removesuffix(".")
    return f"{type(error).__name__}: {first_line}".removesuffix(": ")
