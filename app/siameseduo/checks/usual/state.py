"""All that is known of a source: one SOURCE, and a SIGNAL and a PAST for each of its signals.

A SIGNAL is touched by every reading and a PAST about once an hour, so they lie in separate arrays.
An age is the time for which the source has been watched: gaps and clock changes do not count.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from siameseduo.learning.jit import kernel

FORMAT = 1  # of a dump; raise it with any change to the layouts below, or to their meaning

HOUR = 3600.0
DAY = 24 * HOUR

# The measures that are taken of a signal at each reading. Each has a band: its records.
JUMP, RESIDUAL, VALUE, LEVEL, SHIFT, MOTION, MISMATCH = range(7)
MEASURES = 7
# Two bands of what is rare rather than unseen. RECENT is for the value, and HOURLY for the jump.
RECENT, HOURLY = range(MEASURES, MEASURES + 2)
BANDS = 9
# A view is a band that gives evidence. The bands before this one only give scales to the others.
FIRST_VIEW = VALUE
NO_PARTNER = -1

BLOCKS = 32  # of readings, that the recent range is drawn from
WEEKS = 4  # that a record stands for, counting the present one
PEAKS = 128  # blocks whose highest evidence is kept
EXCESSES = 64  # scores above 1 that are kept
WEEK_HOURS = 168

# Numba reads the fields of a structured array as attributes, which mypy cannot follow.
Source: TypeAlias = Any
Signal: TypeAlias = Any
Past: TypeAlias = Any
Signals: TypeAlias = NDArray[np.void]
Pasts: TypeAlias = NDArray[np.void]
Floats: TypeAlias = NDArray[np.float64]

SOURCE = np.dtype(
    [
        ("time", "<f8"),  # of the latest reading
        ("age", "<f8"),
        ("step", "<f8"),  # the usual time between readings
        ("readings", "<i8"),
        ("hour", "<f8"),  # whole hours since the epoch
        ("day", "<i8"),  # whole days of age
        ("week", "<i8"),  # whole weeks of age
        ("blocks", "<i8"),
        ("block_age", "<f8"),  # when the present block began
        ("block_readings", "<i8"),
        ("warm", "<i8"),
        ("open", "<i8"),
        ("opened_age", "<f8"),
        ("unusual_age", "<f8"),  # of the latest unusual reading
        ("since", "<f8"),  # when the present run of unusual readings began, or NaN
        ("troubled", "<i8"),  # whether an event has been open in this hour
        ("near_age", "<f8"),  # of the latest reading that came near the threshold
        ("episode_since", "<f8"),
        ("episode_age", "<f8"),
        ("episode_readings", "<i8"),
        ("described", "<f8"),  # the highest score at which the episode was described, or 0
        ("described_after", "<f8"),  # how long it had lasted at the latest
        ("threshold", "<f8"),
        ("peak_count", "<i8"),
        ("noise", "<f4", 2),  # how high the evidence of RECENT and HOURLY commonly peaks
        ("peak", "<f4", 2),  # of that evidence, in this block
        ("peaks", "<f4", (2, PEAKS)),
        ("top_score", "<f4"),  # in this block
        ("excesses", "<f4", EXCESSES),  # the latest top scores above 1
        ("excess_ages", "<f4", EXCESSES),
        ("troubles", "u1", WEEK_HOURS),  # whether each hour had an event
    ]
)
SIGNAL = np.dtype(
    [
        ("time", "<f8"),  # of the latest value
        ("raw", "<f8"),  # the latest value, as given
        ("origin", "<f8"),  # subtracted from values, so that single precision is enough
        ("level", "<f8"),
        ("shift", "<f8"),
        ("motion", "<f8"),
        ("previous", "<f8"),
        ("mismatch", "<f8"),
        ("slope", "<f8"),
        ("partner", "<i8"),  # the index of the signal that predicts this one
        ("hour_sum", "<f8"),
        ("mean", "<f8"),
        ("variance", "<f8"),
        ("hour_count", "<i4"),
        ("count", "<i4"),  # of values
        ("run", "<i4"),  # values since the last gap
        ("rises", "<i2"),  # since the last fall
        ("kind", "<i2"),
        ("step", "<f4"),
        ("usual", "<f4"),  # the value expected in this hour
        ("usual_low", "<f4"),
        ("usual_high", "<f4"),
        ("hour_low", "<f4"),  # jumps in this hour
        ("hour_high", "<f4"),
        ("sums", "<f4", 3),  # over the episode: of its distance, of the square, and of its motion
        ("measures", "<f4", MEASURES),  # of the latest reading
        ("block_low", "<f4", MEASURES),
        ("block_high", "<f4", MEASURES),
        ("low", "<f4", BANDS),  # infinite until it has learned enough
        ("high", "<f4", BANDS),
        ("unit", "<f4", BANDS),  # what a distance outside the band is divided by
    ],
    align=True,
)
PAST = np.dtype(
    [
        ("first_age", "<f4", MEASURES),  # when each measure was first learned
        ("record_low", "<f4", (MEASURES, WEEKS)),
        ("record_high", "<f4", (MEASURES, WEEKS)),
        ("recent_low", "<f4"),
        ("recent_high", "<f4"),
        ("block_lows", "<f4", BLOCKS),
        ("block_highs", "<f4", BLOCKS),
        ("jump_low", "<f4", 24),
        ("jump_high", "<f4", 24),
        ("jump_days", "u1", 24),
        ("hour_means", "<f4", WEEK_HOURS),
    ]
)


@kernel
def forget_signal(signal: Signal, past: Past) -> None:
    """Drop what was learned of its values, but not what kind of signal it is."""
    signal.count = signal.run = signal.hour_count = 0
    signal.level = signal.shift = signal.motion = signal.previous = 0.0
    signal.mean = signal.variance = signal.hour_sum = 0.0
    signal.origin = signal.hour_low = np.inf
    signal.hour_high = -np.inf
    signal.partner, signal.mismatch = NO_PARTNER, np.nan
    signal.usual = signal.usual_low = signal.usual_high = np.nan
    signal.measures[:] = np.nan
    signal.block_low[:] = np.inf
    signal.block_high[:] = -np.inf
    signal.low[:] = -np.inf
    signal.high[:] = np.inf
    signal.unit[:] = 1.0
    past.first_age[:] = np.inf
    past.record_low[:] = np.inf
    past.record_high[:] = -np.inf
    past.recent_low = -np.inf
    past.recent_high = np.inf
    past.block_lows[:] = np.inf
    past.block_highs[:] = -np.inf
    past.jump_low[:] = 0.0
    past.jump_high[:] = 0.0
    past.jump_days[:] = 0
    past.hour_means[:] = np.nan


@kernel
def start_source(source: Source, signals: Signals, pasts: Pasts) -> None:
    """Make a zeroed source, and any zeroed signals, ready for their first reading."""
    if not source.readings:
        source.time = source.since = source.hour = np.nan
        source.threshold = 1.0
    for index in range(len(signals)):
        signal: Signal = signals[index]
        if signal.time == 0:
            signal.time = signal.raw = np.nan
            forget_signal(signal, pasts[index])
