"""What is measured of a signal at each reading.

Each of three expectations gives one measure for the reading, and one for what lasts:

                         the reading   what lasts
    at any time          VALUE         LEVEL
    as just before       JUMP          MOTION, the size of its moves
    as at this hour      RESIDUAL      SHIFT

MISMATCH, the lasting distance from what its load predicts, is taken in states.py. What lasts is a
moving average of medians of three values, so that a lone glitch is no part of it.
"""

from math import inf, isnan, log1p, nan
from typing import Any

from siameseduo.checks.usual.bands import (
    FARTHEST,
    ROUNDING,
    TINY,
    clamp,
    forget_measure,
    is_block_over,
    learn_block,
    near,
)
from siameseduo.checks.usual.schedule import turn_hour
from siameseduo.checks.usual.state import (
    BLOCKS,
    DAY,
    HIGH,
    HOUR,
    JUMP,
    LEVEL,
    LOW,
    MEASURES,
    MINUTE,
    MOTION,
    RARE,
    RECENT,
    RESIDUAL,
    SHIFT,
    SUDDEN,
    UNKNOWN,
    UNSEEN,
    VALUE,
    Past,
    Signal,
)
from siameseduo.learning.jit import kernel, shared

WARM_SECONDS = 3 * HOUR
WARM_READINGS = 12
# A fast source is often a machine that runs for less than three hours.
FAST_READINGS = 300
FAST_SECONDS = (5 * MINUTE, 30 * MINUTE)  # in which it sends so many: at least, and at most
SLOW_STEP = 15 * MINUTE  # at this pace one reading stands for long enough to be no glitch
LARGEST = 1e30  # leaves room for sums in single precision

FROZEN_READINGS = 12
SMOOTHING = 8.0  # readings
BASE_SMOOTHING = 3.0
MOTION_READINGS = 16.0
SHIFT_SECONDS = 30 * MINUTE  # at least, however fast the readings come
LAG_SECONDS = 2 * HOUR
REACH = 3.0  # units; a value further out counts for no more in an average
DEVIATIONS = 3.0  # join the unit of the recent range, for signals that are still between spikes
SLACK = 0.12  # units

# A jump is sudden by how far it passes so many jitters. Its unit is drawn from the jitter, the
# standard deviation of the moves and the width of the values.
JITTERS = 2.0
JITTER_UNIT = 2.5
SPIKE_UNIT = 4.0
WIDTH_UNIT = 0.2
JITTER_READINGS = 100.0
MOST_SUDDEN = 12.0  # units
SCHEDULED_SHARE = 0.7  # of how much more it always moves in this hour


@shared
def tick(clock: Any, time: float) -> float:
    """Move a source's or a signal's clock, and give the seconds that count towards its age."""
    seconds = clamp(time - clock.time, 0.0, max(2 * HOUR, 4 * clock.step)) if clock.count else 0.0
    clock.step += (seconds - clock.step) / clamp(clock.count, 1, 16)
    clock.time, clock.age, clock.count = time, clock.age + seconds, clock.count + 1
    if not clock.is_warm:
        is_fast = clock.count > FAST_READINGS and FAST_SECONDS[0] <= clock.age <= FAST_SECONDS[1]
        clock.is_warm = is_fast or (clock.age >= WARM_SECONDS and clock.count >= WARM_READINGS)
    return seconds


@kernel
def begin(signal: Signal, past: Past, kind: int, value: float) -> None:
    """Start to learn a signal that is new, or has turned out to be of another kind."""
    signal.kind, signal.hour, signal.usual = kind, -9, nan
    signal.value = signal.average = signal.lagged = clamp(value, -LARGEST, LARGEST)
    signal.age = signal.step = signal.changed_age = signal.block_seconds = past.span_age = 0.0
    signal.jump_age = signal.jitter = signal.move_variance = signal.out_seconds = signal.rest = 0.0
    signal.count = signal.run = signal.hour_count = signal.block_count = signal.words = 0
    signal.is_warm = signal.is_out = signal.partner = past.hours = 0
    signal.variance = signal.creep = 0.0
    signal.recent_low, signal.recent_high = -inf, inf
    signal.wildest[:] = -inf
    past.marks[:] = UNKNOWN
    for hour in range(24):
        past.recent[LOW, hour] = past.recent[HIGH, hour] = -inf
    for measure in range(MEASURES):
        forget_measure(signal, past, measure)


