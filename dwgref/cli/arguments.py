"""The command line's grammar. Each option has the name of the Python argument that it sets."""

import argparse
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from dwgref import __version__
from dwgref.conformance.options import FEATURES

# Options that were not given stay absent, so that the Python defaults are the only ones.
_QUIET: dict[str, Any] = {"argument_default": argparse.SUPPRESS, "allow_abbrev": False}


class _Several(argparse.Action):
    """An option that takes words up to the next one. `parse` converts them, once it has found the files."""

    def __init__(self, convert: Callable[[str], Any] = str, nargs: str = "+", **options: Any) -> None:
        super().__init__(nargs=nargs, **options)
        self.convert = convert

    def __call__(
        self, parser: Any, namespace: argparse.Namespace, words: Any, flag: str | None = None
    ) -> None:
        vars(namespace).pop(self.dest, None)  # an earlier --no-time gives way to --time
        vars(namespace).setdefault("runs", []).append((self, words))


def parse(argv: Sequence[str] | None) -> dict[str, Any]:
    """The options that were given.

    In ``--transform diff x.csv`` the option takes both words. So if no FILE stands by itself, the files
    are those at the end of such an option's words.
    """
    top = parser()
    options = vars(top.parse_args(argv))
    runs: list[tuple[_Several, list[str]]] = options.pop("runs", [])
    if options["command"] not in ("demo", "verify") and "files" not in options:
        options["files"] = [
            file for action, words in runs for file in _take_files(words, action.nargs == "+")
        ]
        if not options["files"]:
            taken = [words[-1] for action, words in runs if len(words) > (action.nargs == "+")]
            top.error("a FILE is required" + (f", and there is no file {taken[-1]!r}" if taken else ""))
    for action, words in runs:
        if options.get(action.dest) is False:
            continue
        try:
            options[action.dest] = [*options.get(action.dest, []), *map(action.convert, words)]
        except ValueError:
            top.error(f"{action.option_strings[0]} takes numbers, not {' '.join(words)!r}")
    return options


def _take_files(words: list[str], keep_one: bool) -> list[str]:
    files: list[str] = []
    while len(words) > keep_one and _is_file(words[-1]):
        files.insert(0, words.pop())
    return files


def _is_file(word: str) -> bool:
    return word == "-" or (os.access(word, os.F_OK) and not Path(word).is_dir())  # a pipe counts


def parser() -> argparse.ArgumentParser:
    """The parser of ``dwgref``."""
    top = argparse.ArgumentParser("dwgref", description="Learn which time series drives which.")
    top.add_argument("--version", action="version", version=f"dwgref {__version__}")
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, purpose: str) -> argparse.ArgumentParser:
        made = commands.add_parser(
            name, help=purpose, description=f"{purpose[0].upper()}{purpose[1:]}.", **_QUIET
        )
        made.add_argument(
            "--format", choices=["text", "csv", "json"], default="text", help="what goes to standard output"
        )
        return made

    _output(
        command("demo", "fit US macroeconomic growth rates, with no download"),
        " (default: a new temporary folder)",
    )
    fit = command("fit", "fit a Granger network to the series in a file")
    _output(fit)
    fit.add_argument(
        "--within-step",
        action="store_true",
        help="add the undirected graph within a step; CSV and JSON hold only that",
    )
    _model(fit)
    _selection(fit)
    _data(fit)
    placebo = command("placebo", "count the edges that remain with the series shifted against each other")
    _placebo(placebo)
    _model(placebo)
    _selection(placebo)
    _data(placebo)
    test = command("test", "make least-squares Granger tests, of every pair unless one is named")
    _model(test)
    _tests(test)
    _data(test)
    subjects = command(
        "subjects", "find the edges that hold across subjects, or that differ between two sets"
    )
    _subjects(subjects)
    _model(subjects)
    _data(subjects)
    _verify(command("verify", "check a solver against problems whose minimisers are known"))
    return top


def _output(command: argparse.ArgumentParser, default: str = "") -> None:
    command.add_argument(
        "--out", metavar="DIR", help=f"write the edges, GraphML, picture, summary and saved network{default}"
    )
    command.add_argument("--overwrite", action="store_true", help="replace a result that DIR already holds")


def _placebo(command: argparse.ArgumentParser) -> None:
    command.add_argument("--repeats", type=int, metavar="N", help="how many shifted fits (default: 5)")
    command.add_argument("--seed", type=int, metavar="N", help="for drawing the shifts (default: 0)")


