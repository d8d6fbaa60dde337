"""Sharp spectral lines: where to look for them, and their exact periods."""

from dataclasses import replace

import numpy as np
from scipy import special

from dwgref.runtime.arrays import Floats, Ints
from dwgref.series.standardised import TERM_CUTOFF, Standardised
from dwgref.series.terms import Term, term_columns

_FEWEST_CYCLES = 2.5  # anything slower looks like a wandering level
_BAND = 32  # bins, at twice the natural resolution, over which the background is taken as flat
_SUSPECTS = 3
_CARRIERS = 8
_NEIGHBOURS = 8  # on each side of a line, at the natural resolution
_FEWEST_ABOVE = 4  # neighbours; a slow line has few below, and the spectrum may fall steeply above


def sharpest_lines(standardised: Standardised, level: float) -> tuple[list[float], Ints]:
    """Periods whose power stands out from its neighbours', and the series in which it does most."""
    from scipy import fft

    panel = standardised.panel
    span, rows = int(panel.clock.max()) + 1, panel.rows(1)
    if span < 32 or len(rows) < max(32 * len(panel.times), span / 8):
        return [], np.arange(0)
    length = fft.next_fast_len(2 * span, real=True)
    first, n_bins = int(_FEWEST_CYCLES * length / span), length // 2 + 1
    highest, prominence = np.zeros(n_bins), np.zeros(panel.n_series)
    trials = [rows[panel.trial[rows] == k] for k in np.unique(panel.trial[rows])]
    width = max(1, 2**20 // length)
    for start in range(0, panel.n_series, width):
        series, power = slice(start, start + width), 0.0
        for block in trials:
            now, before = standardised.read(block, series), standardised.read(block - 1, series)
            whitened = np.zeros((length, now.shape[1]))
            whitened[panel.clock[block]] = now - before * _persistence(now, before)
            power = power + np.abs(fft.rfft(whitened, axis=0)) ** 2
        ratio = _over_background(np.asarray(power))[first:]
        highest[first:], prominence[series] = (
            np.maximum(highest[first:], ratio.max(axis=1)),
            ratio.max(axis=0),
        )

    periods: list[float] = []
    chance = 1 + np.log(span * panel.n_series / level) / np.sqrt(len(trials))
    while len(periods) < _SUSPECTS and highest.max() > chance:
        peak = int(highest.argmax())
        periods.append(length / peak)
        highest[max(0, peak - 4) : peak + 5] = 0
    return periods, np.flatnonzero(prominence >= max(chance, np.sort(prominence)[-_CARRIERS:][0]))


def _persistence(now: Floats, before: Floats) -> Floats:
    """The coefficient of one lag, whose removal flattens the steep spectrum of a persistent series."""
    return (now * before).sum(axis=0) / ((before**2).sum(axis=0) + 1e-300)


def stands_alone(standardised: Standardised, line: Term, carriers: Ints, level: float) -> bool:
    """Whether one of the terms, `line`, dwarfs what it leaves at the nearest frequencies in some carrier.

    A swing whose phase or amplitude drifts spills into those. This is an F test, made as if every
    frequency of every series had been tried.
    """
    panel = standardised.panel
    rows, span = panel.rows(1), int(panel.clock.max()) + 1
    now, before = standardised.read(rows, carriers), standardised.read(rows - 1, carriers)
    persistence = _persistence(now, before)
    wave, wave_before = (_wave(standardised, line, at, carriers) for at in (rows, rows - 1))
    whitened_wave = wave - persistence * wave_before
    whitened_remainder = now - persistence * before

    trial_starts = np.flatnonzero(np.diff(panel.trial[rows], prepend=-1))

    def power(values: Floats, frequency: float) -> Floats:
        phases = np.exp(2j * np.pi * frequency * panel.clock[rows, None])
        by_trial = np.add.reduceat(values * phases, trial_starts)
        return (np.abs(by_trial) ** 2).sum(axis=0)

    neighbours = _neighbouring_frequencies(line.scale, span)
    peak = power(whitened_wave, 1 / line.scale)
    background = np.mean([power(whitened_remainder, frequency) for frequency in neighbours], axis=0)
    df, n_tests = 2 * len(trial_starts), panel.n_series * span / 2
    critical_ratio = 1 / special.fdtri(df * len(neighbours), df, level / n_tests)
    return bool((peak > critical_ratio * background).any())


def _wave(standardised: Standardised, line: Term, rows: Ints, carriers: Ints) -> Floats:
    """What was fitted of `line` in each carrier, on the standardised scale."""
    first = sum(term.width for term in standardised.terms[: standardised.terms.index(line)])
    amplitudes = standardised.levels[first : first + line.width, carriers] / standardised.scale[carriers]
    return line.columns(standardised.timeline, rows) @ amplitudes


def _neighbouring_frequencies(period: float, span: int) -> Floats:
    """Those that make a few whole cycles more or fewer in the `span`, short of the fastest possible."""
    cycles = span / period
    n_below = min(_NEIGHBOURS, int(cycles) - 1)
    n_above = max(n_below, _FEWEST_ABOVE)
    frequencies = (cycles + np.r_[-n_below:0, 1 : n_above + 1]) / span
    return frequencies[frequencies < 1 / 2]


def _over_background(power: Floats) -> Floats:
    """A periodogram over its local mean, which the median estimates whatever peaks there are."""
    band = max(_BAND, len(power) // 256)
    count = max(1, len(power) // band)
    medians = np.median(power[: count * band].reshape(count, -1, power.shape[1]), axis=1)
    return power * np.log(2) / (medians[np.minimum(np.arange(len(power)) // band, count - 1)] + 1e-300)


def refine_lines(standardised: Standardised, lines: list[Term], carriers: Ints) -> list[Term]:
    """The periods that fit the `carriers` best, all together, since each line leaks into the others."""
    from scipy import optimize

    panel = standardised.panel
    rows, span = panel.rows(0), int(panel.clock.max()) + 1
    fixed = term_columns(standardised.terms, standardised.timeline, rows)
    values = standardised.read(rows, carriers)

    def moved(shifts: Floats) -> list[Term]:
        return [
            replace(line, scale=float(1 / (1 / line.scale + shift / span)))
            for line, shift in zip(lines, shifts)
        ]

    def residuals(shifts: Floats) -> Floats:
        columns = np.hstack([fixed, term_columns(moved(shifts), standardised.timeline, rows)])
        fitted = columns @ (
            np.linalg.pinv(columns.T @ columns, TERM_CUTOFF, hermitian=True) @ (columns.T @ values)
        )
        return (values - fitted).ravel()

    return moved(optimize.least_squares(residuals, np.zeros(len(lines)), bounds=(-0.6, 0.6), max_nfev=20).x)
