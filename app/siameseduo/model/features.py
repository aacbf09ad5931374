"""From one model's readings to the rows that it scores."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from siameseduo.errors import InputError
from siameseduo.learning.method import Floats, State
from siameseduo.messages.readings import Reading
from siameseduo.model.schema import Schema
from siameseduo.model.settings import ModelSettings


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

    def read(self, readings: Sequence[Reading]) -> Rows:
        refused: list[tuple[Reading, str]] = []
        while self.schema is None:
            if len(refused) == len(readings):
                return Rows([], np.empty((0, 0)), refused)
            first = readings[len(refused)]
            try:
                self.schema = Schema.infer(first.features, self._settings)
            except InputError as error:
                refused.append((first, str(error)))
        readings = readings[len(refused) :]
        matrix, causes = self.schema.matrix([reading.features for reading in readings])
        if causes:
            refused += [(readings[index], cause) for index, cause in causes.items()]
            readings = [reading for index, reading in enumerate(readings) if index not in causes]
        return Rows(readings, matrix, refused)

    def keep_partitions(self, owned: set[tuple[str, int]]) -> None:
        """After a rebalance: drop what is held for sources on any other (topic, partition)."""

    def state(self) -> State:
        return {"schema": self.schema and self.schema.state()}

    def restore(self, state: State) -> None:
        self.schema = state["schema"] and Schema.restore(state["schema"])
