"""The kinds of value that a saved field can be, each with its way to JSON and back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from dwgref.analysis.storage.labels import decode_label, encode_label, zone_name
from dwgref.analysis.storage.offsets import decode_offset, encode_offset

_PLAIN = "biufmM"  # NumPy's kinds of array that need no pickle


@dataclass(frozen=True)
class Arrays:
    """Where one field's arrays go."""

    archive: dict[str, Any]
    field: str

    def add(self, array: Any) -> str:
        """Its key: the field's name, with a number if that is taken."""
        if not isinstance(array, np.ndarray) or array.dtype.kind not in _PLAIN:
            raise ValueError(f"The network's {self.field} must be an array of numbers to be saved.")
        key = f"{self.field}.{len(self.archive)}" if self.field in self.archive else self.field
        self.archive[key] = array
        return key


@dataclass(frozen=True)
class Kind:
    """`encode(value, arrays)` gives JSON, and `decode(json, archive)` undoes it."""

    encode: Callable[[Any, Arrays], Any]
    decode: Callable[[Any, Any], Any]


def scalar(kind: type) -> Kind:
    def encode(value: Any, arrays: Arrays) -> Any:
        plain = value.item() if isinstance(value, np.generic) else value
        if not isinstance(plain, int | float if kind is float else kind):
            raise ValueError(
                f"The network's {arrays.field} must be a {kind.__name__} to be saved, not {value!r}."
            )
        return kind(plain)

    return Kind(encode, lambda stored, _: kind(stored))


def optional(kind: Kind) -> Kind:
    return Kind(
        lambda value, arrays: None if value is None else kind.encode(value, arrays),
        lambda stored, archive: None if stored is None else kind.decode(stored, archive),
    )


def list_of(kind: Kind) -> Kind:
    return Kind(
        lambda values, arrays: [kind.encode(value, arrays) for value in values],
        lambda stored, archive: [kind.decode(item, archive) for item in stored],
    )


def record(*kinds: Kind) -> Kind:
    return Kind(
        lambda values, arrays: [
            kind.encode(value, arrays) for kind, value in zip(kinds, values, strict=True)
        ],
        lambda stored, archive: [
            kind.decode(item, archive) for kind, item in zip(kinds, stored, strict=True)
        ],
    )


def _encode_index(index: pd.Index, arrays: Arrays) -> dict[str, Any]:
    parts: dict[str, Any]
    if isinstance(index, pd.RangeIndex):
        parts = {"range": [index.start, index.stop, index.step]}
    elif isinstance(index, pd.PeriodIndex):
        parts = {"ordinals": arrays.add(index.asi8), "period": index.freqstr}
    elif isinstance(index, pd.CategoricalIndex):
        categories = _encode_index(index.categories, arrays)
        parts = {"codes": arrays.add(index.codes), "categories": categories, "ordered": bool(index.ordered)}
    elif isinstance(index, pd.DatetimeIndex) and index.tz is not None:
        parts = {"utc": arrays.add(index.tz_convert(None).to_numpy()), "zone": zone_name(index)}
    elif isinstance(index.dtype, np.dtype) and index.dtype.kind in _PLAIN:
        parts = {"values": arrays.add(index.to_numpy())}
    else:
        parts = {"labels": [encode_label(label) for label in index], "objects": bool(index.dtype == object)}
    if isinstance(index, pd.DatetimeIndex | pd.TimedeltaIndex) and index.freq is not None:
        parts["offset"] = encode_offset(index.freq)
    return {"name": encode_label(index.name), **parts}


def _decode_index(stored: dict[str, Any], archive: Any) -> pd.Index:
    match stored:
        case {"range": bounds}:
            index = pd.RangeIndex(*bounds)
        case {"ordinals": key, "period": period}:
            index = pd.PeriodIndex.from_ordinals(archive[key], freq=period)
        case {"codes": key, "categories": categories, "ordered": ordered}:
            index = pd.Index(
                pd.Categorical.from_codes(archive[key], _decode_index(categories, archive), ordered)
            )
        case {"utc": key, "zone": zone}:
            index = pd.Index(archive[key]).tz_localize("UTC").tz_convert(zone)
        case {"values": key}:
            index = pd.Index(archive[key])
        case {"labels": labels, "objects": objects}:
            index = pd.Index([*map(decode_label, labels)], object if objects else None, tupleize_cols=False)
        case _:
            raise ValueError(f"unknown index {stored!r}")
    if "offset" in stored:
        index = type(index)(index, freq=decode_offset(stored["offset"]))
    elif stored.get("freq"):  # its name, up to version 3
        index = type(index)(index, freq=stored["freq"])
    return index.rename(decode_label(stored["name"]))


def _encode_series(series: pd.Series, arrays: Arrays) -> list[Any]:
    values = _encode_index(pd.Index(series), arrays)  # which has the series' name
    return [values, _encode_index(series.index, arrays)]


def _decode_series(stored: list[Any], archive: Any) -> pd.Series:
    values, index = (_decode_index(part, archive) for part in stored)
    return values.to_series(index)


def _encode_table(table: pd.DataFrame, arrays: Arrays) -> list[Any]:
    columns = [_encode_index(pd.Index(column), arrays) for _, column in table.items()]
    return [_encode_index(table.index, arrays), *columns]


def _decode_table(stored: list[Any], archive: Any) -> pd.DataFrame:
    index, *columns = (_decode_index(part, archive) for part in stored)
    return pd.DataFrame({column.name: column for column in columns}, index)


ARRAY = Kind(lambda array, arrays: arrays.add(array), lambda key, archive: archive[key])
LABEL = Kind(lambda label, _: encode_label(label), lambda stored, _: decode_label(stored))
OFFSET = Kind(lambda offset, _: encode_offset(offset), lambda stored, _: decode_offset(stored))
INDEX = Kind(_encode_index, _decode_index)
SERIES = Kind(_encode_series, _decode_series)
TABLE = Kind(_encode_table, _decode_table)
