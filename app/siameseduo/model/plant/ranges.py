"""Labels for a time range, and the examples that stand because of them.

Where ranges of one source overlap, the one given last holds the overlap. An earlier range's
examples there are withdrawn, and come back if the later range is.
"""

from collections.abc import Callable

from siameseduo.errors import InputError
from siameseduo.learning.method import State
from siameseduo.messages.labels import Label, RangeLabel
from siameseduo.model.shelf import Shelf

RANGE = "range/"
KEPT = 10_000


class Ranges:
    def __init__(self) -> None:
        self.shelf = Shelf(RANGE)

    def apply(self, given: RangeLabel, admit: Callable[[str], object]) -> list[Label]:
        """The labels and withdrawals that follow. `admit` raises for a class that cannot be had."""
        earlier = self.shelf.items.get(given.id)
        if earlier and given.given_at < earlier["given_at"]:
            raise InputError(f"a later label for range {given.id!r} stands")
        if given.label is None and earlier is None:
            raise InputError(f"there is no range {given.id!r} to withdraw")
        span = {"source": given.source, "from": given.start, "to": given.end}
        if earlier and (given.label is None or span.items() <= earlier.items()):
            span, sample = {key: earlier[key] for key in span}, earlier["sample"]
        elif given.readings:
            sample = list(given.readings)
        else:
            raise InputError(given.shortfall or "the range has no readings")
        if given.label is not None:
            admit(given.label)

        sources = {span["source"], *([earlier["source"]] if earlier else [])}
        before = self._standing(sources, given)
        facts = {"label": given.label, "given_at": given.given_at, "by": given.by}
        order = 1 + max((item["order"] for item in self.shelf.items.values()), default=0)
        item = span | facts | {"pinned": given.pinned, "sample": sample, "order": order}
        self.shelf.put(given.id, item)
        after = self._standing(sources, given)
        if len(self.shelf.items) > KEPT:  # its examples stay, but can only be corrected singly
            self.shelf.remove(min(self.shelf.items, key=lambda id: self.shelf.items[id]["order"]))
        return [
            after.get(id) or _withdrawn(before[id])
            for id in before | after
            if before.get(id) != after.get(id)
        ]

    def _standing(self, sources: set[object], given: RangeLabel) -> dict[str, Label]:
        ranges = [(id, r) for id, r in self.shelf.items.items() if r["source"] in sources]
        ranges.sort(key=lambda pair: (pair[1]["given_at"], pair[1]["order"]), reverse=True)
        later: list[State] = []
        labels = {}
        for id, item in ranges:
            if item["label"] is None:
                continue
            start, end = item["from"], item["to"]
            over = [
                r
                for r in later
                if r["source"] == item["source"] and r["from"] <= end and start <= r["to"]
            ]
            for number, (time, features) in enumerate(item["sample"]):
                if not any(other["from"] <= time <= other["to"] for other in over):
                    about = features, item["source"], time, item["by"], item["pinned"]
                    label = Label(
                        f"{id}#{number}", given.model, item["label"], given.given_at, *about
                    )
                    labels[label.id] = label
            later.append(item)
        return labels


def _withdrawn(label: Label) -> Label:
    return Label(
        label.id, label.model, None, label.given_at, label.features, label.source, label.time
    )
