"""Sources' records, kept events and journal entries of formats 1 and 2.

Format 2 kept near misses and held-back anomalies apart from events, and they become notices. Its
trends went by the places of the model's features, and now go by name. So did the signatures by
which it compared anomalies. Those become deviations, so that its reviews go on teaching.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct, structs

from siameseduo.checks.classifier.baselines import BaselineOffer
from siameseduo.checks.classifier.check import finding_of, verdicts_of
from siameseduo.checks.classifier.periods import AbnormalPeriod
from siameseduo.checks.deviations import Deviations
from siameseduo.checks.findings import Finding
from siameseduo.checks.holding import Hold
from siameseduo.errors import InputError
from siameseduo.events.evidence import Evidence
from siameseduo.events.grouping import problem_of
from siameseduo.events.kept import KeptEvent
from siameseduo.events.lifecycle import OpenEvents
from siameseduo.events.severity import DISMISSED
from siameseduo.events.updates import Position, SourceRecord, SourceUpdate
from siameseduo.messages.outputs import Event, Signal
from siameseduo.model.entries.updates import Updates
from siameseduo.model.model import Effects, Model
from siameseduo.model.parts import WEIGHTS
from siameseduo.signals.trends import Rhythms, Trend
from siameseduo.storage.migrations.upgrading import Tree
from siameseduo.storage.parts import Part


class OldFinding(Struct):
    type: str
    label: str | None
    since: float
    features: tuple[str, ...] = ()
    signals: tuple[Signal, ...] = ()
    score: float = 0.0
    signature: bytes = b""

    def upgraded(self, fields: Sequence[str] = ()) -> Finding:
        is_notice = self.type == "anomaly" and 0 < self.score <= 1
        return Finding(
            self.type,
            self.since,
            "notice" if is_notice else "warning",
            self.signals,
            self.features,
            self.label if self.type == "fault" else None,
            self.score,
            _of_signature(Deviations((), self.signature), fields) if fields else Deviations(),
        )


class OldPeriod(Struct):
    since: float
    condition: str | None
    evidence: float = 0.0
    name: str | None = None
    leads: dict[str, float] = {}

    def upgraded(self, time: float) -> AbnormalPeriod:
        state = self.condition is not None, True, self.name is not None
        hold = Hold(self.since, time, self.evidence, *state)
        return AbnormalPeriod(hold, self.condition, self.name, self.leads)


def slot_of(old: str) -> str:
    return "class" if old == "condition" else old


def upgraded_record(tree: Tree) -> Tree:
    events = {slot_of(slot): _alone(event) for slot, event in tree.get("events", {}).items()}
    findings = {
        slot: _finding_behind(msgspec.convert(each, Event)) for slot, each in events.items()
    }
    if anomaly := tree.get("anomaly"):
        findings["anomaly"] = msgspec.convert(anomaly, OldFinding).upgraded()
    period = tree.get("spell") and msgspec.convert(tree["spell"], OldPeriod).upgraded(tree["time"])
    earlier = {"period": msgspec.to_builtins(period), "constant": tree.get("constant")}
    earlier = {name: value for name, value in earlier.items() if value is not None}
    return tree | {"events": events, "findings": findings, "earlier": earlier}


def upgraded_event(tree: Tree) -> Tree:
    event, status = tree["event"], tree["status"]
    return tree | {
        "event": _alone(event) | {"severity": "warning" if status == "raised" else "notice"},
        "held": DISMISSED if status == "held back" else "",
        "told": [*(signal["name"] for signal in event.get("signals", ())), *event["features"]],
        "told_since": event["timestamp"],
        "told_score": tree.get("score", 0.0),
        "deviations": [[[], values] for values in tree.get("signatures", ())],
    }


def period_in(earlier: Mapping[str, Any]) -> AbnormalPeriod | None:
    return msgspec.convert(earlier.get("period"), AbnormalPeriod | None)


def join_up(events: OpenEvents, parts: Mapping[str, object]) -> None:
    """What no one part can do alone: link records and kept events, and convert the signatures."""
    kept, fields = events.kept, None
    for record in events.items.values():
        for event in record.events.values():
            if event.id not in kept.items:  # format 1 kept only those that were open
                kept.put(event.id, KeptEvent(event, event.timestamp, told=list(event.features)))
    for id, each in list(kept.items.items()):
        if not all(row.names for row in each.deviations):
            fields = _fields_in(parts) if fields is None else fields
            rows = (_of_signature(row, fields) for row in each.deviations)
            each.deviations = [row for row in rows if row.names]
            kept.put(id, each)
        own = events.record(each.event.source) if each.is_notice and each.closed is None else None
        if own and each.event.type in own.findings.keys() - own.events.keys():
            own.events[each.event.type] = each.event
            events.put(each.event.source, own)
    kept.retaught.clear()


class _OldEvidence(Struct):
    points: bytes
    columns: Sequence[int]
    reading: str = ""
    row: bytes = b""
    abnormal: bool = False
    rhythms: Rhythms = {}

    def upgraded(self, features: Sequence[str]) -> Evidence | None:
        if max(self.columns, default=0) >= len(features):
            return None  # made before that worker knew of the model's new features
        names = [features[column] for column in self.columns]
        trend = Trend(names, self.points, self.rhythms) if self.points else None
        return Evidence(None, trend, self.reading, self.row, self.abnormal)


class _OldUpdate(Struct):
    source: str
    time: float
    position: Position
    overhauls: int = 0
    changes: dict[str, OldFinding | None] = {}
    reason: str = "recovered"
    forgotten: bool = False
    evidence: _OldEvidence | None = None


class _OldUpdates(Struct):
    """A journal entry of format 2."""

    sources: list[_OldUpdate] = []
    baselines: list[BaselineOffer] = []

    def apply_to(self, model: Model, now: float, effects: Effects) -> None:
        features, fields = (s.names, s.fields.names) if (s := model.schema) else ((), ())
        updates = [
            SourceUpdate(
                *(old.source, old.time, old.position, old.overhauls),
                {
                    slot_of(slot): f.upgraded(fields) if f else None
                    for slot, f in old.changes.items()
                },
                *(old.reason, old.forgotten),
                old.evidence.upgraded(features) if old.evidence else None,
            )
            for old in self.sources
        ]
        Updates(updates, self.baselines).apply_to(model, now, effects)


@dataclass
class _Tick:
    id: str
    source: str
    time: float
    origin: tuple[str, int, int] | None  # partition, offset and record timestamp
    before: float | None  # the time of the source's previous row
    label: str | None
    novel: bool
    still: list[str] | None  # features that have not moved for `frozen_after`
    baseline: tuple[float | None, Any] | None


class _Ticks(Struct):
    """A journal entry of format 1, whose workers sent predictions for the owner to judge."""

    ticks: list[list[Any]]

    def apply_to(self, model: Model, now: float, effects: Effects) -> None:
        origin, is_fresh = None, True
        for tick in (_Tick(*each) for each in self.ticks):
            if tick.baseline:
                offer = BaselineOffer(tick.source, tick.time, *tick.baseline)
                Updates(baselines=[offer]).apply_to(model, now, effects)
                continue
            if tick.origin and tick.origin != origin:  # one record may give several
                origin, is_fresh = tick.origin, model.ticked.advance(*tick.origin) < tick.origin[1]
            record = model.events.items.get(tick.source) or SourceRecord(tick.time)
            if is_fresh and not record.position and tick.time >= record.time:
                _judge(model, record, tick, effects)


UPDATES, TICKS = Part("old updates", _OldUpdates), Part("ticks", _Ticks)


def _judge(model: Model, record: SourceRecord, tick: _Tick, effects: Effects) -> None:
    settings, earlier = model.settings, dict(record.earlier)
    (verdict,) = verdicts_of(settings, [tick.label], [tick.novel])
    verdict = verdict if settings.knows_normal(model.live.classes.taught_names()) else None
    steps: list[dict[str, Finding | None]] = [{"silent": None}]
    period = period_in(earlier) or AbnormalPeriod()
    held = [(tick.before, period.verdict)] if (tick.before or 0) > period.hold.time else []
    for time, said in [*held * period.hold.is_running, (tick.time, verdict)]:
        period.take(time or 0, said, settings.hold, settings.clear)
        if not period.hold.is_running:
            period = AbnormalPeriod()
            steps.append({"class": None})
    if period.name is not None and verdict is not None:
        steps.append({"class": finding_of(period)})
    earlier["period"] = msgspec.to_builtins(period) if period.hold.is_running else None
    if tick.still is not None:
        constant = earlier.get("constant", tick.still)
        earlier["constant"] = [name for name in constant if name in tick.still]
        named = settings.frozen_features
        frozen = tuple(n for n in tick.still if n not in constant and (n in named or not named))
        since = tick.time - (settings.frozen_after or 0)
        steps.append({"frozen": Finding("frozen", since, features=frozen) if frozen else None})
    for changes in steps:
        update = SourceUpdate(tick.source, tick.time, (0, tick.time, 0), record.overhauls, changes)
        effects.events += model.events.apply(update, tick.time, model.live.number)
        # No worker has taken the source over yet, so whichever reads it starts from here.
        waiting = structs.replace(model.events.items[tick.source], position=None, made_at=None)
        model.events.put(tick.source, structs.replace(waiting, earlier=earlier))


def _alone(event: Tree) -> Tree:
    return event | {"problem": problem_of(event["id"])}


def _finding_behind(event: Event) -> Finding:
    about = tuple(event.features), event.signals
    return OldFinding(event.type, event.label, event.since, *about).upgraded()


def _of_signature(row: Deviations, fields: Sequence[str]) -> Deviations:
    """A row with no names holds a signature: two logarithms, then four squashed numbers a field."""
    if row.names or not (fields and row.values):
        return row
    values = np.frombuffer(row.values, "<f2").astype(float)
    strength, mean, spread, shake = values[2:].reshape(-1, 4)[: len(fields)].T
    level = np.sinh(mean)
    size = np.hypot(level, 0.8 * np.exp(spread))
    each = np.column_stack([2 * np.sinh(strength), level, size, 1 + 8 * np.sinh(shake)])
    score, seconds = float(np.exp(values[0])), 900 * float(np.expm1(values[1]))
    return Deviations.of(fields, each, score=score, seconds=seconds)


def _fields_in(parts: Mapping[str, object]) -> Sequence[str]:
    with suppress(InputError):  # a reset takes over the records of a learner that is damaged
        if (published := WEIGHTS.one_in(parts)) and published.schema:
            return published.schema.fields.names
    return ()
