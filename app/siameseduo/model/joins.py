"""Fields that come in separate messages, joined by each one's last value."""

from collections.abc import Sequence

import numpy as np

from siameseduo.learning.method import Floats
from siameseduo.messages.readings import Reading
from siameseduo.model.held import Held


class Joins:
    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self.held = Held()

    def push(self, readings: Sequence[Reading], matrix: Floats) -> tuple[list[int], Floats]:
        """The index of each reading that makes a row, and those rows.

        A source makes none until all of its fields have come, or have had their time to come.
        """
        made: list[int] = []
        rows, given = np.empty_like(matrix), ~np.isnan(matrix)
        for index, reading in enumerate(readings):
            recent, time = self.held.of(reading), reading.time
            # After a clock is set back, the values from its future would otherwise stand for ever.
            if not recent.values or time < recent.latest - self._seconds:
                self.held.size += 2 * matrix[index].nbytes - len(recent.values)
                recent.values = bytearray(np.full(2 * matrix.shape[1], -np.inf).tobytes())
                recent.latest, recent.due = time, time + self._seconds
            recent.latest = max(recent.latest, time)
            values, times = np.frombuffer(recent.values).reshape(2, -1)
            newer = given[index] & (times <= time)
            values[newer], times[newer] = matrix[index, newer], time
            fresh = times >= time - self._seconds
            if time >= recent.due or fresh.all():
                recent.due = -np.inf
                rows[len(made)] = np.where(fresh, values, np.nan)
                np.copyto(rows[len(made)], matrix[index], where=given[index])
                made.append(index)
        return made, rows[: len(made)]
