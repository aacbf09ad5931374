"""Each source's latest readings, summarised into one row every so often."""

from collections import defaultdict
from collections.abc import Sequence
from math import floor, inf
from struct import Struct as Layout

import numpy as np
from msgspec import Struct, field

from siameseduo.learning.method import Floats
from siameseduo.limits import WINDOW_BYTES, WINDOW_READINGS
from siameseduo.messages.readings import Reading
from siameseduo.settings.model import WindowSettings
from siameseduo.signals.clock import LATE, Timing
from siameseduo.signals.summaries import summarise, summary_names

_BYTES_AT_ONCE = 4 << 20
_first_time = Layout("d").unpack_from


class OpenWindow(Struct, array_like=True, gc=False):
    """One source's."""

    values: bytearray = field(default_factory=bytearray)  # float64s: a time, then its values
    latest: float = -inf
    due: float = 0.0  # when the next row is: a time, or a count of readings to go


class Windows:
    def __init__(self, window: WindowSettings, fields: int) -> None:
        self._window, self._fields = window, fields
        self._width = 8 * (1 + fields)
        most = window.size or min(WINDOW_READINGS, WINDOW_BYTES // self._width)
        self._most_bytes = most * self._width
        self._gap = window.max_gap or window.seconds or inf
        self._columns = fields * len(summary_names(window))

    def push(
        self,
        readings: Sequence[Reading],
        matrix: Floats,
        sources: Sequence[OpenWindow],
        timings: Sequence[Timing],
    ) -> tuple[list[int], Floats]:
        """The index of each reading that closes a window, and those windows' rows."""
        times = [reading.time for reading in readings]
        packed = np.column_stack([times, matrix]).tobytes()
        closing: list[int] = []
        rows, waiting, size, width = [], [], 0, self._width
        for index, (time, held, timing) in enumerate(zip(times, sources, timings, strict=True)):
            if timing < LATE and self._add(held, time, packed[index * width : (index + 1) * width]):
                closing.append(index)
                waiting.append(bytes(held.values))
                if (size := size + len(held.values)) > _BYTES_AT_ONCE:
                    rows.append(self._rows(waiting))
                    waiting, size = [], 0
        return closing, np.concatenate([*rows, self._rows(waiting)])

    def _add(self, held: OpenWindow, time: float, reading: bytes) -> bool:
        """Whether the reading closes a window."""
        window, values = self._window, held.values
        if not values or not 0 <= time - held.latest <= self._gap:
            values.clear()
            held.due = window.size or time + (window.seconds or 0)
        held.latest = time
        values += reading
        if len(values) > self._most_bytes:
            del values[: self._width]
        if window.seconds is None:
            held.due -= 1
            if closes := held.due <= 0:
                held.due = window.step or window.size or 0
            return closes
        # A microsecond is allowed for times that have no exact binary form, such as tenths.
        time += 1e-6
        while len(values) > self._width and _first_time(values)[0] <= time - window.seconds:
            del values[: self._width]
        if closes := time >= held.due:
            step = max(window.step or window.seconds, 1e-6)
            held.due += step * (1 + floor((time - held.due) / step))
        return closes

    def _rows(self, windows: list[bytes]) -> Floats:
        """Windows of one length are summarised together."""
        rows = np.empty((len(windows), self._columns))
        by_length = defaultdict(list)
        for place, window in enumerate(windows):
            by_length[len(window)].append(place)
        for places in by_length.values():
            held = np.frombuffer(b"".join(windows[place] for place in places))
            held = held.reshape(len(places), -1, 1 + self._fields).transpose(0, 2, 1).copy()
            summaries = summarise(held[:, 1:], held[:, 0], self._window)
            rows[places] = summaries.reshape(len(places), -1)
        return rows
