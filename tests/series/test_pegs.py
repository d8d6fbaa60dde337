"""Series that are flat but for a few jumps, which make no edges, and stimuli, which do."""

import numpy as np
import pytest

from dwgref import fit
from tests.series.support import autoregressive, prepared, staircase, times_of_steps
from tests.support import edges, said

ROWS = 500
NOISE = np.random.default_rng(1).standard_normal((ROWS, 4))
SIZES = np.array([[0.5, -0.9, 0.3], [0.8, 0.4, -0.6], [-0.3, -0.7, 0.9], [0.6, 0.2, 0.4]])


def pegs(starts, delays=(0, 1, 2, 3)):
    """Four rates, each revalued a little after the one before."""
    columns = [
        staircase(ROWS, dict(zip(np.add(starts, delay), sizes))) for delay, sizes in zip(delays, SIZES)
    ]
    return 8 + np.column_stack(columns)


@pytest.mark.parametrize("starts", [(100, 230, 400), (100, 102, 400), (1, 230, 496)], ids=str)
@pytest.mark.parametrize(
    "blur",
    [
        lambda x: x,
        lambda x: x + 1e-4 * NOISE,
        lambda x: (x + 2e-3 * NOISE).round(2),
        lambda x: x + 1e-3 * NOISE.cumsum(axis=0),
    ],
    ids=["exact", "tiny noise", "rounded", "wandering"],
)
def test_pegs_that_jump_at_nearby_times_make_no_edges(starts, blur):
    data = blur(pegs(starts))
    steps = prepared(data).steps
    assert [(step.series, step.time) for step in steps] == [
        (k, start + k) for k in range(4) for start in starts
    ]
    np.testing.assert_allclose([step.size for step in steps], SIZES.ravel(), atol=0.01)
    assert edges(fit(data, max_order=3)) == set()


def test_a_flat_series_is_named_and_stays_at_its_last_level():
    data = np.c_[pegs((100, 230, 400))[:, :2] / 3, NOISE[:, :2]]
    network = fit(data)
    assert "Flat but for a few steps, and so without edges: 0, 1." in said(network)
    np.testing.assert_allclose(network.forecast(3).iloc[:, :2], [data[-1, :2]] * 3)


def test_pegs_that_jump_together_are_not_kept_as_a_combination():
    assert len(times_of_steps(pegs((100, 230, 400), delays=(0, 0, 0, 0)))) == SIZES.size


def test_a_new_trial_is_no_jump():
    trials = [pegs((100, 230, 400))[:, [k]] for k in range(2)]
    assert [time for _, time in times_of_steps(trials)] == [100, 230, 400, 101, 231, 401]


def test_a_spike_or_a_shock_that_dies_away_is_no_jump():
    spike = staircase(ROWS, {200: 1, 202: -1.0}) + 1e-3 * NOISE[:, 0]
    dying = autoregressive(NOISE[:, 1] + staircase(ROWS, {300: 40, 301: -40}), 0.9)
    assert times_of_steps(np.c_[spike, dying], keep_glitches=True) == []


@pytest.mark.parametrize("switches", [4, 8, 12, 30])
@pytest.mark.parametrize("gain", [1, 4])
def test_a_stimulus_keeps_its_edge(switches, gain):
    times = 10 * np.random.default_rng(switches).choice(np.arange(2, 48), switches, replace=False)
    on = (np.arange(ROWS)[:, None] >= times).sum(axis=1) % 2
    response = autoregressive(NOISE[:, 0] + gain * np.r_[0, on[:-1]], 0.5)
    network = fit(np.c_[on, response, NOISE[:, 1:3]], 1)
    assert (0, 1) in edges(network)
    assert "in level" not in said(network)
