"""The outcome of a run: its table, its verdict, and the same as data."""

import json
import math
import os
import sys
from collections import Counter
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from dwgref.conformance import files, text
from dwgref.conformance.case import Case
from dwgref.conformance.judging import Verdict
from dwgref.conformance.options import Terms
from dwgref.conformance.result import Result
from dwgref.runtime.wording import counted, option, printable

_FAILURES_SHOWN = 3


@dataclass(frozen=True, eq=False)
class Report:
    """What :func:`dwgref.verify` found. Print it for the table and the verdict.

    Attributes
    ----------
    solver, accuracy
        What was claimed, and of what.
    terms
        The arguments of the problems' :class:`Catalogue`.
    complete
        Whether the problems were a whole catalogue, and not just a saved failure.
    smallest, smallest_verdict
        The smallest :class:`~dwgref.conformance.Case` that the solver was seen to fail, and how.
    """

    solver: str
    accuracy: float
    terms: Terms
    results: list[Result] = field(repr=False)
    complete: bool = True
    smallest: Case | None = field(default=None, repr=False)
    smallest_verdict: Verdict | None = field(default=None, repr=False)

    @property
    def verdict(self) -> str:
        """``"accepted"``, ``"rejected"``, or ``"partial"`` if none failed but some were not run."""
        count = self._count()
        if count["failed"]:
            return "rejected"
        return "accepted" if self.complete and count["passed"] and not count["not run"] else "partial"

    @property
    def accepted(self) -> bool:
        return self.verdict == "accepted"

    def __bool__(self) -> bool:
        """So that ``assert dwgref.verify(solver)`` can fail."""
        return self.accepted

    @property
    def table(self) -> pd.DataFrame:
        """A row for each problem, with its outcome and the fields of its :class:`Verdict`."""
        table = pd.DataFrame([result.as_dict() for result in self.results]).set_index("problem")
        return table.astype(dict.fromkeys(["edges", "true_edges", "shared_edges"], "Int64"))

    @property
    def notes(self) -> list[str]:
        """What a reader of the verdict should also know."""
        notes = text.notes(self.results)
        if self.accepted and not self.terms.harsh:
            harsh = option("harsh", True)
            notes.append(f"Nearly singular data, such as a mean of 1,000 sd, are tried only with {harsh}.")
        return notes

    def as_dict(self) -> dict[str, Any]:
        """As JSON can hold it: an infinite figure becomes the largest float, and a missing one None."""
        about = {name: getattr(self, name) for name in ("solver", "verdict", "accuracy")}
        about |= asdict(self.terms) | {"dwgref": version("dwgref"), "notes": self.notes}
        about["counts"] = {
            outcome: self._count()[outcome] for outcome in ("passed", "failed", "skipped", "not run")
        }
        about["smallest"] = None
        if self.smallest is not None and self.smallest_verdict is not None:
            about["smallest"] = _for_json(Result.of(self.smallest, self.smallest_verdict))
        return about | {"problems": [_for_json(result) for result in self.results]}

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write ``report.json``, and the smallest failure if there is one, into a new or empty `folder`."""
        folder = Path(folder)
        files.require_empty(folder)
        folder.mkdir(parents=True, exist_ok=True)
        if self.smallest is not None:
            files.save([self.smallest], folder, self.terms, complete=False)
        (folder / "report.json").write_text(json.dumps(self.as_dict(), indent=1) + "\n", "utf-8")

    def summary(self, table: bool = True) -> str:
        """The table of all the problems that were run, the first failures, the notes and the verdict."""
        lines = [f"{self.solver} at an accuracy of {self.accuracy:g}, on seed {self.terms.seed}"]
        if self.terms.penalty != Terms().penalty:
            lines[0] += f", for the {self.terms.penalty} penalty"
        if self.terms.harsh:
            lines[0] += ", with the harsh problems"
        shown = [result for result in self.results if result.outcome != "not run"]
        if table and shown:
            lines += ["", *text.table(shown), ""]
        for result in [result for result in shown if result.outcome == "failed"][:_FAILURES_SHOWN]:
            lines += text.failure(result.problem, result.description, result.verdict)
        if self.smallest is not None and self.smallest_verdict is not None:
            lines += text.failure(
                "The failure to start from", self.smallest.describe(), self.smallest_verdict
            )
        not_run = Counter(result.reason for result in self.results if result.outcome == "not run")
        lines += self.notes
        lines += [f"Not run: {counted(count, 'problem')}, {reason}." for reason, count in not_run.items()]
        return printable("\n".join([*lines, self._last_line()]))

    def __str__(self) -> str:
        return self.summary()

    def _count(self) -> Counter[str]:
        return Counter(result.outcome for result in self.results)

    def _last_line(self) -> str:
        count = self._count()
        tally = f"{count['passed']} passed, {count['failed']} failed, {count['skipped']} skipped"
        if count["not run"]:
            tally += f", {count['not run']} not run"
        if self.verdict == "partial":
            return f"PARTIAL: {tally}. A partial run gives no verdict."
        lacking = ", ".join(self.terms.unsupported)
        limits = f" Declared unsupported: {lacking}." if lacking else ""
        return f"{self.verdict.upper()}: {tally}.{limits}"


def _for_json(result: Result) -> dict[str, Any]:
    def plain(value: Any) -> Any:
        if not isinstance(value, float):
            return value
        return None if math.isnan(value) else min(value, sys.float_info.max)

    return {name: plain(value) for name, value in result.as_dict().items()}
