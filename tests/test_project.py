"""The layers, and the examples in the docstrings and the README."""

import ast
import doctest
import importlib
import pkgutil
from pathlib import Path

import pytest

import dwgref

ROOT = Path(__file__).parents[1]
# From the bottom up. A module may import its own folder and the layers before its own.
LAYERS = [
    {"runtime"},
    {"tables", "convex", "graphs"},
    {"series", "process"},
    {"problem"},
    {"reference"},
    {"solvers"},
    {"selection", "classical"},
    {"analysis", "baselines"},
    {"plots", "datasets"},
    {"cli"},
    {"__main__"},
]
MODULES = [module.name for module in pkgutil.walk_packages(dwgref.__path__, "dwgref.")]


def imported_parts(name):
    tree = ast.parse(Path(importlib.util.find_spec(name).origin).read_text("utf-8"))
    names = [node.module for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
    names += [alias.name for node in ast.walk(tree) if isinstance(node, ast.Import) for alias in node.names]
    return {name.split(".")[1] for name in names if name.startswith("dwgref.")}


def test_imports_point_down():
    height = {part: k for k, layer in enumerate(LAYERS) for part in layer}
    for name in MODULES:
        own = name.split(".")[1]
        assert all(height[part] < height[own] for part in imported_parts(name) - {own}), name


def test_the_oracle_shares_no_arithmetic_with_the_solvers():
    source = (ROOT / "dwgref/reference/formulations.py").read_text("utf-8")
    assert imported_parts("dwgref.reference.formulations") == {"problem", "runtime"}
    assert not any(word in source for word in (".moments", ".penalties", "certify"))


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
