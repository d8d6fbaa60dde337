"""Format version 3, brought up to the fields of version 4.

This file is frozen. It imports nothing from the package, so that no later change can alter what it reads.
"""

from typing import Any

import numpy as np
import pandas as pd


def upgrade(fields: dict[str, Any]) -> dict[str, Any]:
    """Version 3 knew no holidays, and continued the times by its cadence alone, whatever their `freq`.

    It fitted only complete windows, and forecast from one.
    """
    times = fields["times"]
    if isinstance(times, pd.DatetimeIndex | pd.TimedeltaIndex):
        times = type(times)(times, freq=None)
    return fields | {
        "times": times,
        "cadence_offset": None,
        "skips_holidays": False,
        "rows_used": np.full(len(fields["series"]), fields["n_rows"]),
        "last_window_step_in_recording": fields["last_window_step"],
        "last_window_doubted": np.zeros(0, dtype=np.int64),
        "last_window_doubts": np.zeros((0, fields["edge_lags"].shape[1])),
        "trial_gains": [],
        "response_sizes": False,
        "level_bias": False,
    }
