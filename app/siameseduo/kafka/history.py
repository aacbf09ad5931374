"""Finding a time range's readings in Kafka."""

import logging
import time
from collections.abc import Iterator
from contextlib import closing
from itertools import chain
from typing import NamedTuple

from confluent_kafka import Consumer, KafkaError, KafkaException, TopicPartition
from confluent_kafka.admin import AdminClient

from siameseduo.errors import BrokerError, InputError
from siameseduo.kafka.clients import (
    TIMEOUT,
    as_record,
    cause_of,
    consumer,
    is_embedded,
    offset_range,
    polled,
)
from siameseduo.kafka.state import read_state
from siameseduo.kafka.topics import readings_topics
from siameseduo.learning.method import State
from siameseduo.messages.readings import Reading, ReadingDecoder
from siameseduo.messages.times import format_time
from siameseduo.model.model import WEIGHTS
from siameseduo.model.plant.baselines import BASELINE
from siameseduo.model.plant.ranges import NO_READINGS, RANGE
from siameseduo.model.plant.sampling import Sample, sample_of
from siameseduo.model.schema import Schema
from siameseduo.model.storage import unpack
from siameseduo.settings import Settings

log = logging.getLogger(__name__)

# Other labels wait for a search, so it reads only so many records, in so many stretches.
MOST_RECORDS, _STRETCHES = 1_000_000, 24

Place = tuple[str, int]


class _Wanted(NamedTuple):
    model: str
    source: str
    start: float
    end: float


def stored_ranges(admin: AdminClient, settings: Settings, model: str) -> dict[str, State]:
    """A model's weights, baselines and ranges; nothing if it does not exist yet."""
    if settings.topics.state not in admin.list_topics(timeout=TIMEOUT).topics:
        return {}
    state = read_state(settings, wanted=lambda p: p == WEIGHTS or p.startswith((BASELINE, RANGE)))
    return {part: unpack(data) for part, data in state.models.get(model, {}).items()}


def range_sample(
    admin: AdminClient,
    settings: Settings,
    model: str,
    source: str,
    start: float,
    end: float,
    schema: Schema | None,
) -> Sample:
    """Raises InputError if the readings are not there."""
    own, span = settings.for_model(model), f"from {format_time(start)} to {format_time(end)}"
    try:
        existing = admin.list_topics(timeout=TIMEOUT).topics
        topics = [name for name in readings_topics(admin, settings) if name in existing]
        # A broker that is starting answers before it knows its topics. That is no expiry.
        if settings.topics.labels not in existing or any(existing[t].error for t in topics):
            raise BrokerError("cannot search the readings: Kafka does not list its topics")
        places = [(topic, number) for topic in topics for number in existing[topic].partitions]
        with closing(consumer(settings, {"enable.partition.eof": True})) as client:
            search = _Search(client, settings, _Wanted(model, source, start, end), own.range_slack)
            readings = chain.from_iterable(search.readings(places, is_embedded(admin)))
            sample = sample_of(readings, own, schema, start, end)
    except KafkaException as error:
        raise BrokerError(f"cannot search the readings: {cause_of(error)}") from error
    if not sample:
        raise InputError(
            NO_READINGS
            if search.found
            else f"Kafka has no readings of source {source!r} {span}: they have expired, or never "
            "came. Give them from a file with `siameseduo teach HISTORY --ranges FILE`"
        )
    if search.earliest > start + max(own.range_slack, own.range_margin * (end - start)):
        log.warning(
            "source %r %s has readings only from %s: earlier ones have expired, or never came",
            *(source, span, format_time(search.earliest)),
        )
    return sample


class _Search:
    """Looks first at the records written during the range, then for readings written late."""

    def __init__(self, client: Consumer, settings: Settings, given: _Wanted, slack: float) -> None:
        self._client, self._given, self._slack = client, given, slack
        self._decoder = ReadingDecoder(settings.input)
        self.earliest, self.found = float("inf"), False

    def readings(self, places: list[Place], embedded: bool) -> Iterator[list[Reading]]:
        given, slack = self._given, self._slack
        if embedded:  # it has no index by time, and keeps little
            firsts, lasts = (
                {at: offset_range(self._client, *at)[side] for at in places} for side in (0, 1)
            )
        else:
            firsts = self._offsets(places, given.start - slack)
            lasts = self._offsets(places, given.end + slack)
        share = MOST_RECORDS // max(len(places), 1)
        longest = max((lasts[at] - firsts[at] for at in places), default=0)
        count = _STRETCHES if longest > share else 1
        for stretch in range(count):
            spans = {}
            for at in places:
                length = lasts[at] - firsts[at]
                start, end = (firsts[at] + length * n // count for n in (stretch, stretch + 1))
                spans[at] = start, min(end, start + share // count)
            yield from self._read(spans)
        if self.found:
            return
        late = {
            at: (lasts[at], min(offset_range(self._client, *at)[1], lasts[at] + share))
            for at in places
        }
        for readings in self._read(late):
            yield readings
            # Only readings keyed by their source are sure to be in order.
            past = (r.record for r in readings if r.time > given.end + slack)
            if any(record and record.key == given.source.encode() for record in past):
                return

    def _offsets(self, places: list[Place], moment: float) -> dict[Place, int]:
        """Each partition's first record at or after `moment`, or its end."""
        wanted = [TopicPartition(*at, max(0, int(moment * 1000))) for at in places]
        found = self._client.offsets_for_times(wanted, TIMEOUT) if wanted else []
        for error in filter(None, (each.error for each in found)):
            raise KafkaException(error)
        offsets = {(each.topic, each.partition): each.offset for each in found}
        return {
            at: offset if offset >= 0 else offset_range(self._client, *at)[1]
            for at, offset in offsets.items()
        }

    def _read(self, spans: dict[Place, tuple[int, int]]) -> Iterator[list[Reading]]:
        """The source's readings between each partition's two offsets."""
        client, given, heard = self._client, self._given, time.monotonic()
        ends = {at: end for at, (start, end) in spans.items() if start < end}
        client.assign([TopicPartition(*at, spans[at][0]) for at in ends])
        while ends:
            records = []
            for message in polled(client, 0.2):
                if (at := (message.topic() or "", message.partition() or 0)) not in ends:
                    continue
                heard, offset = time.monotonic(), message.offset() or 0
                if (error := message.error()) and error.code() != KafkaError._PARTITION_EOF:
                    raise KafkaException(error)
                if not error and offset < ends[at]:
                    records.append(as_record(message))
                if error or offset >= ends[at] - 1:
                    del ends[at]
                    client.incremental_unassign([TopicPartition(*at)])
            if time.monotonic() - heard > TIMEOUT:
                raise BrokerError("cannot search the readings: Kafka has stopped answering")
            readings = self._decoder.decode(records)[0]
            own = [r for r in readings if r.source == given.source and r.model == given.model]
            self.earliest = min([self.earliest, *(reading.time for reading in own)])
            self.found |= any(given.start <= reading.time <= given.end for reading in own)
            yield own
