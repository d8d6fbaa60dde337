"""Run the tests on each mutant of the mathematical core. It needs fork, and the repository's root as the
working directory. It fails if a mutant survives that survivors.toml does not explain.
"""

import argparse
import gc
import json
import multiprocessing
import signal
import sys
import time
import tomllib
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

from benchmarks.mutation.mutants import Mutant, mutants_of

SOURCES = {
    "convex": sorted(Path("dwgref/convex").glob("[a-z]*.py")),
    "problem": sorted(Path("dwgref/problem").glob("[a-z]*.py")),
    "solvers": [
        Path(f"dwgref/solvers/{name}.py") for name in ("admm", "proximal", "subgradient", "progress")
    ],
}
TESTS = [
    *(f"tests/{part}" for part in ("convex", "design", "penalties", "problem", "solvers")),
    "tests/runtime/test_memory.py::test_a_job_too_large_is_refused_with_its_size",
    "tests/series/test_door.py::test_all_three_doors_prepare_alike",
    "tests/series/test_door.py::test_a_problem_keeps_every_value_unless_asked",
    *(f"verification/test_{name}.py" for name in ("certificate", "dual_points", "formulations", "iterates")),
    *(f"verification/test_{name}.py" for name in ("norms", "problem", "prox")),
]
_SOLVED_EXAMPLES = {"EXAMPLES", "Example"}  # tests of these are left out: each fork would solve them again
_EXAMPLES = 5  # of each property test, since a survivor has to sit through them all
_SLOWDOWN, _GRACE = 10, 3.0  # a test may take this many times its usual processor time, and these seconds
_RECORD = Path("benchmarks/output/mutation.json")
_SURVIVED, _TIMED_OUT = "survived", "timed out"


@dataclass(frozen=True, eq=False)
class Test:
    """A test, with the time that it takes and the lines of each source that it runs."""

    item: pytest.Item
    seconds: float
    lines: dict[str, set[int]]


@dataclass
class Mutation:
    """A pytest plugin that takes over once the tests are collected.

    `verdicts` holds, for each mutant's name, the test that killed it or what happened instead.
    """

    mutants: list[Mutant]
    verdicts: dict[str, str]

    def pytest_sessionstart(self) -> None:
        from hypothesis import Phase, settings

        phases = [Phase.explicit, Phase.generate]
        settings.register_profile("mutation", settings(), max_examples=_EXAMPLES, phases=phases)
        settings.load_profile("mutation")

    def pytest_report_teststatus(self) -> tuple[str, str, str]:
        return "", "", ""  # no row of dots for each mutant

    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        if session.testsfailed:
            raise session.Interrupted("the tests could not be collected")
        items = [item for item in session.items if not _uses_solved_examples(item)]
        _warm_up()
        gc.freeze()  # or each fork would copy the whole heap by collecting it
        measured = _forked(lambda: [_measure(item) for item in items])
        tests = [Test(item, *measures) for item, measures in zip(items, measured)]
        kills = Counter[tuple[Any, str]]()
        for mutant in self.mutants:
            verdict = _forked(_first_failure, mutant, self._likeliest_first(mutant, tests, kills))
            self.verdicts[mutant.name] = verdict
            kills.update([(mutant.path, verdict), ((mutant.path, mutant.lines), verdict)])
            _RECORD.write_text(json.dumps(self.verdicts, indent=0), "utf-8")
        return True

    def _likeliest_first(self, mutant: Mutant, tests: list[Test], kills: Counter[Any]) -> list[Test]:
        """Its killer in the last run, those of its statement, and then the most kills for their time."""

        def promise(test: Test) -> tuple[bool, bool, float]:
            name = test.item.nodeid
            killed_it = name == self.verdicts.get(mutant.name)
            killed_nearby = kills[(mutant.path, mutant.lines), name] > 0
            return killed_it, killed_nearby, (1 + kills[mutant.path, name]) / test.seconds

        reaching = [test for test in tests if test.lines[mutant.path].intersection(mutant.lines)]
        return sorted(reaching, key=promise, reverse=True)


def _uses_solved_examples(item: Any) -> bool:
    function = item.obj.hypothesis.inner_test if hasattr(item.obj, "hypothesis") else item.obj
    return bool(_SOLVED_EXAMPLES.intersection(function.__code__.co_names))