@kernel
def begin_at_zero(signal: Signal, past: Past, kind: int, source: Any) -> None:
    """Start a total that its exporter left out for as long as it had nothing to count."""
    begin(signal, past, kind, 0.0)
    signal.time, signal.age, signal.step = source.time, source.age, source.step
    signal.count, signal.is_warm = source.count, 1
    for _ in range(BLOCKS):
        for side in range(2):
            signal.extremes[VALUE, side] = signal.extremes[LEVEL, side] = 0.0
        learn_block(signal, past)


@kernel
def advance(signal: Signal, past: Past, time: float, is_calm: bool) -> None:
    """Bring a signal up to the time of its next value, and learn any block or hour that ends."""
    if not signal.is_out and is_block_over(signal, is_calm):
        learn_block(signal, past)
    if time - signal.time > max(30 * MINUTE, 4 * signal.step) or time < signal.time:
        signal.run = 0
    seconds = tick(signal, time)
    if signal.is_out:
        signal.out_seconds += seconds
        signal.calm_seconds += seconds
        signal.out_count += 1
    else:
        signal.block_seconds += seconds
        signal.block_count += 1
    hour = int(time / HOUR)
    if hour != signal.hour:
        turn_hour(signal, past, hour)


@kernel
def take_measures(signal: Signal, value: float) -> None:
    value = clamp(value, -LARGEST, LARGEST)
    signal.run = 1 if _is_frozen(signal) else min(signal.run + 1, 1000)
    signal.repeats = min(signal.repeats + 1, FROZEN_READINGS) if value == signal.value else 0
    if signal.run == 1:
        signal.value = signal.previous = signal.before = value
        signal.shift = signal.mismatch = 0.0
    low, high = min(signal.value, signal.previous), max(signal.value, signal.previous)
    before = signal.steady
    signal.steady = value if signal.step >= SLOW_STEP else clamp(value, low, high)
    signal.previous, signal.value = signal.value, value
    signal.hour_sum, signal.hour_count = signal.hour_sum + signal.steady, signal.hour_count + 1
    signal.hour_low, signal.hour_high = min(signal.hour_low, value), max(signal.hour_high, value)
    signal.lagged += (signal.steady - signal.lagged) * signal.step / (LAG_SECONDS + signal.step)
    for measure in range(MEASURES):
        signal.measures[measure] = nan
    _take_level(signal)
    _weigh_recent(signal)
    _take_jump(signal, signal.steady - before)
    if not isnan(signal.usual):
        _take_residual(signal)
    if _is_glitch(signal):
        signal.measures[VALUE] = signal.measures[JUMP] = signal.measures[RESIDUAL] = nan


@kernel
def expected(signal: Signal) -> float:
    return float(signal.average if isnan(signal.usual) else signal.usual)


@kernel
def averaged(signal: Signal, measure: int, average: float, taken: float, share: float) -> float:
    """A usual value ends a large fault at once, where the average would take many readings."""
    low, high = -signal.edges[UNSEEN, measure, LOW], signal.edges[UNSEEN, measure, HIGH]
    room = SLACK * signal.units[UNSEEN, measure] + 3 * abs(taken - clamp(taken, low, high))
    average = clamp(average, low - room, high + room)
    return average + (taken - average) * share + 1e-30  # smaller numbers slow the CPU down


@kernel
def _is_frozen(signal: Signal) -> bool:
    """A value that sticks inside its range is `frozen`. Here it is a gap, and its end no jump."""
    if signal.repeats < FROZEN_READINGS or signal.is_out:
        return False
    always_moved = signal.edges[UNSEEN, MOTION, LOW] < -signal.units[UNSEEN, MOTION] / 100
    room = signal.width / 100
    low, high = -signal.edges[UNSEEN, VALUE, LOW] + room, signal.edges[UNSEEN, VALUE, HIGH] - room
    return bool(always_moved and low < signal.value < high)


@kernel
def _is_glitch(signal: Signal) -> bool:
    """Whether a lone value is like one that has paged, and was too wild for the records to take."""
    side = HIGH if signal.value > signal.average else LOW
    taken, edge = signal.measures[VALUE] * (2 * side - 1), signal.edges[UNSEEN, VALUE, side]
    if not edge < taken <= signal.wildest[side] or signal.step >= SLOW_STEP:
        return False
    return bool(near(signal, VALUE, signal.previous, 0.0) == signal.previous)


