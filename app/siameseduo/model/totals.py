"""What a model has done, for people to read."""

from collections.abc import Mapping
from dataclasses import dataclass, field

_MINUTES_KEPT = 60


@dataclass
class Totals:
    readings: int = 0
    queries: int = 0
    labels: int = 0  # every label taken, repeats and "cannot tell" too
    trained_at: float | None = None
    alarm_at: float | None = None
    # The start of each recent minute, and how often each class was predicted in it.
    mix: list[tuple[float, dict[str, int]]] = field(default_factory=list)

    def count_predictions(self, predicted: Mapping[str, int], now: float) -> None:
        if not predicted:
            return
        minute = now - now % 60
        if not self.mix or self.mix[-1][0] < minute:
            self.mix = [*self.mix[1 - _MINUTES_KEPT :], (minute, {})]
        counts = self.mix[-1][1]
        for name, count in predicted.items():
            counts[name] = counts.get(name, 0) + count
