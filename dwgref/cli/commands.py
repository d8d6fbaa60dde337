"""The ``dwgref`` command."""

import io
import os
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import dwgref
from dwgref.cli.arguments import parse
from dwgref.cli.verify import NO_VERDICT, verify

_READING = ("columns", "exclude", "time", "trial", "dayfirst", "skip_rows", "header", "delimiter", "decimal",
            "encoding", "sheet", "missing", "number_repeats", "transpose", "pivot",
            "transform_row")  # fmt: skip
_MOST_PRINTED = 60


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status. An error is one message on standard error."""
    options = parse(argv)
    from dwgref.runtime.errors import SolverError
    from dwgref.runtime.wording import ON_COMMAND_LINE, printable

    # Tables are UTF-8 anywhere, and no name can break a terminal.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(
            encoding=None if options["format"] == "text" else "utf-8", errors="backslashreplace"
        )
    token = ON_COMMAND_LINE.set(True)
    name = options.pop("command")
    try:
        commands = {"demo": _demo, "fit": _fit, "placebo": _placebo, "test": _test, "subjects": _subjects}
        status = (commands | {"verify": verify})[name](options)
        sys.stdout.flush()
        return status or 0
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # as with `| head`; without this, Python complains again on exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        message = f"{error.filename}: {error.strerror}." if error.filename else str(error)
    except (ValueError, SolverError) as error:
        message = str(error)
    except MemoryError:
        message = "The machine ran out of memory. Use fewer series or a lower order."
    except Exception as error:
        message = f"This is a fault in dwgref: {error!r}. The same call from Python shows where."
    finally:
        ON_COMMAND_LINE.reset(token)
    print(f"dwgref: error: {printable(message)}", file=sys.stderr)
    return NO_VERDICT if name == "verify" else 1


def _demo(options: dict[str, Any]) -> None:
    if "out" not in options:
        options["out"] = tempfile.mkdtemp(prefix="dwgref-demo-")
    _fit(options, dwgref.datasets.macro())


def _fit(options: dict[str, Any], data: Any = None) -> None:
    from dwgref.cli import output
    from dwgref.selection.rules.stepwise import Stepwise

    form, out, overwrite = options.pop("format"), options.pop("out", None), options.pop("overwrite", False)
    if out is not None:
        output.check_folder(Path(out), overwrite)  # before the fit, which may be long
    within_step = options.pop("within_step", False)
    if within_step and (options.get("penalty") == "joint" or "periods" in options):
        raise ValueError("--within-step does not go with a joint fit, whose data sets have their own errors.")
    network = dwgref.fit(_read(options) if data is None else data, **_with_penalty(options))
    if out is not None:
        output.write_result(network, Path(out), overwrite)
    about = {"series": list(network.names), "order": network.order, "terms": network.terms}
    about |= {"adjustments": network.adjustments}
    about |= {"select": network.selection.rule, "gap": network.selection.gap, "stable": _stability(network)}
    shown = network.within_step(options.get("fdr", Stepwise.fdr)) if within_step else network
    text = f"{network}\n\n{shown}" if within_step else network.summary()
    output.show(form, text, "within_step" if within_step else "edges", shown.edges, about, network.notes)
    if out is not None:
        sys.stdout.flush()
        print(f"\nWrote {', '.join(output.FILES)} to {out}", file=sys.stderr)


def _with_penalty(options: dict[str, Any]) -> dict[str, Any]:
    """--periods is the joint penalty's parameter."""
    if "periods" not in options:
        return options
    if options.setdefault("penalty", "joint") != "joint":
        raise ValueError("--periods belongs to --penalty joint.")
    joint = dwgref.penalties.Joint(options.pop("periods"))
    return options | {"penalty": joint}


def _stability(network: "dwgref.Network") -> bool | None:
    """None for a network whose nonlinear effects leave it no meaning."""
    return network.is_stable if network.is_linear else None


