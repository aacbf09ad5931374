"""The learning half of a model. It has one owner at a time, and changes only through `apply`."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, Self

from siameseduo.checks.classifier.baselines import StoredBaselines
from siameseduo.events.kept import KeptEvent
from siameseduo.events.lifecycle import OpenEvents
from siameseduo.events.mutes import StoredMutes
from siameseduo.events.problems import Problem, problems_among
from siameseduo.messages.labels import Instruction
from siameseduo.messages.outputs import Event, KeptExample, Query
from siameseduo.model.change_log import LogEntry, Receipts
from siameseduo.model.labels.applied import AppliedLabels
from siameseduo.model.labels.ranges import Ranges, StoredRange
from siameseduo.model.methods import with_identity
from siameseduo.model.offsets import AppliedOffsets
from siameseduo.model.parts import LEDGER, TRAINER, WATCH, WEIGHTS, Ledger, Published
from siameseduo.model.queries.budget import TokenBucket
from siameseduo.model.queries.daily import DailyQuestions
from siameseduo.model.queries.log import LOGGED, LoggedReading, QueryLog, Rank
from siameseduo.model.queries.requests import RecentRequests
from siameseduo.model.totals import Totals
from siameseduo.model.version import Version
from siameseduo.model.warm_starts import WarmStarts
from siameseduo.settings.model import ModelSettings
from siameseduo.signals.schema import InputForm, Schema
from siameseduo.storage.migrations.upgrading import join_up_events
from siameseduo.storage.parts import KeyedParts


@dataclass
class Effects:
    """What came of some entries."""

    queries: list[Query] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    kept: list[tuple[Instruction, KeptExample]] = field(default_factory=list)
    refused: list[tuple[Instruction, str]] = field(default_factory=list)
    history: list[LogEntry] = field(default_factory=list)


class Entry(Protocol):
    """Of the journal. Each kind is a file in `entries`."""

    def apply_to(self, model: "Model", now: float, effects: Effects) -> None: ...


class Model:
    """Its input, its live version, and its records, which outlive any version.

    >>> from siameseduo.messages.labels import Label
    >>> from siameseduo.model.entries.labels import Labels
    >>> model = Model("pumps", ModelSettings())
    >>> given = [Label("r1", "pumps", "hot", 0, {"temp": 90}), Label("r2", "pumps", "ok", 0)]
    >>> effects = model.apply([Labels(given)], now=0)
    >>> model.published().classes, [cause for _, cause in effects.refused]
    (['hot'], ["no query has id 'r2', and the label has no features"])
    """

    def __init__(self, name: str, settings: ModelSettings) -> None:
        self.name, self.settings = name, settings
        self.schema: Schema | None = None
        self.live = Version(settings)
        self.budget = TokenBucket(self.live.method.allowance, settings.max_queries_per_hour)
        self.log, self.requests = QueryLog(settings.max_closed_queries), RecentRequests()
        self.daily, self.totals, self.counts = DailyQuestions(settings), Totals(), Counter[str]()
        self.events, self.applied = OpenEvents(name), AppliedLabels()
        self.baselines, self.ranges = StoredBaselines(), Ranges()
        self.histories, self.kept, self.mutes = WarmStarts(), self.events.kept, StoredMutes()
        # Histories first, so that whoever sees an overhaul no longer finds the source's.
        self.keyed: list[KeyedParts[Any]] = [self.histories, self.events, self.baselines]
        self.keyed.append(self.events.summaries)
        self.receipts = Receipts()  # last, so that whoever sees one sees what it did
        self.keyed += [self.ranges, self.kept, self.mutes, self.applied, self.receipts]
        self.counted, self.ticked = AppliedOffsets(), AppliedOffsets()
        self.topic_ids: dict[str, str] = {}  # of the topics that `counted` is about
        self._stored_version = -1

    def apply(self, entries: Iterable[Entry], now: float) -> Effects:
        """Strictly in order."""
        effects = Effects()
        for entry in entries:
            entry.apply_to(self, now, effects)
            if self.live.has_new_alarm():  # methods count in positions, and know no time
                self.totals.alarm_at = now
        return effects

    def fix_schema(self, schema: Schema) -> Schema:
        """The first one offered stays."""
        if self.schema is None:
            self.schema = schema.recording(self.settings)
            self.settings = self.schema.applied_to(self.settings)
            self.live.start(schema, self.settings)
        return self.schema

    def problem(self, id: str) -> Problem | None:
        """By its own id, or by that of one of its events."""
        id = kept.event.problem if (kept := self.kept.items.get(id)) else id
        own = (each for each in self.kept.items.values() if each.event.problem == id)
        return problems_among(own, self.events.items, self.mutes.mutes).get(id)

    def whole_of(self, example: str) -> StoredRange | KeptEvent | None:
        """The range or the event that it is of."""
        name = example.rpartition("#")[0]
        return self.ranges.items.get(name) or self.kept.items.get(name)

    def place_question(self, source: str, rank: Rank, now: float) -> tuple[bool, list[Query]]:
        """Whether it gets one of the day's places, and the withdrawal of any that it displaces."""
        placed, displaced = self.daily.place(source, rank, self.log.open.values(), now)
        return placed, self._withdraw(displaced, now)

    def withdraw_needless_questions(self, now: float) -> list[Query]:
        """Those about events that have since been reviewed, or that the classifier has named."""
        queries = []
        for logged in list(self.log.open.values()):
            kept = self.kept.asked_as(logged.id)
            if kept and (kept.verdict or (kept.event.label and not kept.is_notice)):
                queries += self._withdraw(logged, now)
        return queries

    def tokens(self, now: float) -> int:
        """How many questions the budget allows now."""
        return self.budget.available(now, may_borrow=len(self.live.classes.taught) < 2)

    def keyed_part(self, part: str) -> object:
        """The mutes, or a source's record, baselines or history, as they would be stored."""
        own = next(keyed for keyed in self.keyed if part.startswith(keyed.prefix))
        return own.items.get(part.removeprefix(own.prefix))

    def held_examples(self) -> list[KeptExample]:
        """Those in the method's memory, and the recent ones that the log has."""
        if self.schema is None or self.live.trainer is None:
            return []
        features, when = self.schema.features, self.totals.trained_at or 0
        held = {
            e.id: (self.live.classes.names[e.label], features(e.features), e.source, when, when)
            for e in self.live.trainer.memory()[0]
        } | {
            e.id: (e.label, features(e.features), e.source, e.time, e.labelled_at)
            for e in self.log.items.values()
            if e.label
        }
        return [KeptExample(id, self.name, *facts) for id, facts in held.items()]

    def published(self) -> Published:
        return self.live.published(self.schema, self.baselines)

    def learner_parts(self) -> dict[str, object]:
        return self._trained_parts() | self._small_parts()

    def parts(self) -> dict[str, object]:
        """The whole model."""
        parts = self.learner_parts()
        for keyed in (self.log, *self.keyed):
            parts |= keyed.parts()
        return parts

    def take_changes(self) -> dict[str, object]:
        """The parts that changed since the last call; None for those that are gone."""
        changes = self._small_parts()
        for keyed in (self.log, *self.keyed):
            changes |= keyed.take_changes()
        if self._stored_version != self.live.number:
            # First, so that whoever sees the new ledger has the new weights.
            changes = self._trained_parts() | changes
            self._stored_version = self.live.number
        return changes

    @classmethod
    def restore(cls, name: str, settings: ModelSettings, parts: Mapping[str, object]) -> Self:
        what = f"the state of model {name!r}"
        published, training = WEIGHTS.read(parts[WEIGHTS], what), TRAINER.read(parts[TRAINER], what)
        model, schema = cls(name, with_identity(settings, published.identity)), published.schema
        is_reshaped = schema and schema.form and schema.form.values != InputForm.of(settings).values
        if schema and is_reshaped and not training.classes.taught:
            # With nothing taught, other settings cost only the questions that are open.
            model.fix_schema(replace(schema, form=None))
            model.succeed(parts)
            for id in LOGGED.all_in(parts):
                model.log.remove(id)
            return model
        if schema:
            model.fix_schema(schema)
        model.succeed(parts)
        model.live.restore(published, training, WATCH.one_in(parts, what) or {})
        model.log.restore(parts)
        if schema == model.schema and not (schema and published.taught is None):
            model._stored_version = published.version  # else it is published with what it lacked
        return model

    @classmethod
    def of_learner(cls, name: str, settings: ModelSettings, parts: Mapping[str, object]) -> Self:
        """From `learner_parts`, with no records. `settings` must have its identity."""
        model, published = cls(name, settings), WEIGHTS.read(parts[WEIGHTS])
        if published.schema:
            model.fix_schema(published.schema)
        model.live.restore(published, TRAINER.read(parts[TRAINER]), WATCH.one_in(parts) or {})
        model.totals.readings = LEDGER.read(parts[LEDGER]).totals.readings
        return model

    def succeed(self, parts: Mapping[str, object]) -> None:
        """Take over from an earlier model of this name: its version, budget, counts and sources."""
        ledger = LEDGER.read(parts[LEDGER], f"the state of model {self.name!r}")
        self.live.number = self.live.born = max(self.live.number, ledger.version + 1)
        self.budget.restore(ledger.budget)
        self.daily.used, self.totals = ledger.asked_today, ledger.totals
        self.counts, self.topic_ids = Counter(ledger.counts), ledger.topic_ids
        self.counted, self.applied.highest, self.ticked = map(AppliedOffsets, ledger.offsets)
        self.applied.floor = AppliedOffsets(ledger.applied_floor)
        for keyed in self.keyed:
            keyed.restore(parts)
        join_up_events(self.events, parts)

    def leave_deployment(self) -> None:
        """Offsets and open events belong to the deployment that a file came from."""
        for offsets in (self.counted, self.ticked, self.applied.highest, self.applied.floor):
            offsets.clear()
        self.topic_ids, self.applied.items, self.events.items = {}, {}, {}
        self.receipts.items, self.events.summaries.items = {}, {}
        for kept in list(self.kept.items.values()):
            kept.event = replace(kept.event, model=self.name)  # it may come under another name
            if kept.closed is None:
                kept.closed, kept.reason = kept.event.timestamp, "imported"
                self.kept.put(kept.event.id, kept)

    def _withdraw(self, logged: LoggedReading | None, now: float) -> list[Query]:
        if not (logged and self.schema):
            return []
        withdrawal = replace(logged.query(self.name, self.schema), expires_at=now, withdrawn=True)
        self.log.expire(logged)
        return [withdrawal]

    def _trained_parts(self) -> dict[str, object]:
        return {WEIGHTS: self.published(), TRAINER: self.live.training()}

    def _small_parts(self) -> dict[str, object]:
        trainer = self.live.trainer
        ledger = Ledger(
            version=self.live.number,
            totals=self.totals,
            budget=self.budget.state(),
            asked_today=self.daily.used,
            offsets=(self.counted, self.applied.highest, self.ticked),
            open_queries=len(self.log.open),
            insight=trainer.insight() if trainer else None,
            applied_floor=self.applied.floor,
            topic_ids=self.topic_ids,
            counts=self.counts,
            names=self.kept.names,
        )
        return {LEDGER: ledger, WATCH: trainer.watch() if trainer else {}}
