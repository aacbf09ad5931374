"""The one rule for how long trouble must last to count, and how long it must be gone to be over.

`follow` takes any `hold` with the fields of `Hold`: that struct, or a record of `HOLD`.
"""

from typing import Any

import numpy as np
from msgspec import Struct

from siameseduo.learning.jit import shared

NOTHING, BEGAN, ENDED = range(3)


class Hold(Struct, array_like=True, gc=False):
    """How far some trouble has got. All zeros is no trouble.

    >>> hold = Hold()
    >>> [follow(hold, time, is_bad, 2, 1) for time, is_bad in enumerate([0, 1, 1, 1, 0, 0])]
    [0, 0, 0, 1, 0, 2]
    """

    since: float = 0.0  # when the trouble began
    time: float = 0.0  # of the latest reading
    evidence: float = 0.0  # in seconds
    is_bad: bool = False  # the latest reading
    is_running: bool = False  # whether there is any trouble, however brief so far
    is_held: bool = False  # whether it has lasted long enough to count


HOLD = np.dtype(
    [(name, "<f8" if at < 3 else "?") for at, name in enumerate(Hold.__struct_fields__)], align=True
)


@shared
def follow(
    hold: Any, time: float, is_bad: bool, wait: float, clear: float, unbroken: bool = True
) -> int:
    """Take a reading, and say whether the trouble has now lasted `wait`, or been gone for `clear`.

    If `unbroken`, each must pass with no reading of the other kind. Otherwise bad time adds to the
    evidence and good time takes from it, so that a noisy verdict neither opens nor closes an event.
    """
    if not (is_bad or hold.is_running):
        return NOTHING
    if not hold.is_running:
        hold.since, hold.time, hold.evidence, hold.is_running = time, time, 0.0, True
    # A step counts only if both its ends agree: a gap after one odd reading is no evidence.
    step = max(time - hold.time, 0.0) if is_bad == hold.is_bad else 0.0
    hold.time, hold.is_bad = time, is_bad
    if not is_bad:
        hold.evidence -= step
        if hold.evidence > 0 and (hold.is_held or not unbroken):
            return NOTHING
        was_held = hold.is_held
        release(hold)
        return ENDED if was_held else NOTHING
    hold.evidence += step
    if hold.is_held:
        hold.evidence = clear if unbroken else min(hold.evidence, clear)
    elif hold.evidence >= wait:
        hold.is_held, hold.evidence = True, clear
        return BEGAN
    return NOTHING


@shared
def release(hold: Any) -> None:
    """Drop the trouble with no word. If it goes on, it begins anew."""
    hold.evidence, hold.is_bad, hold.is_running, hold.is_held = 0.0, False, False, False
