"""A named Python solver, run in a process of its own, so that a crash or a hang costs only its problem.

It is a plain subprocess. A pool would hand its start method on to a solver that uses multiprocessing.
"""

import importlib.util
import os
import pickle
import pkgutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from operator import attrgetter
from pathlib import Path
from typing import Any

import psutil

from dwgref.conformance import processes
from dwgref.conformance.case import Case
from dwgref.conformance.function import ask, described, question
from dwgref.conformance.judging import NoAnswer
from dwgref.runtime.arrays import Floats

_LOADING_TIME = 600  # an import may compile
_EXITING_TIME = 5
_SERVE = "from dwgref.conformance.worker import serve; serve()"


class Worker:
    """Runs ``module:function`` or ``file.py:function``. One process serves until it is lost."""

    def __init__(self, name: str) -> None:
        self.label = name
        self._process: Any = None

    def start(self) -> None:
        """Load the solver, unless it is loaded. One that cannot be is an error, and gets no verdict."""
        if self._process is not None:
            return
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _SERVE],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            start_new_session=True,
        )
        try:
            self._exchange(self.label, _LOADING_TIME)
        except NoAnswer as failure:
            self.close()
            raise ValueError(f"{self.label} cannot be loaded: {failure.args[1]}.") from None

    def answer(self, case: Case, timeout: float) -> Floats:
        self.start()
        return self._exchange(question(case), timeout)

    def close(self) -> None:
        if self._process is not None:
            process, self._process = self._process, None
            processes.end(process)
            with suppress(BrokenPipeError):
                process.stdin.close()
            process.stdout.close()

    def _exchange(self, message: Any, timeout: float) -> Any:
        process = self._process

        def send_and_receive() -> Any:
            pickle.dump(message, process.stdin)
            process.stdin.flush()
            return pickle.load(process.stdout)

        waiting = ThreadPoolExecutor(1)
        try:
            reply = waiting.submit(send_and_receive).result(timeout)
        except TimeoutError:
            self.close()
            raise NoAnswer("time-out", f"no answer after {timeout:g} s") from None
        except (EOFError, OSError, pickle.UnpicklingError):
            with suppress(subprocess.TimeoutExpired):
                process.wait(_EXITING_TIME)
            self.close()
            raise NoAnswer("crash", processes.ending(process.returncode)) from None
        finally:
            waiting.shutdown(wait=False)
        if isinstance(reply, NoAnswer):
            raise reply
        return reply


def serve() -> None:
    """The worker's side: a name, and then questions, each with one reply."""
    inbox, outbox = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # what a solver prints must not get into the replies, or a report on standard output
    threading.Thread(target=_end_with, args=[psutil.Process().parent()], daemon=True).start()

    def reply(message: Any) -> None:
        sys.stdout.flush()  # the process is killed, not left to end
        pickle.dump(message, outbox)
        outbox.flush()

    try:
        solver = _load(pickle.load(inbox))
    except (Exception, SystemExit) as error:
        return reply(NoAnswer("error", described(error)))
    reply(None)
    with suppress(EOFError):
        while True:
            try:
                reply(ask(solver, pickle.load(inbox)))
            except NoAnswer as failure:
                reply(failure)


def _end_with(parent: Any) -> None:
    parent.wait()
    os._exit(1)


def _load(name: str) -> Any:
    place, _, attribute = name.rpartition(":")
    if place.endswith(".py"):
        solver = attrgetter(attribute)(_module_in(Path(place).resolve(strict=True)))
    else:
        sys.path.insert(0, str(Path.cwd()))
        solver = pkgutil.resolve_name(name)
    if not callable(solver):
        raise TypeError("it is not a function. Write it as MODULE:FUNCTION")
    return solver


def _module_in(file: Path) -> Any:
    """Under its own name if that is free, so that its neighbours and its child processes can import it."""
    sys.path.insert(0, str(file.parent))
    name = file.stem if file.stem.isidentifier() and file.stem not in sys.modules else "_solver"
    spec: Any = importlib.util.spec_from_file_location(name, file)
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