@kernel
def _take_level(signal: Signal) -> None:
    signal.measures[VALUE] = signal.value
    taken, share = near(signal, VALUE, signal.steady, REACH), 1 / min(signal.run, SMOOTHING)
    signal.level = averaged(signal, LEVEL, signal.level, taken, share)
    if signal.run >= SMOOTHING:
        signal.measures[LEVEL] = signal.level
    if not signal.is_out:
        mean = near(signal, VALUE, signal.average, REACH)
        share = max(1 / signal.count, signal.step / (3 * DAY + signal.step))
        signal.average = mean + (taken - mean) * share


@kernel
def _weigh_recent(signal: Signal) -> None:
    """Set how far the value is outside what most of the last day's hours kept to."""
    low = min(signal.recent_low, signal.usual_low)
    high = max(signal.recent_high, signal.usual_high)
    outside, signal.evidence[RECENT] = max(signal.value - high, low - signal.value), 0.0
    if outside > 0 and signal.is_warm and low <= high:
        unit = (
            high - low + DEVIATIONS * signal.variance**0.5 + ROUNDING * abs(signal.average) + TINY
        )
        signal.evidence[RECENT] = log1p(min(outside / unit, FARTHEST))
    error = near(signal, VALUE, signal.value, REACH) - signal.average
    variance = min(signal.variance, 9.0 * signal.units[UNSEEN, VALUE] * signal.units[UNSEEN, VALUE])
    signal.variance = variance + (error * error - variance) / min(signal.count, 5000) + 1e-30


@kernel
def _take_jump(signal: Signal, move: float) -> None:
    """A move back towards the usual levels is no jump."""
    home = clamp(
        signal.before, -signal.edges[UNSEEN, LEVEL, LOW], signal.edges[UNSEEN, LEVEL, HIGH]
    )
    jump = signal.value - clamp(signal.value, min(home, signal.before), max(home, signal.before))
    signal.before += (signal.steady - signal.before) / min(signal.run, BASE_SMOOTHING)
    signal.evidence[SUDDEN] = 0.0
    if signal.run < 3:
        return
    signal.measures[JUMP] = jump * signal.stillness
    if near(signal, JUMP, signal.measures[JUMP], 1.0) != signal.measures[JUMP]:
        signal.jump_age = signal.age
    _weigh_jump(signal, abs(jump) * signal.stillness)
    most = REACH * signal.units[UNSEEN, VALUE]
    signal.move_variance, signal.jitter = (
        min(signal.move_variance, most * most),
        min(signal.jitter, most),
    )
    if not signal.is_out:
        square = min(move * move, most * most)
        signal.move_variance += (square - signal.move_variance) / min(signal.count, 5000) + 1e-30
    move = min(abs(move), 2 * signal.edges[RARE, JUMP, HIGH])  # a step is no motion
    share = 1 / min(signal.run - 2, MOTION_READINGS)
    signal.motion = averaged(signal, MOTION, signal.motion, move, share)
    if signal.run > MOTION_READINGS:
        signal.measures[MOTION] = signal.motion


@kernel
def _weigh_jump(signal: Signal, size: float) -> None:
    """Set how sudden a jump is beside those just before it, however often it has been seen."""
    deviation = signal.move_variance**0.5
    excess = size - JITTERS * signal.jitter - SCHEDULED_SHARE * signal.swing * signal.stillness
    if excess > 0 and signal.is_warm:
        unit = JITTER_UNIT * signal.jitter + SPIKE_UNIT * deviation
        unit += WIDTH_UNIT * signal.width + ROUNDING * abs(signal.average) + TINY
        signal.evidence[SUDDEN] = log1p(min(excess / unit, MOST_SUDDEN))
    small = min(size, 6 * signal.jitter + deviation / 4)
    signal.jitter += (small - signal.jitter) / min(signal.count, JITTER_READINGS) + 1e-30


@kernel
def _take_residual(signal: Signal) -> None:
    low, high = signal.usual_low, signal.usual_high
    signal.measures[RESIDUAL] = (signal.value - clamp(signal.value, low, high)) * signal.stillness
    steady = (signal.steady - clamp(signal.steady, low, high)) * signal.stillness
    taken, share = near(signal, RESIDUAL, steady, REACH), signal.step / SHIFT_SECONDS
    signal.shift = averaged(signal, SHIFT, signal.shift, taken, min(share, 1 / SMOOTHING))
    signal.measures[SHIFT] = signal.shift
