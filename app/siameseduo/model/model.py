"""The learning half of a model: all that it holds. It has one owner at a time.

`asking.py` and `lessons.py` are what happens to it.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np

from siameseduo.learning.method import Floats, State, Trainer
from siameseduo.messages.outputs import Event, KeptExample
from siameseduo.model.book import Book
from siameseduo.model.bucket import Bucket
from siameseduo.model.classes import Classes
from siameseduo.model.marks import Marks
from siameseduo.model.methods import identity, method_for, with_identity
from siameseduo.model.plant.baselines import StoredBaselines
from siameseduo.model.plant.events import Sources
from siameseduo.model.plant.limits import NormalExamples
from siameseduo.model.plant.ranges import Ranges
from siameseduo.model.plant.shortlist import Shortlist
from siameseduo.model.plant.ticks import Tick
from siameseduo.model.plant.trends import Trends
from siameseduo.model.schema import Schema
from siameseduo.model.settings import ModelSettings
from siameseduo.model.tally import Tally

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
        self.bucket = Bucket(self._method.allowance, settings.max_queries_per_hour)
        self.book = Book(settings.max_closed_queries)
        self.shortlist, self.trends = Shortlist(settings), Trends()
        self.sources = Sources(name, settings)
        self.baselines, self.ranges = StoredBaselines(), Ranges()
        self.normal_examples = NormalExamples()
        self.shelves = self.sources.shelf, self.baselines.shelf, self.ranges.shelf
        self.tally = Tally()
        self.counted, self.applied, self.ticked = Marks(), Marks(), Marks()
        self.version = self.born = 0
        self._stored_version, self._alarms = -1, 0

    def fix_schema(self, schema: Schema) -> Schema:
        """The first one offered stays."""
        if self.schema is None:
            self.schema, self.trainer = schema, self._method.trainer(len(schema.names))
            self.version += 1
        return self.schema

    def note_alarms(self, now: float) -> None:
        """Methods count in positions, so the time of a drift alarm is noted here."""
        if self.trainer and (alarms := self.trainer.insight().drift_alarms) > self._alarms:
            self.tally.alarm_at, self._alarms = now, alarms

    def follow(self, ticks: Sequence[Tick], now: float) -> list[Event]:
        """Take in ticks not seen before, and give the events that they open and close."""
        # Until it has been shown a normal class, a model would call every reading a fault.
        taught = (self.classes.names[index] for index in self.classes.taught)
        knows_normal = bool(self.settings.normal) and not all(map(self.settings.is_fault, taught))
        events, origin, fresh = [], None, True
        for tick in ticks:
            if tick.baseline:
                self.baselines.offer(tick)
                continue
            if tick.origin and tuple(tick.origin) != origin:  # one record may give several
                origin = tuple(tick.origin)
                fresh = self.ticked.advance(*tick.origin) < tick.origin[1]
            if fresh:
                events += self.sources.follow(tick, now, knows_normal)
        return events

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
        if weights["schema"]:
            model.fix_schema(Schema.restore(weights["schema"]))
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
        return model

    def succeed(self, parts: Mapping[str, State]) -> None:
        """Take over from an earlier model of this name: its version, budget, counts and sources."""
        ledger = parts[LEDGER]
        self.version = self.born = max(self.version, ledger["version"] + 1)
        self.bucket.restore(ledger["bucket"])
        self.shortlist.restore(ledger["shortlist"])
        self.tally = Tally(**ledger["tally"])
        self.counted, self.applied, self.ticked = (Marks(marks) for marks in ledger["marks"])
        for shelf in self.shelves:
            shelf.restore(parts)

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
            "marks": [marks.state() for marks in (self.counted, self.applied, self.ticked)],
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
