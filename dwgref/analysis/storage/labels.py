"""Labels as JSON. Text, numbers, booleans and None stand as they are, and the rest are [type, parts...]."""

import datetime
import decimal
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd


def encode_label(label: Hashable) -> Any:
    """A label that would not come back as it went in is an error."""
    match label:
        case np.datetime64() | np.timedelta64():
            return encode_label(pd.Index([label])[0])
        case np.number() | np.bool_() | np.str_():
            return encode_label(label.item())
        case _ if label is None or type(label) in (bool, int, float, str):
            return label
        case tuple():
            return ["tuple", *map(encode_label, label)]
        case bytes():
            return ["bytes", label.hex()]
        case decimal.Decimal():
            return ["decimal", str(label)]
        case datetime.datetime():
            return [
                "timestamp" if isinstance(label, pd.Timestamp) else "datetime",
                label.isoformat(),
                zone_name(label),
            ]
        case datetime.date():
            return ["date", label.isoformat()]
        case datetime.time():
            return ["time", label.isoformat()]
        case datetime.timedelta():
            return ["duration", pd.Timedelta(label).isoformat()]
        case pd.Period():
            return ["period", label.ordinal, label.freqstr]
        case pd.Interval():
            return ["interval", encode_label(label.left), encode_label(label.right), label.closed]
    raise ValueError(
        f"The label {label!r} is a {type(label).__name__}, which cannot be saved. "
        "Name the series with text, numbers, dates, periods, intervals or tuples of those."
    )


def decode_label(stored: Any) -> Hashable:
    match stored:
        case None | bool() | int() | float() | str():
            return stored
        case ["tuple", *items]:
            return tuple(map(decode_label, items))
        case ["bytes", digits]:
            return bytes.fromhex(digits)
        case ["decimal", text]:
            return decimal.Decimal(text)
        case ["timestamp" | "datetime" as kind, text, zone]:
            stamp = pd.Timestamp(text) if zone is None else pd.Timestamp(text).tz_convert(zone)
            return stamp if kind == "timestamp" else stamp.to_pydatetime()
        case ["date", text]:
            return datetime.date.fromisoformat(text)
        case ["time", text]:
            return datetime.time.fromisoformat(text)
        case ["duration", text]:
            return pd.Timedelta(text)
        case ["period", ordinal, frequency]:
            return pd.Period(ordinal=ordinal, freq=frequency)
        case ["interval", left, right, closed]:
            return pd.Interval(decode_label(left), decode_label(right), closed)
    raise ValueError(f"unknown label {stored!r}")


def zone_name(stamps: Any) -> str | None:
    """The name of a time zone from any library, or its offset."""
    if stamps.tzinfo is None:
        return None
    import pyarrow

    return str(pyarrow.timestamp("ns", stamps.tzinfo).tz)
