"""When an event opens, and when it closes."""

import numpy as np

from siameseduo.checks.usual.state import DAY, Source
from siameseduo.learning.jit import kernel

NOTHING, OPENED, RECOVERED, ACCEPTED, DESCRIBED, FADED = range(6)
UNUSUAL = 0.75  # of the threshold; a score above it keeps an event open
HOLD_SECONDS = 30.0  # or a fast source would have far more chances to alarm than a slow one
CLEAR_SECONDS = 3600.0
YOUNG_CLEAR = 0.125  # of a young source's age
ACCEPT_SECONDS = DAY


@kernel
def has_held(source: Source, since: float) -> bool:
    return bool(source.time - since + source.step >= HOLD_SECONDS)


@kernel
def has_cleared(source: Source, age: float) -> bool:
    return bool(source.age - age > min(CLEAR_SECONDS, YOUNG_CLEAR * source.age))


@kernel
def follow(source: Source, score: float) -> int:
    """What this reading's score changes."""
    unusual = score > UNUSUAL * source.threshold
    if unusual:
        source.unusual_age = source.age
    if not source.open:
        if not unusual:
            source.since = np.nan
        elif np.isnan(source.since):
            source.since = source.time
        if score <= source.threshold or not has_held(source, source.since):
            return NOTHING
        source.open, source.troubled, source.opened_age = 1, 1, source.age
        return OPENED
    # No normal is defended for longer than it was seen.
    if source.age - source.opened_age >= min(ACCEPT_SECONDS, source.opened_age):
        change = ACCEPTED
    elif has_cleared(source, source.unusual_age):
        change = RECOVERED
    else:
        return NOTHING
    source.open, source.since = 0, np.nan
    return change
