"""The papers' budget: a fading count of queries. It is no cap, and spends 1.17% at B = 1%."""

import math
from dataclasses import dataclass
from functools import lru_cache

from siameseduo.learning.method import Allowance

WINDOW = 300
_FADE = (WINDOW - 1) / WINDOW
_FOR_EVER = 2**62
_SETTLING = 2000  # queries after which the rate is steady


@dataclass
class FadingBudget:
    """Limits queries to about `share` of the readings, by a count that fades.

    After each reading u = asked + u (W - 1) / W, and the budget allows while u / W < B. The
    readings for which it is spent are worked out ahead, so they cost nothing to pass.
    """

    share: float
    used: float = 0.0  # u, as it will be once the wait is over
    wait: int = 0  # readings to pass before the budget allows

    def __post_init__(self) -> None:
        if not self.share:
            self.wait = _FOR_EVER

    def record(self, asked: bool) -> None:
        """Count a reading for which the budget allowed."""
        self.used, self.wait = asked + self.used * _FADE, 0
        if self.used >= self.share * WINDOW:
            self.wait = math.floor(math.log(self.share * WINDOW / self.used, _FADE)) + 1
            self.used *= _FADE**self.wait


@lru_cache
def steady_allowance(share: float) -> Allowance:
    """A bucket that just holds all that one such budget can spend."""
    if not share:
        return Allowance(0.0, 0.0)
    budget, positions = FadingBudget(share), [0]
    for _ in range(2 * _SETTLING):
        budget.record(True)
        positions.append(positions[-1] + 1 + budget.wait)
    rate = min(1.0, 1.001 * _SETTLING / (positions[-1] - positions[_SETTLING]))
    burst = 2 + max(asked - rate * position for asked, position in enumerate(positions))
    return Allowance(rate, burst, burst)
