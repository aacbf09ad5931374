"""Short stretches of a source's signals, for the person who answers a query or reviews an event."""

import struct
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import pairwise
from math import inf, isfinite, nan
from typing import Any, Self

import numpy as np
from msgspec import Struct

from siameseduo.learning.jit import kernel
from siameseduo.learning.method import Floats, Integers, Mask, State
from siameseduo.messages.outputs import Signal
from siameseduo.signals.coded import Coded
from siameseduo.times import format_times

POINTS = 60  # in a source's recent trend
SIGNALS = 8  # that are shown together
_KEPT_POINTS, _HOUR = 180, 3600
_NO_VALUE = struct.pack("<f", nan)

Rhythms = dict[str, list[tuple[int, float]]]  # by signal: hours, and its usual level in each


class Trend(Struct):
    """Some signals over time, as a query, an update or a kept event carries them.

    >>> trend = Trend.of(["flow", "temp"], [0, 5], np.array([[1.5, 70], [2.5, 71]]))
    >>> trend.only(["flow"]).message()["signals"]
    {'flow': [1.5, 2.5]}
    """

    names: Sequence[str]
    points: bytes = b""  # for each, a float64 time and then a float32 for each signal
    rhythms: Rhythms = {}

    @classmethod
    def of(cls, names: Sequence[str], times: Sequence[float] | Floats, values: Floats) -> Self:
        points = np.empty(len(times), _point(len(names)))
        with np.errstate(over="ignore"):
            points["time"], points["values"] = times, values
        return cls(names, points.tobytes())

    def arrays(self) -> tuple[Floats, Floats]:
        """Its times, and its values with a column for each signal."""
        points = np.frombuffer(self.points, _point(len(self.names)))
        return points["time"], points["values"]

    def only(self, names: Iterable[str]) -> Self:
        """With just these signals. One that it lacks has no values."""
        (times, values), names = self.arrays(), list(names)
        places = {name: place for place, name in enumerate(self.names)}
        padded = np.hstack([values, np.full((len(times), 1), nan, np.float32)])
        narrow = self.of(names, times, padded[:, [places.get(name, -1) for name in names]])
        narrow.rhythms = {name: self.rhythms[name] for name in names if name in self.rhythms}
        return narrow

    def narrowed(self) -> Self:
        """With the signals that changed most, if there are too many to show."""
        if len(self.names) <= SIGNALS or not self.points:
            return self
        words = np.frombuffer(self.points, np.float32).reshape(-1, 2 + len(self.names))
        shown, narrow = _most_changed(words)
        names = [self.names[place] for place in shown.tolist()]
        rhythms = {name: self.rhythms[name] for name in names if name in self.rhythms}
        return type(self)(names, narrow.tobytes(), rhythms)

    def extended(self, later: "Trend") -> Self:
        """With the other's newer points, thinned where they crowd. Its first third stays whole."""
        later = later.only(self.names)
        (times, values), (new_times, new) = self.arrays(), later.arrays()
        is_new = new_times > times.max(initial=-inf)
        times, values = np.append(times, new_times[is_new]), np.vstack([values, new[is_new]])
        kept = _uncrowded(times)
        joined = self.of(self.names, times[kept], values[kept])
        hours = joined.hours()
        for name in later.rhythms | self.rhythms:
            known = dict([*later.rhythms.get(name, ()), *self.rhythms.get(name, ())])
            joined.rhythms[name] = [(hour, known[hour]) for hour in hours if hour in known]
        return joined

    def hours(self) -> list[int]:
        """The hours since the epoch whose middles are on either side of each point."""
        hours = set((self.arrays()[0] / _HOUR - 0.5).astype(int).tolist())
        return sorted({hour + side for hour in hours for side in (0, 1)})

    def band_of(self, signal: Signal, opened: float) -> list[tuple[float, float]]:
        """At each point: the band at the opening, moved along with the signal's daily rhythm.

        A band that is wider than the rhythm already allows for it, and stays where it is.
        """
        if signal.low is None or signal.high is None:
            return []
        hours, levels = np.array(self.rhythms.get(signal.name) or [(0, 0)], float).T
        usual = np.interp(np.append(self.arrays()[0], opened) / _HOUR, hours + 0.5, levels)
        moves = (usual[:-1] - usual[-1]) * (np.ptp(levels) > signal.high - signal.low)
        return [(signal.low + move, signal.high + move) for move in moves.tolist()]

    def message(self) -> State | None:
        shown = self.narrowed()
        times, values = shown.arrays()
        if len(times) < 2:
            return None
        return {
            "timestamps": format_times(times.tolist()),
            "signals": {
                # As text, so that a float32 keeps its short form.
                name: [float(str(value)) if isfinite(value) else None for value in column]
                for name, column in zip(shown.names, values.T, strict=True)
            },
        }


class RecentPoints(Struct, array_like=True, gc=False, eq=False):
    """One source's latest points. Those from before it gained a signal are shorter."""

    points: list[bytes] = []
    time: float = -inf
    count: int = 0

    def size(self) -> int:
        return len(self.points) * (len(self.points[-1]) + 40) if self.points else 0

    def trend(self, names: Sequence[str]) -> Trend:
        return _joined(names, self.points)


