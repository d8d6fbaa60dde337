"""The layout that every estimator's graph shares."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from dwgref.runtime.arrays import Floats, Ints

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Look(NamedTuple):
    """How edges are drawn. Some are `dashed` for a `reason`, in the order of `edges`."""

    directed: bool
    dashed: Sequence[bool] = ()
    reason: str = "negative"
    noun: str = "edge"


@dataclass(frozen=True, eq=False, repr=False)
class Graph:
    """Directed edges among named series, with a score for every pair. A series is never its own edge."""

    names: pd.Index
    _sources: Ints
    _targets: Ints
    _strengths: Floats
    _scores: Floats = field(repr=False)  # [target, source]

    directed: ClassVar[bool] = True  # if not, each edge is held both ways, and listed once

    @property
    def edges(self) -> pd.DataFrame:
        """Each edge's source, target, strength and score, best supported first.

        Strength is the norm of the edge's coefficients when every series has unit variance.
        """
        scores = self._scores[self._targets, self._sources]
        ranked = np.lexsort((-self._strengths, -scores))
        ranked = ranked[(self.directed | (self._sources < self._targets))[ranked]]
        columns = {"source": self.names[self._sources], "target": self.names[self._targets]}
        columns |= {"strength": self._strengths, "score": scores, **self._details()}
        return pd.DataFrame({name: column[ranked] for name, column in columns.items()})

    @property
    def adjacency(self) -> pd.DataFrame:
        """True where the row's series drives the column's."""
        present = np.zeros(self._scores.shape, bool)
        present[self._sources, self._targets] = True
        return self._labelled(present)

    @property
    def scores(self) -> pd.DataFrame:
        """Every pair's rank, chosen or not, laid out like `adjacency`. Higher is better supported."""
        return self._labelled(self._scores.T.copy())

    @property
    def influence(self) -> pd.DataFrame:
        """Each series' outgoing and incoming edges, counted and summed by strength, strongest first."""
        n, table = len(self.names), {}
        for side, ends in (("out", self._sources), ("in", self._targets)):
            table[f"{side}_degree"] = np.bincount(ends, minlength=n)
            table[f"{side}_strength"] = np.bincount(ends, self._strengths, minlength=n).astype(float)
        return pd.DataFrame(table, self.names.rename("series")).sort_values(
            "out_strength", ascending=False, kind="stable"
        )

    def to_networkx(self) -> Any:
        """A ``networkx.DiGraph`` of all the series, whose edges carry the other columns of `edges`."""
        import networkx

        graph = networkx.DiGraph() if self.directed else networkx.Graph()
        graph.add_nodes_from(self.names)
        edges = self.edges
        graph.add_edges_from(zip(edges.source, edges.target, edges.iloc[:, 2:].to_dict("records")))
        return graph

    def plot(
        self,
        ax: "Axes | None" = None,
        *,
        positions: Any = None,
        shade: str = "strength",
        most: int | None = None,
    ) -> "Axes":
        """Draw the network, with arrows from source to target.

        Parameters
        ----------
        positions
            Coordinates, such as longitude and latitude: a mapping from name to (x, y), or a table
            with a row for each series.
        shade
            The column of `edges` that sets an arrow's darkness: ``"strength"``, ``"score"``, or a network's
            ``"probability"``.
        most
            Beyond this many edges, only the best supported are drawn, and the title says so. The
            default is twice the number of series, from 100 to 1,000.
        """
        from dwgref.graphs.drawing import draw_graph

        return draw_graph(self.names, self.edges, ax, positions, shade, most, self._look)

    @property
    def _look(self) -> Look:
        return Look(self.directed)

    def _details(self) -> dict[str, Any]:
        """Further columns of `edges`."""
        return {}

    def _labelled(self, matrix: Any) -> pd.DataFrame:
        return pd.DataFrame(matrix, self.names.rename("source"), self.names.rename("target"), copy=False)

    def __repr__(self) -> str:
        n_edges = len(self._sources) // (1 if self.directed else 2)
        return f"<{type(self).__name__}: {len(self.names):,} series, {n_edges:,} edges>"
