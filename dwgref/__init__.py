"""Which time series drives which: Granger-causal networks from a sparse vector autoregression.

Start with :func:`fit`. Names load on first use, so importing the package costs nothing.
"""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

_HOMES = {
    "analysis.fit": ["fit"],
    "analysis.network": ["Network", "load"],
    "classical.geweke": ["geweke"],
    "classical.granger": ["granger_test", "granger_tests"],
    "graphs.metrics": ["roc_curve", "score_graph"],
    "problem.certificate": ["Certificate", "certify"],
    "problem.problem": ["Problem"],
    "process.var": ["VARProcess"],
    "runtime.types": ["ConvergenceWarning", "SolverError"],
    "selection.refit": ["refit"],
    "tables.files": ["read_table"],
    "solvers.solution": ["Solution"],
    "solvers.solve": ["solve", "solve_path"],
}
_MODULES = {
    "baselines": "classical.baselines",
    "convex": "convex",
    "datasets": "app.datasets",
    "plots": "app.plots",
    "problem": "problem",
    "reference": "reference",
}
__all__ = [
    "Certificate", "ConvergenceWarning", "Network", "Problem", "Solution", "SolverError", "VARProcess",
    "baselines", "certify", "convex", "datasets", "fit", "geweke", "granger_test", "granger_tests", "load",
    "plots", "problem", "read_table", "reference", "refit", "roc_curve", "score_graph", "solve", "solve_path",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return importlib.import_module(f"dwgref.{_MODULES[name]}")
    for home, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"dwgref.{home}"), name)
    raise AttributeError(f"module 'dwgref' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
