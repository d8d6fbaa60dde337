"""The tables among the named arrays of a NumPy or MATLAB file."""

import math
from typing import IO, Any

import numpy as np
import pandas as pd

from dwgref.runtime.arguments import position_of
from dwgref.runtime.memory import require_bytes
from dwgref.runtime.wording import listing, option
from dwgref.tables.frames import frames_of


def npz_tables(file: IO[bytes], name: str | None, notes: list[str]) -> list[pd.DataFrame]:
    """Several matrices with the same columns are trials."""
    archive = np.load(file, allow_pickle=False)
    require_bytes(sum(member.file_size for member in archive.zip.infolist()), "Its arrays", "Save fewer.")
    arrays = dict(archive)
    shapes = {array.squeeze().shape[1:] for array in arrays.values()}
    if name is None and len(shapes) == 1 and len(shapes.pop()) == 1:
        return frames_of(list(arrays.values()))
    return frames_of(_choose(arrays, name, notes))


def matlab_tables(
    file: IO[bytes], name: str | None, transpose: bool | None, notes: list[str]
) -> list[pd.DataFrame]:
    from scipy.io import matlab

    if matlab.matfile_version(file)[0] > 1:
        raise ValueError("MATLAB's format 7.3 is not read. Save it again with the flag -v7.")
    n_values = sum(math.prod(shape) for _, shape, _ in matlab.whosmat(file))
    require_bytes(8 * n_values, "Its arrays", "Save fewer.")
    fields = pd.json_normalize(matlab.loadmat(file, simplify_cells=True)).iloc[0]  # a struct's are "s.field"
    table = _choose(
        {key: value for key, value in fields.items() if isinstance(value, np.ndarray)}, name, notes
    )
    if getattr(table, "ndim", 0) != 3:
        return frames_of(table)
    if transpose is None:
        raise ValueError(
            f"Its array has the shape {table.shape}. For series by time by trials, use "
            f"{option('transpose', True)}, and for time by series by trials, {option('transpose', False)}."
        )
    return frames_of(np.moveaxis(table, -1, 0))


def _choose(arrays: dict[str, Any], name: str | None, notes: list[str]) -> Any:
    """The array called `name`; or the only matrix; or else the longest vectors, one for each series."""
    if name is not None:
        return list(arrays.values())[position_of(name, arrays, "array")]
    numeric = {key: array.squeeze() for key, array in arrays.items() if array.dtype.kind in "biufcmM"}
    if not any(array.ndim for array in numeric.values()):
        raise ValueError("It holds no array of numbers. A MATLAB table must be written out with writetable.")
    largest = max(numeric, key=lambda key: numeric[key].size)
    matrices = [key for key, array in numeric.items() if array.ndim > 1]
    if len(matrices) > 1 and largest in matrices:
        raise ValueError(
            f"It has the arrays {listing(matrices)}. Choose one, as with {option('sheet', largest)}."
        )
    chosen = {key: array for key, array in numeric.items() if array.shape == numeric[largest].shape}
    if others := [key for key in arrays if key not in chosen]:
        notes.append(f"Read {listing(chosen)}, and left out {listing(others)}.")
    return numeric[largest] if largest in matrices else chosen
