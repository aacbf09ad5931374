"""A short trend of each source, for the person who answers a query or reviews an event.

It is bytes: for each point a float64 time, then a float32 for each feature, before any baseline.
"""

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from math import isfinite
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from siameseduo.learning.method import Floats, State
from siameseduo.times import format_times

POINTS = 60
SIGNALS = 8


def points(times: Sequence[float], rows: Floats) -> list[bytes]:
    packed, size = packed_points(times, rows), point_bytes(rows.shape[1])
    return [packed[start : start + size] for start in range(0, len(packed), size)]


def packed_points(times: Sequence[float] | Floats, rows: Floats) -> bytes:
    made = np.empty(len(times), _point(rows.shape[1]))
    with np.errstate(over="ignore"):
        made["time"], made["values"] = times, rows
    return made.tobytes()


def first_time(trend: bytes) -> float:
    return float(struct.unpack_from("<d", trend)[0])


def point_bytes(width: int) -> int:
    return _point(width).itemsize


@dataclass(frozen=True, slots=True)
class Trend:
    """What a query request carries.

    >>> trend = Trend(b"".join(points([0, 5], np.array([[1.5], [2.5]]))), columns=[0])
    >>> trend.message(["flow"])["signals"]
    {'flow': [1.5, 2.5]}
    """

    points: bytes
    columns: Sequence[int]

    def narrowed(self) -> Self:
        """With the signals that changed most, if there are many."""
        if len(self.columns) <= SIGNALS:
            return self
        held = self._array()
        values = held["values"].astype(np.float64)
        values[~np.isfinite(values)] = 0
        change = np.ptp(values, axis=0) / (np.abs(values[1:] - values[:-1]).sum(axis=0) + 1e-300)
        shown = np.sort(np.argsort(-change, kind="stable")[:SIGNALS])
        return self.only([self.columns[at] for at in shown.tolist()])

    def only(self, columns: Sequence[int]) -> Self:
        times, values = self.arrays()
        kept = np.empty(len(times), _point(len(columns)))
        kept["time"], kept["values"] = times, values[:, list(map(self.columns.index, columns))]
        return type(self)(kept.tobytes(), columns)

    def arrays(self) -> tuple[Floats, Floats]:
        held = self._array()
        return held["time"], held["values"]

    def message(self, names: Sequence[str]) -> State | None:
        if len(self._array()) < 2:
            return None
        shown = self.narrowed()
        held = shown._array()
        return {
            "timestamps": format_times(held["time"].tolist()),
            "signals": {
                # As text, so that a float32 keeps its short form.
                names[column]: [float(str(value)) if isfinite(value) else None for value in values]
                for column, values in zip(shown.columns, held["values"].T, strict=True)
            },
        }

    def _array(self) -> NDArray[Any]:
        return np.frombuffer(self.points, _point(len(self.columns)))


@cache
def _point(width: int) -> np.dtype[Any]:
    return np.dtype([("time", "<f8"), ("values", "<f4", (width,))])
