"""From what people say to what the method learns."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace

import numpy as np
from msgspec import structs

from siameseduo.checks.classifier.baselines import Baseline
from siameseduo.errors import InputError
from siameseduo.learning.method import Example, Trainer
from siameseduo.messages.labels import Change, Claim, Label, NewBaseline, Pin, RangeLabel
from siameseduo.messages.outputs import Event, KeptExample
from siameseduo.messages.readings import Features
from siameseduo.messages.reviews import Acknowledgement, NewMute, Retirement, Review
from siameseduo.model.changes.reviews import (
    acknowledge,
    answer_near_miss,
    mute,
    restore_review,
    review,
    review_by_range,
    start_afresh,
)
from siameseduo.model.labels.ranges import StoredRange
from siameseduo.model.labels.receipts import Before, Replaced
from siameseduo.model.model import Model
from siameseduo.model.queries.log import LoggedReading
from siameseduo.signals.schema import Schema

CLAIM_SECONDS = 120
_ROUNDING = 1e-5  # times are rounded to microseconds in messages


def _claim(model: Model, claim: Claim, now: float) -> None:
    """The first claim holds until it lapses. One that comes too late is no fault."""
    if (logged := model.log.open.get(claim.id)) is None:
        return
    holder = logged.rank.get("opened_by") if logged.rank.get("held_until", 0) > now else None
    if holder in (None, claim.by):
        until = now + CLAIM_SECONDS if claim.held else 0
        logged.rank["opened_by"], logged.rank["held_until"] = claim.by, until
        model.daily.use(logged, now)
        model.log.put(logged.id, logged)


def _rebase(model: Model, new: NewBaseline) -> list[Event]:
    """A reset follows an overhaul, so it also closes the source's events."""
    if new.features is not None:
        schema = _schema_for(model, new.features, new.since)
        baseline = Baseline.read({"baseline": new.features, "spread": new.spread}, schema)
        model.baselines.set(new.source, new.since, baseline.message(model.fix_schema(schema)))
        return []
    return start_afresh(model, new.source, new.since, "overhaul")


def _schema_for(model: Model, features: Features, time: float | None) -> Schema:
    return model.schema or Schema.infer(features, model.settings, time)


