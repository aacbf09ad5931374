"""Views of what has never been seen: each measure's lowest and highest in three to four weeks."""

import numpy as np

from siameseduo.detection.bands import set_band
from siameseduo.detection.state import DAY, MEASURES, WEEKS, Past, Signal, Source
from siameseduo.learning.jit import kernel

WIDENING = 0.5  # the most that one event moves a record, as a share of the band's width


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
def learn_records(source: Source, signal: Signal, past: Past, cautious: bool) -> None:
    """Take in a block. With `cautious`, one fault cannot hide the next, but a habit is learned."""
    week = source.week % WEEKS
    for measure in range(MEASURES):
        low, high = float(signal.block_low[measure]), float(signal.block_high[measure])
        if low <= high:
            past.first_age[measure] = min(past.first_age[measure], source.age)
            known_low, known_high = record_span(past, measure)
            if cautious and known_low < known_high and np.isfinite(signal.low[measure]):
                room = WIDENING * (known_high - known_low)
                low = min(max(low, known_low - room), known_high)
                high = max(min(high, known_high + room), known_low)
            past.record_low[measure, week] = min(past.record_low[measure, week], low)
            past.record_high[measure, week] = max(past.record_high[measure, week], high)
        low, high = record_span(past, measure)
        if low > high:
            forget_records(signal, past, measure)
        elif has_learned(source, past, measure):
            set_band(signal, measure, low, high, high - low)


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
