"""Requests to stop: letting them clean up, and making them wait for a step that must not be cut in two."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

_STOPS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


@contextmanager
def stops_held() -> Iterator[None]:
    """Within this context, Ctrl-C and a request to terminate wait until it ends."""
    received: list[int] = []
    try:
        with _handling(_STOPS, lambda number, _: received.append(number)):
            yield
    finally:
        for number in received:
            signal.raise_signal(number)


@contextmanager
def stops_unwind() -> Iterator[None]:
    """Within this context, a signal that would kill the process at once raises `SystemExit` instead."""

    def leave(number: int, _: object) -> None:
        raise SystemExit(128 + number)

    with _handling([number for number in _STOPS if signal.getsignal(number) is signal.SIG_DFL], leave):
        yield


@contextmanager
def _handling(numbers: list[int], handler: Callable[[int, Any], None]) -> Iterator[None]:
    """Python runs handlers on its main thread only, and cannot put back one that it did not install."""
    with ExitStack() as restore:
        for number in numbers if threading.current_thread() is threading.main_thread() else []:
            if (earlier := signal.getsignal(number)) is not None:
                restore.callback(signal.signal, number, earlier)
                signal.signal(number, handler)
        yield