def _warm_up() -> None:
    """Load the kernels, CVXPY and Hypothesis once, and not in every fork."""
    from hypothesis import given, strategies

    import dwgref

    assert Path(dwgref.__file__).parent.samefile("dwgref"), "another copy of dwgref was imported"
    for solver in ("coordinate", "admm", "subgradient", "cvxpy"):
        dwgref.solve(dwgref.Problem.from_series([1.0, 2.0, 1.0, 3.0], 1), 0.1, solver, tol=1e-3)
    given(strategies.integers())(lambda number: None)()


def _passes(item: pytest.Item) -> bool:
    item.ihook.pytest_runtest_protocol(item=item, nextitem=None)
    return not item.session.testsfailed


def _measure(item: pytest.Item) -> tuple[float, dict[str, set[int]]]:
    lines: dict[str, set[int]] = {str(path): set() for paths in SOURCES.values() for path in paths}
    by_file = {str(Path(path).resolve()): reached for path, reached in lines.items()}

    def trace(frame: Any, event: str, argument: Any) -> Any:
        if frame.f_code.co_filename not in by_file:
            return None
        by_file[frame.f_code.co_filename].add(frame.f_lineno)
        return trace

    started = time.process_time()
    sys.settrace(trace)
    passed = _passes(item)
    sys.settrace(None)
    assert passed, f"{item.nodeid} fails without any mutant"
    return time.process_time() - started, lines


def _first_failure(mutant: Mutant, tests: list[Test]) -> str:
    mutant.install()
    for test in tests:
        signal.setitimer(signal.ITIMER_PROF, _SLOWDOWN * test.seconds + _GRACE)
        if not _passes(test.item):
            return test.item.nodeid
    return _SURVIVED


def _forked(function: Callable[..., Any], *arguments: Any) -> Any:
    """What `function` returns in a copy of this process. A fault in the run itself is never a kill."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=lambda: sender.send(function(*arguments)))
    child.start()
    sender.close()
    try:
        return receiver.recv()
    except EOFError:
        child.join()
        if child.exitcode == -signal.SIGPROF:
            return _TIMED_OUT
        raise RuntimeError(f"A fork ended with code {child.exitcode}.") from None
    finally:
        child.join()


def _explanations() -> Iterator[tuple[str, str]]:
    """Each known survivor's name, and its kind."""
    listed = tomllib.loads(Path(__file__).with_name("survivors.toml").read_text("utf-8"))
    for kind, groups in listed.items():
        for group in groups:
            yield from ((name, kind) for name in group["mutants"].strip().splitlines())


def _report(parts: dict[str, list[Mutant]], verdicts: dict[str, str]) -> bool:
    """Print the counts, and say whether the survivors are all explained."""
    kinds, explained = dict(_explanations()), True
    for part, mutants in parts.items():
        counts = Counter[str]()
        for mutant in mutants:
            verdict = verdicts[mutant.name]
            if verdict == _SURVIVED:
                outcome = kinds.get(mutant.name, "unexplained")
            else:
                outcome = _TIMED_OUT if verdict == _TIMED_OUT else "killed"
            counts[outcome] += 1
            if outcome == "unexplained":
                print(f"Survived in {mutant.path}:{mutant.node.lineno}: {mutant.name}")
                explained = False
        print(
            f"{part}: {len(mutants)} mutants;", ", ".join(f"{n} {kind}" for kind, n in counts.most_common())
        )
    return explained


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", nargs="?", default="", help="only the mutants whose names hold this")
    parser.add_argument("--survivors", action="store_true", help="keep the kills of the last run")
    given = parser.parse_args()

    parts = {
        part: [mutant for path in paths for mutant in mutants_of(str(path)) if given.text in mutant.name]
        for part, paths in SOURCES.items()
    }
    _RECORD.parent.mkdir(exist_ok=True)
    verdicts = json.loads(_RECORD.read_text("utf-8")) if _RECORD.exists() else {}
    chosen = [mutant for mutants in parts.values() for mutant in mutants]
    if given.survivors:
        chosen = [mutant for mutant in chosen if verdicts.get(mutant.name, _SURVIVED) == _SURVIVED]
    quick_tests = "not test_fit_"  # a whole fit is too slow to repeat for each survivor
    options = ["-qq", "--tb=no", "--capture=no", "-p", "no:cacheprovider", "-k", quick_tests]
    if status := pytest.main([*options, *TESTS], plugins=[Mutation(chosen, verdicts)]):
        return status
    return 0 if _report(parts, verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
