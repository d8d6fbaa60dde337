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
    if (folder := options.pop("export", None)) is not None:
        _allow_only(options, ("mode", "unsupported", "seed", "fresh", "harsh"), "--export")
        names = dwgref.conformance.export(folder, **options)
        print(f"Wrote {len(names)} problems to {folder}. Add a coefs.csv to each, and then run")
        print(f"  {shlex.join(['dwgref', 'verify', '--answers', folder])}")
        return 0
    if (folder := options.pop("answers", None)) is not None:
        _allow_only(options, ("accuracy",), "--answers")
        report = dwgref.conformance.judge_answers(folder, **options)
        _show(report, form)
        return _STATUS[report.verdict]

    program = options.pop("program", None)
    report = dwgref.verify(solver if program is None else dwgref.conformance.Command(program), **options)
    _show(report, form)
    if report.smallest is not None and "problems" not in options:
        if "out" not in options:
            report.save(options.setdefault("out", tempfile.mkdtemp(prefix="dwgref-failure-")))
        again = [solver] if program is None else ["--command", program]
        again += ["--problems", options["out"]]
        again += [f"--{name}={options[name]:g}" for name in ("accuracy", "timeout") if name in options]
        print(f"\nThe smallest failure is in {Path(options['out'], report.smallest.name)}.", file=sys.stderr)
        print(f"To run it alone: {shlex.join(['dwgref', 'verify', *again])}", file=sys.stderr)
    return _STATUS[report.verdict]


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
