"""From what people say to what the method learns."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from siameseduo.errors import InputError
from siameseduo.features.baselines import Baseline
from siameseduo.features.schema import Schema
from siameseduo.learning.method import Example
from siameseduo.messages.labels import Claim, Instruction, Label, NewBaseline, RangeLabel
from siameseduo.messages.outputs import Event, KeptExample
from siameseduo.messages.readings import Features
from siameseduo.messages.reviews import Acknowledgement, NewMute, Retirement, Review
from siameseduo.model.entries.reviews import (
    acknowledge,
    answer_near_miss,
    mute,
    review,
    review_by_range,
    start_afresh,
)
from siameseduo.model.model import Effects, Model
from siameseduo.model.queries.log import LoggedReading

CLAIM_SECONDS = 120
_ROUNDING = 1e-5  # times are rounded to microseconds in messages


@dataclass
class Labels:
    """Those that follow each other in the journal. The method trains once for them all."""

    given: Sequence[Instruction]
    archived: Mapping[str, KeptExample] = field(default_factory=dict)  # those that the log let go

    def apply_to(self, model: Model, now: float, effects: Effects) -> None:
        batch = _LabelBatch(model, now, self.archived)
        for one in self.given:
            try:
                if isinstance(one, Claim):
                    _claim(model, one, now)
                elif isinstance(one, NewBaseline):
                    effects.events += _rebase(model, one)
                elif isinstance(one, Retirement):
                    effects.events += start_afresh(model, one.source, one.given_at, "retired")
                elif isinstance(one, NewMute):
                    mute(model, one)
                elif isinstance(one, Acknowledgement):
                    acknowledge(model, one)
                else:
                    effects.kept += [(one, example) for example in batch.learn(one)]
                    model.totals.labels += 1
            except InputError as error:
                effects.refused.append((one, str(error)))
        batch.train()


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
        schema = _schema_for(model, new.features)
        baseline = Baseline.read({"baseline": new.features, "spread": new.spread}, schema)
        model.baselines.set(new.source, new.since, baseline.message(model.fix_schema(schema)))
        return []
    return start_afresh(model, new.source, new.since, "overhaul")


def _schema_for(model: Model, features: Features) -> Schema:
    return model.schema or Schema.infer(features, model.settings)


class _LabelBatch:
    """Joins labels to their readings, and collects what the method has to learn or forget."""

    def __init__(self, model: Model, now: float, archived: Mapping[str, KeptExample]) -> None:
        self._model, self._now, self._archived = model, now, archived
        self._examples: dict[str, Example | None] = {}

    def learn(self, given: Label | RangeLabel | Review) -> list[KeptExample]:
        model = self._model
        if isinstance(given, Review):
            return self._take_standing(review(model, given))
        if isinstance(given, RangeLabel):
            return self.take_range(given)
        if given.features is None and (near_miss := model.kept.asked_as(given.id)):
            answer_near_miss(model, near_miss, given, self._now)
            return []
        return [self.take(given)]

    def take(self, label: Label) -> KeptExample:
        model, archived = self._model, self._archived.get(label.id)
        earlier = model.log.items.get(label.id) or (self._logged_of(archived) if archived else None)
        if earlier and earlier.status == "labelled" and label.given_at < earlier.labelled_at:
            raise InputError(f"a later label for id {label.id!r} stands")
        if label.features is not None:
            schema = _schema_for(model, label.features)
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
        )
        if label.features is not None and label.time is not None:
            logged.source, logged.time = label.source or logged.source, label.time
        model.log.add(logged)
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
        return KeptExample(
            logged.id, model.name, name, kept, *place, label.by, logged.pinned, asked
        )

    def take_range(self, given: RangeLabel) -> list[KeptExample]:
        model = self._model
        readings, most = given.readings or (), 10 * model.settings.range_examples
        if len(readings) > most:
            raise InputError(f"a range may bring at most {most} readings")
        if not all(
            given.start - _ROUNDING <= time <= given.end + _ROUNDING for time, _ in readings
        ):
            raise InputError("a range's 'readings' must lie within it")
        seen = [(time, self._as_seen(given.source, time, row)) for time, row in readings]
        labels = model.ranges.apply(replace(given, readings=seen), model.live.classes.admit)
        review_by_range(model, given)
        return self._take_standing(labels)

    def _take_standing(self, labels: Sequence[Label]) -> list[KeptExample]:
        kept = []
        for label in labels:
            with suppress(InputError):  # someone has since corrected this one example
                kept.append(self.take(label))
        return kept

    def train(self) -> None:
        model = self._model
        if self._examples and model.live.trainer:
            if withdrawn := {id for id, example in self._examples.items() if example is None}:
                model.live.trainer.forget(withdrawn)
            if examples := [example for example in self._examples.values() if example]:
                model.live.trainer.learn(examples)
            model.live.number += 1
            model.totals.trained_at = self._now

    def _as_seen(self, source: str, time: float, features: Features) -> Features:
        schema = _schema_for(self._model, features)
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
        )


def _teaches_anew(logged: LoggedReading, earlier: LoggedReading | None) -> bool:
    if earlier is None:
        return True
    if earlier.label is None:
        return logged.label is not None
    same_reading = np.array_equal(logged.features, earlier.features, equal_nan=True)
    return not same_reading or (logged.label, logged.pinned) != (earlier.label, earlier.pinned)
