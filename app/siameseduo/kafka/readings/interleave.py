"""Takes a worker's partitions in the order of their records' timestamps.

When partitions are added, a source's key moves. In a backlog its newer readings could then be
scored before its older ones, which would all be late.
"""

import time
from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain
from math import inf
from operator import attrgetter

import numpy as np
from numpy.typing import NDArray

from siameseduo.kafka.cluster.clients import Place
from siameseduo.messages.records import Record


class Interleaver:
    """Holds back one partition's records until the others have given their older ones.

    >>> def records(partition, *stamps):
    ...     return [Record("plant", partition, 0, stamp, None, None) for stamp in stamps]
    >>> queue, partitions = Interleaver(), [("plant", 0), ("plant", 1)]
    >>> queue.add({("plant", 0): records(0, 1, 3), ("plant", 1): records(1, 2, 4)})
    >>> [record.timestamp for record in queue.take(partitions, has_more=lambda _: True)]
    [1, 2, 3]
    """

    def __init__(self, patience: float = 5.0) -> None:
        """The others wait `patience` seconds for a partition that has more, and gives nothing."""
        self._patience = patience
        self.held: dict[Place, Sequence[Record]] = {}
        self._awaited: dict[Place, float] = {}  # since when

    def first_offsets(self) -> dict[Place, int]:
        """Of the records held back. Their partitions need not be fetched."""
        return {place: records[0].offset for place, records in self.held.items()}

    def add(self, fetch: Mapping[Place, Sequence[Record]]) -> None:
        for place, records in fetch.items():
            if records:
                self.held[place] = [*self.held.get(place, ()), *records]
                self._awaited.pop(place, None)

    def clear(self) -> None:
        self.held.clear()
        self._awaited.clear()

    def drop(self, place: Place) -> None:
        self.held.pop(place, None)

    def take(
        self,
        places: Iterable[Place],
        has_more: Callable[[Place], bool],
        limits: Mapping[Place, int] = {},
    ) -> list[Record]:
        """Those older than any that `places` have yet to give, and before `limits`' offsets."""
        ready = {
            place: records[: bisect_left(records, limits.get(place, inf), key=attrgetter("offset"))]
            for place, records in self.held.items()
        }
        stopped = {
            place for place, records in ready.items() if len(records) < len(self.held[place])
        }
        behind, now = {place for place in places if has_more(place)} - stopped, time.monotonic()
        self._awaited = {place: self._awaited.get(place, now) for place in behind - ready.keys()}
        if not ready or any(now - since < self._patience for since in self._awaited.values()):
            return []
        stamps = {place: _stamps(records) for place, records in ready.items()}
        until = min((stamps[place][-1] for place in behind & ready.keys()), default=inf)
        counts = {place: int(own.searchsorted(until, "right")) for place, own in stamps.items()}
        taken = list(chain.from_iterable(ready[place][:count] for place, count in counts.items()))
        self.held = {p: rest for p, count in counts.items() if (rest := self.held[p][count:])}
        keys = np.concatenate([stamps[place][:count] for place, count in counts.items()])
        return [taken[index] for index in keys.argsort(kind="stable").tolist()]


def _stamps(records: Sequence[Record]) -> NDArray[np.int64]:
    """No record counts as newer than one behind it, so a wrong timestamp holds nothing up."""
    stamps = np.fromiter([record.timestamp for record in records], np.int64, len(records))
    return np.minimum.accumulate(stamps[::-1])[::-1]
