"""The tested lags' coefficients, with confidence intervals."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from dwgref.classical.contrasts import Contrasts
from dwgref.runtime.arrays import Floats, Ints
from dwgref.series.standardised import Standardised


class Effects(NamedTuple):
    """Of the standardised series, as [pair, lag - 1]. `reach` is an interval's half width."""

    values: Floats
    standard_errors: Floats
    reach: Floats

    @classmethod
    def of(cls, contrasts: Contrasts, order: int, confidence: float) -> "Effects":
        """The pairs run through the tests, then the targets, and then the sources."""

        def by_pair(table: Floats) -> Floats:
            return table.reshape(*table.shape[:2], order, -1).swapaxes(2, 3).reshape(-1, order)

        errors = np.sqrt(np.maximum(np.einsum("tycc->tyc", contrasts.covariances), 0))
        quantiles = special.stdtrit(contrasts.spare_rows, (1 + confidence) / 2)[:, None, None]
        return cls(*map(by_pair, (contrasts.coefficients.swapaxes(1, 2), errors, quantiles * errors)))

    def table(self, series: Standardised, targets: Ints, sources: Ints) -> pd.DataFrame:
        """In the data's units, with a row for each pair and lag."""
        names, order = series.panel.names, self.values.shape[1]
        units = (series.scale[targets] / series.scale[sources])[:, None]
        values, errors, reach = ((table * units).ravel() for table in self)
        return pd.DataFrame(
            {
                "source": names[sources.repeat(order)],
                "target": names[targets.repeat(order)],
                "lag": np.tile(np.arange(1, order + 1), len(targets)),
                "effect": values,
                "standard_error": errors,
                "lower": values - reach,
                "upper": values + reach,
            }
        )
