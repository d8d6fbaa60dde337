"""The manual's table of chapter 3 names real functions and real tests."""

import pkgutil
import re
from pathlib import Path

TABLE = Path(__file__).parents[1] / "docs/theory/propositions.md"


def test_every_proposition_has_a_real_function_and_test():
    rows = [
        line.strip("| ").split(" | ")
        for line in TABLE.read_text("utf-8").splitlines()
        if "<verification." in line
    ]
    assert {f"Prop. 3.{k}" for k in range(1, 16)} <= {row[0] for row in rows}
    for statement, _, functions, test, verdict in rows:
        names = re.findall(r"(?:dwgref|verification)[\w.]+", functions + test)
        assert len(names) >= 2, statement
        assert all(callable(pkgutil.resolve_name(name)) for name in names), statement
        assert "test_corrections" in test or not verdict.startswith("false"), statement
