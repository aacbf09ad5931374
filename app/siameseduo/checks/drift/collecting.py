"""The drift check's pass over a batch: it sums each signal's hour, and stops for reviews."""

from math import isnan, nan
from typing import Any

import numpy as np
from numpy.typing import NDArray

from siameseduo.checks.drift import history, time_left
from siameseduo.checks.drift.meanings import BOUNDED, KNOWN, STOCK
from siameseduo.learning.jit import kernel
from siameseduo.signals import kinds
from siameseduo.signals.batch import Indices, Numbers

REVIEW_HOURS = 6
DONE, NEW_SIGNAL, HOUR_ENDED = range(3)  # why the pass stopped


@kernel
def collect(
    start: int,
    sources: NDArray[np.void],
    signals: NDArray[np.void],
    strips: history.Strips,
    meanings: NDArray[np.void],
    first: Indices,
    roles: NDArray[np.uint8],
    slots: Indices,
    times: Numbers,
    starts: Indices,
    raw: Numbers,
    values: Numbers,
    found: NDArray[np.uint8],
) -> tuple[int, int]:
    """Take rows from `start`, and give the row at which it stopped and why. Go on from that row."""
    for row in range(start, len(slots)):
        source: Any = sources[slots[row]]
        begin, end = first[slots[row]], first[slots[row]] + starts[row + 1] - starts[row]
        hour = int(times[row] // 3600) + source.set_back
        if not source.is_begun:
            source.hour, source.first_hour, source.reviewed, source.is_begun = (
                hour,
                hour,
                hour,
                True,
            )
        elif hour < source.hour:  # the history goes on unbroken
            source.set_back += source.hour - hour
        elif hour > source.hour:
            source.hour, is_news = hour, source.is_warned
            for at in range(begin, end):
                is_news |= _end_hour(
                    signals[at], strips[at], meanings[at], roles[at], hour, times[row]
                )
            if is_news or hour // REVIEW_HOURS > source.reviewed // REVIEW_HOURS:
                return row, HOUR_ENDED
        offset, moment = starts[row] - begin, times[row] % 3600
        for at in range(begin, end):
            if found[offset + at] and not meanings[at]["flags"] & KNOWN:
                return row, NEW_SIGNAL
        for at in range(begin, end):
            if found[offset + at] and not roles[at] & kinds.IGNORED:
                value, kind = values[offset + at], found[offset + at] & kinds.KIND
                # A disk that never empties looks like a running total, but its level counts.
                is_level = not roles[at] & (kinds.KNOWN_TOTAL | kinds.IS_RATE | kinds.IS_STATE)
                if is_level and meanings[at]["flags"] & (STOCK | BOUNDED):
                    value, kind = raw[offset + at], kinds.GAUGE
                if kind != signals[at]["kind"]:
                    _begin(signals[at], strips[at], kind, source.hour)
                if not isnan(value):
                    _add(signals[at], value, moment)
    return len(slots), DONE


@kernel
def _begin(signal: Any, own: history.Strips, kind: int, hour: int) -> None:
    """A signal is new, or has turned out to be of another kind."""
    signal.kind, signal.hour, signal.begun, signal.count = kind, hour, hour, 0
    signal.hours_a_day = signal.severity = signal.urgency = 0
    signal.is_load = False
    for strip in own:
        strip["codes"][:] = 0


@kernel
def _add(signal: Any, value: float, moment: float) -> None:
    if not signal.count:
        signal.sum, signal.moment = value, moment
    elif signal.kind != kinds.STATE:
        signal.sum, signal.moment = signal.sum + value, signal.moment + moment
    elif signal.sum != value:  # a state's hour is its word, if it kept to one
        signal.sum = nan
    signal.count += 1


@kernel
def _end_hour(
    signal: Any, own: history.Strips, meaning: Any, role: int, now: int, time: float
) -> bool:
    """Put the hour in the history, and say whether the signal's time left has changed."""
    if not signal.kind:
        return False
    last, count, signal.hour, signal.count = signal.hour, signal.count, now, 0
    mean = signal.sum if signal.kind == kinds.STATE else signal.sum / max(count, 1)
    if count:
        history.write(own, history.HOURLY, last, mean)
    history.advance(own, history.HOURLY, last, now)
    history.advance(own, history.DAILY, last // 24, now // 24)
    is_judged = signal.kind != kinds.STATE and not role & kinds.CONDITION
    if not (count and is_judged and meaning.flags & BOUNDED and now - last <= 24):
        return False
    hours, age = (
        np.full(history.HOURS, nan),
        3600 * (now - last) + time % 3600 - signal.moment / count,
    )
    history.read_one(own, history.HOURLY, last, hours[: history.HOURS - (now - last - 1)])
    hours[0] = mean
    return time_left.update(signal, meaning, role, hours, time, age)
