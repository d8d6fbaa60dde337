"""Checking arguments, in the forms that people pass them."""

import difflib
import numbers
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from dwgref.runtime.arrays import Floats
from dwgref.runtime.wording import listing, printable

Names = Hashable | Sequence[Hashable]
MOST_STEPS = 100_000  # a few seconds' work, and far beyond what any fit can foresee


def as_list(value: Any) -> list[Any]:
    """None, one item or any collection of them, as a list in which NumPy's numbers and text are Python's."""
    if value is None:
        return []
    if isinstance(value, np.ndarray) and not value.ndim:
        value = value[()]
    several = isinstance(value, Iterable) and not isinstance(value, str | bytes)
    items = value if several else [value]
    return [item.item() if isinstance(item, np.number | np.bool_ | np.str_) else item for item in items]


def checked_options(options: Any, known: type) -> Any:
    """`options` must be fields of the TypedDict `known`. One that can be read only once becomes a list."""
    if unknown := [name for name in options if name not in known.__annotations__]:
        raise TypeError(f"Unexpected option {listing(unknown)}.")
    return {name: list(value) if isinstance(value, Iterator) else value for name, value in options.items()}


def is_flag(value: object) -> bool:
    return isinstance(value, bool | np.bool_)


def flag(name: str, value: object) -> bool:
    if not is_flag(value):
        raise ValueError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def whole_number(name: str, value: object, least: int = 1) -> int:
    """`value` as an int, or an error that names the argument."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def step_count(value: object, least: int = 1, name: str = "steps") -> int:
    """How far to run a process, which takes time and memory in proportion."""
    steps = whole_number(name, value, least)
    if steps > MOST_STEPS:
        raise ValueError(f"{name} must be at most {MOST_STEPS:,}, not {steps:,}.")
    return steps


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


def lambdas(lams: Any) -> Floats:
    """One or more lambdas as an array."""
    values = [number_in("Each of lams", value, 0) for value in as_list(lams)]
    if not values:
        raise ValueError("lams must hold at least one number.")
    return np.array(values)


def spelled_alike(name: Hashable, known: Iterable[Hashable]) -> list[int]:
    """The command line spells a numbered column as text, and a hidden character as messages print it."""
    return [k for k, item in enumerate(known) if str(name) in (str(item), printable(item))]


def position_of(
    name: Hashable,
    known: Iterable[Hashable],
    kind: str = "series",
    set_aside: Mapping[Hashable, str] | None = None,
) -> int:
    """Where `name` stands in `known`; an unknown one is an error that says why it was `set_aside`,
    or else suggests the nearest.
    """
    known = list(known)
    texts = [str(item) for item in known]
    if isinstance(name, Hashable) and name in known:
        return known.index(name)
    if len(alike := spelled_alike(name, known)) == 1:
        return alike[0]
    if set_aside and (alike := spelled_alike(name, set_aside)):
        raise ValueError(f"{name!r} is not a series: {list(set_aside.values())[alike[0]]}.")
    folded = [text.casefold() for text in texts]
    nearest = difflib.get_close_matches(str(name).casefold(), folded, n=1, cutoff=0.5)
    hint = (
        f"Did you mean {known[folded.index(nearest[0])]!r}?" if nearest else f"There are {listing(known, 8)}."
    )
    raise ValueError(f"There is no {kind} named {name!r}. {hint}")
