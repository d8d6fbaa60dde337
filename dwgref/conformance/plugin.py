"""The pytest plugin: a test that takes the fixture ``dwgref_verify`` runs once for each problem.

pytest loads it wherever dwgref is installed, so it adds no option, and imports the rest only when it is used.
"""

from collections import defaultdict
from collections.abc import Callable, Generator, Iterator
from dataclasses import astuple, dataclass
from typing import TYPE_CHECKING, Any

import pytest

from dwgref.conformance.options import DEFAULT_ACCURACY, DEFAULT_TIMEOUT

if TYPE_CHECKING:
    from dwgref.conformance.catalogue import Catalogue
    from dwgref.conformance.report import Report
    from dwgref.conformance.run import Trial

_FIXTURE = "dwgref_verify"


@dataclass(frozen=True)
class _Claim:
    """The arguments of the marker."""

    accuracy: float = DEFAULT_ACCURACY
    unsupported: Any = ()
    mode: str = "single"
    seed: int = 0
    fresh: int = 0
    harsh: bool = False
    timeout: float = DEFAULT_TIMEOUT
    table: bool = False
    penalty: str = "dwglasso"


def pytest_configure(config: pytest.Config) -> None:
    usage = f"dwgref({', '.join(_Claim.__annotations__)}): what the solver given to {_FIXTURE} claims"
    config.addinivalue_line("markers", usage)


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if _FIXTURE not in metafunc.fixturenames:
        return
    from dwgref.conformance.catalogue import Catalogue

    marker = metafunc.definition.get_closest_marker("dwgref")
    claim = _Claim(*marker.args, **marker.kwargs) if marker else _Claim()
    catalogue = Catalogue(claim.mode, claim.unsupported, claim.seed, claim.fresh, claim.harsh, claim.penalty)
    problems = [pytest.param((claim, catalogue, name), id=f"({name})") for name in catalogue]
    metafunc.parametrize(_FIXTURE, problems, indirect=True)


@pytest.fixture(scope="session")
def _dwgref_trials() -> Iterator[dict[Any, "Trial"]]:
    """The named solvers' processes, which serve one test after another."""
    trials: dict[Any, Trial] = {}
    yield trials
    for trial in trials.values():
        trial.close()


@pytest.fixture
def dwgref_verify(
    request: pytest.FixtureRequest, _dwgref_trials: dict[Any, "Trial"]
) -> Callable[[Any], None]:
    """A function that runs a solver on this test's problem, and fails the test if the answer is wrong."""
    from dwgref.conformance.result import Result
    from dwgref.conformance.run import Trial

    claim: _Claim
    catalogue: Catalogue
    claim, catalogue, name = request.param

    def verify(solver: Any) -> None:
        case, trial = catalogue[name], Trial.of(solver, claim.accuracy, claim.timeout)
        if isinstance(solver, str):
            trial = _dwgref_trials.setdefault((solver, claim.accuracy, claim.timeout), trial)
        trial.runner.start()
        result = Result.skipped(case, catalogue.terms.unsupported) or Result.of(case, trial.attempt(case))
        run = {"solver": trial.runner.label, "accuracy": trial.accuracy, "table": claim.table}
        run |= {"catalogue": astuple(catalogue.terms)}
        request.node.user_properties.append((_FIXTURE, {"run": run, "result": result.as_dict()}))
        if result.outcome == "skipped":
            pytest.skip(f"declared unsupported: {result.reason}")
        if result.outcome == "failed":
            pytest.fail(f"{result.description}\n{result.verdict}", pytrace=False)

    return verify


def reports(reporter: Any) -> list[tuple["Report", bool]]:
    """A report for each test and solver, and whether its table was asked for.

    They are made from what the tests recorded, which also comes back from pytest-xdist's workers.
    """
    recorded = defaultdict(list)
    for outcome in (outcome for outcomes in reporter.stats.values() for outcome in outcomes):
        properties = outcome.user_properties if getattr(outcome, "when", None) == "call" else []
        for record in (record for key, record in properties if key == _FIXTURE):
            test = outcome.nodeid.replace(f"({record['result']['problem']})", "")
            recorded[test, repr(record["run"])].append(record)
    return [(_report(records), records[0]["run"]["table"]) for records in recorded.values()]


def _report(records: list[dict[str, Any]]) -> "Report":
    from dwgref.conformance.catalogue import Catalogue
    from dwgref.conformance.report import Report
    from dwgref.conformance.result import Result

    run = records[0]["run"]
    catalogue = Catalogue(*run["catalogue"])
    results = {name: Result(name, "not run", reason="left out by pytest") for name in catalogue}
    results |= {record["result"]["problem"]: Result.from_dict(record["result"]) for record in records}
    return Report(run["solver"], run["accuracy"], catalogue.terms, list(results.values()))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_terminal_summary(terminalreporter: Any, config: pytest.Config) -> Generator[None, None, None]:
    yield  # so that the verdict comes after pytest's own list of failures
    for report, table in reports(terminalreporter):
        terminalreporter.section("dwgref")
        terminalreporter.write_line(report.summary(table or config.get_verbosity() > 0))
