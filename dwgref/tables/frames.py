"""Whatever holds the caller's data, as DataFrames."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow


def frames_of(data: Any) -> list[pd.DataFrame]:
    """A frame for each trial in `data`, sharing memory with it where possible."""
    if isinstance(data, str | bytes) or hasattr(data, "__fspath__"):
        raise ValueError("data must be a table. For a file, pass dwgref.read_table(path).")
    if isinstance(data, Mapping) and any(map(_is_table, data.values())):
        raise ValueError(
            "Trials go in a list, and not in a mapping. To keep their names, join them first, as with "
            "pandas.concat(trials, names=['trial'])."
        )
    several = isinstance(data, list | tuple) and len(data) > 0 and _is_table(data[0])
    return [_frame(table) for table in (data if several or getattr(data, "ndim", 0) == 3 else [data])]


def _is_table(item: Any) -> bool:
    nested = isinstance(item, list | tuple) and len(item) > 0 and isinstance(item[0], list | tuple)
    return nested or len(getattr(item, "shape", ())) == 2


def _frame(table: Any) -> pd.DataFrame:
    if hasattr(table, "to_pandas"):  # Polars, Arrow, xarray
        table = table.to_pandas()
    if isinstance(table, pd.DataFrame | pd.Series | Mapping):
        return table if isinstance(table, pd.DataFrame) else pd.DataFrame(table)
    array = np.ma.filled(table.astype(float), np.nan) if np.ma.isMaskedArray(table) else np.asarray(table)
    if array.ndim not in (1, 2):
        raise ValueError(f"data must have rows (time) and columns (series), but its shape is {array.shape}.")
    return pd.DataFrame(array, copy=False)


def only_counts(index: pd.Index) -> bool:
    """Whether the index merely numbers the rows."""
    return isinstance(index, pd.RangeIndex) and index.step == 1 and index.name is None


def is_arrow_time(dtype: Any) -> bool:
    return isinstance(dtype, pd.ArrowDtype) and dtype.kind in "mM"


def native_times(values: Any) -> pd.Index:
    """A column or an index of Arrow timestamps, dates or durations. Any other index is left as it is."""
    if not is_arrow_time(values.dtype):
        return values
    times = pyarrow.array(values.array).to_pandas(date_as_object=False)
    return pd.Index(times, name=values.name)


def joined_labels(labels: pd.DataFrame) -> pd.Index:
    rows = labels.astype(object).where(labels.notna(), "").to_numpy().tolist()
    return pd.Index([" ".join(written(part) for part in row if part != "") for row in rows])


def written(label: Hashable) -> str:
    return str(label).removesuffix(".0") if isinstance(label, float) else str(label)


def filled_down(labels: pd.Series) -> pd.Series:
    """Merged cells give a label, such as a subject or a year, only to the first of their rows."""
    is_merged = pd.notna(labels.iloc[0]) and 3 * labels.count() <= len(labels)
    return labels.ffill() if is_merged else labels
