"""A panel as the data sets of a joint fit."""

from dataclasses import replace

import numpy as np

from dwgref.penalties import Joint
from dwgref.runtime.arrays import Ints
from dwgref.runtime.wording import ON_COMMAND_LINE
from dwgref.series.panel import Panel


def data_sets_of(panel: Panel, penalty: Joint) -> dict[str, Panel]:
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
