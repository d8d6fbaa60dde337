"""The options that point the suite at someone's solver. The rest is dwgref's own pytest plugin."""

import pytest

from dwgref.conformance import Catalogue, plugin
from dwgref.conformance.options import DEFAULT_ACCURACY, DEFAULT_TIMEOUT, FEATURES, MODES
from dwgref.conformance.run import Trial
from dwgref.penalties.names import PENALTIES

PARTIAL = pytest.ExitCode.NO_TESTS_COLLECTED


def pytest_addoption(parser):
    add = parser.getgroup("dwgref", "validating a DWGLASSO solver").addoption
    add(
        "--solver",
        metavar="MODULE:FUNCTION",
        help="run only the catalogue, on function(problem, lam) -> coefs",
    )
    add("--accuracy", type=float, default=DEFAULT_ACCURACY, help="the relative error that it claims")
    add(
        "--unsupported",
        action="append",
        default=[],
        metavar="A,B",
        help=f"features that it lacks: {', '.join(FEATURES)}",
    )
    add("--penalty", choices=list(PENALTIES), default="dwglasso", help="the penalty that it solves")
    add("--mode", choices=MODES, default="single", help="whether it takes a lambda, a path, or a start too")


def pytest_configure(config):
    """A solver that cannot be loaded is one error, and not one for each problem."""
    if (solver := config.getoption("--solver", None)) is None:
        return
    try:
        Catalogue(unsupported=config.getoption("--unsupported"))
        trial = Trial.of(solver, config.getoption("--accuracy"), DEFAULT_TIMEOUT)
        trial.runner.start()
        trial.close()
    except ValueError as error:
        raise pytest.UsageError(str(error)) from None


def pytest_ignore_collect(collection_path, config):
    elsewhere = collection_path.name.startswith("test_") and collection_path.name != "test_your_solver.py"
    return True if elsewhere and config.getoption("--solver", None) else None


@pytest.hookimpl(tryfirst=True)
def pytest_generate_tests(metafunc):
    """The options become the plugin's marker. With no solver to try, the example is a slow check."""
    if "your_solver" not in metafunc.fixturenames:
        return
    config = metafunc.config
    if solver := config.getoption("--solver", None):
        claim = {
            name: config.getoption(f"--{name}") for name in ("accuracy", "unsupported", "mode", "penalty")
        }
        metafunc.definition.add_marker(pytest.mark.dwgref(**claim, table=True))
    else:
        solver = pytest.param("dwgref.conformance.example:fista", marks=pytest.mark.slow)
    metafunc.parametrize("your_solver", [solver], ids=["solver"])


def pytest_sessionfinish(session, exitstatus):
    """With --solver, a status of 0 means that it was accepted."""
    if session.config.getoption("--solver", None) and exitstatus == 0:
        reports = plugin.reports(session.config.pluginmanager.get_plugin("terminalreporter"))
        if not session.config.option.collectonly and not any(report.accepted for report, _ in reports):
            session.exitstatus = PARTIAL


@pytest.fixture(scope="session")
def catalogue():
    """The default cases, drawn once."""
    return list(Catalogue().values())
