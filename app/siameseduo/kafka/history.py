"""Finding a time range's readings in Kafka."""

import logging
from collections.abc import Iterator
from contextlib import closing
from itertools import chain
from typing import NamedTuple

from confluent_kafka import Consumer, KafkaException, TopicPartition
from confluent_kafka.admin import AdminClient

from siameseduo.errors import BrokerError, InputError
from siameseduo.kafka.clients import (
    SIGNAL_ENDS,
    TIMEOUT,
    Place,
    as_broker_error,
    consumer,
    is_embedded,
    offset_range,
    read_spans,
)
from siameseduo.kafka.topics import readings_topics
from siameseduo.messages.readings import Reading, ReadingDecoder
from siameseduo.messages.times import format_time
from siameseduo.model.plant.ranges import NO_READINGS
from siameseduo.model.plant.sampling import Sample, sample_of
from siameseduo.model.schema import Schema
from siameseduo.settings import Settings

log = logging.getLogger(__name__)

# Other labels wait for a search, so it reads only so many records, in so many stretches.
MOST_RECORDS, _STRETCHES = 1_000_000, 24


class _Wanted(NamedTuple):
    model: str
    source: str
    start: float
    end: float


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
    with as_broker_error("search the readings"):
        existing = admin.list_topics(timeout=TIMEOUT).topics
        topics = [name for name in readings_topics(admin, settings) if name in existing]
        # A broker that is starting answers before it knows its topics. That is no expiry.
        if settings.topics.labels not in existing or any(existing[t].error for t in topics):
            raise BrokerError("cannot search the readings: Kafka does not list its topics")
        places = [(topic, number) for topic in topics for number in existing[topic].partitions]
        with closing(consumer(settings, SIGNAL_ENDS)) as client:
            search = _Search(client, settings, _Wanted(model, source, start, end), own.range_slack)
            readings = chain.from_iterable(search.readings(places, is_embedded(admin)))
            sample = sample_of(readings, own, schema, start, end)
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
            source,
            span,
            format_time(search.earliest),
        )
    return sample


class _Search:
    """Looks first at the records written during the range, then for readings written late."""

    def __init__(self, client: Consumer, settings: Settings, wanted: _Wanted, slack: float) -> None:
        self._client, self._wanted, self._slack = client, wanted, slack
        self._decoder = ReadingDecoder(settings.input)
        self.earliest, self.found = float("inf"), False

    def readings(self, places: list[Place], embedded: bool) -> Iterator[list[Reading]]:
        wanted, slack = self._wanted, self._slack
        if embedded:  # it has no index by time, and keeps little
            firsts, lasts = (
                {at: offset_range(self._client, *at)[side] for at in places} for side in (0, 1)
            )
        else:
            firsts = self._offsets(places, wanted.start - slack)
            lasts = self._offsets(places, wanted.end + slack)
        share = MOST_RECORDS // max(len(places), 1)
        longest = max((lasts[at] - firsts[at] for at in places), default=0)
        count = _STRETCHES if longest > share else 1
        for stretch in range(count):
            spans = {}
            for at in places:
                length = lasts[at] - firsts[at]
                start, end = (firsts[at] + length * n // count for n in (stretch, stretch + 1))
                spans[at] = range(start, end)[: share // count]
            yield from self._read(spans)
        if self.found:
            return
        late = {at: range(lasts[at], offset_range(self._client, *at)[1])[:share] for at in places}
        for readings in self._read(late):
            yield readings
            # Only readings keyed by their source are sure to be in order.
            past = (r.record for r in readings if r.time > wanted.end + slack)
            if any(record and record.key == wanted.source.encode() for record in past):
                return

    def _offsets(self, places: list[Place], moment: float) -> dict[Place, int]:
        """Each partition's first record at or after `moment`, or its end."""
        times = [TopicPartition(*at, max(0, int(moment * 1000))) for at in places]
        found = self._client.offsets_for_times(times, TIMEOUT) if times else []
        for error in filter(None, (each.error for each in found)):
            raise KafkaException(error)
        offsets = {(each.topic, each.partition): each.offset for each in found}
        return {
            at: offset if offset >= 0 else offset_range(self._client, *at)[1]
            for at, offset in offsets.items()
        }

    def _read(self, spans: dict[Place, range]) -> Iterator[list[Reading]]:
        """The source's readings at these offsets."""
        wanted = self._wanted
        for records in read_spans(self._client, spans):
            readings = self._decoder.decode(records)[0]
            own = [r for r in readings if r.source == wanted.source and r.model == wanted.model]
            self.earliest = min([self.earliest, *(reading.time for reading in own)])
            self.found |= any(wanted.start <= reading.time <= wanted.end for reading in own)
            yield own
