"""Readings that cannot be data. Left in, a few of them would hold all of their series' variance."""

import re

import numpy as np
import pandas as pd

from dwgref.runtime.arrays import Bools, Floats, Ints
from dwgref.runtime.wording import counted, listing, option

# Distances are in spreads: the range of the middle nine tenths, or 3.3 standard deviations of Gaussian data.
_FAR, _NEAR = 30, 3  # for a lone spike, and for its neighbours
_APART = 2  # the empty stretch that makes a repeated value a code
_APART_IF_NINES = 1
_APART_IF_KNOWN = 0.1  # for a value that is a code in another series
_SPANS_IF_FEW_LEVELS, _SPANS_IN_A_TAIL = 10, 3  # that stretch in ranges of the rest, where 1 is too little
_FEW = 3  # more spikes than this may be a series of events
_BY_CHANCE = 4  # so often a far whole number may recur
_RARE = 0.05  # a zero that is more common is a state, such as "off"
_FEWEST_VALUES, _FEWEST_DISTINCT = 20, 10
_MOST_CODES = 4  # in one series
_NINES = re.compile(r"-9[9.]*|99[9.]*")
_SAMPLE = 2000


def without_glitches(trials: list[pd.DataFrame], notes: list[str]) -> list[pd.DataFrame]:
    """Mark as missing each code such as -200 or -9999, and up to three lone far-out values in a series."""
    values = np.vstack([trial.to_numpy() for trial in trials]) if len(trials) > 1 else trials[0].to_numpy()
    lowest, highest = np.fmin.reduce(values), np.fmax.reduce(values)
    found = {column: _codes(values[:, column], set()) for column in _suspects(values, lowest, highest)}
    known = {code for codes in found.values() for code in codes} - {0}
    for column in np.flatnonzero(np.isin(lowest, list(known)) | np.isin(highest, list(known))):
        found[column] = _codes(values[:, column], known)
    masks = {}
    for column, codes in sorted(found.items()):
        is_code = np.isin(values[:, column], codes)
        if (rows := is_code | _spikes(np.where(is_code, np.nan, values[:, column]))).any():
            masks[column] = rows
    if not masks:
        return trials
    mask = np.zeros(values.shape, bool)
    mask[:, list(masks)] = np.column_stack(list(masks.values()))
    which = f"{counted(int(mask.sum()), 'value')} of {listing(trials[0].columns[list(masks)])}"
    notes.append(
        f"Took {which} as missing, for lying far outside the rest, such as {values[mask][0]:g}. "
        f"To fit them, use {option('keep_glitches', True)}."
    )
    return [trial.mask(part) for trial, part in zip(trials, np.split(mask, np.cumsum([*map(len, trials)])))]


def _suspects(values: Floats, lowest: Floats, highest: Floats) -> Ints:
    """The series that deserve a closer look, judged loosely from a sample. Halves cannot overflow."""
    halves = pd.DataFrame(values[:: -(-len(values) // _SAMPLE)] / 2)
    inner = halves.mask((halves == lowest / 2) | (halves == highest / 2))
    low, high = inner.quantile([0.25, 0.75]).to_numpy()
    beyond = np.fmax(highest / 2 - high, low - lowest / 2)
    is_close = beyond / 2 <= high - low  # false where the sample holds nothing but the extremes
    is_repeated = ((values == lowest).sum(axis=0) > 1) | ((values == highest).sum(axis=0) > 1)
    is_far = beyond / _NEAR > high - low
    is_only_negative = (lowest < 0) & (inner.min().to_numpy() > 0)
    return np.flatnonzero((is_repeated & ~is_close) | is_far | is_only_negative)


def _codes(series: Floats, known: set[float]) -> list[float]:
    """The exact values at either end of a series that an empty stretch parts from all the others."""
    ordered, codes = np.sort(series[~np.isnan(series)]), list[float]()
    distinct = np.unique(ordered).tolist()
    if len(distinct) == 1:
        return list(known & {*distinct})
    resolution = np.diff(np.divide(distinct, 2)).min(initial=np.inf)
    for end in (distinct[: _MOST_CODES + 1], distinct[::-1][: _MOST_CODES + 1]):
        is_parted = np.abs(np.diff(np.divide(end, 2))) / 1.5 > resolution
        for k in reversed(range(len(is_parted))):  # one code may lie beyond another
            if is_parted[k] and _may_be_codes(end[:k], ordered):
                rest = ordered[~np.isin(ordered, [*end[: k + 1], *codes])]
                if len(rest) and _is_code(end[k], int(np.sum(ordered == end[k])), rest, known):
                    codes += end[: k + 1]
                    break
    return codes


def _may_be_codes(values: list[float], series: Floats) -> bool:
    is_rare = np.isin(series, values).mean() < _RARE
    return all(
        _is_nines(value) or (value % 1 == 0 and (is_rare or value < 0) and np.sum(series == value) > 1)
        for value in values
    )


def _is_code(value: float, count: int, rest: Floats, known: set[float]) -> bool:
    low, high = np.quantile(rest / 2, [0.05, 0.95], method="nearest")
    gap, span = np.abs(rest / 2 - value / 2).min(), rest[-1] / 2 - rest[0] / 2
    if value in known:
        return bool(gap > _APART_IF_KNOWN * (high - low))
    if len(rest) < _FEWEST_VALUES or not high > low or (value == 0 and count > _RARE * len(rest)):
        return False
    if count == 1:
        return _is_nines(value) and bool(gap / _FAR > high - low)
    n_levels = len(np.unique(rest))
    is_only_negative = value % 1 == 0 and value < 0 < rest[0] and n_levels > 2
    if is_only_negative and (count > _BY_CHANCE or gap > span):
        return True
    if _is_nines(value):
        return bool(gap / _APART_IF_NINES > high - low)
    if n_levels < _FEWEST_DISTINCT:
        spans = _SPANS_IF_FEW_LEVELS
    elif count <= _BY_CHANCE and (rest % 1 == 0).all():
        spans = _SPANS_IN_A_TAIL
    else:
        spans = 1
    return bool(gap / _APART > high - low and gap / spans > span)


def _is_nines(value: float) -> bool:
    return bool(_NINES.fullmatch(f"{value:.7g}"))


def _spikes(series: Floats) -> Bools:
    if np.isfinite(series).sum() < 30:
        return np.zeros(len(series), bool)
    low, high = np.nanquantile(series / 2, [0.05, 0.95], method="nearest")
    beyond = np.fmax(series / 2 - high, low - series / 2)
    far, unusual = beyond / _FAR > high - low, np.pad(beyond / _NEAR > high - low, 1)
    return far & ~unusual[:-2] & ~unusual[2:] & (far.sum() <= _FEW) & (high > low)
