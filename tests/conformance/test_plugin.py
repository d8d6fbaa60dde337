"""The pytest plugin, and `pytest verification/ --solver`, which is built on it."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

VERIFICATION = Path(__file__).parents[2] / "verification"
SOLVERS = """
from dwgref.conformance.example import fista, path

def zeros(problem, lam):
    return 0 * fista(problem, lam)

def too_large(problem, lam):
    return fista(problem, 1.02 * lam)
"""


def run_pytest(folder, *words):
    (folder / "mine.py").write_text(SOLVERS)
    environment = {name: value for name, value in os.environ.items() if name != "PYTEST_ADDOPTS"}
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", *map(str, words)]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=500)
    return done.returncode, done.stdout + done.stderr


def test_an_authors_own_tests_need_only_the_fixture(tmp_path):
    (tmp_path / "test_mine.py").write_text(
        "import pytest, mine\n"
        "@pytest.mark.parametrize('solver', [mine.fista, 'mine:too_large'])\n"
        "def test_one(solver, dwgref_verify): dwgref_verify(solver)\n"
        "@pytest.mark.dwgref(mode='path', accuracy=1e-7)\n"
        "def test_path(dwgref_verify): dwgref_verify(mine.path)\n"
    )
    status, said = run_pytest(tmp_path, "--strict-markers", "-k", "well-conditioned or unsorted-path")
    assert status == 1, said
    assert "1 failed, 3 passed" in said
    for words in ("PARTIAL: 1 passed", "factor of 1.02", "REJECTED: 0 passed, 1 failed", "PARTIAL: 2 passed"):
        assert words in said


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        (["mine:zeros", "-k", "far-above"], 5, ["PARTIAL: 1 passed", "no verdict"]),
        (
            ["mine:too_large", "-k", "well-conditioned"],
            1,
            ["FAILED (objective)", "factor of 1.02", "REJECTED"],
        ),
        ([""], 4, ["cannot be loaded"]),
        (["mine:absent"], 4, ["cannot be loaded"]),
        pytest.param(
            ["mine:fista", "--unsupported", "elastic-net,large"],
            0,
            ["skipped (elastic-net)", "ACCEPTED", "Declared unsupported: elastic-net, large."],
            marks=pytest.mark.slow,
        ),
    ],
)
def test_solver_option(tmp_path, options, status, words):
    """From another folder, --solver loads a module there, and only a whole run can be accepted."""
    returned, said = run_pytest(tmp_path, VERIFICATION, "--solver", *options)
    assert returned == status, said
    assert all(word in said for word in words), said
    assert ("ACCEPTED" in said) == (status == 0)


def test_the_plugin_costs_other_projects_nothing():
    check = "import sys, dwgref.conformance.plugin; assert 'numpy' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
