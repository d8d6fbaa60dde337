"""Arrow-backed times as pandas' own, which alone have its calendars."""

from typing import Any

import pandas as pd


def is_arrow_time(dtype: Any) -> bool:
    return isinstance(dtype, pd.ArrowDtype) and dtype.kind in "mM"


def native_times(values: Any) -> pd.Index:
    """A column or an index of Arrow timestamps, dates or durations. Any other index is left as it is."""
    if not is_arrow_time(values.dtype):
        return values
    import pyarrow

    times = pyarrow.array(values.array).to_pandas(date_as_object=False)
    return pd.Index(times, name=values.name)
