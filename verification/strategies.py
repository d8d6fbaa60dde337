"""Inputs for the property tests, rich in zero groups, ties and extreme scales."""

import numpy as np
from hypothesis import strategies as st

from dwgref import Problem

generators = st.integers(0, 2**32 - 1).map(np.random.default_rng)
extreme_scales = st.sampled_from([1.0, 1e-200, 1e-8, 1e8, 1e200])
thresholds = st.sampled_from([0.0, 0.3, 1.0, 2.0, 5.0])


@st.composite
def grouped(draw, count=1):
    """`count` arrays of one shape (p, m). Small integers make ties with each other and with thresholds."""
    shape, rng = (draw(st.sampled_from([3, 2, 1, 4])), draw(st.sampled_from([4, 2, 1, 6]))), draw(generators)
    arrays = []
    for _ in range(count):
        values = (
            rng.integers(-2, 3, shape).astype(float) if draw(st.booleans()) else rng.standard_normal(shape)
        )
        arrays.append(values * (rng.random(shape[1]) > draw(st.sampled_from([0.3, 0, 1]))))
    return arrays if count > 1 else arrays[0]


@st.composite
def problems(draw, l2_ratios=(0.0, 0.1, 1.0), scales=(1.0, 1e-3, 1e3), weighted=True, tall=False):
    """A small problem of any shape, and a lambda in the range where its solution changes."""
    rng, n, order = draw(generators), draw(st.sampled_from([3, 1, 2, 5])), draw(st.sampled_from([2, 1, 3, 4]))
    rows = 4 * n * order + 10 if tall or draw(st.booleans()) else max(1, n * order // 2)
    x = rng.standard_normal((rows + order, n)) @ (np.eye(n) + 0.3 * rng.standard_normal((n, n)))
    x[1:] += 0.6 * np.roll(x[:-1], 1, axis=1)
    weights = None
    if weighted and draw(st.booleans()):
        free = 0 if rows > n * order else 0.5  # free groups that interpolate leave nothing to compare
        weights = rng.choice([free, 0.5, 1, 1, 2, np.inf], (n, n))
    scale = draw(st.sampled_from(scales))
    problem = Problem.from_series(scale * x, order, draw(st.sampled_from(l2_ratios)), weights=weights)
    return problem, scale**2 * draw(st.sampled_from([0.2, 0.02, 0.6, 3.0]))
