"""How far each of a source's signals is from what was expected, in numbers that suit any machine.

Reviewed events are stored with these, so the numbers' places and meanings are fixed.
"""

from collections.abc import Callable, Sequence
from itertools import chain, count
from typing import Self

import numpy as np
from msgspec import Struct

from siameseduo.learning.method import Floats
from siameseduo.limits import EVENT_SIGNALS

# For each signal: the check's evidence against it, signed. Then, averaged over the last readings
# and in units of its own noise: its distance from what was expected, the size of that distance
# whatever its sign, and the size of its moves. A calm signal has about 0, 0, 1 and 1.
EVIDENCE, LEVEL, SIZE, MOTION = range(4)
_CALM = np.array([0.0, 1.0, 1.3, 1.5])  # up to here, each is only noise
_FARTHEST = 1000.0


class Deviations(Struct, frozen=True, array_like=True):
    """One source at one moment, by the signals that were furthest out. Any other counts as calm.

    >>> each = np.array([[-2, -9, 9, 1], [0, 0.3, 0.8, 1]])
    >>> found = Deviations.of(["flow", "temp"], each, score=3)
    >>> found.names, found.each.tolist()
    (('flow',), [[-2.0, -9.0, 9.0, 1.0]])
    """

    names: tuple[str, ...] = ()
    values: bytes = b""  # float16s
    score: float = 0.0  # of the anomaly
    seconds: float = 0.0  # that it had lasted
    time: float = 0.0  # of the reading, if that is known

    @classmethod
    def of(cls, names: Sequence[str], each: Floats, **about: float) -> Self:
        each = np.nan_to_num(each).clip(-_FARTHEST, _FARTHEST)
        weights = beyond_noise(each).sum(axis=1)
        kept = np.sort(np.argsort(-weights, kind="stable")[:EVENT_SIGNALS])
        kept = kept[weights[kept] > 0]
        packed = each[kept].astype("<f2").tobytes()
        return cls(tuple(names[place] for place in kept.tolist()), packed, **about)

    @property
    def each(self) -> Floats:
        """A row for each of its signals."""
        return np.frombuffer(self.values, "<f2").astype(np.float32).reshape(-1, len(_CALM))


def beyond_noise(each: Floats) -> Floats:
    """The size of each number, less what noise explains, and squashed."""
    return np.asarray(np.arcsinh(np.maximum(np.abs(each) - _CALM, 0)))


class DeviationIndex:
    """Many sources' deviations, to compare a new one with. Signals pair up by their names.

    `view` turns the signals' numbers into those that are compared, and gives 0 for a calm signal.
    """

    def __init__(self, rows: Sequence[Deviations], view: Callable[[Floats], Floats]) -> None:
        self._view = view
        self._rows = np.repeat(np.arange(len(rows)), [len(row.names) for row in rows])
        names = list(chain.from_iterable(row.names for row in rows))
        self._columns = dict(zip(dict.fromkeys(names), count()))
        self._signals = np.fromiter(map(self._columns.__getitem__, names), int, len(names))
        self._values = view(Deviations((), b"".join(row.values for row in rows)).each)
        self._count = len(rows)
        self.lengths = np.sqrt(self._summed(np.square(self._values).sum(axis=1)))

    def cosines(self, new: Deviations) -> Floats:
        """By row. It is 0 where either has only calm signals."""
        own = self._view(new.each)
        placed = np.zeros((len(self._columns) + 1, own.shape[1]))
        placed[[self._columns.get(name, -1) for name in new.names]] = own
        products = self._summed((self._values * placed[self._signals]).sum(axis=1))
        return np.asarray(products / (self.lengths * np.linalg.norm(own) + 1e-9))

    def _summed(self, by_signal: Floats) -> Floats:
        return np.bincount(self._rows, by_signal, self._count).astype(float)
