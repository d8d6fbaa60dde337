"""Replacing several files together."""

import itertools
import os

import pytest

from dwgref.runtime.replacing import replacing
from tests.support import posix


def replace_all(paths):
    with replacing(paths) as staged:
        for path in staged:
            path.write_text("new")


@pytest.mark.parametrize("hard_links", [True, False])
@pytest.mark.parametrize("after_moving", [True, False])
@pytest.mark.parametrize("failing", [1, 2, 3])
def test_a_failure_at_any_move_puts_everything_back(tmp_path, monkeypatch, failing, after_moving, hard_links):
    paths = [tmp_path / name for name in "abc"]
    paths[0].write_text("old a")
    paths[2].write_text("old c")
    real, count = os.replace, itertools.count(1)

    def flaky(source, target):
        fails = next(count) == failing
        if after_moving or not fails:
            real(source, target)
        if fails:
            raise KeyboardInterrupt

    def unsupported(*_, **__):
        raise OSError("no hard links here")

    monkeypatch.setattr(os, "replace", flaky)
    if not hard_links:
        monkeypatch.setattr(os, "link", unsupported)
    with pytest.raises(KeyboardInterrupt):
        replace_all(paths)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a": "old a", "c": "old c"}


@posix
def test_new_content_is_private_until_it_has_its_permissions(tmp_path):
    with replacing([tmp_path / "a"]) as (staged,):
        assert staged.parent.stat().st_mode & 0o077 == 0
        staged.write_text("new")
    (tmp_path / "plain").write_text("new")
    assert (tmp_path / "a").stat().st_mode == (tmp_path / "plain").stat().st_mode


@posix
def test_only_ordinary_files_are_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for path in (tmp_path / "pipe", tmp_path):
        with pytest.raises(ValueError, match="not an ordinary file"):
            replace_all([path])
