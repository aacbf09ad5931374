"""Values that come in separate messages, gathered into a row for each moment."""

from collections import Counter
from itertools import takewhile
from math import inf
from operator import attrgetter
from typing import Any

from msgspec import Struct

from siameseduo.messages.records import Reading
from siameseduo.messages.values import RATE

# Beside the present row, there is room for one of late values and one from a clock that jumped.
_OPEN_ROWS = 3
_OVERDUE = 1.5  # times as long as it took before


class PreparedReading(Reading):
    """A row has the id and time of its first value, and the record of the one that closed it."""

    given: Reading | None = None  # the reading at which it was made


class OpenRow(Struct, array_like=True, gc=False):
    id: str
    time: float
    latest: float
    values: dict[str, Any]
    is_closed: bool = False  # it stays, so that a straggler does not start another


class OpenRows(Struct, array_like=True, gc=False):
    """One source's."""

    rows: list[OpenRow] = []  # in the order opened
    held: dict[str, tuple[float, Any]] = {}  # each signal's last value, for a join
    width: int = 0  # the most values that a row has had
    opened: int = 0  # rows, ever
    spans: dict[str, float] = {}  # for each rate that is held, the seconds that it was taken over

    @property
    def is_waiting(self) -> bool:
        return not all(row.is_closed for row in self.rows)


class Aligner:
    """A row closes when it has every signal of its source, or when the source's next row opens.

    The source's clock judges the rows, as it does any reading.
    """

    def __init__(self, seconds: float, join: float | None, counts: Counter[str]) -> None:
        self._seconds, self._join, self._counts = seconds, join, counts
        self.signals = frozenset[str]()  # the classifier's; no row closes until they are known
        self.made: list[Reading] = []

    def add(self, own: OpenRows, reading: Reading, values: dict[str, Any]) -> None:
        row = own.rows[-1] if own.rows else None
        if row and reading.time == row.latest and not row.is_closed:  # the usual case, quickly
            before = len(held := row.values)
            held |= values
            if len(held) < before + len(values):
                self._counts["repeated"] += 1
        else:
            row = self._place(own, reading, values)
        if (count := len(row.values)) >= own.width:
            own.width = count
            # A source's first rows may be parts of rows, and tell too little of what it sends.
            is_whole = own.opened > _OPEN_ROWS or (
                count >= len(self.signals) and row.values.keys() >= self.signals
            )
            if is_whole and self.signals:
                # Rows from before the signals were known must not come after it, and so be late.
                earlier = takewhile(lambda each: each is not row, own.rows)
                self.close(own, [*(e for e in earlier if e.time < row.time), row], reading)

    def _place(self, own: OpenRows, reading: Reading, values: dict[str, Any]) -> OpenRow:
        time = reading.time
        for row in reversed(own.rows):
            is_new = row.values.keys().isdisjoint(values)
            # A signal's next value starts the next row, however soon it comes.
            if abs(time - row.time) < self._seconds and (is_new or row.time <= time <= row.latest):
                if not is_new:
                    self._counts["repeated"] += 1
                elif row.is_closed and not self._join:
                    self._counts["late"] += 1
                row.values.update(values)
                if time > row.latest:
                    row.latest = time
                if row.is_closed and self._join:
                    self._hold(own, row)
                return row
        own.rows.append(row := OpenRow(reading.id, time, time, dict(values)))
        own.opened += 1
        if self.signals:
            self.close_before(own, row, reading)
        return row

    def close_before(self, own: OpenRows, new: OpenRow, by: Reading) -> None:
        staying = [row for row in own.rows if row.time >= new.time][-_OPEN_ROWS:]
        self.close(own, [row for row in own.rows if all(row is not s for s in staying)], by)
        own.rows = staying

    def close(self, own: OpenRows, rows: list[OpenRow], by: Reading) -> None:
        for row in sorted(rows, key=attrgetter("time")):
            if not row.is_closed:
                row.is_closed, values = True, dict(row.values)
                if join := self._join:
                    self._hold(own, row)
                    values = self._standing(own, row.time, join) | values
                self.made.append(
                    PreparedReading(row.id, by.model, by.source, row.time, values, by.record, by)
                )

    def _standing(self, own: OpenRows, time: float, join: float) -> dict[str, Any]:
        """The held values. A total that is sent only on change and is overdue has stopped."""
        values = {name: v for name, (t, v) in own.held.items() if 0 <= time - t <= join}
        for name in own.spans.keys() & values.keys():
            if (
                time - own.held[name][0] > _OVERDUE * own.spans[name]
                and type(values[name]) is not str
            ):
                values[name] = 0.0
        return values

    def _hold(self, own: OpenRows, row: OpenRow) -> None:
        for name, value in row.values.items():
            newer_by = own.held.get(name, (row.time,))[0] - row.time
            if not 0 < newer_by <= (self._join or 0):
                own.held[name] = row.time, value
                if name.endswith(RATE) and (newer_by < 0 or name not in own.spans):
                    own.spans[name] = -newer_by or (2 * self._seconds if value is not None else inf)
