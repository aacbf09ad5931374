"""How far each of a source's signals is from what was expected, in numbers that suit any machine.

Reviewed events are stored with these, so the numbers' places and meanings are fixed.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from msgspec import Struct

from siameseduo.learning.jit import kernel
from siameseduo.learning.method import Floats, Integers
from siameseduo.limits import EVENT_SIGNALS

# For each signal: the check's evidence against it, signed. Then, averaged over the last readings
# and in units of its own noise: its distance from what was expected, the size of that distance
# whatever its sign, and the size of its moves. A calm signal has about 0, 0, 1 and 1.
EVIDENCE, LEVEL, SIZE, MOTION = range(4)
_CALM = np.array([0.0, 1.0, 1.3, 1.5])  # up to here, each is only noise
_FARTHEST = 1000.0

# Turns the signals' numbers into those that are compared, and gives 0 for a calm signal.
View = Callable[[Floats], Floats]


class Vector(NamedTuple):
    """One source's deviations, as some view sees them."""

    keys: Integers  # the hashes of its signals' names
    values: Floats  # a row for each
    length: float


class Deviations(Struct, frozen=True, array_like=True, dict=True):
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

    def vector(self, view: View) -> Vector:
        """It is remembered, since an event is compared again at every review."""
        if view not in self._vectors:
            values = np.ascontiguousarray(view(self.each), np.float32)
            keys = np.fromiter(map(hash, self.names), np.int64, len(self.names))
            self._vectors[view] = Vector(keys, values, float(np.linalg.norm(values)))
        return self._vectors[view]

    @cached_property
    def _vectors(self) -> dict[View, Vector]:
        return {}


def beyond_noise(each: Floats) -> Floats:
    """The size of each number, less what noise explains, and squashed."""
    return np.asarray(np.arcsinh(np.maximum(np.abs(each) - _CALM, 0)))


class DeviationIndex:
    """Many sources' deviations, to compare a new one with. Signals pair up by their names."""

    def __init__(self, rows: Sequence[Deviations], view: View) -> None:
        vectors = [row.vector(view) for row in (Deviations(), *rows)]
        keys, values, lengths = zip(*vectors, strict=True)
        self._view, self.lengths = view, np.array(lengths[1:])
        self._keys, self._values = np.concatenate(keys), np.concatenate(values)
        self._edges = np.fromiter(map(len, keys), np.int64).cumsum()

    def cosines(self, new: Deviations) -> Floats:
        """By row. It is 0 where either has only calm signals."""
        keys, values, length = new.vector(self._view)
        products = _products(self._edges, self._keys, self._values, keys, values)
        return np.asarray(products / (self.lengths * length + 1e-9))


@kernel
def _products(
    edges: Integers, keys: Integers, values: Floats, own_keys: Integers, own: Floats
) -> Floats:
    """Each row's with `own`, whose signals are found in a hash table."""
    mask = 255
    while mask < 8 * len(own_keys):
        mask = 2 * mask + 1
    table = np.full(mask + 1, -1)
    for signal, key in enumerate(own_keys):
        slot = key & mask
        while table[slot] >= 0:
            slot = (slot + 1) & mask
        table[slot] = signal
    products = np.zeros(len(edges) - 1)
    for row in range(len(products)):
        for at in range(edges[row], edges[row + 1]):
            slot = keys[at] & mask
            while table[slot] >= 0 and own_keys[table[slot]] != keys[at]:
                slot = (slot + 1) & mask
            for column in range(own.shape[1] if table[slot] >= 0 else 0):
                products[row] += values[at, column] * own[table[slot], column]
    return products
