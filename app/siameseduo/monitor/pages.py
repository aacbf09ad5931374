"""Sources' states as stored: some dozens to a page, so that a change rewrites only its page."""

from collections.abc import Mapping, Sequence
from typing import Self

import msgspec
import numpy as np

from siameseduo.learning.method import Bytes
from siameseduo.monitor.sources import Source, SourceState
from siameseduo.signals.schema import Schema
from siameseduo.signals.table import Learned
from siameseduo.storage.parts import Part

# By partition, the offset before which a state reflects every record, and when that was.
ReadUntil = dict[str, tuple[int, float]]
_decoder = msgspec.msgpack.Decoder(list[tuple[SourceState, ReadUntil]])


class Page(msgspec.Struct):
    """The checkpoint of some sources of one partition."""

    names: list[str]
    states: Bytes
    read_until: ReadUntil
    schema: Schema | None = None
    topic_ids: Mapping[str, str] = {}
    warming: dict[str, float] = {}  # until when, for each source that is warming up

    @classmethod
    def of(
        cls,
        sources: Sequence[Source],
        states: Sequence[SourceState],
        read_until: ReadUntil,
        warming: dict[str, float],
    ) -> Self:
        """`read_until` is how far this worker has got. A source that it restored may be further."""
        stored = []
        for source, state in zip(sources, states, strict=True):
            further = {
                place: (offset, when)
                for place, (offset, when) in (source.read_until or {}).items()
                if offset > read_until.get(place, (0, 0))[0]
            }
            source.read_until, source.changed = further or None, False
            stored.append((state, further))
        packed = np.frombuffer(msgspec.msgpack.encode(stored), np.uint8)
        return cls([source.name for source in sources], packed, read_until, warming=warming)

    def sources(self) -> list[Source]:
        shared, states = self.read_until, _decoder.decode(self.states.data)
        return [
            Source(name, state, read_until=(shared | further if further else shared) or None)
            for name, (state, further) in zip(self.names, states, strict=True)
        ]


class WarmStart(msgspec.Struct):
    """What the checks learned of a source elsewhere, for whichever worker reads it."""

    learned: Learned
    warm_until: float | None  # by the source's time; None once it is warm


PAGE, HISTORY = Part("sources/", Page), Part("history/", WarmStart)
