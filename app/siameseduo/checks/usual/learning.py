"""What the views learn when an hour or a block ends."""

import numpy as np

from siameseduo.checks.usual.events import ACCEPTED, RECOVERED
from siameseduo.checks.usual.jumps import expect_jumps, forget_jumps, learn_jumps
from siameseduo.checks.usual.partners import choose_partner
from siameseduo.checks.usual.recent import BLOCKS_PER_OUTLIER, learn_recent, set_recent_band
from siameseduo.checks.usual.records import drop_week, forget_records, learn_records
from siameseduo.checks.usual.rhythm import expect_hour, learn_hour, note_trouble, trust_last_day
from siameseduo.checks.usual.score import learn_noise
from siameseduo.checks.usual.state import (
    BLOCKS,
    DAY,
    JUMP,
    LEVEL,
    MISMATCH,
    MOTION,
    RESIDUAL,
    SHIFT,
    Past,
    Pasts,
    Signal,
    Signals,
    Source,
)
from siameseduo.checks.usual.threshold import learn_threshold
from siameseduo.learning.jit import kernel


@kernel
def turn_hour(source: Source, signals: Signals, pasts: Pasts, hour: float) -> None:
    """The new hour is expected before the old one is learned, so a fault cannot excuse itself."""
    ended = int(hour if np.isnan(source.hour) else source.hour)
    source.hour = hour
    for index in range(len(signals)):
        signal: Signal = signals[index]
        past: Past = pasts[index]
        expect_hour(source, signal, past, int(hour))
        expect_jumps(signal, past, int(hour))
        set_recent_band(signal, past)
        learn_jumps(signal, past, ended)
        learn_hour(signal, past, ended)
    note_trouble(source, ended)


@kernel
def end_block(
    source: Source, signals: Signals, pasts: Pasts, change: int, alarms_per_day: float
) -> None:
    """A block does not end while an event is open, and does as it closes, by `change`."""
    week = int(source.age / (7 * DAY))
    # An accepted change must fill more blocks than the recent range ignores.
    copies = BLOCKS // BLOCKS_PER_OUTLIER + 1 if change == ACCEPTED else 1
    new_week, source.week = week != source.week, week
    for index in range(len(signals)):
        signal: Signal = signals[index]
        past: Past = pasts[index]
        if new_week:
            drop_week(past, week)
        if change == ACCEPTED:
            forget_differences(signal, past)
        learn_records(source, signal, past, change == RECOVERED)
        learn_recent(source, signal, past, copies)
        signal.block_low[:] = np.inf
        signal.block_high[:] = -np.inf
    if change == ACCEPTED:
        trust_last_day(source)
    if int(source.age / DAY) != source.day:
        source.day = int(source.age / DAY)
        for index in range(len(signals)):
            choose_partner(signals, pasts, index)
    if source.warm:
        learn_noise(source)
        learn_threshold(source, alarms_per_day)
    source.blocks += copies
    source.block_age, source.block_readings = source.age, 0


@kernel
def forget_differences(signal: Signal, past: Past) -> None:
    """Differences from the old normal say nothing of the new one, and would dull their views."""
    for measure in (LEVEL, JUMP, RESIDUAL, SHIFT, MOTION, MISMATCH):
        room = signal.unit[measure] / 2
        below = signal.block_low[measure] < signal.low[measure] - room
        if below or signal.block_high[measure] > signal.high[measure] + room:
            forget_records(signal, past, measure)
            signal.run = 0
            if measure == JUMP:
                forget_jumps(signal, past)
    signal.shift = 0.0
