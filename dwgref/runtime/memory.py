"""Refusing a job that cannot fit, before anything is allocated."""

from pathlib import Path

import psutil

from dwgref.runtime.wording import option

_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def usable_memory() -> int:
    """The machine's memory in bytes, or its container's where that is less."""
    limit = _CONTAINER_LIMIT.read_text().strip() if _CONTAINER_LIMIT.exists() else "max"
    total = int(psutil.virtual_memory().total)
    return total if limit == "max" else min(total, int(limit))


def memory_needed(n_series: int, order: int) -> int:
    """Bytes for the Gram matrix with the solver's two copies, and the n-by-n tables."""
    columns = n_series * order
    return 20 * columns**2 + 16 * columns * n_series + 32 * n_series**2


def require_bytes(needed: int, what: str, advice: str) -> None:
    """Raise a `ValueError` that gives the size of `what` and the `advice`, if it cannot fit."""
    if needed > (usable := usable_memory()):
        raise ValueError(
            f"{what} need about {needed / 2**30:,.1f} GiB of memory, "
            f"and this machine has {usable / 2**30:,.1f} GiB. {advice}"
        )


def require_memory(n_rows: int, n_series: int, order: int, n_parts: int = 1) -> None:
    """Refuse a problem whose moments cannot fit. It has `n_parts` sets of coefficients."""
    advice = "Use fewer series" + (" or a lower order." if order > 1 else ".")
    if n_series > 10 * n_rows:
        advice += (
            f" The table has {n_rows:,} rows and {n_series:,} columns, and rows must be time:"
            f" if each row is a series, use {option('transpose', True)}."
        )
    parts = f", with {n_parts:,} sets of coefficients," if n_parts > 1 else ""
    what = f"{n_series:,} series at order {order}{parts}"
    require_bytes(memory_needed(n_series, order * n_parts), what, advice)
