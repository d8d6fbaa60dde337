"""The placebo check, and its ways of parting series in time."""

import numpy as np
import pandas as pd
import pytest

from dwgref import placebo
from dwgref.analysis.shifts import way_to_part
from dwgref.series.door import as_panel
from tests.support import CHAIN, chain, edges, said, unrelated, wave

UNADJUSTED = {"order": 1, "terms": None, "adjust": False}


def parted(data, order=1):
    """The way, and for each of its stretches which of the panel's rows each group reads."""
    panel = as_panel(data, None)
    way = way_to_part(panel, order, [])
    stretches = way.draw(np.random.default_rng(0))
    groups = range(way.n_groups)
    numbers = np.arange(len(panel.values))[:, None]
    return way, [np.array([stretch.read(numbers, k)[:, 0] for k in groups]) for stretch in stretches]


def test_real_edges_vanish():
    check = placebo(chain(), repeats=2)
    assert (edges(check.network), check.false_edges) == (CHAIN, 0)
    assert "make few edges or none" in said(check)
    assert "hidden common driver" in said(check)


def test_the_edges_of_a_cycle_that_was_not_fitted_remain():
    data = (unrelated(720, 12) + wave(24)).add_prefix("x")
    check = placebo(data, repeats=2, **UNADJUSTED)
    assert check.false_edges > len(check.network.edges) / 2 > 10
    assert "as many edges as the real fit has" in said(check)
    higher = sum(score > max(check.edges.score) for score in check.network.edges.score)
    assert f"score more: {higher} of {len(check.network.edges)}" in said(check)
    assert set(check.edges.source) <= set(data)
    # Four groups of three part 108 of the 132 pairs.
    assert check.repeats.pairs.tolist() == [108, 108]
    assert check.false_edges == pytest.approx(len(check.edges) / 2 * 132 / 108)


def test_the_seed_decides_the_shifts():
    first, again, other = (placebo(chain(), repeats=2, seed=seed, **UNADJUSTED).repeats for seed in (0, 0, 1))
    assert first.equals(again)
    assert not first.equals(other)


def test_known_pairs_are_not_counted():
    check = placebo(chain(), repeats=1, order=1, require=[("a", "d")], forbid=[("a", "b")])
    assert (check.repeats.pairs[0], check.false_edges) == (10, 0)


def test_each_group_keeps_its_own_exog():
    """Without it, a slow nuisance would stay in the shifted series and link them."""
    z = np.sin(np.arange(720) / 5) * np.linspace(2, 6, 720)
    data = unrelated(720, 8).add(z, axis=0).assign(z=z)
    assert placebo(data, repeats=1, exog=["z"], order=1, terms=None).false_edges < 2


def test_a_transform_is_applied_once():
    check = placebo(np.exp(chain()), repeats=1, order=1, transform="log")
    pd.testing.assert_frame_equal(check.repeats, placebo(chain(), repeats=1, order=1).repeats)


@pytest.mark.parametrize(
    ("freq", "rows", "whole", "words"),
    [
        ("h", 400, 24, "daily"),
        ("h", 2000, 168, "weekly"),
        ("B", 400, 5, "weekly"),
        ("D", 4000, 7, "yearly"),
        ("MS", 400, 12, "yearly"),
    ],
)
def test_shifts_keep_the_calendar_in_step(freq, rows, whole, words):
    way, (read,) = parted(chain(rows, freq=freq))
    shifts = read[:, 0]
    np.testing.assert_array_equal(read, shifts[:, None] + np.arange(read.shape[1]))
    assert (shifts % whole == 0).all()
    assert np.diff(shifts).min() >= 24
    assert read.shape[1] >= 2 * rows / 3
    assert f"whole {words} cycles" in way.describe()


def test_shifts_grow_with_the_order():
    _, (read,) = parted(chain(), order=12)
    assert np.diff(read[:, 0]).min() >= 60


def test_a_gap_stays_a_gap():
    days = np.delete(np.arange(400), [200, 201, 202])
    _, (read,) = parted(chain(freq="D").iloc[days])
    present = ~np.isnan(read[1])
    assert (~present).sum() == 3
    unshifted, shifted = days[read[:2, present].astype(int)]
    assert np.ptp(shifted - unshifted) == 0


def test_trials_are_swapped_and_stay_locked_to_their_starts():
    lengths = np.arange(30, 36)
    trial_of_row, step_of_row = np.repeat(np.arange(6), lengths), np.concatenate([*map(np.arange, lengths)])
    way, stretches = parted([chain(length, length) for length in lengths])
    assert (way.describe(), len(stretches)) == ("taken from different trials", 6)
    for read in stretches:
        rows = read.astype(int)
        assert len(set(trial_of_row[rows[:, 0]])) == 4
        assert (step_of_row[rows] == np.arange(rows.shape[1])).all()


def test_one_short_trial_does_not_cost_the_long_one_its_rows():
    assert placebo([chain(), chain(3)], repeats=1, order=1).repeats.rows[0] > 250


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (chain(50), {}, "takes 72 rows, and there are 50"),
        (chain()[["a"]].assign(k=1.0), {}, "two series that vary"),
        (chain(), {"repeats": 0}, "repeats must be"),
    ],
    ids=["few rows", "one series", "no repeats"],
)
def test_a_placebo_that_cannot_be_made_is_refused(data, options, message):
    with pytest.raises(ValueError, match=message):
        placebo(data, **options)
