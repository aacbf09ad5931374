"""Puts each source's records back in order, after a producer has scattered them over partitions."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from math import inf
from operator import attrgetter
from typing import Self

from msgspec import Struct

from siameseduo.kafka.cluster.repartition import group_of
from siameseduo.messages.records import Reading, Record
from siameseduo.messages.sessions import Birth, Changes, Death

# In a backlog, so many records or bytes stay behind for earlier ones to overtake.
WINDOW_RECORDS, _WINDOW_BYTES = 100_000, 32 << 20

Rank = tuple[float, ...]


class Waiting(Struct, gc=False):
    """A record that has been read, and has yet to be copied."""

    record: Record
    readings: Sequence[Reading]
    group: str | None  # of its readings; None if they have several
    rank: Rank  # within its group
    read_at: float
    written_after: float  # it was not in the input before this time

    @classmethod
    def of(
        cls, record: Record, readings: Sequence[Reading], read_at: float, written_after: float
    ) -> Self:
        first = readings[0]
        group: str | None = group_of(first)
        if len(readings) > 1 and len(set(map(group_of, readings))) > 1:
            group = None
        rank: Rank = (first.time,)
        if isinstance(values := first.features, Changes):
            # Sparkplug's own times do not give its order: a death is written as the node connects.
            time = inf if isinstance(values, Death) else first.time
            rank = record.timestamp, time, not isinstance(values, Birth)
        return cls(record, readings, group, rank, read_at, written_after)


class ReorderBuffer:
    """Holds records for a while, and lets each source's out in the order of their readings' times.

    A record is due when it has waited long enough, or when the buffer is full. It takes with it
    all of its source's earlier ones, from whichever partition. So one that has a wrong time
    holds nothing up.

    >>> def waiting(time, read_at):
    ...     record = Record("plant", 0, 0, 0, None, None)
    ...     return Waiting.of(record, [Reading("", "", "pump-1", time, {})], read_at, 0)
    >>> buffer = ReorderBuffer()
    >>> buffer.add([waiting(20, read_at=1), waiting(30, read_at=2), waiting(10, read_at=2)])
    >>> [each.readings[0].time for each in buffer.take(read_by=1)]
    [10, 20]
    """

    def __init__(self) -> None:
        self.waiting: list[Waiting] = []  # in the order read
        self._bytes = 0

    @property
    def is_full(self) -> bool:
        return len(self.waiting) >= 2 * WINDOW_RECORDS or self._bytes >= 2 * _WINDOW_BYTES

    def add(self, records: Sequence[Waiting]) -> None:
        self.waiting += records
        self._bytes += _size(records)

    def take(self, read_by: float) -> list[Waiting]:
        """Those read by this time, or the older half of a full buffer, with their earlier ones."""
        due = bisect_right(self.waiting, read_by, key=attrgetter("read_at"))
        if not (due := max(due, len(self.waiting) // 2) if self.is_full else due):
            return []
        group_of, rank_of = self._order()
        latest: dict[str | None, Rank] = {}
        for each in self.waiting[:due]:
            latest[group_of(each)] = max(rank_of(each), latest.get(group_of(each), ()))
        taken: list[Waiting] = []
        left: list[Waiting] = []
        for each in self.waiting:
            (taken if rank_of(each) <= latest.get(group_of(each), ()) else left).append(each)
        self.waiting, self._bytes = left, self._bytes - _size(taken)

        # Each group is sorted within its own places, so groups stay interleaved as they came.
        groups = defaultdict(list)
        for each in taken:
            groups[group_of(each)].append(each)
        in_order = {group: iter(sorted(own, key=rank_of)) for group, own in groups.items()}
        return [next(in_order[group_of(each)]) for each in taken]

    def _order(self) -> tuple[Callable[[Waiting], str | None], Callable[[Waiting], Rank]]:
        """Records that mix sources can only be ordered as one group, by when they were sent."""
        if any(each.group is None for each in self.waiting):
            return lambda _: None, lambda each: (each.record.timestamp, *each.rank)
        return attrgetter("group"), attrgetter("rank")


def _size(records: Iterable[Waiting]) -> int:
    return sum(len(each.record.value or b"") for each in records)
