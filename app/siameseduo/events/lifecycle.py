"""The learning half's record of each source, from which events open and close exactly once."""

import hashlib
from dataclasses import replace

from msgspec import structs

from siameseduo.events.updates import ANOMALY, SOURCE, Finding, SourceRecord, SourceUpdate
from siameseduo.messages.outputs import Event
from siameseduo.storage.parts import KeyedParts


class OpenEvents(KeyedParts[SourceRecord]):
    """An update that is old, or says what is already so, changes nothing.

    >>> events, hot = OpenEvents("pumps"), {"condition": Finding("fault", "hot", since=0)}
    >>> [event.kind for event in events.apply(SourceUpdate("pump-1", 60, (0, 60, 0), 0, hot))]
    ['opened']
    >>> events.apply(SourceUpdate("pump-1", 63, (0, 63, 0), 0, hot))
    []
    >>> [(event.kind, event.reason) for event in events.overhaul("pump-1", 90)]
    [('closed', 'overhaul')]
    """

    def __init__(self, model: str) -> None:
        super().__init__(SOURCE)
        self._model = model

    def record(self, source: str) -> SourceRecord | None:
        """A copy, since the scoring half tells a change by the stored record being another."""
        stored = self.items.get(source)
        return structs.replace(stored, events=dict(stored.events)) if stored else None

    def is_old(self, update: SourceUpdate) -> bool:
        if (record := self.items.get(update.source)) is None:
            return False
        is_passed = record.position is not None and update.position <= record.position
        return is_passed or update.overhauls < record.overhauls

    def apply(
        self, update: SourceUpdate, now: float = 0.0, version: int = 0, anomaly: Event | None = None
    ) -> list[Event]:
        """An anomaly opens only if it is given: the reviews decide that."""
        if self.is_old(update):
            return []
        record = self.record(update.source) or SourceRecord(update.time)
        if update.forgotten:
            self.remove(update.source)
            return self.close(record, list(record.events), update.time, update.reason)
        events = self.change(record, update, version)
        if anomaly:
            events.append(anomaly)
            record.events[ANOMALY] = anomaly
        kept = record.events, update.position, update.overhauls, now
        finding = update.changes.get(ANOMALY, record.anomaly)
        self.put(update.source, SourceRecord(update.position[1], *kept, finding))
        return events

    def change(self, record: SourceRecord, update: SourceUpdate, version: int) -> list[Event]:
        events = []
        for slot, finding in update.changes.items():
            if finding is None:
                events += self.close(record, [slot], update.time, update.reason)
            elif slot == ANOMALY:
                continue
            elif slot not in record.events or record.events[slot].label != finding.label:
                events += self.close(record, [slot], update.time, "changed")
                events.append(event := self.opening(update, finding, version))
                record.events[slot] = event
        return events

    def overhaul(self, source: str, time: float, reason: str = "overhaul") -> list[Event]:
        """Updates made before the scoring half has heard of it no longer count."""
        if (record := self.record(source)) is None:
            return []
        closed = self.close(record, list(record.events), time, reason)
        record.overhauls, record.retired = record.overhauls + 1, reason == "retired"
        record.period = record.anomaly = None
        self.put(source, record)
        return closed

    def close_all(self, time: float, reason: str) -> list[Event]:
        records = filter(None, map(self.record, self.items))
        return [
            e for record in records for e in self.close(record, list(record.events), time, reason)
        ]

    @staticmethod
    def close(record: SourceRecord, slots: list[str], time: float, reason: str) -> list[Event]:
        """No event closes before it opened, even if the source's clock has been set back."""
        opened = (record.events.pop(slot) for slot in slots if slot in record.events)
        return [
            replace(event, kind="closed", timestamp=max(time, event.timestamp), reason=reason)
            for event in opened
        ]

    def opening(self, update: SourceUpdate, finding: Finding, version: int) -> Event:
        about = self._model, update.source, finding.type, finding.label, finding.since, update.time
        # A clock that was set back may pass the same times again.
        unique = (*about, update.position[0]) if update.position[0] else about
        id = hashlib.sha256(repr(unique).encode()).hexdigest()[:20]
        evidence = list(finding.features), None, finding.signals, version
        return Event(id, self._model, update.source, "opened", *about[2:], *evidence)
