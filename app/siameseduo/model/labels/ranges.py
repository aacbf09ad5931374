"""Labels for a time range, and the examples that stand because of them.

Where ranges of one source overlap, the one given last holds the overlap. An earlier range's
examples there are withdrawn, and come back if the later range is. A range that is corrected keeps
its place in that order.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from msgspec import Struct, field

from siameseduo.errors import InputError
from siameseduo.messages.labels import Label, RangeLabel
from siameseduo.messages.readings import Features
from siameseduo.storage.parts import KeyedParts, Part

KEPT = 10_000
NO_READINGS = "the range has too few usable readings to give an example"


class StoredRange(Struct):
    source: str
    start: float = field(name="from")
    end: float = field(name="to")
    label: str | None  # None if it was withdrawn
    by: str | None
    pinned: bool | None
    given_at: float
    labelled_at: float
    order: int
    sample: list[tuple[float, Any]]
    placed_at: float | None = None  # when it was first given, if it has since been corrected
    corrected: list[str] = []  # the examples that someone gave a class of their own

    @property
    def place(self) -> tuple[float, int]:
        return self.given_at if self.placed_at is None else self.placed_at, self.order

    def overlaps(self, other: "StoredRange") -> bool:
        return self.source == other.source and self.start <= other.end and other.start <= self.end


RANGE = Part("range/", StoredRange)


class Ranges(KeyedParts[StoredRange]):
    def __init__(self) -> None:
        super().__init__(RANGE)

    def apply(self, given: RangeLabel, admit: Callable[[str], object]) -> list[Label]:
        """The labels and withdrawals that follow. `admit` raises for a class that cannot be had."""
        ranges, earlier = self.items, self.items.get(given.id)
        if earlier and given.given_at < earlier.given_at:
            raise InputError(f"a later label for range {given.id!r} stands")
        if given.label is None and earlier is None:
            raise InputError(f"there is no range {given.id!r} to withdraw")
        span = given.source, given.start, given.end
        same = earlier and span == (earlier.source, earlier.start, earlier.end)
        if earlier and (given.label is None or (same and not _is_wider(given.readings, earlier))):
            span, sample = (earlier.source, earlier.start, earlier.end), earlier.sample
        elif given.readings:
            sample = list(given.readings)
        else:
            raise InputError(given.shortfall or NO_READINGS)
        if given.label is not None:
            admit(given.label)

        times = given.given_at, given.labelled_at or given.given_at
        order = 1 + max((item.order for item in ranges.values()), default=0)
        new = StoredRange(*span, given.label, given.by, given.pinned, *times, order, sample)
        if earlier and sample is earlier.sample:
            new.corrected = earlier.corrected
        if earlier and earlier.label and same:
            new.placed_at, new.order = earlier.place
        return self.replace(given, new)

    def replace(self, given: RangeLabel, new: StoredRange) -> list[Label]:
        """`given` says which range, who changes it and when."""
        ranges = self.items
        changed = [new, ranges.get(given.id, new)]
        before = self._standing(changed, given)
        self.put(given.id, new)
        after = self._standing(changed, given)
        if len(ranges) > KEPT:  # its examples stay, but can only be corrected singly
            self.remove(min(ranges, key=lambda id: ranges[id].order))
        return [
            after.get(id) or replace(before[id], label=None, by=given.by, labelled_at=None)
            for id in before | after
            if before.get(id) != after.get(id)
        ]

    def _standing(self, spans: Sequence[StoredRange], given: RangeLabel) -> dict[str, Label]:
        """The examples of each range that touches `spans`, less those that a later one covers."""
        sources, labels = {span.source for span in spans}, {}
        ranges = {id: r for id, r in self.items.items() if r.source in sources and r.label}
        for id, item in ranges.items():
            if not any(map(item.overlaps, spans)):
                continue
            over = [r for r in ranges.values() if r.overlaps(item) and r.place > item.place]
            for number, (time, features) in enumerate(item.sample):
                if not any(later.start <= time <= later.end for later in over):
                    about = given.model, item.label, given.given_at, features, item.source, time
                    label = Label(f"{id}#{number}", *about, item.by, item.pinned, item.labelled_at)
                    labels[label.id] = label
        return labels


def _is_wider(readings: Sequence[tuple[float, Features]] | None, earlier: StoredRange) -> bool:
    """A correction keeps the earlier sample, unless that lacked part of the range."""
    new, old = ([time for time, _ in sample] for sample in (readings or (), earlier.sample))
    return bool(new) and max(new) - min(new) > max(old) - min(old)
