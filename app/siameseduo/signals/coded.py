"""A column of a batch that has few distinct values, such as its readings' sources."""

from collections.abc import Callable, Iterable, Iterator
from itertools import count
from typing import Generic, Self, TypeVar

import numpy as np

from siameseduo.learning.jit import kernel
from siameseduo.learning.method import Integers, Mask

Value = TypeVar("Value", covariant=True)
Other = TypeVar("Other")


class Coded(Generic[Value]):
    """Holds each value once, and for each row only its code. So work on a value is done once.

    >>> sources = Coded.of(["pump", "fan", "pump", "valve"])
    >>> sources.distinct, sources.codes.tolist(), sources.firsts().tolist()
    (['pump', 'fan', 'valve'], [0, 1, 0, 2], [0, 1, 3])
    >>> some = sources.take(np.array([3, 0, 2])).map(str.upper)
    >>> some.distinct, list(some)
    (['VALVE', 'PUMP'], ['VALVE', 'PUMP', 'PUMP'])
    """

    def __init__(self, distinct: list[Value], codes: Integers) -> None:
        """Each value has a row, and they are in the order of their first rows."""
        self.distinct, self.codes = distinct, codes

    @classmethod
    def of(cls, column: Iterable[Value]) -> Self:
        firsts: dict[Value, int] = {}
        rows = np.fromiter(map(firsts.setdefault, column, count()), np.int64)
        return cls(list(firsts), _renumbered(rows, len(rows))[0])

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, row: int) -> Value:
        return self.distinct[self.codes.item(row)]

    def __iter__(self) -> Iterator[Value]:
        return map(self.distinct.__getitem__, self.codes.tolist())

    def firsts(self) -> Integers:
        """Each value's first row."""
        return _renumbered(self.codes, len(self.distinct))[1]

    def map(self, function: Callable[[Value], Other]) -> "Coded[Other]":
        return Coded(list(map(function, self.distinct)), self.codes)

    def mask(self, test: Callable[[Value], object]) -> Mask:
        """For each row, whether its value passes."""
        passes = np.fromiter(map(bool, map(test, self.distinct)), bool, len(self.distinct))
        return passes[self.codes]

    def take(self, rows: Integers) -> Self:
        taken = self.codes[rows]
        codes, firsts = _renumbered(taken, len(self.distinct))
        return type(self)([self.distinct[code] for code in taken[firsts].tolist()], codes)


@kernel
def _renumbered(numbers: Integers, bound: int) -> tuple[Integers, Integers]:
    """Codes from 0 up in the order of first appearance, and the first row of each."""
    known, used = np.full(bound, -1), 0
    codes, firsts = np.empty_like(numbers), np.empty_like(numbers)
    for row, number in enumerate(numbers):
        if known[number] < 0:
            known[number], firsts[used] = used, row
            used += 1
        codes[row] = known[number]
    return codes, firsts[:used]
