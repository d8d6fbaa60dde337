"""The saved network: a NumPy zip archive of plain arrays, and a JSON header that refers to them.

The header's keys are the field names of the stored dataclasses. Renaming or adding a field is
therefore a new format version, and `read` must go on opening the old ones.
"""

import dataclasses
import json
import os
import secrets
import zipfile
import zlib
from collections.abc import Hashable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dwgref.analysis.model import Model
from dwgref.problem.layouts import Filters
from dwgref.runtime.arrays import Floats
from dwgref.selection.choice import Selection
from dwgref.series.cadence import Cadence
from dwgref.series.terms import Term

FORMAT, VERSION = "dwgref network", 1
_RECORDS: dict[str, Any] = {kind.__name__: kind for kind in (Cadence, Filters, Model, Selection, Term)}


class Contents(NamedTuple):
    names: pd.Index
    scores: Floats
    selection: Selection
    not_identifiable: list[list[Hashable]]
    notes: list[str]
    model: Model


def write(path: str | os.PathLike[str], contents: Contents) -> None:
    arrays: dict[str, Any] = {}
    header = {"format": FORMAT, "version": VERSION} | {
        k: _encode(v, arrays) for k, v in contents._asdict().items()
    }
    final = Path(path)
    if not final.parent.is_dir():
        raise FileNotFoundError(f"There is no folder {str(final.parent)!r} to save in.")
    partial = final.with_name(f".{final.name}.{secrets.token_hex(4)}.part")
    try:
        with partial.open("xb") as file:
            np.savez(file, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(final)
    finally:
        partial.unlink(missing_ok=True)


def read(path: str | os.PathLike[str]) -> Contents:
    with Path(path).open("rb") as file:
        if file.read(4) != b"PK\x03\x04":
            raise ValueError(f"{path} is not a saved dwgref network.")
        file.seek(0)
        try:
            archive = np.load(file, allow_pickle=False)
            header = json.loads(archive["header"].tobytes()) if "header" in archive else {}
            ours = isinstance(header, dict) and header.get("format") == FORMAT
            if ours and header["version"] <= VERSION:
                return Contents(*(_decode(header[name], archive) for name in Contents._fields))
        except (
            zipfile.BadZipFile,
            zlib.error,
            EOFError,
            OSError,
            LookupError,
            TypeError,
            ValueError,
            RuntimeError,
        ) as error:
            raise ValueError(f"{path} is damaged or cut short ({error}).") from None
    if not ours:
        raise ValueError(f"{path} is not a saved dwgref network.")
    raise ValueError(
        f"{path} has format version {header['version']}, and this dwgref reads up to {VERSION}. Upgrade it."
    )


def _encode(value: Any, arrays: dict[str, Any]) -> Any:
    """JSON for `value`, with its arrays moved to `arrays`."""

    def tagged(kind: str, /, **parts: Any) -> dict[str, Any]:
        return {"type": kind} | {name: _encode(part, arrays) for name, part in parts.items()}

    match value:
        case np.ndarray():
            arrays[key := f"array_{len(arrays)}"] = value
            return {"type": "array", "key": key}
        case np.generic():
            return value.item()
        case None | bool() | int() | float() | str():
            return value
        case list():
            return [_encode(item, arrays) for item in value]
        case tuple():
            return tagged("tuple", items=list(value))
        case pd.Timestamp():
            return tagged("timestamp", text=value.isoformat())
        case pd.Index():
            return tagged("index", name=value.name, **_index_parts(value))
        case pd.Series():
            return tagged("series", values=value.to_numpy(), index=value.index, name=value.name)
        case pd.DataFrame():
            return tagged(
                "frame",
                columns=[value[name].to_numpy() for name in value],
                names=list(value),
                index=value.index,
            )
        case _ if type(value).__name__ in _RECORDS:
            return tagged(
                type(value).__name__, **{f.name: getattr(value, f.name) for f in dataclasses.fields(value)}
            )
    return str(value)  # any other label keeps its text


def _index_parts(index: pd.Index) -> dict[str, Any]:
    if isinstance(index, pd.RangeIndex):
        return {"range": [index.start, index.stop, index.step]}
    if isinstance(index, pd.PeriodIndex):
        return {"ordinals": index.asi8, "period": index.freqstr}
    if isinstance(index, pd.DatetimeIndex) and index.tz is not None:
        import pyarrow

        return {"values": index.tz_convert(None).to_numpy(), "zone": pyarrow.array(index[:1]).type.tz}
    plain = isinstance(index.dtype, np.dtype) and index.dtype.kind != "O"
    return {"values": index.to_numpy() if plain else index.tolist()}


def _decode(value: Any, archive: Any) -> Any:
    if isinstance(value, list):
        return [_decode(item, archive) for item in value]
    if not isinstance(value, dict):
        return value
    parts = {name: _decode(part, archive) for name, part in value.items()}
    match parts.pop("type"):
        case "array":
            return archive[parts["key"]]
        case "tuple":
            return tuple(parts["items"])
        case "timestamp":
            return pd.Timestamp(parts["text"])
        case "index":
            return _index_from(parts).rename(parts["name"])
        case "series":
            return pd.Series(parts["values"], parts["index"], name=parts["name"])
        case "frame":
            return pd.DataFrame(dict(zip(parts["names"], parts["columns"], strict=True)), parts["index"])
        case kind:
            return _RECORDS[kind](**parts)


def _index_from(parts: dict[str, Any]) -> pd.Index:
    if "range" in parts:
        return pd.RangeIndex(*parts["range"])
    if "period" in parts:
        return pd.PeriodIndex.from_ordinals(parts["ordinals"], freq=parts["period"])
    index = pd.Index(parts["values"], tupleize_cols=False)
    return index.tz_localize("UTC").tz_convert(parts["zone"]) if "zone" in parts else index
