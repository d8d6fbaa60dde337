"""``dwgref verify``."""

import json
import shlex
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import dwgref

if TYPE_CHECKING:
    from dwgref.conformance import Report

NO_VERDICT = 2  # as for a mistyped option; 1 must mean that the solver was rejected
_STATUS = {"accepted": 0, "rejected": 1, "partial": 3}


def verify(options: dict[str, Any]) -> int:
    form, solver = options.pop("format"), options.pop("solver")
    if "export" in options:
        return _export(options.pop("export"), options)
    if "answers" in options:
        folder = options.pop("answers")
        _allow_only(options, ("accuracy",), "--answers")
        report = dwgref.conformance.judge_answers(folder, **options)
        _show(report, form)
    else:
        report = _run(solver, form, options)
    return _STATUS[report.verdict]


def _export(folder: str, options: dict[str, Any]) -> int:
    _allow_only(options, ("mode", "unsupported", "seed", "fresh", "harsh", "penalty"), "--export")
    names = dwgref.conformance.export(folder, **options)
    print(f"Wrote {len(names)} problems to {folder}. Add a coefs.csv to each, and then run")
    print(f"  {shlex.join(['dwgref', 'verify', '--answers', folder])}")
    return 0


def _run(solver: str, form: str, options: dict[str, Any]) -> "Report":
    from dwgref.conformance.files import require_empty
    from dwgref.runtime.signals import stops_unwind

    program, out = options.pop("program", None), options.pop("out", None)
    if out is not None:  # before the run, which may be long
        require_empty(Path(out))
        Path(out).mkdir(parents=True, exist_ok=True)
    with stops_unwind():
        report = dwgref.verify(solver if program is None else dwgref.conformance.Command(program), **options)
    _show(report, form)

    if out is None and report.smallest is not None and "problems" not in options:
        out = tempfile.mkdtemp(prefix="dwgref-failure-")
    if out is not None:
        again = [solver] if program is None else ["--command", program]
        again += [f"--{name}={options[name]:g}" for name in ("accuracy", "timeout") if name in options]
        _save(report, out, again)
    return report


def _save(report: "Report", out: str, again: list[str]) -> None:
    """The verdict stands even if it cannot be saved."""
    try:
        report.save(out)
    except (OSError, ValueError) as error:
        print(f"The report was not saved: {error}", file=sys.stderr)
        return
    if report.smallest is not None:
        command = shlex.join(["dwgref", "verify", *again, "--problems", out])
        print(f"\nThe failure to start from is in {Path(out, report.smallest.name)}.", file=sys.stderr)
        print(f"To run it alone: {command}", file=sys.stderr)


def _allow_only(options: dict[str, Any], allowed: tuple[str, ...], action: str) -> None:
    if idle := [name for name in options if name not in allowed]:
        flag = options["mode"] if idle[0] == "mode" else idle[0]
        raise ValueError(f"--{flag} does not apply to {action}.")


def _show(report: "Report", form: str) -> None:
    if form == "json":
        print(json.dumps(report.as_dict(), indent=1))
    elif form == "csv":
        sys.stdout.write(report.table.drop(columns=["failures", "features"]).to_csv(lineterminator="\n"))
        print(report.summary(table=False), file=sys.stderr)
    else:
        print(report)
    sys.stdout.flush()
