"""A check on one's own data: how many edges are found where there can be none?"""

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from dwgref.analysis.fit import fit
from dwgref.analysis.network import Network
from dwgref.analysis.shifts import Stretch, way_to_part
from dwgref.analysis.summary import as_lines
from dwgref.runtime.arguments import whole_number
from dwgref.runtime.arrays import Bools, Ints
from dwgref.runtime.wording import counted, percent
from dwgref.selection.priors import edge_mask
from dwgref.series.door import DataOptions, as_panel
from dwgref.series.panel import Panel

_HARMLESS_SHARE = 0.05  # of a fit's edges: what the default rule aims at
_HARMLESS_EDGES = 1.0  # besides, since chance alone gives an edge now and then
_CAVEAT = (
    "Parting the series also parts them from any hidden common driver, so this cannot reveal the false "
    "edges that one makes."
)


@dataclass(frozen=True, eq=False, repr=False)
class Placebo:
    """The result of :func:`dwgref.placebo`; printing it gives the summary.

    Attributes
    ----------
    network
        The fit to the data as they are.
    edges
        The edges that remained between parted series, each with its `repeat`. All of them are false.
    repeats
        For each repeat: the `rows` fitted, all the edges `found`, the `pairs` that were parted, the `edges`
        among those, and that number `scaled` to all pairs.
    method
        How the series were parted.
    """

    network: Network
    edges: pd.DataFrame
    repeats: pd.DataFrame
    method: str

    @property
    def false_edges(self) -> float:
        """The edges that remain in a fit, scaled to all pairs and averaged over the repeats."""
        return float(self.repeats.scaled.mean())

    def summary(self) -> str:
        """The edges that remain beside the real fit's, and what follows from that."""
        real, scaled = len(self.network.edges), self.repeats.scaled
        facts = {
            "Real fit": f"{counted(real, 'edge')}, from {counted(self.network.n_rows, 'row')}",
            "Placebo": (
                f"{self.false_edges:.1f} edges a fit ({scaled.min():.1f} to {scaled.max():.1f} in "
                f"{counted(len(scaled), 'repeat')}), from about {self.repeats.rows.mean():,.0f} rows"
            ),
            "Method": f"groups of series {self.method}; edges between groups, scaled to all pairs",
            "Reading": self._reading(real),
        }
        lines = as_lines(list(facts.items()))
        return "\n".join(["Placebo check", "", *lines, "", textwrap.fill(_CAVEAT, 100)])

    def __repr__(self) -> str:
        return self.summary()

    def _reading(self, real: int) -> str:
        # Edges within the groups lower the bar for all pairs, as true edges do in the real fit.
        most_found = max(real, self.repeats.found.mean())
        if self.false_edges <= _HARMLESS_SHARE * most_found + _HARMLESS_EDGES:
            return "the series' own trends, cycles and jumps make few edges or none"
        highest = self.edges.score.max()
        n_higher = int((self.network.edges.score > highest).sum())
        share = percent(round(self.false_edges / real, 2)) + " " if self.false_edges < real else ""
        return (
            f"the series' own trends, cycles or jumps make {share}as many edges as the real fit has, with "
            f"scores up to {highest:.1f}; real edges that score more: {n_higher:,} of {real:,}"
        )


