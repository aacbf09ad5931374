"""Keeps each source's findings and the learning half's record of it in step."""

from collections.abc import Mapping
from math import inf

from msgspec import structs

from siameseduo.checks.deviations import Deviations
from siameseduo.checks.drift.summaries import Summary
from siameseduo.checks.findings import SLOTS, Finding
from siameseduo.events.lifecycle import ACCEPTABLE
from siameseduo.events.mutes import MUTES, Mutes
from siameseduo.events.updates import ANNOUNCED, SOURCE, Decision, SourceRecord, SourceUpdate
from siameseduo.monitor.checks import Checks
from siameseduo.monitor.sources import Condition, Source
from siameseduo.storage.migrations.upgrading import inherited_period
from siameseduo.storage.parts import StoredPart

_ANSWER_WITHIN = 60.0  # seconds; after that an update is taken to be lost
_ACCEPTANCES_KEPT = 4  # for each source; an earlier one can no longer be taken back by its checks


class Conditions:
    """Makes an update of each change in a source's findings, and follows what people decide.

    An update has a position in its source's own time. One whose position has been passed is not
    sent, so readings that are scored again say nothing twice.
    """

    def __init__(self, checks: Checks, stored: StoredPart) -> None:
        self.updates: list[SourceUpdate] = []
        self._checks, self._stored = checks, stored
        self._stored_mutes: object = None
        self._mutes = Mutes()

    @property
    def mutes(self) -> Mutes:
        if (stored := self._stored(MUTES)) is not self._stored_mutes:
            self._stored_mutes, self._mutes = stored, MUTES.read(stored) if stored else Mutes()
        return self._mutes

    def change(
        self,
        source: Source,
        changes: Mapping[str, Finding | None],
        time: float,
        reason: str = "recovered",
        reading_time: float | None = None,
    ) -> SourceUpdate | None:
        """`reading_time` is that of the last reading before the change, by default the latest."""
        own = source.watched[0]
        own.findings = {
            slot: found for slot, found in (own.findings | dict(changes)).items() if found
        }
        source.changed = True
        at = own.set_backs, own.last_time if reading_time is None else reading_time
        if at < own.sent[:2]:
            return None
        own.sent = (*at, own.sent[2] + 1 if at == own.sent[:2] else 0)
        about = source.name, time, own.sent, own.overhauls
        self.updates.append(SourceUpdate(*about, dict(changes), reason, decisions=own.decided))
        return self.updates[-1]

    def announce(self, source: Source, time: float) -> None:
        """Send all its findings. An event with none lost the state that could have ended it."""
        own = source.watched[0]
        changes: dict[str, Finding | None] = {slot: own.findings.get(slot) for slot in SLOTS}
        own.announced = bool(self.change(source, changes, time, "forgotten", time))

    def summarise(self, source: Source, summary: Summary) -> None:
        if update := self.change(source, {}, summary.time, reading_time=summary.time):
            update.summary = summary

    def describe(self, source: Source, deviations: Deviations, time: float) -> None:
        """Send an anomaly's latest deviations. Those of the calm after it go with its end."""
        if anomaly := source.watched[0].findings.get("anomaly"):
            anomaly = structs.replace(anomaly, deviations=deviations)
            self.change(source, {"anomaly": anomaly}, time, reading_time=time)
            return
        for update in self.updates[-len(SLOTS) :]:
            if (update.source, update.time) == (source.name, time) and "anomaly" in update.changes:
                update.calm = deviations

    def drop(self, source: Source, time: float, reason: str, but: str = "") -> None:
        """Close its events. Trouble that goes on is found anew."""
        own = source.watched[0]
        self._checks.release(source)
        if slots := [slot for slot in own.findings if slot != but]:
            self.change(source, dict.fromkeys(slots), time, reason)

    def end_change(self, source: Source, time: float) -> None:
        """An announced change is over, so what it left is accepted; or else it was taken back."""
        own = source.watched[0]
        was_announced = self.mutes.last_end(source.name, own.last_time, own.last_time, True) > -inf
        for slot, finding in list(own.findings.items()):
            if finding.held == ANNOUNCED and slot in ACCEPTABLE:
                if was_announced:
                    self._checks.accept(source, finding)
                lasting = None if was_announced else structs.replace(finding, held="")
                self.change(source, {slot: lasting}, time, "accepted")

    def forget(self, source: Source, after: float, reason: str) -> None:
        """Close its events, and have its record dropped."""
        if update := self.change(source, {}, source.watched[0].last_time + after, reason):
            update.forgotten = True

    def follow_record(self, source: Source, now: float) -> Condition:
        """The source's condition, up to date with what the learning half has stored."""
        own, stored = self._checks.sources.watch(source), self._stored(SOURCE + source.name)
        if stored is not None and stored is not source.record:
            record = SOURCE.read(stored)
            self._adopt(source, record)
            source.record, source.answered = stored, record.reached
            source.answered_at = record.made_at or -inf
        if stored is not None and source.answered >= own.sent:
            source.waiting_since = inf
        elif now - source.waiting_since > _ANSWER_WITHIN:
            own.announced, source.waiting_since = False, now
        else:
            source.waiting_since = min(source.waiting_since, now)
        return own

    def _adopt(self, source: Source, record: SourceRecord) -> None:
        own, signals = source.watched
        if source.ignored != record.ignored:
            source.ignored = record.ignored
            self._checks.table.renew_roles(signals)
        for decision in record.decisions:
            if decision.number > own.decided:
                self._follow(source, decision)
        own.decided = record.decided
        if record.overhauls > own.overhauls:
            own.overhauls, own.findings, own.leap = record.overhauls, {}, None
            own.announced = own.announced and not record.retired
            own.accepted = {}
            self._checks.start_afresh(source)
        elif record.reached < own.sent:
            return  # an update is still on its way there
        if own.last_time == -inf:  # its state is lost, or is yet to be made
            own.set_backs, own.last_time = record.reached[:2]
            source.classifier.period = inherited_period(record.earlier)
        own.sent = record.reached
        self._resume(source, record.findings)
        own.announced = own.announced and own.findings.keys() == record.findings.keys()

    def _resume(self, source: Source, findings: Mapping[str, Finding]) -> None:
        """Take up the findings that reading the same readings again would not bring back."""
        own, period = source.watched[0], source.classifier.period
        own.findings.pop("silent", None)
        if silence := findings.get("silent"):
            own.findings["silent"] = silence
        for slot in findings.keys() & {"missing", "frozen"} if source.record is None else ():
            lapse = own.findings.setdefault(slot, findings[slot])
            self._checks.table.add_signals(source.watched[1], lapse.features)
            self._checks.presence.resume(source.watched[1], lapse)
        if (fault := findings.get("class")) and "class" not in own.findings:
            own.findings["class"] = fault
            if not (period and period.name is not None):
                self._checks.classifier.resume(source, fault)

    def _follow(self, source: Source, decision: Decision) -> None:
        own = source.watched[0]
        finding = own.findings.pop(decision.slot, None)
        if decision.what == "accepted":
            if finding:
                latest = list(own.accepted.items())[1 - _ACCEPTANCES_KEPT :]
                own.accepted = dict(latest) | {decision.event: self._checks.accept(source, finding)}
            return
        self._checks.restore(source, own.accepted.pop(decision.event, {}))
        self._checks.release(source, decision.slot)
