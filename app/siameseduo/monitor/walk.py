"""The compiled pass over a batch's arrivals, which stops only at those that need attention."""

from math import inf, nan
from typing import Any

import numpy as np
from numpy.typing import NDArray

from siameseduo.learning.jit import kernel
from siameseduo.learning.method import Bytes, Floats, Integers
from siameseduo.monitor.arrivals import IN_CHANGE, Arrivals
from siameseduo.monitor.silence import Moment, Silence, next_moment
from siameseduo.monitor.sources import Source, SourceTable
from siameseduo.signals.clock import Timing

# A reading for the checks. `origin` is the place of its values, which is its arrival's unless it
# has waited after a leap. `before` is the time of its source's previous reading.
ROW = np.dtype([("arrival", "<i8"), ("origin", "<i8"), ("time", "<f8"), ("before", "<f8")])
Rows = NDArray[np.void]

# What the pass needs of each source. `_EXPECTS` is the excuse that needs no attention, if any.
_LAST_TIME, _HEARD, _TIDY_AT, _EXPECTS = range(4)
_NO_EXCUSE, _UNWATCHED = -1, -2
# What has been decided of the arrival from which the pass goes on.
_UNSEEN, _LEFT_OUT, _TAKEN = range(3)
_ON_TIME, _SET_BACK = int(Timing.ON_TIME), int(Timing.SET_BACK)


class Walk:
    """Makes rows of the arrivals, and moves their sources' times and the fleet's along.

    It works on copies of those times, so `settle` must come before anything else reads them.
    """

    def __init__(
        self, arrivals: Arrivals, table: SourceTable, silence: Silence, wait: float, now: float
    ) -> None:
        """A gap of `wait` needs attention. `now` is a worker's clock, or NaN offline."""
        self._sources, self._table, self._silence = arrivals.sources, table, silence
        timings, excuses = (
            np.frombuffer(bytearray(each), np.uint8)
            for each in (arrivals.timings, arrivals.excuses)
        )
        self._given = arrivals.sources.codes, arrivals.times, timings, excuses, float(wait), now
        self._own = np.array(list(map(_copy_of, arrivals.sources.distinct)), float)
        self._fleet = np.array([*silence.read, silence.fleet_time], float)
        self._moments = np.empty((len(timings), 3))
        self._rows = np.empty(2 * len(timings), ROW)
        self._made = self._given_out = self._settled = 0
        self.reached = 0  # the next arrival

    @property
    def moments(self) -> Floats:
        """The fleet's `Moment` after each arrival so far."""
        return self._moments[: self.reached]

    def begin(self) -> None:
        self._go(_UNSEEN, False)

    def go_on(self, is_taken: bool, wakes: bool) -> None:
        """Past the arrival that was attended to. If it `wakes` its source, its leap is real."""
        code = self._sources.codes[self.reached]
        self._own[code] = _copy_of(self._sources.distinct[code])
        self._go(_TAKEN if is_taken else _LEFT_OUT, wakes)

    def settle(self) -> None:
        """Bring the sources and the fleet up to the arrival that has been reached."""
        *moment, self._silence.fleet_time = self._fleet.tolist()
        self._silence.read = Moment(*moment)
        codes, _, timings, *_ = self._given
        moved = _latest_last(codes, timings, len(self._own), self._settled, self.reached)
        distinct, hear = self._sources.distinct, self._table.hear
        times = self._own[moved, _LAST_TIME].tolist(), self._own[moved, _HEARD].tolist()
        for code, last_time, heard in zip(moved.tolist(), *times, strict=True):
            if own := (source := distinct[code]).state.condition:
                own.last_time = last_time
                hear(source, heard)
        self._settled = self.reached

    def add_row(self, origin: int, time: float, before: float) -> None:
        """One that is known only now, at the arrival that has been reached."""
        self._rows[self._made] = self.reached, origin, time, before
        self._made += 1

    def take_rows(self) -> Rows:
        """Those made since the last call."""
        start, self._given_out = self._given_out, self._made
        return self._rows[start : self._made]

    def _go(self, decided: int, wakes: bool) -> None:
        results = self._own, self._fleet, self._moments, self._rows
        self.reached, self._made = _walk(
            *self._given, *results, self._made, self.reached, decided, wakes
        )


def _copy_of(source: Source) -> tuple[float, float, float, int]:
    if (own := source.state.condition) is None:
        return nan, nan, nan, _UNWATCHED
    expects = _NO_EXCUSE if own.leap or own.is_muted else IN_CHANGE * own.is_changing
    return own.last_time, source.state.heard, own.tidy_at, expects


@kernel
def _walk(
    codes: Integers,
    times: Floats,
    timings: Bytes,
    excuses: Bytes,
    wait: float,
    now: float,
    sources: Floats,
    fleet: Floats,
    moments: Floats,
    rows: Rows,
    made: int,
    start: int,
    decided: int,
    wakes: bool,
) -> tuple[int, int]:
    """Gives the arrival at which it has stopped, and how many rows there now are."""
    for index in range(start, len(codes)):
        own, time, timing = sources[codes[index]], times[index], timings[index]
        if decided != _UNSEEN or (own[_EXPECTS] != _UNWATCHED and timing <= _SET_BACK):
            step = time - own[_LAST_TIME]
            is_plain = timing == _ON_TIME and excuses[index] == own[_EXPECTS]
            if decided == _UNSEEN and not (is_plain and time < own[_TIDY_AT] and step < wait):
                return index, made
            if timing == _ON_TIME and time > fleet[0]:
                fleet[0], fleet[1], fleet[2] = next_moment(fleet[0], fleet[1], fleet[2], time)
            # Offline by its step, not its time, or a wrong clock could silence all.
            if np.isnan(now) and step < inf and (timing == _ON_TIME or wakes):
                fleet[3] = max(fleet[3], own[_HEARD] + step)
            own[_HEARD] = fleet[3] if np.isnan(now) else now
            if decided != _LEFT_OUT:
                row: Any = rows[made]
                row.arrival, row.origin, row.time, row.before = index, index, time, own[_LAST_TIME]
                own[_LAST_TIME], made = time, made + 1
        for part in range(3):
            moments[index, part] = fleet[part]
        decided, wakes = _UNSEEN, False
    return len(codes), made


@kernel
def _latest_last(codes: Integers, timings: Bytes, sources: int, start: int, end: int) -> Integers:
    """The sources that were heard among these arrivals, in the order in which they last were."""
    found, count = np.empty(end - start, np.int64), 0
    is_found = np.zeros(sources, np.bool_)
    for index in range(end - 1, start - 1, -1):
        if timings[index] <= _SET_BACK and not is_found[codes[index]]:
            found[count], is_found[codes[index]] = codes[index], True
            count += 1
    return found[:count][::-1].copy()
