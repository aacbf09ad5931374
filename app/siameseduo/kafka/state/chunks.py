"""The state topic: each part of each model, in chunks that fit a broker's default limit."""

import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import orjson
from msgspec import Struct

from siameseduo.kafka.cluster.clients import read_topic
from siameseduo.kafka.cluster.dead_letters import Headers
from siameseduo.kafka.cluster.sending import Outgoing, send_all
from siameseduo.messages.records import Record
from siameseduo.monitor.pages import ROSTER
from siameseduo.settings import Settings
from siameseduo.storage.packing import pack
from siameseduo.storage.parts import Part

CHUNK_BYTES = 900_000
LOST = "lost"  # a model has this part if its examples were found without its state
VERSIONS, SHADOW = "versions/", "shadow/"  # before the names of parts that are no part of a `Model`
Parts = dict[str, bytes]


class Partitioning(Struct):
    partitions: int  # that the models are spread over


class JournalPosition(Struct):
    offset: int = 0
    tries: int = 0  # by owners that got no further


# Parts that belong to the deployment and to no model.
LAYOUT, POSITION = Part("layout", Partitioning), Part("position", JournalPosition)


@dataclass(frozen=True)
class Chunk:
    key: bytes
    value: bytes | None
    headers: Headers


def chunks(model: str | None, part: str, data: bytes | None, earlier: int = 0) -> Iterator[Chunk]:
    """The records that replace a part of `earlier` bytes, with tombstones for any surplus."""
    data = data or b""
    count, snapshot = _count(len(data)), f"{len(data)}:{zlib.crc32(data)}"
    for index in range(max(count, _count(earlier))):
        value = data[index * CHUNK_BYTES : (index + 1) * CHUNK_BYTES] or None
        yield Chunk(orjson.dumps([model, part, index]), value, [("snapshot", snapshot)])


def store_own(settings: Settings, part: str, value: object) -> None:
    """Write a small part that belongs to no model, and wait until Kafka has it."""
    own = chunks(None, part, pack(value))
    send_all(settings, [Outgoing(settings.topics.state, **vars(each), partition=0) for each in own])


def _count(size: int) -> int:
    return -(-size // CHUNK_BYTES)


class Assembler:
    """Puts parts together again. Chunks of two snapshots never mix."""

    def __init__(self, wanted: Callable[[str], bool] = lambda part: True) -> None:
        self._wanted = wanted
        self._partial: dict[tuple[str | None, str], tuple[bytes, dict[int, bytes]]] = {}
        self.models: dict[str, Parts] = {}
        self.rosters: dict[str, Parts] = {}  # of each model's sources, which no owner reads
        self.own: Parts = {}

    def add(self, record: Record) -> tuple[str | None, str] | None:
        """Gives the model and the part, if this record completed or removed one."""
        try:
            model, part, index = orjson.loads(record.key or b"")
            snapshot = dict(record.headers).get("snapshot") or b"0:0"
            size = int(snapshot.split(b":")[0])
        except (ValueError, TypeError):
            return None  # not ours
        is_ours = isinstance(model, str | None) and (type(part), type(index)) == (str, int)
        if not (is_ours and self._wanted(part)):
            return None
        if record.value is None:
            return self._set(model, part, None) if index == 0 else None
        held, pieces = self._partial.get((model, part), (snapshot, {}))
        pieces = (pieces if held == snapshot else {}) | {index: record.value}
        self._partial[model, part] = snapshot, pieces
        if len(pieces) < _count(size):
            return None
        return self._set(model, part, b"".join(piece for _, piece in sorted(pieces.items())))

    def _set(self, model: str | None, part: str, data: bytes | None) -> tuple[str | None, str]:
        self._partial.pop((model, part), None)
        by_model = self.rosters if part.startswith(ROSTER) else self.models
        parts = self.own if model is None else by_model.setdefault(model, {})
        if data is None:
            parts.pop(part, None)
        else:
            parts[part] = data
        if model is not None and not parts:
            del by_model[model]
        return model, part


def is_owned(part: str) -> bool:
    """Whether the holder of the model's lease writes it."""
    return not part.startswith((ROSTER, SHADOW))


def read_state(
    settings: Settings,
    partitions: Iterable[int] | None = None,
    wanted: Callable[[str], bool] = is_owned,
    progress: Callable[[], None] = lambda: None,
) -> Assembler:
    assembler = Assembler(wanted)
    for record in read_topic(settings, settings.topics.state, partitions):
        assembler.add(record)
        progress()
    return assembler


def example_key(model: str, id: str) -> bytes:
    return orjson.dumps([model, id])


def example_prefix(model: str) -> bytes:
    """What the keys of a model's examples begin with."""
    return example_key(model, "").removesuffix(b'"]')
