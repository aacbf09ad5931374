"""How long a source may be quiet, going by its own gaps.

Short gaps set its patience, which holds at any time. A long gap is a rest, and is kept with its
time, so that one which recurs each day or week is expected then and only then. Each function takes
a record of `SOURCE`.
"""

from math import inf
from typing import Any

import numpy as np

from siameseduo.checks.presence.records import (
    DAY,
    HOUR,
    LEAST_WAIT,
    MARGIN,
    MEMORY,
    MINUTE,
    NOTICE,
    READINGS_FOR_A_PACE,
    SLIP,
    USUAL,
    WARNING,
    WEEK,
)
from siameseduo.learning.jit import shared

_LONG = 2 * HOUR  # a gap from which it may be part of a schedule
_BRIEF = 20 * MINUTE  # a shorter rest tells nothing of the hours around it
_OVERTIME = 6 * HOUR  # by which the start of a night may vary
_RANK = 2  # patience goes by the third longest gap, so that two odd ones change nothing
_ALIKE = 0.7  # the overlap of two rests that are the same one on different days
_STEADY = 0.5  # the least `beat` of a source with a steady pace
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
    source.step = source.step * (gap / source.step) ** weight if source.step else gap
    source.beat += weight * ((abs(gap - source.last_gap) <= gap / 4) - source.beat)
    source.last_gap = gap
    allowance = source.allowance if time < source.allowance_until else 0.0
    usual = max(source.gaps[_RANK].length, source.step)
    source.patience = max(LEAST_WAIT, MARGIN * usual, allowance)


@shared
def first_night_ends(first: float, since: float) -> float:
    """Whatever was awake at `first` is due at that time of the next day."""
    return first + DAY + SLIP if since < first + DAY else -inf


@shared
def first_rest_ends(first: float, since: float, is_nightly: bool) -> float:
    """The latest end of a night or weekend that began at `since`, if it may be the first one seen.

    A weekend goes by the calendar, but one that begins as a night's rest may fall on any days.
    """
    until = first_night_ends(first, since)
    monday = since - (since - _FIRST_MONDAY - _WEEKEND_UNTIL) % WEEK - _WEEKEND_UNTIL + WEEK
    if since < first + WEEK and (is_nightly or max(since, until) >= monday + _WEEKEND_FROM):
        weekend = since + _LONGEST_WEEKEND
        weekend = weekend if is_nightly else min(weekend, monday + _WEEKEND_UNTIL)
        until = max(until, min(weekend, first + WEEK + SLIP))
    return until


def waits(source: Any) -> tuple[float, float]:
    """How long the source may now be quiet before that is a notice, and before it is a warning."""
    if not source["readings"]:
        return inf, inf
    first, since, patience = (float(source[name]) for name in ("first", "time", "patience"))
    rests = source["rests"][source["rests"]["length"] > 0]
    scheduled = _scheduled_rest(rests, since, is_early=False)
    notice = max(patience, scheduled and scheduled + max(patience, SLIP))
    warning = max(notice + _doubt(source), _irregular_rest(source, rests))
    is_nightly = scheduled >= _LONG or _irregular_rest(source, rests) > 0
    if since < first + WEEK:
        # A few nights do not show how early one may begin.
        scheduled = _scheduled_rest(rests, since, is_early=True)
        is_nightly |= scheduled >= _LONG
        # If a weekend came before its first whole day, its first night is yet to come.
        woke = (rests["start"] + rests["length"])[rests["length"] > DAY].max(initial=first)
        woke = woke if rests["start"].min(initial=inf) < first + DAY else first
        ends = first_rest_ends(first, since, is_nightly), first_night_ends(woke, since)
        warning = max(warning, scheduled and scheduled + SLIP, max(ends) - since)
    return notice, float(warning)


