"""Events as they are kept, with their evidence and what people did to them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal

from msgspec import Struct

from siameseduo.checks.usual.precedents import Precedent, Precedents
from siameseduo.events.evidence import KeptTrend
from siameseduo.limits import EVENTS_KEPT, NEAR_MISSES_KEPT
from siameseduo.messages.outputs import Event
from siameseduo.storage.parts import KeyedParts, Part

Status = Literal["raised", "held back", "near miss"]
Verdict = Literal["real", "false"]
_ACTIONS = 100


class Action(Struct):
    time: float
    by: str | None
    what: Literal["acknowledged", "real", "false", "taken back"]
    label: str | None = None
    note: str | None = None
    range: str | None = None  # the id of the range label that did it


class KeptEvent(Struct):
    event: Event  # as it opened, or would have
    status: Status
    made_at: float  # by the learning half's clock
    closed: float | None = None
    reason: str | None = None
    like: str | None = None  # by all that is known of it so far
    score: float = 0.0  # its highest
    signatures: list[bytes] = []
    trend: KeptTrend | None = None
    examples: list[
        tuple[float, Any]
    ] = []  # times and features, for a review to teach the classifier
    peak: tuple[str, float, Any] | None = None  # a near miss's reading: id, time and features
    asked: bool = False  # about that reading
    review: Action | None = None  # the latest
    actions: list[Action] = []
    corrected: list[str] = []  # the examples that someone gave a class of their own

    @property
    def verdict(self) -> Verdict | None:
        what = self.review and self.review.what
        return "real" if what == "real" else "false" if what == "false" else None

    @property
    def name(self) -> str | None:
        """The one that a person gave it."""
        return self.review.label if self.review else None

    @property
    def acknowledged(self) -> Action | None:
        return next((each for each in self.actions if each.what == "acknowledged"), None)

    @property
    def needs_attention(self) -> bool:
        is_open = self.status == "raised" and self.closed is None
        return is_open and not (self.verdict or self.acknowledged)

    def add(self, action: Action) -> None:
        self.actions = [*self.actions, action]
        if len(self.actions) > _ACTIONS:
            del self.actions[_ACTIONS // 2]
        if action.what != "acknowledged":
            self.review = action


KEPT = Part("event/", KeptEvent)


class KeptEvents(KeyedParts[KeptEvent]):
    """Oldest first. After changing one, `put` it again."""

    def __init__(self) -> None:
        super().__init__(KEPT)
        self._open: dict[str, dict[str, KeptEvent]] = defaultdict(dict)  # by source and id
        # The ids of closed ones: near misses that nobody has looked at, the unreviewed, the rest.
        self._closed: tuple[dict[str, None], ...] = {}, {}, {}
        self._asked: dict[str, str] = {}  # by the query's id
        self._precedents: Precedents | None = None

    def put(self, name: str, item: KeptEvent) -> None:
        super().put(name, item)
        self._index(name, item)

    def remove(self, name: str) -> None:
        if item := self.items.get(name):
            self._index(name, item, gone=True)
        super().remove(name)

    def restore(self, parts: Mapping[str, object]) -> None:
        stored = KEPT.all_in(parts)
        self.items = dict(sorted(stored.items(), key=lambda pair: pair[1].made_at))
        for id, kept in self.items.items():
            self._index(id, kept)

    def open_of(self, source: str) -> list[KeptEvent]:
        return list(self._open.get(source, {}).values())

    def asked_as(self, query: str) -> KeptEvent | None:
        return self.items.get(self._asked.get(query, ""))

    def made_since(self, time: float) -> Iterator[KeptEvent]:
        for kept in reversed(self.items.values()):
            if kept.made_at < time:
                return
            yield kept

    def precedents(self, width: int) -> Precedents:
        if self._precedents is None:
            reviewed = (kept for kept in self.items.values() if kept.verdict and kept.signatures)
            self._precedents = Precedents(list(map(precedent, reviewed)), width)
        return self._precedents

    def close(self, kept: KeptEvent, time: float, reason: str | None) -> None:
        kept.closed, kept.reason = max(time, kept.event.timestamp), reason
        self.put(kept.event.id, kept)

    def follow(self, events: Iterable[Event], now: float) -> None:
        """Keep those that opened and are not kept yet, and close those that closed."""
        for event in events:
            kept = self.items.get(event.id)
            if event.kind == "opened" and kept is None:
                self.put(event.id, KeptEvent(event, "raised", now))
            elif event.kind == "closed" and kept:
                self.close(kept, event.timestamp, event.reason)

    def make_room(self) -> int:
        """Gives how many were dropped. Reviewed ones go only to leave room for new ones."""
        (near_misses, unreviewed, reviewed), before = self._closed, len(self.items)
        while len(near_misses) > NEAR_MISSES_KEPT:
            self.remove(next(iter(near_misses)))
        while len(unreviewed) + len(reviewed) > EVENTS_KEPT:
            self.remove(next(iter(unreviewed if len(unreviewed) > EVENTS_KEPT // 10 else reviewed)))
        return before - len(self.items)

    def _index(self, id: str, kept: KeptEvent, gone: bool = False) -> None:
        source = kept.event.source
        self._open[source][id] = kept
        if gone or kept.closed is not None:
            del self._open[source][id]
            if not self._open[source]:
                del self._open[source]
        is_unseen = kept.status == "near miss" and not (kept.asked or kept.review)
        own = self._closed[0 if is_unseen else 2 if kept.verdict else 1]
        for ids in self._closed:
            if ids is own and kept.closed is not None and not gone:
                ids[id] = None
            else:
                ids.pop(id, None)
        if kept.asked and kept.peak:
            self._asked[kept.peak[0]] = id
            if gone:
                del self._asked[kept.peak[0]]
        if kept.review:
            self._precedents = None


def precedent(kept: KeptEvent) -> Precedent:
    event = kept.event
    return Precedent(
        event.id, event.source, kept.signatures, kept.verdict == "real", bool(kept.name)
    )
