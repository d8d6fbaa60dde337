"""The catalogue on the solver that --solver names, or else on the example."""

import pytest

from verification.conformance.catalogue import CATALOGUE
from verification.conformance.checks import judge


@pytest.mark.parametrize("name", CATALOGUE)
def test_solver_conforms(name, claim, record_property):
    """The objective, optimality conditions, support and coefficients are each as good as claimed."""
    case, (solver, accuracy, unsupported) = CATALOGUE[name], claim
    record_property("problem", name)
    record_property("position", list(CATALOGUE).index(name))
    if lacking := ", ".join(sorted(case.features & unsupported)):
        record_property("detail", f"({lacking})")
        pytest.skip(f"declared unsupported: {lacking}")
    record_property("detail", "(it raised an exception)")
    verdict = judge(solver, case, accuracy)
    record_property("detail", "" if verdict.passed else f"({', '.join(verdict.failures)})")
    for fact in ("gap", "distance", "cause"):
        record_property(fact, getattr(verdict, fact))
    if not verdict.passed:
        pytest.fail(str(verdict), pytrace=False)
