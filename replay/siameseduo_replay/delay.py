"""How late a label comes: after so many readings, or so much of the stream's own time."""

import re
from dataclasses import dataclass
from typing import Self

from siameseduo.errors import InputError
from siameseduo.learning.method import Floats

_SECONDS = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400, "w": 604_800}
_PART = r"(\d{1,12}(?:\.\d+)?) ?(min|[smhdw]) ?"


@dataclass(frozen=True)
class Delay:
    readings: int = 0
    seconds: float = 0.0

    @classmethod
    def parse(cls, text: str) -> Self:
        """
        >>> Delay.parse("200"), Delay.parse("1h30m")
        (Delay(readings=200, seconds=0.0), Delay(readings=0, seconds=5400.0))
        """
        if re.fullmatch(r"\d{1,15}", plain := text.strip().lower()):
            return cls(readings=int(plain))
        if not re.fullmatch(f"({_PART})+", plain):
            raise InputError(
                f"--label-delay {text!r:.40} is neither a number of readings nor a duration such"
                " as 90s, 10m, 16h or 2d"
            )
        return cls(seconds=sum(float(n) * _SECONDS[unit] for n, unit in re.findall(_PART, plain)))

    def due(self, clock: Floats, position: int) -> int:
        """How many readings will have passed, if it starts when `position` have."""
        if not self.seconds:
            return position + self.readings
        return max(position, int(clock.searchsorted(clock[position - 1] + self.seconds)))
