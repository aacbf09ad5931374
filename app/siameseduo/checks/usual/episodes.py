"""Episodes: the stretches in which a source is near its threshold or past it, and their signatures.

An event lies within an episode. Episodes change nothing that the detector learns.
"""

import numpy as np
from numpy.typing import NDArray

from siameseduo.checks.signatures import (
    DURATION,
    EACH,
    MEAN,
    SCORE,
    SHAKE,
    SPREAD,
    STRENGTH,
    WHOLE,
)
from siameseduo.checks.usual.events import OPENED, has_cleared, has_held
from siameseduo.checks.usual.explanation import strongest_view
from siameseduo.checks.usual.state import (
    MOTION,
    VALUE,
    Floats,
    Signal,
    Signals,
    Source,
)
from siameseduo.learning.jit import kernel

NEAR = 0.5  # of the threshold
RISE = 1.5  # an episode is described again when its score has grown so much
FIRST_WAIT = 900.0  # seconds; or after this long, and then at each doubling


@kernel
def follow_episode(source: Source, signals: Signals, score: float, change: int) -> bool:
    """Whether it is to be described now. `score` is a multiple of the threshold."""
    if score > NEAR:
        source.near_age = source.age
        if not source.episode_readings:
            source.episode_since, source.episode_age = source.time, source.age
    elif not source.described:
        end_episode(source, signals)
    if score <= NEAR and not source.described:
        return False
    add_reading(source, signals)
    lasted = source.age - source.episode_age
    is_due = source.open and score > NEAR and lasted >= max(2 * source.described_after, FIRST_WAIT)
    has_risen = score > max(NEAR, RISE * source.described) and has_held(
        source, source.episode_since
    )
    if change == OPENED or is_due or has_risen:
        source.described, source.described_after = max(source.described, score), lasted
        return True
    return False


@kernel
def describe_again(source: Source) -> None:
    """At its next reading that is near the threshold: whoever listens may have stopped."""
    source.described = min(source.described, NEAR / RISE)


@kernel
def has_faded(source: Source) -> bool:
    return bool(source.described and not source.open and has_cleared(source, source.near_age))


@kernel
def end_episode(source: Source, signals: Signals) -> None:
    if source.episode_readings:
        source.episode_readings, source.described, source.described_after = 0, 0.0, 0.0
        for signal in signals:
            signal["sums"][:] = 0.0


@kernel
def add_reading(source: Source, signals: Signals) -> None:
    source.episode_readings += 1
    for index in range(len(signals)):
        signal: Signal = signals[index]
        spread = np.sqrt(max(signal.variance, 0.0)) + 1e-3 * signal.unit[VALUE]
        distance = (signal.measures[VALUE] - signal.mean) / spread
        if np.isfinite(distance):
            distance = min(max(distance, -1e3), 1e3)
            signal.sums[0] += distance
            signal.sums[1] += distance * distance
        usual = (signal.low[MOTION] + signal.high[MOTION]) / 2
        shake = (signal.measures[MOTION] - usual) / signal.unit[MOTION]
        if np.isfinite(shake):
            signal.sums[2] += min(max(shake, -1e3), 1e3)


@kernel
def signature_of(
    source: Source, signals: Signals, bars: Floats, score: float
) -> NDArray[np.float32]:
    signature, count = np.zeros(WHOLE + EACH * len(signals), np.float32), source.episode_readings
    signature[SCORE] = np.log(score)
    signature[DURATION] = np.log1p((source.age - source.episode_age) / FIRST_WAIT)
    for index in range(len(signals)):
        signal: Signal = signals[index]
        own, mean = signature[WHOLE + EACH * index :], signal.sums[0] / count
        own[STRENGTH] = np.sign(mean) * np.arcsinh(strongest_view(signal, bars)[1])
        own[MEAN] = np.arcsinh(mean)
        own[SPREAD] = np.log((1 + max(signal.sums[1] - count * mean * mean, 0.0)) / count) / 2
        own[SHAKE] = np.arcsinh(signal.sums[2] / count)
    return signature
