"""Describes an anomaly by each signal's deviation, so that it can be compared with others.

A signal is expected to be as it was in the calm hours of the last week in which the whole source
was most like it is now. So the load and the shift are allowed for, even where no condition names
them and a fault has moved the signal's partner. None of this is done while a source is calm.
"""

from math import inf, isnan, log, sqrt

import numpy as np

from siameseduo.checks.deviations import EVIDENCE, LEVEL, Deviations
from siameseduo.checks.usual.bands import FARTHEST, ROUNDING, TINY, clamp
from siameseduo.checks.usual.episodes import UNUSUAL
from siameseduo.checks.usual.measures import expected
from siameseduo.checks.usual.state import (
    CALM,
    DESCRIBED,
    HOUR,
    RECOVERED,
    WEEK_HOURS,
    Bytes,
    Past,
    Records,
    Signal,
    Source,
)
from siameseduo.checks.usual.states import should_run
from siameseduo.learning.jit import kernel
from siameseduo.signals.batch import Indices, Numbers
from siameseduo.signals.kinds import CONDITION, STATE
from siameseduo.signals.table import SourceSignals

HOURS = 4  # that an expectation is from
READINGS = 16  # that a deviation is averaged over
GROWTH = 1.4  # an anomaly is described again whenever it has had so many times more readings
LAST = 256  # up to this many. After that it is described only when it is told again.
CONDITION_WEIGHT = 10.0
OTHER_TIME = 0.5  # of day, in the distance to an hour
UNKNOWN_HOUR, TROUBLED_HOUR = 2.0, 100.0  # a signal's share of the distance to such an hour
FURTHEST = 1000.0  # units


@kernel
def follow_deviations(
    source: Source, signals: Records, pasts: Records, roles: Bytes, values: Numbers
) -> None:
    """Average the deviations while there is an anomaly, and take one reading's once it is over."""
    if not (source.is_open or source.episode_count):
        source.described = 0
        if source.news == RECOVERED:
            _add_reading(source, signals, pasts, roles, values, 1.0)
        return
    count = source.described = min(source.described + 1, LAST + 1)
    is_wanted = source.score > UNUSUAL or source.age + READINGS * source.step >= source.retell_age
    if count <= LAST or is_wanted:
        _add_reading(source, signals, pasts, roles, values, 1 / min(count, READINGS))
    is_due = 2 < count <= LAST and int(log(count) / log(GROWTH)) > log(count - 1) / log(GROWTH)
    if is_due and source.is_open and not source.news and (count <= READINGS or source.out):
        source.news = DESCRIBED


def deviations_of(source: SourceSignals, own: Source, signals: Records) -> Deviations:
    is_new = own["episode_count"] and not own["is_retold"]
    each = np.column_stack([signals["fresh" if is_new else "strength"], signals["deviation"]])
    each[:, EVIDENCE] *= np.sign(each[:, LEVEL])
    if not own["is_open"]:
        return Deviations.of(source.names, each)
    score, began = ("told", "episode_age") if own["told"] else ("paged_score", "paged_age")
    about = {"score": own[score], "seconds": own["age"] - own[began], "time": own["time"]}
    return Deviations.of(source.names, each, **{name: float(x) for name, x in about.items()})


@kernel
def _add_reading(
    source: Source, signals: Records, pasts: Records, roles: Bytes, values: Numbers, share: float
) -> None:
    for place in range(len(signals)):
        each: Signal = signals[place]
        if share == 1 or not _is_heard(source, each):
            each.deviation[:] = 0.0
    hours = _likest_hours(source, signals, pasts, roles)
    for place in range(len(signals)):
        signal: Signal = signals[place]
        if isnan(values[place]) or roles[place] & CONDITION:
            continue
        if signal.kind == STATE:
            distance, move = FARTHEST * (signal.strength > 0), 0.0
        else:
            distance = clamp(_distance(signal, pasts[place], hours), -FURTHEST, FURTHEST)
            move = _move(signal)
        for at, taken in enumerate((distance, abs(distance), move)):
            signal.deviation[at] += (taken - signal.deviation[at]) * share


@kernel
def _likest_hours(source: Source, signals: Records, pasts: Records, roles: Bytes) -> Indices:
    """The week's hours, the nearest first.

    The faulty signals must not lead. So roots are summed, a signal counts for less if it has been
    far out or has just jumped, and the time of day decides where two signals disagree.
    """
    distances = np.empty(WEEK_HOURS, np.float32)
    for hour in range(WEEK_HOURS):
        apart = abs((hour + 12.5 - source.time / HOUR) % 24 - 12)
        distances[hour] = OTHER_TIME * min(apart / 3, 1.0)
    for place in range(len(signals)):
        signal: Signal = signals[place]
        past: Past = pasts[place]
        is_condition = roles[place] & CONDITION
        if not _is_heard(source, signal) or (signal.kind == STATE and not is_condition):
            continue
        unit = _noise(signal) + 0.1 * sqrt(signal.variance)
        doubt = 1 + max(signal.deviation[1], _move(signal)) / 3
        weight = np.float32(
            CONDITION_WEIGHT / sqrt(unit) if is_condition else (unit * doubt) ** -0.5
        )
        value, means, marks = np.float32(signal.value), past.means, past.marks
        for hour in range(WEEK_HOURS):
            other = np.float32(TROUBLED_HOUR if marks[hour] > CALM else UNKNOWN_HOUR)
            calm = weight * np.sqrt(np.abs(value - means[hour]))
            distances[hour] += calm if marks[hour] == CALM else other
    return np.argsort(distances)


@kernel
def _distance(signal: Signal, past: Past, hours: Indices) -> float:
    """From its mean in the first few of these hours that were calm, in units of its noise."""
    count, mean, squares = 0, 0.0, 0.0
    for hour in hours:
        if past.marks[hour] == CALM:
            count, gap = count + 1, past.means[hour] - mean
            mean += gap / count
            squares += gap * (past.means[hour] - mean)
            if count == HOURS:
                break
    if not count or should_run(signal):  # a stop that is off schedule is much like any night
        mean = expected(signal)
    # Until it has so many hours, only its variance says how far it wanders.
    wander = squares / count if count == HOURS else signal.variance
    unit = sqrt(wander + _noise(signal) ** 2)
    return float((signal.value - mean) / unit) if signal.is_warm and unit < inf else 0.0


@kernel
def _move(signal: Signal) -> float:
    return float(min(abs(signal.value - signal.previous) / _noise(signal), FARTHEST))


@kernel
def _noise(signal: Signal) -> float:
    return float(signal.jitter + ROUNDING * abs(signal.average) + TINY)


@kernel
def _is_heard(source: Source, signal: Signal) -> bool:
    return bool(signal.kind and abs(source.time - signal.time) <= 4 * signal.step)
