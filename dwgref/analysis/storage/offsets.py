"""Pandas' date offsets as JSON, by their class and arguments, since their names leave out the holidays."""

import datetime
from typing import Any

import numpy as np
import pandas as pd

from dwgref.analysis.storage.labels import decode_label, encode_label

_CLASSES = {name: getattr(pd.offsets, name) for name in pd.offsets.__all__}
_WEEKDAY = "dateutil weekday"


def encode_offset(offset: Any) -> dict[str, Any]:
    name = type(offset).__name__
    if _CLASSES.get(name) is not type(offset):
        raise ValueError(
            f"The index's freq is a {name}, which is not one of pandas' own and cannot be saved. "
            "Fit the data with index.freq = None."
        )
    arguments = dict(offset.kwds)
    if (calendar := arguments.pop("calendar", None)) is not None:
        arguments["weekmask"] = "".join(str(int(works)) for works in calendar.weekmask)
        arguments["holidays"] = tuple(np.datetime_as_string(calendar.holidays))
    if hasattr(weekday := arguments.get("weekday"), "n"):
        arguments["weekday"] = (_WEEKDAY, weekday.weekday, weekday.n)  # type: ignore[union-attr]
    return {
        "class": name,
        "n": int(offset.n),
        "normalize": bool(offset.normalize),
        "arguments": {key: encode_label(value) for key, value in arguments.items()},
    }


def decode_offset(stored: dict[str, Any]) -> Any:
    arguments: dict[str, Any] = {key: decode_label(value) for key, value in stored["arguments"].items()}
    if isinstance(arguments.get("offset"), datetime.timedelta):
        arguments["offset"] = arguments["offset"].to_pytimedelta()
    if isinstance(weekday := arguments.get("weekday"), tuple):
        from dateutil import relativedelta  # type: ignore[import-untyped]

        arguments["weekday"] = relativedelta.weekday(*weekday[1:])
    return _CLASSES[stored["class"]](stored["n"], stored["normalize"], **arguments)
