"""Every source's signals, and each check's records of them, in arrays that kernels pass over.

A source has a slot, and a run of places: one for each signal that it has. So memory follows the
signals that each source has, however unlike the sources are.
"""

import logging
import zlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from siameseduo.signals.kinds import IS_STATE

log = logging.getLogger(__name__)

FREE = ""  # the name of a place whose signal was forgotten


class SavedRecords(Struct, array_like=True, gc=False):
    """One check's records of one source, as bytes."""

    format: int
    checksum: int
    data: bytes


class Learned(Struct, gc=False):
    """All that the checks have learned of one source, as it is stored."""

    names: tuple[str, ...]  # by place
    records: dict[str, SavedRecords]  # by check
    words: dict[str, list[str]] = {}  # each state's, in the order of their numbers

    def size(self) -> int:
        return sum(len(each.data) for each in self.records.values())


class Layout:
    """The names in a source's places. Sources with the same signals share one."""

    def __init__(self, names: tuple[str, ...], states: frozenset[str]) -> None:
        self.names, self.states = names, states
        self.places = {name: place for place, name in enumerate(names) if name != FREE}
        self.mappings: dict[object, Any] = {}  # for whoever maps readings to these places


@dataclass(eq=False, slots=True)
class SourceSignals:
    """One source's share of the table."""

    source: str
    slot: int
    layout: Layout
    capacity: int = 0
    words: dict[str, list[str]] = field(default_factory=dict)

    @property
    def names(self) -> tuple[str, ...]:
        return self.layout.names


class Records:
    """What one check keeps: a record for each source, and one or more for each signal.

    All zeros is the state of a source or a signal that has had no value. The table replaces the
    arrays as it grows, so take them afresh for each batch.
    """

    def __init__(self, format: int, source: np.dtype[Any], signal: Sequence[np.dtype[Any]]) -> None:
        self.format = format
        self.sources: NDArray[Any] = np.zeros(0, source)  # by slot
        self.signals: list[NDArray[Any]] = [np.zeros(0, each) for each in signal]  # by position