def _model(command: argparse.ArgumentParser) -> None:
    add = command.add_argument_group("model").add_argument
    add("--order", type=int, metavar="P", help="the number of lags (default: chosen)")
    add("--terms", convert=_term, metavar="TERM", action=_Several,
        help="auto, none, trend, quadratic, daily, weekly, yearly, levels, slopes, response, "
        "or a period in steps")  # fmt: skip
    add("--exog", metavar="NAME", action=_Several, help="columns that enter every equation as regressors")
    add(
        "--transform",
        metavar="NAME",
        action=_Several,
        help="log, diff, logdiff or growth, applied to every column",
    )
    add("--fill", type=int, metavar="STEPS", help="carry values forward across gaps up to this long")
    add("--bridge", action=argparse.BooleanOptionalAction,
        help="whether a gap costs only its own equation (default: in a fit, not a test)")  # fmt: skip
    add("--keep-glitches", action="store_true", help="fit lone far-out values and codes such as -9999 too")


def _selection(command: argparse.ArgumentParser) -> None:
    add = command.add_argument_group("choosing the graph").add_argument
    add("--select", metavar="NAME", help="stepwise (default), bic, aic, ebic, cv, intensity or fixed")
    add("--penalty", metavar="NAME",
        help="dwglasso (default), hierarchical, joint, lasso or sparse-group")  # fmt: skip
    add("--periods", type=int, metavar="N", help="fit a joint graph to this many periods of each trial")
    add("--nonlinear", action="store_true", help="let sources act through curves and products too")
    add("--fdr", type=float, help="the share of false edges that the default rule aims at (default: 0.05)")
    add("--no-adjust", dest="adjust", action="store_false",
        help="turn off the default rule's adjustments, such as logs, steps and the lags of exog")  # fmt: skip
    add("--lam", type=float, help="a fixed lambda")
    add("--threshold", type=float, help="the edge intensity that an edge needs (default: by BIC)")
    add("--lams", convert=float, metavar="LAM", action=_Several, help="the lambdas to try")
    add("--l2-ratio", type=float, metavar="SHARE", help="the elastic net's ridge share (default: 0)")
    add("--max-order", type=int, metavar="P", help="the largest order to try")
    for name, known in ("require", "present"), ("forbid", "absent"):
        add(
            f"--{name}",
            nargs=2,
            action="append",
            metavar=("SOURCE", "TARGET"),
            help=f"an edge known to be {known}",
        )
    add("--tol", type=float, metavar="GAP", help="the relative duality gap to reach (default: 1e-9)")
    add("--n-jobs", type=int, metavar="N", help="threads (default: all cores)")


def _tests(command: argparse.ArgumentParser) -> None:
    add = command.add_argument_group("tests").add_argument
    add("--source", metavar="NAME", action=_Several, help="the series whose past is tested")
    add("--target", metavar="NAME", action=_Several, help="the series to predict")
    add(
        "--given",
        metavar="NAME",
        nargs="*",
        action=_Several,
        help="what to condition on (default: the rest; no names: nothing)",
    )
    add("--kind", help="f (default), wald or lr")
    add("--robust", action="store_true", help="allow for errors whose variance changes")
    add("--df", help="the F test's denominator: equation (default) or system")
    add("--augment", type=int, metavar="LAGS", help="untested further lags: 1 for random walks")
    add(
        "--double-selection", action="store_true", help="select the controls, for more coefficients than rows"
    )
    add("--effects", action="store_true", help="give the tested lags' coefficients and intervals")
    add("--confidence", type=float, metavar="LEVEL", help="of those intervals (default: 0.95)")
    add("--exog-lags", action="store_true", help="control for the lags of --exog too")
    add("--level", type=float, help="for every pair, the level of the corrected tests (default: 0.05)")
    add("--correction", help="for every pair: bh (default), bonferroni or none")


def _subjects(command: argparse.ArgumentParser) -> None:
    add = command.add_argument_group("subjects").add_argument
    add(
        "--subject",
        metavar="NAME",
        help="the column that names each row's subject (default: each file is one)",
    )
    add("--condition", metavar="NAME", help="the column that names its group or condition; two are compared")
    add("--compare", nargs=2, metavar=("FIRST", "SECOND"), help="which two conditions, if there are more")
    add(
        "--versus",
        nargs="+",
        metavar="FILE",
        help="a second set of subjects' files, to compare with the first",
    )
    add("--paired", action=argparse.BooleanOptionalAction,
        help="whether each subject is compared with itself; files pair up in the order given")  # fmt: skip
    add("--fdr", type=float, help="the share of false edges aimed at (default: 0.05)")
    add("--max-order", type=int, metavar="P", help="the largest order to try")
    add("--no-adjust", dest="adjust", action="store_false", help="turn off the default rule's adjustments")
    add("--n-jobs", type=int, metavar="N", help="threads (default: all cores)")


