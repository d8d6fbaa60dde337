"""The options that point the suite at someone's solver, and the table that ends such a run."""

import pkgutil
import sys
from collections import Counter

import pytest

from verification.conformance.catalogue import FEATURES
from verification.conformance.checks import DEFAULT_ACCURACY, FINEST_ACCURACY
from verification.conformance.example import fista

_SOLVER = pytest.StashKey()


def pytest_addoption(parser):
    add = parser.getgroup("dwgref", "validating a DWGLASSO solver").addoption
    add(
        "--solver",
        metavar="MODULE:FUNCTION",
        help="run only the catalogue, on function(problem, lam) -> coefs",
    )
    add(
        "--accuracy",
        type=float,
        default=DEFAULT_ACCURACY,
        help="the relative error in the objective that it claims",
    )
    add("--unsupported", default="", metavar="A,B", help=f"features to skip, among {', '.join(FEATURES)}")


def _unsupported(config):
    return {word.strip() for word in config.getoption("--unsupported").split(",")} - {""}


def pytest_configure(config):
    if not (name := config.getoption("--solver", None)):
        return
    if unknown := _unsupported(config) - FEATURES.keys():
        raise pytest.UsageError(
            f"--unsupported takes {', '.join(FEATURES)}, not {', '.join(sorted(unknown))}."
        )
    if not FINEST_ACCURACY <= config.getoption("--accuracy") <= 1e-2:
        raise pytest.UsageError(f"--accuracy must be from {FINEST_ACCURACY:g} to 0.01.")
    sys.path.append(str(config.invocation_params.dir))
    try:
        config.stash[_SOLVER] = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise pytest.UsageError(f"--solver {name} cannot be loaded: {error}. Is it on PYTHONPATH?") from error
    if not callable(config.stash[_SOLVER]):
        raise pytest.UsageError(f"--solver {name} is not a function. Write it as MODULE:FUNCTION.")


def pytest_ignore_collect(collection_path, config):
    elsewhere = collection_path.name.startswith("test_") and collection_path.name != "test_your_solver.py"
    return True if elsewhere and _SOLVER in config.stash else None


@pytest.fixture
def claim(pytestconfig):
    """The solver on trial, the accuracy that it claims, and the features that it does not."""
    solver = pytestconfig.stash.get(_SOLVER, fista)
    return solver, pytestconfig.getoption("--accuracy", DEFAULT_ACCURACY), _unsupported(pytestconfig)


def _verdicts(reporter):
    reports = [report for kind in ("passed", "failed", "skipped") for report in reporter.stats.get(kind, [])]
    rows = [
        dict(report.user_properties) | {"outcome": report.outcome}
        for report in reports
        if report.when == "call"
    ]
    return sorted((row for row in rows if "problem" in row), key=lambda row: row["position"])


def pytest_sessionfinish(session, exitstatus):
    """A solver that skipped everything has not passed."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if _SOLVER in session.config.stash and exitstatus == 0 and reporter and not reporter.stats.get("passed"):
        session.exitstatus = pytest.ExitCode.NO_TESTS_COLLECTED


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_terminal_summary(terminalreporter, config):
    yield  # so that the table comes after pytest's own list of failures
    if _SOLVER not in config.stash or not (rows := _verdicts(terminalreporter)):
        return
    write, accuracy = terminalreporter.write_line, config.getoption("--accuracy")
    terminalreporter.section(f"{config.getoption('--solver')} at an accuracy of {accuracy:g}")
    write(f"{'problem':26}{'gap':>9}{'distance from CVXPY':>21}  verdict")
    for row in rows:
        gap, distance = (f"{row[key]:.1e}" if row.get(key, -1) >= 0 else "-" for key in ("gap", "distance"))
        verdict = {"passed": "passed", "skipped": "skipped", "failed": "FAILED"}[row["outcome"]]
        write(f"{row['problem']:26}{gap:>9}{distance:>21}  {verdict} {row.get('detail', '')}".rstrip())
    for cause, count in Counter(row["cause"] for row in rows if row.get("cause")).most_common(3):
        write(f"Likely cause, on {count} of them: {cause}.")
    count = Counter(row["outcome"] for row in rows)
    outcome = "REJECTED" if count["failed"] else "ACCEPTED" if count["passed"] else "NOT TESTED"
    write(
        f"{outcome}: {count['passed']} passed, {count['failed']} failed, {count['skipped']} skipped.",
        bold=True,
    )
