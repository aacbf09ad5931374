"""What the log says, once each, about how a model's readings are read."""

import logging
from collections.abc import Sequence

import numpy as np

from siameseduo.errors import InputError
from siameseduo.features.fields import EXCLUDED, NOT_INCLUDED, fields_of, why_left_out
from siameseduo.features.schema import Schema
from siameseduo.learning.method import Floats
from siameseduo.messages.readings import Reading
from siameseduo.settings.model import ModelSettings

log = logging.getLogger(__name__)

_MOST_NEW_FIELDS, _MOST_SHOWN = 200, 40
_READINGS_TO_SEE_A_COUNTER = 50
_READINGS_BETWEEN_LOOKS = 256


class Notices:
    def __init__(self, model: str, schema: Schema, settings: ModelSettings) -> None:
        self._model, self._settings, self._names = model, settings, schema.fields.names
        self._known = {*self._names, *schema.left_out}
        self.new_fields: dict[str, str] = {}  # and why each is not a feature
        self.rising: list[str] = []
        self._sizes: set[int] = set()
        self._unseen = 0
        self._watched: str | None = None
        self._history: list[Floats] = []

        unasked = set(schema.left_out.values()) - {EXCLUDED, NOT_INCLUDED}
        left_out = [f"{name!r} ({why})" for name, why in schema.left_out.items()]
        log.log(
            logging.WARNING if unasked else logging.INFO,
            "model %r has %d features, from %s; left out: %s",
            *(model, len(schema.names), _listed([*map(repr, self._names)]), _listed(left_out)),
        )
        if schema.window != settings.window:
            log.warning("model %r keeps the window that it began with, until it is reset", model)

    def look(self, readings: Sequence[Reading], matrix: Floats) -> None:
        """Flattening each reading again would be slow: take those of a new size, and a sample."""
        sizes = {len(reading.features) for reading in readings}
        if not sizes <= self._sizes:
            unusual = {len(r.features): r for r in readings if len(r.features) not in self._sizes}
            self._sizes |= sizes
            self.find_new_fields(list(unusual.values()))
        self._unseen += len(readings)
        if self._unseen >= _READINGS_BETWEEN_LOOKS:
            self._unseen = 0
            self.find_new_fields(readings[-1:])
        if len(self._history) < _READINGS_TO_SEE_A_COUNTER:
            self._find_counters(readings, matrix)

    def find_new_fields(self, readings: Sequence[Reading]) -> None:
        for reading in readings:
            try:
                fields = fields_of(reading.features) if isinstance(reading.features, dict) else {}
            except InputError:
                continue
            for name in sorted(fields.keys() - self._known):
                if len(self.new_fields) == _MOST_NEW_FIELDS:
                    return
                self._known.add(name)
                self.new_fields[name] = why_left_out(name, fields[name], self._settings) or "new"
                if self.new_fields[name] == "new":
                    advice = "`siameseduo model rebuild --add-feature` takes it in"
                    log.warning(
                        "model %r leaves out the new field %r; %s", self._model, name, advice
                    )

    def _find_counters(self, readings: Sequence[Reading], matrix: Floats) -> None:
        """A counter with an innocent name shows only over time, here in the first source."""
        for reading, row in zip(readings, matrix, strict=True):
            self._watched = reading.source if self._watched is None else self._watched
            if reading.source == self._watched:
                self._history.append(row.copy())
            if len(self._history) == _READINGS_TO_SEE_A_COUNTER:
                history = np.array(self._history)
                rising = (history[1:] > history[:-1]).all(0) & (history % 1 == 0).all(0)
                names = (self._names[index] for index in np.flatnonzero(rising))
                self.rising = [name for name in names if name not in self._settings.include]
                if self.rising:
                    log.warning(
                        "model %r has features that only count up: %s; if they are counters or "
                        "times, add them to exclude and reset the model",
                        *(self._model, _listed([*map(repr, self.rising)])),
                    )
                return


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_SHOWN} more" if len(names) > _MOST_SHOWN else ""
    return ", ".join(names[:_MOST_SHOWN]) + more or "nothing"
