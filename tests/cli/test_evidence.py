"""Double selection, effects, the graph within a step and many subjects, on the command line."""

import io
import json

import numpy as np
import pandas as pd

import dwgref
from tests.support import long_table, unrelated


def table_in(text):
    return pd.read_csv(io.StringIO(text))


def test_the_refusal_names_the_option_that_then_gives_effects(run, tmp_path):
    (data := unrelated(60, 40).add_prefix("x")).to_csv(file := tmp_path / "wide.csv", index=False)
    words = "test", file, "--order", 2, "--source", "x1", "--target", "x2"
    status, _, error = run(*words)
    assert (status, "--double-selection" in error) == (1, True)
    _, out, _ = run(*words, "--double-selection", "--effects", "--confidence", 0.9, "--format", "csv")
    test = dwgref.granger_test(data, source="x1", target="x2", order=2, double_selection=True, confidence=0.9)
    pd.testing.assert_frame_equal(table_in(out), test.effects)


def test_the_graph_within_a_step(run, tmp_path):
    (data := dwgref.datasets.macro().reset_index(drop=True)).to_csv(tmp_path / "macro.csv", index=False)
    _, out, _ = run("fit", tmp_path / "macro.csv", "--within-step", "--format", "csv")
    pd.testing.assert_frame_equal(table_in(out), dwgref.fit(data).within_step().edges)


def test_subjects_in_columns_or_in_files_give_the_same_differences(run, tmp_path):
    long_table().to_csv(tmp_path / "all.csv", index=False)
    for (subject, session), part in long_table().groupby(["id", "session"]):
        part[list("abcd")].to_csv(tmp_path / f"{session}{subject}.csv", index=False)
    rest, task = (sorted(tmp_path.glob(f"{session}*")) for session in ("rest", "task"))
    options = "--order", 1, "--format", "json"
    _, by_columns, _ = run(
        "subjects", tmp_path / "all.csv", "--subject", "id", "--condition", "session", *options
    )
    _, by_files, _ = run("subjects", *rest, "--versus", *task, "--paired", *options)
    first, second = (pd.DataFrame(json.loads(out)["differences"]) for out in (by_columns, by_files))
    assert first[first.edge][["source", "target"]].to_numpy().tolist() == [["d", "a"]]
    np.testing.assert_allclose(first.adjusted, second.adjusted)

    assert "2 edges across subjects" in run("subjects", *rest, "--order", 1)[1]
    assert "given twice" in run("subjects", *rest, "--versus", *rest)[2]
    assert "as many files" in run("subjects", *rest, "--versus", *task[1:], "--paired")[2]


def test_sessions_that_are_not_compared_are_trials_and_no_series(run, tmp_path):
    table = long_table().replace({"rest": "1", "task": "2"})
    table.to_csv(tmp_path / "all.csv", index=False)
    _, out, _ = run("subjects", tmp_path / "all.csv", "--subject", "id", "--order", 1, "--format", "json")
    assert (json.loads(out)["series"], json.loads(out)["subjects"]) == (list("abcd"), list("0123456"))
