"""Information criteria of the full autoregression."""

from dataclasses import replace
from typing import Any, Unpack

import numpy as np
import pandas as pd

from dwgref.classical.controls import NEEDLESS_CONTROLS, Controls, residual_square
from dwgref.classical.products import Products
from dwgref.classical.sample import Sample, standardise
from dwgref.runtime.arguments import whole_number
from dwgref.series.detection import Terms
from dwgref.series.door import DataOptions, as_panel
from dwgref.series.panel import Panel
from dwgref.series.standardised import Standardised

_LONGEST = 12
_ROWS_PER_LAG = 24  # for an order to be tried with selected controls
_MOST_COLUMNS = 2500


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
    n_lagged = panel.n_series + (len(panel.exog_names) if exog_lags else 0)
    roomy = [p for p in range(2, _longest(panel) + 1) if len(panel.rows(p)) >= 3 * n_lagged * (p + 1)]
    if not roomy:
        return 1
    sample = Sample.of(standardised, max(roomy), exog_lags=exog_lags)
    return int(_criteria(sample).aic.iloc[1:].idxmin())


def selecting_order(standardised: Standardised, order: int | None, exog_lags: bool = False) -> int:
    """The same among equations that hold only their selected series, each of which pays for being found."""
    if order is not None:
        return whole_number("order", order)
    panel, n = standardised.panel, standardised.panel.n_series
    n_lagged = _ROWS_PER_LAG + (len(panel.exog_names) if exog_lags else 0)
    longest = min(_longest(panel), max(_MOST_COLUMNS // n, 2))
    roomy = [p for p in range(2, longest + 1) if len(panel.rows(p)) >= standardised.n_free + n_lagged * p]
    if not roomy:
        return 1
    whole = Sample.of(standardised, max(roomy), overdetermined=False, exog_lags=exog_lags).products
    targets, orders = np.flatnonzero(standardised.active).tolist(), range(1, max(roomy) + 1)
    return min(orders, key=lambda p: _selected_aic(replace(whole, lags=whole.lags[:, :p]), targets))


def _selected_aic(products: Products, targets: list[int]) -> float:
    n, order = products.lags.shape
    controls, price, total = Controls(products, order), 2 * order + 2 * np.log(n / NEEDLESS_CONTROLS), 0.0
    for target in targets:
        series = controls.of_target(target).series
        total += products.n_rows * np.log(residual_square(products, target, series)) + price * series.sum()
    return total


def _longest(panel: Panel) -> int:
    return min(_LONGEST, round(float(np.cbrt(len(panel.values) / len(panel.times)))))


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
