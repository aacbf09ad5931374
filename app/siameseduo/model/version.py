"""What a model has learned: its method, classes and weights, apart from its sources and queries."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from siameseduo.checks.classifier.baselines import StoredBaselines
from siameseduo.checks.classifier.tolerance import NormalExamples
from siameseduo.learning.method import Floats, State, Trainer
from siameseduo.model.labels.classes import Classes
from siameseduo.model.methods import identity, method_for
from siameseduo.model.parts import Published, Training
from siameseduo.settings.model import ModelSettings
from siameseduo.signals.schema import Schema


class Version:
    """Its number rises whenever what scoring needs has changed."""

    def __init__(self, settings: ModelSettings) -> None:
        self.identity, self.method = identity(settings), method_for(settings)
        self.trainer: Trainer | None = None  # until the model has a schema
        self.classes, self.normal_examples = Classes(settings.classes), NormalExamples()
        self.pinned: dict[str, list[str]] = {}  # for each fault class, its first pinned ids
        self._window = settings.window
        self.number = self.born = self._alarms = 0

    def start(self, schema: Schema, settings: ModelSettings) -> None:
        """`settings` are those that the schema has been applied to."""
        if settings.window != self._window:
            self.method = method_for(settings)
        self.trainer = self.method.trainer(len(schema.names))
        self.number += 1

    def has_new_alarm(self) -> bool:
        """Of drift, since the last call."""
        before = self._alarms
        self._alarms = max(before, self.trainer.insight().drift_alarms if self.trainer else 0)
        return self._alarms > before

    def published(self, schema: Schema | None, baselines: StoredBaselines) -> Published:
        weights = self.trainer.weights() if self.trainer else {}
        if any(np.isnan(array).any() for array in _arrays(weights) if array.dtype == np.float32):
            raise FloatingPointError("training gave NaN weights")
        wander = self.normal_examples.wander(baselines, schema) if schema else None
        names, taught = list(self.classes.names), self.classes.taught_names()
        about = self.identity, self.number, self.born
        return Published(
            *about, schema, names, weights, wander, taught, self.classes.withdrawn_names()
        )

    def training(self) -> Training:
        method = self.trainer.state() if self.trainer else None
        return Training(method, self.classes.state(), self.pinned, self.normal_examples.state())

    def restore(self, published: Published, training: Training, watch: State) -> None:
        if self.trainer and training.method is not None:
            self.trainer.restore(training.method, watch)
            self.has_new_alarm()
        self.number, self.born, self.pinned = published.version, published.born, training.pinned
        self.classes.restore(training.classes)
        self.normal_examples.restore(training.normal)


def _arrays(node: Any) -> Iterator[Floats]:
    if isinstance(node, np.ndarray):
        yield node
    elif isinstance(node, dict | list | tuple):
        for child in node.values() if isinstance(node, dict) else node:
            yield from _arrays(child)
