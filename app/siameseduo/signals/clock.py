"""The one rule for a source's readings that are late, repeated, ahead or set back."""

from array import array
from collections.abc import Sequence
from enum import IntEnum
from math import inf
from struct import Struct as Layout
from zlib import crc32

import numpy as np
from msgspec import Struct

from siameseduo.learning.jit import kernel, shared
from siameseduo.learning.method import Floats, Integers, Mask
from siameseduo.signals.coded import Coded

SLACK = 60.0  # seconds by which two clocks may differ and still agree
IN_A_ROW, PATIENCE = 9, 300.0  # so many stray readings, over so long, are the source's new time
_LEAP = 10  # times the last step
_CHECKSUM_EVERY, _CHECKSUMS_KEPT = 120.0, 256
_packed = Layout("d").pack


class Timing(IntEnum):
    """Those from LATE on are left out of windows, baselines and events."""

    ON_TIME = 0
    LEAP = 1  # after a gap that only the source's own clock vouches for
    SET_BACK = 2  # the first of a new, earlier time
    LATE = 3
    REPEATED = 4
    AHEAD = 5
    READ_AGAIN = 6  # the same Kafka record, which the source's state already reflects


ON_TIME, LEAP, SET_BACK, LATE, REPEATED, AHEAD, READ_AGAIN = Timing


class SourceClock(Struct, array_like=True, gc=False):
    """A source's time is that of its latest reading that was taken.

    >>> clock = SourceClock()
    >>> [clock.admit(time, b"1", arrival=3).name for time in (1, 2, 2, 0, 9999, 3)]
    ['ON_TIME', 'ON_TIME', 'REPEATED', 'LATE', 'AHEAD', 'ON_TIME']
    """

    time: float = -inf
    values: bytes = b""  # of the reading at that time
    step: float = 0.0
    lead: float = 0.0  # of that time over its arrival
    lone: bool = True  # whether that time rests on one reading
    coarse: bool = False  # whether different readings have shared a time
    strays: int = 0  # in a row; -1 if the next is to be believed
    stray_time: float = 0.0
    strays_since: float = 0.0
    # Of a reading every two minutes, so that a stretch sent again is not taken for a new time.
    checksums: bytes = b""
    checksum_due: float = -inf

    def admit(
        self,
        time: float,
        values: bytes,
        arrival: float,
        stamped: bool = False,
        patience: float = PATIENCE,
    ) -> Timing:
        """Strays are timed by `arrival` if Kafka has `stamped` each, else by their own times."""
        gap, lead, timing = time - self.time, time - arrival, ON_TIME
        if gap == 0:
            if values == self.values and not self.coarse:
                return REPEATED
            self.coarse, self.values, self.strays = True, values, 0
            return ON_TIME
        if gap < inf and not _is_in_step(gap, lead, self.step, self.lead):
            if gap > 0 and not self.lead <= SLACK < lead:
                timing = LEAP
            elif gap < 0 and _checksum(time, values) in memoryview(self.checksums).cast("I"):
                self.strays = 0
                return REPEATED
            elif self._outlasts(time, arrival if stamped else time, patience):
                timing = SET_BACK if gap < 0 else ON_TIME
                gap, self.checksum_due = self.step, -inf
            else:
                return LATE if gap < 0 else AHEAD
        self.lone, self.step = (True, 0.0) if gap == inf else (timing is LEAP, gap)
        self.time, self.values, self.lead, self.strays = time, values, lead, 0
        if time >= self.checksum_due:
            self.keep_checksum(time, values)
        return timing

    def keep_checksum(self, time: float, values: bytes) -> None:
        kept = self.checksums[4 - 4 * _CHECKSUMS_KEPT :]
        self.checksums = kept + array("I", [_checksum(time, values)]).tobytes()
        self.checksum_due = time + _CHECKSUM_EVERY

    def begin_anew(self) -> None:
        """The next reading sets the time."""
        self.checksums, self.strays = b"", -1

    def _outlasts(self, time: float, mark: float, patience: float) -> bool:
        """Whether the strays, which must agree among themselves, now outweigh the present time."""
        if self.strays < 0:
            return True
        apart = abs(time - self.stray_time) > max(SLACK, _LEAP * self.step)
        if not self.strays or (apart and not self.lone):
            self.strays, self.strays_since = 0, mark
        self.strays, self.stray_time = self.strays + 1, time
        # A few readings out of order, just after a gap, are no reason to doubt the time.
        doubted = self.lone and self.time - time > SLACK
        return self.strays >= IN_A_ROW and (doubted or mark - self.strays_since >= patience)


def admit_in_step(
    clocks: Coded[SourceClock],
    judged: Mask,
    times: Floats,
    values: Sequence[bytes],
    arrivals: Floats,
) -> list[int]:
    """Admit each source's `judged` rows for as long as they are plainly on time. Gives the rest.

    >>> clocks = Coded([SourceClock(time=0)], np.zeros(4, int))
    >>> times = np.array([10.0, 20, 15, 30])
    >>> admit_in_step(clocks, times > 0, times, [b"1"] * 4, times), clocks[0].time
    ([2, 3], 20.0)
    """
    each = [(clock.time, clock.step, clock.lead, clock.checksum_due) for clock in clocks.distinct]
    own = np.array(each, float).reshape(-1, 4)
    lasts, checksummed, rest = _in_step(clocks.codes, judged, times, arrivals, own)
    for clock, last, (time, step, lead, _) in zip(
        clocks.distinct, lasts.tolist(), own.tolist(), strict=True
    ):
        if last >= 0:
            clock.time, clock.step, clock.lead = time, step, lead
            clock.values, clock.lone, clock.strays = values[last], False, 0
    for row in checksummed.tolist():
        clocks[row].keep_checksum(times.item(row), values[row])
    return list(rest.tolist())


@kernel
def _in_step(
    codes: Integers, judged: Mask, times: Floats, arrivals: Floats, clocks: Floats
) -> tuple[Integers, Integers, Integers]:
    """Each source's last row in step, the rows whose checksums are due, and the rows left."""
    lasts, has_stopped = np.full(len(clocks), -1), np.zeros(len(clocks), np.bool_)
    is_due, is_left = np.zeros(len(codes), np.bool_), np.zeros(len(codes), np.bool_)
    for row in np.flatnonzero(judged):
        code, time = codes[row], times[row]
        before, step, last_lead, due = clocks[code]
        gap, lead = time - before, time - arrivals[row]
        if has_stopped[code] or not (gap < inf and _is_in_step(gap, lead, step, last_lead)):
            has_stopped[code] = is_left[row] = True
            continue
        lasts[code], is_due[row] = row, time >= due
        clocks[code] = time, gap, lead, time + _CHECKSUM_EVERY if is_due[row] else due
    return lasts, np.flatnonzero(is_due), np.flatnonzero(is_left)


@shared
def _is_in_step(gap: float, lead: float, step: float, last_lead: float) -> bool:
    """Whether a reading follows soon, or at the usual pace, or its arrival bears it out."""
    is_borne_out = min(abs(lead), abs(lead - last_lead)) <= SLACK
    return gap > 0 and (gap <= max(SLACK, _LEAP * step) or is_borne_out)


def _checksum(time: float, values: bytes) -> int:
    return crc32(values, crc32(_packed(time)))
