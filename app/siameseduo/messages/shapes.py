"""Messages that all have the same fields, read straight into packed numbers.

A dict of floats for each reading would cost more to make, and to read again, than its JSON does.
"""

import struct
from array import array
from collections.abc import Callable, Collection, ItemsView, Iterator, KeysView, Mapping
from functools import lru_cache
from typing import Any

import msgspec
import orjson
from msgspec.structs import astuple

from siameseduo.limits import FEATURES

Load = Callable[[bytes], Any]

OF_OTHER_FORMATS = ("fields", "payload", "metrics", "resourceMetrics")
_LEAST = 6  # features; of fewer, a dict is as quick
_MISSES = 256  # messages of another shape, before that one is tried


class Numbers(msgspec.Struct, gc=False):
    """A reading's features, as a mapping."""

    names: tuple[str, ...]  # one object for all of a shape
    packed: bytes  # float64s

    def as_dict(self) -> dict[str, float]:
        return dict(zip(self.names, array("d", self.packed), strict=True))

    def __len__(self) -> int:
        return len(self.names)

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __getitem__(self, name: str) -> float:
        return self.as_dict()[name]

    def keys(self) -> KeysView[str]:
        return self.as_dict().keys()

    def items(self) -> ItemsView[str, float]:
        return self.as_dict().items()


Mapping.register(Numbers)


class ShapedLoader:
    """As `orjson.loads`, but a message of the usual shape has `Numbers` as its "features".

    >>> load, message = ShapedLoader({"id"}).load, b'{"id":"r","a":1,"b":2,"c":3,"d":4,"e":5,"f":6}'
    >>> list(load(message)), list(load(message)), load(message)["features"]["c"]
    (['id', 'a', 'b', 'c', 'd', 'e', 'f'], ['id', 'features'], 3.0)
    """

    def __init__(self, apart: Collection[str]) -> None:
        """`apart` are the fields that are never features."""
        self._apart, self._misses = apart, 0
        self._shaped: Load | None = None

    def load(self, data: bytes) -> Any:
        if self._shaped:
            try:
                return self._shaped(data)
            except ValueError:
                pass
        message = orjson.loads(data)
        if self._misses % _MISSES == 0 and type(message) is dict:
            self._shaped = self._shape_of(message)
        self._misses += 1
        return message

    def _shape_of(self, message: dict[str, Any]) -> Load | None:
        is_nested = "features" in message
        if not message.keys().isdisjoint(OF_OTHER_FORMATS):
            return None
        head = [n for n in message if (n != "features" if is_nested else n in self._apart)]
        features = message.get("features", {n: v for n, v in message.items() if n not in head})
        if type(features) is not dict or not _LEAST <= len(features) <= FEATURES:
            return None
        if any(type(value) not in (int, float) for value in features.values()):
            return None
        try:
            return _loader(tuple(head), tuple(features), is_nested)
        except ValueError:  # a name that msgspec cannot take
            return None


@lru_cache(16)
def _loader(head: tuple[str, ...], names: tuple[str, ...], is_nested: bool) -> Load:
    about: dict[str, Any] = dict.fromkeys(head, str | int | float | None)
    numbers, pack = dict.fromkeys(names, float), struct.Struct(f"{len(names)}d").pack
    fields = about | ({"features": _object(numbers)} if is_nested else numbers)
    decode, count = msgspec.json.Decoder(_object(fields)).decode, len(head)

    def load(data: bytes) -> dict[str, Any]:
        values = astuple(decode(data))
        message = dict(zip(head, values, strict=False))
        own = astuple(values[count]) if is_nested else values[count:]
        message["features"] = Numbers(names, pack(*own))
        return message

    return load


def _object(types: dict[str, Any]) -> type[msgspec.Struct]:
    """With just these fields."""
    names = {f"f{place}": name for place, name in enumerate(types)}
    fields = list(zip(names, types.values(), strict=True))
    return msgspec.defstruct("Shape", fields, rename=names, forbid_unknown_fields=True, gc=False)
