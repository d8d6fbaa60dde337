"""Format version 5, brought up to the fields of version 6.

This file is frozen. It imports nothing from the package, so that no later change can alter what it reads.
"""

from typing import Any


def upgrade(fields: dict[str, Any]) -> dict[str, Any]:
    """Version 5 held no probabilities, and they cannot be had without the data."""
    return fields | {"probabilities": None}
