"""The readings that a model remembers by id: open queries, expired ones and recent labels."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from siameseduo.learning.method import Floats, State

Status = Literal["open", "expired", "labelled"]


@dataclass
class Entry:
    id: str
    source: str
    time: float
    position: int
    features: Floats
    status: Status
    note: State | None = None  # None if nobody asked for it
    question: State | None = None  # the rest of the query, while that is open
    rank: State = field(default_factory=dict)  # its value, its episode and who has opened it
    label: str | None = None
    labelled_at: float = 0.0
    pinned: bool = False
    order: int = 0


class QueryLog:
    """Each entry is stored by itself, so that a change rewrites only that entry."""

    def __init__(self, closed_limit: int) -> None:
        self._closed_limit = closed_limit
        self.open: dict[str, Entry] = {}
        self._shelves: dict[Status, dict[str, Entry]] = {
            "open": self.open,
            "expired": {},
            "labelled": {},
        }
        self._order = 0
        self._changed: set[str] = set()

    def get(self, id: str) -> Entry | None:
        return next((shelf[id] for shelf in self._shelves.values() if id in shelf), None)

    def put(self, entry: Entry) -> None:
        self.remove(entry.id)
        self._order = entry.order = self._order + 1
        shelf = self._shelves[entry.status]
        shelf[entry.id] = entry
        while entry.status != "open" and len(shelf) > self._closed_limit:
            self.remove(next(iter(shelf)))

    def touch(self, entry: Entry) -> None:
        """It changed, and keeps its place."""
        self._changed.add(entry.id)

    def remove(self, id: str) -> None:
        self._changed.add(id)
        for shelf in self._shelves.values():
            shelf.pop(id, None)

    def expire(self, entry: Entry) -> None:
        """It keeps its features, so that a late answer still counts."""
        entry.status, entry.question = "expired", None
        self.put(entry)

    def expire_due(self, now: float) -> None:
        while (oldest := next(iter(self.open.values()), None)) and oldest.question:
            if oldest.question["expires_at"] > now:
                return
            self.expire(oldest)

    def entries(self) -> list[Entry]:
        return [entry for shelf in self._shelves.values() for entry in shelf.values()]

    def take_changes(self) -> dict[str, Entry | None]:
        changed, self._changed = self._changed, set()
        return {id: self.get(id) for id in changed}

    def restore(self, states: Iterable[State]) -> None:
        for state in sorted(states, key=lambda state: state["order"]):
            entry = Entry(**state)
            self._shelves[entry.status][entry.id], self._order = entry, entry.order
