"""The depth-wise group lasso."""

from dwgref.convex.norms import group_norms
from dwgref.convex.prox import prox_penalty
from dwgref.penalties.penalty import Penalty
from dwgref.runtime.arrays import Floats


class DWGLASSO(Penalty):
    """The Euclidean norm of each edge's lags (3.18), which keeps or drops them together."""

    def group_norm(self, groups: Floats) -> Floats:
        return group_norms(groups)

    def group_dual_norm(self, groups: Floats) -> Floats:
        return group_norms(groups)

    def group_prox(self, groups: Floats, threshold: Floats) -> Floats:
        return prox_penalty(groups, threshold)
