"""How the Numba kernels are compiled, cached and announced."""

import hashlib
import sys
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# Reordered sums let loops vectorise. Infinities stay meaningful, because they mark forbidden edges.
_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "nsz", "arcp"},
    "no_cfunc_wrapper": True,
}
_announced = threading.Event()


def helper(function: Function) -> Function:
    """Compile a function that only compiled code calls, and that neither makes nor returns arrays.

    It skips reference counting, which costs more than the arithmetic of a short sweep.
    """
    return cast(Function, register_jitable(_nrt=False, **_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """A `helper` that is copied into its callers, so that a constant argument unrolls its loops."""
    return cast(Function, register_jitable(_nrt=False, forceinline=True, **_OPTIONS)(function))


def allocator(function: Function) -> Function:
    """Compile a function that only compiled code calls, and that makes arrays."""
    return cast(Function, register_jitable(**_OPTIONS)(function))


def kernel(function: Function) -> Function:
    """Compile an entry point: serial and free of the GIL, so safe under threads and forks."""
    # Numba names the cache after the function, and unpickles it before it sees that the source has changed.
    # After an upgrade that would fail on a renamed type, so each version of the source gets its own cache.
    function.__qualname__ += f"_{_source_digest(function)}"
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # no cache folder is writable
        return cast(Function, numba.njit(**_OPTIONS)(function))


def _source_digest(function: Callable[..., Any]) -> str:
    """Of this package's files that define what the function's module defines or imports."""
    homes = {str(getattr(value, "__module__", None)) for value in function.__globals__.values()}
    files = [sys.modules[name].__file__ for name in sorted(homes) if name.startswith("dwgref.")]
    return hashlib.sha256(b"".join(Path(file).read_bytes() for file in files if file)).hexdigest()[:12]


class _Announcer(event.Listener):  # type: ignore[misc]
    def on_start(self, _: object) -> None:
        if not _announced.is_set():
            _announced.set()
            print("dwgref is compiling its kernels for this machine; later runs skip this.", file=sys.stderr)

    def on_end(self, _: object) -> None:
        """Nothing is said when compiling ends."""


def announcing() -> AbstractContextManager[object]:
    """Within this context, a kernel that is not in the cache says once that it is compiling."""
    return event.install_listener("numba:compile", _Announcer())
