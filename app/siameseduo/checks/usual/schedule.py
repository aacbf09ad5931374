"""What is usual for the hour: the median of the last seven days, and the same hour last week.

The hours before and after count too, so daylight saving and a job that starts late are usual. An
hour in which the signal was out is kept with a mark. It becomes usual only by coming on most days,
or at the same time in two weeks running, and never by lasting.
"""

from math import inf, isnan, log1p, nan

from siameseduo.checks.usual.bands import clamp
from siameseduo.checks.usual.state import (
    BRIEF,
    CALM,
    DAY,
    HIGH,
    HOUR,
    LASTING,
    LOW,
    RARE,
    UNKEPT,
    UNSEEN,
    VALUE,
    WEEK_HOURS,
    Past,
    Records,
    Signal,
)
from siameseduo.learning.jit import kernel
from siameseduo.signals.batch import Indices, Numbers

BRIEF_HOURS = 18.0  # what lasts longer cannot be a daily habit
KEPT_DAYS = 3.0  # of a fault; the other days of the week must still show what is usual
CREEP_HOURS = 10.0
CREEP_PACE = 0.015  # units an hour; what moves faster is an anomaly
EVENNESS = 1.0  # the all-day spread joins an hour's own, so that a still hour is not over-sensitive


@kernel
def turn_hour(signal: Signal, past: Past, hour: int) -> None:
    if signal.hour_count:
        _learn_recent(signal, past)
    if signal.hour_count and signal.hour_mark != UNKEPT:
        _learn_hour(signal, past)
    for coming in range(hour + 1 if hour == signal.hour + 1 else hour - 1, hour + 2):
        usual, place = usual_at(past, coming), coming % WEEK_HOURS
        low = high = usual
        # Where last week was a fault, any day's level may be the right one.
        for day in range(7 if past.marks[place] > CALM else 1 if coming >= hour else 0):
            if past.marks[(place + 24 * day) % WEEK_HOURS] == CALM:
                mean = past.means[(place + 24 * day) % WEEK_HOURS]
                low, high = min(low, mean), max(high, mean)
        past.around[0, coming % 3] = usual
        past.around[1, coming % 3], past.around[2, coming % 3] = low, high
    signal.hour, signal.hour_count, signal.hour_sum, signal.hour_mark = hour, 0, 0.0, CALM
    signal.hour_low = signal.hour_high = signal.value
    _expect_hour(signal, past)
    _look_for_peak(signal, past)


@kernel
def mark_hour(signal: Signal, seconds: float) -> None:
    """Note that this hour has trouble in it, which has lasted so long."""
    mark = BRIEF if seconds < BRIEF_HOURS * HOUR else LASTING
    signal.hour_mark = max(signal.hour_mark, mark if seconds < KEPT_DAYS * DAY else UNKEPT)


@kernel
def usual_at(past: Past, hour: int) -> float:
    """The median of this hour's means on the last seven days, or NaN if none is known."""
    count = 0
    first = second = third = fourth = -inf  # the highest
    for day in range(1, 8):
        place = (hour - 24 * day) % WEEK_HOURS
        if CALM <= past.marks[place] <= BRIEF:
            mean = past.means[place]
            fourth, third = max(fourth, min(third, mean)), max(third, min(second, mean))
            second, first = max(second, min(first, mean)), max(first, mean)
            count += 1
    upper = fourth if count > 6 else third if count > 4 else second if count > 2 else first
    lower = fourth if count > 5 else third if count > 3 else second if count > 1 else first
    return (upper + lower) / 2 if count else nan


@kernel
def usual_in(pasts: Records, place: int, hours: Indices, levels: Numbers) -> None:
    for at in range(len(hours)):
        past: Past = pasts[place]
        levels[at] = usual_at(past, hours[at])


@kernel
def _learn_recent(signal: Signal, past: Past) -> None:
    """The range that all but three of the last day's hours kept to, faults and all."""
    past.recent[LOW, signal.hour % 24] = -signal.hour_low
    past.recent[HIGH, signal.hour % 24] = signal.hour_high
    if signal.age > 8 * HOUR:
        signal.recent_low = -_fourth_highest(past, LOW)
        signal.recent_high = _fourth_highest(past, HIGH)


@kernel
def _fourth_highest(past: Past, side: int) -> float:
    first = second = third = fourth = -inf
    for hour in range(24):
        value = past.recent[side, hour]
        fourth, third = max(fourth, min(third, value)), max(third, min(second, value))
        second, first = max(second, min(first, value)), max(first, value)
    return fourth


