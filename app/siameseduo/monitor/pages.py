"""Sources' states as stored: a few to a page, with a small roster of each page for all to read."""

from collections.abc import Iterable, Mapping, Sequence
from math import inf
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


class Location(msgspec.Struct, array_like=True):
    """Where a page lies in the sources topic.

    Its versions take turns under two keys, so one that is cut short spoils nothing.
    """

    partition: int
    offset: int
    side: int  # which key has this version
    sizes: tuple[int, int]  # in bytes, under each


class Roster(msgspec.Struct):
    """What every worker and command may know of a page's sources, and where the rest is."""

    names: list[str]
    times: list[float] = []  # of each one's latest reading, which may be newer than the page
    signals: int = 0  # of all of them
    warming: dict[str, float] = {}  # until when, for each that is warming up
    matched: list[str] = []  # the rules and derived signals that any of them has signals for
    location: Location | None = None
    page: Page | None = None  # on a broker that cannot keep the sources topic, or if migrated

    @property
    def latest(self) -> dict[str, float]:
        """Without those that have no time."""
        pairs = zip(self.names, self.times, strict=False)
        return {name: time for name, time in pairs if time > -inf}


def partition_of(page: str) -> str:
    """The partition of the readings, as topic:number, that a page's name belongs to."""
    return page.removeprefix(ROSTER).rpartition("/")[0]


class WarmStart(msgspec.Struct):
    """What the checks learned of a source elsewhere, for whichever worker reads it."""

    learned: Learned
    warm_until: float | None  # by the source's time; None once it is warm


PAGE, ROSTER = Part("page", Page), Part("sources/", Roster)
HISTORY = Part("history/", WarmStart)
