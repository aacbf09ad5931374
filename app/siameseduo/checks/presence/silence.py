"""How long a source may be quiet, going by its own gaps.

Short gaps set its patience, which holds at any time. A long gap is a rest, and is kept with its
time, so that one which recurs each day or week is expected then and only then. Each function takes
a record of `SOURCE`.
"""

from math import inf, log
from typing import Any

import numpy as np

from siameseduo.checks.presence.records import (
    ACCEPTED,
    DAY,
    HOUR,
    LEAST_WAIT,
    MARGIN,
    MEMORY,
    NOTICE,
    SLIP,
    USUAL,
    WARNING,
    WEEK,
)
from siameseduo.learning.jit import shared

_LONG = 2 * HOUR  # a gap from which it may be part of a schedule
_RANK = 2  # patience goes by the third longest gap, so that two odd ones change nothing
_ALIKE = 0.7  # the overlap of two rests that are the same one on different days
_FEW_READINGS = 64
_LONGEST_WEEKEND = 3 * DAY
# From Monday 00:00 UTC: Friday afternoon in New Zealand, and Monday morning in California.
_WEEKEND_FROM, _WEEKEND_UNTIL = 4 * DAY + 3 * HOUR, WEEK + 17 * HOUR
_FIRST_MONDAY = 4 * DAY  # of the epoch


@shared
def is_rest(source: Any, gap: float) -> bool:
    """Whether the gap is too long for `learn_gap`."""
    return bool(gap >= source.patience or gap > max(_LONG, MARGIN * source.step))


@shared
def learn_gap(source: Any, gap: float, time: float) -> None:
    """Take an ordinary gap. It replaces one that has expired, or else the shortest."""
    gaps = source.gaps
    at = len(gaps) - 1
    for other in range(len(gaps)):
        if time - gaps[other].end > MEMORY and gaps[other].length:
            for later in range(other, at):
                gaps[later] = gaps[later + 1]
            gaps[at].length = 0.0
            break
    if gap >= gaps[at].length:
        while at and gap >= gaps[at - 1].length:
            gaps[at] = gaps[at - 1]
            at -= 1
        gaps[at].end, gaps[at].length = time, gap


@shared
def learn_step(source: Any, gap: float, time: float) -> None:
    """Take any gap that was no outage, and set the source's patience."""
    weight = max(1 / source.readings, 1 / 32)
    source.step *= np.exp(weight * log(gap / source.step)) if source.step else 1.0
    source.step = source.step or gap
    allowance = source.allowance if time < source.allowance_until else 0.0
    usual = max(source.gaps[_RANK].length, source.step)
    source.patience = max(LEAST_WAIT, MARGIN * usual, allowance)


@shared
def first_rest_ends(first: float, since: float, is_nightly: bool) -> float:
    """The latest end of a night or weekend that began at `since`, if it may be the first one seen.

    Whatever was awake at `first` is due at that time of the next day, or at least the next week.
    A weekend follows the calendar, or a night's rest on any day.
    """
    until = first + DAY + SLIP if since < first + DAY else -inf
    monday = since - (since - _FIRST_MONDAY - _WEEKEND_UNTIL) % WEEK - _WEEKEND_UNTIL + WEEK
    if since < first + WEEK and (is_nightly or max(since, until) >= monday + _WEEKEND_FROM):
        weekend = since + _LONGEST_WEEKEND
        weekend = weekend if is_nightly else min(weekend, monday + _WEEKEND_UNTIL)
        until = max(until, min(weekend, first + WEEK + SLIP))
    return until


def waits(source: Any) -> tuple[float, float]:
    """How long the source may now be quiet before that is a notice, and before it is a warning."""
    if source["is_accepted"] or not source["readings"]:
        return inf, inf
    first, since, patience = float(source["first"]), float(source["time"]), source["patience"]
    scheduled = _scheduled_rest(source, since)
    notice = max(patience, scheduled + max(patience, SLIP) if scheduled else 0.0)
    is_nightly = scheduled >= _LONG
    warning = max(notice + _doubt(source), first_rest_ends(first, since, is_nightly) - since)
    return float(notice), float(warning)


