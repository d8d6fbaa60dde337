"""Choosing deterministic terms: those that some series needs beyond its own past."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import special

from dwgref.runtime.arguments import as_list, number_in, position_of
from dwgref.series.autoregression import deepest
from dwgref.series.lines import refine_lines, sharpest_lines, stands_alone
from dwgref.series.own_past import OwnFit, OwnPast, enough_lags
from dwgref.series.panel import Panel
from dwgref.series.standardised import Standardised
from dwgref.series.terms import CYCLE_DAYS, Term
from dwgref.series.trial_terms import FEWEST_TRIALS, response_term, shows_levels, shows_response

Terms = str | float | Sequence[str | float] | None
TERM_NAMES = ("auto", "none", "trend", "quadratic", "levels", "slopes", "response", *CYCLE_DAYS)
_LEVEL = 0.01  # the chance of keeping a needless term of one kind
_HARMONICS = {"daily": 24, "weekly": 28, "yearly": 12, "line": 12}
_MOST_LINES, _MOST_LINES_IN_TRIALS = 16, 5  # where each costs two rows a trial
_MANY_TRIALS = 8  # with fewer, a response costs so many rows that lines are tried before it
_IN_VIEW = 0.7  # of a cycle, at least. With less it cannot be told from a trend.
_STRAYS = 0.02  # the share of the rows at either end that cannot bring a cycle into view
_CONSTANT = Term("constant")


def choose_terms(panel: Panel, request: Terms) -> Standardised:
    """The series net of a constant, the terms that `request` states and, with "auto", those found."""
    items = as_list(request)
    if "auto" in items and not panel.parts_recordings:
        panel = replace(panel, parts_recordings=True)
    stated = [_CONSTANT] + [term for item in items for term in _stated(panel, item)]
    standardised = Standardised(panel, list(dict.fromkeys(stated)))
    if "auto" not in items:
        return standardised
    found = _supported(standardised, _calendar_candidates(standardised))
    standardised = Standardised(panel, standardised.terms + found) if found else standardised
    if panel.n_recordings >= _MANY_TRIALS:
        return _with_lines(_with_slight_levels(_with_response(standardised, stated)))
    return _with_response(_with_lines(standardised), stated)


def _stated(panel: Panel, item: str | float) -> list[Term]:
    n_trials = panel.n_recordings
    if item is False:
        return []
    if not isinstance(item, str):
        period = number_in("A cycle's period in steps", item, 2)
        return [
            Term("line", period, k, n_trials) for k in range(1, min(int(period / 2), _HARMONICS["line"]) + 1)
        ]
    name = TERM_NAMES[position_of(item, TERM_NAMES, "term")]
    span = float(max(1, panel.clock.max()))
    if name in CYCLE_DAYS:
        if not (harmonics := _harmonics(panel, name)):
            raise ValueError(
                f"A {name} cycle needs dated rows that come at least twice a cycle; "
                "or give its period in steps."
            )
        return harmonics
    if name == "response":
        if not (response := response_term(panel)):
            raise ValueError(f"A response to the start of each trial needs {FEWEST_TRIALS} trials or more.")
        return [response]
    levels = [Term("levels", n_trials=n_trials)] * (n_trials > 1)
    return {
        "trend": [Term("trend", span)],
        "quadratic": [Term("trend", span), Term("trend", span, 2)],
        "levels": levels,
        "slopes": [*levels, Term("trend", span, n_trials=n_trials)],
    }.get(name, [])


def _harmonics(panel: Panel, name: str) -> list[Term]:
    """A calendar cycle's harmonics that the sampling can resolve."""
    steps = np.nan_to_num(CYCLE_DAYS[name] / panel.cadence.step_in_days)
    return [
        Term("cycle", CYCLE_DAYS[name], k) for k in range(1, min(int(steps / 2 + 1e-6), _HARMONICS[name]) + 1)
    ]


def _calendar_candidates(standardised: Standardised) -> list[Term]:
    panel, timeline = standardised.panel, standardised.timeline
    candidates = list(dict.fromkeys(_stated(panel, "slopes") + _stated(panel, "quadratic")))
    shifts = np.ptp(timeline.local_days - timeline.days) > 1e-6
    days_in_view = np.ptp(np.quantile(timeline.days, [_STRAYS, 1 - _STRAYS])) / (1 - 2 * _STRAYS)
    for name, days in CYCLE_DAYS.items():
        for term in _harmonics(panel, name) if days_in_view > _IN_VIEW * days else []:
            if not (name == "weekly" and term.degree % 7 == 0):  # that one is daily
                candidates += [term] + [Term("cycle", days, term.degree, local=True)] * bool(
                    shifts and days < 8
                )
    return [term for term in candidates if term not in standardised.terms]


