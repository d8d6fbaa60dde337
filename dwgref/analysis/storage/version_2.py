"""Format version 2, brought up to the fields of version 3.

This file is frozen. It imports nothing from the package, so that no later change can alter what it reads.
"""

from typing import Any

import numpy as np
import pandas as pd


def upgrade(fields: dict[str, Any]) -> dict[str, Any]:
    """Version 2 made no adjustments but for bursts, and looked for no misfit."""
    n_series, n_exog = len(fields["series"]), len(fields["exog"])
    return fields | {
        "logs": [],
        "steps": [],
        "lagged_exog_coefficients": np.zeros((0, n_exog, n_series)),
        "last_exog": np.zeros((0, n_exog)),
        "rounded": [],
        "own_lags": np.zeros(n_series, dtype=np.int64),
        "weighted": False,
        "rows_set_aside": 0,  # its bursts are named in its description
        "factor_loadings": np.zeros((n_series, 0)),
        "factor_delays": np.zeros((n_series, 0), dtype=np.int64),
        "factor_courses": np.zeros((0, 0)),
        "factor_times": [pd.RangeIndex(0)],
        "factor_effects": np.zeros((0, n_series)),
        "factor_transition": np.zeros((0, 0)),
        "factor_gain": np.zeros((n_series, 0)),
        "factor_state": np.zeros(0),
        "edge_order": fields["edge_lags"].shape[1],
        "misfits": [],
    }
