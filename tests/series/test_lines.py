"""Spectral lines, and the swings that only look like them."""

import numpy as np
import pytest

from dwgref import VARProcess, fit, read_table
from dwgref.series.detection import choose_terms
from dwgref.series.door import as_panel
from dwgref.series.lines import stands_alone
from tests.support import STEPS, unrelated, wave


def periods(data):
    return [term.scale for term in choose_terms(as_panel(data, None), "auto").terms if term.kind == "line"]


@pytest.mark.parametrize("true", [[2.1], [17.3, 41.0], [200.0]], ids=str)
def test_true_lines_are_found(true):
    data = unrelated(720, 12) + sum(wave(period) for period in true) / 2
    assert sorted(periods(data)) == pytest.approx(true, rel=0.02)


def test_a_line_without_noise_is_found_whatever_its_size():
    data = np.c_[1e4 * wave(17.3)[:, 0], unrelated(720, 2)]
    assert fit(data, 1).terms == ["cycle of 17.3 steps"]


@pytest.mark.parametrize(("drift", "expected"), [(0, True), (0.25, False)])
def test_a_swing_whose_phase_drifts_does_not_stand_alone(drift, expected):
    rng = np.random.default_rng(0)
    phases = 2 * np.pi * STEPS / 40 + drift * rng.standard_normal((720, 3)).cumsum(axis=0)
    series = choose_terms(as_panel(3 * np.sin(phases) + rng.standard_normal((720, 3)), None), 40)
    assert stands_alone(series, series.terms[1], np.arange(3), 0.01) == expected


@pytest.mark.parametrize("name", ["stations165/data.csv", "spillover/dy2012.csv"])
def test_slow_swings_in_real_data_are_no_cycles(real_data, name):
    assert [period for period in periods(read_table(real_data(name))) if period > 100] == []


def test_a_line_as_long_as_the_own_lags_is_found_in_short_data():
    """Twenty-four lags predict it nearly as well as the line does."""
    for seed in range(8):
        x = VARProcess.random(12, 2, 0.2, seed=seed).simulate(300, seed=seed) + wave(24, STEPS[:300])
        assert periods(x) == pytest.approx([24], rel=0.01)