def _margin(model: OwnPast, term: Term, without: OwnFit, within: OwnFit, n_tests: int) -> float:
    """How far the series' likelihood ratios for `term` exceed what chance would give."""
    added, spare = without.spare_rows - within.spare_rows, within.spare_rows - model.lags
    telling = (added > 0) & (spare >= model.n_rows / 2)
    if not telling.any():
        return -np.inf
    ratios = ((spare + added / 2 - 1) * (without.log_squares - within.log_squares))[telling]
    added, log_rows = added[telling], np.log(model.n_rows[telling])
    distinct, positions = np.unique(added, return_inverse=True)
    chance = special.chdtri(distinct, _LEVEL / (n_tests * len(telling)))[positions]
    if term.kind not in ("trend", "levels"):
        return float((ratios - chance).max())
    # A series that wanders mimics a trend or a level, by about 2 a column (Dickey and Fuller).
    wander = 2 * added + log_rows
    if term.scope == "shared":
        return float((ratios - chance - wander).max())
    # These cost every series a coefficient a trial, so one series alone must also pass BIC.
    alone = (ratios - np.maximum(chance + wander, added * log_rows)).max()
    if term.kind == "trend":
        return float(alone)
    return float(max(alone, (ratios - wander).mean()))


def _supported(
    standardised: Standardised, candidates: list[Term], n_tests: int | None = None, least_lags: int = 1
) -> list[Term]:
    """Add the best-supported candidate until none passes, then drop any that the others made needless."""
    if not candidates or not len(standardised.panel.rows(1)):
        return []
    base, n_tests = standardised.terms, n_tests or len(candidates)
    model = OwnPast(standardised, base + candidates, max(least_lags, enough_lags(standardised)))
    kept = list[Term]()
    while rest := [term for term in candidates if term not in kept]:
        now = model.fit(base + kept)
        margins = [_margin(model, term, now, model.fit([*base, *kept, term]), n_tests) for term in rest]
        if max(margins) <= 0:
            break
        kept.append(rest[int(np.argmax(margins))])
    for term in list(kept):
        others = [other for other in kept if other != term]
        if _margin(model, term, model.fit(base + others), model.fit(base + kept), n_tests) <= 0:
            kept = others
    squares = [term for term in kept if term.kind == "trend" and term.degree == 2]
    kept += [Term("trend", term.scale) for term in squares]  # so that a parabola's vertex is free
    slopes = [term for term in kept if term.kind == "trend" and term.scope == "trial"]
    kept += [Term("levels", n_trials=term.n_trials) for term in slopes]  # and each line's height
    return [term for term in candidates if term in kept]


def _with_response(standardised: Standardised, stated: list[Term]) -> Standardised:
    """In trials that each start the clock, it replaces the trends that were found, which were its shadow."""
    response = response_term(standardised.panel)
    if not response or response in standardised.terms or not shows_response(standardised, response, _LEVEL):
        return standardised
    panel = standardised.panel
    shadows = [term for term in standardised.terms if term.kind == "trend" and term.scope == "shared"]
    dropped = set(shadows) - set(stated) if np.array_equal(panel.clock, panel.step) else set()
    return Standardised(panel, [*(term for term in standardised.terms if term not in dropped), response])


def _with_slight_levels(standardised: Standardised) -> Standardised:
    """Those that are too small to pass for more than a wandering series. Many trials still reveal them."""
    (levels,) = _stated(standardised.panel, "levels")
    if levels in standardised.terms or not shows_levels(standardised, _LEVEL):
        return standardised
    return Standardised(standardised.panel, [*standardised.terms, levels])


def _is_line(standardised: Standardised, line: Term) -> bool:
    """A season that drifts has sharp peaks too, which only many lags absorb.

    Those take much of a true line as well, so against them it need not pay for the search again.
    """
    searched = _supported(standardised, [line], n_tests=len(standardised.panel.values))
    return bool(searched and _supported(standardised, [line], n_tests=1, least_lags=deepest(standardised)))


def _with_lines(standardised: Standardised) -> Standardised:
    """Add sharp spectral lines one at a time, each tested as if every frequency had been tried."""
    panel, fixed, lines = standardised.panel, standardised.terms, list[Term]()
    base, carriers = standardised, np.arange(0)
    while len(lines) < (_MOST_LINES if panel.n_recordings == 1 else _MOST_LINES_IN_TRIALS):
        suspects, prominent = sharpest_lines(standardised, _LEVEL)
        carriers = np.union1d(carriers, prominent)  # earlier lines keep the series that locate them
        for period in suspects:
            trial = refine_lines(base, [*lines, Term("line", period, n_trials=panel.n_recordings)], carriers)
            if not _is_line(Standardised(panel, fixed + trial[:-1]), trial[-1]):
                continue
            with_it = Standardised(panel, fixed + trial)
            # With a phase for each trial, a few lines could take up any slow swing, and then seem alone.
            if panel.n_recordings == 1 or stands_alone(with_it, trial[-1], carriers, _LEVEL):
                lines, standardised = trial, with_it
                break
        else:
            break
    # Only now, since a line that is still in the series would pass for its neighbour's background.
    real = [line for line in lines if stands_alone(standardised, line, carriers, _LEVEL)]
    return standardised if real == lines else Standardised(panel, fixed + real)
