"""What was expected of a signal, in its own units."""

import numpy as np

from siameseduo.checks.usual.bands import evidence_of
from siameseduo.checks.usual.state import (
    BANDS,
    FIRST_VIEW,
    HOURLY,
    JUMP,
    LEVEL,
    MISMATCH,
    MOTION,
    RESIDUAL,
    SHIFT,
    VALUE,
    Floats,
    Signal,
    Signals,
)
from siameseduo.learning.jit import kernel


@kernel
def band_of(signal: Signal, signals: Signals, view: int) -> tuple[float, float]:
    low, high = signal.origin + signal.low[view], signal.origin + signal.high[view]
    if view in (RESIDUAL, SHIFT):
        return low + signal.usual_low, high + signal.usual_high
    base = 0.0
    if view == HOURLY:
        base = signal.measures[VALUE] - signal.measures[JUMP]
    elif view == MISMATCH:
        partner: Signal = signals[signal.partner]
        base = signal.slope * partner.measures[VALUE]
    return low + base, high + base


@kernel
def usual_band(signal: Signal, signals: Signals) -> tuple[float, float]:
    """The value's records, narrowed by what is usual for the hour. NaN until they are known."""
    low, high = band_of(signal, signals, VALUE)
    if not np.isfinite(low):
        return np.nan, np.nan
    if np.isfinite(signal.usual):
        hour_low, hour_high = band_of(signal, signals, RESIDUAL)
        if hour_low <= high and low <= hour_high:
            return max(low, hour_low), min(high, hour_high)
    return low, high


@kernel
def expected_in(signal: Signal, low: float, high: float) -> float:
    usual: float = signal.origin + signal.usual
    return usual if low <= usual <= high else (low + high) / 2


@kernel
def strongest_view(signal: Signal, bars: Floats) -> tuple[int, float]:
    """The view that objects most to this signal, and the signal's strength over all views.

    MOTION is named only if no other view objects, since it has no band for the value.
    """
    strongest, most, total = MOTION, 0.0, 0.0
    for view in range(FIRST_VIEW, BANDS):
        share = evidence_of(signal, view) / bars[view]
        total += share
        if share > most and view != MOTION:
            strongest, most = view, share
    return strongest, total


@kernel
def value_and_band(
    signal: Signal, signals: Signals, view: int, value: float
) -> tuple[float, float, float]:
    """Where only a moving average has left the band, that average stands for the value."""
    if view == MOTION:
        low, high = usual_band(signal, signals)
        return value, low, high
    low, high = band_of(signal, signals, view)
    if view in (LEVEL, SHIFT, MISMATCH) and low <= value <= high:
        above = signal.measures[view] - signal.high[view]
        value = high + above if above > 0 else low + (signal.measures[view] - signal.low[view])
    return value, low, high
