"""The saved network: a NumPy zip archive of plain arrays, and a JSON header with the rest.

`schema` lists what the current version holds. Each older version has a frozen reader that turns it into
the next one's fields. A joint network has such fields for each of its `data_sets`.
"""

import json
import os
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from dwgref.analysis.model import Result
from dwgref.analysis.storage import schema, version_1, version_2, version_3, version_4, version_5
from dwgref.runtime.replacing import replacing

FORMAT, VERSION = "dwgref network", 6
_UPGRADES = {2: version_2.upgrade, 3: version_3.upgrade, 4: version_4.upgrade, 5: version_5.upgrade}
_ZIP = b"PK\x03\x04"
_DAMAGE = zipfile.BadZipFile, zlib.error, EOFError, OSError, LookupError, TypeError, ValueError, RuntimeError


def write(path: str | os.PathLike[str], results: dict[str, Result], notes: list[str]) -> None:
    """`results` has one without a name, or several. `notes` are on them all."""
    arrays: dict[str, Any] = {}
    encoded = {name: schema.encode(schema.fields_of(result), arrays) for name, result in results.items()}
    header: dict[str, Any] = {"format": FORMAT, "version": VERSION}
    header |= {"fields": encoded[""]} if "" in encoded else {"data_sets": encoded, "notes": notes}
    with replacing([Path(path)]) as (staged,), staged.open("wb") as file:
        np.savez(file, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)


def read(path: str | os.PathLike[str]) -> tuple[dict[str, Result], list[str]]:
    with Path(path).open("rb") as file:
        if file.read(len(_ZIP)) != _ZIP:
            raise ValueError(f"{path} is not a saved dwgref network.")
        file.seek(0)
        try:
            archive = np.load(file, allow_pickle=False)
            header = json.loads(archive["header"].tobytes()) if "header" in archive else {}
            ours = isinstance(header, dict) and header.get("format") == FORMAT
            if ours and header["version"] <= VERSION:
                results = _results(header, archive)
                return results, results[""].notes if "" in results else header["notes"]
        except _DAMAGE as error:
            raise ValueError(f"{path} is damaged or cut short ({error}).") from None
    if not ours:
        raise ValueError(f"{path} is not a saved dwgref network.")
    raise ValueError(
        f"{path} has format version {header['version']}, and this dwgref reads up to {VERSION}. Upgrade it."
    )


def _results(header: dict[str, Any], archive: Any) -> dict[str, Result]:
    parts = {name: header | {"fields": fields} for name, fields in header.get("data_sets", {}).items()}
    return {
        name: schema.result_from(_fields(part, archive)) for name, part in (parts or {"": header}).items()
    }


def _fields(header: dict[str, Any], archive: Any) -> dict[str, Any]:
    if header["version"] == 1:
        fields = version_1.read(header, archive)
    else:
        fields = schema.decode(header["fields"], archive)
    for version, upgrade in _UPGRADES.items():
        if header["version"] <= version:
            fields = upgrade(fields)
    return fields
