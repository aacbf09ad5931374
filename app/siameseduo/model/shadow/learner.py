"""Both halves of a shadow. It learns what the live version is taught, and tells nobody anything."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import groupby
from math import inf

import numpy as np

from siameseduo.errors import InputError
from siameseduo.learning.method import Example
from siameseduo.messages.outputs import KeptExample
from siameseduo.messages.readings import Reading
from siameseduo.messages.reviews import Review
from siameseduo.model.change_log import Lesson, LogEntry, Value
from siameseduo.model.changes.editor import Editor
from siameseduo.model.changes.lessons import predicted
from siameseduo.model.changes.reviews import review, start_afresh
from siameseduo.model.changes.subjects import SUBJECTS
from siameseduo.model.entries.updates import Updates
from siameseduo.model.model import Model
from siameseduo.model.queries.log import LoggedReading
from siameseduo.model.rebuild import relearn
from siameseduo.model.scoring import Scoring
from siameseduo.model.shadow.record import COMPARED, Judged, Raised, ShadowRecord
from siameseduo.monitor.sources import Source

MOST_JUDGED, MOST_EVENTS = 20_000, 5000
_REQUESTS = 256


class Shadow:
    def __init__(
        self, model: Model, record: ShadowRecord, sources: Iterable[Source], now: float
    ) -> None:
        """`model` has the live one's records, and a learner and settings of its own."""
        self.model, self.record = model, record
        model.settings = model.settings.model_copy(update={"max_open_queries": 0})
        self._scoring = Scoring(model.settings, model.keyed_part)
        self._scoring.adopt(model.published())
        self._scoring.monitor.take_over(sources := list(sources), now)
        self._scoring.gatherer.take_over(sources, now)
        # How those ended that were open when it last stopped is not known.
        record.events = {id: each for id, each in record.events.items() if each.closed is not None}

    def observe(self, readings: Sequence[Reading], now: float) -> None:
        """With none, it has caught up."""
        scoring = self._scoring
        if readings:
            scored = scoring.score(readings, now, _REQUESTS)
        else:
            rows = scoring.gatherer.close_overdue(self.model.name, now)
            scored = scoring.score_prepared(rows, now, sys.maxsize, [])
        self.record.readings += len(scored.labels)
        for event in self.model.apply([Updates(*scoring.monitor.take_updates())], now).events:
            if event.kind == "opened" and event.type in COMPARED:
                self.record.events[event.id] = Raised(event.source, event.since, None)
            elif raised := self.record.events.get(event.id):
                raised.closed = event.timestamp
        self._make_room(self.record.events, MOST_EVENTS)

    def report(self, now: float) -> None:
        """Let the learning half hear of the readings."""
        if report := self._scoring.take_report():
            self.model.apply([report], now)
        self._publish()

    def learn(
        self, entries: Sequence[LogEntry], examples: Mapping[str, KeptExample], now: float
    ) -> None:
        """In the live version's batches: each is predicted, and only then learned."""
        left = dict(examples)
        lessons = (entry.lesson for entry in entries if entry.lesson)
        for _, batch in groupby(lessons, lambda lesson: lesson.version):
            own = [
                (lesson, left.pop(id)) for lesson in batch for id in lesson.examples if id in left
            ]
            self._judge([pair for pair in own if pair[1].id in pair[0].predicted])
            for lesson, example in own:
                with suppress(InputError):
                    self._note_question(lesson, example)
            relearn(self.model, [example for _, example in own], now, steps=1)
        relearn(self.model, list(left.values()), now, steps=1)
        for entry in entries:
            with suppress(InputError):
                self._follow(entry, now)
        self._publish()

    def _judge(self, fair: Sequence[tuple[Lesson, KeptExample]]) -> None:
        names = predicted(self.model, fair)
        for (lesson, example), name in zip(fair, names, strict=True):
            judged = Judged(lesson.unit or example.id, lesson.predicted[example.id], name)
            self.record.judged.setdefault(example.id, judged)
        self._make_room(self.record.judged, MOST_JUDGED)

    def _note_question(self, lesson: Lesson, example: KeptExample) -> None:
        """As if it had asked, since a method may learn more from the answers to its questions."""
        model = self.model
        if lesson.question is not None and model.schema and example.id not in model.log.items:
            about = example.id, example.source, example.timestamp, lesson.position
            logged = LoggedReading(*about, model.schema.vector(example.features), "expired", {})
            if note_on := getattr(model.live.trainer, "note_on", None):
                asked = Example(example.id, logged.features, 0, example.source, lesson.position)
                fits = len(lesson.departure) == len(logged.features)
                departure = np.array(lesson.departure) if fits else None
                logged.note = note_on(asked, lesson.question, departure)
            model.log.add(logged)

    def _follow(self, entry: LogEntry, now: float) -> None:
        model, value = self.model, entry.after or entry.before or {}
        if entry.kind in ("mute", "change", "ignoring"):
            subject = SUBJECTS[entry.kind](Editor(model, now, {}), entry.subject)
            subject.restore(entry.after, {}, now, entry.by)
        elif entry.kind == "acceptance" and entry.after:
            record = model.events.items.get(value["source"])
            if record and (event := record.events.get(value["type"])):
                model.events.accept(event.id, now)
        elif entry.kind == "source":
            start_afresh(model, entry.subject, now, "overhaul")
        elif entry.kind == "review":
            verdict = value["what"] if entry.after and value["what"] != "taken back" else None
            self._review(value, verdict, now)
        elif (
            entry.kind == "range" and entry.after and model.settings.is_fault(value["label"] or "")
        ):
            self._review(value, "real" if value["label"] else None, now)

    def _review(self, span: Value, verdict: str | None, now: float) -> None:
        """What was said of a stretch of time holds for its own events in that."""
        for kept in list(self.model.kept.items.values()):
            event = kept.event
            is_within = event.since <= (span["end"] or inf) and span["start"] <= (
                kept.closed or inf
            )
            if event.source == span["source"] and event.type == "anomaly" and is_within:
                about = span["label"] if verdict else None, span.get("note"), span["by"], now
                review(self.model, Review(event.id, self.model.name, verdict, *about))  # type: ignore[arg-type]

    def _publish(self) -> None:
        model = self.model
        for changing in (model.log, *model.keyed):
            changing.take_changes()
        if model.live.number != self._scoring.version:
            self._scoring.adopt(model.published())

    def _make_room(self, kept: dict[str, Judged] | dict[str, Raised], most: int) -> None:
        while len(kept) > most:
            del kept[next(iter(kept))]
            self.record.dropped += 1
