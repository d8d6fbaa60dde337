"""Trends, cycles and levels, which only look causal."""

import numpy as np
import pandas as pd
import pytest

from dwgref import VARProcess, fit
from tests.support import (
    CHAIN,
    PHASES,
    STEPS,
    chain,
    edges,
    said,
    unrelated,
    wave,
)


@pytest.mark.parametrize(
    ("freq", "disguise", "name"),
    [
        ("h", wave(24) + wave(12) / 2, "daily cycle (2 harmonics)"),
        ("D", wave(7), "weekly cycle"),
        ("MS", wave(12), "yearly cycle"),
        ("W", wave(365.2425 / 7), "yearly cycle"),
        (None, wave(17.3), "cycle of 17.3 steps"),
        (None, STEPS / 720 * (5 + 5 * PHASES), "linear trend"),
    ],
    ids=["daily", "weekly", "monthly rows", "weekly rows", "no index", "trend"],
)
def test_a_shared_term_is_found_and_makes_no_edges(freq, disguise, name):
    data = unrelated(720, 12) + disguise
    data = data.set_axis(pd.date_range("1960-01-01", periods=720, freq=freq)) if freq else data
    network = fit(data)
    assert network.terms == [name]
    assert name in said(network)
    assert len(network.edges) <= 1 < 10 < len(fit(data, order=1, terms=None, adjust=False).edges)


def test_no_terms_are_found_where_there_are_none():
    assert sum(bool(fit(chain(seed=seed, freq="h"), 1).terms) for seed in range(20)) <= 2


def test_independent_random_walks_give_no_edges():
    assert sum(len(fit((unrelated(400, 15, seed) + 0.2).cumsum()).edges) for seed in range(8)) <= 3


def test_a_real_oscillation_still_drives():
    coefs = np.zeros((2, 3, 3))
    coefs[:, 0, 0], coefs[0, 1, 0] = [2 * 0.98 * np.cos(2 * np.pi / 24), -(0.98**2)], 0.3
    data = VARProcess(coefs).simulate(720, seed=0).set_axis(pd.date_range("2024", periods=720, freq="h"))
    assert edges(fit(data)) == {(0, 1)}


def test_trials_may_differ_in_length_level_and_column_order():
    rng = np.random.default_rng(0)
    trials = [
        (chain(60 + 9 * k, k) + rng.normal(0, 8, 4))[list(rng.permutation(list("abcd")))] for k in range(6)
    ]
    network = fit([*trials, chain(2)], order=2)
    assert edges(network) == CHAIN
    assert network.terms == ["level for each trial"]
    assert "Trial '6' is too short" in said(network)
