"""Sources' states as stored: some dozens to a page, so that a change rewrites only its page."""

from collections.abc import Iterable, Mapping
from typing import Self

import msgspec
import numpy as np

from siameseduo.learning.method import Bytes
from siameseduo.monitor.sources import Source, SourceState
from siameseduo.signals.schema import Schema
from siameseduo.storage.parts import Part

# By partition, the offset before which a state reflects every record, and when that was.
ReadUntil = dict[str, tuple[int, float]]
_decoder = msgspec.msgpack.Decoder(list[tuple[SourceState, ReadUntil]])


class Page(msgspec.Struct):
    names: list[str]
    states: Bytes
    read_until: ReadUntil
    schema: Schema | None = None
    topic_ids: Mapping[str, str] = {}
    warming: dict[str, float] = {}  # until when, for each source that is warming up

    @classmethod
    def of(cls, sources: Iterable[Source], read_until: ReadUntil) -> Self:
        """`read_until` is how far this worker has got. A source that it restored may be further."""
        names, states, warming = [], [], {}
        for source in sources:
            further = {
                place: (offset, when)
                for place, (offset, when) in (source.read_until or {}).items()
                if offset > read_until.get(place, (0, 0))[0]
            }
            source.read_until, source.changed = further or None, False
            names.append(source.name)
            states.append(
                (msgspec.structs.replace(source.state, learned=source.learned()), further)
            )
            if (until := source.warm_until) is not None:
                warming[source.name] = until
        packed = np.frombuffer(msgspec.msgpack.encode(states), np.uint8)
        return cls(names, packed, read_until, warming=warming)

    def sources(self) -> list[Source]:
        shared, states = self.read_until, _decoder.decode(self.states.data)
        return [
            Source(name, state, read_until=(shared | further if further else shared) or None)
            for name, (state, further) in zip(self.names, states, strict=True)
        ]


PAGE = Part("sources/", Page)
