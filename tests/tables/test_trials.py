"""The names of trials, and the short cut for frames that need no tidying."""

import numpy as np
import pandas as pd
import pytest

from dwgref import read_table
from dwgref.series.door import as_panel
from dwgref.tables.ready import ready_trial
from dwgref.tables.tidy import tidy
from tests.support import chain


@pytest.mark.parametrize(
    "pairs",
    [
        [("a b", "c"), ("a", "b c")],
        [(1000001.0, 1), (1000002.0, 1)],
        [(1, "x"), ("1", "x")],
        [(2**60, 0.5), (2**60 + 1, 0.5)],
    ],
)
def test_different_trials_have_different_names(pairs):
    table = pd.concat([chain(20, seed).assign(subject=s, day=d) for seed, (s, d) in enumerate(pairs)])
    panel = as_panel(table.reset_index(drop=True), trial=["subject", "day"])
    assert len(set(panel.trial_names)) == 2
    np.testing.assert_array_equal(panel.trial, np.arange(40) // 20)


def test_labels_in_a_file_that_are_equal_as_numbers_stay_apart(tmp_path):
    subjects = ["1.1", "1.10", str(2**60), str(2**60 + 1)]
    pd.concat([chain(20).assign(subject=s, day=1) for s in subjects]).to_csv(tmp_path / "x.csv", index=False)
    panel = as_panel(read_table(tmp_path / "x.csv", trial=["subject", "day"]))
    assert panel.trial_names == [f"{subject} 1" for subject in subjects]


def test_tables_that_name_the_same_trial_stay_apart():
    tables = [chain(20).assign(subject=name) for name in ("x", "x", "x (2)")]
    assert as_panel(tables, trial="subject").trial_names == ["x", "x (3)", "x (2)"]


DAILY = chain(30, freq="D")
READY = [
    chain(30),
    chain(30)[5:],
    chain(30) > 0,
    DAILY,
    DAILY[::-1],
    DAILY.reset_index(),
    DAILY.rename_axis(None),
]
READY += [pd.DataFrame(np.arange(60).reshape(30, 2)), DAILY.tz_localize("Asia/Tokyo").reset_index()]
READY += [
    chain(30).assign(t=range(30)),
    chain(30).assign(time=np.arange(30) / 10),
    chain(30).rename_axis("k"),
]
READY += [chain(60).iloc[np.arange(20, 50)], chain(30).assign(year=range(1990, 2020))]


@pytest.mark.parametrize("frame", READY)
def test_the_short_cut_gives_what_tidying_gives(frame):
    quick, (slow,) = ready_trial(frame), tidy(frame, exclude=[])
    pd.testing.assert_frame_equal(quick.frame, slow.frame, check_index_type="equiv")
    assert quick.notes == slow.notes


@pytest.mark.parametrize(
    "column",
    [
        {"x": range(30)},
        {"hour": 3},
        {"subject": 1},
        {"x": np.inf},
        {"x": "text"},
        {"x": 1j},
        {"date": range(45_000, 45_030)},
    ],
)
def test_the_short_cut_leaves_doubtful_frames_alone(column):
    assert ready_trial(chain(30).assign(**column)) is None
