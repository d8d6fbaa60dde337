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
        status = {"demo": _demo, "fit": _fit, "placebo": _placebo, "test": _test, "verify": verify}[name](
            options
        )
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

    form, out, overwrite = options.pop("format"), options.pop("out", None), options.pop("overwrite", False)
    if out is not None:
        output.check_folder(Path(out), overwrite)  # before the fit, which may be long
    network = dwgref.fit(_read(options) if data is None else data, **_with_penalty(options))
    if out is not None:
        output.write_result(network, Path(out), overwrite)
    about = {"series": list(network.names), "order": network.order, "terms": network.terms}
    about |= {"adjustments": network.adjustments}
    about |= {"select": network.selection.rule, "gap": network.selection.gap, "stable": _stability(network)}
    output.show(form, network.summary(), "edges", network.edges, about, network.notes)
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
        row = [
            ", ".join(options["source"]),
            ", ".join(options["target"]),
            result.statistic,
            *result.df,
            result.pvalue,
        ]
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


def _read(options: dict[str, Any]) -> Any:
    """The files' tables. The options that were for the reader are taken out of `options`."""
    reading = {name: options.pop(name) for name in _READING if name in options}
    return dwgref.read_table(options.pop("files"), keep=options.get("exog"), **reading)
