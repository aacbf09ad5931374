"""How far a reading lies from its source's recent level, which takes no labels to know."""

from collections.abc import Sequence

import numpy as np

from siameseduo.learning.adaptive.source_rows import SourceRows
from siameseduo.learning.jit import kernel
from siameseduo.learning.method import Floats, Integers, State

_SPAN = 50  # readings, of the exponential average
_FARTHEST = 8  # scales, so that a spike hardly moves the level
_CELLS = 1 << 19  # sources times features


class Levels:
    """Keeps each source's moving average, and gives each reading's distance from it."""

    def __init__(self, width: int, state: State | None = None) -> None:
        state = state or {"sources": [], "levels": np.empty((0, width))}
        self._rows = SourceRows([state["levels"].copy()], state["sources"], fill=np.nan)
        self._room = max(_CELLS // max(width, 128), 1)

    def follow(self, features: Floats, sources: Sequence[str], scale: Floats) -> Floats:
        """Gives the departures: 0 for a missing value, and for a source's first."""
        departures, scale = np.array(features, np.float64, order="C"), np.array(scale, np.float64)
        for run, rows in self._rows.runs(sources, self._room):
            _depart(departures[run], rows, self._rows.tables[0], scale)
        return departures

    def state(self) -> State:
        sources, [levels] = self._rows.in_use()
        return {"sources": sources, "levels": levels}


def widened(departures: Floats, width: int) -> Floats:
    """With that many columns, which is all of them or none. NaN is not known."""
    is_as_wanted = departures.shape[1] == width
    return departures if is_as_wanted else np.full((len(departures), width), np.nan)


@kernel
def _depart(values: Floats, rows: Integers, levels: Floats, scale: Floats) -> None:
    """Turns `values` into departures, in place."""
    for index in range(len(rows)):
        value, level = values[index], levels[rows[index]]
        for column in range(len(scale)):
            if np.isnan(level[column]):
                level[column] = value[column]
            gap, most = value[column] - level[column], _FARTHEST * min(scale[column], 1e300)
            value[column] = 0 if np.isnan(gap) else min(max(gap, -most), most)
            level[column] += value[column] / _SPAN
