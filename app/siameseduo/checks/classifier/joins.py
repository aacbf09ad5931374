"""Fields that come in separate messages, joined by each one's last value."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct, field

from siameseduo.learning.method import Floats
from siameseduo.messages.readings import Reading
from siameseduo.signals.clock import LATE, SET_BACK, Timing


class LastValues(Struct, array_like=True, gc=False):
    """One source's."""

    held: bytearray = field(default_factory=bytearray)  # float64s: each value, then each's time
    due: float = 0.0  # when rows begin, even if some field has not come


def join(
    seconds: float,
    readings: Sequence[Reading],
    matrix: Floats,
    sources: Sequence[LastValues],
    timings: Sequence[Timing],
) -> tuple[list[int], Floats]:
    """The index of each reading that makes a row, and those rows.

    A source makes none until all of its fields have come, or have had their time to come. Fields
    from different topics come out of order, so a late value counts if it is its field's newest.
    """
    made: list[int] = []
    rows, given = np.empty_like(matrix), ~np.isnan(matrix)
    for index, (reading, last, timing) in enumerate(zip(readings, sources, timings, strict=True)):
        time = reading.time
        if timing > LATE:
            continue
        if not last.held or timing is SET_BACK:
            last.held = bytearray(np.full(2 * matrix.shape[1], -np.inf).tobytes())
            last.due = time + seconds
        values, times = np.frombuffer(last.held).reshape(2, -1)
        newer = given[index] & (times <= time)
        values[newer], times[newer] = matrix[index, newer], time
        fresh = np.abs(times - time) <= seconds
        if time >= last.due or fresh.all():
            last.due = -np.inf
            rows[len(made)] = np.where(fresh, values, np.nan)
            np.copyto(rows[len(made)], matrix[index], where=given[index])
            made.append(index)
    return made, rows[: len(made)]
