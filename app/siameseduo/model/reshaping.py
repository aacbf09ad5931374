"""Brings a model's records in line with a new learner's classes and features."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from siameseduo.errors import InputError
from siameseduo.messages.outputs import Event
from siameseduo.model.model import Model
from siameseduo.model.queries.log import LoggedReading
from siameseduo.signals.schema import Schema

Rename = Callable[[str], str]
Number = TypeVar("Number", int, float)


def carry_log(
    log: Sequence[LoggedReading], schema: Schema, model: Model, with_labels: bool
) -> None:
    """Unanswered queries, which had `schema`, stay answerable under `model`."""
    for logged in log:
        is_wanted = with_labels or logged.status != "labelled"
        if is_wanted and model.schema and not model.log.items.get(logged.id):
            try:
                features = model.schema.vector(schema.features(logged.features))
            except InputError:
                continue
            if logged.question and (trend := logged.question["trend"]):
                gone = set(schema.names) - set(model.schema.names)
                trend["signals"] = {
                    n: each for n, each in trend["signals"].items() if n not in gone
                }
            note = logged.note and {}  # it was for the learner that asked
            model.log.add(replace(logged, features=features, note=note))


def follow_features(model: Model) -> None:
    """A model with no features has no use for values of the old ones."""
    if model.schema is None:
        model.baselines.items.clear()
        for kept in model.kept.items.values():
            kept.examples = []


def follow_renames(model: Model) -> None:
    new = model.live.classes.renamed
    for item in model.ranges.items.values():
        item.label = item.label and new(item.label)
    for kept in model.kept.items.values():
        kept.event = _renamed(kept.event, new)
        for action in filter(None, [kept.review, *kept.actions]):
            action.label = action.label and new(action.label)
        if kept.name:
            model.kept.put(kept.event.id, kept)
    for record in model.events.items.values():
        record.events = {slot: _renamed(event, new) for slot, event in record.events.items()}
    for logged in model.log.items.values():
        logged.label = logged.label and new(logged.label)
        if question := logged.question:
            question["probabilities"] = _summed(question["probabilities"], new)
            question["nearest"] = [
                each | {"label": new(each["label"])} for each in question["nearest"]
            ]
    model.totals.mix = [(minute, _summed(counts, new)) for minute, counts in model.totals.mix]


def _renamed(event: Event, new: Rename) -> Event:
    if event.type not in ("fault", "anomaly") or not event.label or new(event.label) == event.label:
        return event
    return replace(event, label=new(event.label), opened_as=event.opened_as or event.label)


def _summed(by_class: dict[str, Number], new: Rename) -> dict[str, Number]:
    merged: dict[str, Number] = {}
    for name, value in by_class.items():
        merged[new(name)] = merged.get(new(name), 0) + value
    return merged
