"""From many subjects' data to a study, in one call."""

import hashlib
from collections.abc import Hashable
from dataclasses import replace
from typing import Any, NamedTuple, Unpack

import numpy as np
import pandas as pd

from dwgref.analysis.job import TOLERANCE, Job
from dwgref.analysis.network import Network
from dwgref.analysis.subjects.recordings import Label, recordings_of
from dwgref.analysis.subjects.study import Study
from dwgref.inference.consistency import FEWEST_SUBJECTS
from dwgref.inference.subject_effects import SubjectEffects
from dwgref.penalties import DWGLASSO
from dwgref.runtime.arguments import checked_options, flag
from dwgref.runtime.memory import require_bytes, require_memory
from dwgref.runtime.wording import listing
from dwgref.runtime.workers import progress_bar
from dwgref.selection.graph import Request
from dwgref.selection.proposer import Proposer
from dwgref.selection.rules.stepwise import Stepwise
from dwgref.series.detection import Terms
from dwgref.series.door import DataOptions, as_panel
from dwgref.series.panel import Panel

_ORDER_QUANTILE = 0.9  # too few lags would bias every subject alike, and too many only cost power
_COPIES = 3  # of the subjects' effects, while they are tested


class _Fitted(NamedTuple):
    """`proposer` has the equations that the `network` was chosen in, but holds no moments.

    `columns` has the series, and any that were left out for having no value.
    """

    network: Network
    proposer: Proposer
    columns: set[Hashable]


def fit_subjects(
    data: Any,
    order: int | None = None,
    *,
    subject: Hashable = None,
    condition: Any = None,
    fdr: float = 0.05,
    max_order: int | None = None,
    terms: Terms = "auto",
    exog: Any = None,
    adjust: bool = True,
    bridge: bool = True,
    n_jobs: int | None = None,
    **options: Unpack[DataOptions],
) -> Study:
    """Fit each subject's network, and find the edges that hold across subjects.

    The subject is the unit of evidence, so an edge in one of them is no edge of the group however strong it
    is. :meth:`Study.compare <dwgref.analysis.subjects.study.Study.compare>` finds the edges that differ.

    Parameters
    ----------
    data
        A list or a mapping with each subject's data, which may themselves be a list of trials. Keys such as
        ``("ann", "rest")`` give a subject and a condition. Or one table, with a `subject` column.
    order
        The number of lags. By default each subject has its own, and the tests use one that suffices for
        nine in ten.
    subject
        The column that says whose each row is.
    condition
        The group or condition: a column, a mapping from subjects, or a list with a label for each.
    fdr
        The share of false edges aimed at, in each network, across subjects, and in comparisons.
    exog
        Names of columns.
    max_order, terms, adjust, bridge, n_jobs, **options
        As for :func:`dwgref.fit`. The options are those for reading and preparing data, from `columns` on.

    Examples
    --------
    >>> import dwgref
    >>> process = dwgref.VARProcess([[0.5, 0, 0], [0.4, 0.3, 0], [0, 0, 0.5]], names=["a", "b", "c"])
    >>> study = dwgref.fit_subjects([process.simulate(200, seed=k) for k in range(8)])
    >>> study.edges[["source", "target", "subjects"]].to_numpy().tolist()
    [['a', 'b', 8]]
    """
    request = Request.checked(Stepwise(fdr), order, max_order, adjust)
    options, bridge = checked_options(options, DataOptions), flag("bridge", bridge)
    recordings = recordings_of(data, subject, condition, exog, options)
    if (count := len({label.subject for label in recordings})) < FEWEST_SUBJECTS:
        raise ValueError(f"A study needs at least {FEWEST_SUBJECTS} subjects, and there are {count}.")

    fitted, owners = dict[Label, _Fitted](), dict[bytes, Label]()
    with progress_bar(len(recordings), "Fitting", "recordings") as bar:
        for label, recording in recordings.items():
            try:
                panel = replace(as_panel(recording, exog, **options), bridges=bridge)
                fitted[label] = _fit_one(panel, request, terms, n_jobs)
            except ValueError as error:
                raise ValueError(f"Subject {label.key!r}: {error}") from None
            owner = owners.setdefault(hashlib.sha256(panel.values.tobytes()).digest(), label)
            if owner is not label:
                raise ValueError(
                    f"{owner.key!r} and {label.key!r} have the same data, and would count twice."
                )
            bar.update()
    networks = {label: one.network for label, one in fitted.items()}
    names = _all_series(fitted)
    orders = [network.selection.order for network in networks.values()]
    effects = _measured(
        list(fitted.values()), names, int(np.quantile(orders, _ORDER_QUANTILE, method="higher"))
    )
    return Study._of(names, networks, effects, fdr)


def _fit_one(panel: Panel, request: Request, terms: Terms, n_jobs: int | None) -> _Fitted:
    require_memory(len(panel.values), panel.n_series, request.order or 1)
    no_edges = np.zeros((panel.n_series, panel.n_series), bool)
    job = Job(request, DWGLASSO(), terms, no_edges, no_edges, TOLERANCE, n_jobs)
    prepared = job.prepare(panel)
    graph = job.choose(prepared)
    result = job.finish(prepared, graph)
    network, columns = Network._assemble({"": result}, result.notes), {*panel.names, *panel.set_aside}
    return _Fitted(network, graph.refitting.against(graph.background), columns)


def _all_series(fitted: dict[Label, _Fitted]) -> pd.Index:
    """A subject may lack a few, as when a channel is bad, but only names can say which."""
    first, reference = max(fitted.items(), key=lambda item: len(item[1].columns))
    names = reference.network.names
    for label, one in fitted.items():
        odd = sorted(one.columns ^ reference.columns, key=str)
        only_numbered = one.network.names.dtype.kind == "i"
        if odd and (only_numbered or len(odd) >= len(one.columns & reference.columns)):
            raise ValueError(
                f"Subjects {first.key!r} and {label.key!r} do not hold the same series: {listing(odd)} is in "
                "only one. Give the columns the same names, and mark a missing series with NaN."
            )
        if len(further := one.network.names.difference(names, sort=False)):
            names = names.append(further)
    return names


def _measured(fitted: list[_Fitted], names: pd.Index, order: int) -> SubjectEffects:
    n_bytes = _COPIES * 8 * len(fitted) * len(names) ** 2 * (order**2 + order + 1)
    require_bytes(n_bytes, f"The effects of {len(fitted):,} recordings", "Use fewer series or a lower order.")
    effects = SubjectEffects.unknown(len(fitted), len(names), order)
    with progress_bar(len(fitted), "Testing", "recordings") as bar:
        for recording, (network, proposer, _) in enumerate(fitted):
            if len((proposer := proposer.at(order, solves=False)).rows):
                effects.measure(
                    recording, proposer, names.get_indexer(network.names), network._model.noise.sd
                )
            bar.update()
    return effects
