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

from dwgref.conformance import files
from dwgref.conformance.case import Case
from dwgref.conformance.judging import Verdict
from dwgref.conformance.options import Terms
from dwgref.runtime.wording import counted, printable

_FAILURES_SHOWN = 3


@dataclass(frozen=True)
class Result:
    """One problem's line. `outcome` is "passed", "failed", "skipped" (as unsupported) or "not run"."""

    problem: str
    outcome: str
    description: str = ""
    verdict: Verdict = field(default_factory=Verdict)
    reason: str = ""

    @classmethod
    def of(cls, case: Case, verdict: Verdict) -> "Result":
        outcome = "passed" if verdict.passed else "failed"
        return cls(case.name, outcome, case.describe(), verdict, ", ".join(verdict.failures))

    @classmethod
    def skipped(cls, case: Case, unsupported: tuple[str, ...]) -> "Result | None":
        """Its line, if the case needs a feature that the solver lacks."""
        lacking = ", ".join(feature for feature in unsupported if feature in case.features)
        return cls(case.name, "skipped", case.describe(), reason=lacking) if lacking else None

    def as_dict(self) -> dict[str, Any]:
        line = {"problem": self.problem, "outcome": self.outcome, "description": self.description}
        return line | {"reason": self.reason} | asdict(self.verdict)

    @classmethod
    def from_dict(cls, line: dict[str, Any]) -> "Result":
        own = {name: line[name] for name in ("problem", "outcome", "description", "reason")}
        return cls(**own, verdict=Verdict(**{name: line[name] for name in line.keys() - own.keys()}))


@dataclass(frozen=True, eq=False)
class Report:
    """What :func:`dwgref.verify` found. Print it for the table and the verdict.

    Attributes
    ----------
    solver, accuracy
        What was claimed, and of what.
    terms
        The problems' `mode`, `unsupported` features and `seed`.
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
        return pd.DataFrame([result.as_dict() for result in self.results]).set_index("problem")

    @property
    def notes(self) -> list[str]:
        """What a reader of the verdict should also know."""
        judged = [result.verdict for result in self.results if result.verdict.edges is not None]
        notes = []
        if judged:
            found, true, shared = (
                sum(getattr(verdict, name) for verdict in judged)
                for name in ("edges", "true_edges", "shared_edges")
            )
            notes.append(
                f"Edges: it found {shared:,} of the {true:,} true ones, and {found - shared:,} others."
            )
        sparse = [verdict.no_zeros for verdict in judged if verdict.no_zeros is not None]
        if sum(sparse) > len(sparse) / 2:
            notes.append(
                f"It returns no exact zeros on {sum(sparse)} of the {len(sparse)} problems that have them, "
                "so its graph cannot be read off."
            )
        if uncertified := sum(verdict.passed and verdict.gap == math.inf for verdict in judged):
            notes.append(
                f"On {counted(uncertified, 'problem')} it leaves rounding error in forbidden groups. "
                "That passes, but has no certificate: set those groups to zero."
            )
        causes = Counter(result.verdict.cause for result in self.results if result.verdict.cause)
        notes += [f"Likely cause, on {count} of them: {cause}." for cause, count in causes.most_common(3)]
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
        shown = [result for result in self.results if result.outcome != "not run"]
        if table and shown:
            lines += ["", *_table(shown), ""]
        for result in [result for result in shown if result.outcome == "failed"][:_FAILURES_SHOWN]:
            lines += _failure(result.problem, result.description, result.verdict)
        if self.smallest is not None and self.smallest_verdict is not None:
            lines += _failure("The smallest failure found", self.smallest.describe(), self.smallest_verdict)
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


def _table(results: list[Result]) -> list[str]:
    width = max(len(result.problem) for result in results)
    lines = [f"{'problem':{width}}{'excess':>9}{'gap':>9}{'distance':>10}{'edges':>8}{'true':>7}  verdict"]
    for result in results:
        verdict = result.verdict
        excess, gap, distance = (
            "-" if math.isnan(figure) else f"{figure:.1e}"
            for figure in (verdict.excess, verdict.gap, verdict.distance)
        )
        edges, true = ("-" if count is None else count for count in (verdict.edges, verdict.true_edges))
        outcome = "FAILED" if result.outcome == "failed" else result.outcome
        reason = f" ({result.reason})" if result.reason else ""
        lines.append(
            f"{result.problem:{width}}{excess:>9}{gap:>9}{distance:>10}{edges:>8}{true:>7}  {outcome}{reason}"
        )
    return lines


def _failure(title: str, description: str, verdict: Verdict) -> list[str]:
    return [f"{title} ({description})", *(f"  {line}" for line in str(verdict).splitlines()), ""]


def _for_json(result: Result) -> dict[str, Any]:
    def plain(value: Any) -> Any:
        if not isinstance(value, float):
            return value
        return None if math.isnan(value) else min(value, sys.float_info.max)

    return {name: plain(value) for name, value in result.as_dict().items()}
