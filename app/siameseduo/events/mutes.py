"""Times that people have set aside for some sources: mutes, and announced changes."""

from math import inf

from msgspec import Struct, structs

from siameseduo.errors import InputError
from siameseduo.limits import MUTES_KEPT
from siameseduo.names import matches
from siameseduo.storage.parts import KeyedParts, Part


class Mute(Struct, frozen=True):
    """The sources raise and teach nothing. In a change, they are checked but page nobody."""

    pattern: str
    start: float
    end: float  # not included
    by: str | None = None
    is_change: bool = False  # a deploy or an overhaul, whose lasting steps are accepted at its end
    note: str | None = None


class Mutes(Struct, frozen=True):
    """
    >>> mutes = Mutes((Mute("db-*", start=100, end=200),))
    >>> mutes.cover("db-3", 150), mutes.cover("web-1", 150), mutes.last_end("db-3", 0, 120)
    (True, False, 200)
    """

    all: tuple[Mute, ...] = ()

    def during(self, start: float, end: float) -> "Mutes":
        return Mutes(tuple(each for each in self.all if each.start <= end and start < each.end))

    def cover(self, source: str, time: float) -> bool:
        return self.last_end(source, time, time) > time

    def last_end(self, source: str, start: float, end: float, is_change: bool = False) -> float:
        """Of the source's mutes, or else its announced changes, that touch this span."""
        own = (each for each in self.during(start, end).all if each.is_change == is_change)
        return max((m.end for m in own if matches(source, m.pattern)), default=-inf)


MUTES = Part("mutes/", Mutes)


class StoredMutes(KeyedParts[Mutes]):
    """All in one part, so that the scoring half sees at a glance whether any has changed."""

    def __init__(self) -> None:
        super().__init__(MUTES)

    @property
    def mutes(self) -> Mutes:
        return self.items.get("", Mutes())

    def add(self, new: Mute, now: float) -> None:
        """It replaces one with the same pattern and start."""
        same = new.pattern, new.start, new.is_change
        kept = [m for m in self.mutes.all if (m.pattern, m.start, m.is_change) != same]
        if len(kept) >= MUTES_KEPT:
            if (oldest := min(kept, key=lambda mute: mute.end)).end > now:
                raise InputError(f"a model may have at most {MUTES_KEPT} mutes that have not ended")
            kept.remove(oldest)
        self.put("", Mutes((*kept, new)))

    def of(self, pattern: str, is_change: bool = False) -> list[Mute]:
        """The mutes, or else the announced changes, that have this very pattern."""
        return [m for m in self.mutes.all if (m.pattern, m.is_change) == (pattern, is_change)]

    def replace(self, pattern: str, mutes: list[Mute], is_change: bool = False) -> None:
        replaced = self.of(pattern, is_change)
        self.put("", Mutes((*(m for m in self.mutes.all if m not in replaced), *mutes)))

    def end(self, pattern: str, now: float) -> None:
        """Those with this very pattern, begun or not."""
        cut = [
            structs.replace(mute, end=min(mute.end, now))
            if mute.pattern == pattern and not mute.is_change
            else mute
            for mute in self.mutes.all
        ]
        if tuple(cut) == self.mutes.all:
            raise InputError(f"no mute that has yet to end has the pattern {pattern!r}")
        self.put("", Mutes(tuple(mute for mute in cut if mute.start < mute.end)))
