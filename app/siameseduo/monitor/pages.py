"""Sources' states as stored: some dozens to a page, so that a change rewrites only its page."""

from collections.abc import Iterable, Mapping, Sequence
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
    signals: int = 0  # of all its sources
    warming: dict[str, float] = {}  # until when, for each source that is warming up
    matched: list[str] = []  # the rules and derived signals that any of them has signals for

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
        signals = sum(sum(map(bool, each.learned.names)) for each in states if each.learned)
        names = [source.name for source in sources]
        return cls(names, packed, read_until, signals=signals, warming=warming)

    @classmethod
    def joined(cls, pages: Iterable["Page"]) -> Self:
        """One page of each source's latest state, with nothing that ties it to a cluster."""
        latest: dict[str, tuple[Source, float | None]] = {}
        for page in pages:
            for source in page.sources():
                if source.name not in latest or source.progress > latest[source.name][0].progress:
                    latest[source.name] = source, page.warming.get(source.name)
        sources = [Source(name, source.state) for name, (source, _) in latest.items()]
        states = [msgspec.structs.replace(source.state, heard=0.0) for source in sources]
        warming = {name: until for name, (_, until) in latest.items() if until is not None}
        return cls.of(sources, states, {}, warming)

    def warm_starts(self) -> dict[str, "WarmStart"]:
        """What was learned of each source that is checked for anomalies."""
        learned = ((source.name, source.state.learned) for source in self.sources())
        return {
            name: WarmStart(own, self.warming.get(name))
            for name, own in learned
            if own and "usual" in own.records and any(own.names)
        }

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
