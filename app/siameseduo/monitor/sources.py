"""The one state of each source, with one limit and one rule for forgetting it."""

from collections import OrderedDict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from math import inf

from msgspec import Struct

from siameseduo.checks.classifier.baselines import SourceBaseline
from siameseduo.checks.classifier.reader import RecentReadings
from siameseduo.events.updates import Position
from siameseduo.limits import SOURCE_BYTES, SOURCES
from siameseduo.messages.records import Record
from siameseduo.monitor.conditions import Condition
from siameseduo.monitor.learned import Learned, Slot
from siameseduo.signals.clock import SLACK
from siameseduo.signals.preparation import SourceValues

_OVERHEAD = 2048  # bytes, for a source's small objects


class SourceState(Struct, array_like=True, gc=False):
    """All that is checkpointed. What a model does not use stays None."""

    heard: float  # by the worker's clock; offline, by the fleet's
    trend: bytes = b""
    trend_time: float = -inf
    predicted: str | None = ""  # the last label published, where only changes are
    recent: RecentReadings | None = None
    baseline: SourceBaseline | None = None
    condition: Condition | None = None
    learned: Learned | None = None  # until the source has a slot in the detector
    values: SourceValues | None = None

    def drop_features(self) -> None:
        """The model's features have changed. The source's time and its events go on."""
        self.trend, self.trend_time, self.baseline = b"", -inf, None
        if self.recent:
            self.recent = RecentReadings(self.recent.clock)
        if self.condition:
            self.condition.movement.held = bytearray()

    def size(self) -> int:
        size = _OVERHEAD + len(self.trend) + (len(self.learned.data) if self.learned else 0)
        size += self.values.size() if self.values else 0
        if recent := self.recent:
            size += len(recent.clock.values) + len(recent.joined.held) + len(recent.window.values)
        if self.baseline:
            size += len(self.baseline.packed) + len(self.baseline.rows)
        return size + len(self.condition.movement.held) if self.condition else size


@dataclass(slots=True, eq=False)
class Source:
    """A source's state, and what this process alone needs to know of it."""

    name: str
    state: SourceState
    partition: str = ""  # topic:number, whose worker keeps its checkpoint
    # By partition, the offset before which the state reflects every record, and when that was.
    read_until: Mapping[str, tuple[int, float]] | None = None
    page: str | None = None  # of the checkpoint
    changed: bool = True  # since the last checkpoint
    size: int = 0
    slot: Slot | None = None
    record: object = None  # the stored parts that it last took in
    baselines: object = None
    history: object = None
    answered: Position = (0, -inf, 0)  # how far that record had got
    answered_at: float = -inf
    waiting_since: float = inf  # for it to reflect the last update

    @property
    def warm_until(self) -> float | None:
        """None if it is warm, or nothing detects its anomalies."""
        held = self.slot or self.state.learned
        return held.warm_until if held and held.warm_until != inf else None

    def has_read(self, record: Record, now: float) -> bool:
        """Whether its state already reflects the record."""
        offset, written = (self.read_until or {}).get(f"{record.topic}:{record.partition}", (0, 0))
        # An old offset with a new time is of a topic that was made anew.
        return record.offset < offset and min(record.timestamp / 1000, now) <= written + SLACK

    def learned(self) -> Learned | None:
        return self.slot.learned() if self.slot else self.state.learned

    def unlearn(self) -> None:
        if self.slot:
            self.slot.detector.remove(self.slot.number)
        self.slot = self.state.learned = None

    def start_topics_anew(self, topics: Collection[str]) -> None:
        """They were deleted and made again: their offsets mean nothing, and any time may come."""
        known = (self.read_until or {}).items()
        self.read_until = {p: mark for p, mark in known if p.rpartition(":")[0] not in topics}
        if self.state.recent and self.partition.rpartition(":")[0] in topics:
            self.state.recent.clock.begin_anew()


class SourceTable:
    """One model's, in the order last heard. Silent ones are apart, so that no search meets them."""

    def __init__(self) -> None:
        self._speaking: OrderedDict[str, Source] = OrderedDict()
        self._silent: OrderedDict[str, Source] = OrderedDict()
        self._bytes = 0

    def __len__(self) -> int:
        return len(self._speaking) + len(self._silent)

    def __iter__(self) -> Iterator[Source]:
        return chain(self._silent.values(), self._speaking.values())

    def get(self, name: str) -> Source | None:
        return self._speaking.get(name) or self._silent.get(name)

    def add(self, source: Source) -> None:
        self._speaking[source.name] = source
        self.weigh(source)

    def remove(self, source: Source) -> None:
        if self._speaking.pop(source.name, None) or self._silent.pop(source.name, None):
            self._bytes -= source.size
            source.unlearn()

    def hear(self, source: Source, now: float) -> None:
        source.state.heard = now
        try:
            self._speaking.move_to_end(source.name)
        except KeyError:
            self._speaking[source.name] = self._silent.pop(source.name)

    def weigh(self, source: Source) -> None:
        size = source.state.size() + (source.slot.size if source.slot else 0)
        self._bytes, source.size, source.changed = self._bytes + size - source.size, size, True

    def take_silent(self, heard_by: float) -> Iterator[Source]:
        """Each source not heard since then, once."""
        while (source := next(iter(self._speaking.values()), None)) is not None:
            if source.state.heard > heard_by:
                return
            self._silent[source.name] = self._speaking.pop(source.name)
            yield source

    def take_surplus(self, heard_by: float) -> Iterator[tuple[Source, bool]]:
        """Each source to forget, and whether that is for want of room."""
        while (source := next(iter(self), None)) is not None:
            is_gone = source.state.heard <= heard_by
            is_full = len(self) > SOURCES or (self._bytes > SOURCE_BYTES and len(self) > 1)
            if not (is_gone or is_full):
                return
            self.remove(source)
            yield source, not is_gone
