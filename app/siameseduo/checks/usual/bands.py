"""What all views share: a band for each signal, and evidence that grows with the way outside it."""

import numpy as np

from siameseduo.checks.usual.state import HOURLY, JUMP, RECENT, VALUE, Signal
from siameseduo.learning.jit import kernel

FARTHEST = 30.0  # units; a signal that was constant would else give endless evidence
ROUNDING = 1e-6  # of single precision


@kernel
def set_band(signal: Signal, view: int, low: float, high: float, unit: float) -> None:
    # Rounding scales with the values, even in a band of their differences.
    margin = ROUNDING * max(abs(low), abs(high), abs(signal.level)) + 1e-12 * abs(signal.origin)
    signal.low[view], signal.high[view] = low - margin, high + margin
    signal.unit[view] = unit + margin


@kernel
def evidence_of(signal: Signal, view: int) -> float:
    """The logarithm lets several signals that are a little out outweigh one that is far out."""
    taken = signal.measures[VALUE if view == RECENT else JUMP if view == HOURLY else view]
    if not (taken > signal.high[view] or taken < signal.low[view]):
        return 0.0
    distance = max(taken - signal.high[view], signal.low[view] - taken)
    return float(np.log1p(min(distance / signal.unit[view], FARTHEST)))
