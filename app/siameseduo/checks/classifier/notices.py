"""Tells the log, once each, what may be wrong with the row of features that a classifier gets."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from siameseduo.errors import InputError
from siameseduo.learning.method import Floats
from siameseduo.messages import roles
from siameseduo.messages.quality import flags_among, is_flag
from siameseduo.messages.readings import Reading
from siameseduo.messages.values import RATE
from siameseduo.settings.model import ModelSettings
from siameseduo.signals.fields import DROPPED, EXCLUDED, NOT_INCLUDED, fields_of, why_left_out
from siameseduo.signals.schema import Schema, Skipped
from siameseduo.signals.totals import judge_columns

log = logging.getLogger(__name__)

_MOST_NEW_FIELDS, _MOST_SHOWN, _MOST_WORDS = 200, 40, 200
_ROWS_TO_SEE_A_TOTAL = 256
_READINGS_BETWEEN_LOOKS = 256
_INIT = "`siameseduo init` writes the settings that make rows of them"


class Notices:
    """Finds fields that are left out of the row, words read as missing, and unrated totals."""

    def __init__(self, model: str, schema: Schema, settings: ModelSettings) -> None:
        self._model, self._settings, self._names = model, settings, schema.fields.names
        self._known = {*self._names, *schema.left_out, *schema.counters}
        self.new_fields: dict[str, str] = {}  # and why each is not a feature
        self.skipped = Skipped()
        self.notes: list[str] = []
        self._sizes: set[int] = set()
        self._unseen = 0
        self._watched: str | None = None
        self._rows: list[Floats] = []  # of that source, in which a column below moved
        self._may_be_totals = [
            place
            for place, name in enumerate(self._names)
            if roles.suggests_total(name) and not (name.endswith(RATE) or name in schema.states)
        ]

        unasked = set(schema.left_out.values()) - {EXCLUDED, NOT_INCLUDED, DROPPED}
        left_out = [f"{name!r} ({why})" for name, why in schema.left_out.items()]
        log.log(
            logging.WARNING if unasked else logging.INFO,
            "model %r has %d features, from %s; left out: %s",
            *(model, len(schema.names), _listed([*map(repr, self._names)]), _listed(left_out)),
        )
        if schema.window != settings.window:
            log.warning("model %r keeps the window that it began with, until it is reset", model)
        value, tag = (
            roles.likeliest(self._names, roles.VALUES),
            roles.likeliest(schema.left_out, roles.TAGS),
        )
        if value and tag and all(name == value or is_flag(name) for name in self._names):
            self._note(
                f"{value!r} is the only feature; if {tag!r} says which signal it is, {_INIT}"
            )
        for flag in flags_among(self._names):
            if flag not in settings.include:
                self._note(f"{flag!r} is a feature; if it is a quality, set input.good_quality")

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
        if readings and self._may_be_totals:
            self._find_totals(readings, matrix)

    def find_new_fields(self, readings: Sequence[Reading]) -> None:
        for reading in readings:
            with suppress(InputError):
                self.note_fields(
                    fields_of(reading.features) if isinstance(reading.features, Mapping) else {}
                )

    def note_fields(self, fields: Mapping[str, Any]) -> None:
        for name in sorted(fields.keys() - self._known):
            if len(self.new_fields) == _MOST_NEW_FIELDS:
                return
            self._known.add(name)
            self.new_fields[name] = why_left_out(name, fields[name], self._settings) or "new"
            if self.new_fields[name] == "new":
                advice = "`siameseduo model rebuild --add-feature` takes it in"
                log.warning("model %r leaves out the new field %r; %s", self._model, name, advice)

    def note_skipped(self, skipped: Skipped) -> None:
        for key, count in skipped.items():
            if key not in self.skipped and len(self.skipped) == _MOST_WORDS:
                continue
            if all(key[:2] != known[:2] for known in self.skipped):
                log.warning("model %r takes %r in %r as missing", self._model, key[2], key[1])
            self.skipped[key] += count

    def _find_totals(self, readings: Sequence[Reading], matrix: Floats) -> None:
        """The checks take a total's rate themselves, but a classifier needs it in `counters`."""
        watched = self._watched = readings[0].source if self._watched is None else self._watched
        if rows := [row for row, reading in enumerate(readings) if reading.source == watched]:
            values = np.vstack([*self._rows[-1:], matrix[np.ix_(rows, self._may_be_totals)]])
            has_moved = np.diff(np.nan_to_num(values), axis=0).any(axis=1)
            self._rows += [*values[: not self._rows], *values[1:][has_moved]]
            totals, _ = judge_columns(np.array(self._rows))
            if found := [repr(self._names[self._may_be_totals[at]]) for at in totals]:
                advice = "for the classifier, name them in `counters`, then reset the model"
                self._note(f"these are running totals: {_listed(found)}; {advice}")
            if totals or len(self._rows) >= _ROWS_TO_SEE_A_TOTAL:
                self._may_be_totals, self._rows = [], []

    def _note(self, note: str) -> None:
        self.notes.append(note)
        log.warning("model %r: %s", self._model, note)


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_SHOWN} more" if len(names) > _MOST_SHOWN else ""
    return ", ".join(names[:_MOST_SHOWN]) + more or "nothing"
