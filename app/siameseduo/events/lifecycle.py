"""The life cycle of events: every way in which one opens, is updated and closes."""

import hashlib
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from math import inf

from msgspec import structs

from siameseduo.checks.drift.peers import is_season
from siameseduo.checks.drift.summaries import SUMMARY
from siameseduo.checks.findings import Finding
from siameseduo.errors import InputError
from siameseduo.events.grouping import Grouping, problem_of
from siameseduo.events.kept import KeptEvent, KeptEvents
from siameseduo.events.names import named
from siameseduo.events.severity import REVIEWED, SEASON, judge, rank
from siameseduo.events.updates import (
    FEED,
    FEED_STOPPED,
    NOWHERE,
    SOURCE,
    Decision,
    SourceRecord,
    SourceUpdate,
)
from siameseduo.messages.outputs import Event, Severity
from siameseduo.signals.schema import Schema
from siameseduo.storage.parts import KeyedParts

ACCEPTABLE = ("anomaly", "drift", "missing", "frozen")
_LEADING = 3  # signals of an anomaly or a drift; a weaker one that joins is no news
_MUCH_WORSE = 4.0  # times the score that was last told
_DECISIONS_KEPT = 32
_TICK = 0.001  # seconds between two updates, since consumers tell repeats by their times


@dataclass
class _Step:
    """One source's record while it is being changed, and the messages that come of that."""

    source: str
    record: SourceRecord
    time: float
    now: float = 0.0  # by the learning half's clock
    version: int = 0  # the model's
    messages: list[Event] = field(default_factory=list)


