"""Telling an exchange's holidays from missing data, by how long and how common the closures are."""

import numpy as np

from dwgref.runtime.arrays import Ints
from dwgref.series.stamps import Dates

LONGEST_CLOSURE = 8  # working days: Taipei's lunar new year
_LONGEST_ALONE = 3  # a longer closure in data that have no other is an outage
_MOST_CLOSED = 0.1  # of the working days; New York closes on 4%, and Tokyo and Shanghai on 7%
_SPARE_DAYS = 5  # besides, since holidays cluster and a short sample may hold more than its share


def look_like_holidays(trials: list[Dates], weekmask: str) -> bool:
    """Whether the working days that are absent between each trial's days are those of an exchange."""
    absent = np.concatenate([_absent_after(days, weekmask) for days in trials])
    closures = absent[(absent > 0) & (absent <= LONGEST_CLOSURE)]
    if len(closures) < 2 and not 0 < closures.sum() <= _LONGEST_ALONE:
        return False
    n_open = sum(len(np.unique(days)) for days in trials)
    return bool(closures.sum() <= _MOST_CLOSED * (n_open + closures.sum()) + _SPARE_DAYS)


def closed_days(days: Dates, weekmask: str) -> Dates:
    """The working days that are absent between these sorted `days`, but for those of long outages."""
    absent = _absent_after(days, weekmask)
    lengths = np.where(absent <= LONGEST_CLOSURE, absent, 0)
    last_open = np.repeat(days[:-1], lengths)
    days_into_closure = np.arange(len(last_open)) - np.repeat(np.cumsum(lengths) - lengths, lengths)
    return np.busday_offset(last_open, days_into_closure + 1, "backward", weekmask)


def _absent_after(days: Dates, weekmask: str) -> Ints:
    """How many working days lie strictly between each day and the next."""
    return np.maximum(np.busday_count(days[:-1] + np.timedelta64(1, "D"), days[1:], weekmask), 0)
