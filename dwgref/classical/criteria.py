"""Information criteria of the full autoregression."""

from typing import Any, Unpack

import numpy as np
import pandas as pd

from dwgref.classical.sample import Sample, standardise
from dwgref.runtime.arguments import whole_number
from dwgref.series.detection import Terms
from dwgref.series.door import DataOptions, as_panel
from dwgref.series.standardised import Standardised

_LONGEST = 12


def order_criteria(
    data: Any, max_order: int, *, terms: Terms = None, exog: Any = None, **options: Unpack[DataOptions]
) -> pd.DataFrame:
    r"""The log-likelihood, AIC, BIC and Hannan-Quinn of the full VAR at orders 0 to `max_order`.

    All orders are fitted to the same rows. As in statsmodels, each criterion is
    :math:`\log\det\hat\Sigma + c\,k/T` for k coefficients, with c = 2, log T or 2 log log T.
    """
    standardised = standardise(as_panel(data, exog, **options), terms)
    return _criteria(Sample.of(standardised, whole_number("max_order", max_order)))


def classical_order(standardised: Standardised, order: int | None, exog_lags: bool = False) -> int:
    """`order` if given, or else AIC's choice: too few lags invalidate a test, and too many only weaken it."""
    if order is not None:
        return whole_number("order", order)
    panel = standardised.panel
    longest = min(_LONGEST, round(float(np.cbrt(len(panel.values) / len(panel.times)))))
    n_lagged = panel.n_series + (len(panel.exog_names) if exog_lags else 0)
    roomy = [p for p in range(2, longest + 1) if len(panel.rows(p)) >= 3 * n_lagged * (p + 1)]
    if not roomy:
        return 1
    sample = Sample.of(standardised, max(roomy), exog_lags=exog_lags)
    return int(_criteria(sample).aic.iloc[1:].idxmin())


def _criteria(sample: Sample) -> pd.DataFrame:
    (rows, n), active = sample.future.shape, sample.standardised.active
    units, table = 2 * np.log(sample.standardised.scale[active]).sum(), []
    for order in range(sample.order + 1):
        fit = sample.regress(sample.past[:, : n * order], sample.future[:, active])
        # Collinear series leave directions with no error, which count the same at every order.
        variances = np.maximum(np.linalg.eigvalsh(fit.residuals.T @ fit.residuals / rows), 1e-12)
        log_det, per_row = np.log(variances).sum() + units, active.sum() * (rows - fit.spare_rows) / rows
        likelihood = -rows / 2 * (active.sum() * (np.log(2 * np.pi) + 1) + log_det)
        table.append(
            [likelihood, *(log_det + per_row * np.array([2, np.log(rows), 2 * np.log(np.log(rows))]))]
        )
    return pd.DataFrame(table, columns=["log_likelihood", "aic", "bic", "hqic"]).rename_axis("order")