class OpenEvents(KeyedParts[SourceRecord]):
    """Turns findings into events, each of which opens and closes exactly once.

    Every finding has an event. A notice is kept and published nowhere. It is `opened`, under the
    same id, if it rises to a warning; `updated` when it gets worse, another signal joins it or its
    name changes; and `closed` when its finding ends, or a person ends it. Severity never falls. An
    update that is old, or says what is already so, changes nothing.

    >>> events = OpenEvents("pumps")
    >>> def tell(time, severity):
    ...     changes = {"anomaly": severity and Finding("anomaly", 0, severity)}
    ...     told = events.apply(SourceUpdate("pump-1", time, (0, time, 0), 0, changes))
    ...     return [(event.kind, event.severity) for event in told]
    >>> tell(1, "notice"), tell(2, "warning"), tell(3, "warning"), tell(4, "critical")
    ([], [('opened', 'warning')], [], [('updated', 'critical')])
    >>> tell(5, None)
    [('closed', 'critical')]
    """

    def __init__(self, model: str) -> None:
        super().__init__(SOURCE)
        self.kept = KeptEvents()
        self.summaries = KeyedParts(SUMMARY)  # each source's latest
        self._grouping = Grouping(self.kept)
        self.counts = Counter[str]()  # for the model to take
        self._model = model
        self._stopped: set[str] = set()  # the sources that are silent with their whole feed

    def restore(self, parts: Mapping[str, object]) -> None:
        super().restore(parts)
        self._grouping.forget()
        self._stopped = {name for name, record in self.items.items() if _is_stopped(record)}

    def record(self, source: str) -> SourceRecord | None:
        """A copy, since the scoring half tells a change by the stored record being another."""
        if (stored := self.items.get(source)) is None:
            return None
        return structs.replace(stored, events=dict(stored.events), findings=dict(stored.findings))

    def is_old(self, update: SourceUpdate) -> bool:
        if (record := self.items.get(update.source)) is None:
            return False
        is_passed = record.position is not None and update.position <= record.position
        return is_passed or update.overhauls < record.overhauls

    def apply(
        self, update: SourceUpdate, now: float = 0.0, version: int = 0, schema: Schema | None = None
    ) -> list[Event]:
        """Follow a change in a source's findings, and give the messages to publish."""
        if self.is_old(update):
            return []
        record = self.record(update.source) or SourceRecord(update.time, first_time=update.time)
        step, before = _Step(update.source, record, update.time, now, version), dict(record.events)
        record.time, record.position, record.made_at = update.position[1], update.position, now
        record.overhauls, record.retired, record.earlier = update.overhauls, False, {}
        if update.summary:
            self.summaries.put(update.source, update.summary)
        elif update.forgotten:
            self.summaries.remove(update.source)
        # What was found before the scoring half had heard of a decision no longer counts.
        decided = {each.slot for each in record.decisions if each.number > update.decisions}
        changes = {slot: found for slot, found in update.changes.items() if slot not in decided}
        self.change(step, dict.fromkeys(before) if update.forgotten else changes, update.reason)
        for slot, event in (before | record.events).items():
            if kept := self.kept.items.get(event.id):
                kept.add_evidence(update, record.findings.get(slot), schema)
                self.kept.put(event.id, kept)
        self.counts.update(["events_dropped"] * self.kept.make_room())
        return self._finish(step, update.reason, update.forgotten)

    def change(self, step: _Step, changes: Mapping[str, Finding | None], reason: str) -> None:
        record, has_closed = step.record, False
        for slot, finding in changes.items():
            event = record.events.get(slot)
            if event and (finding is None or _is_another_class(event, finding)):
                self._close(step, slot, "changed" if finding else reason)
                has_closed = True
            if finding:
                record.findings[slot] = finding
        # An event that closed may have been all that kept another a notice.
        for slot in list(record.findings) if has_closed else filter(changes.get, changes):
            self._follow(step, slot, is_news=slot in changes)

    def tell_name(self, id: str, time: float) -> list[Event]:
        """Publish the name that a person has just given an open event that is no anomaly."""
        kept = self.kept.items[id]
        is_told = kept.closed is None and not kept.is_notice and kept.event.type != "anomaly"
        if not (is_told and kept.review and kept.name):
            return []
        event = replace(kept.event, label=kept.name, note=kept.review.note)
        message = _update_of(kept, event, time)
        self.kept.put(id, kept)
        return [message]

    def follow_reviews(self, time: float) -> list[Event]:
        """Bring anomalies' names in line with the latest reviews. Gives the open ones' messages.

        A closed one is named anew only if its name came from such a review, or it was asked about.
        """
        changed, self.kept.retaught, messages = self.kept.retaught, {}, []
        for id in list(self.kept.items if any(changed.values()) else changed):
            if (kept := self.kept.items.get(id)) is None:
                continue
            before, is_affected = kept.event, id in changed or kept.like in changed
            is_open = kept.closed is None and before.source in self.items
            if before.type != "anomaly" or not (is_affected or is_open or kept.asked):
                continue
            kept.event = named(self.kept, kept, before, kept.deviations, keep=not is_affected)
            if kept.event == before:
                continue
            if is_open and (record := self.record(before.source)):
                record.events["anomaly"] = kept.event
                self.put(before.source, record)
                if kept.event.label != before.label and not kept.is_notice:
                    messages.append(_update_of(kept, kept.event, time))
            self.kept.put(id, kept)
        return messages

    def move(self, id: str, problem: str, time: float, by_hand: bool = True) -> list[Event]:
        """Put an event in another problem, as in a split or a merge, or their undo."""
        kept = self.kept.items[id]
        kept.event, kept.moved = replace(kept.event, problem=problem), by_hand
        self.kept.put(id, kept)
        self._grouping.forget()
        if kept.closed is not None:
            return []
        step, slot = self._holder(id, time)
        step.record.events[slot] = kept.event
        self.put(step.source, step.record)
        return [replace(kept.event, kind="updated", timestamp=max(time, kept.event.timestamp))]

    def accept(self, id: str, time: float) -> list[Event]:
        """Close an event, and have the checks take what its signals now do as usual."""
        step, slot = self._holder(id, time)
        check_acceptable(self.kept.items[id])
        self._decide(step, Decision(0, "accepted", slot, id))
        self._close(step, slot, "accepted")
        return self._finish(step, "accepted")

    def take_back_acceptance(self, id: str, time: float) -> list[Event]:
        """The checks go back to what they had learned. Trouble that lasts opens a new event."""
        event = self.kept.items[id].event
        if (record := self.record(event.source)) is None:
            return []
        step = _Step(event.source, record, time)
        self._decide(step, Decision(0, "restored", event.type, id))
        self.change(step, {event.type: None}, "changed")
        return self._finish(step, "changed")

    def set_ignored(self, source: str, signals: list[str], time: float) -> list[Event]:
        """Watch these signals of the source for limits alone. Events that name one close."""
        if (record := self.record(source)) is None:
            raise InputError(f"model {self._model!r} watches no source {source!r}")
        step, new = _Step(source, record, time), set(signals) - set(record.ignored)
        record.ignored = sorted(signals)
        for slot, finding in list(record.findings.items()):
            if slot in ACCEPTABLE and not new.isdisjoint(finding.names):
                self._decide(step, Decision(0, "dropped", slot, record.events[slot].id))
                self._close(step, slot, "ignored")
        return self._finish(step, "ignored")

    def overhaul(self, source: str, time: float, reason: str = "overhaul") -> list[Event]:
        """Start a source afresh. Updates made before the scoring half hears of it are dropped."""
        if (record := self.record(source)) is None:
            return []
        step = _Step(source, record, time)
        self.change(step, dict.fromkeys(record.events), reason)
        self.summaries.remove(source)
        record.overhauls, record.retired = record.overhauls + 1, reason == "retired"
        record.earlier = {}
        return self._finish(step, reason)

    def close_all(self, time: float, reason: str) -> list[Event]:
        return [e for source in list(self.items) for e in self.overhaul(source, time, reason)]

    def _follow(self, step: _Step, slot: str, is_news: bool) -> None:
        """Bring a finding's event up to it."""
        record = step.record
        finding = record.findings[slot]
        is_known = finding.severity == "notice" and self._is_known_fault(finding)
        severity, held = judge(step.source, finding, record, self.kept.verdicts(), is_known)
        is_drift = slot == "drift" and severity != "notice"
        if is_drift and is_season(step.source, finding, self.summaries.items, step.time):
            severity, held = "notice", SEASON
        kept = self.kept.items.get(record.events[slot].id) if slot in record.events else None
        if kept and kept.is_notice and kept.verdict == "false" and severity != "notice":
            self._close(step, slot, "raised")  # it has outgrown its review, and starts with none
            record.findings[slot], kept = finding, None
        if kept is None:
            event = record.events.get(slot) or self._new_notice(step, finding)
            kept = KeptEvent(event, step.now)
        if kept.is_notice:
            if held in REVIEWED and kept.held not in REVIEWED:
                self.counts["held_back"] += 1
            kept.held = held
        if severity != "notice":
            self._publish(step, kept, finding, severity)
        elif not kept.is_notice:
            self._rename(step, kept, self._named(kept, kept.event, finding))
        elif finding.score >= kept.score:
            kept.event = self._named(kept, _described(kept.event, finding), finding)
        if is_news:
            kept.add_finding(finding)
        record.events[slot] = kept.event
        self.kept.put(kept.event.id, kept)

    def _publish(self, step: _Step, kept: KeptEvent, finding: Finding, severity: Severity) -> None:
        """Open a notice, or tell what is new of an open event."""
        before, is_ranked = kept.event, finding.type in ("anomaly", "drift")
        leading = finding.names[:_LEADING] if is_ranked else finding.names
        told = finding.names if finding.type == "anomaly" else leading  # its order may change
        event = replace(before, severity=max(severity, before.severity, key=rank))
        event = _described(same := self._named(kept, event, finding), finding)
        if kept.is_notice:
            event = replace(event, since=finding.since, timestamp=step.time)
            problem = self._grouping.place(event, step.record.raised)
            kept.event = event = replace(event, model_version=step.version, problem=problem)
            self._grouping.add(kept)
            step.messages.append(event)
        else:
            is_worse = finding.type == "anomaly" and (
                finding.since > kept.told_since or finding.score > _MUCH_WORSE * kept.told_score > 0
            )
            has_grown = (
                is_worse or event.severity != before.severity or set(leading) - set(kept.told)
            )
            if not has_grown:
                self._rename(step, kept, same if finding.type == "anomaly" else event)
                return
            kept.has_grown |= bool(kept.actions)
            if finding.type != "anomaly":
                event = replace(event, label=kept.name or event.label)
            elif kept.verdict == "false":
                event = self._named(kept, event, finding)  # it has outgrown its review's name
            kept.updated = max(step.time, event.timestamp)
            step.messages.append(replace(event, kind="updated", timestamp=kept.updated))
        kept.event, kept.told = event, list(dict.fromkeys([*kept.told, *told]))
        kept.told_since, kept.told_score = finding.since, finding.score

    def _named(self, kept: KeptEvent, event: Event, finding: Finding) -> Event:
        if finding.type != "anomaly" or not self.kept.has_names:
            return event
        return named(self.kept, kept, event, [finding.deviations], keep=not kept.is_notice)

    def _rename(self, step: _Step, kept: KeptEvent, event: Event) -> None:
        """Take an open event that is no worse than it was, and tell only of a new name."""
        if event.label != kept.event.label:
            step.messages.append(_update_of(kept, event, step.time))
        kept.event = event

    def _is_known_fault(self, finding: Finding) -> bool:
        """One reading is too little to go by."""
        guess = finding.deviations.seconds and self.kept.namer().name(finding.deviations)
        return bool(guess and self.kept.items[guess.example].verdict == "real")

    def _new_notice(self, step: _Step, finding: Finding) -> Event:
        label = finding.label or (None if finding.type == "anomaly" else finding.type)
        about = self._model, step.source, finding.type, label, finding.since
        # A silence is the same whenever it was noticed. A clock set back passes times again.
        set_backs = step.record.reached[0]
        unique = *about, *[step.time] * (finding.type != "silent"), *[set_backs] * bool(set_backs)
        id = hashlib.sha256(repr(unique).encode()).hexdigest()[:20]
        while id in self.kept.items:
            id = hashlib.sha256(id.encode()).hexdigest()[:20]
        event = Event(id, self._model, step.source, "opened", *about[2:], step.time, [])
        return replace(event, model_version=step.version, severity="notice", problem=problem_of(id))

    def _close(self, step: _Step, slot: str, reason: str) -> None:
        """No event closes before it opened, even if the source's clock has been set back."""
        event = step.record.events.pop(slot)
        step.record.findings.pop(slot, None)
        time = max(step.time, event.timestamp)
        if kept := self.kept.items.get(event.id):
            kept.closed, kept.reason = time, reason
            self.kept.put(event.id, kept)
        if event.severity != "notice":
            step.messages.append(replace(event, kind="closed", timestamp=time, reason=reason))

    def _holder(self, id: str, time: float) -> tuple[_Step, str]:
        """The record in which an event is open, and its slot there."""
        if (kept := self.kept.items.get(id)) is None:
            raise InputError(f"model {self._model!r} keeps no event {id!r}")
        record = self.record(kept.event.source)
        for slot, event in record.events.items() if record else ():
            if record and event.id == id:
                return _Step(event.source, record, time), slot
        raise InputError(f"event {id!r} has closed already")

    def _decide(self, step: _Step, decision: Decision) -> None:
        decision.number = step.record.decided + 1
        step.record.decisions = [*step.record.decisions[1 - _DECISIONS_KEPT :], decision]

    def _finish(self, step: _Step, reason: str, is_forgotten: bool = False) -> list[Event]:
        """Store the record, and keep the feed's one event open while any source waits for it."""
        if is_forgotten:
            self.remove(step.source)
        else:
            self.put(step.source, step.record)
        was_stopped = bool(self._stopped)
        (self._stopped.add if _is_stopped(step.record) else self._stopped.discard)(step.source)
        if was_stopped == bool(self._stopped):
            return step.messages
        record = self.record(FEED) or SourceRecord(NOWHERE[1], position=NOWHERE)
        feed = _Step(FEED, record, step.time, step.now, step.version, step.messages)
        if not self._stopped:
            self.change(feed, {"silent": None}, reason)
            record.time = max(record.time, step.time)
        elif (since := step.record.findings["silent"].since) >= record.time:
            # Otherwise it is another source's gap in a stop that has been told, and is over.
            self.change(feed, {"silent": Finding("silent", since)}, reason)
        self.put(FEED, record)
        return step.messages


def check_acceptable(kept: KeptEvent) -> None:
    """Raises InputError, with what to do instead, unless a person can accept this event."""
    if kept.closed is not None:
        raise InputError(f"event {kept.event.id!r} has closed already")
    if (type := kept.event.type) not in ACCEPTABLE:
        advice = {"silent": "mute or retire its source", "limit": "change its rule"}
        raise InputError(
            f"a {type} event cannot be accepted: {advice.get(type, 'review it as false')}"
        )


def _described(event: Event, finding: Finding) -> Event:
    return replace(event, signals=finding.signals, features=list(finding.features))


def _update_of(kept: KeptEvent, event: Event, time: float) -> Event:
    """The message that tells of a name."""
    kept.updated = max(time, event.timestamp, (kept.updated or -inf) + _TICK)
    return replace(event, kind="updated", timestamp=kept.updated)


def _is_stopped(record: SourceRecord) -> bool:
    return "silent" in record.findings and record.findings["silent"].held == FEED_STOPPED


def _is_another_class(event: Event, finding: Finding) -> bool:
    is_classified = event.type in ("fault", "novel")
    return is_classified and event.label != (finding.label or finding.type)
