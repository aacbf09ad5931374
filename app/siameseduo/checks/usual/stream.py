"""The compiled loop over a batch of readings."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from siameseduo.checks.usual.bands import evidence_of
from siameseduo.checks.usual.clock import advance, block_is_over
from siameseduo.checks.usual.counters import COUNTER
from siameseduo.checks.usual.episodes import (
    describe_again,
    end_episode,
    follow_episode,
    has_faded,
    signature_of,
)
from siameseduo.checks.usual.events import DESCRIBED, FADED, NOTHING, OPENED, follow
from siameseduo.checks.usual.explanation import (
    expected_in,
    strongest_view,
    value_and_band,
)
from siameseduo.checks.usual.learning import end_block, turn_hour
from siameseduo.checks.usual.measures import gather, take_measures
from siameseduo.checks.usual.partners import take_mismatch
from siameseduo.checks.usual.score import score_of, set_bars
from siameseduo.checks.usual.state import (
    BANDS,
    FIRST_VIEW,
    HOUR,
    VALUE,
    Floats,
    Pasts,
    Signal,
    Signals,
    Source,
    start_source,
)
from siameseduo.learning.jit import kernel

# Row, what changed, since, score, signature.
ChangeRow: TypeAlias = tuple[int, int, float, float, NDArray[np.float32]]
# Row, then the fields of a Deviation.
DeviationRow: TypeAlias = tuple[int, int, float, float, float, float, float, bool, int]


@kernel
def observe_rows(
    sources: NDArray[np.void],
    all_signals: Signals,
    all_pasts: Pasts,
    first: NDArray[np.int64],
    slots: NDArray[np.int64],
    times: Floats,
    starts: NDArray[np.int64],
    all_values: Floats,
    alarms_per_day: float,
) -> tuple[list[ChangeRow], list[DeviationRow]]:
    """For each reading:

    1. Move the source's clock, and turn the hour if it has ended.
    2. Measure each signal, and add up each view's evidence.
    3. Score the evidence, and open or close an event.
    4. Learn the block, if it has ended and no event is open.
    """
    no_signature = np.empty(0, np.float32)
    changes = [(0, 0, 0.0, 0.0, no_signature) for _ in range(0)]
    deviations = [(0, 0, 0.0, 0.0, 0.0, 0.0, 0.0, False, 0) for _ in range(0)]
    evidence, bars = np.zeros(BANDS), np.zeros(BANDS)
    for row in range(len(slots)):
        present, values = 0, all_values[starts[row] : starts[row + 1]]
        for value in values:
            present += np.isfinite(value)
        source: Source = sources[slots[row]]
        if not present:
            describe_again(source)
            continue
        start = first[slots[row]]
        signals, pasts = all_signals[start : start + len(values)], all_pasts[start:]
        start_source(source, signals, pasts)

        # 1
        advance(source, times[row])
        hour = np.floor(times[row] / HOUR)
        if hour != source.hour:
            turn_hour(source, signals, pasts, hour)

        # 2
        evidence[:] = 0.0
        for index in range(len(signals)):
            take_measures(signals[index], pasts[index], times[row], values[index])
        for index in range(len(signals)):
            signal: Signal = signals[index]
            take_mismatch(signal, signals)
            gather(signal)
            for view in range(FIRST_VIEW, BANDS):
                evidence[view] += evidence_of(signal, view)

        # 3
        change = NOTHING
        if source.warm:
            set_bars(source, present, bars)
            score = score_of(source, evidence, bars)
            change = follow(source, score)
            score /= source.threshold
            if change > OPENED or has_faded(source):
                changes.append((row, change or FADED, np.nan, score, no_signature))
                end_episode(source, signals)
            elif follow_episode(source, signals, score, change):
                since = source.since if change == OPENED else source.episode_since
                told = score if source.open else min(score, 1.0)
                signature = signature_of(source, signals, bars, told)
                changes.append((row, change or DESCRIBED, since, told, signature))
                explain(row, signals, bars, deviations)

        # 4
        if not source.open and (change != NOTHING or block_is_over(source)):
            end_block(source, signals, pasts, change, alarms_per_day)
    return changes, deviations


@kernel
def explain(row: int, signals: Signals, bars: Floats, deviations: list[DeviationRow]) -> None:
    for index in range(len(signals)):
        signal: Signal = signals[index]
        view, strength = strongest_view(signal, bars)
        if strength > 0:
            is_rate = signal.kind == COUNTER
            value = signal.origin + signal.measures[VALUE] if is_rate else signal.raw
            value, low, high = value_and_band(signal, signals, view, value)
            expected = expected_in(signal, low, high)
            deviations.append((row, index, value, expected, low, high, strength, is_rate, view))
