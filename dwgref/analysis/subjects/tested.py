"""A graph whose edges are the pairs that pass a test."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from dwgref.analysis.summary import Facts, as_lines
from dwgref.graphs.graph import Graph
from dwgref.runtime.arrays import Floats
from dwgref.runtime.wording import printable


@dataclass(frozen=True, eq=False, repr=False)
class TestedGraph(Graph):
    """A pair is an edge if its `adjusted` p-value is at most `fdr`."""

    fdr: float
    _columns: dict[str, Any]  # each indexed [target, source]
    _facts: Facts

    @classmethod
    def _from_tests(
        cls, names: pd.Index, strengths: Floats, scores: Floats, columns: dict[str, Any], fdr: float,
        facts: Facts, **more: Any,
    ) -> Self:  # fmt: skip
        targets, sources = np.nonzero(columns["adjusted"] <= fdr)
        strengths, scores = np.nan_to_num(strengths[targets, sources]), np.nan_to_num(scores)
        return cls(names, sources, targets, strengths, scores, fdr, columns, facts, **more)

    @property
    def table(self) -> pd.DataFrame:
        """A row for each ordered pair, best supported first. One that could not be tested has NaN."""
        targets, sources = np.nonzero(~np.eye(len(self.names), dtype=bool))
        ranked = np.argsort(-self._scores[targets, sources], kind="stable")
        targets, sources = pairs = targets[ranked], sources[ranked]
        table = pd.DataFrame({"source": self.names[sources], "target": self.names[targets]})
        table = table.assign(**{name: column[pairs] for name, column in self._columns.items()})
        return table.assign(edge=table.adjusted <= self.fdr)

    @property
    def notes(self) -> list[str]:
        """What was left out, and what gives cause for doubt."""
        return [fact for heading, fact in self._facts if heading == "Note"]

    def summary(self, edges: int = 10) -> str:
        """What was tested, and the `edges` best supported edges."""
        found = self.edges.drop(columns=["strength", "score"])
        lines = [self._headline(), "", *as_lines(self._facts)]
        if len(found):
            lines += ["", found.head(edges).to_string(index=False, float_format="{:.3g}".format)]
        if len(found) > edges:
            lines.append(f"and {len(found) - edges:,} more")
        return printable("\n".join(lines))

    def __str__(self) -> str:
        return self.summary()

    def _headline(self) -> str:
        raise NotImplementedError

    def _details(self) -> dict[str, Any]:
        return {name: column[self._targets, self._sources] for name, column in self._columns.items()}


def typical(by_subject: Floats) -> Floats:
    """The median over the subjects that have a value."""
    has_none = np.isnan(by_subject).all(axis=0)
    return np.where(has_none, np.nan, np.nanmedian(np.where(has_none, 0, by_subject), axis=0))
