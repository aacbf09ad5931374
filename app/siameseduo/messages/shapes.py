"""Messages that all have the same fields, read straight into packed numbers.

A dict of floats for each reading would cost more to make, and to read again, than its JSON does.
"""

import struct
from array import array
from collections.abc import ItemsView, Iterator, KeysView, Mapping, Sequence
from functools import lru_cache
from itertools import compress, repeat, starmap
from operator import itemgetter
from typing import Annotated, Any

import msgspec
import orjson
from msgspec.structs import astuple

from siameseduo.limits import FEATURES, MESSAGE_BYTES, NAME_LENGTH
from siameseduo.messages.records import Reading, Record, Shortcut, origin
from siameseduo.messages.selectors import is_path
from siameseduo.messages.topic_reader import TopicReader
from siameseduo.names import DEFAULT_MODEL
from siameseduo.settings.input import Layout
from siameseduo.times import usual_time

_Fields = dict[str, tuple[str, Any]]  # for each attribute, its name in the message and its type

_LEAST = 2  # features; single values are gathered into rows, for which a dict is quicker
_AT_ONCE = 128  # messages, whose numbers then stay in the CPU's cache
_Name = Annotated[str, msgspec.Meta(max_length=NAME_LENGTH)]
_Serial = Annotated[int, msgspec.Meta(ge=-(2**63), le=2**63 - 1)]
_TYPES = {"id": _Name | _Serial, "model": _Name, "source": _Name, "time": str | _Serial | float}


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


class ShapedReader:
    """Reads the messages of the usual shape, many at a time. Any other gives None.

    >>> plain = TopicReader(Layout(), None)
    >>> reader = ShapedReader(plain, lambda record: plain.read(record)[0][0])
    >>> values = b'{"id":"r","flow":1,"heat":2.5}', b'{"id":"s","flow":"off","heat":2}'
    >>> usual, other = reader.read([Record("plant", 0, 0, 0, b"pump", each) for each in values])
    >>> type(usual.features).__name__, dict(usual.features), other
    ('Numbers', {'flow': 1.0, 'heat': 2.5}, None)
    """

    def __init__(self, reader: TopicReader, shortcut: Shortcut) -> None:
        """`shortcut` reads the message from which a shape is taken."""
        self._reader, self._shortcut = reader, shortcut
        self._shape: _Shape | None = None
        self._credit = -1  # the shape's hits less its misses, of late

    def read(self, records: Sequence[Record]) -> list[Reading | None]:
        readings: list[Reading | None] = []
        for start in range(0, len(records), _AT_ONCE):
            some = records[start : start + _AT_ONCE]
            if self._credit < 0:
                self._shape, self._credit = self._shape_of(some[0]), _AT_ONCE
            own = self._shape.read(some) if self._shape else [None] * len(some)
            self._credit = min(self._credit + 2 * sum(map(bool, own)) - len(own), _AT_ONCE)
            readings += own
        return readings

    def _shape_of(self, record: Record) -> "_Shape | None":
        features = reading.features if (reading := self._shortcut(record)) else None
        if type(features) is not dict or not _LEAST <= len(features) <= FEATURES:
            return None
        if any(type(value) not in (int, float) for value in features.values()):
            return None
        return _shape(self._reader, tuple(orjson.loads(record.value or b"")), tuple(features))


def fields_taken(layout: Layout) -> dict[str, str]:
    """For each part that says where or when, the field that holds it, if any may."""
    usual = {"id": "id", "model": "model", "source": "source", "time": "timestamp"}
    fields = {part: str(getattr(layout, part) or name) for part, name in usual.items()}
    return {part: name for part, name in fields.items() if is_path(name)}


