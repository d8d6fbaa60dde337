"""Estimators to compare :func:`dwgref.fit` with. Each takes its data and options as `fit` does.

Like `fit` they standardise the series inside, so a `lam` has no units, and report in the data's units.
Unlike it they look for no deterministic terms unless ``terms="auto"``.
"""

from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
from scipy import special

from dwgref.classical.criteria import classical_order
from dwgref.classical.estimate import Estimate, adjusted
from dwgref.classical.sample import LeastSquares, Sample, regression_on
from dwgref.convex.norms import group_norms
from dwgref.problem.free_groups import pseudo_inverse
from dwgref.problem.layouts import from_standard
from dwgref.problem.problem import Problem
from dwgref.runtime.arguments import number_in
from dwgref.runtime.arrays import Floats
from dwgref.series.detection import Terms
from dwgref.series.panel import DataOptions, as_panel
from dwgref.solvers.solve import solve_path


@dataclass(frozen=True, eq=False, repr=False)
class VAREstimate(Estimate):
    """An `Estimate` with the `intercept`, and statsmodels' own `results` for the centred series."""

    intercept: Floats
    results: Any


def var(
    data: Any, order: int | None = None, *, fdr: float = 0.05, **options: Unpack[DataOptions]
) -> VAREstimate:
    """statsmodels' VAR with an intercept. Edges are the Wald tests that pass Benjamini-Hochberg at `fdr`.

    statsmodels needs one unbroken run of rows. :func:`dwgref.granger_tests` fits the same model to any data.
    """
    from statsmodels.tsa.vector_ar.var_model import VAR

    sample = _sample(data, order, None, options, overdetermined=True)
    panel, p = sample.regression.panel, sample.order
    if (np.diff(sample.rows) > 1).any() or len(panel.times) > 1 or panel.constant.any() or panel.n_series < 2:
        raise ValueError(
            "statsmodels' VAR needs two or more varying series without gaps or trials. "
            "Use dwgref.granger_tests."
        )
    values, scale = panel.values[sample.rows[0] - p : sample.rows[-1] + 1], sample.regression.scale
    centre = values.mean(axis=0)
    results = VAR(values - centre).fit(p)
    intercept = results.intercept + centre - results.coefs.sum(axis=0) @ centre
    past = _without_free(sample)[0]
    covariance, variances = (
        pseudo_inverse(past.T @ past),
        results.sigma_u.diagonal() / scale**2,
    )
    chosen, scores = _wald_graph(coefs := results.coefs * scale / scale[:, None], covariance, variances, fdr)
    return VAREstimate.of(
        sample, coefs, chosen, scores, "statsmodels' VAR", _notes(sample), intercept, results
    )


def yule_walker(
    data: Any,
    order: int | None = None,
    *,
    fdr: float = 0.05,
    terms: Terms = None,
    **options: Unpack[DataOptions],
) -> Estimate:
    """Solve the normal equations of the sample autocovariances. With divisor N, the fit is always stable.

    Edges are the asymptotic Wald tests that pass Benjamini-Hochberg at `fdr`.
    """
    sample = _sample(data, order, terms, options, overdetermined=True)
    panel, p = sample.regression.panel, sample.order
    values, count = sample.regression.read(slice(None)), len(panel.rows(0))
    R = [values[panel.rows(lag)].T @ values[panel.rows(lag) - lag] / count for lag in range(p + 1)]
    inverse = np.linalg.pinv(
        np.block([[R[b - a] if b >= a else R[a - b].T for b in range(p)] for a in range(p)]), hermitian=True
    )
    cross = np.hstack(R[1:]).T
    coefs = from_standard(B := inverse @ cross)
    variances = (R[0].diagonal() - (B * cross).sum(axis=0)) * count / (count - len(B))
    chosen, scores = _wald_graph(coefs, inverse / count, variances, fdr)
    return Estimate.of(sample, coefs, chosen, scores, "Yule-Walker", _notes(sample))


