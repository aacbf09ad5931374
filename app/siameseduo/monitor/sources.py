"""The one state of each source, with one limit and one rule for forgetting it."""

from collections import OrderedDict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from math import inf

import msgspec
from msgspec import Struct

from siameseduo.checks.classifier.check import ClassifierState
from siameseduo.checks.findings import Finding
from siameseduo.events.updates import NOWHERE, Position
from siameseduo.limits import SOURCE_BYTES, SOURCES
from siameseduo.messages.records import Record
from siameseduo.signals.clock import SLACK, SourceClock
from siameseduo.signals.intake import Values
from siameseduo.signals.preparation import SourceValues
from siameseduo.signals.table import Learned, SignalTable, SourceSignals
from siameseduo.signals.trends import RecentPoints

_OVERHEAD = 2048  # bytes, for a source's small objects

# By signal and then by check, the records from before an acceptance.
SignalCopies = dict[str, dict[str, bytes]]


class Condition(Struct, array_like=True):
    """How a watched source stands, and how much of that has been sent. Times are its own."""

    last_time: float = -inf  # of its readings
    first_time: float = inf
    set_backs: int = 0  # of its clock
    findings: dict[str, Finding] = {}  # by slot
    sent: Position = NOWHERE  # of its last update
    announced: bool = False  # whether the learning half has all its findings, or soon will
    overhauls: int = 0  # that it has followed
    decided: int = 0  # the same, of people's decisions
    # A reading after a leap in time, with its verdict. It waits for the next to bear it out.
    leap: tuple[float, Values, str | None] | None = None
    is_muted: bool = False  # at its last reading
    is_changing: bool = False  # the same, for an announced change
    tidy_at: float = -inf  # when a signal could next be due to be forgotten
    accepted: dict[str, SignalCopies] = {}  # by event, so that the latest can be taken back


class SourceState(Struct, array_like=True, gc=False):
    """All that is checkpointed. What a model does not use stays None."""

    heard: float  # by the worker's clock; offline, by the fleet's
    clock: SourceClock | None = None
    condition: Condition | None = None
    values: SourceValues | None = None
    learned: Learned | None = None  # while it is stored; in use, it lies in the table of signals
    trend: RecentPoints = msgspec.field(default_factory=RecentPoints)  # of its signals
    classifier: ClassifierState = msgspec.field(default_factory=ClassifierState)
    predicted: str | None = ""  # the last label published, where only changes are

    def drop_features(self) -> None:
        """The classifier's features have changed. The source's time and its events go on."""
        self.classifier = ClassifierState(period=self.classifier.period)

    def size(self) -> int:
        size = _OVERHEAD + self.trend.size() + self.classifier.size()
        size += len(self.clock.values) if self.clock else 0
        for copies in self.condition.accepted.values() if self.condition else ():
            size += sum(len(data) for copy in copies.values() for data in copy.values())
        return size + (self.values.size() if self.values else 0)