class _Shape:
    """Messages with just these fields. `names` are their features."""

    def __init__(
        self, reader: TopicReader, fields: tuple[str, ...], names: tuple[str, ...]
    ) -> None:
        self._reader, self._names, self._is_nested = reader, names, "features" in fields
        self._decode = msgspec.json.Decoder(_message_type(reader.layout, fields, names)).decode
        self._pack = struct.Struct(f"{len(names)}d").pack

    def read(self, records: Sequence[Record]) -> list[Reading | None]:
        messages: list[Any] = []
        given = [record.value or b"" for record in records]
        values = iter([value if len(value) <= MESSAGE_BYTES else b"" for value in given])
        while len(messages) < len(records):
            try:
                messages.extend(map(self._decode, values))
            except (ValueError, RecursionError):  # those before it have been added
                messages.append(None)
        fits = list(map(bool, messages))
        try:
            if all(fits):
                return self._readings(messages, records)
            some = iter(self._readings([*compress(messages, fits)], [*compress(records, fits)]))
        except ValueError:  # a time or a key, whose cause the other readers will give
            return [None] if len(records) == 1 else [self.read([each])[0] for each in records]
        return [next(some) if fit else None for fit in fits]

    def _readings(self, messages: Sequence[Any], records: Sequence[Record]) -> list[Reading | None]:
        if not messages:
            return []
        first, names = messages[0], self._names
        ids = map(origin, records) if first.id is None else [str(each.id) for each in messages]
        sources = self._keys(records) if first.source is None else [m.source for m in messages]
        if first.time is None:
            times = [record.timestamp / 1000 for record in records]
        else:
            times = self._seconds([each.time for each in messages])
        if self._is_nested:
            values = map(astuple, [each.features for each in messages])
        else:
            values = map(itemgetter(slice(len(names))), map(astuple, messages))
        features: Any = map(Numbers, repeat(names), starmap(self._pack, values))
        models = [each.model for each in messages]
        return list(map(Reading, ids, models, sources, times, features, records))

    def _keys(self, records: Sequence[Record]) -> list[str]:
        keys = [(record.key or b"").decode() for record in records]
        if max(map(len, keys)) > NAME_LENGTH or (self._reader.layout.source and not all(keys)):
            raise ValueError("a key is no source's name")
        return keys

    def _seconds(self, times: Sequence[Any]) -> list[float]:
        """Many readings share a time, and most times are in the form that Python reads itself."""
        distinct = list(set(times))
        try:
            seconds = list(map(usual_time, distinct))
        except (TypeError, ValueError):
            seconds = list(map(self._reader.seconds, distinct))
        known = dict(zip(distinct, seconds, strict=True))
        return list(map(known.__getitem__, times))


@lru_cache(16)
def _shape(reader: TopicReader, fields: tuple[str, ...], names: tuple[str, ...]) -> _Shape | None:
    try:
        return _Shape(reader, fields, names)
    except ValueError:  # a name that msgspec cannot take
        return None


def _message_type(
    layout: Layout, fields: tuple[str, ...], names: tuple[str, ...]
) -> type[msgspec.Struct]:
    """Features come first. A part that no field holds is its constant, or None for Kafka's own."""
    own: _Fields = {f"value{place}": (name, float) for place, name in enumerate(names)}
    if "features" in fields:
        own = {"features": ("features", _object(own, {}))}
    taken = fields_taken(layout)
    own |= {part: (name, _TYPES[part]) for part, name in taken.items() if name in fields}
    unread = set(fields) - {name for name, _ in own.values()}
    own |= {f"unread{place}": (name, Any) for place, name in enumerate(unread)}
    constants = {"id": None, "model": DEFAULT_MODEL, "source": None, "time": None}
    constants |= {p: text[1:] for p in _TYPES if (text := str(getattr(layout, p)))[:1] == "="}
    return _object(own, {part: value for part, value in constants.items() if part not in own})


def _object(fields: _Fields, constants: dict[str, Any]) -> type[msgspec.Struct]:
    return msgspec.defstruct(
        "Shape",
        [(attribute, kind) for attribute, (_, kind) in fields.items()],
        namespace=constants,
        rename={attribute: name for attribute, (name, _) in fields.items()},
        forbid_unknown_fields=True,
        gc=False,
    )
