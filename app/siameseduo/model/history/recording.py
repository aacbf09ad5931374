"""The entries that a batch of instructions adds to a model's history."""

from collections.abc import Mapping, Sequence

import numpy as np

from siameseduo.messages.labels import (
    Change,
    Claim,
    Instruction,
    Label,
    NewBaseline,
    Pin,
    RangeLabel,
    Undo,
    change_in,
)
from siameseduo.messages.outputs import KeptExample
from siameseduo.messages.reviews import Acknowledgement, NewMute, Retirement, Review
from siameseduo.model.history.values import change, value_of
from siameseduo.model.history_entry import Entry, Lesson, Subject
from siameseduo.model.model import Model
from siameseduo.model.queries.log import AUDIT

_HOUR = 3600


class Recorder:
    """Call `begin` and `end` around each instruction, and `finish` before the method trains."""

    def __init__(self, model: Model, archived: Mapping[str, KeptExample]) -> None:
        self._model, self._known = model, dict(archived)
        self._version = model.live.number
        self._fair: list[tuple[Lesson, KeptExample]] = []
        self.entries: list[tuple[Instruction, Entry]] = []

    def begin(self, given: Instruction) -> None:
        self._subject = subject = subject_of(self._model, change_in(given))
        self._before = (
            value_of(self._model, subject, self._example(subject[1])) if subject else (None, None)
        )

    def end(self, given: Instruction, kept: Sequence[KeptExample]) -> None:
        said, model, subject = change_in(given), self._model, self._subject
        self._known |= {example.id: example for example in kept}
        entry = None
        if isinstance(said, Retirement):
            entry = Entry("", said.given_at, said.by, "source", said.source, {"text": "retired"})
        elif isinstance(said, NewBaseline) and said.features is None:
            entry = Entry("", said.since, said.by, "source", said.source, {"text": "overhauled"})
        elif subject and not isinstance(said, NewBaseline | Claim):
            after = value_of(model, subject, self._example(subject[1]))
            entry = change(subject, self._before, after, said.given_at, said.by)
        if entry:
            entry.lesson = self._lesson(said, entry, kept) if kept else None
            self.entries.append((given, entry))

    def finish(self) -> None:
        classes = predicted(self._model, self._fair)
        for (lesson, example), name in zip(self._fair, classes, strict=True):
            lesson.predicted[example.id] = name

    def _example(self, id: str) -> KeptExample | None:
        model, known = self._model, self._known.get(id)
        logged = model.log.items.get(id)
        if not (logged and model.schema) or (known and logged.recorded_at is None):
            return known
        if logged.status != "labelled":
            return None
        about = model.schema.features(logged.features), logged.source, logged.time
        given = logged.recorded_at or logged.labelled_at, logged.by, logged.pinned
        return KeptExample(id, model.name, logged.label, *about, *given)

    def _lesson(self, said: Change | Undo, entry: Entry, kept: Sequence[KeptExample]) -> Lesson:
        lesson, fair = Lesson(self._version, [example.id for example in kept]), []
        if isinstance(said, Label) and (logged := self._model.log.items.get(said.id)):
            lesson.position = logged.position
            if logged.note is not None:
                lesson.question = logged.note.get("kind", "")
                if (departure := logged.note.get("departure")) is not None:
                    lesson.departure = departure.tolist()
            if lesson.question == AUDIT or (lesson.question is None and said.features is not None):
                # Rows of one file, or of one hour, say much the same.
                hour = said.time and f"{said.source} {said.label} {said.time // _HOUR:.0f}"
                lesson.unit, fair = hour or said.id, list(kept)
        elif isinstance(said, RangeLabel):
            lesson.unit, fair = said.id, [e for e in kept if e.id.rpartition("#")[0] == said.id]
        if entry.before is None:  # else the model has trained on it
            self._fair += [(lesson, example) for example in fair if example.label]
        return lesson


def subject_of(model: Model, given: Change | Undo) -> Subject | None:
    if isinstance(given, Undo):
        done = model.receipts.items.get(given.edit)
        if not (done and (before := done.before)) or before.kind == "other":
            return None
        near_miss = model.kept.asked_as(before.id) if before.kind == "label" else None
        return ("review", near_miss.event.id) if near_miss else (before.kind, before.id)
    if isinstance(given, Label):
        near_miss = model.kept.asked_as(given.id) if given.features is None else None
        return ("review", near_miss.event.id) if near_miss else ("label", given.id)
    if isinstance(given, Pin | RangeLabel):
        return "pin" if isinstance(given, Pin) else "range", given.id
    if isinstance(given, Review | Acknowledgement):
        return "review" if isinstance(given, Review) else "acknowledgement", given.event
    return ("mute", given.source) if isinstance(given, NewMute) else None


def predicted(model: Model, fair: Sequence[tuple[Lesson, KeptExample]]) -> list[str | None]:
    """By its present weights, each example on its own. None while it cannot predict."""
    if not (fair and model.schema and (trainer := model.live.trainer)):
        return [None] * len(fair)
    (scorer := model.live.method.scorer()).adopt(trainer.weights())
    rows = np.array([model.schema.vector(example.features) for _, example in fair])
    sources = [f"\0{row}" for row in range(len(rows))]
    for row, (lesson, _) in enumerate(fair):
        if len(lesson.departure) == rows.shape[1]:  # a source's first reading sets its level
            scorer.score(rows[row, None] - lesson.departure, [sources[row]])
    chances = scorer.score(rows, sources).probabilities
    if not chances.shape[1]:
        return [None] * len(fair)
    return [model.live.classes.names[index] for index in chances.argmax(axis=1).tolist()]
