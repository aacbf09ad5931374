"""The five measures of a signal that the views judge.

VALUE     the reading, or a counter's rate
LEVEL     a moving average of the values
JUMP      the value less the level before it
RESIDUAL  how far the value lies outside what is usual for the hour
SHIFT     a moving average of the residuals, in which a small, lasting change adds up
"""

import numpy as np

from siameseduo.detection.clock import is_gap, next_step
from siameseduo.detection.counters import value_or_rate
from siameseduo.detection.state import (
    JUMP,
    LEVEL,
    MEASURES,
    RESIDUAL,
    SHIFT,
    VALUE,
    Past,
    Signal,
)
from siameseduo.learning.jit import kernel

SMOOTHING = 8  # readings
SHIFT_SECONDS = 600.0  # at least, however fast the readings come
ORIGIN_VALUES = 3
LARGEST = 1e36  # leaves room for sums in single precision


@kernel
def take_measures(signal: Signal, past: Past, time: float, raw: float) -> None:
    """Each is left NaN if it cannot be taken."""
    for measure in range(MEASURES):
        signal.measures[measure] = np.nan
    if not np.isfinite(raw):
        return
    elapsed = time - signal.time
    if is_gap(elapsed, signal.step):
        signal.run = 0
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
    jump = value - signal.level
    signal.run = min(signal.run + 1, SMOOTHING)
    signal.level += jump / signal.run
    settled = signal.run == SMOOTHING
    signal.measures[VALUE] = value
    if settled:
        signal.measures[LEVEL] = signal.level
        signal.measures[JUMP] = jump
    if np.isfinite(signal.usual):
        residual = value - min(max(value, signal.usual_low), signal.usual_high)
        signal.shift += (residual - signal.shift) * min(1 / SMOOTHING, signal.step / SHIFT_SECONDS)
        signal.measures[RESIDUAL] = residual
        signal.measures[SHIFT] = signal.shift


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
