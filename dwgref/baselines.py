"""Estimators to compare :func:`dwgref.fit` with. Each takes its data and options as `fit` does.

Like `fit` they standardise the series inside, so a `lam` has no units, and report in the data's units.
Unlike it they look for no deterministic terms unless ``terms="auto"``.
"""

from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
from scipy import linalg, special

from dwgref.classical.criteria import classical_order
from dwgref.classical.estimate import Estimate, adjusted
from dwgref.classical.sample import LeastSquares, Sample, standardise
from dwgref.design.design import Design
from dwgref.design.layouts import from_standard, to_standard
from dwgref.design.regressors import Groups
from dwgref.penalties import DWGLASSO
from dwgref.problem.problem import Problem
from dwgref.runtime.arguments import number_in
from dwgref.runtime.arrays import Bools, Floats
from dwgref.series.detection import Terms
from dwgref.series.door import DataOptions, as_panel
from dwgref.series.usage import notes_at
from dwgref.solvers.solve import solve_path

_DEPENDENT = 1e-8  # a standardised direction with less spread than this is rounding error
_RANK_CUTOFF = 1e-13  # and so is an eigenvalue of their Gram matrix with less of the largest
_RIDGE_GRID = np.geomspace(1e-4, 100, 61)
_LASSO_POINTS = 60
_LEAST_VARIANCE = 1e-12
_EXACT_FIT = 1e-10  # keeps the logarithm of an exact fit's error finite


@dataclass(frozen=True, eq=False, repr=False)
class VAREstimate(Estimate):
    """An `Estimate` with the `intercept`, and statsmodels' own `results` for the centred series."""

    intercept: Floats
    results: Any


def var(
    data: Any,
    order: int | None = None,
    *,
    fdr: float = 0.05,
    exog: Any = None,
    **options: Unpack[DataOptions],
) -> VAREstimate:
    """statsmodels' VAR with an intercept. Edges are the Wald tests that pass Benjamini-Hochberg at `fdr`.

    statsmodels needs one unbroken run of rows. :func:`dwgref.granger_tests` fits the same model to any data.
    """
    from statsmodels.tsa.vector_ar.var_model import VAR

    sample = _sample(data, order, None, exog, options, overdetermined=True)
    panel, scale = sample.standardised.panel, sample.standardised.scale
    if (np.diff(sample.rows) > 1).any() or len(panel.times) > 1 or panel.constant.any() or panel.n_series < 2:
        raise ValueError(
            "statsmodels' VAR needs two or more varying series without gaps or trials. "
            "Use dwgref.granger_tests."
        )
    used = slice(sample.rows[0] - sample.order, sample.rows[-1] + 1)
    centre = panel.values[used].mean(axis=0)
    results = VAR(panel.values[used] - centre, panel.exog[used] if panel.exog_names else None).fit(
        sample.order
    )
    intercept = results.intercept + centre - results.coefs.sum(axis=0) @ centre

    coefs = results.coefs * scale / scale[:, None]
    noise = results.sigma_u / np.outer(scale, scale)
    past, _ = _without_free(sample)
    chosen, scores = _wald_graph(
        coefs, np.linalg.pinv(past.T @ past, _RANK_CUTOFF, hermitian=True), noise, fdr
    )
    method, notes = "statsmodels' VAR", _notes(sample)
    return VAREstimate.of(
        sample, coefs, noise, chosen, scores, method, notes, intercept=intercept, results=results
    )


def yule_walker(
    data: Any,
    order: int | None = None,
    *,
    fdr: float = 0.05,
    terms: Terms = None,
    exog: Any = None,
    **options: Unpack[DataOptions],
) -> Estimate:
    """Solve the normal equations of the sample autocovariances.

    Their divisor is N, so without `exog` the fit is always stable. Edges are the asymptotic Wald tests
    that pass Benjamini-Hochberg at `fdr`.
    """
    sample = _sample(data, order, terms, exog, options, overdetermined=True)
    n, count = sample.future.shape[1], len(sample.standardised.panel.rows(0))
    covariance = _window_covariance(sample)
    now, with_past, of_past = covariance[:n, :n], covariance[n:, :n], covariance[n:, n:]
    inverse = np.linalg.pinv(of_past, hermitian=True)
    B = inverse @ with_past
    noise = (now - with_past.T @ B) * count / (count - len(B))
    coefs = from_standard(B)
    chosen, scores = _wald_graph(coefs, inverse / count, noise, fdr)
    return Estimate.of(sample, coefs, (noise + noise.T) / 2, chosen, scores, "Yule-Walker", _notes(sample))


def ridge(
    data: Any,
    order: int | None = None,
    *,
    lam: float | None = None,
    fdr: float = 0.05,
    terms: Terms = None,
    exog: Any = None,
    **options: Unpack[DataOptions],
) -> Estimate:
    """``(Z'Z + 2 T lam I)^-1 Z'Y``, with `lam` by generalised cross-validation unless given.

    No coefficient is zero, so edges are the Wald statistics that pass Benjamini-Hochberg at `fdr`.
    They ignore ridge's bias, and are a ranking more than a test.
    """
    sample = _sample(data, order, terms, exog, options, overdetermined=False)
    Z, Y = _without_free(sample)
    T, spare = len(Y), len(Y) - sample.standardised.n_free
    left, spread, right = np.linalg.svd(Z, full_matrices=False)
    kept = spread > _DEPENDENT * np.sqrt(T)
    left, spread, right = left[:, kept], spread[kept], right[kept]
    explained = left.T @ Y

    def share_kept(value: float) -> Floats:
        return spread**2 / (spread**2 + 2 * T * value)

    def validation_error(value: float) -> float:
        share = share_kept(value)
        squares = np.sum(Y**2) - np.sum((share * (2 - share)) @ explained**2)
        return float(max(squares, 0) / (spare - share.sum()) ** 2)

    lam = min(_RIDGE_GRID, key=validation_error) if lam is None else number_in("lam", lam, 0)
    share = share_kept(lam)
    gain = right.T * share / spread
    residuals = Y - Z @ (gain @ explained)
    noise = residuals.T @ residuals / max(spare - (share * (2 - share)).sum(), _EXACT_FIT)
    coefs = from_standard(gain @ explained)
    chosen, scores = _wald_graph(coefs, gain @ gain.T, noise, fdr)
    return Estimate.of(sample, coefs, noise, chosen, scores, f"ridge at lambda {lam:.3g}", _notes(sample))


