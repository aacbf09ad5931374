"""What people's decisions do to a signal that is out."""

from math import inf

import numpy as np

from siameseduo.checks.usual.bands import forget_measure, set_bands
from siameseduo.checks.usual.measures import expected
from siameseduo.checks.usual.state import (
    CALM,
    DAY,
    HIGH,
    JUMP,
    LEVEL,
    LOW,
    MEASURES,
    VALUE,
    Past,
    Signal,
)
from siameseduo.signals.kinds import STATE

_AS_YOUNG_AS = DAY  # a changed signal is judged as one of this age, until it shows its new habits
_SCATTERS = {VALUE: 3.0, LEVEL: 1.5}  # how far its bands reach, at least


def accept_signal(signal: Signal, past: Past) -> None:
    """Move all that was learned of its levels to where it now is, so that its rhythm is kept.

    How it jumps and strays is learned anew, since that often changes with the level.
    """
    let_go(signal)
    if signal["kind"] == STATE:
        signal["words"] |= 1 << int(signal["value"])
        return
    offset = signal["offset"]
    centre = expected(signal) + offset
    for measure, scatters in _SCATTERS.items():
        for side, sign in ((LOW, -1), (HIGH, 1)):
            least = sign * centre + scatters * signal["scatter"]
            for kept in (past["blocks"][measure, side], past["records"][measure, side]):
                kept[:] = np.where(kept > -inf, np.maximum(kept + sign * offset, least), -inf)
    for measure in range(JUMP, MEASURES):
        forget_measure(signal, past, measure)
    past["means"][past["marks"] == CALM] += offset
    past["marks"][:] = np.minimum(past["marks"], CALM)
    signal["average"] += offset
    signal["hour"], signal["hour_count"], signal["rest"] = -9, 0, 0  # the hour is expected anew
    signal["creep"] = 0
    signal["changed_age"] = max(signal["age"] - _AS_YOUNG_AS, 0)
    set_bands(signal, past)


def let_go(signal: Signal) -> None:
    """Drop its trouble, and learn nothing of that. If it lasts, it is found anew."""
    signal["extremes"] = -inf
    for field in ("is_out", "is_new", "out_seconds", "run", "fresh", "missed"):
        signal[field] = 0