def _verify(command: argparse.ArgumentParser) -> None:
    command.epilog = (
        "The exit status is 0 if it is accepted, 1 if rejected, 2 on an error and 3 for a partial run."
    )
    add = command.add_mutually_exclusive_group(required=True).add_argument
    add("solver", nargs="?", default=None, metavar="MODULE:FUNCTION", help="a Python function(problem, lam)")
    add("--command", dest="program", metavar="LINE", help="a program that is given each problem's folder")
    add("--export", metavar="DIR", help="write the problems to a new folder, and run nothing")
    add("--answers", metavar="DIR", help="judge the answers that were added to exported problems")

    claim = command.add_argument_group("what it claims")
    claim.add_argument("--penalty", metavar="NAME",
        help="dwglasso (default), lasso, sparse-group, hierarchical, joint or low-rank")  # fmt: skip
    claim.add_argument("--accuracy", type=float, help="its relative error in the objective (default: 1e-6)")
    claim.add_argument(
        "--unsupported", action="append", metavar="A,B", help=f"features that it lacks: {', '.join(FEATURES)}"
    )
    add = claim.add_mutually_exclusive_group().add_argument
    add("--path", dest="mode", action="store_const", const="path", help="it takes (problem, lams)")
    add(
        "--warm-start",
        dest="mode",
        action="store_const",
        const="warm-start",
        help="it takes (problem, lam, start)",
    )

    add = command.add_argument_group("the run").add_argument
    add("--seed", type=int, metavar="N", help="draw other data and combinations (default: 0)")
    add("--fresh", type=int, metavar="N", help="add this many problems drawn at random")
    add("--harsh", action="store_true", help="add nearly singular problems, such as means of 1e6 sd")
    add("-k", "--only", action="append", metavar="TEXT", help="run only the problems whose names hold it")
    add(
        "--timeout",
        type=float,
        metavar="SECONDS",
        help="for a problem, and 5 times it for a large one (default: 60)",
    )
    add("--problems", metavar="DIR", help="use exported problems or a saved failure")
    add(
        "--out",
        metavar="DIR",
        help="a new folder for the report and the smallest failure (default: a temporary one)",
    )


def _data(command: argparse.ArgumentParser) -> None:
    files = command.add_argument(
        "files",
        nargs="+",
        metavar="FILE",
        help="CSV, TSV, Excel, Parquet, NumPy, Stata or MATLAB, or - for standard input; several are trials",
    )
    files.required = False  # `parse` may yet find them
    add = command.add_argument_group("reading the file").add_argument
    add("--columns", metavar="NAME", action=_Several, help="the series to use")
    add("--exclude", metavar="NAME", action=_Several, help="columns to leave out")
    add("--time", metavar="NAME", action=_Several, help="the columns that give the time (default: found)")
    add(
        "--no-time",
        dest="time",
        action="store_false",
        help="take the rows as evenly spaced, in the order given",
    )
    add("--trial", metavar="NAME", action=_Several, help="the columns that name each row's trial")
    add(
        "--no-trial",
        dest="trial",
        action="store_false",
        help="take no column for the trials, whatever its name",
    )
    add("--transpose", action=argparse.BooleanOptionalAction, help="whether each row is a series")
    add(
        "--pivot",
        metavar="NAME",
        action=_Several,
        help="in long format, the columns that name each row's series",
    )
    add(
        "--dayfirst",
        action=argparse.BooleanOptionalAction,
        help="whether 01/02/2024 is the first of February",
    )
    add(
        "--skip-rows", convert=int, metavar="LINE", action=_Several, help="lines to leave out, counted from 1"
    )
    add("--header", type=int, metavar="LINE", help="the line that names the columns, or 0 for none")
    add(
        "--delimiter",
        type=lambda text: text.replace(r"\t", "\t"),
        metavar="CHAR",
        help="what separates the cells",
    )
    add("--decimal", metavar="CHAR", help="the decimal mark")
    add("--encoding", help="for text that is not UTF-8, UTF-16 or Latin-1")
    add(
        "--sheet",
        metavar="NAME",
        help="the sheet of a workbook, the array of a .mat or .npz, or the file in a .zip",
    )
    add("--missing", metavar="VALUE", action=_Several, help="more values that mean missing, such as -9999")
    add("--transform-row", type=int, metavar="LINE", help="apply this line's codes, as in FRED-MD")
    add("--number-repeats", action="store_true", help="call the second column named x 'x (2)', and so on")


def _term(text: str) -> str | float:
    return float(text) if text.replace(".", "", 1).isdecimal() else text