def lasso(
    data: Any,
    order: int | None = None,
    *,
    lam: float | None = None,
    terms: Terms = None,
    exog: Any = None,
    **options: Unpack[DataOptions],
) -> Estimate:
    """The plain lasso (3.15) with own lags free, and `lam` by BIC unless given.

    Any non-zero lag makes an edge. A pair's score is the lambda at which it first enters the path.
    """
    sample = _sample(data, order, terms, exog, options, overdetermined=False)
    Z, Y = _without_free(sample)
    (T, n_columns), n = Z.shape, Y.shape[1]
    singles = Design(
        Groups(np.hsplit(Z, n_columns), Y), np.arange(T)
    )  # the lasso is DWGLASSO on groups of one
    problem = Problem(singles, DWGLASSO(weights=np.tile(1 - np.eye(n), sample.order)))
    lams = problem.lambda_max * np.geomspace(1, 0.003 if 2 * n_columns < T else 0.05, _LASSO_POINTS)
    if lam is not None:
        lams = np.r_[lams[lams > number_in("lam", lam, 0)], lam]

    entry, lowest = np.zeros((n, n)), np.inf
    for solution in solve_path(problem, lams, tol=1e-8):
        B = solution.coefs[0].T
        entry = np.maximum(entry, solution.lam * from_standard(B).any(axis=0))
        squares = ((Y - Z @ B) ** 2).sum(axis=0) + _EXACT_FIT * T
        bic = T * np.log(squares).sum() + np.log(T) * np.count_nonzero(B)
        interpolating = np.count_nonzero(B, axis=0).max() > T / 2 and lowest < np.inf
        if lam is not None or (bic < lowest and not interpolating):
            lowest, coefs, chosen = bic, from_standard(B), solution.lam

    spare = np.maximum(T - sample.standardised.n_free - np.count_nonzero(coefs, axis=(0, 2)), 1)
    errors = (Y - Z @ to_standard(coefs)) / np.sqrt(spare)
    edges = np.asarray(coefs.any(axis=0))
    method = f"lasso at lambda {chosen:.3g}"
    return Estimate.of(sample, coefs, errors.T @ errors, edges, entry, method, _notes(sample))


def _sample(
    data: Any, order: int | None, terms: Terms, exog: Any, options: DataOptions, overdetermined: bool
) -> Sample:
    series = standardise(as_panel(data, exog, **options), terms)
    return Sample.of(series, classical_order(series, order), overdetermined=overdetermined)


def _without_free(sample: Sample) -> tuple[Floats, Floats]:
    left = sample.regress(sample.past[:, :0], np.hstack([sample.past, sample.future])).residuals
    return left[:, : sample.past.shape[1]], left[:, sample.past.shape[1] :]


def _window_covariance(sample: Sample) -> Floats:
    """Of ``(x(t), ..., x(t - p))`` given ``exog(t)``, with everything outside the data taken as zero."""
    series, lags = sample.standardised, range(sample.order + 1)
    panel, values = series.panel, series.read(slice(None))
    rows = [panel.rows(lag) for lag in lags]
    count = len(rows[0])
    R = [values[rows[lag]].T @ values[rows[lag] - lag] / count for lag in lags]
    covariance = np.block([[R[b - a] if b >= a else R[a - b].T for b in lags] for a in lags])
    if not panel.exog_names:
        return covariance
    terms, regressors = np.hsplit(series.free_columns(rows[0]), [len(series.levels.shared)])
    exog = np.zeros(panel.exog.shape)
    exog[rows[0]] = LeastSquares(terms, regressors, series.by_trial(rows[0])).residuals
    with_exog = np.hstack([exog[rows[lag]].T @ values[rows[lag] - lag] / count for lag in lags])
    return covariance - with_exog.T @ linalg.pinvh(exog.T @ exog / count, atol=_LEAST_VARIANCE) @ with_exog


def _notes(sample: Sample) -> list[str]:
    return notes_at(sample.standardised.panel, sample.order)


def _wald_graph(coefs: Floats, covariance: Any, noise: Floats, fdr: float) -> tuple[Bools, Floats]:
    """Edges and Wald statistics if target i's column of B has covariance ``noise[i, i] * covariance``."""
    order, n, _ = coefs.shape
    by_source = covariance.reshape(order, n, order, n)[:, np.arange(n), :, np.arange(n)]
    precision = np.linalg.pinv(by_source, hermitian=True)
    variances = np.maximum(noise.diagonal(), _LEAST_VARIANCE)
    scores = np.einsum("aij,jab,bij->ij", coefs, precision, coefs) / variances[:, None]
    pvalues = np.where(np.eye(n), np.nan, special.chdtrc(order, scores))
    return adjusted(pvalues, "bh") < number_in("fdr", fdr, 0, 1, closed=False), scores
