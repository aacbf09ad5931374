"""Decides when a route has something to say of a problem."""

from collections import OrderedDict
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from math import inf
from typing import Literal, NamedTuple, Protocol

from siameseduo.events.kept import KeptEvent
from siameseduo.events.mutes import Mutes
from siameseduo.events.problems import Problem
from siameseduo.messages.outputs import SEVERITIES, Event

_MUCH = 1.5  # times as many messages as a problem had when it was last told of
_CLOSED_REMEMBERED = 100_000

Kind = Literal["opened", "updated", "closed"]


class News(NamedTuple):
    """A problem has opened, has grown much or got worse, or has closed."""

    kind: Kind
    model: str
    problem: Problem
    is_first: bool = False  # nothing was said of it before, even if it has closed by now


class Item(NamedTuple):
    """One message of the events topic on its way out, and any news that it brings."""

    event: Event
    news: tuple[News, ...] = ()


class ModelState(Protocol):
    """What the stored state adds to the events topic. It may be a little ahead or behind."""

    def open_events(self, model: str) -> list[Event]: ...

    def sources(self, model: str) -> Collection[str]: ...

    def mutes(self, model: str) -> Mutes: ...


@dataclass
class _Followed:
    """An open problem, as far as the route's events show it."""

    events: dict[str, KeptEvent] = field(default_factory=dict)
    open: set[str] = field(default_factory=set)
    size: int = 0  # its openings and updates
    severity: int = 0  # a place in SEVERITIES
    told_size: int = 0
    told_severity: int = 0
    waiting_since: float = inf  # of its oldest message that has not gone out
    due: float = inf

    @property
    def is_urgent(self) -> bool:
        return not self.told_size or not self.open or self.severity > self.told_severity

    @property
    def has_grown(self) -> bool:
        return self.size >= _MUCH * self.told_size


class NewsDesk:
    """Holds one route's events until a problem opens, grows much, gets worse or closes.

    An opening, a rise and a closing go out `wait` seconds later, with whatever else has come by
    then. Growth goes out once no event has joined for that long. Nothing waits longer than
    `interval`: the lesser messages then go out too, with no news, for the targets that want every
    event.

    It keeps no state of its own. A worker that takes over has it `recall` the topic's earlier part.
    """

    def __init__(
        self, wants: Callable[[Event], bool], state: ModelState, wait: float, interval: float
    ) -> None:
        self._wants, self._state = wants, state
        self._wait, self._interval = wait, max(wait, interval)
        self._problems: dict[tuple[str, str], _Followed] = {}  # by model and id
        self._problem_of: dict[tuple[str, str], str] = {}  # of each open event, by model and id
        self._held: list[tuple[Event, list[tuple[str, str]]]] = []  # with the problems it touched
        self.closed = OrderedDict[str, None]()  # the latest ids; the state may not show that yet

    def __len__(self) -> int:
        return len(self._held)

    def note(self, event: Event) -> None:
        """Hear of a message on the topic, whether or not it is to be sent."""
        if event.kind == "closed":
            self.closed[event.id] = None
            if len(self.closed) > _CLOSED_REMEMBERED:
                self.closed.popitem(last=False)

    def recall(self, event: Event) -> None:
        """Follow a message that has been sent already."""
        for key in self._follow(event):
            self._mark_told(key, has_closed=not self._problems[key].open)

    def add(self, event: Event, now: float) -> None:
        """Hold a new message, if the route wants it."""
        if not (touched := self._follow(event)):
            return
        self._held.append((event, touched))
        for own in map(self._problems.__getitem__, touched):
            own.waiting_since = min(own.waiting_since, now)
            latest = own.waiting_since + self._interval
            if own.is_urgent:
                own.due = min(own.due, now + self._wait)
            else:
                own.due = min(now + self._wait, latest) if own.has_grown else min(own.due, latest)

    def take(self, now: float) -> list[Item]:
        """Give all that is held, if any of it is due. A problem's first message has its news."""
        waiting = dict.fromkeys(key for _, touched in self._held for key in touched)
        if not any(self._problems[key].due <= now for key in waiting):
            return []
        news = {key: found for key in waiting if (found := self._news_of(key))}
        held, self._held = self._held, []
        return [Item(e, tuple(news.pop(key) for key in own if key in news)) for e, own in held]

    def _follow(self, event: Event) -> list[tuple[str, str]]:
        """Bring the problems up to a message. Give its own, and one that the event has left."""
        self.note(event)
        before = self._problem_of.pop((event.model, event.id), None)
        if before is None and not self._wants(event):
            return []
        touched = [(event.model, event.problem or event.id)]
        if before not in (None, touched[0][1]):
            touched.append((event.model, before))
            left = self._problems[touched[1]]
            left.open.discard(event.id)
            if len(left.events) > 1:
                del left.events[event.id]
            else:  # its last event stays, to say what it was
                left.events[event.id].closed = event.timestamp
                left.events[event.id].reason = "merged"
        own, kept = self._problems.setdefault(touched[0], _Followed()), KeptEvent(event, 0)
        own.events[event.id] = kept
        own.severity = max(own.severity, SEVERITIES.index(event.severity))
        if event.id in self.closed:  # its opening may come later, if partitions have been added
            kept.closed, kept.reason = event.timestamp, event.reason
            own.open.discard(event.id)
            if not own.size:  # it opened before the topic's oldest message, or the route's first
                own.size = own.told_size = 1
        else:
            self._problem_of[event.model, event.id] = touched[0][1]
            own.open.add(event.id)
            own.size += 1
        return touched

    def _news_of(self, key: tuple[str, str]) -> News | None:
        (model, id), own = key, self._problems[key]
        own.due = own.waiting_since = inf
        has_closed, is_first = not (own.open or self._is_open_in_state(key)), not own.told_size
        is_worse = bool(own.open) and (own.severity > own.told_severity or own.has_grown)
        if not (has_closed or is_first or is_worse):
            return None
        self._mark_told(key, has_closed)
        kind: Kind = "closed" if has_closed else "opened" if is_first else "updated"
        fleet, mutes = self._state.sources(model), self._state.mutes(model)
        return News(kind, model, Problem(id, list(own.events.values()), fleet, mutes), is_first)

    def _is_open_in_state(self, key: tuple[str, str]) -> bool:
        """An event's opening may have expired from the topic, or may not have been read yet."""
        known = self._problems[key].events
        own = (each for each in self._state.open_events(key[0]) if each.problem == key[1])
        unknown = (e for e in own if e.id not in known and (e.model, e.id) not in self._problem_of)
        return any(self._wants(each) and each.id not in self.closed for each in unknown)

    def _mark_told(self, key: tuple[str, str], has_closed: bool) -> None:
        own = self._problems.pop(key) if has_closed else self._problems[key]
        own.told_size, own.told_severity = own.size, own.severity


def announced(event: Event) -> Item:
    """Make the item of an event that is a problem of its own."""
    kept = KeptEvent(event, 0, event.timestamp if event.kind == "closed" else None, event.reason)
    problem = Problem(event.problem or event.id, [kept])
    return Item(event, (News(event.kind, event.model, problem, event.kind == "opened"),))
