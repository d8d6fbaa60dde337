"""The edges that differ between two groups of subjects, or between two conditions of the same ones."""

import math
from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from dwgref.analysis.subjects.tested import TestedGraph, typical
from dwgref.graphs.graph import Look
from dwgref.inference.differences import differences
from dwgref.inference.permutation import RELABELLINGS
from dwgref.inference.subject_effects import SubjectEffects
from dwgref.runtime.wording import counted, listing, percent

Side = dict[Hashable, list[int]]  # each subject's recordings


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(TestedGraph):
    """The result of :meth:`Study.compare <dwgref.analysis.subjects.study.Study.compare>`. Its edges differ.

    In `edges` and `table`, `first` and `second` are each side's median effect, summed over the lags.
    `differs_in` is ``"size"`` where the effects differ less in their mean than in how large they are, with
    either sign. `adjusted` is the least false discovery rate at which the pair differs. A strength is the
    distance between the sides' median effects, or between their sizes.
    """

    @property
    def _look(self) -> Look:
        lower = list(self.edges["first"] < self.edges["second"])
        return Look(self.directed, lower, "lower on the first side", "difference")

    def _headline(self) -> str:
        count = len(self._sources)
        return f"{counted(count, 'edge')} {'differs' if count == 1 else 'differ'}"


def compared(
    names: pd.Index, effects: SubjectEffects, sides: list[Side], titles: list[str], paired: bool, fdr: float
) -> Comparison:
    unmatched = [subject for one, other in (sides, sides[::-1]) for subject in one if subject not in other]
    if paired:
        shared = [subject for subject in sides[0] if subject in sides[1]]
        if not shared:
            raise ValueError("No subject is on both sides, so the comparison cannot be paired.")
        sides = [{subject: side[subject] for subject in shared} for side in sides]
    n_first, n_second = map(len, sides)
    _require_enough(n_first, n_second, paired, fdr)

    merged = effects.merged([*sides[0].values(), *sides[1].values()])
    found = differences(merged, n_first, paired)
    values = np.split(merged.values, [n_first])
    sums = [typical(side.sum(axis=-1)) for side in values]
    apart = np.linalg.norm(typical(values[0]) - typical(values[1]), axis=-1)
    apart_in_size = np.abs(np.subtract(*(typical(np.linalg.norm(side, axis=-1)) for side in values)))
    columns = {"first": sums[0], "second": sums[1], "differs_in": np.where(found.in_size, "size", "effect")}
    columns |= {"pvalue": found.pvalues, "adjusted": found.adjusted}
    design = f"paired, in {n_first:,} subjects" if paired else f"{n_first:,} and {n_second:,} subjects"
    facts = [
        ("Compared", f"{titles[0]} with {titles[1]}; {design}"),
        ("Test", f"by relabelling and by Student's law, aiming at {percent(fdr)} false differences"),
    ]
    if paired and unmatched:
        facts.append(("Note", f"Left out {listing(unmatched)}, with a recording on one side only."))
    if untested := int(np.isnan(found.pvalues).sum()) - len(names):
        facts.append(
            ("Note", f"{counted(untested, 'pair')} could not be tested, for want of subjects on a side.")
        )
    return Comparison._from_tests(names, np.maximum(apart, apart_in_size), found.scores, columns, fdr, facts)


def _require_enough(n_first: int, n_second: int, paired: bool, fdr: float) -> None:
    """A difference must be able to stand out among the relabellings, of which a mirror image is as good."""
    ways = 2**n_first if paired else math.comb(n_first + n_second, n_first)
    distinct = min(ways // 2 if n_first == n_second else ways, RELABELLINGS)
    if min(n_first, n_second) < 2 or distinct * fdr < 1:
        who = (
            f"{counted(n_first, 'subject')} on both sides"
            if paired
            else f"groups of {n_first} and {n_second}"
        )
        hint = " If the same name is not the same subject, pass paired=False." if paired else ""
        raise ValueError(f"With {who}, no difference could be shown at fdr={fdr:g}.{hint}")
