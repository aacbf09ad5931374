"""Views of what has never been seen: each measure's lowest and highest in three to four weeks."""

import numpy as np

from siameseduo.checks.usual.bands import set_band
from siameseduo.checks.usual.state import (
    DAY,
    HOUR,
    JUMP,
    LEVEL,
    MEASURES,
    MISMATCH,
    MOTION,
    RESIDUAL,
    SHIFT,
    VALUE,
    WEEKS,
    Past,
    Signal,
    Source,
)
from siameseduo.learning.jit import kernel

# The most that one event moves a record, in units. A spike is then known when it comes again,
# but a fault that lasts must come several times before the averages take it as a habit.
SPIKE_WIDENING = 10.0
MOTION_WIDENING = 1.0
AVERAGE_WIDENING = 0.5

# An average can keep to a very narrow band. Its unit therefore includes a share of the unit of
# what it averages, and a change that is tiny beside the readings' own range raises nothing.
LEVEL_SHARE = 0.1
SHIFT_SHARE = 0.2
MOTION_SHARE = 0.05
MISMATCH_SHARE = 0.5


@kernel
def has_learned(source: Source, past: Past, measure: int) -> bool:
    """A measure that began late is judged after a day, or half of a young source's life."""
    return bool(source.age - past.first_age[measure] >= min(DAY, source.age / 2))


@kernel
def record_span(past: Past, measure: int) -> tuple[float, float]:
    low, high = np.inf, -np.inf
    for week in range(WEEKS):
        low = min(low, past.record_low[measure, week])
        high = max(high, past.record_high[measure, week])
    return low, high


@kernel
def least_unit(signal: Signal, measure: int) -> float:
    if measure == LEVEL:
        return float(LEVEL_SHARE * signal.unit[VALUE])
    if measure == SHIFT:
        # Hours of few readings show little of how far the residuals reach.
        return float(SHIFT_SHARE * signal.unit[RESIDUAL] * (1 + 2 * min(signal.step / HOUR, 1)))
    if measure == MOTION:
        return float(MOTION_SHARE * signal.unit[JUMP])
    if measure == MISMATCH:
        return float(MISMATCH_SHARE * signal.unit[VALUE])
    return 0.0


@kernel
def limit_widening(
    signal: Signal, past: Past, measure: int, low: float, high: float
) -> tuple[float, float]:
    known_low, known_high = record_span(past, measure)
    is_average = measure > VALUE
    if known_low > known_high or (known_low == known_high and not is_average):
        return low, high  # a constant signal has no scale to limit it by
    units = MOTION_WIDENING if measure == MOTION else AVERAGE_WIDENING
    room = (units if is_average else SPIKE_WIDENING) * signal.unit[measure]
    return min(max(low, known_low - room), known_high), max(min(high, known_high + room), known_low)


@kernel
def learn_records(source: Source, signal: Signal, past: Past, cautious: bool) -> None:
    """Take in a block. It is `cautious` of one that held an event."""
    week = source.week % WEEKS
    for measure in range(MEASURES):
        low, high = float(signal.block_low[measure]), float(signal.block_high[measure])
        if low <= high:
            past.first_age[measure] = min(past.first_age[measure], source.age)
            if cautious and np.isfinite(signal.low[measure]):
                low, high = limit_widening(signal, past, measure, low, high)
            past.record_low[measure, week] = min(past.record_low[measure, week], low)
            past.record_high[measure, week] = max(past.record_high[measure, week], high)
        low, high = record_span(past, measure)
        if low > high:
            forget_records(signal, past, measure)
        elif has_learned(source, past, measure):
            set_band(signal, measure, low, high, high - low + least_unit(signal, measure))


@kernel
def drop_week(past: Past, week: int) -> None:
    past.record_low[:, week % WEEKS] = np.inf
    past.record_high[:, week % WEEKS] = -np.inf


@kernel
def forget_records(signal: Signal, past: Past, measure: int) -> None:
    past.first_age[measure] = np.inf
    for week in range(WEEKS):
        past.record_low[measure, week], past.record_high[measure, week] = np.inf, -np.inf
    signal.block_low[measure], signal.block_high[measure] = np.inf, -np.inf
    signal.low[measure], signal.high[measure] = -np.inf, np.inf
