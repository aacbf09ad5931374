"""From one model's readings to the rows that it scores."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from siameseduo.errors import InputError
from siameseduo.learning.method import Floats, State
from siameseduo.messages.names import DEFAULT_MODEL
from siameseduo.messages.readings import Reading
from siameseduo.model.joins import Joins
from siameseduo.model.notices import Notices
from siameseduo.model.schema import ABSENT, Schema
from siameseduo.model.settings import ModelSettings
from siameseduo.model.summaries import summary_names
from siameseduo.model.windows import Windows

_ROWS_AT_ONCE = 4096


@dataclass(frozen=True)
class Rows:
    """At most one row for each reading given, in their order."""

    readings: Sequence[Reading]
    matrix: Floats
    refused: Sequence[tuple[Reading, str]]


class FeatureReader:
    def __init__(self, settings: ModelSettings) -> None:
        self._settings = settings
        # The model's own once that is known; until then, that of the first reading seen here.
        self.schema: Schema | None = None
        self._steps: _Steps | None = None

    @property
    def notices(self) -> Notices | None:
        return self._steps.notices if self._steps else None

    def read(self, readings: Sequence[Reading]) -> Rows:
        refused: list[tuple[Reading, str]] = []
        while self.schema is None and len(refused) < len(readings):
            first = readings[len(refused)]
            try:
                self.schema = Schema.for_readings(first.features, self._settings)
            except InputError as error:
                refused.append((first, str(error)))
        if self.schema is None or not readings:
            return Rows([], np.empty((0, len(self.schema.names) if self.schema else 0)), refused)
        steps = self._steps_for(self.schema, readings[0].model)
        return steps.read(readings[len(refused) :], refused)

    def _steps_for(self, schema: Schema, model: str) -> "_Steps":
        # Each new version of a model brings a copy of its schema, and the windows must outlive it.
        if self._steps is None or not self._steps.follow(schema):
            self._steps = _Steps(model, schema, self._settings)
        return self._steps

    def keep_partitions(self, owned: set[tuple[str, int]]) -> None:
        """After a rebalance: drop what is held for sources on any other (topic, partition)."""
        for step in self._steps.stateful.values() if self._steps else ():
            step.held.keep(lambda recent: recent.partition in owned)

    def state(self) -> State:
        steps = self._steps.stateful if self._steps else {}
        held = {name: step.held.state() for name, step in steps.items()}
        return {"schema": self.schema and self.schema.state(), "held": held}

    def restore(self, state: State) -> None:
        self.schema = state["schema"] and Schema.restore(state["schema"])
        if self.schema and state["held"]:
            for name, step in self._steps_for(self.schema, DEFAULT_MODEL).stateful.items():
                if name in state["held"]:
                    step.held.restore(state["held"][name])


class _Steps:
    """Take the fields, join them, and make windows of them, for one schema."""

    def __init__(self, model: str, schema: Schema, settings: ModelSettings) -> None:
        self._schema, self._settings = schema, settings
        self._fields = self._fields_of(schema)
        self.notices = Notices(model, schema, settings)
        self.stateful: dict[str, Joins | Windows] = {}
        self._columns: list[int] | None = None
        if settings.join:
            self.stateful["joins"] = Joins(settings.join)
        if schema.window:
            self.stateful["windows"] = Windows(schema.window, len(self._fields.names))
            summaries = summary_names(schema.window)
            made = (f"{field}:{summary}" for field in self._fields.names for summary in summaries)
            places = {name: place for place, name in enumerate(made)}
            self._columns = [places[name] for name in schema.names]

    def follow(self, schema: Schema) -> bool:
        """Take another schema, if it has the same features."""
        if schema is not self._schema:
            if (schema.names, schema.window) != (self._schema.names, self._schema.window):
                return False
            self._schema, self._fields = schema, self._fields_of(schema)
        return True

    def _fields_of(self, schema: Schema) -> Schema:
        """Sentinels can be declared after the model has begun."""
        missing = dict.fromkeys([*schema.missing, *self._settings.missing])
        return replace(schema.fields, missing=tuple(missing))

    def read(self, readings: Sequence[Reading], refused: list[tuple[Reading, str]]) -> Rows:
        matrix, causes = self._fields.matrix([reading.features for reading in readings])
        if causes:
            # With a join, a topic's messages about other fields are no fault.
            refused += [
                (readings[index], cause)
                for index, cause in causes.items()
                if not (self._settings.join and cause.startswith(ABSENT))
            ]
            readings = [reading for index, reading in enumerate(readings) if index not in causes]
        self.notices.look(readings, matrix)
        for name, step in self.stateful.items():
            made, matrix = step.push(readings, matrix)
            readings = [readings[index] for index in made]
            self.notices.count(f"sources let go to keep {name} within limits", step.held.evicted)
            if isinstance(step, Windows):
                self.notices.count("late readings left out of windows", step.late)
                matrix = np.ascontiguousarray(matrix[:, self._columns])
        return Rows(readings, matrix, refused)


def rows_of(
    settings: ModelSettings,
    names: Sequence[str],
    features: Floats,
    sources: Sequence[str] | None = None,
    times: Floats | None = None,
) -> tuple[list[int], list[str], Floats]:
    """What a model makes of a table: the index of each row's last reading, names and rows."""
    joins = settings.join and np.isnan(features).any()
    if times is None and (joins or (settings.window and settings.window.seconds)):
        raise InputError(
            "joins and windows in seconds need each reading's time: give --time-column"
        )
    if times is not None and settings.is_stateful and np.isnan(times).any():
        raise InputError(f"reading {np.isnan(times).argmax() + 1} has no time")
    reader, kept, parts = FeatureReader(settings), [], []
    readings = (
        Reading(
            str(index),
            DEFAULT_MODEL,
            sources[index] if sources else "",
            0.0 if times is None else float(times[index]),
            dict(zip(names, row.tolist(), strict=True)),
        )
        for index, row in enumerate(features)
    )
    while batch := list(islice(readings, _ROWS_AT_ONCE)):
        rows = reader.read(batch)
        for reading, cause in rows.refused:
            raise InputError(f"reading {int(reading.id) + 1}: {cause}")
        kept += [int(reading.id) for reading in rows.readings]
        parts.append(rows.matrix)
    if reader.schema is None or not kept:
        raise InputError("no source has enough readings to make a row")
    return kept, list(reader.schema.names), np.concatenate(parts)
