"""The layers, and the examples in the docstrings and the README."""

import ast
import doctest
import importlib
import pkgutil
import re
import subprocess
import sys
from pathlib import Path

import pytest

import dwgref
from tests.support import python

ROOT = Path(__file__).parents[1]
MODULES = [module.name for module in pkgutil.walk_packages(dwgref.__path__, "dwgref.")]


def test_imports_point_down():
    """The contracts are in pyproject.toml."""
    check = "import sys; from importlinter import cli; sys.exit(cli.lint_imports(no_cache=True))"
    done = subprocess.run([sys.executable, "-c", check], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_oracle_shares_no_arithmetic_with_the_solvers():
    """It may ask a problem for its data alone."""
    for path in (ROOT / "dwgref/reference").glob("*.py"):
        used = {
            node.attr
            for node in ast.walk(ast.parse(path.read_text("utf-8")))
            if isinstance(node, ast.Attribute)
        }
        assert not used & {
            "design",
            "moments",
            "penalties",
            "lambda_max",
            "at",
            "group_norm",
            "prox",
            "threshold",
        }


def test_every_name_in_the_reference_exists():
    names = re.findall(r"\.\. auto\w+:: ([\w.]+)", (ROOT / "docs/reference/api.md").read_text("utf-8"))
    assert len([pkgutil.resolve_name(name) for name in names]) > 40


def test_docstring_examples():
    modules = [importlib.import_module(name) for name in MODULES if name != "dwgref.__main__"]
    failed, tried = map(sum, zip(*(doctest.testmod(module) for module in modules)))
    assert (failed, tried > 30) == (0, True)


@pytest.mark.usefixtures("close_figures")
def test_readme_example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = (ROOT / "README.md").read_text("utf-8").replace("```", "")
    test = doctest.DocTestParser().get_doctest(text, {}, "README.md", None, 0)
    failed, tried = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(test)
    assert (failed, tried > 4) == (0, True)


@pytest.fixture
def close_figures():
    yield
    importlib.import_module("matplotlib.pyplot").close("all")


def test_import_is_light_and_a_fit_loads_only_what_it_uses():
    python("""
        import sys, dwgref
        heavy = {"numpy", "pandas", "scipy", "numba", "cvxpy", "statsmodels", "matplotlib"}
        assert not heavy & sys.modules.keys()
        dwgref.fit(dwgref.VARProcess([[0.5, 0], [0.5, 0]]).simulate(99, seed=0)).summary()
        assert not {"cvxpy", "statsmodels", "matplotlib"} & sys.modules.keys()
    """)
