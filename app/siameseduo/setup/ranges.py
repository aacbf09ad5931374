"""From work orders, and a history if there is one, to the messages that teach them to a model."""

import logging
import reprlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import orjson

from siameseduo.checks.classifier.baselines import Baseline, StoredBaselines
from siameseduo.checks.classifier.reader import FeatureReader
from siameseduo.checks.classifier.sampling import Sample, sample_of
from siameseduo.errors import InputError
from siameseduo.events.updates import SOURCE
from siameseduo.limits import LABEL_BYTES
from siameseduo.messages.labels import range_id
from siameseduo.messages.values import RATE
from siameseduo.model.labels.classes import Classes
from siameseduo.model.labels.ranges import NO_READINGS, RANGE
from siameseduo.model.parts import WEIGHTS
from siameseduo.names import unpadded
from siameseduo.settings.model import ModelSettings
from siameseduo.setup.history import History
from siameseduo.setup.work_orders import WorkOrder
from siameseduo.signals.schema import Schema
from siameseduo.times import format_time

log = logging.getLogger(__name__)

# Finds an order's sample elsewhere than in the history, or raises InputError with the cause.
Search = Callable[[WorkOrder], Sample]


@dataclass
class TeachingPlan:
    """What is to be sent, baselines first, and the cause for each order that is not."""

    baselines: list[dict[str, Any]] = field(default_factory=list)
    ranges: list[dict[str, Any]] = field(default_factory=list)
    skipped: dict[WorkOrder, str] = field(default_factory=dict)


class Teacher:
    def __init__(self, model: str, settings: ModelSettings, stored: Mapping[str, object]) -> None:
        """`stored` has the model's weights, sources, baselines and ranges, if it exists yet."""
        self._model, self._settings, self._ranges = model, settings, RANGE.all_in(stored)
        self.schema = published.schema if (published := WEIGHTS.one_in(stored)) else None
        if self.schema:
            self._settings = self.schema.applied_to(settings)
        self._baselines = StoredBaselines()
        self._baselines.restore(stored)
        watched = (part.removeprefix(SOURCE) for part in stored if part.startswith(SOURCE))
        self.sources = {*watched, *(item.source for item in self._ranges.values())}

    def teach(
        self, orders: Sequence[WorkOrder], history: History | None, search: Search
    ) -> TeachingPlan:
        """With a history, `orders` are its own."""
        plan, classes = TeachingPlan(), Classes(self._settings.classes)
        for order in orders:
            try:
                classes.admit(order.label)
            except InputError as error:
                raise InputError(f"{order.place}: {error}") from error
        if history:
            self._fit(history)
            plan.baselines = self._baselines_from(history) if self._settings.baseline else []
        for index, order in enumerate(orders):
            try:
                if history and len(history.within(order)):
                    readings = history.readings(history.held_by(index))
                    span = order.start, order.end
                    sample = sample_of(readings, self._settings, self.schema, *span)
                elif self._is_stored(order):
                    sample = []
                else:
                    order, sample = _found(order, search)
                plan.ranges.append(self._message(order, sample))
            except InputError as error:
                plan.skipped[order] = str(error)
        return plan

    def fill(self, history: History, label: str) -> None:
        """Label the time between orders, but not what the model has been told otherwise of."""
        listed = {order.id for order in history.orders}
        spared = [
            WorkOrder(id, item.source, item.start, item.end, item.label)
            for id, item in self._ranges.items()
            if id not in listed and item.label and item.label != label
        ]
        history.fill(label, spared)

    def withdraw(self, orders: Sequence[WorkOrder]) -> TeachingPlan:
        plan = TeachingPlan()
        for order in orders:
            if order.id in self._ranges:
                plan.ranges.append(order.message(self._model) | {"label": None})
            else:
                plan.skipped[order] = "the model has no such range"
        return plan

    def _fit(self, history: History) -> None:
        first = history.features_of(0)
        if self.schema is None:
            self.schema = Schema.for_readings(first, self._settings)
        if not self.schema.counters:
            self.schema.fields.vector(first)
        there = {*history.names, *(name + RATE for name in history.names)}
        if absent := [name for name in self.schema.fields.names if name not in there]:
            log.warning("the history lacks %s, which will count as missing", reprlib.repr(absent))

    def _baselines_from(self, history: History) -> list[dict[str, Any]]:
        """A source that had one by then keeps it: later readings may already show wear."""
        messages, length = [], self._settings.baseline or 0
        faulty = history.faulty(self._settings.is_fault)
        for source, rows in history.rows.items():
            reader = FeatureReader(self._settings, self.schema)
            since = float(history.times[rows[0]])
            first = history.first_rows(rows[~faulty[rows]], reader, length)
            if len(first) < length or first[-1][0] >= self._baselines.first_since(source):
                continue
            assert self.schema is not None
            baseline = Baseline.of(np.array([row for _, row in first])).message(self.schema)
            self._baselines.set(source, since, baseline)
            about = {"model": self._model, "source": source, "from": format_time(since)}
            messages.append({**about, **baseline})
        return messages

    def _is_stored(self, order: WorkOrder) -> bool:
        """Then it is a correction, and keeps the sample that it has."""
        stored = self._ranges.get(order.id)
        return stored is not None and (
            range_id(stored.source, stored.start, stored.end)
            == range_id(order.source, order.start, order.end)
        )

    def _message(self, order: WorkOrder, sample: Sample) -> dict[str, Any]:
        if not sample and not self._is_stored(order):
            raise InputError(NO_READINGS)
        if self._settings.baseline and not self._baselines.at(order.source, order.start):
            raise InputError(
                f"source {order.source!r} has no baseline: that takes {self._settings.baseline}"
                " rows outside its faults"
            )
        message = order.message(self._model, sample)
        while len(orjson.dumps(message)) > LABEL_BYTES and len(sample) > 1:
            message = order.message(self._model, sample := sample[::2])
        return message


def _found(order: WorkOrder, search: Search) -> tuple[WorkOrder, Sample]:
    """Under its source as written, or else without leading zeros."""
    try:
        return order, search(order)
    except InputError:
        if (bare := order.of_source(unpadded(order.source))) is order:
            raise
    return bare, search(bare)