def learn_rest(source: Any, time: float, level: int) -> None:
    """Take a long gap that ends at `time`, and was judged as `level`."""
    rests, start = source["rests"], float(source["time"])
    rests["length"][rests["start"] < time - MEMORY] = 0
    oldest = np.argmin(np.where(rests["length"] > 0, rests["start"], -inf))
    rests[oldest] = start, time - start, level, False
    kept = np.flatnonzero(rests["length"])
    rests["recurs"][kept] = _recurring(rests[kept], time - source["first"])
    _set_allowance(source, rests[kept], time)


def accept_rest(source: Any, start: float) -> None:
    """Take a rest that is over as usual."""
    rests = source["rests"]
    rests["level"][rests["start"] == start] = ACCEPTED
    _set_allowance(source, rests[rests["length"] > 0], float(source["time"]))
    source["patience"] = max(source["patience"], source["allowance"])


def _scheduled_rest(source: Any, since: float) -> float:
    """How much longer the source rested from this time on earlier days, or 0 if it was awake.

    One precedent is enough if it is recent and paged nobody. Otherwise it takes two.
    """
    rests = source["rests"][source["rests"]["length"] > 0]
    found = 0.0
    for period, periods in (DAY, 7), (WEEK, 4):
        moments = since - period * np.arange(1, periods + 1)[:, None]
        left = rests["start"] + rests["length"] - moments
        covers = (rests["start"] - SLIP <= moments) & (left > 0)
        fits = rests["length"] < period - SLIP
        left = np.where(covers & fits, left, 0.0)[~(covers & ~fits).any(axis=1)]
        # A brief rest tells nothing of what comes an hour before it.
        left[:, rests["length"] < SLIP / 4] = 0.0
        found = max(found, left[:2, rests["level"] != WARNING].max(initial=0.0))
        if len(left) > 1:
            found = max(found, np.sort(left.max(axis=1, initial=0.0))[-2])
    return float(found)


def _doubt(source: Any) -> float:
    """Extra time for a source whose gaps are too few, and too unlike, to show how long they get."""
    if (readings := int(source["readings"])) >= _FEW_READINGS:
        return 0.0
    if readings <= _RANK + 1:
        return WEEK + DAY
    lengths = np.concatenate([source["gaps"]["length"], source["rests"]["length"]])
    lengths = lengths[lengths > 0]
    return float(np.ptp(lengths)) * 24 / readings if len(lengths) else 0.0


def _recurring(rests: Any, age: float) -> Any:
    """Which rests are like others on a third of the days, or in half of the weeks."""
    start, length = rests["start"], rests["length"].astype(float)
    days = min(np.ptp(start), age) / DAY
    found = np.zeros(len(rests), bool)
    for period, needed in (DAY, days / 3), (WEEK, days / 14):
        apart = start - start[:, None]
        shift = np.round(apart / period) * period
        ends = apart - shift + length, length[:, None]
        overlap = np.minimum(*ends) - np.maximum(apart - shift, 0)
        union = np.maximum(*ends) - np.minimum(apart - shift, 0)
        found |= ((overlap >= _ALIKE * union) & (shift != 0)).sum(axis=1) >= max(needed, 1)
    return found


def _set_allowance(source: Any, rests: Any, time: float) -> None:
    """Allow rests with no schedule at any time, once three paged nobody or one was accepted."""
    free = rests[~rests["recurs"]]
    is_recent = free["start"] > time - WEEK
    usual = np.sort(
        free["length"][(free["level"] == USUAL) | (free["level"] == NOTICE) & is_recent]
    )
    seen = MARGIN * float(usual[-1 - _RANK]) if len(usual) > _RANK else 0.0
    is_accepted = (free["level"] == ACCEPTED) & (free["length"] < DAY + SLIP)
    accepted = 1.5 * float(free["length"][is_accepted].max(initial=0.0))
    source["allowance"] = max(seen, accepted)
    source["allowance_until"] = time + (MEMORY if accepted > seen else WEEK + DAY)
