"""A source's daily summary: all that crosses to the model's owner, to compare it with its peers."""

import zlib
from functools import lru_cache
from typing import Any, Self

import msgspec
import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from siameseduo.storage.parts import Part

DAYS = 3  # that a level is from
# For each signal: its level in working hours, the last day's offset from its reference (NaN for
# either if it has none), and its kind and roles as in signals/kinds.py.
ENTRY = np.dtype([("level", "<f4"), ("offset", "<f4"), ("kind", "u1"), ("roles", "u1")])


class Summary(Struct, array_like=True, gc=False):
    """One source's signals at the end of a day, in ten bytes each, and their names compressed.

    >>> summary = Summary.of(0, ("flow", "temp"), np.array([(118, 0, 1, 0), (71, 2, 1, 0)], ENTRY))
    >>> float(summary.entries["offset"][summary.places["temp"]])
    2.0
    """

    time: float
    packed_names: bytes
    packed_entries: bytes

    @classmethod
    def of(cls, time: float, names: tuple[str, ...], entries: NDArray[Any]) -> Self:
        return cls(time, _packed(names), entries.tobytes())

    @property
    def places(self) -> dict[str, int]:
        """Each signal's place among the entries."""
        return _places(self.packed_names)

    @property
    def entries(self) -> NDArray[Any]:
        return np.frombuffer(self.packed_entries, ENTRY)


SUMMARY = Part("summary/", Summary)


@lru_cache(maxsize=64)
def _packed(names: tuple[str, ...]) -> bytes:
    return zlib.compress(msgspec.msgpack.encode(names))


@lru_cache(maxsize=256)
def _places(packed: bytes) -> dict[str, int]:
    names = msgspec.msgpack.decode(zlib.decompress(packed))
    return {name: place for place, name in enumerate(names) if name}
