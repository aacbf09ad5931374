"""Notes with each change what it taught, so that a shadow can be judged as the live model was."""

from collections.abc import Sequence

import numpy as np

from siameseduo.messages.labels import Change, Label, RangeLabel, Undo
from siameseduo.messages.outputs import KeptExample
from siameseduo.model.change_log import Lesson, LogEntry
from siameseduo.model.model import Model
from siameseduo.model.queries.log import AUDIT

_HOUR = 3600


class Lessons:
    """The lessons of one batch of changes. Call `predict` before the method trains on them."""

    def __init__(self, model: Model) -> None:
        self._model, self._version = model, model.live.number
        self._fair: list[tuple[Lesson, KeptExample]] = []  # readings that the model did not choose

    def add(self, entry: LogEntry, change: Change | Undo, kept: Sequence[KeptExample]) -> None:
        entry.lesson = lesson = Lesson(self._version, [example.id for example in kept])
        fair = []
        if isinstance(change, Label) and (logged := self._model.log.items.get(change.id)):
            lesson.position = logged.position
            if logged.note is not None:
                lesson.question = logged.note.get("kind", "")
                if (departure := logged.note.get("departure")) is not None:
                    lesson.departure = departure.tolist()
            is_unasked = lesson.question is None and change.features is not None
            if lesson.question == AUDIT or is_unasked:
                # Rows of one file, or of one hour, say much the same.
                hour = change.time and f"{change.source} {change.label} {change.time // _HOUR:.0f}"
                lesson.unit, fair = hour or change.id, list(kept)
        elif isinstance(change, RangeLabel):
            lesson.unit = change.id
            fair = [example for example in kept if example.id.rpartition("#")[0] == change.id]
        if entry.before is None:  # else the model has trained on it
            self._fair += [(lesson, example) for example in fair if example.label]

    def predict(self) -> None:
        classes = predicted(self._model, self._fair)
        for (lesson, example), name in zip(self._fair, classes, strict=True):
            lesson.predicted[example.id] = name


def predicted(model: Model, fair: Sequence[tuple[Lesson, KeptExample]]) -> list[str | None]:
    """Each example's class by the model's present weights. None while it cannot predict."""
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
