"""The learning half of a model. It has one owner at a time."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from siameseduo.errors import InputError
from siameseduo.learning.method import Candidate, Choice, Example, Floats, State, Trainer
from siameseduo.messages.labels import Label
from siameseduo.messages.outputs import KeptExample, Query
from siameseduo.messages.readings import Features
from siameseduo.model.book import Book, Entry
from siameseduo.model.bucket import Bucket
from siameseduo.model.classes import Classes
from siameseduo.model.marks import Marks
from siameseduo.model.methods import identity, method_for, with_identity
from siameseduo.model.report import Report
from siameseduo.model.schema import Schema
from siameseduo.model.settings import ModelSettings
from siameseduo.model.tally import Tally

# The parts that a model is stored in. Scoring needs only the first.
WEIGHTS, TRAINER, LEDGER, WATCH, ENTRY = "weights", "trainer", "ledger", "watch", "entry/"


@dataclass
class Learned:
    kept: list[KeptExample] = field(default_factory=list)
    refused: dict[int, str] = field(default_factory=dict)  # by index among the labels given


class Model:
    def __init__(self, name: str, settings: ModelSettings) -> None:
        self.name, self.settings = name, settings
        self._method = method_for(settings)
        self.schema: Schema | None = None
        self.trainer: Trainer | None = None
        self.classes = Classes(settings.classes)
        self.bucket = Bucket(self._method.allowance, settings.max_queries_per_hour)
        self.book = Book(settings.max_closed_queries)
        self.tally = Tally()
        self.counted, self.applied = Marks(), Marks()  # readings, labels
        self.version = self.born = 0
        self._stored_version = -1

    def fix_schema(self, schema: Schema) -> Schema:
        """The first one offered stays."""
        if self.schema is None:
            self.schema, self.trainer = schema, self._method.trainer(len(schema.names))
            self.version += 1
        return self.schema

    def hear(self, report: Report, now: float) -> list[Query]:
        """Count a report's readings, and turn the best candidates into queries."""
        schema = self.fix_schema(report.schema)
        assert self.trainer is not None
        fresh, candidates = self._fresh(report)
        if report.schema.names != schema.names:
            candidates = []  # scored before that worker knew the schema
        self.tally.readings += fresh
        self.tally.count_predictions(report.predicted if fresh else {}, now)
        self.bucket.fill(fresh)
        self.book.expire_due(now)

        if self.trainer.observe(self.tally.readings, candidates):
            self.version += 1
            if (self.trainer.insight().last_alarm or -1) >= self.tally.readings - fresh:
                self.tally.alarm_at = now
        tokens = self.bucket.available(now, may_borrow=len(self.classes.taught) < 2)
        tokens = max(0, min(tokens, self.settings.max_open_queries - len(self.book.open)))
        waiting = [entry.features for entry in self.book.open.values()] if tokens else []
        return [
            self._ask(choice, now)
            for choice in self.trainer.choose(tokens, waiting)[:tokens]
            if self.book.get(choice.candidate.id) is None
        ]

    def learn(
        self, labels: Sequence[Label], now: float, archived: Mapping[str, KeptExample] = {}
    ) -> Learned:
        """Train on `labels` in one go. `archived` has earlier labels that the book has let go."""
        learned = Learned()
        lessons: dict[str, Example | None] = {}
        for index, label in enumerate(labels):
            try:
                learned.kept.append(self._join(label, archived.get(label.id), lessons))
            except InputError as error:
                learned.refused[index] = str(error)
        self.tally.labels += len(learned.kept)
        if lessons and self.trainer:
            if withdrawn := {id for id, example in lessons.items() if example is None}:
                self.trainer.forget(withdrawn)
            if examples := [example for example in lessons.values() if example]:
                self.trainer.learn(examples)
            self.version += 1
            self.tally.trained_at = now
        return learned

    def open_queries(self) -> list[Query]:
        assert self.schema is not None or not self.book.open
        return [query_of(self.name, self.schema, e) for e in self.book.open.values() if self.schema]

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
        return {
            "identity": identity(self.settings),
            "version": self.version,
            "born": self.born,
            "schema": self.schema and self.schema.state(),
            "classes": list(self.classes.names),
            "weights": weights,
        }

    def parts(self) -> dict[str, State]:
        """The whole model."""
        entries = {ENTRY + entry.id: vars(entry) for entry in self.book.entries()}
        return self._trained_parts() | self._small_parts() | entries

    def take_changes(self) -> dict[str, State | None]:
        """The parts that changed since the last call; None for those that are gone."""
        changes: dict[str, State | None] = dict(self._small_parts())
        for id, entry in self.book.take_changes().items():
            changes[ENTRY + id] = entry and vars(entry)
        if self._stored_version != self.version:
            changes |= self._trained_parts()
            self._stored_version = self.version
        return changes

    @classmethod
    def restore(cls, name: str, settings: ModelSettings, parts: Mapping[str, State]) -> Self:
        weights, ledger = parts[WEIGHTS], parts[LEDGER]
        model = cls(name, with_identity(settings, weights["identity"]))
        if weights["schema"]:
            model.fix_schema(Schema.restore(weights["schema"]))
        if model.trainer:
            model.trainer.restore(parts[TRAINER]["method"], parts[WATCH])
        model.succeed(ledger)
        model.version = model._stored_version = weights["version"]
        model.born = weights["born"]
        model.classes.restore(parts[TRAINER]["classes"])
        model.book.restore(state for part, state in parts.items() if part.startswith(ENTRY))
        return model

    def succeed(self, ledger: State) -> None:
        """Take over from an earlier model of this name: its version, budget and counts."""
        self.version = self.born = max(self.version, ledger["version"] + 1)
        self.bucket.restore(ledger["bucket"])
        self.tally = Tally(**ledger["tally"])
        self.counted, self.applied = Marks(ledger["counted"]), Marks(ledger["applied"])

    def _trained_parts(self) -> dict[str, State]:
        published = self.published()
        method = self.trainer and self.trainer.state()
        return {WEIGHTS: published, TRAINER: {"method": method, "classes": self.classes.state()}}

    def _small_parts(self) -> dict[str, State]:
        ledger = {
            "version": self.version,
            "tally": vars(self.tally),
            "bucket": self.bucket.state(),
            "counted": self.counted.state(),
            "applied": self.applied.state(),
            "open_queries": len(self.book.open),
            "insight": self.trainer and vars(self.trainer.insight()),
        }
        return {LEDGER: ledger, WATCH: self.trainer.watch() if self.trainer else {}}

    def _fresh(self, report: Report) -> tuple[int, list[Candidate]]:
        """The number of readings not counted before, never too high, and their candidates."""
        fresh, marks = report.readings, []
        for span in report.spans:
            marks.append(mark := self.counted.advance(span.partition, span.last, span.newest))
            counted = max(0, mark + 1 - span.first) * span.most_per_record
            fresh -= min(span.readings, counted)
        start = self.tally.readings
        return fresh, [
            replace(c, position=start + c.position * fresh // report.readings)
            for lead in report.leads
            for c in (lead.candidate,)
            if lead.span is None or lead.offset > marks[lead.span]
        ]

    def _ask(self, choice: Choice, now: float) -> Query:
        assert self.schema is not None
        candidate, names = choice.candidate, self.classes.names
        question = {
            "probabilities": dict(zip(names, candidate.probabilities.tolist(), strict=False)),
            "reason": choice.reason,
            "expires_at": now + self.settings.query_lifetime,
            "nearest": [
                {
                    "id": example.id,
                    "label": names[example.label],
                    "source": example.source,
                    "distance": float(distance),
                }
                for example, distance in choice.nearest
            ],
        }
        place = candidate.id, candidate.source, candidate.time, candidate.position
        entry = Entry(*place, candidate.features, "open", choice.note, question)
        self.book.put(entry)
        self.bucket.spend(now)
        self.tally.queries += 1
        return query_of(self.name, self.schema, entry)

    def _join(
        self, label: Label, archived: KeptExample | None, lessons: dict[str, Example | None]
    ) -> KeptExample:
        """Put a label together with its reading, and note what the method has to learn."""
        earlier = self.book.get(label.id) or (archived and self._entry_of(archived))
        if earlier and earlier.status == "labelled" and label.given_at < earlier.labelled_at:
            raise InputError(f"a later label for id {label.id!r} stands")
        if label.features is not None:
            schema = self.schema or Schema.infer(label.features, self.settings)
            features = schema.vector(label.features)
        elif earlier and self.schema:
            schema, features = self.schema, earlier.features
        else:
            raise InputError(f"no query has id {label.id!r}, and the label has no features")
        index = None if label.label is None else self.classes.admit(label.label)
        self.fix_schema(schema)

        time = label.given_at if label.time is None else label.time
        entry = replace(
            earlier or Entry(label.id, label.source, time, self.tally.readings, features, "open"),
            features=features,
            status="labelled",
            question=None,
            label=None if index is None else self.classes.names[index],
            labelled_at=label.given_at,
            pinned=bool(earlier and earlier.pinned) if label.pinned is None else label.pinned,
        )
        self.book.put(entry)
        if _teaches_anew(entry, earlier):
            lessons.pop(label.id, None)
            lessons[label.id] = None if index is None else _example_of(entry, index)
        # The label's own features may have fields that this schema lacks and a later one takes.
        given = label.features if label.features is not None else archived and archived.features
        return KeptExample(
            entry.id,
            self.name,
            entry.label,
            given if isinstance(given, dict) else schema.features(features),
            entry.source,
            entry.time,
            entry.labelled_at,
            label.by,
            entry.pinned,
            entry.note is not None or bool(archived and archived.asked),
        )

    def _entry_of(self, kept: KeptExample) -> Entry | None:
        if self.schema is None:
            return None
        place = kept.id, kept.source, kept.timestamp, self.tally.readings
        return Entry(
            *place,
            self.schema.vector(kept.features),
            "labelled",
            label=kept.label and self.classes.spelling(kept.label),
            labelled_at=kept.labelled_at,
            pinned=kept.pinned,
        )


def query_of(model: str, schema: Schema, entry: Entry) -> Query:
    assert entry.question is not None
    chances = entry.question["probabilities"]
    features: Features = schema.features(entry.features)
    predicted = max(chances, key=chances.get, default=None)
    return Query(entry.id, model, entry.source, entry.time, features, predicted, **entry.question)


def _example_of(entry: Entry, label: int) -> Example:
    place = entry.source, entry.position
    return Example(entry.id, entry.features, label, *place, entry.note, entry.pinned)


def _teaches_anew(entry: Entry, earlier: Entry | None) -> bool:
    if earlier is None:
        return True
    if earlier.label is None:
        return entry.label is not None
    same_reading = np.array_equal(entry.features, earlier.features, equal_nan=True)
    return not same_reading or (entry.label, entry.pinned) != (earlier.label, earlier.pinned)


def _arrays(node: Any) -> Iterator[Floats]:
    if isinstance(node, np.ndarray):
        yield node
    elif isinstance(node, dict | list | tuple):
        for child in node.values() if isinstance(node, dict) else node:
            yield from _arrays(child)
