"""What the default rule does to each series on its own, without the cost of a fit."""

import numpy as np

from dwgref.series.adjustment import adjusted
from dwgref.series.detection import choose_terms
from dwgref.series.door import as_panel


def prepared(data, exog=None, terms="auto", **options):
    return adjusted(choose_terms(as_panel(data, exog, **options), terms), terms)


def times_of_steps(data, **options):
    return [(step.series, step.time) for step in prepared(data, **options).steps]


def logged(data, **options):
    return [log.series for log in prepared(data, **options).logs]


def autoregressive(shocks, persistence):
    values = np.array(shocks, dtype=float)
    for row in range(1, len(values)):
        values[row] += persistence * values[row - 1]
    return values


def staircase(rows, sizes_at):
    return sum(size * (np.arange(rows) >= start) for start, size in sizes_at.items())
