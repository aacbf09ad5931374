"""Readings in order, with the truth about them."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np

from siameseduo.learning.method import Floats, Integers, Mask
from siameseduo.messages.readings import Features
from siameseduo.setup.history import History

Item = TypeVar("Item")


@dataclass(frozen=True)
class Stream:
    """What the player plays: readings in order, each known by its row, with any true classes."""

    name: str
    names: list[str]  # of the features
    features: Floats
    labels: list[str | None]  # None where the truth is not known
    starters: list[tuple[Floats, str]] = field(default_factory=list)
    drifts: tuple[int, ...] = ()  # how many readings come before each
    ids: list[str] | None = None
    sources: list[str] | None = None
    times: Floats | None = None
    named: bool = True  # False if the features are known by position alone
    # With windows: the starters' features, the readings that end a window and so get a
    # prediction, and those that end a starter.
    starter_names: list[str] | None = None
    window_ends: Mask | None = None
    taught: Mask | None = None

    @classmethod
    def of_history(cls, name: str, history: History) -> Self:
        """Each reading has the class of the work order that holds it."""
        labels = [*(order.label for order in history.orders), None]
        return cls(
            name,
            history.names,
            history.features,
            [labels[holder] for holder in history.holders.tolist()],
            sources=history.sources,
            times=history.times,
            named=history.named,
        )

    def __len__(self) -> int:
        return len(self.features)

    @property
    def classes(self) -> list[str]:
        named = {*self.labels, *(label for _, label in self.starters)}
        return sorted(filter(None, named), key=lambda name: (len(name) * name.isdigit(), name))

    def as_features(self, point: Floats) -> Features:
        values: list[float] = point.tolist()
        return dict(zip(self.names, values, strict=True)) if self.named else values

    def starter_examples(self) -> list[tuple[Features, str]]:
        """The starters, as a model is taught them."""
        own = replace(self, names=self.starter_names or self.names)
        return [(own.as_features(point), label) for point, label in self.starters]

    @cached_property
    def timestamps(self) -> list[float | None]:
        if self.times is None:
            return [None] * len(self)
        return [None if math.isnan(time) else time for time in self.times.tolist()]

    def timed_features(self, rows: Integers) -> Iterator[tuple[float, Features]]:
        assert self.times is not None
        features = map(self.as_features, self.features[rows])
        return zip(self.times[rows].tolist(), features, strict=True)

    def row_at(self, source: str, time: float) -> int | None:
        """The source's latest reading at that time, if it has one."""
        if self.times is None or self.sources is None:
            return None
        # The time may have been through text, which rounds it.
        earlier = map(int, np.flatnonzero(self.times <= time + 1e-5)[::-1])
        return next((row for row in earlier if self.sources[row] == source), None)

    def rows(self, chosen: Integers) -> Self:
        def pick(values: Sequence[Item]) -> list[Item]:
            return [values[row] for row in chosen.tolist()]

        return replace(
            self,
            features=self.features[chosen],
            labels=pick(self.labels),
            ids=self.ids and pick(self.ids),
            sources=self.sources and pick(self.sources),
            times=None if self.times is None else self.times[chosen],
        )

    def head(self, readings: int) -> Self:
        return self.rows(np.arange(min(readings, len(self))))

    def shuffled(self, seed: int) -> Self:
        return self.rows(np.random.default_rng(seed).permutation(len(self)))

    def first_of_each_class(self, count: int) -> Mask:
        seen: Counter[str | None] = Counter()
        chosen = np.zeros(len(self), bool)
        for row, label in enumerate(self.labels):
            seen[label] += 1
            chosen[row] = label is not None and seen[label] <= count
        return chosen

    def examples(self, chosen: Mask) -> list[tuple[Floats, str]]:
        rows = np.flatnonzero(chosen).tolist()
        return [(self.features[row], label) for row in rows if (label := self.labels[row])]

    def with_starters(self, per_class: int) -> Self:
        """Take the first rows of each class out of the stream, to be its starters."""
        chosen = self.first_of_each_class(per_class)
        return replace(self.rows(np.flatnonzero(~chosen)), starters=self.examples(chosen))

    def scaled(self) -> Self:
        """Each feature to [0, 1] by its range over all rows, which no live system could know."""
        # Halved, so that the range between two finite numbers is finite.
        halves: Any = np.vstack([self.features, *(point for point, _ in self.starters)]) / 2
        low = np.fmin.reduce(halves)
        span = np.fmax.reduce(halves) - low
        points = (halves - low) / np.where(span > 0, span, 1)
        starters = zip(points[len(self) :], (label for _, label in self.starters), strict=True)
        return replace(self, features=points[: len(self)], starters=list(starters))
