"""The one rule for a source's readings that are late, repeated, ahead or set back."""

from array import array
from enum import IntEnum
from math import inf
from struct import Struct as Layout
from zlib import crc32

from msgspec import Struct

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
        if gap < 0 or SLACK < gap < inf:
            if gap > 0 and (
                gap <= _LEAP * self.step or min(abs(lead), abs(lead - self.lead)) <= SLACK
            ):
                pass  # its usual pace, or its arrival bears it out
            elif gap > 0 and not self.lead <= SLACK < lead:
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
            kept = self.checksums[4 - 4 * _CHECKSUMS_KEPT :]
            self.checksums = kept + array("I", [_checksum(time, values)]).tobytes()
            self.checksum_due = time + _CHECKSUM_EVERY
        return timing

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


def _checksum(time: float, values: bytes) -> int:
    return crc32(values, crc32(_packed(time)))
