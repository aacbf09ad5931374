"""What was expected of a signal, in its own units."""

import numpy as np

from siameseduo.detection.bands import evidence_of
from siameseduo.detection.state import (
    HOURLY,
    JUMP,
    RESIDUAL,
    SHIFT,
    VALUE,
    VIEWS,
    Floats,
    Signal,
)
from siameseduo.learning.jit import kernel


@kernel
def band_of(signal: Signal, view: int) -> tuple[float, float]:
    low, high = signal.origin + signal.low[view], signal.origin + signal.high[view]
    if view in (JUMP, HOURLY):
        before = signal.measures[VALUE] - signal.measures[JUMP]
        return low + before, high + before
    if view in (RESIDUAL, SHIFT):
        return low + signal.usual_low, high + signal.usual_high
    return low, high


@kernel
def expected_in(signal: Signal, low: float, high: float) -> float:
    usual: float = signal.origin + signal.usual
    return usual if low <= usual <= high else (low + high) / 2


@kernel
def strongest_view(signal: Signal, bars: Floats) -> tuple[int, float]:
    """The view that objects most to this signal, and the signal's strength over all views."""
    strongest, most, total = 0, 0.0, 0.0
    for view in range(VIEWS):
        share = evidence_of(signal, view) / bars[view]
        total += share
        if share > most:
            strongest, most = view, share
    return strongest, total


@kernel
def usual_band(signal: Signal) -> tuple[float, float]:
    """The value's records, narrowed by what is usual for the hour. NaN until they are known."""
    low, high = band_of(signal, VALUE)
    if not np.isfinite(low):
        return np.nan, np.nan
    if np.isfinite(signal.usual):
        hour_low, hour_high = band_of(signal, RESIDUAL)
        if hour_low <= high and low <= hour_high:
            return max(low, hour_low), min(high, hour_high)
    return low, high
