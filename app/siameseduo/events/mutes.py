"""Times that people have set aside for some sources: mutes, and announced changes."""

from math import inf

from msgspec import Struct, structs

from siameseduo.errors import InputError
from siameseduo.limits import MUTES_KEPT
from siameseduo.names import matches
from siameseduo.storage.parts import KeyedParts, Part
from siameseduo.times import format_time

_ROUNDING = 0.001  # seconds, of a time that was shown and is sent back


class Mute(Struct, frozen=True):
    """The sources raise and teach nothing. In a change, they are checked but page nobody."""

    pattern: str
    start: float
    end: float  # not included
    by: str | None = None
    is_change: bool = False  # a deploy or an overhaul, whose lasting steps are accepted at its end
    note: str | None = None
    closes_at: float = 0.0  # until then open events stay so, and an undo pages nobody again

    def covers(self, time: float) -> bool:
        return self.start - _ROUNDING <= time < self.end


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

    def closes(self, source: str, now: float) -> bool:
        """Whether a muted source's events are to close yet, by a worker's clock."""
        return all(m.closes_at <= now or not matches(source, m.pattern) for m in self.all)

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

    def end(self, pattern: str, time: float, now: float, is_change: bool = False) -> None:
        """End those with this very pattern that are in force at `time`, and leave any others.

        A mute that has begun stays for the time that has passed. A change is called off whole.
        """
        own = self.of(pattern, is_change)
        if not (ending := [each for each in own if each.covers(time) and each.end > now]):
            what = "change" if is_change else "mute"
            later = [format_time(each.start) for each in own if each.start > now]
            advice = f": to end the one planned, give its start, {later[0]}" if later else ""
            raise InputError(f"no {what} of the pattern {pattern!r} is in force{advice}")
        past = [structs.replace(m, end=now) for m in ending if m.start < now and not is_change]
        self.replace(pattern, [m for m in own if m not in ending] + past, is_change)
