"""What the examples topic keeps of a model: its examples, its history and its versions."""

import zlib
from collections.abc import Iterable, Iterator, Reversible
from dataclasses import dataclass, field

import msgspec
import numpy as np
import orjson

from siameseduo.errors import InputError
from siameseduo.kafka.cluster.clients import VALUE_BYTES, read_topic
from siameseduo.kafka.state.chunks import CHUNK_BYTES, Chunk, Parts, example_prefix
from siameseduo.messages.outputs import KeptExample
from siameseduo.messages.records import Record
from siameseduo.model.change_log import LogEntry
from siameseduo.settings import Settings
from siameseduo.storage.migrations.changes import upgraded_entry
from siameseduo.storage.packing import FORMAT, check_format, pack, unpack

_FORMAT = [("format", str(FORMAT))]


def _key(model: str, *rest: object) -> bytes:
    """The key of a record that is no example. An example's key starts with its model."""
    return orjson.dumps([None, model, *rest])


def entry_prefix(model: str) -> bytes:
    return _key(model, "entry", "").removesuffix(b'"]')


def entry_record(model: str, entry: LogEntry) -> Chunk:
    """The record that logs an entry. A whole query is too large to keep for every answer.

    So are some readings, and an undo then keeps the later ones.
    """
    replaced = {name: old for name, old in (entry.replaced or {}).items() if name != "query"}
    value = msgspec.json.encode(msgspec.structs.replace(entry, replaced=replaced or None))
    if len(value) > VALUE_BYTES:
        value = msgspec.json.encode(msgspec.structs.replace(entry, replaced=None, lesson=None))
    return Chunk(_key(model, "entry", entry.id), value, [*_FORMAT])


def read_entry(record: Record, earlier: Reversible[LogEntry]) -> LogEntry:
    """`earlier` are the entries that came before it."""
    try:
        entry = msgspec.json.decode(record.value or b"", type=LogEntry)
    except msgspec.DecodeError as error:
        raise InputError(f"an entry of the history cannot be read: {error}") from error
    return upgraded_entry(entry, int(dict(record.headers).get("format") or 0), earlier)


def bundled(parts: Parts) -> bytes:
    arrays = {name: np.frombuffer(data, np.uint8) for name, data in parts.items()}
    return zlib.compress(pack(arrays), 1)


def unbundled(data: bytes, what: str) -> Parts:
    try:
        return {name: held.tobytes() for name, held in unpack(zlib.decompress(data), what).items()}
    except zlib.error as error:
        raise InputError(f"{what} is damaged: {error}") from error


def version_records(model: str, number: int, data: bytes, earlier: int = 0) -> Iterator[Chunk]:
    """With tombstones for what is left of its `earlier` bytes."""
    for index, start in enumerate(range(0, max(len(data), earlier), CHUNK_BYTES)):
        piece = data[start : start + CHUNK_BYTES] or None
        yield Chunk(_key(model, "version", number, index), piece, [*_FORMAT])


@dataclass
class ModelArchive:
    """One model's examples and change log, in the order last written.

    `read_on` reads only what is new on the topic.
    """

    settings: Settings
    model: str
    partition: int
    version: int | None = None  # the one whose bytes are wanted
    next_offset: int = 0
    examples: dict[str, KeptExample] = field(default_factory=dict)
    entries: dict[str, LogEntry] = field(default_factory=dict)
    offsets: dict[tuple[bool, str], int] = field(default_factory=dict)  # by is an entry, and id
    values: dict[str, str] = field(default_factory=dict)  # what each example's features mean
    keys: set[bytes] = field(default_factory=set)
    _pieces: dict[int, bytes] = field(default_factory=dict)

    def read_on(self) -> "ModelArchive":
        topic, place = self.settings.topics.examples, self.partition
        self.take(
            read_topic(
                self.settings, topic, [place], {place: self.next_offset} if self.next_offset else {}
            )
        )
        return self

    def take(self, records: Iterable[Record]) -> None:
        own = example_prefix(self.model), _key(self.model, "").removesuffix(b'"]')
        for record in records:
            self.next_offset = record.offset + 1
            if record.key and record.key.startswith(own):
                self._take(record, orjson.loads(record.key))
                (self.keys.add if record.value else self.keys.discard)(record.key)

    def examples_after(self, offset: int) -> dict[str, KeptExample]:
        return {id: each for id, each in self.examples.items() if self.offsets[False, id] > offset}

    def version_parts(self) -> Parts:
        what = f"version {self.version} of model {self.model!r}"
        return unbundled(b"".join(piece for _, piece in sorted(self._pieces.items())), what)

    def _take(self, record: Record, key: list[object]) -> None:
        headers, id = dict(record.headers), str(key[-1])
        if record.value:
            check_format(int(headers.get("format") or 0), "a kept example")
        if key[0] is not None:
            self.examples.pop(id, None)
            if record.value:
                self.examples[id], self.offsets[False, id] = (
                    KeptExample.decode(record.value),
                    record.offset,
                )
                self.values[id] = (headers.get("values") or b"").decode()
        elif key[2] == "entry":
            self.entries.pop(id, None)
            if record.value:
                self.entries[id] = read_entry(record, self.entries.values())
                self.offsets[True, id] = record.offset
        elif key[2:4] == ["version", self.version]:
            self._pieces[int(id)] = record.value or b""
