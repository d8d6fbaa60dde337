"""Format version 3, brought up to the fields of version 4.

This file is frozen. It imports nothing from the package, so that no later change can alter what it reads.
"""

from typing import Any

import pandas as pd


def upgrade(fields: dict[str, Any]) -> dict[str, Any]:
    """Version 3 knew no holidays, and continued the times by its cadence alone, whatever their `freq`."""
    times = fields["times"]
    if isinstance(times, pd.DatetimeIndex | pd.TimedeltaIndex):
        times = type(times)(times, freq=None)
    return fields | {"times": times, "cadence_offset": None, "skips_holidays": False}
