"""Running totals. They are always at a new high, so their rate is watched instead."""

import numpy as np

from siameseduo.checks.usual.state import Past, Signal, forget_signal
from siameseduo.learning.jit import kernel

UNDECIDED, GAUGE, COUNTER = range(3)
RISES = 8


@kernel
def value_or_rate(signal: Signal, past: Past, raw: float, elapsed: float) -> float:
    """A counter rises eight times before it first falls, and twice between any two falls."""
    change: float = raw - signal.raw
    signal.raw = raw
    if change > 0:
        signal.rises = min(signal.rises + 1, RISES)
        if signal.kind == UNDECIDED and signal.rises == RISES:
            signal.kind = COUNTER
            forget_signal(signal, past)
    elif change < 0:
        if signal.kind == UNDECIDED:
            signal.kind = GAUGE
        elif signal.kind == COUNTER and signal.rises < 2:
            signal.kind = GAUGE
            forget_signal(signal, past)
        signal.rises = 0
    if signal.kind != COUNTER:
        return raw
    return change / elapsed if change >= 0 and elapsed > 0 else np.nan
