"""The side of a benchmark that runs in a peer's own environment: ``python peer.py NAME FILE``.

It reads its input from FILE, and writes the answer and the seconds taken back there.
"""

import sys
import time
import warnings
from typing import Any

import numpy as np


def adelie_path(past: Any, future: Any, order: Any, lams: Any, tol: Any) -> tuple[Any, float, float]:
    """On the Gram matrix, which is adelie's fastest mode. A source's lags are adjacent in `past`."""
    import adelie

    start = time.perf_counter()
    gram = adelie.matrix.dense(np.asfortranarray(past.T @ past / len(past)), method="cov")
    cross, groups = future.T @ past / len(past), np.arange(0, past.shape[1], order)
    shared = time.perf_counter() - start
    options = {"groups": groups, "penalty": np.ones(len(groups)), "lmda_path": lams, "tol": float(tol)}
    states = [
        adelie.gaussian_cov(gram, row, early_exit=False, progress_bar=False, **options) for row in cross
    ]
    seconds = time.perf_counter() - start - shared
    return [state.betas.toarray() for state in states], shared, seconds


def skglm_path(past: Any, future: Any, order: Any, lams: Any, tol: Any) -> tuple[Any, float, float]:
    """Warm-started along the path. The estimator compiles on its first fit, which is not timed."""
    import skglm

    def estimator() -> Any:
        return skglm.GroupLasso(int(order), lams[-1], tol=float(tol), fit_intercept=False, warm_start=True)

    past, answer = np.asfortranarray(past), []
    estimator().fit(past, future[:, 0].copy())
    start = time.perf_counter()
    for target in future.T.copy():
        model = estimator()
        answer.append([model.set_params(alpha=lam).fit(past, target).coef_.copy() for lam in lams])
    return answer, 0.0, time.perf_counter() - start


def pcmci_graph(x: Any, order: Any) -> tuple[Any, float, float]:
    """Partial correlations, with Benjamini-Hochberg at 5% over all lagged links."""
    from tigramite.data_processing import DataFrame
    from tigramite.independence_tests.parcorr import ParCorr
    from tigramite.pcmci import PCMCI

    start = time.perf_counter()
    found = PCMCI(DataFrame(x), ParCorr()).run_pcmci(tau_min=1, tau_max=int(order), fdr_method="fdr_bh")
    return (found["p_matrix"][:, :, 1:] <= 0.05).any(axis=2), 0.0, time.perf_counter() - start


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # the caller certifies the answer itself
    run = {"adelie": adelie_path, "skglm": skglm_path, "tigramite": pcmci_graph}[sys.argv[1]]
    answer, shared, seconds = run(**np.load(sys.argv[2]))
    np.savez(sys.argv[2], answer=answer, shared=shared, seconds=seconds)
