"""Each source's latest readings, summarised into one row every so often."""

from collections import defaultdict
from collections.abc import Sequence
from math import floor, inf
from struct import Struct

import numpy as np

from siameseduo.learning.method import Floats
from siameseduo.messages.limits import HELD_BYTES, WINDOW_READINGS
from siameseduo.messages.readings import Reading
from siameseduo.model.held import Held, Recent
from siameseduo.model.settings import WindowSettings
from siameseduo.model.summaries import summarise, summary_names

# So many late readings in a row mean that the clock was set back, or that it once leapt ahead.
_MOST_LATE = 8
_BYTES_AT_ONCE = 4 << 20
_first_time = Struct("d").unpack_from


class Windows:
    def __init__(self, window: WindowSettings, fields: int) -> None:
        self._window, self._fields = window, fields
        self._width = 8 * (1 + fields)  # a reading is held as its time, then its values
        most = window.size or min(WINDOW_READINGS, HELD_BYTES // self._width)
        self._most_bytes = most * self._width
        self._gap = window.max_gap or window.seconds or inf
        self._columns = fields * len(summary_names(window))
        self.held = Held()
        self.late = 0

    def push(self, readings: Sequence[Reading], matrix: Floats) -> tuple[list[int], Floats]:
        """The index of each reading that closes a window, and those windows' rows."""
        packed = np.column_stack([[reading.time for reading in readings], matrix]).tobytes()
        closing: list[int] = []
        rows, waiting, size, width = [], [], 0, self._width
        for index, reading in enumerate(readings):
            recent = self.held.of(reading)
            before = len(recent.values)
            if self._add(recent, reading.time, packed[index * width : (index + 1) * width]):
                closing.append(index)
                waiting.append(bytes(recent.values))
                if (size := size + len(recent.values)) > _BYTES_AT_ONCE:
                    rows.append(self._rows(waiting))
                    waiting, size = [], 0
            self.held.size += len(recent.values) - before
        return closing, np.concatenate([*rows, self._rows(waiting)])

    def _add(self, recent: Recent, time: float, reading: bytes) -> bool:
        """Whether the reading closes a window."""
        window, values = self._window, recent.values
        if time < recent.latest and recent.late < _MOST_LATE:
            recent.late += 1
            self.late += 1
            return False
        if not values or not 0 <= time - recent.latest <= self._gap:
            values.clear()
            recent.due = window.size or time + (window.seconds or 0)
        recent.latest, recent.late = time, 0
        values += reading
        if len(values) > self._most_bytes:
            del values[: self._width]
        if window.seconds is None:
            recent.due -= 1
            if closes := recent.due <= 0:
                recent.due = window.step or window.size or 0
            return closes
        # A microsecond is allowed for times that have no exact binary form, such as tenths.
        time += 1e-6
        while len(values) > self._width and _first_time(values)[0] <= time - window.seconds:
            del values[: self._width]
        if closes := time >= recent.due:
            step = max(window.step or window.seconds, 1e-6)
            recent.due += step * (1 + floor((time - recent.due) / step))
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