def placebo(data: Any, *, repeats: int = 5, seed: int = 0, **options: Any) -> Placebo:
    """Refit with the series shifted against each other in time, and count the edges that remain.

    The series are dealt into up to four groups. Each group is shifted by its own amount, far more than the
    order, and by whole years, weeks or days where there are dates. Trials that are short or have no
    calendar are swapped between the groups instead, if their lengths are alike. Each series keeps its own
    course and its own `exog`, but an edge between groups can only be false.

    This shows the false edges that come from trends, seasons, jumps and smoothing. It cannot show those from
    a hidden common driver, which the shifts remove too. The ends are cut off, which costs up to a third of
    the rows, so the count tends to be low.

    Parameters
    ----------
    data, **options
        As for :func:`dwgref.fit`. Pairs in `require` and `forbid` are not counted.
    repeats, seed
        How many times the groups and shifts are drawn, and from what seed. Each repeat takes a fit.

    Examples
    --------
    >>> import dwgref
    >>> process = dwgref.VARProcess([[0.5, 0, 0], [0.6, 0.3, 0], [0, 0, 0.5]])
    >>> check = dwgref.placebo(process.simulate(500, seed=0), repeats=2)
    >>> len(check.network.edges), check.false_edges
    (1, 0.0)
    """
    repeats = whole_number("repeats", repeats)
    rng = np.random.default_rng(whole_number("seed", seed, least=0))
    # What can be read only once is needed twice.
    options = {name: list(given) if isinstance(given, Iterator) else given for name, given in options.items()}
    network = fit(data, **options)

    preparation = {name: options.pop(name) for name in DataOptions.__annotations__ if name in options}
    panel = as_panel(data, options.pop("exog", None), **preparation)
    required = edge_mask(options.pop("require", None), panel, "require")
    forbidden = edge_mask(options.pop("forbid", None), panel, "forbid")
    open_pairs = _open_pairs(panel, known=required | forbidden)
    options["forbid"] = [(source, target) for target, source in np.argwhere(forbidden).tolist()]
    parting = way_to_part(panel, network.selection.order, network.terms)

    found, records = [], []
    for repeat in range(repeats):
        groups = _deal(open_pairs, parting.n_groups, rng)
        parted_pairs = open_pairs & (groups[:, None] != groups)
        refit = _fit_parted(panel, parting.draw(rng), groups, options)
        sources, targets = (refit.edges[end].to_numpy(int) for end in ("source", "target"))
        edges = refit.edges.assign(source=panel.names[sources], target=panel.names[targets], repeat=repeat)
        false_edges = edges[parted_pairs[targets, sources]]
        found.append(false_edges)
        records.append((refit.n_rows, len(edges), parted_pairs.sum(), len(false_edges)))
    table = pd.DataFrame(records, columns=["rows", "found", "pairs", "edges"]).rename_axis("repeat")
    table["scaled"] = table.edges * open_pairs.sum() / table.pairs
    return Placebo(network, pd.concat(found, ignore_index=True), table, parting.describe())


def _open_pairs(panel: Panel, known: Bools) -> Bools:
    """Those that the data must decide, as [target, source]."""
    varies = ~panel.constant
    pairs = varies[:, None] & varies & ~known & ~np.eye(panel.n_series, dtype=bool)
    if not pairs.any():
        raise ValueError("A placebo needs two series that vary, with an edge neither required nor forbidden.")
    return pairs


def _deal(open_pairs: Bools, n_groups: int, rng: np.random.Generator) -> Ints:
    """Each series' group, in equal numbers, with some open pair parted."""
    while True:
        groups = rng.permutation(len(open_pairs)) % n_groups
        if (open_pairs & (groups[:, None] != groups)).any():
            return groups


def _fit_parted(panel: Panel, stretches: list[Stretch], groups: Ints, options: dict[str, Any]) -> Network:
    """The series are named by their positions. Each group's exog moves with it, so all copies are fitted."""
    tables, exogs = [], []
    for stretch in stretches:
        values = np.empty((len(stretch.times), panel.n_series))
        for group in np.unique(groups):
            values[:, groups == group] = stretch.read(panel.values[:, groups == group], group)
        tables.append(pd.DataFrame(values, stretch.times.rename("time")))
        exogs.append(np.hstack([stretch.read(panel.exog, group) for group in np.unique(groups)]))
    try:
        return fit(tables, exog=exogs if panel.exog_names else None, keep_glitches=True, **options)
    except ValueError as error:
        raise ValueError(f"The placebo's shifts leave too little to fit. {error}") from None
