"""The command line."""

import io
import json
import subprocess
import sys

import pandas as pd
import pytest

import dwgref
from dwgref.cli import output
from tests.support import CHAIN, chain


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_demo_runs_as_a_program(tmp_path):
    done = subprocess.run(
        [sys.executable, "-m", "dwgref", "demo", "--out", "here"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert "consumption -> GDP" in done.stdout
    assert contents(tmp_path / "here").keys() == set(output.FILES)


def test_csv_and_json_are_all_that_reaches_standard_output(run, file, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(file.read_bytes())))
    _, printed, notes = run("fit", "-", "--format", "csv")
    table = pd.read_csv(io.StringIO(printed))
    assert set(zip(table.source, table.target)) == CHAIN
    assert "Time is taken from 'date'" in notes
    answer = json.loads(run("fit", file, "--format", "json", "--select", "bic", "--forbid", "a", "b")[1])
    assert answer["select"] == "bic"
    assert {(edge["source"], edge["target"]) for edge in answer["edges"]} & CHAIN == {("b", "c")}


def test_the_classical_tests(run, file):
    expected = dwgref.granger_test(chain(), source="a", target="c", order=2, given=[])
    _, printed, _ = run("test", file, "--source", "a", "--target", "c", "--order", 2, "--given")
    assert "the past of 'a' does not help to predict 'c'." in printed
    assert f"statistic = {expected.statistic:.4g}, df = (2, 393)" in printed
    table = pd.read_csv(io.StringIO(run("test", file, "--format", "csv", "--level", 0.01)[1])).query("edge")
    assert set(zip(table.source, table.target)) == CHAIN


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["fit", "absent.csv"], "absent.csv: No such file"),
        (["fit", "{}", "--columns", "aa"], "Did you mean 'a'?"),
        (["fit", "{}", "--order", "-1"], "order must be"),
        (["fit", "{}", "--transform", "log"], "so it has no log"),
        (["fit", "{}", "--encoding", "klingon"], "klingon"),
        (["fit", "{}", "--out", "{}"], "needs a folder"),
        (["test", "{}", "--source", "a"], "both --source and --target"),
    ],
)
def test_an_error_is_one_message(run, file, words, message):
    status, printed, error = run(*(word.format(file) for word in words))
    assert (status, printed, error.count("\n")) == (1, "", 1)
    assert message in error
    assert "fault in dwgref" not in error


@pytest.mark.slow
def test_stations_are_driven_by_their_neighbours(run, real_data):
    answer = json.loads(run("fit", real_data("stations165/data.csv"), "--order", 2, "--format", "json")[1])
    assert answer["terms"][0].startswith("daily cycle")
    places = pd.read_csv(real_data("stations165/coords.csv"), index_col=0)[["lat", "lon"]]
    apart = places.apply(lambda place: ((places - place) ** 2).sum(axis=1) ** 0.5, axis=1)
    best = pd.Series([apart.loc[edge["source"], edge["target"]] for edge in answer["edges"][:165]])
    assert best.median() < apart.stack().median() / 3


@pytest.mark.parametrize(
    "words",
    [
        ["fit", "--transform", "diff"],
        ["fit", "--columns", "a", "b", "c"],
        ["fit", "--select", "bic", "--lams", "0.3", "0.1"],
        ["fit", "--terms", "trend", "7"],
        ["fit", "--skip-rows", "2", "3"],
        ["fit", "--time", "date"],
        ["test", "--source", "a", "--target", "c", "--given"],
    ],
    ids=" ".join,
)
def test_an_option_does_not_swallow_the_files_after_it(run, file, words):
    expected = run(words[0], file, file, *words[1:])
    assert expected[0] == 0
    assert run(*words, file, file) == expected == run(*words, file, file, "--format", "text")


def test_a_column_named_like_a_file_stays_a_column(run, file, monkeypatch, capsys):
    monkeypatch.chdir(file.parent)
    (file.parent / "d").touch()
    assert "Left out 'c', 'd'" in run("fit", file, "--exclude", "c", "d")[1]
    with pytest.raises(SystemExit):
        run("fit", "--transform", "diff", "absent.csv")
    assert "there is no file 'absent.csv'" in capsys.readouterr().err


def test_the_placebo_command(run, file):
    options = ["--repeats", 2, "--seed", 3, "--order", 1]
    expected = dwgref.placebo(chain(freq="D"), repeats=2, seed=3, order=1)
    assert run("placebo", file, *options) == (0, f"{expected}\n", "")
    answer = json.loads(run("placebo", file, *options, "--format", "json")[1])
    assert (answer["real_edges"], answer["repeats"]) == (2, expected.repeats.to_dict("records"))
    table = pd.read_csv(io.StringIO(run("placebo", file, *options, "--format", "csv")[1]))
    assert list(table) == list(expected.edges)


def test_adjustments_are_listed_and_can_be_turned_off(run, file):
    def adjustments(*words):
        return json.loads(run("fit", file, "--exog", "d", "--format", "json", *words)[1])["adjustments"]

    assert adjustments() == ["1 lag of exog"]
    assert adjustments("--no-adjust") == []


def test_the_classical_tests_take_the_lags_of_exog(run, file):
    expected = dwgref.granger_tests(chain(), order=2, exog=["d"], exog_lags=True).table
    _, printed, _ = run("test", file, "--order", 2, "--exog", "d", "--exog-lags", "--format", "csv")
    assert pd.read_csv(io.StringIO(printed)).statistic.tolist() == pytest.approx(expected.statistic.tolist())
    assert "--exog-lags has no effect without exog" in run("test", file, "--exog-lags")[2]


def test_nonlinear_from_the_command_line(run, tmp_path):
    data = chain().assign(d=lambda x: x.d + x.a.shift(1).abs()).dropna()
    data.to_csv(file := tmp_path / "data.csv", index=False)
    assert "Try --nonlinear" in " ".join(run("fit", file)[1].split())
    answer = json.loads(run("fit", file, "--nonlinear", "--format", "json", "--out", tmp_path / "out")[1])
    assert {(edge["source"], edge["target"]) for edge in answer["edges"] if not edge["linear"]} == {
        ("a", "d")
    }
    assert answer["stable"] is None
    assert pd.read_csv(tmp_path / "out/edges.csv").linear.sum() == 2


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["--penalty", "hierarchical", "--select", "bic", "--max-order", 3], "hierarchical penalty"),
        (["--periods", 2], "in 2 data sets"),
    ],
)
def test_other_penalties_from_the_command_line(run, file, tmp_path, words, said):
    status, printed, _ = run("fit", file, *words, "--out", tmp_path / "out")
    assert (status, said in printed, "lowest BIC" in printed) == (0, True, True)
    table = dwgref.load(tmp_path / "out/network.npz").edges
    assert set(zip(table.source, table.target)) == CHAIN
    assert "belongs to --penalty joint" in run("fit", file, "--penalty", "lasso", "--periods", 2)[2]
