"""When a solver is told to stop, given certificates that follow a script."""

import pytest

from dwgref import Certificate
from dwgref.solvers import progress


@pytest.fixture
def follow(monkeypatch):
    """Runs until told to stop, and gives that iteration and the best. Each iterate is its own number."""

    def run(script, *, tol=1e-8, max_iter=10_000, check_every=1, history=False):
        monkeypatch.setattr(progress, "certify", lambda problem, lam, k, tol: script(k))
        watcher = progress.Progress(None, 0.0, tol, max_iter, check_every, history)
        last = next(k for k in range(1, 2 * max_iter) if watcher.done(k, k))
        return last, watcher.best

    return run


@pytest.mark.parametrize("history", [False, True])
@pytest.mark.parametrize(("check_every", "max_iter", "last"), [(1, 99, 8), (5, 99, 10), (5, 7, 7)])
def test_it_stops_at_the_first_check_within_tol_or_at_the_limit(follow, check_every, max_iter, last, history):
    options = {"check_every": check_every, "max_iter": max_iter, "history": history}
    assert follow(lambda k: Certificate(1 / k, 1 / k), tol=1 / 8, **options) == (last, last)


def test_the_best_is_the_latest_with_the_lowest_objective(follow):
    objectives = {1: 5, 2: 3, 3: 4, 4: 3, 5: 3.5}
    assert follow(lambda k: Certificate(objectives[k], 1), max_iter=5) == (5, 4)


def test_an_iterate_within_tol_is_kept_whatever_its_objective(follow):
    assert follow(lambda k: Certificate(k, 1 / k), tol=1 / 3) == (3, 3)


def test_only_rounding_error_makes_it_give_up(follow):
    assert follow(lambda k: Certificate(1, 0.5), max_iter=999)[0] == 999


def test_it_waits_as_long_again_as_the_last_halving_took_and_a_little_more(follow):
    def script(k):
        return Certificate(1, 1 if k < 30 else 0.5 if k < 60 else 0.26, "rounding")

    assert follow(script)[0] == 2 * 30 + progress._PATIENCE + 1
