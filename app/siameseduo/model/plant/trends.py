"""A short trend of each source, for the person who answers a query."""

from collections import OrderedDict, deque
from collections.abc import Iterable, Sequence
from math import inf, isnan

import numpy as np

from siameseduo.learning.method import Floats, State
from siameseduo.messages.limits import SOURCES
from siameseduo.messages.readings import Reading
from siameseduo.messages.times import format_times

POINTS = 60
_POINTS_HELD = 4 * POINTS  # a query may be about a reading some way back
_SIGNALS = 8
_VALUES_HELD = 8_000_000
_POINT_OVERHEAD = 24  # in values

# A source, a time and that reading's row, before any baseline is taken off.
Glimpse = tuple[str, float, Floats]


class Glimpser:
    """The scoring half's: passes on one reading of each source at each step of the trend."""

    def __init__(self, seconds: float) -> None:
        self._step = seconds / POINTS
        self._last: dict[str, float] = {}

    def glimpses(self, readings: Sequence[Reading], matrix: Floats) -> list[Glimpse]:
        last, step, found = self._last, self._step, []
        if len(last) > SOURCES:
            last.clear()
        for row, reading in enumerate(readings if step else ()):
            if not -step < reading.time - last.get(reading.source, -inf) < step:
                last[reading.source] = reading.time
                found.append((reading.source, reading.time, matrix[row].copy()))
        return found


class Trends:
    """The learning half's. Not stored: after a restart, trends start short."""

    def __init__(self) -> None:
        self._points: OrderedDict[str, deque[tuple[float, Floats]]] = OrderedDict()

    def add(self, glimpses: Iterable[Glimpse]) -> None:
        for source, time, row in glimpses:
            self._points.setdefault(source, deque(maxlen=_POINTS_HELD)).append((time, row.copy()))
            self._points.move_to_end(source)
            room = _VALUES_HELD // (_POINTS_HELD * (len(row) + _POINT_OVERHEAD))
            if len(self._points) > max(1, room):
                self._points.popitem(last=False)

    def of(self, source: str, moment: float, names: Sequence[str]) -> State | None:
        """The points nearest `moment`, with the signals that changed most if there are many."""
        nearest = sorted(self._points.get(source, ()), key=lambda point: abs(point[0] - moment))
        points = sorted(nearest[:POINTS], key=lambda point: point[0])
        if len(points) < 2:
            return None
        rows = np.array([row for _, row in points])
        tame = np.nan_to_num(rows).clip(-1e100, 1e100)
        change = np.ptp(tame, axis=0) / (np.abs(np.diff(tame, axis=0)).mean(axis=0) + 1e-300)
        shown = np.sort(np.argsort(-change, kind="stable")[:_SIGNALS])
        return {
            "timestamps": format_times([time for time, _ in points]),
            "signals": {
                names[column]: [None if isnan(v) else v for v in rows[:, column].tolist()]
                for column in shown
            },
        }
