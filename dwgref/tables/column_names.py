"""What a column's name suggests. No name settles a role unless the values bear it out."""

import re
from collections.abc import Hashable
from functools import lru_cache

_WORD_BREAK = re.compile(r"[_.\s]+|(?<=[a-z])(?=[A-Z])")
_NUMBER = r"( ?(no|nr|n|num|number|id|idx|index|code|#))?"
_DATE = r"date ?time|date|datum|fecha"
_ALWAYS_TIME = re.compile(
    rf"(time ?stamps?|times?|{_DATE}|zeit|year|ann[ée]e|a[ñn]o|yyyy(mm)?(dd)?)"
    r"( ?[(\[].*)?( (s|ms|sec|min|h|utc))?"
)
_PROMPT = rf"(beep|prompt|ping|signal|occasion|notification){_NUMBER}"
_MAYBE_TIME = re.compile(
    r"(t|ts|n|k|i|no|nr|#|id|index|idx|row|obs|observation|record|sample|step|frame|tick|period|epoch|trial|wave"
    rf"|(milli)?sec(ond)?|ms|minute|hour|day|(epi|iso|year)? ?week|month|quarter|created( at)?)s?{_NUMBER}"
    rf"|{_PROMPT}|.*(time ?stamp|\b(date|time|clock|elapsed|unix|utc|onset)).*|.* (ts|secs?|ms)"
)
_TRIALS = re.compile(
    r"(trial|run|session|replicate|episode|experiment"
    rf"|subj(ect)?|participant|patient|person|respondent|pp){_NUMBER}"
)
_IDENTIFIER = re.compile(r"(.* |p|s|u|pt|user)?id")
_UNNAMED = re.compile(r"|unnamed: \d+|column 1|level 0")
_SYNONYMS = {"yr": "year", "jahr": "year", "mo": "month", "monat": "month", "dy": "day", "tag": "day"}
_SYNONYMS |= {"doy": "day of year", "dayofyear": "day of year", "jday": "day of year", "hr": "hour"}
_SYNONYMS |= {
    "qtr": "quarter",
    "weekofyear": "week",
    "epiweek": "week",
    "mmwr week": "week",
    "mmwr year": "year",
}
_SYNONYMS |= {"yy": "year", "dd": "day", "hh": "hour", "mon": "month"}
CALENDAR_FIELDS = {"quarter": 4, "month": 12, "week": 53, "day": 31, "weekday": 7, "day of year": 366}
CALENDAR_FIELDS |= {"hour": 24, "minute": 59, "second": 59}  # and the largest value of each


@lru_cache(maxsize=2**16, typed=True)
def plain(name: Hashable) -> str:
    text = _WORD_BREAK.sub(" ", str(name)).strip().casefold()
    return "month" if name == "MM" else _SYNONYMS.get(text, text)  # "mm" may be minutes, or rain


def is_unnamed(name: Hashable) -> bool:
    return bool(_UNNAMED.fullmatch(plain(name)))


def names_date(name: Hashable) -> bool:
    return bool(re.fullmatch(_DATE, plain(name)))


def names_only_time(name: Hashable) -> bool:
    return bool(_ALWAYS_TIME.fullmatch(plain(name)))


def names_time(name: Hashable) -> bool:
    return names_only_time(name) or bool(_MAYBE_TIME.fullmatch(plain(name)))


def names_period(name: Hashable) -> bool:
    """A stretch of time, such as 'day' or 'weekno'."""
    return names_only_time(name) or bool(
        re.fullmatch(f"({'|'.join(CALENDAR_FIELDS)})s?{_NUMBER}", plain(name))
    )


def names_day(name: Hashable) -> bool:
    return bool(re.fullmatch(f"(study )?days?{_NUMBER}", plain(name)))


def names_part_of_period(name: Hashable) -> bool:
    """Such as 'settlement period' or 'hour ending', which count within a date or a year."""
    return bool(re.search(r"\b(period|interval|slot|hour|hh|he|mm|mon|month|season|quarter)\b", plain(name)))


def names_prompt(name: Hashable) -> bool:
    """A diary's count of the day's questionnaires."""
    return bool(re.fullmatch(_PROMPT, plain(name)))


def suggests_counter(name: Hashable) -> bool:
    """Whether a column of numbers with this name might be a time, a calendar field or a saved index."""
    return names_time(name) or is_unnamed(name) or plain(name) in CALENDAR_FIELDS


def names_identifier(name: Hashable) -> bool:
    """A name such as 'id' or 'station_id', which may number series as well as trials."""
    return bool(_IDENTIFIER.fullmatch(plain(name))) and not _TRIALS.fullmatch(plain(name))


def suggests_trials(name: Hashable) -> bool:
    return bool(_TRIALS.fullmatch(plain(name)) or _IDENTIFIER.fullmatch(plain(name)))
