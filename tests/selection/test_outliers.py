"""Edges that would rest on a few rows."""

import numpy as np
import pytest

from dwgref import fit
from tests.support import (
    STEPS,
    edges,
    said,
)

ROUGH_NOISE = {
    "heavy tails": lambda rng: rng.lognormal(size=(500, 30)),
    "rare events": lambda rng: rng.poisson(0.03, (500, 30)).astype(float),
    "shared volatility": lambda rng: rng.standard_normal((500, 30)) * np.where(STEPS[:500] // 40 % 4, 1, 3),
    "one shared burst": lambda rng: rng.standard_normal((500, 30)) * np.where(STEPS[:500] // 5 == 80, 10, 1),
}


@pytest.mark.parametrize("name", ROUGH_NOISE)
def test_outliers_make_no_edges_and_hide_none(name):
    false = plain = 0
    for seed in range(4):
        x = ROUGH_NOISE[name](np.random.default_rng(seed))
        x[1:, 1] += 0.7 * x[:-1, 0]
        network = fit(x, 1, terms=None)
        assert (0, 1) in edges(network)
        false, plain = false + len(network.edges) - 1, plain + len(fit(x, 1, "ebic", terms=None).edges) - 1
    assert false <= 2 < 8 < plain
    assert ("chosen without 7 rows" in said(network)) == (name == "one shared burst")


@pytest.mark.slow
def test_chance_coincidences_of_very_rare_events_make_no_edges():
    assert sum(len(fit(np.random.default_rng(seed).random((300, 20)) < 0.01).edges) for seed in range(5)) <= 1


def test_bursts_that_answer_a_stimulus_are_its_edges():
    rng = np.random.default_rng(0)
    stimulus = (np.arange(600) // 25 * 25 + rng.integers(0, 20, 24).repeat(25) == np.arange(600)).astype(
        float
    )
    x = np.column_stack([stimulus, rng.standard_normal((600, 7)) + 10 * np.roll(stimulus, 1)[:, None]])
    assert edges(fit(x)) == {(0, target) for target in range(1, 8)}
