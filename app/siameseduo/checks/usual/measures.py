"""The measures that are taken of a signal at each reading.

VALUE     the reading, or a counter's rate
LEVEL     a moving average of the values
JUMP      the value less the level before it
MOTION    a moving average of the distance from one value to the next
RESIDUAL  how far the value lies outside what is usual for the hour
SHIFT     a moving average of the residuals, in which a small, lasting change adds up
MISMATCH  a moving average of the value less what its partner predicts; see partners.py
"""

import numpy as np

from siameseduo.checks.usual.clock import is_gap, next_step
from siameseduo.checks.usual.counters import value_or_rate
from siameseduo.checks.usual.state import (
    JUMP,
    LEVEL,
    MEASURES,
    MOTION,
    RESIDUAL,
    SHIFT,
    VALUE,
    Past,
    Signal,
)
from siameseduo.learning.jit import kernel

SMOOTHING = 8  # readings
MOTION_READINGS = 16
SHIFT_SECONDS = 1800.0  # at least, however fast the readings come
SPREAD_READINGS = 5000
REACH = 3.0  # units
ORIGIN_VALUES = 3
LARGEST = 1e36  # leaves room for sums in single precision


@kernel
def within_reach(signal: Signal, measure: int, taken: float) -> float:
    """Cut off near its records, so that one spike does not linger in an average."""
    room = REACH * signal.unit[measure]
    return float(min(max(taken, signal.low[measure] - room), signal.high[measure] + room))


@kernel
def settled(signal: Signal, measure: int, average: float, taken: float) -> float:
    """A usual value ends a large fault at once, where the average would take many readings."""
    low, high, unit = signal.low[measure], signal.high[measure], signal.unit[measure]
    if low <= taken <= high and not low - unit <= average <= high + unit:
        return float(min(max(average, low), high))
    return average


@kernel
def take_measures(signal: Signal, past: Past, time: float, raw: float) -> None:
    """Each is left NaN if it cannot be taken."""
    for measure in range(MEASURES):
        signal.measures[measure] = np.nan
    if not np.isfinite(raw):
        return
    elapsed = time - signal.time
    if is_gap(elapsed, signal.step):
        signal.run, signal.shift, signal.mismatch = 0, 0.0, np.nan
    signal.time, signal.step = time, next_step(signal.step, elapsed)
    value = value_or_rate(signal, past, raw, elapsed)
    if not np.isfinite(value):
        return
    if signal.count < ORIGIN_VALUES:
        # The nearest to zero, since a wild first value would cost all precision for good.
        signal.count += 1
        if abs(value) < abs(signal.origin):
            signal.origin = value
        return
    value = min(max(value - signal.origin, -LARGEST), LARGEST)
    signal.measures[VALUE] = value
    signal.count = min(signal.count + 1, SPREAD_READINGS)
    signal.run = min(signal.run + 1, SPREAD_READINGS)
    take_level(signal, value)
    take_motion(signal, value)
    take_shift(signal, value)


@kernel
def take_level(signal: Signal, value: float) -> None:
    jump, near = value - signal.level, within_reach(signal, VALUE, value)
    signal.level = settled(signal, LEVEL, signal.level, value)
    signal.level += (near - signal.level) / min(signal.run, SMOOTHING)
    if signal.run >= SMOOTHING:
        signal.measures[LEVEL], signal.measures[JUMP] = signal.level, jump
    error, count = near - signal.mean, signal.count - ORIGIN_VALUES
    signal.mean += error / count
    signal.variance += (error * (near - signal.mean) - signal.variance) / count


@kernel
def take_motion(signal: Signal, value: float) -> None:
    if signal.run > 1:
        move = abs(within_reach(signal, JUMP, value - signal.previous))
        signal.motion = settled(signal, MOTION, signal.motion, move)
        signal.motion += (move - signal.motion) / min(signal.run - 1, MOTION_READINGS)
    if signal.run > MOTION_READINGS:
        signal.measures[MOTION] = signal.motion
    signal.previous = value


@kernel
def take_shift(signal: Signal, value: float) -> None:
    if np.isfinite(signal.usual):
        residual = value - min(max(value, signal.usual_low), signal.usual_high)
        weight = min(1 / SMOOTHING, signal.step / SHIFT_SECONDS)
        signal.shift += (within_reach(signal, RESIDUAL, residual) - signal.shift) * weight
        signal.measures[RESIDUAL], signal.measures[SHIFT] = residual, signal.shift


@kernel
def gather(signal: Signal) -> None:
    """Add the latest measures to the block and the hour. They are learned when those end."""
    for measure in range(MEASURES):
        taken = signal.measures[measure]
        if taken < signal.block_low[measure]:
            signal.block_low[measure] = taken
        if taken > signal.block_high[measure]:
            signal.block_high[measure] = taken
    if not np.isnan(signal.measures[VALUE]):
        signal.hour_sum += signal.measures[VALUE]
        signal.hour_count += 1
    if not np.isnan(signal.measures[JUMP]):
        signal.hour_low = min(signal.hour_low, signal.measures[JUMP])
        signal.hour_high = max(signal.hour_high, signal.measures[JUMP])
