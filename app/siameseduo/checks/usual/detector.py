"""Many sources' states in shared arrays, and the calls that work on them."""

import struct
import zlib
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from siameseduo.checks.usual import clock
from siameseduo.checks.usual.changes import (
    VIEW_NAMES,
    Change,
    Closed,
    Described,
    Deviation,
    Faded,
    Opened,
    Trace,
)
from siameseduo.checks.usual.events import DESCRIBED, FADED, OPENED, RECOVERED
from siameseduo.checks.usual.signatures import packed
from siameseduo.checks.usual.state import (
    FORMAT,
    MISMATCH,
    NO_PARTNER,
    PAST,
    SIGNAL,
    SOURCE,
    WEEK_HOURS,
    Floats,
    Pasts,
    Signals,
    start_source,
)
from siameseduo.checks.usual.stream import observe_rows

ALARMS_PER_DAY = 2.0
_HEADER = struct.Struct("<III")  # format, signals, checksum of the rest
_LATEST = 1e15  # seconds; hours must fit an integer


class Detector:
    """Learns what is usual for each source, and tells when a source leaves it and comes back.

    A machine's load follows the day. On the fourth, its temperature is up for two hours:

    >>> times = np.arange(0, 5 * 86400, 300.0)
    >>> values = np.random.default_rng(0).normal([50, 70], 1, (len(times), 2))
    >>> values[:, 0] += 20 * np.sin(2 * np.pi * times / 86400)
    >>> values[1000:1024, 1] += 10
    >>> detector = Detector(signals=2)
    >>> opened, closed = detector.observe(np.full(len(times), detector.add()), times, values)
    >>> first = opened.signals[0]
    >>> opened.row, first.index, round(first.value), round(first.expected), closed.reason
    (1000, 1, 79, 70, 'recovered')
    """

    def __init__(self, signals: int, alarms_per_day: float = ALARMS_PER_DAY) -> None:
        if signals < 1:
            raise ValueError(f"a detector needs at least one signal, not {signals}")
        if not alarms_per_day > 0:
            raise ValueError(f"alarms_per_day must be above 0, not {alarms_per_day}")
        self.signals, self.alarms_per_day = signals, alarms_per_day
        self._sources = np.zeros(0, SOURCE)
        self._signals = np.zeros((0, signals), SIGNAL)
        self._pasts = np.zeros((0, signals), PAST)
        self._used = np.zeros(0, bool)
        self._free: list[int] = []

    def __len__(self) -> int:
        return len(self._used) - len(self._free)

    def add(self) -> int:
        """The slot of a new source."""
        if not self._free:
            self._grow()
        slot = self._free.pop()
        self._used[slot] = True
        self.reset(slot)
        return slot

    def remove(self, slot: int) -> None:
        self._check(slot)
        self._used[slot] = False
        self._free.append(slot)

    def reset(self, slot: int) -> None:
        """Learn the source anew. An open event is dropped, and no `Closed` follows."""
        for part in self._parts(slot):
            part[:] = 0
        start_source(self._sources[slot : slot + 1], self._signals[slot], self._pasts[slot])

    def is_open(self, slot: int) -> bool:
        self._check(slot)
        return bool(self._sources[slot]["open"])

    def warm_until(self, slot: int) -> float | None:
        """When its warm-up will end at its present pace: None if it has, inf before any reading."""
        self._check(slot)
        return clock.warm_until(self._sources[slot])

    def usual(self, slot: int, signal: int, hour: int) -> float | None:
        """The median of a signal's means at this hour on the six days before, less events."""
        self._check(slot)
        places = (hour - 24 * np.arange(1, 7)) % WEEK_HOURS
        means = self._pasts["hour_means"][slot, signal, places]
        known = means[np.isfinite(means) & (self._sources["troubles"][slot, places] == 0)]
        return (
            float(self._signals["origin"][slot, signal] + np.median(known)) if len(known) else None
        )

    def observe(
        self, slots: ArrayLike, times: ArrayLike, values: ArrayLike
    ) -> list[Opened | Closed]:
        """Judge and learn rows of any sources, and give the events' changes in row order.

        Times are seconds since the epoch. A value that is NaN or infinite is missing.
        """
        return _of_events(self.episodes(slots, times, values))

    def episodes(self, slots: ArrayLike, times: ArrayLike, values: ArrayLike) -> list[Change]:
        """`observe`, with near misses, and with each event described again as it goes on."""
        return self._run(slots, times, values, np.empty(0), np.empty((4, 0, 0)))

    def trace(self, slots: ArrayLike, times: ArrayLike, values: ArrayLike) -> Trace:
        """`observe`, and also give each row's score and bands."""
        rows = np.size(slots)
        scores, bands = np.full(rows, np.nan), np.full((4, rows, self.signals), np.nan)
        return Trace(_of_events(self._run(slots, times, values, scores, bands)), scores, *bands)

    def dump(self, slot: int) -> bytes:
        body = b"".join(part.tobytes() for part in self._parts(slot))
        return _HEADER.pack(FORMAT, self.signals, zlib.crc32(body)) + body

    def load(self, data: bytes, places: Sequence[int | None] | None = None) -> int:
        """The slot of a dumped source. `places` has each dumped signal's present one, if any.

        By default they come first. Any other signal starts to be learned.
        """
        if len(data) < _HEADER.size:
            raise ValueError("a source's state is cut short")
        format_, signals, checksum = _HEADER.unpack_from(data)
        body = np.frombuffer(data, np.uint8, offset=_HEADER.size)
        sizes = [SOURCE.itemsize, signals * SIGNAL.itemsize, signals * PAST.itemsize]
        if format_ != FORMAT:
            raise ValueError(f"a source's state has format {format_}; only {FORMAT} can be read")
        if len(body) != sum(sizes) or zlib.crc32(body.data) != checksum:
            raise ValueError("a source's state is damaged")
        if places is None and signals > self.signals:
            raise ValueError(f"a source's state has {signals} signals, more than {self.signals}")
        slot = self.add()
        stored = np.split(body, np.cumsum(sizes[:-1]))
        if places is not None:
            stored[1:] = self._moved(slot, stored[1].view(SIGNAL), stored[2].view(PAST), places)
        for part, given in zip(self._parts(slot), stored, strict=True):
            part[: len(given)] = given
        return slot

    def _moved(
        self, slot: int, signals: Signals, pasts: Pasts, places: Sequence[int | None]
    ) -> list[NDArray[np.uint8]]:
        _, *fresh = (part.copy() for part in self._parts(slot))
        new = np.array([NO_PARTNER if place is None else place for place in (*places, None)])
        signals, stays = signals.copy(), new[:-1] != NO_PARTNER
        signals["partner"] = new[signals["partner"]]
        signals["measures"][signals["partner"] == NO_PARTNER, MISMATCH] = np.nan
        fresh[0].view(SIGNAL)[new[:-1][stays]] = signals[stays]
        fresh[1].view(PAST)[new[:-1][stays]] = pasts[stays]
        return fresh

    def _run(
        self, slots: ArrayLike, times: ArrayLike, values: ArrayLike, scores: Floats, bands: Floats
    ) -> list[Change]:
        if not np.size(slots):
            return []
        # One layout and type for each, since any other would be compiled anew.
        slots = np.require(slots, np.int64, ["C", "W"])
        times, values = (np.require(each, float, ["C", "W"]) for each in (times, values))
        if slots.ndim != 1 or (times.shape, values.shape) != (
            slots.shape,
            (len(slots), self.signals),
        ):
            raise ValueError(f"each row needs a slot, a time and {self.signals} values")
        if slots.min() < 0 or slots.max() >= len(self._used) or not self._used[slots].all():
            raise KeyError("a row's slot holds no source")
        if not np.abs(times).max() < _LATEST:
            raise ValueError("a row's time is not a number of seconds since the epoch")
        state = self._sources, self._signals, self._pasts
        changes, deviations = observe_rows(
            *state, slots, times, values, float(self.alarms_per_day), scores, bands
        )
        named = defaultdict(list)
        for deviation in deviations:
            named[deviation[0]].append(Deviation(*deviation[1:-1], VIEW_NAMES[deviation[-1]]))
        found: list[Change] = []
        for row, change, since, score, signature in changes:
            if change in (OPENED, DESCRIBED):
                signals = tuple(sorted(named[row], key=lambda each: -each.strength))
                kind = Opened if change == OPENED else Described
                found.append(kind(row, since, score, signals, packed(signature)))
            elif change == FADED:
                found.append(Faded(row))
            else:
                found.append(Closed(row, "recovered" if change == RECOVERED else "accepted"))
        return found

    def _check(self, slot: int) -> None:
        if not (0 <= slot < len(self._used) and self._used[slot]):
            raise KeyError(f"slot {slot} holds no source")

    def _parts(self, slot: int) -> list[NDArray[np.uint8]]:
        """A source's bytes, in place."""
        self._check(slot)
        parts = self._sources[slot : slot + 1], self._signals[slot], self._pasts[slot]
        return [part.view(np.uint8) for part in parts]

    def _grow(self) -> None:
        """Double the arrays. Their new halves take memory only as they are used."""
        size = len(self._used)
        self._sources, self._signals = _doubled(self._sources), _doubled(self._signals)
        self._pasts, self._used = _doubled(self._pasts), _doubled(self._used)
        self._free.extend(reversed(range(size, len(self._used))))


def _of_events(changes: list[Change]) -> list[Opened | Closed]:
    return [change for change in changes if isinstance(change, Opened | Closed)]


def _doubled(array: NDArray[Any]) -> NDArray[Any]:
    grown = np.zeros((max(2 * len(array), 1), *array.shape[1:]), array.dtype)
    grown[: len(array)].view(np.uint8)[:] = array.view(np.uint8)
    return grown
