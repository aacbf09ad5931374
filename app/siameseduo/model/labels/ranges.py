"""Labels for a time range, and the examples that stand because of them.

Where ranges of one source overlap, the one given last holds the overlap. An earlier range's
examples there are withdrawn, and come back if the later range is. A range that is corrected keeps
its place in that order.
"""

from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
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
        self._by_order: list[tuple[int, str]] = []
        self._by_start: list[tuple[str, float, str]] = []  # each source's in turn
        self._longest: dict[str, float] = defaultdict(float)  # by source
        self.latest = 0.0  # when the last was given

    def put(self, name: str, item: StoredRange) -> None:
        self._unindex(name)
        super().put(name, item)
        self._index(name, item)

    def remove(self, name: str) -> None:
        self._unindex(name)
        super().remove(name)

    def restore(self, parts: Mapping[str, object]) -> None:
        super().restore(parts)
        self._by_order, self._by_start = [], []
        for id, item in self.items.items():
            self._index(id, item)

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
            sample = [point for point in given.readings if point[1] != {}]
        else:
            raise InputError(given.shortfall or NO_READINGS)
        if given.label is not None and sample:
            admit(given.label)

        times = given.given_at, given.labelled_at or given.given_at
        order = 1 + (self._by_order[-1][0] if ranges else 0)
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
            self.remove(self._by_order[0][1])
        return [
            after.get(id) or replace(before[id], label=None, by=given.by, labelled_at=None)
            for id in before | after
            if before.get(id) != after.get(id)
        ]

    def class_of(self, example: str, otherwise: str | None) -> str | None:
        """The class that its range gives an example. None if a later range covers it."""
        id, _, number = example.rpartition("#")
        item = self.items.get(id)
        if not (item and number.isdecimal() and int(number) < len(item.sample)):
            return otherwise
        time, later = item.sample[int(number)][0], self._later_than(item)
        return None if any(each.start <= time <= each.end for each in later) else item.label

    def _later_than(self, item: StoredRange) -> list[StoredRange]:
        return [other for _, other in self._touching(item) if other.place > item.place]

    def _standing(self, spans: Sequence[StoredRange], given: RangeLabel) -> dict[str, Label]:
        """The examples of each range that touches `spans`, less those that a later one covers."""
        touched, labels = {id: r for span in spans for id, r in self._touching(span)}, {}
        for id, item in sorted(touched.items(), key=lambda pair: pair[1].order):
            over = self._later_than(item)
            for number, (time, features) in enumerate(item.sample):
                if not any(later.start <= time <= later.end for later in over):
                    about = given.model, item.label, given.given_at, features, item.source, time
                    label = Label(f"{id}#{number}", *about, item.by, item.pinned, item.labelled_at)
                    labels[label.id] = label
        return labels

    def _touching(self, span: StoredRange) -> list[tuple[str, StoredRange]]:
        """Those that are not withdrawn."""
        source, starts = span.source, self._by_start
        first = bisect_left(starts, (source, span.start - self._longest[source] - 1))
        near = starts[first : bisect_left(starts, (source, span.end + 1))]
        found = ((id, self.items[id]) for *_, id in near)
        return [(id, item) for id, item in found if item.label and item.overlaps(span)]

    def _index(self, id: str, item: StoredRange) -> None:
        insort(self._by_order, (item.order, id))
        insort(self._by_start, (item.source, item.start, id))
        self._longest[item.source] = max(self._longest[item.source], item.end - item.start)
        self.latest = max(self.latest, item.given_at)

    def _unindex(self, id: str) -> None:
        if item := self.items.get(id):
            del self._by_order[bisect_left(self._by_order, (item.order, id))]
            del self._by_start[bisect_left(self._by_start, (item.source, item.start, id))]


def _is_wider(readings: Sequence[tuple[float, Features]] | None, earlier: StoredRange) -> bool:
    """A correction keeps the earlier sample, unless that lacked part of the range."""
    new, old = ([time for time, _ in sample] for sample in (readings or (), earlier.sample))
    return bool(new) and max(new) - min(new) > max(old, default=0) - min(old, default=0)
