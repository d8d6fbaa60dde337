"""Format version 2, brought up to the fields of version 3.

This file is frozen. It imports nothing from the package, so that no later change can alter what it reads.
"""

from typing import Any

import numpy as np


def upgrade(fields: dict[str, Any]) -> dict[str, Any]:
    """Version 2 made no adjustments."""
    n_series, n_exog = len(fields["series"]), len(fields["exog"])
    return fields | {
        "logs": [],
        "steps": [],
        "lagged_exog_coefficients": np.zeros((0, n_exog, n_series)),
        "last_exog": np.zeros((0, n_exog)),
    }