def ridge(
    data: Any, order: int | None = None, *, lam: float | None = None, fdr: float = 0.05, terms: Terms = None,
    **options: Unpack[DataOptions],
) -> Estimate:  # fmt: skip
    """``(Z'Z + 2 T lam I)^-1 Z'Y``, with `lam` by generalised cross-validation unless given.

    No coefficient is zero, so edges are the Wald statistics that pass Benjamini-Hochberg at `fdr`.
    They ignore ridge's bias, and are a ranking more than a test.
    """
    sample = _sample(data, order, terms, options, overdetermined=False)
    (Z, Y), T = _without_free(sample), len(sample.rows)
    left, spread, right = np.linalg.svd(Z, full_matrices=False)
    kept = spread > 1e-8 * np.sqrt(T)
    left, spread, right, spare = left[:, kept], spread[kept], right[kept], T - sample.free.shape[1]
    explained = left.T @ Y

    def fit_at(value: float) -> tuple[Floats, Floats]:
        """The share of each direction that is kept, and each target's residual sum of squares."""
        share = spread**2 / (spread**2 + 2 * T * value)
        return share, np.maximum((Y**2).sum(axis=0) - (share * (2 - share)) @ explained**2, 0)

    def validation_error(value: float) -> float:
        share, squares = fit_at(value)
        return float(squares.sum() / (spare - share.sum()) ** 2)

    lam = min(np.geomspace(1e-4, 100, 61), key=validation_error) if lam is None else number_in("lam", lam, 0)
    share, squares = fit_at(lam)
    gain = right.T * share / spread
    coefs, variances = (
        from_standard(gain @ explained),
        squares / max(spare - (share * (2 - share)).sum(), 1e-9),
    )
    chosen, scores = _wald_graph(coefs, gain @ gain.T, variances, fdr)
    return Estimate.of(sample, coefs, chosen, scores, f"ridge at lambda {lam:.3g}", _notes(sample))


def lasso(
    data: Any,
    order: int | None = None,
    *,
    lam: float | None = None,
    terms: Terms = None,
    **options: Unpack[DataOptions],
) -> Estimate:
    """The plain lasso (3.15) with own lags free, and `lam` by BIC unless given.

    Any non-zero lag makes an edge. A pair's score is the lambda at which it first enters the path.
    """
    sample = _sample(data, order, terms, options, overdetermined=False)
    (Z, Y), n = _without_free(sample), sample.future.shape[1]
    T, width = Z.shape
    # This is DWGLASSO at order 1, once every column of Z counts as a series. The extra targets are zero.
    weights = np.full((width, width), np.inf)
    weights[:n] = np.tile(1 - np.eye(n), sample.order)
    problem = Problem.from_regression(Z, np.pad(Y, ((0, 0), (0, width - n))), weights=weights)
    lams = problem.lambda_max * np.geomspace(1, 0.003 if 2 * width < T else 0.05, 60)
    lams = lams if lam is None else np.r_[lams[lams > number_in("lam", lam, 0)], lam]
    entry, best = np.zeros((n, n)), np.inf
    for solution in solve_path(problem, lams, tol=1e-8):
        B = solution.coefs[0, :n].T
        entry = np.maximum(entry, solution.lam * from_standard(B).any(axis=0))
        bic = T * np.log(((Y - Z @ B) ** 2).sum(axis=0) + 1e-10 * T).sum() + np.log(T) * np.count_nonzero(B)
        interpolating = np.count_nonzero(B, axis=0).max() > T / 2 and best < np.inf
        if lam is not None or (bic < best and not interpolating):
            best, coefs, chosen = bic, from_standard(B), solution.lam
    return Estimate.of(
        sample, coefs, group_norms(coefs) > 0, entry, f"lasso at lambda {chosen:.3g}", _notes(sample)
    )


def _sample(data: Any, order: int | None, terms: Terms, options: DataOptions, overdetermined: bool) -> Sample:
    regression = regression_on(as_panel(data, **options), terms)
    return Sample.of(regression, classical_order(regression, order), overdetermined=overdetermined)


def _without_free(sample: Sample) -> tuple[Floats, Floats]:
    left = LeastSquares(sample.free, np.hstack([sample.past, sample.future])).residuals
    return left[:, : sample.past.shape[1]], left[:, sample.past.shape[1] :]


def _notes(sample: Sample) -> list[str]:
    return sample.regression.panel.notes_at(sample.order)


def _wald_graph(coefs: Floats, covariance: Floats, variances: Floats, fdr: float) -> tuple[Any, Floats]:
    """Edges and Wald statistics if target i's column of B has covariance ``variances[i] * covariance``."""
    p, n, _ = coefs.shape
    precision = np.linalg.pinv(
        covariance.reshape(p, n, p, n)[:, np.arange(n), :, np.arange(n)], hermitian=True
    )
    scores = np.einsum("aij,jab,bij->ij", coefs, precision, coefs) / np.maximum(variances, 1e-12)[:, None]
    pvalues = np.where(np.eye(n), np.nan, special.chdtrc(p, scores))
    return adjusted(pvalues, "bh") < number_in("fdr", fdr, 0, 1, closed=False), scores
