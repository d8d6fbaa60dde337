"""Going through long data a block of rows at a time."""

from collections.abc import Iterator

import numpy as np

from dwgref.runtime.arrays import EPS, Ints

BLOCK_CELLS = 2**21  # 16 MiB at a time
_SHORTEST = 2048  # shorter blocks would leave the matrix products waiting for memory
_LONGEST = 8192  # the rounding error of a sum grows with its length


def row_blocks(rows: Ints, width: int, least: int = _SHORTEST) -> Iterator[Ints]:
    """Split sorted `rows` so that each block spans a small part of a table `width` wide."""
    span = min(max(least, BLOCK_CELLS // max(1, width)), _LONGEST)
    cuts = np.searchsorted(rows, np.arange(rows[0] + span, rows[-1] + 1, span))
    yield from (block for block in np.split(rows, cuts) if len(block))


def summing_error(rows: Ints) -> float:
    """The most that rounding can change a sum of products over `row_blocks`, relative to their sizes."""
    within_a_block = min(len(rows), _LONGEST)
    n_blocks = int(rows[-1] - rows[0]) // _SHORTEST + 1
    return EPS * (within_a_block + n_blocks + 1)
