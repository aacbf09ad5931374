"""A bounded store of examples, oldest first, in which rare classes and pinned examples last."""

from collections.abc import Collection, Sequence

import numpy as np

from siameseduo.learning.adaptive.departures import widened
from siameseduo.learning.method import Example, Floats, Integers, Mask, State, stacked

YOUNG = 3  # a class with fewer examples is barely known
_PER_CLASS = 10  # the memory grows to hold this many of every class


class ExampleMemory:
    """Holds the labelled examples as columns, oldest first.

    When it is full, the largest classes give way, so a rare class is never evicted. Pinned examples
    do not count towards the capacity.

    >>> memory = ExampleMemory(width=1, capacity=32)
    >>> memory.add([Example(str(n), np.zeros(1), int(n > 1), position=n) for n in range(99)])
    >>> np.bincount(memory.labels).tolist()
    [2, 30]
    """

    def __init__(self, width: int, capacity: int) -> None:
        self._capacity = capacity
        self.ids: list[str] = []
        self.sources: list[str] = []
        self.features: Floats = np.empty((0, width))
        self.departures: Floats = np.empty((0, 0))  # no columns until an example has one
        self.labels: Integers = np.empty(0, np.int64)
        self.positions: Integers = np.empty(0, np.int64)
        self.pinned: Mask = np.empty(0, bool)
        self.asked: Mask = np.empty(0, bool)  # so its position is its reading's
        self.typical: Floats = np.empty(0, np.float32)  # low if it was chosen for being odd
        self.active: Mask = np.empty(0, bool)  # in force, as against set aside after drift
        self.confirmed: Mask = np.empty(0, bool)  # in force on evidence, not for want of any

    def __len__(self) -> int:
        return len(self.ids)

    def example(self, row: int) -> Example:
        label, position = int(self.labels[row]), int(self.positions[row])
        return Example(
            self.ids[row],
            self.features[row],
            label,
            self.sources[row],
            position,
            pinned=bool(self.pinned[row]),
        )

    def latest(self, count: int) -> Integers:
        """The rows of at most `count` examples of each class."""
        order = np.argsort(self.labels, kind="stable")
        ends = np.cumsum(np.bincount(self.labels))[self.labels[order]]
        return order[ends - np.arange(len(order)) <= count]

    def new_or_changed(self, examples: Sequence[Example]) -> list[Example]:
        """The last for each id, unless it is held already just as it is."""
        rows = {id_: row for row, id_ in enumerate(self.ids)}
        return [
            example
            for example in {example.id: example for example in examples}.values()
            if (row := rows.get(example.id)) is None
            or (example.label, example.pinned) != (self.labels[row], self.pinned[row])
            or not np.array_equal(example.features, self.features[row], equal_nan=True)
        ]

    def add(self, examples: Sequence[Example]) -> None:
        self.remove({example.id for example in examples})
        self.ids = self.ids + [example.id for example in examples]
        self.sources = self.sources + [example.source for example in examples]
        notes, yes = [example.note or {} for example in examples], [True] * len(examples)
        departures = stacked([note.get("departure") for note in notes], self.departures.shape[1])
        self.departures = np.concatenate(
            [widened(self.departures, departures.shape[1]), departures]
        )
        columns: dict[str, Sequence[object]] = {
            "features": [example.features for example in examples],
            "labels": [example.label for example in examples],
            "positions": [example.position for example in examples],
            "pinned": [example.pinned for example in examples],
            "asked": [example.note is not None for example in examples],
            "typical": [note.get("typical", 1) for note in notes],
            "active": yes,
            "confirmed": yes,
        }
        for name, values in columns.items():
            held = getattr(self, name)
            setattr(self, name, np.concatenate([held, np.array(values, held.dtype)]))
        order = np.argsort(self.positions, kind="stable")
        self._keep(order[self._survivors(order)])

    def remove(self, ids: Collection[str]) -> bool:
        rows = [row for row, id_ in enumerate(self.ids) if id_ not in ids]
        if len(rows) == len(self):
            return False
        self._keep(np.array(rows, np.int64))
        return True

    def _survivors(self, order: Integers) -> Mask:
        """The largest classes give way: first what is set aside, then the oldest."""
        labels, free = self.labels[order], ~self.pinned[order]
        counts, keep = np.bincount(labels[free]), np.ones(len(order), bool)
        room = max(self._capacity, _PER_CLASS * int(np.count_nonzero(counts)))
        if counts.sum() <= room:
            return keep
        levels = np.arange(min(int(counts.max()), room) + 1)
        level = levels[np.minimum(counts, levels[:, None]).sum(axis=1) <= room][-1]
        for label in np.flatnonzero(counts > level):
            rows = np.flatnonzero(free & (labels == label))
            rows = rows[np.argsort(self.active[order[rows]], kind="stable")]
            positions = self.positions[order[rows]]
            if positions[0] == positions[-1]:  # one taught file: no part of it is the oldest
                keep[rows] = False
                keep[rows[np.linspace(len(rows) - 1, 0, level).astype(int)]] = True
            else:
                keep[rows[:-level]] = False
        return keep

    def _keep(self, rows: Integers) -> None:
        listed = rows.tolist()
        for name, held in self.state().items():
            setattr(
                self, name, [held[row] for row in listed] if isinstance(held, list) else held[rows]
            )

    def state(self) -> State:
        return {name: held for name, held in vars(self).items() if not name.startswith("_")}

    def restore(self, state: State) -> None:
        vars(self).update({name: held.copy() for name, held in state.items()})
