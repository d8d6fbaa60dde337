"""Data with a known graph, and ways to compare networks."""

import os
import subprocess
import sys
import textwrap
from itertools import product

import numpy as np
import pandas as pd
import pytest

from dwgref import VARProcess, granger_test

CHAIN = {("a", "b"), ("b", "c")}
RULES = [{}, *({"select": name} for name in ("bic", "aic", "ebic", "cv", "intensity")), {"lam": 0.15}]
ODD_NAMES = ["=1+1", "<b>x</b>", "$a_1$", r"_$\bad{$"]
STEPS, PHASES = np.arange(720)[:, None], np.random.default_rng(0).uniform(0, 2, 12)
posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and POSIX signals")


def chain(rows=400, seed=0, freq=None, start="2023-01-02"):
    """a -> b -> c, with d on its own."""
    coefs = np.diag([0.5, 0.3, 0.2, 0.4]) + np.diag([0.6, 0.6, 0], k=-1)
    data = VARProcess(coefs, names=list("abcd")).simulate(rows, seed=seed)
    return data.set_axis(pd.date_range(start, periods=rows, freq=freq, name="date")) if freq else data


def long_table():
    """Seven subjects in two sessions. In the task, d drives a too."""
    parts = []
    for number, (subject, session) in enumerate(product(range(7), ["rest", "task"])):
        coefs = np.diag([0.5, 0.3, 0.2, 0.4]) + np.diag([0.6, 0.6, 0], k=-1)
        coefs[0, 3] = 0.7 * (session == "task")
        data = VARProcess(coefs, names=list("abcd")).simulate(80, seed=number)
        parts.append(data.assign(id=subject, session=session))
    return pd.concat(parts, ignore_index=True)


def unrelated(rows, n, seed=0):
    return VARProcess(np.diag(np.linspace(0, 0.8, n))).simulate(rows, seed=seed)


def edges(graph):
    return set(zip(graph.edges.source, graph.edges.target))


def assert_same_fit(first, second, rtol=1e-7):
    assert edges(first) == edges(second)
    assert (first.order, first.n_rows) == (second.order, second.n_rows)
    np.testing.assert_allclose(
        second.scores.loc[first.names, first.names], first.scores, rtol=rtol, atol=rtol
    )


def said(network):
    return " ".join(network.summary().split())


def statistic(data, **options):
    return granger_test(data, source="a", target="b", order=1, **options).statistic


def wave(period, steps=STEPS):
    return 3 * np.sin(2 * np.pi * steps / period + PHASES)


def python(code, **environment):
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code)],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=240,
    )
    assert done.returncode == 0, done.stderr
    return done
