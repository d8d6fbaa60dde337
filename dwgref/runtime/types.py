"""Array aliases, the package's error and warning, and checks of numeric arguments."""

import difflib
import numbers
import shlex
from collections.abc import Hashable, Iterable
from contextvars import ContextVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]

ON_COMMAND_LINE = ContextVar("on_command_line", default=False)


class SolverError(RuntimeError):
    """A solver could not produce an answer that may be relied on."""


class ConvergenceWarning(UserWarning):
    """A solver stopped before its duality gap reached the tolerance."""


def whole_number(name: str, value: object, least: int = 1) -> int:
    """`value` as an int, or an error that names the argument."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def number_in(name: str, value: object, low: float, high: float = np.inf, *, closed: bool = True) -> float:
    """`value` as a finite float between `low` and `high`, which count only if `closed`."""
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        number = float(value)
        if np.isfinite(number) and (low <= number <= high if closed else low < number < high):
            return number
    if high == np.inf:
        wanted = f"of at least {low:g}" if closed else f"above {low:g}"
    else:
        wanted = f"from {low:g} to {high:g}" if closed else f"strictly between {low:g} and {high:g}"
    raise ValueError(f"{name} must be a finite number {wanted}, not {value!r}.")


def listing(names: Iterable[object], most: int = 6) -> str:
    """The first few names, quoted, for a message."""
    quoted = [repr(name) if isinstance(name, str) else str(name) for name in names]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def counted(count: int, noun: str) -> str:
    """'1 edge', '2 edges'."""
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def position_of(name: Hashable, known: Iterable[Hashable], kind: str = "series") -> int:
    """Where `name` stands in `known`; an unknown one is an error that suggests the nearest."""
    known = list(known)
    texts = [str(item) for item in known]
    if name in known:
        return known.index(name)
    if texts.count(str(name)) == 1:  # the command line spells a numbered column as text
        return texts.index(str(name))
    folded = [text.casefold() for text in texts]
    nearest = difflib.get_close_matches(str(name).casefold(), folded, n=1, cutoff=0.5)
    hint = (
        f"Did you mean {known[folded.index(nearest[0])]!r}?" if nearest else f"There are {listing(known, 8)}."
    )
    raise ValueError(f"There is no {kind} named {name!r}. {hint}")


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
