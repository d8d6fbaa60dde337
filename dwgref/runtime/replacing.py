"""Replacing files all together or not at all."""

import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from dwgref.runtime.signals import stops_held, stops_unwind


@contextmanager
def replacing(paths: list[Path]) -> Iterator[list[Path]]:
    """Gives a place to write each of `paths`, and moves them all there if the context ends well.

    A file keeps its permissions, a link is followed, and neither an error nor Ctrl-C leaves some old and
    some new. A path that does not exist yet may be written as a folder.
    """
    with stops_unwind(), ExitStack() as cleanup:
        moves = [_Move.prepare(path, cleanup) for path in paths]
        yield [move.new for move in moves]
        for move in moves:
            move.make_ready()
        with stops_held():
            try:
                for move in moves:
                    move.new.replace(move.target)
            except BaseException:
                for move in moves:
                    move.undo()
                raise
            cleanup.close()


@dataclass(frozen=True)
class _Move:
    """`new` and `old` lie in a private folder beside `target`, so that each move is one step."""

    target: Path
    new: Path
    old: Path

    @classmethod
    def prepare(cls, path: Path, cleanup: ExitStack) -> "_Move":
        target = Path(os.path.realpath(path))
        if not target.parent.is_dir():
            raise FileNotFoundError(f"There is no folder {str(target.parent)!r} to save in.")
        if os.path.lexists(target) and not target.is_file():
            raise ValueError(f"{path} is not an ordinary file, and will not be replaced.")
        with stops_held():
            scratch = Path(
                cleanup.enter_context(tempfile.TemporaryDirectory(prefix=".dwgref-", dir=target.parent))
            )
        return cls(target, scratch / f"new{path.suffix}", scratch / "old")

    def make_ready(self) -> None:
        """Put the new content on the disk with the old file's permissions, and keep a way back."""
        for written in self.new.iterdir() if self.new.is_dir() else [self.new]:
            with written.open("rb+") as file:
                os.fsync(file.fileno())
        if not self.target.exists():
            return
        self._copy_permissions()
        try:
            self.old.hardlink_to(self.target)
        except OSError:  # not every file system has hard links
            shutil.copy2(self.target, self.old)

    def undo(self) -> None:
        """Judged by what is on the disk, so it is right wherever the moves stopped."""
        if self.new.exists():
            return
        if self.old.exists():
            self.old.replace(self.target)
        else:
            self.target.replace(self.new)

    def _copy_permissions(self) -> None:
        before = self.target.stat()
        if hasattr(os, "chown"):
            for owner, group in (-1, before.st_gid), (before.st_uid, -1):
                with suppress(OSError):  # only root may give a file away
                    os.chown(self.new, owner, group)
        shutil.copystat(self.target, self.new)  # the mode, and any access control list
        os.utime(self.new)
        if self.new.stat().st_gid != before.st_gid:  # what was meant for one group must not go to another
            self.new.chmod(stat.S_IMODE(before.st_mode) & ~stat.S_IRWXG)
