"""The files that the command writes."""

import csv
import io
import itertools
import os
import signal

import networkx
import pandas as pd
import pytest

import dwgref
from dwgref.cli import output
from tests.support import CHAIN, chain, edges, posix


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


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


def test_names_stay_text_in_every_file(run, tmp_path):
    names = ["=1+1", "<b>x</b>", "a,b", "温度 $a_1$"]
    chain().set_axis(names, axis=1).to_csv(tmp_path / "data.csv", index=False)
    run("fit", tmp_path / "data.csv", "--out", out := tmp_path / "result")
    table = pd.read_csv(out / "edges.csv")
    assert set(zip(table.source, table.target)) == {("'=1+1", "<b>x</b>"), ("<b>x</b>", "a,b")}
    assert list(networkx.read_graphml(out / "network.graphml")) == names


@posix
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize(("step", "calls"), [("fsync", 2), ("link", 3), ("replace", 2), ("replace", 5)])
def test_a_signal_leaves_the_old_result_or_the_new_one(
    run, file, tmp_path, monkeypatch, request, stop, step, calls
):
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs ignore it
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, inherited))
    (out := tmp_path / "result").mkdir()
    for name in output.FILES:
        (out / name).write_text("old")
    real, count = getattr(os, step), itertools.count(1)

    def then_stop(*arguments, **options):
        real(*arguments, **options)
        if next(count) == calls:
            assert signal.getsignal(stop) is not signal.SIG_DFL  # or it would end the tests
            signal.raise_signal(stop)

    monkeypatch.setattr(os, step, then_stop)
    try:
        status = run("fit", file, "--out", out, "--overwrite")[0]
    except SystemExit as leaving:
        status = leaving.code
    assert status == 128 + stop
    assert sorted(path.name for path in out.iterdir()) == sorted(output.FILES)
    assert {content == b"old" for content in contents(out).values()} == {step != "replace"}
    assert signal.getsignal(signal.SIGTERM) is signal.SIG_DFL


@posix
def test_overwriting_keeps_permissions_and_links(run, file, tmp_path):
    run("fit", file, "--out", out := tmp_path / "result")
    (out / "edges.csv").chmod(0o600)
    (out / "network.npz").rename(elsewhere := tmp_path / "kept")
    (out / "network.npz").symlink_to(elsewhere)
    assert run("fit", file, "--order", 2, "--out", out, "--overwrite")[0] == 0
    assert (out / "edges.csv").stat().st_mode & 0o777 == 0o600
    assert ((out / "network.npz").is_symlink(), dwgref.load(elsewhere).order) == (True, 2)


@pytest.mark.parametrize("name", ["x\r=1+1", "x\n=1+1", 'x"\r\n=1+1'])
def test_a_line_break_in_a_name_starts_no_row(name):
    text = output.as_csv(pd.DataFrame({"source": [name], "target": ["b"]}))
    assert list(csv.reader(io.StringIO(text, newline=""))) == [["source", "target"], [name, "b"]]
    assert text.startswith("source,target\n")
