"""The learning half of a model: all that it holds. It has one owner at a time.

`asking.py` and `lessons.py` are what happens to it.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from siameseduo.features.baselines import StoredBaselines
from siameseduo.features.schema import InputForm, Schema
from siameseduo.learning.method import Floats, State, Trainer
from siameseduo.limits import SOURCES
from siameseduo.messages.outputs import Event, KeptExample
from siameseduo.model.entries.report import RecentRequests
from siameseduo.model.labels.applied import AppliedLabels
from siameseduo.model.labels.classes import Classes
from siameseduo.model.labels.ranges import Ranges
from siameseduo.model.methods import identity, method_for, with_identity
from siameseduo.model.offsets import AppliedOffsets
from siameseduo.model.queries.budget import TokenBucket
from siameseduo.model.queries.daily import DailyQuestions
from siameseduo.model.queries.log import QueryLog
from siameseduo.model.totals import Totals
from siameseduo.monitoring.conditions import conditions_of
from siameseduo.monitoring.events import OpenEvents
from siameseduo.monitoring.format1 import Tick, apply_tick
from siameseduo.monitoring.tolerance import NormalExamples
from siameseduo.monitoring.updates import BaselineOffer, Updates
from siameseduo.settings.model import ModelSettings

# The parts that a model is stored in, beside its shelves. Scoring needs only the first.
WEIGHTS, TRAINER, LEDGER, WATCH, ENTRY = "weights", "trainer", "ledger", "watch", "entry/"


class Model:
    def __init__(self, name: str, settings: ModelSettings) -> None:
        self.name, self.settings = name, settings
        self._method = method_for(settings)
        self.schema: Schema | None = None
        self.trainer: Trainer | None = None
        self.classes = Classes(settings.classes)
        self.pinned: dict[str, list[str]] = {}  # for each fault class, its first pinned ids
        self.bucket = TokenBucket(self._method.allowance, settings.max_queries_per_hour)
        self.book = QueryLog(settings.max_closed_queries)
        self.shortlist, self.recent_leads = DailyQuestions(settings), RecentRequests()
        self.events, self.applied = OpenEvents(name), AppliedLabels()
        self.baselines, self.ranges = StoredBaselines(), Ranges()
        self.normal_examples = NormalExamples()
        self.shelves = (
            self.events.shelf,
            self.baselines.shelf,
            self.ranges.shelf,
            self.applied.shelf,
        )
        self.tally, self.counts = Totals(), Counter[str]()
        self.counted, self.ticked = AppliedOffsets(), AppliedOffsets()
        self.topic_ids: dict[str, str] = {}  # of the topics that `counted` is about
        self.version = self.born = 0
        self._stored_version, self._alarms = -1, 0

    def fix_schema(self, schema: Schema) -> Schema:
        """The first one offered stays."""
        if self.schema is None:
            self.schema = schema.recording(self.settings)
            self.settings = self.schema.applied_to(self.settings)
            self.trainer = self._method.trainer(len(schema.names))
            self.version += 1
        return self.schema

    def note_alarms(self, now: float) -> None:
        """Methods count in positions, so the time of a drift alarm is noted here."""
        if self.trainer and (alarms := self.trainer.insight().drift_alarms) > self._alarms:
            self.tally.alarm_at, self._alarms = now, alarms

    def apply_updates(self, updates: Updates, now: float) -> list[Event]:
        """Gives the events that they open and close."""
        for offer in updates.baselines if self.schema else ():
            assert self.schema is not None
            self.baselines.offer(offer.source, offer.time, offer.reset, offer.baseline, self.schema)
        events = []
        for update in updates.sources:
            events += self.events.apply(update, now)
            # A machine may come back with its wear, so baselines go only for want of room.
            if update.forgotten and len(self.baselines.shelf.items) > SOURCES:
                self.baselines.shelf.remove(update.source)
        return events

    def apply_ticks(self, ticks: Sequence[Tick], now: float) -> list[Event]:
        """What a worker of format 1 sent in place of updates."""
        knows_normal, events = self.settings.knows_normal(self.classes.taught_names()), []
        origin, fresh = None, True
        for tick in ticks:
            if tick.baseline:
                offer = BaselineOffer(tick.source, tick.time, *tick.baseline)
                self.apply_updates(Updates(baselines=[offer]), now)
                continue
            if tick.origin and tick.origin != origin:  # one record may give several
                origin, fresh = tick.origin, self.ticked.advance(*tick.origin) < tick.origin[1]
            if fresh:
                (said,) = conditions_of(self.settings, [tick.label], [tick.novel])
                events += apply_tick(
                    self.events, self.settings, tick, said if knows_normal else None
                )
        return events

    def keyed_part(self, part: str) -> State | None:
        """A source's record or baselines, as they would be stored."""
        for shelf in self.shelves:
            if part.startswith(shelf.prefix):
                return shelf.items.get(part.removeprefix(shelf.prefix))
        return None

    def held_examples(self) -> list[KeptExample]:
        """Those in the method's memory, and the recent ones that the book has."""
        if self.schema is None or self.trainer is None:
            return []
        features, names, when = self.schema.features, self.classes.names, self.tally.trained_at or 0
        held = {
            e.id: (names[e.label], features(e.features), e.source, when, when)
            for e in self.trainer.memory()[0]
        } | {
            e.id: (e.label, features(e.features), e.source, e.time, e.labelled_at)
            for e in self.book.entries()
            if e.label
        }
        return [KeptExample(id, self.name, *facts) for id, facts in held.items()]

    def published(self) -> State:
        """What scoring needs."""
        weights = self.trainer.weights() if self.trainer else {}
        if any(np.isnan(array).any() for array in _arrays(weights) if array.dtype == np.float32):
            raise FloatingPointError("training gave NaN weights")
        share = self.settings.baseline_as == "share"
        return {
            "identity": identity(self.settings),
            "version": self.version,
            "born": self.born,
            "schema": self.schema and self.schema.state(),
            "classes": list(self.classes.names),
            "taught": self.classes.taught_names(),
            "weights": weights,
            "wander": self.schema
            and self.normal_examples.wander(self.baselines, self.schema, share),
        }

    def parts(self) -> dict[str, State]:
        """The whole model."""
        parts = {ENTRY + entry.id: vars(entry) for entry in self.book.entries()}
        for shelf in self.shelves:
            parts |= shelf.parts()
        return self._trained_parts() | self._small_parts() | parts

    def take_changes(self) -> dict[str, State | None]:
        """The parts that changed since the last call; None for those that are gone."""
        changes: dict[str, State | None] = dict(self._small_parts())
        for id, entry in self.book.take_changes().items():
            changes[ENTRY + id] = None if entry is None else vars(entry)
        for shelf in self.shelves:
            changes |= shelf.take_changes()
        if self._stored_version != self.version:
            # First, so that whoever sees the new ledger has the new weights.
            changes = self._trained_parts() | changes
            self._stored_version = self.version
        return changes

    @classmethod
    def restore(cls, name: str, settings: ModelSettings, parts: Mapping[str, State]) -> Self:
        weights = parts[WEIGHTS]
        model = cls(name, with_identity(settings, weights["identity"]))
        schema = weights["schema"] and Schema.restore(weights["schema"])
        is_reshaped = schema and schema.form and schema.form.values != InputForm.of(settings).values
        if is_reshaped and not parts[TRAINER]["classes"]["taught"]:
            # With nothing taught, other settings cost only the questions that are open.
            model.fix_schema(replace(schema, form=None))
            model.succeed(parts)
            for part in filter(lambda part: part.startswith(ENTRY), parts):
                model.book.remove(part.removeprefix(ENTRY))
            return model
        if schema:
            model.fix_schema(schema)
        if model.trainer:
            model.trainer.restore(parts[TRAINER]["method"], parts[WATCH])
            model._alarms = model.trainer.insight().drift_alarms
        model.succeed(parts)
        model.version = model._stored_version = weights["version"]
        model.born = weights["born"]
        model.classes.restore(parts[TRAINER]["classes"])
        model.pinned = parts[TRAINER]["pinned"]
        model.normal_examples.restore(parts[TRAINER]["normal"])
        model.book.restore(state for part, state in parts.items() if part.startswith(ENTRY))
        if schema != model.schema or (schema and "taught" not in weights):
            model._stored_version = -1  # so that it is published again, with what it lacked
        return model

    def succeed(self, parts: Mapping[str, State]) -> None:
        """Take over from an earlier model of this name: its version, budget, counts and sources."""
        ledger = parts[LEDGER]
        self.version = self.born = max(self.version, ledger["version"] + 1)
        self.bucket.restore(ledger["bucket"])
        self.shortlist.restore(ledger["shortlist"])
        self.tally = Totals(**ledger["tally"])
        self.counts, self.topic_ids = Counter(ledger.get("counts")), ledger.get("topic_ids", {})
        self.counted, self.applied.marks, self.ticked = (
            AppliedOffsets(marks) for marks in ledger["marks"]
        )
        self.applied.floor = AppliedOffsets(ledger.get("applied_floor", ledger["marks"][1]))
        for shelf in self.shelves:
            shelf.restore(parts)

    def leave_deployment(self) -> None:
        """Offsets and open events belong to the deployment that a file came from."""
        self.counted, self.ticked, self.topic_ids = AppliedOffsets(), AppliedOffsets(), {}
        self.applied.marks, self.applied.floor = AppliedOffsets(), AppliedOffsets()
        self.applied.shelf.items.clear()
        self.events.shelf.items.clear()

    def _trained_parts(self) -> dict[str, State]:
        published = self.published()
        method = self.trainer and self.trainer.state()
        trainer = {"method": method, "classes": self.classes.state(), "pinned": self.pinned}
        trainer["normal"] = self.normal_examples.state()
        return {WEIGHTS: published, TRAINER: trainer}

    def _small_parts(self) -> dict[str, State]:
        ledger = {
            "version": self.version,
            "tally": vars(self.tally),
            "bucket": self.bucket.state(),
            "shortlist": self.shortlist.state(),
            "marks": [marks.state() for marks in (self.counted, self.applied.marks, self.ticked)],
            "applied_floor": self.applied.floor.state(),
            "topic_ids": self.topic_ids,
            "counts": self.counts,
            "open_queries": len(self.book.open),
            "insight": self.trainer and vars(self.trainer.insight()),
        }
        return {LEDGER: ledger, WATCH: self.trainer.watch() if self.trainer else {}}


def _arrays(node: Any) -> Iterator[Floats]:
    if isinstance(node, np.ndarray):
        yield node
    elif isinstance(node, dict | list | tuple):
        for child in node.values() if isinstance(node, dict) else node:
            yield from _arrays(child)