@dataclass(slots=True, eq=False)
class Source:
    """A source's state, and what this process alone needs to know of it."""

    name: str
    state: SourceState
    partition: str = ""  # topic:number, whose worker keeps its checkpoint
    # By partition, the offset before which the state reflects every record, and when that was.
    read_until: Mapping[str, tuple[int, float]] | None = None
    page: str | None = None  # of the checkpoint
    is_placed: bool = False  # whether a reading has borne `partition` out
    changed: bool = True  # since the last checkpoint
    scored_until: float | None = None  # its time, if readings after its state were scored elsewhere
    progress_mark: tuple[float, float] | None = None  # its latest time, and the fleet's progress
    size: int = 0
    signals: SourceSignals | None = None  # once it is watched
    ignored: list[str] = field(default_factory=list)  # the signals that people have ruled out
    record: object = None  # the stored parts that it last took in
    baselines: object = None
    history: object = None
    answered: Position = NOWHERE  # how far that record had got
    answered_at: float = -inf
    waiting_since: float = inf  # for it to reflect the last update

    @property
    def classifier(self) -> ClassifierState:
        return self.state.classifier

    @property
    def watched(self) -> tuple[Condition, SourceSignals]:
        assert self.state.condition is not None and self.signals is not None
        return self.state.condition, self.signals

    @property
    def progress(self) -> tuple[float, ...]:
        """Of two states of one source, this is greater for the later."""
        own = self.state.condition
        return *((own.set_backs, own.last_time) if own else (0, -inf)), self.state.heard

    @property
    def latest_time(self) -> float:
        return self.state.condition.last_time if self.state.condition else -inf

    @property
    def standing(self) -> object:
        """It changes with whatever reading the same readings again might not bring back."""
        own, values = self.state.condition, self.state.values
        told = own and (own.sent, own.decided, own.overhauls, own.is_muted, own.is_changing)
        return told, values and (values.born, values.is_dead)

    def place(self, partition: str) -> None:
        """Note where its readings come from. If that has changed, other workers must let it go."""
        if partition != self.partition:
            if self.partition and self.state.condition:
                self.state.condition.announced = False
            self.partition, self.page = partition, None
        self.is_placed = True

    def has_read(self, record: Record, now: float) -> bool:
        """Whether its state already reflects the record."""
        offset, written = (self.read_until or {}).get(f"{record.topic}:{record.partition}", (0, 0))
        # An old offset with a new time is of a topic that was made anew.
        return record.offset < offset and min(record.timestamp / 1000, now) <= written + SLACK

    def start_topics_anew(self, topics: Collection[str]) -> None:
        """They were deleted and made again: their offsets mean nothing, and any time may come."""
        known = (self.read_until or {}).items()
        self.read_until = {p: mark for p, mark in known if p.rpartition(":")[0] not in topics}
        if self.state.clock and self.partition.rpartition(":")[0] in topics:
            self.state.clock.begin_anew()


class SourceTable:
    """Holds one model's sources, in the order in which they were last heard."""

    def __init__(self, signals: SignalTable) -> None:
        self.signals = signals
        self._sources: OrderedDict[str, Source] = OrderedDict()
        self._bytes = 0

    def __len__(self) -> int:
        return len(self._sources)

    def __iter__(self) -> Iterator[Source]:
        return iter(self._sources.values())

    def __reversed__(self) -> Iterator[Source]:
        return reversed(self._sources.values())

    def __getitem__(self, name: str) -> Source:
        return self._sources[name]

    def get(self, name: str) -> Source | None:
        return self._sources.get(name)

    def add(self, source: Source) -> None:
        self._sources[source.name] = source
        self.weigh(source)

    def remove(self, source: Source) -> None:
        if self._sources.pop(source.name, None):
            self._bytes -= source.size
            self.unwatch(source)

    def watch(self, source: Source) -> Condition:
        """Give the source a condition and its places among the signals, if it lacks them."""
        state = source.state
        if source.signals is None:
            source.signals, state.learned = self.signals.add(source.name, state.learned), None
        state.condition, state.clock = state.condition or Condition(), state.clock or SourceClock()
        return state.condition

    def unwatch(self, source: Source) -> None:
        if source.signals:
            self.signals.remove(source.signals)
        source.signals = source.record = source.state.condition = source.state.learned = None

    def hear(self, source: Source, now: float) -> None:
        source.state.heard = now
        self._sources.move_to_end(source.name)

    def weigh(self, source: Source) -> None:
        size = source.state.size() + (self.signals.size(source.signals) if source.signals else 0)
        self._bytes, source.size, source.changed = self._bytes + size - source.size, size, True

    def surplus(self, heard_by: float) -> tuple[Source, bool] | None:
        """The next source to forget, and whether that is for want of room."""
        if (source := next(iter(self), None)) is None:
            return None
        is_gone = source.state.heard <= heard_by
        is_full = len(self) > SOURCES or (self._bytes > SOURCE_BYTES and len(self) > 1)
        return (source, not is_gone) if is_gone or is_full else None
