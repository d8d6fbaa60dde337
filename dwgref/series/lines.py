"""Sharp spectral lines: where to look for them, and their exact periods."""

from dataclasses import replace

import numpy as np
from scipy import linalg, special

from dwgref.runtime.arrays import Bools, Floats, Ints
from dwgref.series.local import TERM_CUTOFF, Absorbed
from dwgref.series.standardised import Standardised
from dwgref.series.terms import Term, TermColumns

_FEWEST_CYCLES = 2.5  # anything slower looks like a wandering level
_FEWEST_CYCLES_IN_TRIALS = 1.5  # where each has its own phase, and nothing is forecast far
_SHORTEST_SPAN = 8  # steps, in the longest trial
_FEWEST_ROWS = 32
_SPARSEST = 8  # steps for each row. A trial with fewer rows than that shows nothing of a line.
_LEAST_RATIO = 2.0  # of a peak to its background. Many trials would make the slightest hump significant.
_OVER_SHOULDERS = 3.0  # which few damped rhythms reach in a short trial
_LOCATING_ROWS = 5000
_BAND = 32  # bins, at twice the natural resolution, over which the background is taken as flat
_SUSPECTS = 3
_CARRIERS = 8
_NEIGHBOURS = 8  # on each side of a line, at the natural resolution
_FEWEST_ABOVE = 4  # neighbours; a slow line has few below, and the spectrum may fall steeply above


