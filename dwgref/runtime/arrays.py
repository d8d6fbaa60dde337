"""Names for the kinds of array, and the unit of their rounding error."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]

EPS = 2.0**-52  # twice the most that one operation can round by, so a count of operations has room to spare
