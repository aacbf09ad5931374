"""What the detector has learned of one source: as stored, and in its place in the detector."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product
from typing import TYPE_CHECKING

from msgspec import Struct

from siameseduo.events.evidence import Rhythms
from siameseduo.storage.parts import Part

if TYPE_CHECKING:
    from siameseduo.checks.usual import Detector


class Learned(Struct, gc=False):
    signals: tuple[str, ...]
    data: bytes
    warm_until: float | None  # by the source's time; None once it is warm
    overhauls: int = 0  # that it was learned after


HISTORY = Part("history/", Learned)  # from a file, for a source that has yet to warm up


@dataclass(slots=True)
class Slot:
    detector: "Detector"
    number: int
    signals: tuple[str, ...]
    overhauls: int
    size: int

    @property
    def warm_until(self) -> float | None:
        return self.detector.warm_until(self.number)

    def rhythms(self, names: Iterable[str], hours: Iterable[int]) -> Rhythms:
        found: Rhythms = {}
        for name, hour in product(sorted(set(names) & set(self.signals)), hours):
            usual = self.detector.usual(self.number, self.signals.index(name), hour)
            if usual is not None:
                found.setdefault(name, []).append((hour, usual))
        return found

    def learned(self) -> Learned:
        data = self.detector.dump(self.number)
        return Learned(self.signals, data, self.warm_until, self.overhauls)
