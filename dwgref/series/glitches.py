"""Readings that cannot be data. Left in, one of them would hold all of its series' variance."""

import numpy as np
import pandas as pd

from dwgref.runtime.arrays import Bools, Floats
from dwgref.runtime.wording import counted, listing, option

_FAR = 30  # times the range of the middle nine tenths, which for Gaussian data is 100 standard deviations
_NEAR = 3
_FEW = 3  # more spikes than this may be a series of events
_CODES = [10.0**digits - 1 for digits in range(2, 9)]
_SAMPLE = 2000


def without_glitches(trials: list[pd.DataFrame], notes: list[str]) -> list[pd.DataFrame]:
    """Mark as missing each far-out code such as -9999, and up to three lone far-out values in a series."""
    values = np.vstack([trial.to_numpy() for trial in trials]) if len(trials) > 1 else trials[0].to_numpy()
    sample = pd.DataFrame(values[:: -(-len(values) // _SAMPLE)])
    low, high = sample.mask(sample.abs().isin(_CODES)).quantile([0.05, 0.95]).to_numpy() / 2
    spread, enough = high - low, sample.count().to_numpy() >= 30  # halved, so that nothing overflows
    beyond = np.fmax(np.fmax.reduce(values) / 2 - high, low - np.fmin.reduce(values) / 2)
    found = {
        column: rows
        for column in np.flatnonzero(enough & (spread > 0) & (beyond / _FAR > spread))
        if (rows := _glitches(values[:, column], low[column], high[column])).any()
    }
    if not found:
        return trials
    mask = np.zeros(values.shape, bool)
    mask[:, list(found)] = np.column_stack(list(found.values()))
    which = f"{counted(int(mask.sum()), 'value')} of {listing(trials[0].columns[list(found)])}"
    notes.append(
        f"Took {which} as missing, for lying far outside the rest, such as {values[mask][0]:g}. "
        f"To fit them, use {option('keep_glitches', True)}."
    )
    return [trial.mask(part) for trial, part in zip(trials, np.split(mask, np.cumsum([*map(len, trials)])))]


def _glitches(series: Floats, low: float, high: float) -> Bools:
    beyond = np.fmax(series / 2 - high, low - series / 2)
    far, unusual = beyond / _FAR > high - low, np.pad(beyond / _NEAR > high - low, 1)
    coded, lone = far & np.isin(np.abs(series), _CODES), far & ~unusual[:-2] & ~unusual[2:]
    return coded | (lone & (np.sum(far & ~coded) <= _FEW))
