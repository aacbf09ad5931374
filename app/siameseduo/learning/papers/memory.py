"""The papers' memory: one first-in-first-out queue for each class."""

from collections import deque
from collections.abc import Collection

import numpy as np

from siameseduo.learning.method import Example, Floats, Integers, State


class ClassQueues:
    """Holds the latest `length` examples of each class."""

    def __init__(self, length: int, width: int) -> None:
        self._length, self._width = length, width
        self._queues: list[deque[Example]] = []

    def add(self, example: Example) -> None:
        self.remove([example.id])
        while len(self._queues) <= example.label:
            self._queues.append(deque(maxlen=self._length))
        self._queues[example.label].append(example)

    def remove(self, ids: Collection[str]) -> None:
        self._queues = [
            deque((example for example in queue if example.id not in ids), self._length)
            for queue in self._queues
        ]

    def is_full(self, classes: int) -> bool:
        """Whether the first `classes` queues are."""
        return sum(len(queue) == self._length for queue in self._queues[:classes]) == classes

    def examples(self) -> list[Example]:
        """Class by class, oldest first."""
        return [example for queue in self._queues for example in queue]

    def points(self) -> Floats:
        return np.array([example.features for example in self.examples()]).reshape(-1, self._width)

    def labels(self) -> Integers:
        return np.array([example.label for example in self.examples()], np.int64)

    def state(self) -> State:
        ids = [example.id for example in self.examples()]
        return {"ids": ids, "points": self.points(), "labels": self.labels()}

    def restore(self, state: State) -> None:
        labels = state["labels"].tolist()
        for id, features, label in zip(state["ids"], state["points"], labels, strict=True):
            self.add(Example(id, features, label))
