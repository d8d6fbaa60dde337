"""The depth-wise norm and what convex analysis derives from it (thesis 3.4 and 3.5).

A group runs along axis 0. So coefficients of shape ``(order, n, n)`` have one group per edge,
and a vector of m groups of size p has shape ``(p, m)``.
"""

from dwgref.convex.induced import NormBracket, induced_norm, printed_norm_bound
from dwgref.convex.norms import (
    depthwise_norm,
    dual_norm,
    group_norms,
    in_subdifferential,
    norm_conjugate,
    norm_subgradient,
)
from dwgref.convex.prox import (
    LossProx,
    dual_norm_from_prox,
    project_dual_ball,
    prox_penalty,
    shrink_singular_values,
    soft_threshold,
)

__all__ = [
    "LossProx",
    "NormBracket",
    "depthwise_norm",
    "dual_norm",
    "dual_norm_from_prox",
    "group_norms",
    "in_subdifferential",
    "induced_norm",
    "norm_conjugate",
    "norm_subgradient",
    "printed_norm_bound",
    "project_dual_ball",
    "prox_penalty",
    "shrink_singular_values",
    "soft_threshold",
]
