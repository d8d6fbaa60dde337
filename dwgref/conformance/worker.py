"""A Python solver, run in a process of its own, so that a crash or a hang costs only its problem."""

import os
import pickle
import pkgutil
import re
import sys
import traceback
from collections.abc import Callable
from concurrent.futures import TimeoutError as FutureTimeout
from functools import cache
from pathlib import Path
from typing import Any

import cloudpickle
from joblib.externals import loky  # a second copy of loky would replace this one's start method

from dwgref.conformance.case import Case
from dwgref.conformance.judging import NoAnswer, answer_of
from dwgref.problem.problem import Problem
from dwgref.runtime.arrays import Floats

Solver = Callable[..., Any] | str
_LOADING_TIME = 600  # an import may compile


class Function:
    """Runs `solver`, a function or its name. One process serves every problem, until it is lost."""

    def __init__(self, solver: Solver) -> None:
        self.label = label_of(solver)
        if not isinstance(solver, str) and not callable(solver):
            raise ValueError(f"solver must be a function, or its name as 'module:function', not {solver!r}.")
        try:
            self._solver = solver if isinstance(solver, str) else cloudpickle.dumps(solver)
        except (pickle.PicklingError, TypeError, ValueError) as error:
            raise ValueError(
                f"{self.label} cannot be sent to another process ({error}). "
                "Put it in a module, and give its name as 'module:function'."
            ) from None
        self._executor: Any = None

    @property
    def identity(self) -> str | bytes:
        return self._solver

    def answer(self, case: Case, timeout: float) -> Floats:
        """Only arrays are sent, so the solver can neither see the minimiser nor change the problem."""
        self.start()
        problem = case.problem
        parts = problem.past, problem.future, problem.l2_ratio, problem.weights
        try:
            return self._executor.submit(_answer, self._solver, parts, case.arguments).result(timeout)
        except FutureTimeout:
            self.close()
            raise NoAnswer("time-out", f"no answer after {timeout:g} s") from None
        except loky.BrokenProcessPool as error:
            self.close()
            how = re.search(r"\{(.+?)\}", str(error))
            raise NoAnswer("crash", f"its process ended{f' with {how[1]}' if how else ''}") from None

    def start(self) -> None:
        """Load the solver, unless it is loaded. One that cannot be is an error, and gets no verdict."""
        if self._executor is not None:
            return
        self._executor = loky.ProcessPoolExecutor(1, initializer=_prepare)
        try:
            error = self._executor.submit(_loading_error, self._solver).result(_LOADING_TIME)
        except (FutureTimeout, loky.BrokenProcessPool):
            error = "its import crashed, or did not end"
        if error:
            self.close()
            raise ValueError(f"{self.label} cannot be loaded: {error}.")

    def close(self) -> None:
        if self._executor is not None:
            self._executor.shutdown(kill_workers=True)
            self._executor = None


def label_of(solver: Solver) -> str:
    return solver if isinstance(solver, str) else getattr(solver, "__name__", type(solver).__name__)


def _prepare() -> None:
    os.dup2(2, 1)  # what a solver prints must not get into a report on standard output
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    sys.path.insert(0, str(Path.cwd()))


@cache
def _load(solver: str | bytes) -> Any:
    if isinstance(solver, bytes):
        return pickle.loads(solver)
    place, _, name = solver.rpartition(":")
    if place.endswith(".py"):
        file = Path(place).resolve(strict=True)
        sys.path.insert(0, str(file.parent))
        solver = f"{file.stem}:{name}"
    return pkgutil.resolve_name(solver)


def _loading_error(solver: str | bytes) -> str | None:
    try:
        return None if callable(_load(solver)) else "it is not a function. Write it as MODULE:FUNCTION"
    except BaseException as error:  # whatever an import raises, a call of sys.exit included
        return _described(error)


def _answer(
    solver: str | bytes, parts: tuple[Floats, Floats, float, Floats], arguments: tuple[Any, ...]
) -> Floats:
    past, future, l2_ratio, weights = parts
    try:
        return answer_of(
            _load(solver), Problem.from_regression(past, future, l2_ratio, weights=weights), arguments
        )
    except NoAnswer:
        raise
    except BaseException as error:
        last = traceback.extract_tb(error.__traceback__)[-1]
        raise NoAnswer(
            "error", f"{_described(error)} ({Path(last.filename).name}, line {last.lineno})"
        ) from None
    finally:
        sys.stdout.flush()  # the process is killed, not left to end


def _described(error: BaseException) -> str:
    first_line = str(error).strip().partition("\n")[0].removesuffix(".")
    return f"{type(error).__name__}: {first_line}".removesuffix(": ")
