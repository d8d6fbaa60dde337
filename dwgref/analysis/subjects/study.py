"""The result of `fit_subjects`."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from dwgref.analysis.network import Network
from dwgref.analysis.subjects.comparison import Comparison, compared
from dwgref.analysis.subjects.facts import study_facts
from dwgref.analysis.subjects.recordings import Label
from dwgref.analysis.subjects.tested import TestedGraph, typical
from dwgref.classical.estimate import adjusted
from dwgref.graphs.graph import Look
from dwgref.inference.consistency import FEWEST_SUBJECTS, group_pvalues
from dwgref.inference.subject_effects import SubjectEffects
from dwgref.runtime.arguments import as_list, flag, position_of
from dwgref.runtime.arrays import Ints
from dwgref.runtime.wording import counted, listing


@dataclass(frozen=True, eq=False, repr=False)
class Study(TestedGraph):
    """The edges that hold across subjects, laid out like a :class:`~dwgref.Network`'s.

    In `edges` and `table`, `subjects` counts those whose own network has the edge, of those `tested`.
    `effect` is the median effect, summed over the lags. An effect is the target's response to a shock of the
    source, with each in the size of its own one-step errors. A score is minus the base-10 log of `pvalue`.
    """

    _networks: dict[Label, Network]
    _effects: SubjectEffects

    @classmethod
    def _of(
        cls, names: pd.Index, networks: dict[Label, Network], effects: SubjectEffects, fdr: float
    ) -> "Study":
        by_subject = _by_subject(list(networks))
        merged, own = effects.merged(list(by_subject.values())), list(networks.values())
        pvalues = group_pvalues(merged)
        columns = {
            "subjects": np.sum(
                [_has_edge([own[at] for at in part], names) for part in by_subject.values()], axis=0
            ),
            "tested": (~np.isnan(merged.pvalues)).sum(axis=0),
            "effect": typical(merged.values.sum(axis=-1)),
            "pvalue": pvalues,
            "adjusted": adjusted(pvalues, "bh"),
        }
        strengths = typical(np.linalg.norm(merged.values, axis=-1))
        scores = -np.log10(np.maximum(pvalues, np.finfo(float).tiny))
        facts = study_facts(networks, effects, names, fdr)
        return cls._from_tests(
            names, strengths, scores, columns, fdr, facts, _networks=networks, _effects=effects
        )

    @property
    def networks(self) -> dict[Hashable, Network]:
        """Each subject's own, by name. If there are conditions, the keys are (subject, condition)."""
        return {label.key: network for label, network in self._networks.items()}

    @property
    def conditions(self) -> list[Hashable]:
        """The labels of the groups or conditions, if any."""
        return list(dict.fromkeys(label.condition for label in self._networks if label.condition is not None))

    @property
    def effects(self) -> pd.DataFrame:
        """Every pair's `effect` and `standard_error` by subject and lag, for a model of your own.

        They come from double selection, so unlike a network's coefficients they are not zero off its edges.
        """
        values, labels = self._effects.values, pd.DataFrame(list(self._networks))
        recordings, targets, sources, lags = known = np.nonzero(~np.isnan(values))
        table = labels.iloc[recordings, : 2 if self.conditions else 1].reset_index(drop=True)
        variances = self._effects.covariances[recordings, targets, sources, lags, lags]
        table = table.assign(source=self.names[sources], target=self.names[targets], lag=lags + 1)
        return table.assign(effect=values[known], standard_error=np.sqrt(variances))

    def among(self, chosen: Any) -> "Study":
        """The study of one condition alone, or of a list of subjects. Nothing is fitted again."""
        places, labels = self._places(chosen), list(self._networks)
        if len({labels[at].subject for at in places}) < FEWEST_SUBJECTS:
            raise ValueError(f"A study needs at least {FEWEST_SUBJECTS} subjects.")
        networks = {labels[at]: self._networks[labels[at]] for at in places}
        return self._of(self.names, networks, self._effects.merged([[at] for at in places]), self.fdr)

    def compare(self, first: Any = None, second: Any = None, *, paired: bool | None = None) -> Comparison:
        """The edges that differ, in their effects or in their size, with false discoveries held to `fdr`.

        Parameters
        ----------
        first, second
            Each a condition, or a list of subjects. They may be left out if there are just two conditions.
        paired
            Whether each subject is compared with itself. By default that is so if any is on both sides, and
            those on only one are then left out. False says that the same name is not the same subject.
        """
        if first is None and second is None and len(self.conditions) == 2:
            first, second = self.conditions
        if first is None or second is None:
            known = f" The conditions are {listing(self.conditions)}." if self.conditions else ""
            raise ValueError(f"Say what to compare: two conditions, or two lists of subjects.{known}")
        places, labels = [self._places(first), self._places(second)], list(self._networks)
        if both := sorted({*places[0]} & {*places[1]}):
            raise ValueError(f"{listing(labels[at].key for at in both)} is on both sides of the comparison.")
        sides = [_by_subject(labels, side) for side in places]
        paired = bool(sides[0].keys() & sides[1].keys()) if paired is None else flag("paired", paired)
        titles = [repr(chosen) if self._is_one(chosen) else "a list" for chosen in (first, second)]
        return compared(self.names, self._effects, sides, titles, paired, self.fdr)

    def _is_one(self, chosen: Any) -> bool:
        """Whether it is meant as a condition, and not as a list of subjects."""
        if isinstance(chosen, tuple):
            return chosen in self.conditions
        return isinstance(chosen, str) or not isinstance(chosen, Iterable)

    def _places(self, chosen: Any) -> list[int]:
        """Of the recordings in a condition, or of those of some subjects."""
        labels = list(self._networks)
        if self._is_one(chosen):
            if not self.conditions:
                raise ValueError(f"The study has no conditions, so {chosen!r} must be a list of subjects.")
            condition = self.conditions[position_of(chosen, self.conditions, "condition")]
            return [at for at, label in enumerate(labels) if label.condition == condition]
        by_subject = _by_subject(labels)
        groups = list(by_subject.values())
        return sorted(
            {at for name in as_list(chosen) for at in groups[position_of(name, by_subject, "subject")]}
        )

    @property
    def _look(self) -> Look:
        return Look(self.directed, list(self.edges.effect < 0))

    def _headline(self) -> str:
        return f"{counted(len(self._sources), 'edge')} across subjects"


def _by_subject(labels: list[Label], places: list[int] | None = None) -> dict[Hashable, list[int]]:
    """Where each subject's recordings stand, of all or of those at some `places`."""
    groups: dict[Hashable, list[int]] = {}
    for at in range(len(labels)) if places is None else places:
        groups.setdefault(labels[at].subject, []).append(at)
    return groups


def _has_edge(networks: list[Network], names: pd.Index) -> Ints:
    """Whether any has it, as [target, source]."""
    present = np.zeros((len(names), len(names)), np.int64)
    for network in networks:
        places = names.get_indexer(network.names)
        present[places[network._targets], places[network._sources]] = 1
    return present
