"""What became of one problem in a run."""

from dataclasses import asdict, dataclass, field
from typing import Any

from dwgref.conformance.case import Case
from dwgref.conformance.judging import Verdict


@dataclass(frozen=True)
class Result:
    """One problem's line. `outcome` is "passed", "failed", "skipped" (as unsupported) or "not run"."""

    problem: str
    outcome: str
    description: str = ""
    verdict: Verdict = field(default_factory=Verdict)
    reason: str = ""
    features: tuple[str, ...] = ()

    @classmethod
    def of(cls, case: Case, verdict: Verdict) -> "Result":
        outcome = "passed" if verdict.passed else "failed"
        return cls(
            case.name,
            outcome,
            case.describe(),
            verdict,
            ", ".join(verdict.failures),
            tuple(sorted(case.features)),
        )

    @classmethod
    def skipped(cls, case: Case, unsupported: tuple[str, ...]) -> "Result | None":
        """Its line, if the case needs a feature that the solver lacks."""
        lacking = ", ".join(feature for feature in unsupported if feature in case.features)
        return cls(case.name, "skipped", case.describe(), reason=lacking) if lacking else None

    def as_dict(self) -> dict[str, Any]:
        line = {"problem": self.problem, "outcome": self.outcome, "description": self.description}
        return line | {"reason": self.reason, "features": self.features} | asdict(self.verdict)

    @classmethod
    def from_dict(cls, line: dict[str, Any]) -> "Result":
        own = {name: line[name] for name in ("problem", "outcome", "description", "reason", "features")}
        return cls(**own, verdict=Verdict(**{name: line[name] for name in line.keys() - own.keys()}))
