"""Pieces of messages."""

import shlex
from collections.abc import Iterable
from contextvars import ContextVar

ON_COMMAND_LINE = ContextVar("on_command_line", default=False)


def listing(names: Iterable[object], most: int = 6) -> str:
    """The first few names, quoted, for a message."""
    quoted = [repr(name) if isinstance(name, str) else str(name) for name in names]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def counted(count: int, noun: str) -> str:
    """'1 edge', '2 edges'."""
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def percent(share: float) -> str:
    return f"{100 * share:.3g}%"


def printable(text: object) -> str:
    """Text from a file, made safe for a terminal."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in str(text))


def option(name: str, value: object) -> str:
    """An option as the user would type it, in Python or on the command line, for an error message."""
    if not ON_COMMAND_LINE.get():
        return f"{name}={value!r}"
    flag = name.replace("_", "-")
    if isinstance(value, bool):
        return f"--{flag}" if value else f"--no-{flag}"
    words = [str(word) for word in (value if isinstance(value, list) else [value])]
    if any(word.startswith("-") for word in words):
        return " ".join(f"--{flag}={shlex.quote(word)}" for word in words)
    return f"--{flag} {shlex.join(words)}"
