"""The repartition topic: copies of input records, on the partition whose worker has their source.

A source's state is on one worker, which needs its readings in order. A producer that keys records
by source has seen to both. Any other reading is *misplaced*: the worker that meets it in the input
leaves it, and scores its copy instead. A copy has the original's key, value and headers, and one
more header that says where the original is. The value is compressed if the copy would be too large.
"""

from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from functools import lru_cache
from itertools import groupby
from typing import Any, NamedTuple

from aiokafka.partitioner import murmur2
from msgspec import structs

from siameseduo.kafka.cluster.oversize import deflated, inflated
from siameseduo.kafka.cluster.sending import Outgoing
from siameseduo.limits import SOURCES
from siameseduo.messages.readings import ReadingDecoder
from siameseduo.messages.records import Reading, Record, Refusal
from siameseduo.messages.sessions import Changes
from siameseduo.settings import Settings

# topic:partition:offset:timestamp:places. The places, between commas, say which of the record's
# readings the copy is for; none means all.
ORIGIN = "siameseduo.origin"


class Decoded(NamedTuple):
    readings: list[Reading]  # to be scored here
    misplaced: list[Reading]  # to be scored when their copies come
    refusals: list[Refusal]


class Placement:
    """Decodes records, and tells which of their readings are where their source's state is.

    >>> from siameseduo.settings import load_settings
    >>> placement = Placement(load_settings())
    >>> unkeyed = Record("plant", 5, 70, 0, None, b'{"source": "pump-1", "heat": 20}')
    >>> readings, misplaced, _ = placement.decode([unkeyed])
    >>> (copy,) = placement.copies(unkeyed, misplaced, partitions=6)
    >>> arrived = Record(copy.topic, copy.partition, 0, 0, copy.key, copy.value, copy.headers)
    >>> readings, [(each.id, each.source) for each in placement.decode([arrived]).readings]
    ([], [('plant:5:70', 'pump-1')])
    """

    def __init__(self, settings: Settings) -> None:
        self.decoder = ReadingDecoder(settings.input, packs=True)
        self._topic = settings.topics.repartition
        # By model: whether it needs the order of readings that have a source, and of the rest.
        models = {name: settings.for_model(name) for name in ("", *settings.models)}
        self._orders = {name: (own.is_ordered, own.orders_unnamed) for name, own in models.items()}
        self._others_order = self._orders[""]
        self._orders_any, self._orders_unnamed = map(any, zip(*self._orders.values(), strict=True))
        self._has_nodes = "sparkplug" in settings.input.formats

    def decode(self, records: Sequence[Record]) -> Decoded:
        """A copy's readings have the ids that the original gives, and the copy as their record."""
        decoded = Decoded([], [], [])
        for are_copies, run in self._runs(records):
            (self._decode_copies if are_copies else self._decode_input)(run, decoded)
        return decoded

    def misplaced(self, readings: Sequence[Reading]) -> list[Reading]:
        """Those of the input's readings that need order, and are not keyed by their source."""
        if not self._orders_any:
            return []
        if self._has_nodes:
            return list(filter(self._is_misplaced, readings))
        # One comparison is all that a keyed reading costs.
        no_key = None if self._orders_unnamed else b""
        every: Any = readings
        doubtful = [each for each in every if (each.record.key or no_key) != each.source.encode()]
        return list(filter(self._is_misplaced, doubtful))

    def copies(
        self, record: Record, readings: Sequence[Reading], partitions: int
    ) -> list[Outgoing]:
        """What to send so that all of a record's readings are scored again."""
        homes = self.homes(readings, partitions)
        if placed := set(range(len(readings))).difference(*homes.values()):
            # Partitions with the same number have the same worker.
            homes[record.partition % partitions] += placed
        return [
            Outgoing(self._topic, record.key, *copy_of(record, places), home)
            for home, places in homes.items()
        ]

    def homes(self, readings: Sequence[Reading], partitions: int) -> dict[int, list[int]]:
        """For the readings of one record: by partition, the places of the misplaced ones."""
        homes = defaultdict(list)
        for place, reading in enumerate(readings):
            if self._is_misplaced(reading):
                homes[home_of(group_of(reading), partitions)].append(place)
        return homes

    def _is_misplaced(self, reading: Reading) -> bool:
        named, unnamed = self._orders.get(reading.model, self._others_order)
        if not (named if reading.source else unnamed):
            return False
        record, group = reading.record, group_of(reading)
        if not (record and record.key):
            return True
        return record.key != group.encode() and self.decoder.key_text(record) != group

    def _runs(self, records: Sequence[Record]) -> Iterator[tuple[bool, Sequence[Record]]]:
        if self._topic not in {record.topic for record in records}:
            yield False, records
            return
        yield False, [record for record in records if record.topic != self._topic]
        yield True, [record for record in records if record.topic == self._topic]

    def _decode_input(self, records: Sequence[Record], decoded: Decoded) -> None:
        readings, refusals = self.decoder.decode(records)
        if misplaced := self.misplaced(readings):
            left = set(map(id, misplaced))
            readings = [reading for reading in readings if id(reading) not in left]
        decoded.readings.extend(readings)
        decoded.misplaced.extend(misplaced)
        decoded.refusals.extend(refusals)

    def _decode_copies(self, copies: Sequence[Record], decoded: Decoded) -> None:
        opened = [_open_copy(copy) for copy in copies]
        readings, refusals = self.decoder.decode([record for record, _ in opened])
        unread = {id(pair[0]): (*pair, copy) for pair, copy in zip(opened, copies, strict=True)}
        for record_id, own in groupby(readings, lambda reading: id(reading.record)):
            record, places, copy = unread.pop(record_id)
            # Arrival is judged by the original's time, and progress by the copy's offset.
            carrier = structs.replace(copy, timestamp=record.timestamp)
            for place, reading in enumerate(own):
                if not places or place in places:
                    reading.record = carrier
                    decoded.readings.append(reading)
        # A record that is refused only in part became a dead letter when it was first met.
        decoded.refusals.extend(refusal for refusal in refusals if id(refusal[0]) in unread)


def group_of(reading: Reading) -> str:
    """The name that decides a reading's worker: its source or, for Sparkplug, its edge node.

    A node's death is that of its devices too, so they must be together.
    """
    if isinstance(reading.features, Changes):
        return "/".join(reading.source.split("/")[:2])
    return reading.source


@lru_cache(SOURCES)
def home_of(group: str, partitions: int) -> int:
    """The partition that Java's producer would choose for this key."""
    return int(murmur2(group.encode()) & 0x7FFFFFFF) % partitions


def copy_of(record: Record, places: Sequence[int]) -> tuple[bytes | None, list[tuple[str, Any]]]:
    """The value and the headers of a copy that is for the readings at these places."""
    origin = f"{record.topic}:{record.partition}:{record.offset}:{record.timestamp}"
    own = ORIGIN, f"{origin}:{','.join(map(str, places))}".encode()
    return deflated(record.key, record.value, [*record.headers, own])


def original_of(copy: Record) -> Record:
    return _open_copy(copy)[0]


def _open_copy(copy: Record) -> tuple[Record, Container[int]]:
    """The original, and the places of its readings. What is no copy stands for itself."""
    try:
        value, (*headers, (_, origin)) = inflated(copy.value, copy.headers)
        topic, partition, offset, timestamp, places = (origin or b"").decode().split(":")
        where = topic, int(partition), int(offset), int(timestamp)
        wanted = set(map(int, places.split(","))) if places else ()
    except ValueError:
        return copy, ()
    return Record(*where, copy.key, value, headers), wanted
