"""Running totals as their rise a second, through resets and wraps."""

from collections.abc import Iterator
from math import ceil, isfinite, log10

from msgspec import Struct

_BITS = (8, 15, 16, 24, 31, 32, 63, 64)
_PLAUSIBLE = 4  # times the latest rise


class Total(Struct, array_like=True, gc=False):
    """One counter's last value.

    >>> total = Total(65_000, time=0)
    >>> [total.rate(v, t) for t, v in enumerate([65_300, 64, 364, 290, 590, 0, 9000], 1)]
    [300.0, 300.0, 300.0, 290.0, 300.0, 0.0, None]
    """

    value: float
    time: float
    last_rate: float | None = None
    step: float = 0.0  # its latest rise
    pace: float = 0.0  # the same, a second
    before_fall: float | None = None

    def rate(self, value: float, time: float) -> float | None:
        """None where it cannot be told. A late value is taken too: the next spans the gap."""
        if (seconds := time - self.time) == 0:
            return self.last_rate
        rise, before_fall = value - self.value, self.before_fall
        found: float | None = rise
        if rise or seconds < 0:  # a meter that is off may say 0 for long
            self.before_fall = None
        if seconds < 0:
            found = None
        elif rise < 0:
            found, self.before_fall = self._through_a_fall(value, seconds), self.value
        elif before_fall is not None and value >= before_fall and rise > self._most(seconds):
            found = None  # the fall was a glitch
        elif rise:
            self.step, self.pace = rise, rise / seconds
        self.value, self.time = value, time
        self.last_rate = found / seconds if found is not None else None
        if self.last_rate is not None and not isfinite(self.last_rate):
            self.last_rate = None
        return self.last_rate

    def _most(self, seconds: float) -> float:
        return _PLAUSIBLE * max(self.step, self.pace * seconds)

    def _through_a_fall(self, value: float, seconds: float) -> float | None:
        """It started again from 0, or wrapped: whichever rise is more like its last."""
        rises = [value, *(end - self.value + value for end in _ends(self.value))]
        fitting = (rise for rise in rises if 0 <= rise <= self._most(seconds))
        return min(fitting, key=lambda rise: abs(rise - self.pace * seconds), default=None)


def _ends(value: float) -> Iterator[float]:
    """Where a register or a dial that shows this is about to wrap."""
    dial = 10.0 ** ceil(log10(value)) if 1 <= value < 1e18 else 0
    return (end for end in (dial, *(2.0**bits for bits in _BITS)) if 0.8 * end <= value <= end)