def learn_rest(source: Any, time: float, level: int) -> None:
    """Take a long gap that ends at `time`, and was judged as `level`."""
    rests, start = source["rests"], float(source["time"])
    rests["length"][rests["start"] < time - MEMORY] = 0
    oldest = np.argmin(np.where(rests["length"] > 0, rests["start"], -inf))
    rests[oldest] = start, time - start, level, False
    kept = np.flatnonzero(rests["length"])
    latest = kept[np.argsort(rests["start"][kept])[-_RANK - 1 :]]
    if _is_new_pace(rests[latest]):
        rests["level"][latest] = USUAL
    rests["recurs"][kept] = _recurring(rests[kept], time - source["first"])
    free = kept[~rests["recurs"][kept]]
    if source["beat"] > _STEADY and _has_always_rested(rests[free], source["first"]):
        rests["level"][free] = USUAL
    source["allowance"], source["allowance_until"] = (
        _allowance(rests[kept], time),
        time + WEEK + DAY,
    )


def _scheduled_rest(rests: Any, since: float, is_early: bool) -> float:
    """How much longer the source rested from this time on earlier days, or 0 if it was awake.

    One precedent is enough if it is recent and paged nobody. Otherwise it takes two. A rest may
    begin some hours before its precedent if other nights have, or if it `is_early`.
    """
    starts, lengths, found = rests["start"], rests["length"].astype(float), 0.0
    early = SLIP + np.minimum(lengths, 18 * HOUR) * (is_early or _is_evening(rests, since)) / 4
    for period, periods in (DAY, 7), (WEEK, 4):
        ahead = starts - (since - period * np.arange(1, periods + 1)[:, None])  # by day and rest
        left = np.where(ahead <= early, ahead + lengths, 0.0)
        left = np.where(abs(ahead) <= SLIP, np.maximum(left, lengths), left)
        left[:, lengths < _BRIEF] = 0.0
        is_too_long = lengths > period - SLIP  # and so tells nothing of those days
        left = left[~(left[:, is_too_long] > 0).any(axis=1)]
        found = max(found, left[:2, rests["level"] != WARNING].max(initial=0.0))
        if len(left) > 1:
            found = max(found, np.sort(left.max(axis=1, initial=0.0))[-2])
    return float(found)


def _is_evening(rests: Any, since: float) -> bool:
    """Whether a night has been known to begin by this time of day, in the hours before it."""
    nights = rests[rests["recurs"] & (rests["length"] >= _LONG)]
    return bool(((since + SLIP - nights["start"]) % DAY < _OVERTIME).any())


def _irregular_rest(source: Any, rests: Any) -> float:
    """Twice the longest usual rest of a source with no steady pace, which keeps no exact hours."""
    gaps = source["gaps"]["length"]
    if source["beat"] > _STEADY or source["patience"] < HOUR or gaps[0] < 1.1 * gaps[-1]:
        return 0.0
    return 2 * float(rests["length"][rests["level"] != WARNING].max(initial=0.0))


def _doubt(source: Any) -> float:
    """Extra time for a source whose gaps are too few, and too unlike, to show how long they get."""
    if (readings := int(source["readings"])) >= _FEW_READINGS:
        return 0.0
    if readings < READINGS_FOR_A_PACE:
        return WEEK + DAY
    lengths = np.concatenate([source["gaps"]["length"], source["rests"]["length"]])
    lengths = lengths[lengths > 0]
    return float(np.ptp(lengths)) * 24 / readings if len(lengths) else 0.0


def _is_new_pace(latest: Any) -> bool:
    """Whether they came back to back and are alike: the source was set to send less often."""
    starts, lengths = latest["start"], latest["length"].astype(float)
    awake = np.diff(starts) - lengths[:-1]
    return bool(len(latest) > _RANK and max(awake.max(), np.ptp(lengths)) < lengths.min() / 10)


def _has_always_rested(free: Any, first: float) -> bool:
    """Whether long rests with no schedule have come from its first week on, and so are its way."""
    starts = free["start"][free["length"] >= HOUR]
    return bool(len(starts) >= 5 and (starts < first + WEEK).sum() >= 3)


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


def _allowance(rests: Any, time: float) -> float:
    """Rests with no schedule may come at any time, once there were three that paged nobody."""
    is_recent_notice = (rests["level"] == NOTICE) & (rests["start"] > time - WEEK)
    usual = rests["length"][~rests["recurs"] & ((rests["level"] == USUAL) | is_recent_notice)]
    return MARGIN * float(np.sort(usual)[-1 - _RANK]) if len(usual) > _RANK else 0.0
