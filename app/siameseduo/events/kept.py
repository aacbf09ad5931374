"""Events as they are kept, with their evidence and what people did to them."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, Literal

from msgspec import Struct, structs

from siameseduo.checks.classifier.naming import Example, Namer
from siameseduo.checks.deviations import Deviations
from siameseduo.checks.findings import Finding
from siameseduo.events.evidence import kept_trend
from siameseduo.events.line import LATEST
from siameseduo.events.updates import SourceUpdate
from siameseduo.events.verdicts import Reviewed, Verdicts
from siameseduo.limits import EVENTS_KEPT, NOTICES_KEPT
from siameseduo.messages.outputs import Event
from siameseduo.signals.schema import Schema
from siameseduo.signals.trends import Trend
from siameseduo.storage.parts import KeyedParts, Part

Verdict = Literal["real", "false"]
_ACTIONS, _DEVIATIONS, _EXAMPLES = 100, 24, 6  # of one event
_APART = 1.3  # times as long as it had lasted at the one before, for deviations to be kept
# A fault is known by how it begins. What follows later is as often like another's.
_NAMED_WITHIN, _TEACHES_WITHIN = 2 * 3600.0, 4 * 3600.0  # seconds from when it opened
_TEACHING, _CALM = 50, 100  # the latest events of one class, and the latest calm moments


class Action(Struct):
    """Something that a person did to an event."""

    time: float
    by: str | None
    what: Literal["acknowledged", "real", "false", "taken back", "accepted", "acceptance undone"]
    label: str | None = None
    note: str | None = None
    range: str | None = None  # the id of the label that did it, if that was of a range or a reading
    problem: str | None = None  # if it was done to all of that at once, and so is one answer
    teaches: bool = True  # the classifier; of a problem's events, not all do


class KeptEvent(Struct):
    """The history of one event. Its source's record says whether it is open."""

    event: Event  # with the time at which it opened, and what was last told of it
    made_at: float  # by the learning half's clock
    closed: float | None = None
    reason: str | None = None
    held: str = ""  # why it is a notice, where its check took it for more
    like: str | None = None  # the event that it got a name from, even if that has been taken back
    score: float = 0.0  # its highest
    told: list[str] = []  # the signals that its messages have led with
    told_since: float = 0.0  # of the finding that was last told, and its score
    told_score: float = 0.0
    updated: float | None = None  # when its last `updated` message was
    has_grown: bool = False  # since someone last acknowledged or reviewed it
    moved: bool = False  # whether a person put it in its problem
    deviations: list[Deviations] = []  # an anomaly's, from its start to its end
    calm: Deviations | None = None  # its source's once it was over: a normal example, unlabelled
    trend: Trend | None = None
    examples: list[tuple[float, Any]] = []  # times and features, for a review to teach
    peak: tuple[str, float, Any] | None = None  # an anomaly's reading: id, time and features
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

    @property
    def example(self) -> Example:
        """What it teaches, once it has been reviewed."""
        return Example(self.event.id, self.name, self.of_onset(self.deviations, _TEACHES_WITHIN))

    def of_onset(
        self, rows: Sequence[Deviations], within: float = _NAMED_WITHIN
    ) -> list[Deviations]:
        """Those of its deviations by which it may be named."""
        return [row for row in rows if self.is_notice or row.time <= self.event.timestamp + within]

    def add(self, action: Action) -> None:
        self.actions, self.has_grown = [*self.actions, action], False
        if len(self.actions) > _ACTIONS:
            del self.actions[_ACTIONS // 2]
        if action.what in ("real", "false", "taken back"):
            self.review = action

    def add_finding(self, finding: Finding) -> None:
        """Note what later anomalies are compared by. A dismissal is of what was seen by then."""
        if finding.type != "anomaly":
            return
        if self.is_notice and finding.score > self.score and not self.asked:
            self.peak = None  # this update's evidence has the new one
        self.score = max(self.score, finding.score)
        has_outgrown = self.verdict == "false" and (self.is_notice or self.has_grown)
        if finding.deviations.names and not has_outgrown:
            rows, new = self.deviations, finding.deviations
            is_crowded = (
                rows[1:] and rows[-2].seconds <= rows[-1].seconds < _APART * rows[-2].seconds
            )
            if is_crowded or len(rows) >= _DEVIATIONS:
                rows, new = rows[:-1], structs.replace(new, score=max(new.score, rows[-1].score))
            self.deviations = [*rows, new]

    def add_evidence(
        self, update: SourceUpdate, finding: Finding | None, schema: Schema | None
    ) -> None:
        if update.calm and self.event.type == "anomaly":
            self.calm = update.calm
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
        if self.score and self.peak is None and seen.reading:
            self.peak = seen.reading, update.time, features


KEPT = Part("event/", KeptEvent)


class KeptEvents(KeyedParts[KeptEvent]):
    """Oldest first. After changing one, `put` it again."""

    def __init__(self) -> None:
        super().__init__(KEPT)
        # The ids of closed ones: unseen notices, the unreviewed, the reviewed and the named.
        self._closed: tuple[dict[str, None], ...] = {}, {}, {}, {}
        self._asked: dict[str, str] = {}  # by the query's id
        self._verdicts: Verdicts | None = None
        self._reviewed: dict[str, Reviewed] = {}  # by event
        self._on: dict[str, set[str]] = defaultdict(set)  # those events, by source
        self._namer: Namer | None = None
        self._calms: dict[str, Deviations] = {}  # by event
        self._latest_calms: list[Deviations] | None = None
        # By each reviewed one, to tell when that changes: what was said, and its last deviations.
        self._taught: dict[str, tuple[object, object]] = {}
        self._names: dict[str, str] = {}  # that people gave, by event
        # Those whose reviews changed, and whether the classifier did, for names to follow.
        self.retaught: dict[str, bool] = {}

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
        self.retaught.clear()

    def asked_as(self, query: str) -> KeptEvent | None:
        return self.items.get(self._asked.get(query, ""))

    def made_since(self, time: float) -> Iterator[KeptEvent]:
        """Of the latest few hundred. A replay may play sources one after another."""
        return (kept for kept in islice(reversed(self.items.values()), 500) if kept.made_at >= time)

    @property
    def has_names(self) -> bool:
        return bool(self._names)

    @property
    def names(self) -> list[str]:
        """That people have given to anomalies."""
        return sorted(set(self._names.values()))

    def verdicts(self) -> Verdicts:
        if self._verdicts is None:
            latest = [kept.event.id for kept in islice(self._with_verdicts(), LATEST)][::-1]
            shared = set(latest)

            def earlier(source: str) -> list[Reviewed]:
                return [self._reviewed[id] for id in sorted(self._on[source] - shared)]

            self._verdicts = Verdicts([self._reviewed[id] for id in latest], earlier)
        return self._verdicts

    def namer(self) -> Namer:
        """The classifier, as the reviews that stand have taught it."""
        if self._namer is None:
            examples, counts = [], Counter[str | None]()
            for kept in self._with_verdicts() if self._names else ():
                if kept.review and kept.review.teaches and (kept.name or kept.verdict == "false"):
                    counts[kept.name] += 1
                    if counts[kept.name] <= _TEACHING:
                        examples.append(kept.example)
            self._namer = Namer(examples[::-1], self._calm)
        return self._namer

    def make_room(self) -> int:
        """Gives how many were dropped. Reviewed ones go only for want of room, and named last."""
        (notices, unreviewed, reviewed, named), before = self._closed, len(self.items)
        while len(notices) > NOTICES_KEPT:
            self.remove(next(iter(notices)))
        while len(unreviewed) + len(reviewed) + len(named) > EVENTS_KEPT:
            is_many = len(unreviewed) > EVENTS_KEPT // 10
            self.remove(next(iter(unreviewed if is_many else reviewed or named)))
        return before - len(self.items)

    def _with_verdicts(self) -> Iterator[KeptEvent]:
        """The newest first."""
        return (kept for id, kept in reversed(self.items.items()) if id in self._reviewed)

    def _calm(self) -> list[Deviations]:
        if self._latest_calms is None:
            calms = (kept.calm for kept in reversed(self.items.values()) if kept.calm)
            self._latest_calms = list(islice(calms, _CALM))
        return self._latest_calms

    def _index(self, id: str, kept: KeptEvent, gone: bool = False) -> None:
        is_unseen = kept.is_notice and not (kept.asked or kept.review)
        own = self._closed[0 if is_unseen else 3 if kept.name else 2 if kept.verdict else 1]
        for ids in self._closed:
            if ids is own and kept.closed is not None and not gone:
                ids[id] = None
            else:
                ids.pop(id, None)
        if kept.asked and kept.peak:
            self._asked[kept.peak[0]] = id
            if gone:
                del self._asked[kept.peak[0]]
        if kept.calm and (self._calms.pop(id, None) is not kept.calm or gone):
            self._latest_calms = None
        if kept.calm and not gone:
            self._calms[id] = kept.calm
        self._note_teaching(id, None if gone else kept)

    def _note_teaching(self, id: str, kept: KeptEvent | None) -> None:
        before = self._taught.pop(id, (None, None))
        was_example = self._is_example(id)
        self._names.pop(id, None)
        if kept and kept.review and kept.event.type == "anomaly":
            self._taught[id] = (kept.review, kept.name), kept.deviations[-1:]
            if kept.name:
                self._names[id] = kept.name
        if (after := self._taught.get(id, (None, None))) != before:
            self._verdicts = None
            if old := self._reviewed.pop(id, None):
                self._on[old.source].discard(id)
            if kept and kept.verdict and is_comparable(kept):
                self._reviewed[id] = _reviewed(kept)
                self._on[kept.event.source].add(id)
        is_example = was_example or self._is_example(id)
        if is_example and after != before:
            self._namer = None
        if kept and after[0] != before[0]:
            self.retaught[id] = is_example or self.retaught.get(id, False)

    def _is_example(self, id: str) -> bool:
        """A review that only says "real" teaches the classifier nothing."""
        return id in self._names or (id in self._reviewed and not self._reviewed[id].real)


def is_comparable(kept: KeptEvent) -> bool:
    return bool(kept.deviations) and all(each.names for each in kept.deviations)


def _reviewed(kept: KeptEvent) -> Reviewed:
    answer = (kept.review and kept.review.problem) or kept.event.id
    return Reviewed(kept.event.source, kept.deviations, kept.verdict == "real", answer)
