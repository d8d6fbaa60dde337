"""Fitting one graph to a panel's trials or periods, each of which is a data set."""

from dataclasses import replace

import numpy as np

from dwgref.analysis.job import Job, Prepared
from dwgref.analysis.model import Result
from dwgref.penalties import DWGLASSO, Joint
from dwgref.runtime.arguments import as_list
from dwgref.runtime.arrays import Ints
from dwgref.runtime.wording import ON_COMMAND_LINE
from dwgref.selection.joint import choose_jointly, rows_needed
from dwgref.series.detection import Terms, choose_terms
from dwgref.series.panel import Panel
from dwgref.series.usage import require_rows


def fit_jointly(job: Job, panel: Panel, penalty: Joint) -> tuple[dict[str, Result], list[str]]:
    """Each data set's result by its name, and the notes on them all."""
    panel, terms = _without_shared_response(panel, job.terms)
    job = replace(job, penalty=DWGLASSO(l2_ratio=job.penalty.l2_ratio), terms=terms)
    data_sets = {name: _prepared(job, name, part) for name, part in _data_sets(panel, penalty).items()}
    graphs = choose_jointly(job.request, [prepared.proposer for prepared in data_sets.values()])
    results = {name: job.finish(data_sets[name], graph) for name, graph in zip(data_sets, graphs)}
    own_notes = [f"In {name!r}: {note}" for name, result in results.items() for note in result.notes]
    return results, [*panel.notes, *own_notes]


def _prepared(job: Job, name: str, panel: Panel) -> Prepared:
    try:
        prepared, lags = job.prepare(panel), job.fewest_lags
        needed = rows_needed(prepared.adjusted.series, lags)
        require_rows(panel, lags, needed, "The default fit pools trials that are shorter.")
    except ValueError as error:
        raise ValueError(f"In the data set {name!r}: {error}") from None
    return prepared


def _data_sets(panel: Panel, penalty: Joint) -> dict[str, Panel]:
    """Each trial by its name, or each of its periods."""
    if penalty.lengths:
        raise ValueError("fit takes a joint penalty's data sets from the trials. Leave out its lengths.")
    if len(panel.times) * penalty.periods < 2:
        periods = "--periods 4" if ON_COMMAND_LINE.get() else "penalty=dwgref.penalties.Joint(periods=4)"
        raise ValueError(
            f"A joint fit needs several data sets. Give several trials, or cut one up with {periods}."
        )
    parts = {}
    for trial, name in enumerate(panel.trial_names):
        rows = np.flatnonzero(panel.trial == trial)
        if len(rows) < penalty.periods:
            raise ValueError(f"{len(rows):,} rows cannot be cut into {penalty.periods:,} periods.")
        for number, period in enumerate(np.array_split(rows, penalty.periods), start=1):
            words = [name] if len(panel.times) > 1 else []
            words += [f"period {number}"] if penalty.periods > 1 else []
            parts[", ".join(words)] = _stretch(panel, trial, period, period - rows[0])
    return parts


def _without_shared_response(panel: Panel, terms: Terms) -> tuple[Panel, Terms]:
    """A response to the start of each trial shows only across trials, so it is taken out before they part.

    With it come the terms that are left for each data set.
    """
    series, others = choose_terms(panel, terms), [term for term in as_list(terms) if term != "response"]
    if series.columns.by_step is None:
        return panel, others
    response = series.columns.by_step.fitted(np.arange(len(panel.values)), series.levels.step)
    note = "A response to the start of each trial was taken out of every data set, and of its forecasts."
    values = panel.values - (response - response.mean(axis=0))
    return replace(panel, values=values, notes=[*panel.notes, note]), others


def _stretch(panel: Panel, trial: int, rows: Ints, within_trial: Ints) -> Panel:
    return replace(
        panel,
        values=panel.values[rows],
        exog=panel.exog[rows],
        times=[panel.times[trial][within_trial[0] : within_trial[-1] + 1]],
        trial_names=[panel.trial_names[trial]],
        clock=panel.clock[rows] - panel.clock[rows[0]],
        trial=np.zeros(len(rows), dtype=np.int64),
        notes=[],
    )
