"""Events as they are kept, with their evidence and what people did to them."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any, Literal

from msgspec import Struct

from siameseduo.checks.findings import Finding
from siameseduo.checks.signatures import Signature
from siameseduo.events.evidence import kept_trend
from siameseduo.events.precedents import Precedent, Precedents
from siameseduo.events.updates import SourceUpdate
from siameseduo.limits import EVENTS_KEPT, NOTICES_KEPT
from siameseduo.messages.outputs import Event
from siameseduo.signals.schema import Schema
from siameseduo.signals.trends import Trend
from siameseduo.storage.parts import KeyedParts, Part

Verdict = Literal["real", "false"]
_ACTIONS, _SIGNATURES, _EXAMPLES = 100, 16, 6


class Action(Struct):
    """Something that a person did to an event."""

    time: float
    by: str | None
    what: Literal["acknowledged", "real", "false", "taken back", "accepted", "acceptance undone"]
    label: str | None = None
    note: str | None = None
    range: str | None = None  # the id of the range label that did it
    problem: str | None = None  # if it was done to all of that at once, and so is one answer
    teaches: bool = True  # the classifier; of a problem's events, only one does


class KeptEvent(Struct):
    """The history of one event. Its source's record says whether it is open."""

    event: Event  # with the time at which it opened, and what was last told of it
    made_at: float  # by the learning half's clock
    closed: float | None = None
    reason: str | None = None
    held: str = ""  # why it is a notice, where its check took it for more
    like: str | None = None  # by all that is known of it so far
    score: float = 0.0  # its highest
    told: list[str] = []  # the signals that its messages have led with
    told_since: float = 0.0  # of the finding that was last told, and its score
    told_score: float = 0.0
    updated: float | None = None  # when its last `updated` message was
    has_grown: bool = False  # since someone last acknowledged or reviewed it
    moved: bool = False  # whether a person put it in its problem
    signatures: list[Signature] = []
    trend: Trend | None = None
    examples: list[tuple[float, Any]] = []  # times and features, for a review to teach
    peak: tuple[str, float, Any] | None = None  # a notice's reading: id, time and features
    asked: bool = False  # about that reading
    review: Action | None = None  # the latest
    actions: list[Action] = []
    corrected: list[str] = []  # the examples that someone gave a class of their own

    @property
    def is_notice(self) -> bool:
        return self.event.severity == "notice"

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
    def accepted(self) -> Action | None:
        given = [each for each in self.actions if each.what in ("accepted", "acceptance undone")]
        return given[-1] if given and given[-1].what == "accepted" else None

    @property
    def needs_attention(self) -> bool:
        is_open = not self.is_notice and self.closed is None
        return is_open and (self.has_grown or not (self.verdict or self.acknowledged))

    def add(self, action: Action) -> None:
        self.actions, self.has_grown = [*self.actions, action], False
        if len(self.actions) > _ACTIONS:
            del self.actions[_ACTIONS // 2]
        if action.what in ("real", "false", "taken back"):
            self.review = action

    def add_finding(self, finding: Finding, precedents: Precedents) -> None:
        """Note what later anomalies are compared by. A dismissal is of what was seen by then."""
        if finding.type != "anomaly":
            return
        if self.is_notice and finding.score > self.score and not self.asked:
            self.peak = None  # this update's evidence has the new one
        self.score = max(self.score, finding.score)
        has_outgrown = self.verdict == "false" and (self.is_notice or self.has_grown)
        if finding.signature.names and not has_outgrown:
            self.signatures = [*self.signatures[: _SIGNATURES - 1], finding.signature]
            self.like = precedents.most_alike(finding.signature, self.event.id, not self.is_notice)

    def add_evidence(
        self, update: SourceUpdate, finding: Finding | None, schema: Schema | None
    ) -> None:
        if (seen := update.evidence) is None:
            return
        is_classified = self.event.type in ("fault", "novel")
        shown = (seen.features or seen.signals) if is_classified else seen.signals or seen.features
        if shown:
            self.trend = kept_trend(self.trend, shown, finding.names if finding else ())
        fits = schema is not None and seen.fits(len(schema.names))
        features = schema.features(seen.values) if schema and fits else None
        if is_classified and seen.abnormal and fits and len(self.examples) < _EXAMPLES:
            self.examples = [*self.examples, (update.time, features)]
        if self.is_notice and self.score and self.peak is None and seen.reading:
            self.peak = seen.reading, update.time, features


KEPT = Part("event/", KeptEvent)


class KeptEvents(KeyedParts[KeptEvent]):
    """Oldest first. After changing one, `put` it again."""

    def __init__(self) -> None:
        super().__init__(KEPT)
        # The ids of closed ones: notices that nobody has looked at, the unreviewed, the rest.
        self._closed: tuple[dict[str, None], ...] = {}, {}, {}
        self._asked: dict[str, str] = {}  # by the query's id
        self._precedents: Precedents | None = None
        self._taught: dict[str, object] = {}  # by each reviewed one, to tell when that changes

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

    def asked_as(self, query: str) -> KeptEvent | None:
        return self.items.get(self._asked.get(query, ""))

    def made_since(self, time: float) -> Iterator[KeptEvent]:
        """Of the latest few hundred. A replay may play sources one after another."""
        return (kept for kept in islice(reversed(self.items.values()), 500) if kept.made_at >= time)

    def precedents(self) -> Precedents:
        if self._precedents is None:
            reviewed = (
                kept for kept in self.items.values() if kept.verdict and is_comparable(kept)
            )
            self._precedents = Precedents(list(map(precedent, reviewed)))
        return self._precedents

    def make_room(self) -> int:
        """Gives how many were dropped. Reviewed ones go only to leave room for new ones."""
        (notices, unreviewed, reviewed), before = self._closed, len(self.items)
        while len(notices) > NOTICES_KEPT:
            self.remove(next(iter(notices)))
        while len(unreviewed) + len(reviewed) > EVENTS_KEPT:
            self.remove(next(iter(unreviewed if len(unreviewed) > EVENTS_KEPT // 10 else reviewed)))
        return before - len(self.items)

    def _index(self, id: str, kept: KeptEvent, gone: bool = False) -> None:
        is_unseen = kept.is_notice and not (kept.asked or kept.review)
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
        taught = (
            (kept.review, kept.name, kept.signatures[-1:]) if kept.review and not gone else None
        )
        if taught != self._taught.pop(id, None):
            self._precedents = None
        if taught:
            self._taught[id] = taught


def is_comparable(kept: KeptEvent) -> bool:
    return bool(kept.signatures) and all(each.names for each in kept.signatures)


def precedent(kept: KeptEvent) -> Precedent:
    event = kept.event
    answer = (kept.review and kept.review.problem) or event.id
    return Precedent(
        event.id, event.source, kept.signatures, kept.verdict == "real", bool(kept.name), answer
    )
