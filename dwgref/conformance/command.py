"""A solver in any language: a command that is given a folder of plain files, and adds its answer to it."""

import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import IO

from dwgref.conformance import files, processes
from dwgref.conformance.case import Case
from dwgref.conformance.judging import NoAnswer
from dwgref.runtime.arrays import Floats

_EXCERPT = 250  # bytes


class Command:
    """A program to verify. It is run once for each problem, with the problem's folder as a last argument.

    Parameters
    ----------
    command
        Its words, or a line that is split as a shell would split it. No shell runs it.
    """

    def __init__(self, command: str | Sequence[str | os.PathLike[str]]) -> None:
        self._words = (
            shlex.split(command) if isinstance(command, str) else [os.fspath(word) for word in command]
        )
        self.label = shlex.join(self._words)

    def start(self) -> None:
        if not self._words:
            raise ValueError("The command is empty.")
        if shutil.which(self._words[0]) is None:
            raise ValueError(f"There is no program {self._words[0]!r} to run.")

    def answer(self, case: Case, timeout: float) -> Floats:
        with tempfile.TemporaryDirectory(prefix="dwgref-") as name, tempfile.TemporaryFile() as log:
            folder = Path(name)
            files.write_question(case, folder)
            status = self._run(folder, log.fileno(), timeout)
            if status == 0 and (folder / files.ANSWER).exists():
                return files.read_answer(case, folder)
            last_words = _excerpt(log)
        what = processes.ending(status) if status else f"it wrote no {files.ANSWER} in the folder"
        raise NoAnswer("crash" if status < 0 else "error", f"{what}: {last_words}".removesuffix(": "))

    def close(self) -> None:
        """Nothing outlives a problem."""

    def _run(self, folder: Path, log: int, timeout: float) -> int:
        words = [*self._words, str(folder)]
        process = subprocess.Popen(
            words, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
        )
        try:
            return process.wait(timeout)
        except subprocess.TimeoutExpired:
            raise NoAnswer("time-out", f"no answer after {timeout:g} s") from None
        finally:
            processes.end(process)


def _excerpt(log: IO[bytes]) -> str:
    """The start and the end of a program's output, since languages differ in where they put the cause."""
    size = log.seek(0, os.SEEK_END)
    log.seek(0)
    text = log.read(_EXCERPT)
    if size > 2 * _EXCERPT:
        log.seek(size - _EXCERPT)
        text += b" ... "
    return " ".join((text + log.read()).decode(errors="replace").split())
