"""Time stamps that are off the grid, for rows that are one step apart all the same."""

import numpy as np
import pandas as pd

from dwgref.runtime.arrays import Bools, Floats
from dwgref.tables.dates import is_temporal

_OFF_GRID = 0.3  # of a step
_SOON, _WINDOW = 10, 50  # rows: within which jitter cancels, and for which a true shift lasts
_LONGEST_JITTERED = 90  # seconds; longer steps follow calendars
_FEWEST_JITTERED = 50  # rows
_WITHIN_PACKETS = 0.7  # of the steps are exact, if each packet of rows has one error
_MOST_PROMPTS = 30  # in a day of a diary


def without_jitter(stamps: pd.Series) -> pd.Series | None:
    """Even times for rows that came at a steady rate and were stamped early or late; else None.

    The errors of such stamps soon cancel, come in packets or put rows out of order, unlike those of
    uneven sampling. A shift that lasts is a gap, and stays one.
    """
    if len(stamps) < _FEWEST_JITTERED or stamps.hasnans or stamps.dtype.kind not in "iufmM":
        return None
    unit = pd.Timedelta(seconds=1) if is_temporal(stamps) else 1
    times = ((stamps - stamps.iloc[0]) / unit).to_numpy(dtype=float)
    if not np.ptp(np.diff(times)):
        return None
    in_order, lag = np.diff(np.sort(times)), min(_WINDOW, len(times) // 4)
    usual, step = np.median(in_order), np.median(times[lag:] - times[:-lag]) / lag
    if min(usual, step) <= 0 or (is_temporal(stamps) and step > _LONGEST_JITTERED):
        return None
    if not _off_grid(in_order[in_order > 0], usual).any():
        return None
    delay = times / step - np.arange(len(times))
    padded = pd.Series(np.pad(delay, _WINDOW, mode="edge"))
    lasting = padded.rolling(2 * _WINDOW + 1, center=True).median().dropna().to_numpy()
    shifts = np.diff(lasting, prepend=lasting[0])
    lost = np.where(np.abs(shifts) > 6 * np.std(delay - lasting), np.rint(shifts), 0)
    error = delay - lost.cumsum()
    cancels = np.std(error[_SOON:] - error[:-_SOON]) < np.sqrt(_SOON) / 2 * np.std(np.diff(error))
    is_bounded = np.abs(delay - lasting).max() < _WINDOW and (lost >= 0).all() and np.mean(lost > 0) < 0.02
    is_in_packets = np.isclose(np.diff(times), usual, rtol=0.02, atol=0).mean() > _WITHIN_PACKETS
    if not is_bounded or not (cancels or is_in_packets or np.sum(np.diff(times) < 0) > 2):
        return None
    clock = np.arange(len(times)) + lost.cumsum()
    return pd.Series(
        stamps.iloc[0] + pd.Index(clock * times[-1] / clock[-1]) * unit, stamps.index, name=stamps.name
    )


def diary_days(stamps: pd.Series, trials: pd.Series | None) -> pd.Series | None:
    """Each row's day, if the rows come a few times a day at no fixed hours, and never at night; else None."""
    if stamps.dtype.kind != "M" or stamps.diff().iloc[1:].nunique() == 1:
        return None
    groups = np.zeros(len(stamps)) if trials is None else trials
    hours = (
        (stamps.sort_values().groupby(pd.Series(groups)).diff() / pd.Timedelta(hours=1)).dropna().to_numpy()
    )
    usual = np.median(hours) if len(hours) else 0
    if not 24 / _MOST_PROMPTS < usual < 8 or _off_grid(hours[hours < 3 * usual], usual).mean() < 0.1:
        return None
    busy = np.unique(stamps.dt.hour)
    pauses = np.diff(busy, append=busy[0] + 24)
    midnight = (busy + pauses / 2)[pauses.argmax()]  # the stamps may be in another zone's time
    night = pd.Timedelta(hours=(midnight + 12) % 24 - 12)
    return (stamps - night).dt.tz_localize(None).dt.normalize() if pauses.max() > 4 else None


def _off_grid(steps: Floats, usual: float) -> Bools:
    return np.abs(steps / usual - np.maximum(np.rint(steps / usual), 1)) > _OFF_GRID
