"""Messages that all have the same fields, read straight into packed numbers.

A dict of floats for each reading would cost more to make, and to read again, than its JSON does.
"""

import struct
from array import array
from collections.abc import ItemsView, Iterator, KeysView, Mapping
from functools import lru_cache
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

_Fields = dict[str, tuple[str, Any]]  # for each attribute, its name in the message and its type

_LEAST = 3  # features; of fewer, a dict is as quick
_MISSES = 256  # messages of another shape, before that one is tried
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
    """Reads the messages of the usual shape, and leaves any other to `otherwise`.

    >>> plain = TopicReader(Layout(), None)
    >>> read = ShapedReader(plain, lambda record: plain.read(record)[0][0]).read
    >>> record = Record("plant", 0, 0, 0, b"pump", b'{"id":"r","flow":1,"heat":2.5,"rpm":9}')
    >>> [type(read(record).features).__name__ for _ in range(2)], dict(read(record).features)
    (['dict', 'Numbers'], {'flow': 1.0, 'heat': 2.5, 'rpm': 9.0})
    """

    def __init__(self, reader: TopicReader, otherwise: Shortcut) -> None:
        self._reader, self._otherwise, self._misses = reader, otherwise, 0
        self._shaped: Shortcut | None = None

    def read(self, record: Record) -> Reading | None:
        if self._shaped:
            try:
                if reading := self._shaped(record):
                    return reading
            except ValueError:
                pass
        if reading := self._otherwise(record):
            if self._misses % _MISSES == 0:
                self._shaped = self._like(orjson.loads(record.value or b""), reading)
            self._misses += 1
        return reading

    def _like(self, message: dict[str, Any], reading: Reading) -> Shortcut | None:
        features = reading.features
        if type(features) is not dict or not _LEAST <= len(features) <= FEATURES:
            return None
        if any(type(value) not in (int, float) for value in features.values()):
            return None
        return _shaped(self._reader, tuple(message), tuple(features))


def fields_taken(layout: Layout) -> dict[str, str]:
    """For each part that says where or when, the field that holds it, if any may."""
    usual = {"id": "id", "model": "model", "source": "source", "time": "timestamp"}
    fields = {part: str(getattr(layout, part) or name) for part, name in usual.items()}
    return {part: name for part, name in fields.items() if is_path(name)}


@lru_cache(16)
def _shaped(
    reader: TopicReader, fields: tuple[str, ...], names: tuple[str, ...]
) -> Shortcut | None:
    """For messages with just these fields. `names` are their features."""
    is_nested, count, layout = "features" in fields, len(names), reader.layout
    try:
        decode = msgspec.json.Decoder(_message_type(layout, fields, names)).decode
    except ValueError:  # a name that msgspec cannot take
        return None
    pack, seconds_of = struct.Struct(f"{count}d").pack, lru_cache(1024, True)(reader.seconds)

    def read(record: Record) -> Reading | None:
        if len(data := record.value or b"") > MESSAGE_BYTES:
            return None
        message: Any = decode(data)
        id, source, time = message.id, message.source, message.time
        if type(id) is not str:
            id = origin(record) if id is None else str(id)
        if source is None:
            source = (record.key or b"").decode()
            if len(source) > NAME_LENGTH or (layout.source and not source):
                return None
        time = record.timestamp / 1000 if time is None else seconds_of(time)
        packed = pack(*(astuple(message.features) if is_nested else astuple(message)[:count]))
        return Reading(id, message.model, source, time, Numbers(names, packed), record)  # type: ignore[arg-type]

    return read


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
