"""A study of many subjects: the forms that its data come in, and what it refuses."""

import numpy as np
import pandas as pd
import pytest

from dwgref import fit, fit_subjects, read_table
from tests.support import CHAIN, chain, edges, long_table, said

PEOPLE = {f"s{k}": chain(80, k) for k in range(4)}


@pytest.fixture(scope="module")
def plain():
    return fit_subjects(PEOPLE, 1)


@pytest.fixture(scope="module")
def sessions():
    return fit_subjects(long_table(), 1, subject="id", condition="session")


def test_each_subject_has_the_network_of_its_own_fit(plain):
    assert edges(plain) == CHAIN
    for name, data in PEOPLE.items():
        pd.testing.assert_frame_equal(plain.networks[name].edges, fit(data, 1).edges)
    effects = plain.effects.query("source == 'a' and target == 'b'")
    assert list(effects.subject) == list(PEOPLE)
    assert (np.abs(effects.effect - 0.6) < 3 * effects.standard_error).all()


def joined():
    return pd.concat(PEOPLE, names=["who", "step"])


@pytest.mark.parametrize(
    ("data", "options"),
    [
        ([*PEOPLE.values()], {}),
        (np.stack([*PEOPLE.values()]), {}),
        (np.stack([*PEOPLE.values()])[:, None], {}),
        ({name: data.iloc[:, :: (-1) ** k] * 10**k for k, (name, data) in enumerate(PEOPLE.items())}, {}),
        (joined(), {"subject": "who"}),
        (joined().reset_index().sort_values("step", kind="stable"), {"subject": "who", "time": "step"}),
        (joined().reset_index().assign(age=np.repeat([31, 52, 44, 28], 80)), {"subject": "who"}),
    ],
    ids=["list", "array", "array of trials", "other units and order", "index", "interleaved", "with ages"],
)
def test_every_form_gives_the_same_tests(plain, data, options):
    np.testing.assert_allclose(fit_subjects(data, 1, **options).scores, plain.scores, atol=1e-6)


def test_a_file_gives_the_same_study(sessions, tmp_path):
    long_table().to_csv(tmp_path / "study.csv", index=False)
    tables = read_table(tmp_path / "study.csv", trial=["id", "session"])
    again = fit_subjects(tables, 1, subject="id", condition="session")
    pd.testing.assert_frame_equal(again.compare().table, sessions.compare().table)
    with pytest.raises(ValueError, match="Say which is the subject"):
        fit_subjects(tables)


def test_sessions_are_paired_and_count_as_one_subject(sessions):
    assert "7 subjects in 14 recordings" in said(sessions)
    assert sessions.table.subjects.max() == 7
    assert "paired, in 7 subjects" in said(sessions.compare())
    assert edges(sessions.compare()) == {("d", "a")}
    assert edges(sessions.among("rest")) == CHAIN
    assert edges(sessions.among("task")) == {*CHAIN, ("d", "a")}


def test_a_dropout_is_left_out_of_a_paired_comparison():
    table = long_table().query("id != 3 or session == 'rest'")
    comparison = fit_subjects(table, 1, subject="id", condition="session").compare()
    assert comparison.notes == ["Left out 3, with a recording on one side only."]


def test_a_missing_channel_costs_only_its_own_pairs(plain):
    study = fit_subjects(
        PEOPLE | {"s9": chain(80, 9).drop(columns="d"), "s8": chain(80, 8).assign(d=np.nan)}, 1
    )
    assert "'d' is absent, constant or otherwise untestable in 's9', 's8'" in said(study)
    np.testing.assert_allclose(study.scores["d"], plain.scores["d"])
    assert study.scores.loc["a", "b"] > plain.scores.loc["a", "b"]


@pytest.mark.parametrize(
    ("data", "options", "words"),
    [
        (chain(), {}, "subject='id'"),
        ([chain(), chain()], {}, "at least 3 subjects"),
        (PEOPLE | {"again": PEOPLE["s1"]}, {}, "'s1' and 'again' have the same data"),
        (PEOPLE | {"short": chain(3)}, {}, "Subject 'short': Too few rows"),
        (PEOPLE | {"other": chain(80, 7).add_suffix("2")}, {}, "do not hold the same series"),
        ([*np.stack([*PEOPLE.values()]), chain(80).to_numpy()[:, 1:]], {}, "do not hold the same series"),
        (PEOPLE, {"condition": {"s0": "x"}}, "no entry for the subject 's1'"),
        (PEOPLE, {"condition": [1, 1, np.nan, 2]}, "no entry for the subject 's2'"),
        (PEOPLE, {"condition": "group"}, "a label for each of the 4"),
        (joined(), {"subject": "whom"}, "Did you mean 'who'"),
    ],
)
def test_bad_data_get_a_clear_error(data, options, words):
    with pytest.raises(ValueError, match=words):
        fit_subjects(data, 1, **options)


@pytest.mark.parametrize(
    ("sides", "words"),
    [
        ((), "Say what to compare"),
        (("x", "y"), "has no conditions"),
        ((["s0", "s1"], ["s1", "s2"]), "'s1' is on both sides"),
        ((["s0", "s1"], ["s2", "s7"]), "no subject named 's7'"),
        ((["s0", "s1"], ["s2", "s3"]), "groups of 2 and 2, no difference could be shown"),
    ],
)
def test_a_bad_comparison_gets_a_clear_error(plain, sides, words):
    with pytest.raises(ValueError, match=words):
        plain.compare(*sides)


def test_a_condition_may_be_a_tuple_and_any_subject_may_lack_a_series():
    data = [chain(80, k)[list("abc")] for k in range(6)]
    data[:2] = data[0].drop(columns="a"), data[1].drop(columns="b")
    study = fit_subjects(data, 1, condition=[(3, 4, 5)] * 3 + [(0, 1, 2)] * 3)
    assert [subject for subject, _ in study.among((0, 1, 2)).networks] == [3, 4, 5]
