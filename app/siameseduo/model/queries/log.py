"""The readings that a model remembers by id: open queries, expired ones and recent labels."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NotRequired, TypedDict

from siameseduo.learning.method import Floats, State
from siameseduo.messages.outputs import Query
from siameseduo.signals.schema import Schema
from siameseduo.storage.parts import KeyedParts, Part

Status = Literal["open", "expired", "labelled"]
AUDIT = "audit"  # the `kind` in the note of a question whose reading was drawn at random


class Question(TypedDict):
    """The rest of a query, while that is open."""

    probabilities: dict[str, float]
    reason: str
    expires_at: float
    nearest: list[State]
    trend: State | None
    kind: NotRequired[Literal["reading", "notice", "name"]]
    event: NotRequired[str | None]


class Rank(TypedDict, total=False):
    value: float
    episode: str
    is_event: bool  # whether it is about one, and not only a reading
    used: bool  # whether it has taken one of the day's places
    opened_by: str
    held_until: float


@dataclass
class LoggedReading:
    id: str
    source: str
    time: float
    position: int
    features: Floats
    status: Status
    note: State | None = None  # the method's; None if nobody asked for it
    question: Question | None = None
    rank: Rank = field(default_factory=Rank)
    label: str | None = None
    labelled_at: float = 0.0
    pinned: bool = False
    order: int = 0
    by: str | None = None
    recorded_at: float | None = None  # the kept example's time; None if only that has it, and `by`

    def query(self, model: str, schema: Schema) -> Query:
        assert self.question is not None
        chances, features = self.question["probabilities"], schema.features(self.features)
        predicted = max(chances, key=chances.__getitem__, default=None)
        return Query(self.id, model, self.source, self.time, features, predicted, **self.question)


LOGGED = Part("entry/", LoggedReading)


class QueryLog(KeyedParts[LoggedReading]):
    def __init__(self, closed_limit: int) -> None:
        super().__init__(LOGGED)
        self._closed_limit, self._order = closed_limit, 0
        self.open: dict[str, LoggedReading] = {}
        self._by_status = {"open": self.open, "expired": {}, "labelled": {}}  # the oldest first

    def add(self, logged: LoggedReading) -> None:
        self.remove(logged.id)
        self._order = logged.order = self._order + 1
        self.put(logged.id, logged)
        alike = self._by_status[logged.status]
        alike[logged.id] = logged
        while logged.status != "open" and len(alike) > self._closed_limit:
            self.remove(next(iter(alike)))

    def keep(self, logged: LoggedReading) -> None:
        """So that it is not the next to be forgotten."""
        if logged.status != "open" and 2 * (self._order - logged.order) > self._closed_limit:
            self.add(logged)

    def put_back(self, logged: LoggedReading) -> None:
        """An open query takes its old place, since they expire in order."""
        self.remove(logged.id)
        self.put(logged.id, logged)
        alike = self._by_status[logged.status]
        in_order = sorted([*alike.values(), logged], key=lambda each: each.order)
        alike.clear()
        alike |= {each.id: each for each in in_order}

    @property
    def labels(self) -> int:
        return len(self._by_status["labelled"])

    @property
    def has_every_label(self) -> bool:
        return self.labels < self._closed_limit

    def remove(self, name: str) -> None:
        super().remove(name)
        for alike in self._by_status.values():
            alike.pop(name, None)

    def expire(self, logged: LoggedReading) -> None:
        """It keeps its features, so that a late answer still counts."""
        logged.status, logged.question = "expired", None
        self.add(logged)

    def expire_due(self, now: float) -> None:
        while (oldest := next(iter(self.open.values()), None)) and oldest.question:
            if oldest.question["expires_at"] > now:
                return
            self.expire(oldest)

    def restore(self, parts: Mapping[str, object]) -> None:
        for logged in sorted(LOGGED.all_in(parts).values(), key=lambda logged: logged.order):
            self.items[logged.id] = self._by_status[logged.status][logged.id] = logged
            self._order = logged.order
