"""The command line."""

import io
import json
import subprocess
import sys

import networkx
import pandas as pd
import pytest

import dwgref
from dwgref.cli import output
from dwgref.cli.commands import main
from tests.support import CHAIN, chain, edges


@pytest.fixture
def file(tmp_path):
    chain(freq="D").to_csv(tmp_path / "data.csv")
    return tmp_path / "data.csv"


@pytest.fixture
def run(capsys):
    def command(*words):
        return main([str(word) for word in words]), *capsys.readouterr()

    return command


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


def test_out_holds_one_consistent_result(run, file, tmp_path):
    status, printed, _ = run("fit", file, "--out", out := tmp_path / "deep" / "result")
    assert status == 0
    assert (out / "summary.txt").read_text() == printed
    assert (
        set(networkx.read_graphml(out / "network.graphml").edges)
        == edges(dwgref.load(out / "network.npz"))
        == CHAIN
    )
    pd.testing.assert_frame_equal(pd.read_csv(out / "edges.csv"), dwgref.fit(chain()).edges)
    assert (out / "network.png").read_bytes().startswith(b"\x89PNG")


def test_a_result_is_replaced_only_when_asked_and_never_by_half(run, file, tmp_path, monkeypatch):
    run("fit", file, "--out", out := tmp_path / "result")
    (out / "mine.txt").write_text("keep")
    before = contents(out)
    status, _, error = run("fit", file, "--order", 2, "--out", out)
    assert (status, "--overwrite" in error, contents(out)) == (1, True, before)

    def disk_full(*_):
        raise OSError(28, "No space left on device", "network.npz")

    with monkeypatch.context() as patch:
        patch.setattr(dwgref.Network, "save", disk_full)
        assert run("fit", file, "--order", 2, "--out", out, "--overwrite")[0] == 1
        assert run("fit", file, "--out", tmp_path / "new")[0] == 1
    assert contents(out) == before
    assert {path.name for path in tmp_path.iterdir()} == {"data.csv", "result"}
    assert run("fit", file, "--order", 2, "--out", out, "--overwrite")[0] == 0
    assert (dwgref.load(out / "network.npz").order, (out / "mine.txt").read_text()) == (2, "keep")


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
        (["fit", "{}", "--transform", "log"], "--exclude a b c d"),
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


def test_names_stay_text_in_every_file(run, tmp_path):
    names = ["=1+1", "<b>x</b>", "a,b", "温度 $a_1$"]
    chain().set_axis(names, axis=1).to_csv(tmp_path / "data.csv", index=False)
    run("fit", tmp_path / "data.csv", "--out", out := tmp_path / "result")
    table = pd.read_csv(out / "edges.csv")
    assert set(zip(table.source, table.target)) == {("'=1+1", "<b>x</b>"), ("<b>x</b>", "a,b")}
    assert list(networkx.read_graphml(out / "network.graphml")) == names


def test_stations_are_driven_by_their_neighbours(run, real_data):
    answer = json.loads(run("fit", real_data("stations165/data.csv"), "--order", 2, "--format", "json")[1])
    assert answer["terms"][0].startswith("daily cycle")
    places = pd.read_csv(real_data("stations165/coords.csv"), index_col=0)[["lat", "lon"]]
    apart = places.apply(lambda place: ((places - place) ** 2).sum(axis=1) ** 0.5, axis=1)
    best = pd.Series([apart.loc[edge["source"], edge["target"]] for edge in answer["edges"][:165]])
    assert best.median() < apart.stack().median() / 3
