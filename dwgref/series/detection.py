"""Choosing deterministic terms: those that some series needs beyond its own past."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from dwgref.runtime.arguments import as_list, number_in, position_of
from dwgref.runtime.arrays import Floats
from dwgref.series.autoregression import deepest
from dwgref.series.blocks import row_blocks
from dwgref.series.lines import refine_lines, sharpest_lines, stands_alone
from dwgref.series.panel import Panel
from dwgref.series.standardised import Standardised
from dwgref.series.terms import CYCLE_DAYS, Term, term_columns

Terms = str | float | Sequence[str | float] | None
TERM_NAMES = ("auto", "none", "trend", "quadratic", "levels", *CYCLE_DAYS)
_LEVEL = 0.01  # the chance of keeping a needless term of one kind
_HARMONICS = {"daily": 24, "weekly": 28, "yearly": 12, "line": 12}
_MOST_LINES = 16
_CONSTANT = Term("constant")


def choose_terms(panel: Panel, request: Terms) -> Standardised:
    """The series net of a constant, the terms that `request` states and, with "auto", those found."""
    items = as_list(request)
    stated = [_CONSTANT] + [term for item in items for term in _stated(panel, item)]
    standardised = Standardised(panel, list(dict.fromkeys(stated)))
    if "auto" not in items:
        return standardised
    found = _supported(standardised, _calendar_candidates(standardised))
    standardised = Standardised(panel, standardised.terms + found) if found else standardised
    return _with_lines(standardised)


def _stated(panel: Panel, item: str | float) -> list[Term]:
    n_trials = len(panel.times)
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
    return {
        "trend": [Term("trend", span)],
        "quadratic": [Term("trend", span), Term("trend", span, 2)],
        "levels": [Term("levels", n_trials=n_trials)] * (n_trials > 1),
    }.get(name, [])


def _harmonics(panel: Panel, name: str) -> list[Term]:
    """A calendar cycle's harmonics that the sampling can resolve."""
    steps = np.nan_to_num(CYCLE_DAYS[name] / panel.cadence.step_in_days)
    return [
        Term("cycle", CYCLE_DAYS[name], k) for k in range(1, min(int(steps / 2 + 1e-6), _HARMONICS[name]) + 1)
    ]


def _calendar_candidates(standardised: Standardised) -> list[Term]:
    panel, timeline = standardised.panel, standardised.timeline
    candidates = _stated(panel, "levels") + _stated(panel, "quadratic")
    shifts = np.ptp(timeline.local_days - timeline.days) > 1e-6
    for name, days in CYCLE_DAYS.items():
        # With less than most of one cycle in view, it cannot be told from a trend.
        for term in _harmonics(panel, name) if np.ptp(timeline.days) > 0.7 * days else []:
            if not (name == "weekly" and term.degree % 7 == 0):  # that one is daily
                candidates += [term] + [Term("cycle", days, term.degree, local=True)] * bool(
                    shifts and days < 8
                )
    return [term for term in candidates if term not in standardised.terms]


