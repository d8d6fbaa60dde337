"""Ground truth: the formulas in CVXPY, written from Z and Y and sharing no arithmetic with the solvers."""

from dwgref.reference.formulations import (
    Formulation,
    constrained_least_squares,
    dwglasso,
    lasso,
    norm_constrained,
    ridge,
    stable_dwglasso,
)
from dwgref.reference.twins import group_norm

__all__ = [
    "Formulation",
    "constrained_least_squares",
    "dwglasso",
    "group_norm",
    "lasso",
    "norm_constrained",
    "ridge",
    "stable_dwglasso",
]
