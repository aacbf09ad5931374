"""The hard budget: a token bucket filled by readings, and a limit for each hour."""

import math
from collections import deque

from msgspec import Struct

from siameseduo.learning.method import Allowance

LOAN = 20
_REPAID = 0.5  # of what is earned, once the model may borrow no more
_HOUR = 3600


class Tokens(Struct):
    tokens: float
    spent_at: list[float]
    credit: float = 0.0


class TokenBucket:
    def __init__(self, allowance: Allowance, per_hour: int | None) -> None:
        self._allowance, self._per_hour = allowance, per_hour
        self.tokens = allowance.start
        self._credit = 0.0  # how far below 0 the tokens may go
        self._spent_at: deque[float] = deque(maxlen=per_hour or 0)

    def fill(self, readings: int) -> None:
        """The cap limits what is saved up. What a large report earns may be spent on it."""
        earned = readings * self._allowance.rate
        self.tokens = min(self.tokens, self._allowance.cap) + earned
        self._credit = max(self._credit - _REPAID * earned, 0)

    def available(self, now: float, may_borrow: bool) -> int:
        """A loan need not be spent at once: the second class is seldom the last."""
        if may_borrow and self._allowance.rate:
            self._credit = LOAN
        tokens = math.floor(self.tokens + self._credit + 1e-9)
        if self._per_hour is not None:
            while self._spent_at and self._spent_at[0] <= now - _HOUR:
                self._spent_at.popleft()
            tokens = min(tokens, self._per_hour - len(self._spent_at))
        return max(tokens, 0)

    def spend(self, now: float) -> None:
        self.tokens -= 1
        self._spent_at.append(now)

    def state(self) -> Tokens:
        return Tokens(self.tokens, list(self._spent_at), self._credit)

    def restore(self, state: Tokens) -> None:
        self.tokens, self._credit = state.tokens, state.credit
        self._spent_at.extend(state.spent_at)
