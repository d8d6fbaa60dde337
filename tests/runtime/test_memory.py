"""What a job needs, and the refusal of one that cannot fit."""

import tracemalloc

import numpy as np
import pytest

import dwgref
from dwgref import fit


def test_a_job_too_large_is_refused_with_its_size():
    for function in (fit, lambda x: dwgref.Problem.from_series(x, 1)):
        with pytest.raises(ValueError, match=r"GiB of memory.*rows must be time"):
            function(np.zeros((50, 400_000), np.int8))


@pytest.mark.slow
def test_long_data_need_little_more_memory_than_they_take():
    x = np.random.default_rng(0).standard_normal((200_000, 50))
    fit(x[:500], 4)
    tracemalloc.start()
    fit(x, 4)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * x.nbytes  # the lagged matrix alone would be four times the data
