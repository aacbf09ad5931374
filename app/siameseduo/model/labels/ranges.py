"""Labels for a time range, and the examples that stand because of them.

Where ranges of one source overlap, the one given last holds the overlap. An earlier range's
examples there are withdrawn, and come back if the later range is.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from siameseduo.errors import InputError
from siameseduo.learning.method import State
from siameseduo.messages.labels import Label, RangeLabel
from siameseduo.messages.readings import Features
from siameseduo.storage.parts import KeyedParts

RANGE = "range/"
KEPT = 10_000
NO_READINGS = "the range has too few usable readings to give an example"


class Ranges:
    def __init__(self) -> None:
        self.shelf = KeyedParts(RANGE)

    def apply(self, given: RangeLabel, admit: Callable[[str], object]) -> list[Label]:
        """The labels and withdrawals that follow. `admit` raises for a class that cannot be had."""
        ranges = self.shelf.items
        earlier = ranges.get(given.id)
        if earlier and given.given_at < earlier["given_at"]:
            raise InputError(f"a later label for range {given.id!r} stands")
        if given.label is None and earlier is None:
            raise InputError(f"there is no range {given.id!r} to withdraw")
        span: State = {"source": given.source, "from": given.start, "to": given.end}
        same = earlier and span.items() <= earlier.items()
        if earlier and (given.label is None or (same and not _is_wider(given.readings, earlier))):
            span, sample = {key: earlier[key] for key in span}, earlier["sample"]
        elif given.readings:
            sample = list(given.readings)
        else:
            raise InputError(given.shortfall or NO_READINGS)
        if given.label is not None:
            admit(given.label)

        changed = [span, earlier or span]
        before = self._standing(changed, given)
        self.shelf.put(
            given.id,
            span
            | {
                "label": given.label,
                "by": given.by,
                "pinned": given.pinned,
                "given_at": given.given_at,
                "labelled_at": given.labelled_at or given.given_at,
                "order": 1 + max((item["order"] for item in ranges.values()), default=0),
                "sample": sample,
            },
        )
        after = self._standing(changed, given)
        if len(ranges) > KEPT:  # its examples stay, but can only be corrected singly
            self.shelf.remove(min(ranges, key=lambda id: ranges[id]["order"]))
        return [
            after.get(id) or replace(before[id], label=None, by=given.by, labelled_at=None)
            for id in before | after
            if before.get(id) != after.get(id)
        ]

    def _standing(self, spans: Sequence[State], given: RangeLabel) -> dict[str, Label]:
        """The examples of each range that touches `spans`, less those that a later one covers."""
        sources = {span["source"] for span in spans}
        ranges = {
            id: item
            for id, item in self.shelf.items.items()
            if item["source"] in sources and item["label"] is not None
        }
        labels = {}
        for id, item in ranges.items():
            if not any(_overlap(item, span) for span in spans):
                continue
            over = [r for r in ranges.values() if _overlap(item, r) and _turn(r) > _turn(item)]
            notes = item["by"], item["pinned"], item["labelled_at"]
            for number, (time, features) in enumerate(item["sample"]):
                if not any(later["from"] <= time <= later["to"] for later in over):
                    about = item["label"], given.given_at, features, item["source"], time
                    label = Label(f"{id}#{number}", given.model, *about, *notes)
                    labels[label.id] = label
        return labels


def _is_wider(readings: Sequence[tuple[float, Features]] | None, earlier: State) -> bool:
    """A correction keeps the earlier sample, unless that lacked part of the range."""
    new, old = ([time for time, _ in sample] for sample in (readings or (), earlier["sample"]))
    return bool(new) and max(new) - min(new) > max(old) - min(old)


def _overlap(one: State, other: State) -> bool:
    apart = one["to"] < other["from"] or other["to"] < one["from"]
    return one["source"] == other["source"] and not apart


def _turn(item: State) -> tuple[float, int]:
    return item["given_at"], item["order"]
