"""Finds a source's features that have stopped moving."""

from collections.abc import Sequence
from math import inf

import numpy as np
from msgspec import Struct, field

from siameseduo.learning.method import Floats


class Movement(Struct, array_like=True, gc=False):
    """One source's. A feature never seen to move is a constant, not a frozen sensor."""

    since: float = -inf
    held: bytearray = field(default_factory=bytearray)  # float64s: each value, then when it moved
    constant: list[str] | None = None  # if known from before `since`

    def frozen(
        self, time: float, row: Floats, names: Sequence[str], wait: float
    ) -> list[str] | None:
        """None until the source has been watched for long enough to tell."""
        if len(self.held) != 2 * row.nbytes:
            has_moved = [self.constant is not None and n not in self.constant for n in names]
            first = np.concatenate([row, np.where(has_moved, time, inf)])
            self.since, self.held, self.constant = time, bytearray(first.tobytes()), None
        values, moved_at = np.frombuffer(self.held).reshape(2, -1)
        moved = (row != values) & ~np.isnan(row)
        values[moved], moved_at[moved] = row[moved], time
        if time - self.since < wait:
            return None
        return [names[column] for column in np.flatnonzero(time - moved_at >= wait).tolist()]

    def set_back(self, seconds: float) -> None:
        self.since -= seconds
        np.frombuffer(self.held).reshape(2, -1)[1] -= seconds
