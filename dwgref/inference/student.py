"""Student's and Welch's tests across subjects."""

import numpy as np
from scipy import special

from dwgref.runtime.arrays import Floats


def student(samples: list[Floats], least_variances: list[Floats]) -> Floats:
    """The p-value of one sample's mean, or Welch's of the difference between two.

    Subjects run along the first axis, with NaN where one has no value. No sample's variance is taken to be
    below the mean of its `least_variances`.
    """
    means, variances, spreads = [], [], []
    with np.errstate(invalid="ignore", divide="ignore"):  # too few subjects give NaN
        for values, least in zip(samples, least_variances):
            count = (~np.isnan(values)).sum(axis=0)
            means.append(np.nansum(values, axis=0) / count)
            seen = np.nansum((values - means[-1]) ** 2, axis=0) / (count - 1)
            variances.append(np.maximum(seen, np.nansum(least, axis=0) / count) / count)
            spreads.append(variances[-1] ** 2 / (count - 1))
        variance = np.sum(variances, axis=0)
        statistics = np.abs(np.subtract.reduce(means)) / np.sqrt(variance)
        return 2 * special.stdtr(variance**2 / np.sum(spreads, axis=0), -statistics)
