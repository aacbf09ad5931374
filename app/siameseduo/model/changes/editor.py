"""From what people say to what the method learns."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from siameseduo.checks.classifier.baselines import Baseline
from siameseduo.errors import InputError
from siameseduo.learning.method import Example, Trainer
from siameseduo.messages.labels import Label, RangeLabel
from siameseduo.messages.outputs import Event, KeptExample
from siameseduo.messages.readings import Features
from siameseduo.model.change_log import Value
from siameseduo.model.changes.reviews import review_by_range
from siameseduo.model.labels.ranges import StoredRange
from siameseduo.model.model import Model
from siameseduo.model.queries.log import LoggedReading
from siameseduo.signals.schema import Schema

_ROUNDING = 1e-5  # times are rounded to microseconds in messages


def schema_for(model: Model, features: Features, time: float | None) -> Schema:
    return model.schema or Schema.infer(features, model.settings, time)


class Editor:
    """A model while a batch of changes is made to it.

    It joins labels to their readings, and collects what the method has to learn or forget, so
    that `train` trains once for the whole batch. `archived` are examples from the examples topic,
    for the ids that the model's own log of readings has forgotten.
    """

    def __init__(self, model: Model, now: float, archived: Mapping[str, KeptExample]) -> None:
        self.model, self.now, self._archived = model, now, archived
        self.changed: dict[str, KeptExample] = {}  # the examples that the batch has written
        self.events: list[Event] = []  # to publish
        # Of the change in hand: the examples that it wrote, and the labels that they had.
        self.kept: list[KeptExample] = []
        self.overwritten: Value = {}
        self._to_learn: dict[str, Example | None] = {}  # None for one to forget
        self._lessened: set[str] = set()  # classes that lost an example

    def logged(self, id: str) -> LoggedReading | None:
        """The reading with this id, whether or not it has a label."""
        logged, stored = self.model.log.items.get(id), self._stored(id)
        return logged or (self._logged_of(stored) if stored else None)

    def example(self, id: str) -> KeptExample | None:
        """The reading with this id and its label. None if it has had none."""
        model, logged, stored = self.model, self.model.log.items.get(id), self._stored(id)
        if logged and logged.status != "labelled":
            return None
        if stored or not (logged and model.schema):
            return stored
        reading = model.schema.features(logged.features), logged.source, logged.time
        given = logged.recorded_at or logged.labelled_at, logged.by, logged.pinned
        return KeptExample(id, model.name, logged.label, *reading, *given)

    def unanswered(self, id: str) -> Value | None:
        """What `reopen` needs, if this is a query that has no answer yet."""
        logged = self.model.log.items.get(id)
        if logged is None or logged.status == "labelled":
            return None
        # Once answered, it has had its place among the day's questions.
        rank = {**logged.rank, "used": True} if logged.rank else {}
        fields = {name: getattr(logged, name) for name in ("id", "status", "question", "order")}
        return fields | {"rank": rank}

    def reopen(self, query: Value) -> None:
        if logged := self.model.log.items.get(query["id"]):
            self.model.log.put_back(replace(logged, labelled_at=0.0, **query))

    def take_examples(self, labels: Sequence[Label], overwritten: Value | None = None) -> None:
        """Take a range's or a review's examples, but for those that were corrected singly.

        In an undo, each gets back the giver, time and pin that it had with this class.
        """
        for label in labels:
            if (was := (overwritten or {}).get(label.id)) and was[0] == label.label:
                label = replace(label, by=was[1], labelled_at=was[2], pinned=was[3])
            if not self.is_corrected(label.id):
                with suppress(InputError):  # it has a later label
                    self.take(label)

    def is_corrected(self, id: str) -> bool:
        """Whether someone gave this example another class than its range's or its event's."""
        whole = self.model.whole_of(id)
        return whole is not None and id in whole.corrected

    def mark_corrected(self, id: str, corrected: bool) -> None:
        if (whole := self.model.whole_of(id)) and corrected != (id in whole.corrected):
            whole.corrected = sorted({*whole.corrected} ^ {id})
            if isinstance(whole, StoredRange):
                self.model.ranges.put(id.rpartition("#")[0], whole)
            else:
                self.model.kept.put(whole.event.id, whole)

    def take(self, label: Label) -> KeptExample:
        """Give one reading its label, in the model's log and as an example to keep and learn."""
        model, stored, earlier = self.model, self._stored(label.id), self.logged(label.id)
        # An example that is sent again may be new to the learner, as after a reset.
        is_resent = label.features is not None and label.id not in model.log.items
        if earlier and earlier.status == "labelled" and label.given_at < earlier.labelled_at:
            raise InputError(f"a later label for id {label.id!r} stands")
        if label.features is not None:
            schema = schema_for(model, label.features, label.time or label.given_at)
            features = schema.vector(label.features)
        elif earlier and model.schema:
            schema, features = model.schema, earlier.features
        else:
            raise InputError(f"no query has id {label.id!r}, and the label has no features")
        index = None if label.label is None else model.live.classes.admit(label.label)
        name = None if index is None else model.live.classes.names[index]
        model.fix_schema(schema)
        if earlier and earlier.status == "open":
            model.daily.use(earlier, self.now)

        time = label.given_at if label.time is None else label.time
        logged = replace(
            earlier
            or LoggedReading(label.id, label.source, time, model.totals.readings, features, "open"),
            features=features,
            status="labelled",
            question=None,
            rank={},
            label=name,
            labelled_at=label.given_at,
            pinned=self._pinned(label, name, earlier),
            by=label.by,
            recorded_at=label.labelled_at or label.given_at,
        )
        if label.features is not None and label.time is not None:
            logged.source, logged.time = label.source or logged.source, label.time
        model.log.add(logged)
        if earlier and earlier.status == "labelled":
            was = earlier.label, earlier.by, earlier.recorded_at, earlier.pinned
            self.overwritten[label.id] = was
        if earlier and earlier.label and earlier.label != name:
            self._lessened.add(earlier.label)
        if is_resent or _teaches_anew(logged, earlier):
            self._teach(logged, index)
        # The label's own features may have fields that this schema lacks and a later one takes.
        given = label.features if label.features is not None else stored and stored.features
        kept = given if isinstance(given, dict) else schema.features(features)
        asked = logged.note is not None or bool(stored and stored.asked)
        place = logged.source, logged.time, label.labelled_at or label.given_at
        given_as = label.by, logged.pinned, asked
        self.kept.append(KeptExample(logged.id, model.name, name, kept, *place, *given_as))
        self.changed[logged.id] = self.kept[-1]
        return self.kept[-1]

    def take_range(self, given: RangeLabel) -> None:
        model = self.model
        readings, most = given.readings or (), 10 * model.settings.range_examples
        if len(readings) > most:
            raise InputError(f"a range may bring at most {most} readings")
        if not all(
            given.start - _ROUNDING <= time <= given.end + _ROUNDING for time, _ in readings
        ):
            raise InputError("a range's 'readings' must lie within it")
        given = replace(given, label=given.label and model.live.classes.renamed(given.label))
        seen = [
            (time, row if row == {} else self._as_seen(given.source, time, row))
            for time, row in readings
        ]
        labels = model.ranges.apply(replace(given, readings=seen), model.live.classes.admit)
        review_by_range(model, given)
        self.take_examples(labels)

    def train(self) -> None:
        model = self.model
        if self._to_learn and model.live.trainer:
            if withdrawn := {id for id, example in self._to_learn.items() if example is None}:
                model.live.trainer.forget(withdrawn)
            if examples := [example for example in self._to_learn.values() if example]:
                model.live.trainer.learn(examples)
            self._drop_empty_classes(model.live.trainer)
            model.live.number += 1
            model.totals.trained_at = self.now

    def _stored(self, id: str) -> KeptExample | None:
        return self.changed.get(id) or self._archived.get(id)

    def _teach(self, logged: LoggedReading, class_index: int | None) -> None:
        model, id, name = self.model, logged.id, logged.label
        model.live.normal_examples.remove(id)
        if model.settings.tolerance and name and not model.settings.is_fault(name):
            model.live.normal_examples.add(id, logged.source, logged.time, logged.features)
        about = logged.source, logged.position, logged.note, logged.pinned
        self._to_learn.pop(id, None)
        self._to_learn[id] = (
            None if class_index is None else Example(id, logged.features, class_index, *about)
        )

    def _drop_empty_classes(self, trainer: Trainer) -> None:
        """Stop offering a class with no examples. The weights keep their place for it."""
        if not self._lessened:
            return
        classes, log, held = self.model.live.classes, self.model.log, trainer.memory()[0]
        if held or log.has_every_label:
            left = {e.label for e in log.items.values()} | {classes.names[e.label] for e in held}
            empty = self._lessened - left
            classes.taught = {n for n in classes.taught if classes.names[n] not in empty}

    def _as_seen(self, source: str, time: float, features: Features) -> Features:
        schema = schema_for(self.model, features, time)
        row = schema.vector(features)
        if (settings := self.model.settings).baseline:
            if (stored := self.model.baselines.at(source, time)) is None:
                raise InputError(f"source {source!r} had no baseline yet")
            row = Baseline.read(stored, schema).relative(row, settings.baseline_as == "share")
        return schema.features(row)

    def _pinned(self, label: Label, name: str | None, earlier: LoggedReading | None) -> bool:
        """A fault's first examples are pinned unless the label says otherwise."""
        model = self.model
        for ids in model.live.pinned.values():
            with suppress(ValueError):
                ids.remove(label.id)
        if name is None:
            return False
        settings = model.settings
        is_fault = (settings.normal or settings.detect) and settings.is_fault(name)
        first = model.live.pinned.setdefault(name, []) if is_fault else None
        has_room = first is not None and len(first) < model.settings.pin_first
        pinned = label.pinned
        if pinned is None:
            pinned = earlier.pinned if earlier and earlier.label == name else has_room
        if pinned and first is not None and has_room:
            first.append(label.id)
        return pinned

    def _logged_of(self, kept: KeptExample) -> LoggedReading | None:
        model = self.model
        if model.schema is None:
            return None
        place = kept.id, kept.source, kept.timestamp, model.totals.readings
        return LoggedReading(
            *place,
            model.schema.vector(kept.features),
            "labelled",
            label=kept.label and model.live.classes.spelling(kept.label),
            labelled_at=kept.labelled_at,
            pinned=kept.pinned,
            by=kept.labelled_by,
            recorded_at=kept.labelled_at,
        )


def _teaches_anew(logged: LoggedReading, earlier: LoggedReading | None) -> bool:
    if earlier is None:
        return True
    if earlier.label is None:
        return logged.label is not None
    same_reading = np.array_equal(logged.features, earlier.features, equal_nan=True)
    return not same_reading or (logged.label, logged.pinned) != (earlier.label, earlier.pinned)