class SignalTable:
    """Holds one model's signals. A signal's position in the arrays is `first[slot] + place`.

    >>> table = SignalTable()
    >>> peaks = table.records("peaks", 1, np.dtype("f8"), np.dtype("f8"))
    >>> table.add_signals(pump := table.add("pump-1"), ["flow", "temp"])
    >>> peaks.signals[0][table.span(pump)] = 118, 71
    >>> copy = table.add("pump-2", table.save(pump))
    >>> copy.names, peaks.signals[0][table.span(copy)].tolist()
    (('flow', 'temp'), [118.0, 71.0])
    """

    def __init__(self, roles_of: Callable[[str, str], int] = lambda source, signal: 0) -> None:
        self.first = np.zeros(0, np.int64)  # by slot
        self.width = np.zeros(0, np.int64)  # by slot: how many places it has
        self.roles = np.zeros(0, np.uint8)  # by position; see kinds.py
        self.sources: dict[int, SourceSignals] = {}  # by slot
        self._roles_of = roles_of
        self._records: dict[str, Records] = {}
        self._free_slots: list[int] = []
        self._free_runs: dict[int, list[int]] = defaultdict(list)  # first positions, by capacity
        self._end = self._source_bytes = self._signal_bytes = 0
        self._layouts: WeakValueDictionary[object, Layout] = WeakValueDictionary()

    def records(
        self, check: str, format: int, source: np.dtype[Any], *signal: np.dtype[Any]
    ) -> Records:
        """Declare what a check keeps, before any source is added. Raise `format` if it changes."""
        assert not self.sources
        self._records[check] = Records(format, source, signal)
        self._source_bytes += source.itemsize
        self._signal_bytes += sum(each.itemsize for each in signal)
        return self._records[check]

    def span(self, source: SourceSignals) -> slice:
        """The positions of a source's signals."""
        first = int(self.first[source.slot])
        return slice(first, first + len(source.names))

    def size(self, source: SourceSignals) -> int:
        """The bytes that a source's records take."""
        return self._source_bytes + source.capacity * self._signal_bytes

    def reserve(self, signals: int) -> None:
        """Make room for so many, since growing would hold the records twice for a moment."""
        if (size := signals + signals // 4) > len(self.roles):
            self._grow_positions(size)

    def add(self, name: str, learned: Learned | None = None) -> SourceSignals:
        """A new source, or one that goes on from what was learned of it."""
        if not self._free_slots:
            self._grow_slots()
        source = SourceSignals(name, self._free_slots.pop(), self._layout((), ()))
        self.sources[source.slot] = source
        self.first[source.slot] = self.width[source.slot] = 0
        for each in self._records.values():
            _bytes(each.sources, slice(source.slot, source.slot + 1))[:] = 0
        if learned:
            source.words = {state: list(words) for state, words in learned.words.items()}
            self._rename(source, learned.names)
            for check, saved in learned.records.items():
                if check in self._records:
                    self._load(source, check, saved)
        return source

    def remove(self, source: SourceSignals) -> None:
        self._free_runs[source.capacity].append(int(self.first[source.slot]))
        self._free_slots.append(source.slot)
        del self.sources[source.slot]

    def add_signals(self, source: SourceSignals, names: Iterable[str]) -> None:
        """Give a place to each that has none. Those that `source.words` has are states."""
        placed = list(source.names)
        free = [place for place, name in enumerate(placed) if name == FREE][::-1]
        for name in sorted(set(names) - source.layout.places.keys()):
            if free:
                placed[free.pop()] = name
            else:
                placed.append(name)
        self._rename(source, tuple(placed))

    def forget_signals(self, source: SourceSignals, names: Collection[str]) -> None:
        source.words = {state: words for state, words in source.words.items() if state not in names}
        self._rename(source, tuple(FREE if name in names else name for name in source.names))

    def start_afresh(self, source: SourceSignals, kept: Collection[str]) -> None:
        """Forget the source's signals, and its own record with every check but the `kept`."""
        self.forget_signals(source, [*source.names, *source.words])
        for check in self._records.keys() - kept:
            _bytes(self._records[check].sources, slice(source.slot, source.slot + 1))[:] = 0

    def renew_roles(self, source: SourceSignals) -> None:
        """After a change in what `roles_of` says of the source."""
        first = int(self.first[source.slot])
        for name, place in source.layout.places.items():
            is_state = name in source.words
            self.roles[first + place] = self._roles_of(source.source, name) | IS_STATE * is_state

    def save(self, source: SourceSignals) -> Learned:
        records = {}
        for check, each in self._records.items():
            data = b"".join(part.data for part in self._parts(source, each))
            records[check] = SavedRecords(each.format, zlib.crc32(data), data)
        return Learned(source.names, records, {n: list(w) for n, w in source.words.items()})

    def copy_signal(self, source: SourceSignals, name: str) -> dict[str, bytes]:
        """One signal's records, by check, for `put_signal` to put back."""
        position = self.span(source).start + source.layout.places[name]
        return {
            check: b"".join(_bytes(a, slice(position, position + 1)).tobytes() for a in e.signals)
            for check, e in self._records.items()
        }

    def put_signal(self, source: SourceSignals, name: str, copy: Mapping[str, bytes]) -> None:
        self.add_signals(source, [name])
        position = self.span(source).start + source.layout.places[name]
        for check, each in self._records.items():
            parts = [_bytes(array, slice(position, position + 1)) for array in each.signals]
            if len(data := copy.get(check, b"")) == sum(map(len, parts)):
                _fill(parts, data)

    def _load(self, source: SourceSignals, check: str, saved: SavedRecords) -> None:
        parts = self._parts(source, each := self._records[check])
        is_whole = len(saved.data) == sum(map(len, parts))
        if saved.format == each.format and is_whole and zlib.crc32(saved.data) == saved.checksum:
            _fill(parts, saved.data)
        else:
            log.error("the %s state of source %r is damaged, and starts anew", check, source.source)

    def _parts(self, source: SourceSignals, records: Records) -> list[NDArray[np.uint8]]:
        own = _bytes(records.sources, slice(source.slot, source.slot + 1))
        return [own, *(_bytes(array, self.span(source)) for array in records.signals)]

    def _rename(self, source: SourceSignals, names: tuple[str, ...]) -> None:
        """Give the source these places. One whose name or kind changes starts from nothing."""
        if len(names) > source.capacity:
            self._move(source, _capacity(len(names)))
        before, first = source.layout, int(self.first[source.slot])
        source.layout, self.width[source.slot] = self._layout(names, source.words), len(names)
        for place, name in enumerate(names):
            is_state = name in source.words
            if before.places.get(name) != place or is_state != (name in before.states):
                roles = self._roles_of(source.source, name) if name != FREE else 0
                self.roles[first + place] = roles | IS_STATE * is_state
                if place < len(before.names):
                    self._clear(slice(first + place, first + place + 1))

    def _move(self, source: SourceSignals, capacity: int) -> None:
        old = self.span(source)
        if self._free_runs[capacity]:
            first = self._free_runs[capacity].pop()
            self._clear(slice(first, first + capacity))
        else:
            first, self._end = self._end, self._end + capacity
            if self._end > len(self.roles):
                self._grow_positions(max(2 * len(self.roles), self._end))
        for array in (self.roles, *self._signal_arrays()):
            _bytes(array, slice(first, first + len(source.names)))[:] = _bytes(array, old)
        self._free_runs[source.capacity].append(old.start)
        self._free_runs.pop(0, None)
        self.first[source.slot], source.capacity = first, capacity

    def _clear(self, positions: slice) -> None:
        for array in self._signal_arrays():
            _bytes(array, positions)[:] = 0

    def _signal_arrays(self) -> list[NDArray[Any]]:
        return [array for each in self._records.values() for array in each.signals]

    def _layout(self, names: tuple[str, ...], states: Iterable[str]) -> Layout:
        key = names, frozenset(states)
        if (layout := self._layouts.get(key)) is None:
            layout = self._layouts[key] = Layout(*key)
        return layout

    def _grow_slots(self) -> None:
        size = max(2 * len(self.first), 1)
        self._free_slots.extend(reversed(range(len(self.first), size)))
        self.first, self.width = _grown(self.first, size), _grown(self.width, size)
        for each in self._records.values():
            each.sources = _grown(each.sources, size)

    def _grow_positions(self, size: int) -> None:
        """The new positions take memory only as they are used."""
        self.roles = _grown(self.roles, size)
        for each in self._records.values():
            for number in range(len(each.signals)):
                each.signals[number] = _grown(each.signals[number], size)


def _capacity(width: int) -> int:
    """Up to an eighth more than is needed, so that runs come in few sizes and are used again."""
    unit = 1 << max(width.bit_length() - 4, 0)
    return -(-width // unit) * unit


def _bytes(array: NDArray[Any], part: slice) -> NDArray[np.uint8]:
    """In place, and with the padding that copying a structured array would skip."""
    return array[part].view(np.uint8)


def _fill(parts: Sequence[NDArray[np.uint8]], data: bytes) -> None:
    start = 0
    for part in parts:
        part[:] = np.frombuffer(data, np.uint8, len(part), start)
        start += len(part)


def _grown(array: NDArray[Any], size: int) -> NDArray[Any]:
    grown = np.zeros(size, array.dtype)
    _bytes(grown, slice(len(array)))[:] = array.view(np.uint8)
    return grown