class _OwnPast:
    """Each series regressed on its own lags and on any subset of `terms`, from one pass over the data."""

    def __init__(self, standardised: Standardised, terms: list[Term], least_lags: int) -> None:
        panel, complete = standardised.panel, int(standardised.panel.complete.sum())
        # Enough lags to absorb a stochastic rhythm, while keeping most of the rows.
        lags = max(p for p in range(1, 9) if p == 1 or len(panel.rows(p)) >= max(0.85 * complete, 20 * p))
        lags = max(lags, least_lags)
        rows, n = panel.rows(lags), panel.n_series
        ends = np.cumsum([0] + [term.width for term in terms]) + len(panel.exog_names)
        self.where = {term: np.arange(first, last) for term, first, last in zip(terms, ends, ends[1:])}
        self.always, self.n_rows, self.lags = np.arange(ends[0]), len(rows), lags
        self.gram, self.cross = np.zeros((ends[-1],) * 2), np.zeros((n, lags + 1, ends[-1]))
        self.own = np.zeros((n, lags + 1, lags + 1))
        for block in row_blocks(rows, n * (lags + 1) + ends[-1], least=64):
            exog = standardised.read_exog(block)
            columns = np.hstack([exog, term_columns(terms, standardised.timeline, block)])
            window = standardised.read(slice(block[0] - lags, block[-1] + 1)).T.copy()
            lagged = np.stack(
                [window[:, block - block[0] + k] for k in range(lags + 1)], axis=1
            )  # the target is last
            self.gram += columns.T @ columns
            self.cross += (lagged.reshape(-1, len(block)) @ columns).reshape(self.cross.shape)
            self.own += lagged @ lagged.transpose(0, 2, 1)

    def fit(self, terms: list[Term]) -> tuple[Floats, int]:
        """Each series' log residual sum of squares, and the rank of the terms."""
        at = np.concatenate([self.always, *(self.where[term] for term in terms)])
        values, vectors = np.linalg.eigh(self.gram[np.ix_(at, at)])
        kept = values > 1e-10 * values[-1]
        explained = self.cross[:, :, at] @ (vectors[:, kept] / np.sqrt(values[kept]))
        left = (
            self.own - explained @ explained.transpose(0, 2, 1) + 1e-10 * self.n_rows * np.eye(self.lags + 1)
        )
        return -np.log(np.abs(np.linalg.inv(left)[:, -1, -1])), int(kept.sum())

    def margin(
        self, term: Term, without: tuple[Floats, int], within: tuple[Floats, int], n_tests: int
    ) -> float:
        """How far the series' likelihood ratios for `term` exceed what chance would give."""
        added, spare = within[1] - without[1], self.n_rows - self.lags - within[1]
        if added == 0 or spare < self.n_rows / 2:
            return -np.inf
        ratios = (spare + added / 2 - 1) * (without[0] - within[0])
        chance = float(special.chdtri(added, _LEVEL / (n_tests * len(self.own))))
        if term.kind not in ("trend", "levels"):
            return float(ratios.max()) - chance
        # A series that wanders mimics a trend or a level, by about 2 a column (Dickey and Fuller).
        wander = 2 * added + np.log(self.n_rows)
        if term.kind == "trend":
            return float(ratios.max() - chance - wander)
        # Levels cost every series a coefficient a trial, so one series alone must also pass BIC.
        alone = ratios.max() - max(chance + wander, added * np.log(self.n_rows))
        return float(max(alone, ratios.mean() - wander))


def _supported(
    standardised: Standardised, candidates: list[Term], n_tests: int | None = None, least_lags: int = 1
) -> list[Term]:
    """Add the best-supported candidate until none passes, then drop any that the others made needless."""
    if not candidates or not len(standardised.panel.rows(1)):
        return []
    base, n_tests = standardised.terms, n_tests or len(candidates)
    model, kept = _OwnPast(standardised, base + candidates, least_lags), list[Term]()
    while rest := [term for term in candidates if term not in kept]:
        now = model.fit(base + kept)
        margins = [model.margin(term, now, model.fit([*base, *kept, term]), n_tests) for term in rest]
        if max(margins) <= 0:
            break
        kept.append(rest[int(np.argmax(margins))])
    for term in list(kept):
        others = [other for other in kept if other != term]
        if model.margin(term, model.fit(base + others), model.fit(base + kept), n_tests) <= 0:
            kept = others
    squares = [term for term in kept if term.kind == "trend" and term.degree == 2]
    kept += [Term("trend", term.scale) for term in squares]  # so that a parabola's vertex is free
    return [term for term in candidates if term in kept]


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
    while len(lines) < _MOST_LINES:
        suspects, prominent = sharpest_lines(standardised, _LEVEL)
        carriers = np.union1d(carriers, prominent)  # earlier lines keep the series that locate them
        for period in suspects:
            trial = refine_lines(base, [*lines, Term("line", period, n_trials=len(panel.times))], carriers)
            if _is_line(Standardised(panel, fixed + trial[:-1]), trial[-1]):
                lines, standardised = trial, Standardised(panel, fixed + trial)
                break
        else:
            break
    # Only now, since a line that is still in the series would pass for its neighbour's background.
    real = [line for line in lines if stands_alone(standardised, line, carriers, _LEVEL)]
    return standardised if real == lines else Standardised(panel, fixed + real)