def _placebo(options: dict[str, Any]) -> None:
    from dwgref.cli import output

    form = options.pop("format")
    check = dwgref.placebo(_read(options), **_with_penalty(options))
    about = {"real_edges": len(check.network.edges), "false_edges": check.false_edges, "method": check.method}
    about["repeats"] = check.repeats.to_dict("records")
    output.show(form, check.summary(), "edges", check.edges, about, check.network.notes)


def _test(options: dict[str, Any]) -> None:
    import pandas as pd

    from dwgref.classical.granger import GrangerTest, GrangerTests
    from dwgref.cli import output
    from dwgref.runtime.wording import printable

    form, one_pair = options.pop("format"), {"source", "target", "given"} & options.keys()
    if one_pair and not {"source", "target"} <= one_pair:
        raise ValueError(
            "Give both --source and --target, or neither of them nor --given to test every pair."
        )
    if one_pair and {"level", "correction"} & options.keys():
        raise ValueError(
            "--level and --correction are for testing every pair; leave out --source and --target."
        )
    with_effects = options.pop("effects", False) or "confidence" in options
    data = _read(options)
    result: GrangerTest | GrangerTests
    if one_pair:
        result = dwgref.granger_test(data, **options)
        names = [", ".join(options[role]) for role in ("source", "target")]
        row = [*names, result.statistic, *result.df, result.pvalue]
        table = pd.DataFrame([row], columns=["source", "target", "statistic", "df_num", "df_denom", "pvalue"])
        about = {"null": result.null, "method": result.method}
    else:
        result = dwgref.granger_tests(data, **options)
        table, about = result.table, {"method": result.method}
    if with_effects:
        effects = result.effects.to_string(index=False, max_rows=_MOST_PRINTED, float_format="{:.4g}".format)
        output.show(form, f"{result}\n\n{printable(effects)}", "effects", result.effects, about, result.notes)
    else:
        output.show(form, str(result), "tests", table, about, result.notes)


def _subjects(options: dict[str, Any]) -> None:
    from dwgref.cli import output

    form, chosen, paired = options.pop("format"), options.pop("compare", []), options.pop("paired", None)
    study = dwgref.fit_subjects(_read_subjects(options, paired), **options)
    about = {"series": list(study.names), "subjects": list(study.networks)}
    if chosen or paired is not None or len(study.conditions) == 2:
        comparison = study.compare(*chosen, paired=paired)
        notes = study.notes + comparison.notes
        output.show(form, f"{study}\n\n{comparison}", "differences", comparison.table, about, notes)
    else:
        output.show(form, str(study), "tests", study.table, about, study.notes)


def _read_subjects(options: dict[str, Any], paired: bool | None) -> Any:
    """By the columns that name them, or else with a file for each."""
    from dwgref.analysis.subjects.recordings import with_further_trials

    first, second = options["files"], options.pop("versus", [])
    if "subject" in options and not second:
        columns = [options[name] for name in ("subject", "condition") if name in options]
        return _read(options, trial=with_further_trials(columns, options.get("trial")))
    if {"subject", "condition"} & options.keys():
        raise ValueError("--condition needs --subject, and neither goes with --versus.")
    if len({*first, *second}) < len(first) + len(second):
        raise ValueError("A file is given twice, and would count as two subjects.")
    if paired and len(first) != len(second):
        raise ValueError(
            f"--paired needs as many files after --versus as before, not {len(second)} and {len(first)}."
        )
    if len(first) == 1 and not second:
        return _read(options)
    labels = [(file, "first") for file in first] if second else first
    labels += [(subject, "versus") for subject in (first if paired else second)]
    tables = [_read(options | {"files": [file]}) for file in first + second]
    for name in ("files", *_READING):
        options.pop(name, None)
    return dict(zip(labels, tables))


def _read(options: dict[str, Any], **overrides: Any) -> Any:
    """The files' tables. The options that were for the reader are taken out of `options`."""
    reading = {name: options.pop(name) for name in _READING if name in options}
    return dwgref.read_table(options.pop("files"), keep=options.get("exog"), **reading | overrides)
