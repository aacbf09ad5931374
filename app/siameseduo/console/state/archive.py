"""A model's past labels, read from the examples topic when someone wants them."""

import threading
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache

from siameseduo.console.state.cache import Cached
from siameseduo.console.state.view import View
from siameseduo.errors import InputError
from siameseduo.kafka.cluster.clients import read_topic
from siameseduo.kafka.state.chunks import example_prefix
from siameseduo.learning.method import Floats, State
from siameseduo.messages.outputs import KeptExample
from siameseduo.model.changes.subjects import NOTHING, label_version
from siameseduo.model.queries.log import LOGGED
from siameseduo.settings import Settings
from siameseduo.signals.schema import Schema

_MODELS_HELD = 4
_EXAMPLES_HELD = 50_000
_VALUES_HELD = 4_000_000


@dataclass(frozen=True)
class Held:
    example: KeptExample  # without its features
    vector: Floats


class Archive:
    def __init__(self, settings: Settings, view: View, model: str, schema: Schema | None) -> None:
        self._settings, self._view, self._model, self.schema = settings, view, model, schema
        self._lock = threading.Lock()
        self._held: dict[bytes, Held] = {}
        self._by_id: dict[str, Held] = {}
        self._next_offset, self.is_full = 0, False
        self.opinions = Cached[dict[str, dict[str, float]]]()

    def examples(self) -> dict[str, Held]:
        """By id, the newest last. Only what is new is read."""
        with self._lock:
            if self.schema and self._read_on(self.schema):
                self._by_id = {held.example.id: held for held in self._held.values()}
            return self._by_id

    def message(self, held: Held) -> State:
        assert self.schema is not None
        example, features = held.example, self.schema.features(held.vector)
        version = label_version(example)
        if example.label is None:  # an answer that was undone leaves its query unanswered
            logged = self._view.follower.part(self._model, LOGGED, example.id)
            version = NOTHING if logged and logged.status != "labelled" else version
        return example.message() | {"features": features, "version": version}

    def _read_on(self, schema: Schema) -> bool:
        """Whether there was anything new."""
        partition, prefix = self._view.partition(self._model), example_prefix(self._model)
        topic, held, found = self._settings.topics.examples, self._held, False
        room = min(_EXAMPLES_HELD, _VALUES_HELD // len(schema.names))
        for record in read_topic(
            self._settings, topic, [partition], {partition: self._next_offset}
        ):
            if record.key and record.key.startswith(prefix):
                found = True
                held.pop(record.key, None)
                if record.value:
                    example = KeptExample.decode(record.value)
                    with suppress(InputError):  # from before a reset, with other features
                        vector = schema.vector(example.features)
                        held[record.key] = Held(replace(example, features=[]), vector)
                if len(held) > room:
                    del held[next(iter(held))]
                    self.is_full = True
            self._next_offset = record.offset + 1
        return found


class Archives:
    """Of the few models last looked at."""

    def __init__(self, settings: Settings, view: View) -> None:
        @lru_cache(_MODELS_HELD)
        def archive(model: str, born: int, has_schema: bool) -> Archive:
            return Archive(settings, view, model, view.heading(model).schema)

        self._view, self._archive = view, archive

    def of(self, model: str) -> Archive:
        heading = self._view.heading(model)
        return self._archive(model, heading.born, bool(heading.schema))