def sharpest_lines(standardised: Standardised, level: float) -> tuple[list[float], Ints]:
    """Periods whose power stands out from its neighbours', and the series in which it does most."""
    from scipy import fft

    panel = standardised.panel
    span, rows = _span(standardised), panel.rows(1)
    pieces = panel.recording[rows] + np.cumsum(np.diff(panel.step[rows] // span, prepend=0) != 0)
    trials = np.split(rows, np.flatnonzero(np.diff(pieces)) + 1)  # a longer one counts as several
    trials = [block for block in trials if len(block) * _SPARSEST >= span]
    if span < _SHORTEST_SPAN or sum(map(len, trials)) < _FEWEST_ROWS:
        return [], np.arange(0)
    length = fft.next_fast_len(2 * span, real=True)
    fewest_cycles = _FEWEST_CYCLES if len(trials) == 1 else _FEWEST_CYCLES_IN_TRIALS
    first, n_bins = int(fewest_cycles * length / span), length // 2 + 1
    highest, prominence = np.zeros(n_bins), np.zeros(panel.n_series)
    width, df = max(1, 2**20 // length), 2 * len(trials)
    for start in range(0, panel.n_series, width):
        series, power = slice(start, start + width), 0.0
        now, before = _now_and_before(standardised, rows, series)
        errors = now - before * _persistence(now, before)
        errors /= _sizes_by_trial(errors, panel.recording[rows])
        for block in trials:
            whitened = np.zeros((length, now.shape[1]))
            whitened[panel.step[block] % span] = errors[np.searchsorted(rows, block)]
            power = power + np.abs(fft.rfft(whitened, axis=0)) ** 2
        ratio = _over_background(np.asarray(power), df)[first:]
        highest[first:], prominence[series] = (
            np.maximum(highest[first:], ratio.max(axis=1)),
            ratio.max(axis=0),
        )

    periods: list[float] = []
    chance = max((special.chdtri(df, level / (span * panel.n_series)) + 2) / df, _LEAST_RATIO)
    while len(periods) < _SUSPECTS and highest.max() > chance:
        peak = int(highest.argmax())
        periods.append(length / peak)
        highest[max(0, peak - 4) : peak + 5] = 0
    return periods, np.flatnonzero(prominence >= max(chance, np.sort(prominence)[-_CARRIERS:][0]))


def _span(standardised: Standardised) -> int:
    """The steps in a long trial. One that holds under half of the rows does not set it."""
    panel = standardised.panel
    lengths = np.maximum.reduceat(panel.step, np.flatnonzero(np.diff(panel.recording, prepend=-1))) + 1
    return int(np.quantile(lengths[panel.recording], 0.5, method="higher"))


def _now_and_before(standardised: Standardised, rows: Ints, series: slice | Ints) -> tuple[Floats, Floats]:
    """With zeros in the rows that do not count."""
    counted = standardised.counted.mask(rows, series)
    return standardised.read(rows, series) * counted, standardised.read(rows - 1, series) * counted


def _persistence(now: Floats, before: Floats) -> Floats:
    """The coefficient of one lag, whose removal flattens the steep spectrum of a persistent series."""
    return (now * before).sum(axis=0) / ((before**2).sum(axis=0) + 1e-300)


def _sizes_by_trial(errors: Floats, trials: Ints) -> Floats:
    """At each row, so that no loud trial passes its chance peaks off as those of all."""
    starts = np.flatnonzero(np.diff(trials, prepend=-1))
    counts = np.add.reduceat(errors != 0, starts, dtype=float)
    variances = np.add.reduceat(errors**2, starts) / np.maximum(counts, 1)
    sizes = np.sqrt(np.maximum(variances, np.median(variances, axis=0)))
    return np.repeat(np.where(sizes > 0, sizes, 1), np.diff(starts, append=len(trials)), axis=0)


def stands_alone(standardised: Standardised, line: Term, carriers: Ints, level: float) -> bool:
    """Whether one of the terms, `line`, dwarfs what it leaves at the nearest frequencies in some carrier.

    A swing whose phase or amplitude drifts spills into those. This is an F test, made as if every
    frequency of every series had been tried.
    """
    panel = standardised.panel
    rows, span = panel.rows(1), _span(standardised)
    now, before = _now_and_before(standardised, rows, carriers)
    persistence = _persistence(now, before)
    wave, wave_before = (_wave(standardised, line, at, carriers) for at in (rows, rows - 1))
    whitened_wave = (wave - persistence * wave_before) * standardised.counted.mask(rows, carriers)
    whitened_remainder = now - persistence * before
    whitened = whitened_remainder + whitened_wave  # the wave alone may be fitted to a trial's two ends
    sizes = _sizes_by_trial(whitened, panel.recording[rows])

    trial_starts = np.flatnonzero(np.diff(panel.recording[rows], prepend=-1))

    def power(values: Floats, frequency: float) -> Floats:
        phases = np.exp(2j * np.pi * frequency * panel.clock[rows, None])
        by_trial = np.add.reduceat(values / sizes * phases, trial_starts)
        return (np.abs(by_trial) ** 2).sum(axis=0)

    neighbours = _neighbouring_frequencies(line.scale, span)
    peak = power(whitened, 1 / line.scale)
    background = np.mean([power(whitened_remainder, frequency) for frequency in neighbours], axis=0)
    df, n_tests = 2 * len(trial_starts), panel.n_series * span / 2
    critical_ratio = 1 / special.fdtri(df * len(neighbours), df, level / n_tests)
    stands_out = peak > critical_ratio * background
    if line.n_trials > 1:
        stands_out &= _tops_its_shoulders(standardised, line, whitened / sizes)
    return bool(stands_out.any())


def _tops_its_shoulders(standardised: Standardised, line: Term, errors: Floats) -> Bools:
    """Whether `line` explains far more of each column of `errors` than a cycle a trial more or fewer would.

    In a short trial the neighbours are far apart, and the trial's own terms take much of them, so a mere
    hump would stand alone. Each is therefore judged by a regression, for each coefficient that it adds.
    """
    others = [term for term in standardised.terms if term.scope == "trial" and term != line]
    shoulders = 1 / line.scale + np.array([-1, 1]) / _span(standardised)
    if shoulders[0] <= 0 or shoulders[1] >= 1 / 2:
        return np.zeros(errors.shape[1], dtype=bool)

    def explained(terms: list[Term]) -> tuple[Floats, int]:
        if not (local := TermColumns(terms, standardised.timeline).by_trial):
            return np.zeros(errors.shape[1]), 0
        absorbed = Absorbed(local, standardised.panel.rows(1))
        return (errors**2 - absorbed.net(errors) ** 2).sum(axis=0), absorbed.rank

    def gain(terms: list[Term], added: Term) -> Floats:
        (before, fewer), (after, more) = explained(terms), explained([*terms, added])
        return (after - before) / max(more - fewer, 1)

    beside = [gain([*others, line], replace(line, scale=1 / frequency)) for frequency in shoulders]
    return gain(others, line) > _OVER_SHOULDERS * np.max(beside, axis=0)


def _wave(standardised: Standardised, line: Term, rows: Ints, carriers: Ints) -> Floats:
    """What was fitted of `line` in each carrier, on the standardised scale."""
    terms = standardised.terms
    of_the_line = np.repeat([term == line for term in terms], [term.width for term in terms])
    amplitudes = standardised.columns.stacked(standardised.levels)[np.ix_(of_the_line, carriers)]
    columns = TermColumns([line], standardised.timeline)
    return columns.fitted(rows, columns.unstacked(amplitudes / standardised.scale[carriers]))


def _neighbouring_frequencies(period: float, span: int) -> Floats:
    """Those that make a few whole cycles more or fewer in the `span`, short of the fastest possible."""
    cycles = span / period
    n_below = min(_NEIGHBOURS, int(cycles) - 1)
    n_above = max(n_below, _FEWEST_ABOVE)
    frequencies = (cycles + np.r_[-n_below:0, 1 : n_above + 1]) / span
    return frequencies[frequencies < 1 / 2]


def _over_background(power: Floats, df: int) -> Floats:
    """A periodogram over its local mean, which the median estimates whatever peaks there are."""
    band = max(_BAND, len(power) // 256)
    count = max(1, len(power) // band)
    medians = np.median(power[: count * band].reshape(count, -1, power.shape[1]), axis=1)
    means = medians * df / special.chdtri(df, 0.5)
    return power / (means[np.minimum(np.arange(len(power)) // band, count - 1)] + 1e-300)


def refine_lines(standardised: Standardised, lines: list[Term], carriers: Ints) -> list[Term]:
    """The periods that fit the `carriers` best, all together, since each line leaks into the others."""
    from scipy import optimize

    panel = standardised.panel
    rows, span = panel.rows(0), _span(standardised)
    if panel.n_recordings > 1:  # where each has its own phase, a few trials fix the period well enough
        rows = rows[panel.recording[rows] >= panel.recording[rows[-_LOCATING_ROWS:][0]]]
    fixed, timeline = standardised.columns.shared(rows), standardised.timeline.at(rows)
    by_trial = [term for term in standardised.terms if term.scope == "trial"]
    values = standardised.read(rows, carriers)

    def moved(shifts: Floats) -> list[Term]:
        return [
            replace(line, scale=float(1 / (1 / line.scale + shift / span)))
            for line, shift in zip(lines, shifts)
        ]

    def residuals(shifts: Floats) -> Floats:
        terms = TermColumns(by_trial + moved(shifts), timeline)
        columns, left = np.hstack([fixed, terms.shared(slice(None))]), values
        if terms.by_trial:
            net = Absorbed(terms.by_trial, np.arange(len(rows))).net(np.hstack([columns, values]))
            columns, left = np.hsplit(net, [columns.shape[1]])
        inverse = linalg.pinvh(columns.T @ columns, atol=TERM_CUTOFF * len(rows), rtol=0)
        return (left - columns @ (inverse @ (columns.T @ left))).ravel()

    return moved(optimize.least_squares(residuals, np.zeros(len(lines)), bounds=(-0.6, 0.6), max_nfev=20).x)