@kernel
def _learn_hour(signal: Signal, past: Past) -> None:
    place, mark = signal.hour % WEEK_HOURS, signal.hour_mark
    mean = signal.hour_sum / signal.hour_count
    if mark <= BRIEF:
        _learn_spread(signal, past)
    if mark == CALM and not isnan(signal.usual) and signal.age >= 7 * DAY:  # as for a drift
        _learn_creep(signal, past, mean)
    if mark > CALM:
        for later in range(2):
            last_week = (place + later) % WEEK_HOURS
            is_alike = abs(mean - past.means[last_week]) < abs(mean - signal.usual) / 2
            if past.marks[last_week] and is_alike:
                mark = CALM
    # A fault at a weekend hides whether that is a day off.
    is_known = past.marks[place] == CALM if _is_weekend(signal.hour) else past.marks[place] > 0
    pair, old = signal.hour // 2 % 2, past.means[place] if is_known else inf
    past.replaced[pair] = max(past.replaced[pair], old) if signal.hour % 2 else old
    past.means[place], past.marks[place] = mean, mark


@kernel
def _learn_creep(signal: Signal, past: Past, mean: float) -> None:
    """It builds up slowly and falls back fast, so that hours which differ by chance leave none."""
    low, high = past.around[1, signal.hour % 3], past.around[2, signal.hour % 3]
    apart, most = mean - clamp(mean, low, high), CREEP_PACE * signal.units[UNSEEN, VALUE]
    if apart * signal.creep < 0:
        signal.creep = 0.0
    elif abs(apart) < abs(signal.creep):
        signal.creep = (signal.creep + apart) / 2
    else:
        signal.creep += clamp((apart - signal.creep) / CREEP_HOURS, -most, most)


@kernel
def _learn_spread(signal: Signal, past: Past) -> None:
    hour, spread = signal.hour % 24, signal.hour_high - signal.hour_low
    most = 4 * signal.units[UNSEEN, VALUE]  # wild first readings must not linger
    past.spread, past.spreads[hour] = min(past.spread, most), min(past.spreads[hour], most)
    past.hours = min(past.hours + 1, 120)
    if past.hours > 24 and past.spread > 0:
        spread = min(spread, 4 * (past.spreads[hour] + past.spread))
    past.spreads[hour] += (spread - past.spreads[hour]) / ((past.hours + 23) // 24)
    past.spread += (spread - past.spread) / min(past.hours, 24)


@kernel
def _expect_hour(signal: Signal, past: Past) -> None:
    low, high, spread = inf, -inf, 0.0
    for hour in range(signal.hour - 1, signal.hour + 2):
        if not isnan(past.around[0, hour % 3]):
            low, high = min(low, past.around[1, hour % 3]), max(high, past.around[2, hour % 3])
            spread = max(spread, past.spreads[hour % 24], high - low)
    signal.usual, signal.stillness = past.around[0, signal.hour % 3], 1.0
    if isnan(signal.usual):
        low, high = inf, -inf
    elif past.spread > 0:
        signal.stillness = (1 + EVENNESS) * past.spread / (spread + EVENNESS * past.spread)
    signal.usual_low, signal.usual_high = low, high
    signal.swing = max(spread - past.spread, 0.0)


@kernel
def _look_for_peak(signal: Signal, past: Past) -> None:
    """A job is short and may be late, so no one hour shows that it has not run. Four hours do."""
    signal.missed = 0.0
    if signal.age - signal.changed_age < 8 * DAY:
        return
    today = -inf
    for back in range(2, 5):
        today = max(today, _two_hours(past, signal.hour - back))
    lowest, highest, days = inf, -inf, 0
    last_week = max(past.replaced[0], past.replaced[1])
    faint = today + (last_week - today) / 4 if last_week < inf else -inf
    for day in range(1, 7):
        hour = signal.hour - 3 - 24 * day
        peak = _two_hours(past, hour)
        is_day_off = _is_weekend(hour) and peak < faint
        if peak < inf and not is_day_off:
            lowest, highest, days = min(lowest, peak), max(highest, peak), days + 1
    if lowest <= today:
        return
    for back in range(5, 13):  # it may have run early
        today = max(today, _two_hours(past, signal.hour - back))
    middle = (today + lowest) / 2
    before, after = usual_at(past, signal.hour - 7), usual_at(past, signal.hour + 2)
    is_job = before < middle and after < middle and 2 * today < min(before, after) + lowest
    if days >= 4 and is_job and last_week >= middle:  # else this is its day off
        unit = (highest - lowest) / 2 + signal.units[RARE, VALUE] / 100 + past.spread / 4
        signal.missed = log1p(max((lowest - today) / unit - 1, 0.0))
        signal.rest = lowest if signal.missed > 0 else signal.rest


@kernel
def _is_weekend(hour: int) -> bool:
    """In UTC. The epoch was a Thursday."""
    return (hour // 24 + 3) % 7 >= 5


@kernel
def _two_hours(past: Past, hour: int) -> float:
    """The mean of this hour and the next. Infinite unless both were calm."""
    total = 0.0
    for each in range(hour, hour + 2):
        total += past.means[each % WEEK_HOURS] if past.marks[each % WEEK_HOURS] == CALM else inf
    return total / 2
