"""Geweke's measures of interaction, estimated from data."""

from collections.abc import Callable
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from dwgref.classical.criteria import classical_order
from dwgref.classical.sample import Sample, standardise
from dwgref.design.lags import lagged
from dwgref.process.interaction import Interaction, Measure, interaction, roles
from dwgref.runtime.arguments import Names
from dwgref.runtime.arrays import Floats
from dwgref.series.detection import Terms
from dwgref.series.door import DataOptions, as_panel

Features = Callable[[Floats], ArrayLike]


def geweke(
    data: Any,
    *,
    source: Names,
    target: Names,
    order: int | None = None,
    given: Names | None = None,
    measure: Measure = "log",
    features: Features | None = None,
    terms: Terms = None,
    exog: Any = None,
    **options: Unpack[DataOptions],
) -> Interaction:
    """How much `source` and `target` tell about each other: in each direction, instantaneously and in all.

    A part of a VAR has infinite order, so the measures approach :meth:`VARProcess.causality` only as
    `order` grows. Each is biased upwards by about its number of coefficients over the number of rows.

    Parameters
    ----------
    measure
        ``"log"`` for Geweke's log ratios of error variances, ``"variance"`` for the thesis's
        differences (Def. 2.10), which are in the data's squared units.
    features
        Widens the modelling space (Example 3). It is called for each series with that series' lags,
        shaped ``(rows, order)``, and returns more regressors, which are left out whenever the series is.
    source, target, order, given, terms, exog, **options
        As for :func:`dwgref.granger_test`.

    Examples
    --------
    >>> import dwgref
    >>> data = dwgref.VARProcess([[0.0, 0.0], [1.0, 0.0]], names=["x", "y"]).simulate(20_000, seed=0)
    >>> round(dwgref.geweke(data, source="x", target="y", order=1).forward, 1)  # log 2
    0.7
    """
    panel = as_panel(data, exog, **options)
    x, y, z = roles(panel.names, source, target, given, panel.set_aside)
    standardised = standardise(panel.among(x + y + z), terms)
    sample = Sample.of(standardised, classical_order(standardised, order))
    extras = [_features_of(sample, series, features) for series in range(len(x + y + z))]

    def errors(series: list[int]) -> Floats:
        design = np.hstack([sample.past[:, sample.columns(series)], *(extras[k] for k in series)])
        fit = sample.regress(design, sample.future[:, series])
        if fit.spare_rows < len(x + y):
            n_regressors = design.shape[1] + standardised.n_free
            raise ValueError(f"{len(design)} rows are too few for {n_regressors} regressors. Try dwgref.fit.")
        residuals = fit.residuals * (np.abs(fit.residuals).max(axis=0) > 1e-9) * standardised.scale[series]
        return residuals.T @ residuals / len(residuals)

    positions = np.split(np.arange(len(extras)), [len(x), len(x + y)])
    return interaction(errors, positions[0].tolist(), positions[1].tolist(), positions[2].tolist(), measure)


def _features_of(sample: Sample, series: int, features: Features | None) -> Floats:
    panel, count = sample.standardised.panel, len(sample.rows)
    if features is None or not sample.standardised.active[series]:
        return np.zeros((count, 0))
    made = np.asarray(features(lagged(panel.values[:, [series]], sample.rows, sample.order)), dtype=float)
    if made.ndim not in (1, 2) or len(made) != count or not np.isfinite(made).all():
        raise ValueError(
            f"features must return {count} finite rows, and did not for series {panel.names[series]!r}."
        )
    made = made.reshape(count, -1)
    made = made[:, np.ptp(made, axis=0) > 0]
    return (made - made.mean(axis=0)) / made.std(axis=0)