class BatchTrends:
    """Adds a batch of rows to their sources' recent points, and gives the trend as of any row."""

    def __init__(
        self,
        owners: Coded[RecentPoints],
        taken: Mask,
        times: Floats,
        values: Floats,
        starts: Integers,
        seconds: float,
    ) -> None:
        """Row `r` is `values[starts[r]:starts[r + 1]]`. One that is not `taken` is left out."""
        recent, codes, step = owners.distinct, owners.codes, seconds / POINTS
        latest = np.array([own.time for own in recent], float)
        counts = np.array([own.count for own in recent], np.int64)
        self._numbers, rows = _spaced(codes, taken, times, step, latest, counts)
        # The rows at which a source has a whole new trend.
        self.full: list[int] = rows[self._numbers[rows] % POINTS == 0].tolist()
        rows = rows[codes[rows].argsort(kind="stable")]
        values = np.require(values, float, ["C", "W"])
        words, edges = _as_points(rows, times.view(np.int32), values, starts)
        packed = words.tobytes()
        new = [packed[start:end] for start, end in pairwise(edges.tolist())]
        self._codes, self._counts, self._points, start = codes, counts, [], 0
        for own, time, count in zip(recent, latest.tolist(), counts.tolist(), strict=True):
            points = own.points
            points += new[start : (start := start + count - own.count)]
            self._points.append((points[:-POINTS], points))
            del points[:-POINTS]
            own.time, own.count = time, count
        self._cut: dict[tuple[int, int], Trend] = {}  # so that rows can share a trend

    def at(self, row: int, names: Sequence[str]) -> Trend | None:
        """Until the sources' next batch."""
        key = code, number = self._codes.item(row), self._numbers.item(row)
        if key not in self._cut:
            dropped, kept = self._points[code]
            end = len(dropped) + len(kept) - (self._counts.item(code) - number)
            if number < 0 or not end:
                return None
            start = max(end - POINTS, 0)
            later = kept[max(start - len(dropped), 0) : max(end - len(dropped), 0)]
            self._cut[key] = _joined(names, dropped[start:end] + later)
        return self._cut[key]


@kernel
def _uncrowded(times: Floats) -> Integers:
    """The points to keep. Each time, the one whose neighbours are nearest each other goes."""
    kept, first = np.arange(len(times)), _KEPT_POINTS // 3
    for count in range(len(times), _KEPT_POINTS, -1):
        rooms = times[kept[first + 1 : count]] - times[kept[first - 1 : count - 2]]
        gone = first + rooms.argmin()
        kept[gone : count - 1] = kept[gone + 1 : count].copy()
    return kept[:_KEPT_POINTS]


@kernel
def _spaced(
    codes: Integers, taken: Mask, times: Floats, step: float, latest: Floats, counts: Integers
) -> tuple[Integers, Integers]:
    """How many points its source has had by each row, or -1; and the rows that become points."""
    numbers, is_point = np.full(len(codes), -1), np.zeros(len(codes), np.bool_)
    for row, code in enumerate(codes):
        if taken[row]:
            if not -step < times[row] - latest[code] < step:
                latest[code], is_point[row] = times[row], True
                counts[code] += 1
            numbers[row] = counts[code]
    return numbers, np.flatnonzero(is_point)


@kernel
def _as_points(rows: Integers, halves: Any, values: Floats, starts: Integers) -> tuple[Any, Any]:
    """Those rows' times and values as points, and the bytes at which each begins and ends."""
    edges = np.zeros(len(rows) + 1, np.int64)
    edges[1:] = np.cumsum(2 + starts[rows + 1] - starts[rows])
    words = np.empty(edges[-1], np.float32)
    bits = words.view(np.int32)
    for point, row in enumerate(rows):
        first = edges[point]
        bits[first], bits[first + 1] = halves[2 * row], halves[2 * row + 1]
        for at in range(starts[row + 1] - starts[row]):
            words[first + 2 + at] = values[starts[row] + at]
    return words, 4 * edges


@kernel
def _most_changed(words: Any) -> tuple[Any, Any]:
    """The signals whose range is the most of their way, and the points with only those."""
    width = words.shape[1] - 2
    first = np.where(np.isfinite(words[0, 2:]), words[0, 2:], 0).astype(np.float64)
    last, low, high, way = first, first.copy(), first.copy(), np.full(width, 1e-300)
    for point in range(1, len(words)):
        for at in range(width):
            value = words[point, 2 + at] if isfinite(words[point, 2 + at]) else 0.0
            way[at] += abs(value - last[at])
            last[at], low[at], high[at] = value, min(low[at], value), max(high[at], value)
    shown = np.sort(np.argsort((low - high) / way, kind="mergesort")[:SIGNALS])
    bits, narrow = words.view(np.int32), np.empty((len(words), 2 + SIGNALS), np.int32)
    for point in range(len(words)):
        for at in range(2 + SIGNALS):
            narrow[point, at] = bits[point, at if at < 2 else 2 + shown[at - 2]]
    return shown, narrow


def _joined(names: Sequence[str], points: Sequence[bytes]) -> Trend:
    size = _point(len(names)).itemsize
    if set(map(len, points)) <= {size}:
        return Trend(names, b"".join(points))
    whole = (
        point if len(point) == size else point[:size] + _NO_VALUE * ((size - len(point)) // 4)
        for point in points
    )
    return Trend(names, b"".join(whole))


@cache
def _point(width: int) -> np.dtype[Any]:
    return np.dtype([("time", "<f8"), ("values", "<f4", (width,))])
