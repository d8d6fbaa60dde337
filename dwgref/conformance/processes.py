"""Ending a solver's process, and saying how one ended."""

import os
import signal
import subprocess
from contextlib import suppress


def end(process: "subprocess.Popen[bytes]") -> None:
    """Kill a process that was started in a session of its own, and all that it started."""
    if hasattr(os, "killpg"):
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.wait()


def ending(status: int) -> str:
    how = signal.strsignal(-status) if status < 0 else None
    return f"it was killed ({how})" if how else f"it ended with status {status}"