class LabelBatch:
    """Joins labels to their readings, and collects what the method has to learn or forget."""

    def __init__(
        self, model: Model, now: float, archived: Mapping[str, KeptExample], events: list[Event]
    ) -> None:
        self._model, self._now, self._archived, self._events = model, now, archived, events
        self.kept: list[KeptExample] = []  # for the examples topic
        self.replaced: dict[str, Replaced] = {}
        self._examples: dict[str, Example | None] = {}
        self._lessened: set[str] = set()  # classes that lost an example

    def apply(self, given: Change) -> None:
        model = self._model
        if isinstance(given, Claim):
            _claim(model, given, self._now)
        elif isinstance(given, NewBaseline):
            self._events += _rebase(model, given)
        elif isinstance(given, Retirement):
            self._events += start_afresh(model, given.source, given.given_at, "retired")
        elif isinstance(given, NewMute):
            mute(model, given)
        elif isinstance(given, Acknowledgement):
            acknowledge(model, given)
        elif isinstance(given, Pin):
            self._pin(given)
        else:
            self._learn(given)
            model.totals.labels += 1

    def logged(self, id: str) -> LoggedReading | None:
        logged, archived = self._model.log.items.get(id), self._archived.get(id)
        if archived and logged and logged.status == "labelled" and logged.recorded_at is None:
            return replace(logged, by=archived.labelled_by, recorded_at=archived.labelled_at)
        return logged or (self._logged_of(archived) if archived else None)

    def is_corrected(self, id: str) -> bool:
        whole = self._model.whole_of(id)
        return whole is not None and id in whole.corrected

    def take_standing(self, labels: Sequence[Label]) -> None:
        """The examples of a range or a review, but for those that someone has corrected singly."""
        for label in labels:
            if not self.is_corrected(label.id):
                with suppress(InputError):  # it has a later label
                    self.take(label)

    def restore_standing(self, labels: Sequence[Label], before: Before) -> None:
        def as_it_was(label: Label) -> Label:
            if (was := before.examples.get(label.id)) and was.label == label.label:
                return replace(label, by=was.by, labelled_at=was.recorded_at, pinned=was.pinned)
            return label

        self.take_standing([as_it_was(label) for label in labels])

    def restore_label(self, before: Before, now: float, by: str | None) -> None:
        model, id, was = self._model, before.id, before.logged
        if near_miss := model.kept.asked_as(id):
            self.take_standing(restore_review(model, near_miss.event.id, before.review, now, by))
        elif was and was.status == "labelled":
            label = Label(id, model.name, was.label, now, by=was.by, pinned=was.pinned)
            self.take(replace(label, labelled_at=was.recorded_at))
        else:
            self.take(Label(id, model.name, None, now, by=by))
        if was and (near_miss or was.status != "labelled") and (logged := model.log.items.get(id)):
            # It has had its place among the day's questions.
            rank = was.rank | {"used": True} if was.rank else was.rank
            model.log.put_back(replace(deepcopy(was), rank=rank, features=logged.features))
        self.mark_corrected(id, before.corrected)

    def restore_range(self, before: Before, now: float, by: str | None) -> None:
        model, id, was = self._model, before.id, before.range
        item = model.ranges.items[id]
        new = structs.replace(was or item, given_at=now, corrected=item.corrected)
        new.placed_at = (was or item).place[0]
        if was is None:
            new.label, new.by, new.labelled_at = None, by, now
        given = RangeLabel(id, model.name, new.label, now, new.source, new.start, new.end, by)
        self.restore_standing(model.ranges.replace(given, new), before)
        review_by_range(model, replace(given, by=new.by))

    def _learn(self, given: Label | RangeLabel | Review) -> None:
        model = self._model
        if isinstance(given, Review):
            self.take_standing(review(model, given))
        elif isinstance(given, RangeLabel):
            self._take_range(given)
        elif given.features is not None:
            self.take(given)
        elif near_miss := model.kept.asked_as(given.id):
            answer_near_miss(model, near_miss, given, self._now)
        else:
            earlier = self.logged(given.id)
            if self.take(given).label != (earlier and earlier.label):
                self.mark_corrected(given.id, True)

    def _pin(self, pin: Pin) -> None:
        if (logged := self.logged(pin.id)) is None or logged.label is None:
            raise InputError(f"there is no label with id {pin.id!r} to pin, or it was withdrawn")
        label = Label(pin.id, pin.model, logged.label, pin.given_at, by=logged.by)
        self.take(replace(label, pinned=pin.pinned, labelled_at=logged.recorded_at))

    def mark_corrected(self, id: str, corrected: bool) -> None:
        if (whole := self._model.whole_of(id)) and corrected != (id in whole.corrected):
            whole.corrected = sorted({*whole.corrected} ^ {id})
            if isinstance(whole, StoredRange):
                self._model.ranges.put(id.rpartition("#")[0], whole)
            else:
                self._model.kept.put(whole.event.id, whole)

    def take(self, label: Label) -> KeptExample:
        model, archived = self._model, self._archived.get(label.id)
        earlier = self.logged(label.id)
        if earlier and earlier.status == "labelled" and label.given_at < earlier.labelled_at:
            raise InputError(f"a later label for id {label.id!r} stands")
        if label.features is not None:
            schema = _schema_for(model, label.features, label.time or label.given_at)
            features = schema.vector(label.features)
        elif earlier and model.schema:
            schema, features = model.schema, earlier.features
        else:
            raise InputError(f"no query has id {label.id!r}, and the label has no features")
        index = None if label.label is None else model.live.classes.admit(label.label)
        name = None if index is None else model.live.classes.names[index]
        model.fix_schema(schema)
        if earlier and earlier.status == "open":
            model.daily.use(earlier, self._now)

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
            self.replaced[label.id] = Replaced(*was)
        if earlier and earlier.label and earlier.label != name:
            self._lessened.add(earlier.label)
        if _teaches_anew(logged, earlier):
            self._examples.pop(logged.id, None)
            model.live.normal_examples.remove(logged.id)
            if model.settings.tolerance and name and not model.settings.is_fault(name):
                model.live.normal_examples.add(logged.id, logged.source, logged.time, features)
            about = logged.source, logged.position, logged.note, logged.pinned
            self._examples[logged.id] = (
                None if index is None else Example(logged.id, features, index, *about)
            )
        # The label's own features may have fields that this schema lacks and a later one takes.
        given = label.features if label.features is not None else archived and archived.features
        kept = given if isinstance(given, dict) else schema.features(features)
        asked = logged.note is not None or bool(archived and archived.asked)
        place = logged.source, logged.time, label.labelled_at or label.given_at
        given_as = label.by, logged.pinned, asked
        self.kept.append(KeptExample(logged.id, model.name, name, kept, *place, *given_as))
        return self.kept[-1]

    def _take_range(self, given: RangeLabel) -> None:
        model = self._model
        readings, most = given.readings or (), 10 * model.settings.range_examples
        if len(readings) > most:
            raise InputError(f"a range may bring at most {most} readings")
        if not all(
            given.start - _ROUNDING <= time <= given.end + _ROUNDING for time, _ in readings
        ):
            raise InputError("a range's 'readings' must lie within it")
        given = replace(given, label=given.label and model.live.classes.renamed(given.label))
        seen = [(time, self._as_seen(given.source, time, row)) for time, row in readings]
        labels = model.ranges.apply(replace(given, readings=seen), model.live.classes.admit)
        review_by_range(model, given)
        self.take_standing(labels)

    def train(self) -> None:
        model = self._model
        if self._examples and model.live.trainer:
            if withdrawn := {id for id, example in self._examples.items() if example is None}:
                model.live.trainer.forget(withdrawn)
            if examples := [example for example in self._examples.values() if example]:
                model.live.trainer.learn(examples)
            self._drop_empty_classes(model.live.trainer)
            model.live.number += 1
            model.totals.trained_at = self._now

    def _drop_empty_classes(self, trainer: Trainer) -> None:
        """Such as a mistyped one. It keeps its index, since the weights have a place for it."""
        if not self._lessened:
            return
        classes, log, held = self._model.live.classes, self._model.log, trainer.memory()[0]
        if held or log.has_every_label:
            left = {e.label for e in log.items.values()} | {classes.names[e.label] for e in held}
            empty = self._lessened - left
            classes.taught = {n for n in classes.taught if classes.names[n] not in empty}

    def _as_seen(self, source: str, time: float, features: Features) -> Features:
        schema = _schema_for(self._model, features, time)
        row = schema.vector(features)
        if (settings := self._model.settings).baseline:
            if (stored := self._model.baselines.at(source, time)) is None:
                raise InputError(f"source {source!r} had no baseline yet")
            row = Baseline.read(stored, schema).relative(row, settings.baseline_as == "share")
        return schema.features(row)

    def _pinned(self, label: Label, name: str | None, earlier: LoggedReading | None) -> bool:
        """A fault's first examples are pinned unless the label says otherwise."""
        model = self._model
        for ids in model.live.pinned.values():
            with suppress(ValueError):
                ids.remove(label.id)
        if name is None:
            return False
        first = model.live.pinned.setdefault(name, []) if model.settings.is_fault(name) else None
        has_room = first is not None and len(first) < model.settings.pin_first
        pinned = label.pinned
        if pinned is None:
            pinned = earlier.pinned if earlier and earlier.label == name else has_room
        if pinned and first is not None and has_room:
            first.append(label.id)
        return pinned

    def _logged_of(self, kept: KeptExample) -> LoggedReading | None:
        model = self._model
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
