"""Readings and the examples in force, prepared once for every member of the committee."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from siameseduo.learning.method import Floats, Integers


@dataclass(frozen=True)
class Readings:
    """A batch of readings as columns, in their own units."""

    features: Floats
    sources: Sequence[str]
    positions: Integers
    departures: Floats  # as `stacked` gives them

    def __getitem__(self, rows: slice) -> "Readings":
        return Readings(*(column[rows] for column in vars(self).values()))


@dataclass(frozen=True)
class FeatureViews:
    """Readings in the spaces that members work in."""

    scaled: Floats
    whitened: Floats  # a class has about unit spread in every direction
    telling: Floats  # the same, with directions that do not tell classes apart shrunk
    departures: Floats  # in scales; NaN if not known, and no columns if none are used

    def __getitem__(self, rows: Integers) -> "FeatureViews":
        return FeatureViews(*(view[rows] for view in vars(self).values()))


@dataclass(frozen=True)
class TrainingSet:
    """Examples sorted by class, then oldest first. Labels count from 0 with no gaps."""

    view: FeatureViews
    labels: Integers
    trust: Floats  # less for a pseudo-label
    typical: Floats  # how fairly an example stands for its class
    freshness: Floats
    unlabelled: FeatureViews  # recent readings, none of them novel

    @cached_property
    def bounds(self) -> Integers:
        """Class c is rows bounds[c] to bounds[c + 1]."""
        return np.searchsorted(self.labels, np.arange(self.labels[-1] + 2))

    @property
    def classes(self) -> int:
        return len(self.bounds) - 1

    @cached_property
    def weights(self) -> Floats:
        return np.asarray(self.trust * (0.1 + self.freshness))

    def shares(self, weights: Floats) -> Floats:
        """One row a class: its examples' weights, and 0 for the others."""
        return np.asarray((self.labels == np.arange(self.classes)[:, None]) * weights, np.float32)

    def spread_over(self, count: int, times: int, rng: np.random.Generator) -> Integers:
        """`times` rows of about `count` draws, as many of each class, evenly spaced within it."""
        each = -(-count // self.classes)
        shares = (np.arange(each) + rng.random((times, self.classes, 1))) / each
        classes = np.tile(np.repeat(np.arange(self.classes), each), (times, 1))
        return self.draw(classes, shares.reshape(times, -1))

    def draw(self, classes: Integers, dice: Floats) -> Integers:
        """An example of each of `classes`, favouring the trusted and the fresh."""
        ends = np.cumsum(self.weights, dtype=np.float64)
        edges = np.concatenate([[0], ends])[self.bounds]
        spots = edges[classes] + dice * np.diff(edges)[classes]
        rows = np.searchsorted(ends, spots, side="right")
        return np.asarray(np.minimum(rows, self.bounds[classes + 1] - 1))
