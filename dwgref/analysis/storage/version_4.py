"""Format version 4, brought up to the fields of version 5.

This file is frozen. It imports nothing from the package, so that no later change can alter what it reads.
"""

from typing import Any


def upgrade(fields: dict[str, Any]) -> dict[str, Any]:
    """Version 4 held one linear network, which DWGLASSO had proposed."""
    return fields | {"penalty": "dwglasso", "curves": None}
