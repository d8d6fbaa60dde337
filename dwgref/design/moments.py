"""The products of the regressors and targets, which stand in for the rows."""

from dataclasses import dataclass

from dwgref.runtime.arrays import Floats


@dataclass(frozen=True, eq=False)
class Moments:
    """All that least squares needs of the data, in the layout of the thesis's alternate form.

    Attributes
    ----------
    gram
        ``Z'Z/T``, with each group's `width` columns adjacent.
    cross
        ``Y'Z/T``: a row for each target.
    power
        ``diag(Y'Y)/T``.
    n_rows
        T.
    past_size, future_size, rounding
        The entry for two columns is within `rounding` times both their sizes of the exact one. A
        column's size is at least its root mean square.
    """

    gram: Floats
    cross: Floats
    power: Floats
    n_rows: int
    width: int
    past_size: Floats
    future_size: Floats
    rounding: float
