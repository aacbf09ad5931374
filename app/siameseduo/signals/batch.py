"""A batch of readings as the checks take it: arrays, with totals turned into rates."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isfinite, nan
from typing import Any

import numpy as np
from numpy.typing import NDArray

from siameseduo.learning.jit import kernel
from siameseduo.signals import kinds, totals
from siameseduo.signals.table import SignalTable, SourceSignals

Numbers = NDArray[np.float64]
Indices = NDArray[np.int64]

SOURCE = np.dtype([("time", "<f8"), ("readings", "<i8")])
FORMAT = 1
_ESTABLISHED = 8  # readings; before that, a total that appears was only slower to be sent


@dataclass(frozen=True)
class Batch:
    """Readings of any sources. Each source's are in time order, and none is late or muted.

    Row `r` has one value for each of its source's places, at `starts[r]` up to `starts[r + 1]`.
    NaN stands for a signal that the reading lacks, or that the source has yet to send.
    """

    table: SignalTable
    slots: Indices  # by row
    times: Numbers  # by row
    starts: Indices
    raw: Numbers  # as it was sent
    values: Numbers  # a total's is its rise a second, and an ignored signal's is NaN
    kinds: NDArray[np.uint8]  # 0 where `raw` is NaN; see kinds.py
    all_values: Numbers  # `values`, with the ignored signals' too
    verdicts: Sequence[str | None] = ()  # by row, the classifier's, if it said anything

    def source(self, row: int) -> SourceSignals:
        return self.table.sources[int(self.slots[row])]


class Batcher:
    """Makes batches, and remembers what that needs: which signals are totals, and when each came.

    >>> batcher = Batcher(table := SignalTable())
    >>> table.add_signals(meter := table.add("meter"), ["energy", "volts"])
    >>> rows = [[5000 + 120 * minute, 230 + minute % 2] for minute in range(10)]
    >>> batcher.of_rows([meter.slot] * 10, np.arange(10) * 60, rows).values[-2:].tolist()
    [2.0, 231.0]
    """

    def __init__(self, table: SignalTable) -> None:
        self._table = table
        self._records = table.records("signals", FORMAT, SOURCE, totals.TOTAL)

    def batch(self, slots: Indices, times: Numbers, starts: Indices, raw: Numbers) -> Batch:
        table, (own,) = self._table, self._records.signals
        values, found = np.full(len(raw), nan), np.zeros(len(raw), np.uint8)
        state = self._records.sources, own, table.first, table.roles
        all_values = values.copy()
        _take_rates(*state, slots, times, starts, raw, values, found, all_values)
        return Batch(table, slots, times, starts, raw, values, found, all_values)

    def of_rows(self, slots: Any, times: Any, rows: Any) -> Batch:
        """From a matrix whose columns are every one of its sources' places."""
        raw = np.array(rows, float)
        raw[np.isinf(raw)] = nan
        starts = np.arange(len(raw) + 1) * raw.shape[1]
        return self.batch(np.array(slots, np.int64), np.array(times, float), starts, raw.ravel())

    def last_times(self, source: SourceSignals) -> Numbers:
        """By place, when the signal last had a value. NaN if it never did."""
        own = self._records.signals[0][self._table.span(source)]
        return np.where(own["is_begun"], own["time"], nan)


@kernel
def _take_rates(
    sources: NDArray[np.void],
    signals: NDArray[np.void],
    first: Indices,
    roles: NDArray[np.uint8],
    slots: Indices,
    times: Numbers,
    starts: Indices,
    raw: Numbers,
    values: Numbers,
    found: NDArray[np.uint8],
    all_values: Numbers,
) -> None:
    for row in range(len(slots)):
        source: Any = sources[slots[row]]
        offset = first[slots[row]] - starts[row]
        for at in range(starts[row], starts[row + 1]):
            if isfinite(raw[at]):
                role = roles[offset + at]
                value, found[at] = _take(source, signals[offset + at], role, raw[at], times[row])
                values[at], all_values[at] = nan if role & kinds.IGNORED else value, value
        source.time = times[row]
        source.readings += 1


@kernel
def _take(source: Any, total: Any, role: int, raw: float, time: float) -> tuple[float, int]:
    """The value that the checks see, and its kind."""
    is_known, is_first = bool(role & kinds.KNOWN_TOTAL), not total.is_begun
    if is_first:
        totals.begin(total, raw, time, is_known)
    has_risen = is_first and raw > 0 and source.readings >= _ESTABLISHED and time > source.time
    if role & (kinds.IS_STATE | kinds.IS_RATE):
        total.time = time
        if role & kinds.IS_STATE:
            return raw, kinds.STATE
        return raw, kinds.TOTAL + kinds.RISEN * has_risen
    if has_risen and is_known:
        return raw / (time - source.time), kinds.TOTAL + kinds.RISEN
    if totals.is_gauge(total, is_known):
        total.time = time
        return raw, kinds.GAUGE
    totals.weigh_move(total, raw, is_known)
    rate = totals.rate(total, raw, time)
    return (rate, kinds.TOTAL) if total.is_total else (raw, kinds.GAUGE)
