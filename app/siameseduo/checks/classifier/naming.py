"""The classifier of a monitor: it names an anomaly from the checks' deviations, or leaves it be."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from siameseduo.checks.deviations import (
    LEVEL,
    MOTION,
    SIZE,
    DeviationIndex,
    Deviations,
    beyond_noise,
)
from siameseduo.learning.method import Floats

SURE = 2 / 3  # the confidence at which a name is given
UNKNOWN = 0.18  # the distance at which "none of these" stands, as a class of its own
BLUR = 0.01  # a distance below which nearer is no better
SHARPNESS = 4  # the power of its distance by which a class's weight falls
UNLIKE_SIZE = 0.02  # times the squared logarithm of their ratio, where one is further out
FAINTEST = 2.5  # the length of one signal at four units, or two at three; less may be chance
_WEIGHTS = np.array([1, 1, 0.5, 0.5])  # of up, down, size and motion
_SAID = 3  # signals, in a reason


class Example(NamedTuple):
    """What a person said that an event was, with its deviations from its start to its end."""

    id: str
    name: str | None  # None for normal
    rows: Sequence[Deviations]


class Guess(NamedTuple):
    name: str
    confidence: float
    example: str  # the id of the nearest with that name
    row: Deviations  # and its nearest moment


class Namer:
    """Gives each class a weight by its nearest example, and "none of these" a fixed one.

    The distance is by which signals moved and which way, and only a little by how far, so a fault
    is known on a machine of another size. A name is sure only if it is near, and clearly nearer
    than any other name and than normal. One example of a fault is enough, and nothing is fitted, so
    one that is taken back leaves no trace. `calm` gives the normal examples that nobody labelled.

    >>> def moved(**levels):
    ...     each = [[0, level, abs(level), 1] for level in levels.values()]
    ...     return Deviations.of(list(levels), np.array(each))
    >>> namer = Namer([Example("e1", "cavitation", [moved(flow=-9, vibration=12)])])
    >>> namer.name(moved(flow=-20, vibration=16, temp=1)).name
    'cavitation'
    >>> namer.name(moved(vibration=12)) is None
    True
    """

    def __init__(
        self, examples: Sequence[Example], calm: Callable[[], Sequence[Deviations]] = tuple
    ) -> None:
        self._calm = calm
        self._calm_index: tuple[Sequence[Deviations], DeviationIndex]
        self._calm_index = (), DeviationIndex((), features)
        self._rows = [
            (example, row) for example in examples for row in example.rows if _stands_out(row)
        ]
        self._index = DeviationIndex([row for _, row in self._rows], features)
        names = np.array([example.name for example, _ in self._rows], object)
        self._classes = {name: np.flatnonzero(names == name) for name in dict.fromkeys(names)}
        self._is_named = np.array([name is not None for name in names], bool)

    def guesses(self, new: Deviations, but: str = "") -> list[Guess]:
        """Every name, the likeliest first. The example `but` is the event itself."""
        if not (self._is_named.any() and _stands_out(new)):
            return []
        distances = self._distances(self._index, new)
        distances[self._ids == but] = np.inf
        # Of two examples that are as near, the later word stands.
        nearest = {
            n: rows[::-1][distances[rows[::-1]].argmin()] for n, rows in self._classes.items()
        }
        weights = {name: _weight(distances[row]) for name, row in nearest.items()}
        total = _weight(UNKNOWN) + sum(weights.values())
        if max(weights.values()) >= SURE * total:
            total += _weight(self._distance_to_calm(new))
        guesses = [
            Guess(name, weights[name] / total, self._rows[row][0].id, self._rows[row][1])
            for name, row in nearest.items()
            if name is not None and weights[name]
        ]
        return sorted(guesses, key=lambda guess: -guess.confidence)

    def name(self, new: Deviations, but: str = "") -> Guess | None:
        """The likeliest, if it is sure enough."""
        return next((each for each in self.guesses(new, but)[:1] if each.confidence >= SURE), None)

    @cached_property
    def _ids(self) -> np.ndarray[tuple[int], np.dtype[np.str_]]:
        return np.array([example.id for example, _ in self._rows])

    def _distance_to_calm(self, new: Deviations) -> float:
        """Calm that is itself like a named fault is left out, so it never outvotes a person."""
        if (rows := self._calm()) is not self._calm_index[0]:
            self._calm_index = rows, DeviationIndex(rows, features)
        distances = self._distances(self._calm_index[1], new)
        for at in np.argsort(distances).tolist():
            is_far = distances[at] > 2 * UNKNOWN
            if is_far or self._distances(self._index, rows[at])[self._is_named].min() > UNKNOWN:
                return float(distances[at])
        return np.inf

    @staticmethod
    def _distances(index: DeviationIndex, new: Deviations) -> Floats:
        ratios = (index.lengths + 1e-9) / (new.vector(features).length + 1e-9)
        return np.asarray(np.maximum(1 - index.cosines(new), 0) + UNLIKE_SIZE * np.log(ratios) ** 2)


def features(each: Floats) -> Floats:
    """For each signal: how far up it is, how far down, how far out, and how restless."""
    beyond, is_up = beyond_noise(each), each[:, LEVEL] > 0
    level = beyond[:, LEVEL]
    columns = level * is_up, level * ~is_up, beyond[:, SIZE], beyond[:, MOTION]
    return np.asarray(np.column_stack(columns) * _WEIGHTS)


def likeness(one: Sequence[Deviations], other: Sequence[Deviations]) -> float:
    """From 0 to 1: of the one event as it last was, and the other at its most alike."""
    return float(DeviationIndex(other, features).cosines(one[-1]).max(initial=0))


def shared_symptoms(new: Deviations, example: Deviations) -> str:
    """In words, the signals that most make the two alike.

    >>> both = Deviations.of(["flow", "amps"], np.array([[0, -9, 9, 1], [0, 0, 5, 8]]))
    >>> shared_symptoms(both, both)
    'flow is down and amps is unsteady'
    """
    theirs = dict(zip(example.names, example.vector(features).values, strict=True))
    shares = {
        name: own * theirs[name]
        for name, own in zip(new.names, new.vector(features).values, strict=True)
        if name in theirs
    }
    first = sorted(shares, key=lambda name: -shares[name].sum())[:_SAID]
    words = "up", "down", "unsteady", "unsteady"
    *others, last = (
        f"{name} is {words[shares[name].argmax()]}"
        for name in first
        if shares[name].sum() >= shares[first[0]].sum() / 10
    )
    return " and ".join(filter(None, [", ".join(others), last]))


def _stands_out(row: Deviations) -> bool:
    """Whether it stands so far out of the noise that its direction means something."""
    return row.vector(_beyond_noise).length >= FAINTEST


def _beyond_noise(each: Floats) -> Floats:
    return beyond_noise(each)[:, [LEVEL, SIZE, MOTION]]


def _weight(distance: float) -> float:
    return float((distance + BLUR) ** -SHARPNESS)
