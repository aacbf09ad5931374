"""Finding a time range's readings in Kafka."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import chain
from statistics import median
from typing import NamedTuple

from confluent_kafka import Consumer, KafkaException, TopicPartition
from confluent_kafka.admin import AdminClient

from siameseduo.checks.classifier.sampling import Sample, sample_of
from siameseduo.errors import BrokerError, InputError
from siameseduo.kafka.cluster.clients import (
    SIGNAL_ENDS,
    TIMEOUT,
    Place,
    as_broker_error,
    consumer,
    is_embedded,
    offset_range,
    read_spans,
)
from siameseduo.kafka.cluster.topics import readings_topics
from siameseduo.kafka.state.stored import stored_values
from siameseduo.messages.readings import Reading, ReadingDecoder
from siameseduo.messages.records import Record
from siameseduo.messages.sessions import Changes
from siameseduo.model.labels.ranges import NO_READINGS
from siameseduo.settings import Settings
from siameseduo.signals.preparation import SourceValues
from siameseduo.signals.schema import Schema
from siameseduo.times import format_time

log = logging.getLogger(__name__)

# Other labels wait for a search, so each pass reads only so many records, in so many stretches.
MOST_RECORDS, _STRETCHES = 1_000_000, 24
_PROBE = 500  # records that tell the time at an offset


class Wanted(NamedTuple):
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
    wanted = Wanted(model, source, start, end)
    with searching(admin, settings, wanted, MOST_RECORDS) as search:
        sample = sample_of(chain.from_iterable(search.readings()), own, schema, start, end)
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


@contextmanager
def searching(
    admin: AdminClient, settings: Settings, wanted: Wanted, most: int
) -> Iterator["Search"]:
    """Each pass reads at `most` so many records."""
    with as_broker_error("search the readings"):
        existing = admin.list_topics(timeout=TIMEOUT).topics
        topics = [name for name in readings_topics(admin, settings) if name in existing]
        # A broker that is starting answers before it knows its topics. That is no expiry.
        if settings.topics.labels not in existing or any(existing[t].error for t in topics):
            raise BrokerError("cannot search the readings: Kafka does not list its topics")
        places = [(topic, number) for topic in topics for number in existing[topic].partitions]
        with closing(consumer(settings, SIGNAL_ENDS)) as client:
            search = Search(client, settings, wanted, places, most, is_embedded(admin))
            if "sparkplug" in settings.input.formats:
                search.last_birth = stored_values(admin, settings, wanted.model, wanted.source)
            yield search


class Search:
    """Goes through three passes, until the source's readings are seen to reach the range's end.

    1. The records that Kafka's time index gives for the range, and earlier ones if the source's
       clock is ahead of the records' times.
    2. Those that the index hides: it stops at the first record from any clock that is fast.
    3. Later ones, for readings that were written late.
    """

    def __init__(
        self,
        client: Consumer,
        settings: Settings,
        wanted: Wanted,
        places: list[Place],
        most: int,
        embedded: bool,
    ) -> None:
        self._client, self._wanted, self._places, self._embedded = client, wanted, places, embedded
        self._slack = settings.for_model(wanted.model).range_slack
        self._share = most // max(len(places), 1)
        self._decoder = ReadingDecoder(settings.input)
        self.earliest, self.found, self.sampled = float("inf"), False, False
        self._reached = self._reached_in_order = False  # the range's end
        self._seen_on: set[Place] = set()
        self.last_birth = SourceValues()  # it may be long before the range

    def readings(self) -> Iterator[list[Reading]]:
        wanted, slack, places, share = self._wanted, self._slack, self._places, self._share
        if self._embedded:  # it has no index by time, and keeps little
            firsts, lasts = (
                {at: offset_range(self._client, *at)[side] for at in places} for side in (0, 1)
            )
        else:
            firsts = self._offsets(places, wanted.start - slack)
            if (lead := self._lead(firsts)) > slack:
                firsts = self._offsets(places, wanted.start - lead - slack)
            lasts = self._offsets(places, wanted.end + slack)
        # 1
        yield from self._read_evenly({at: range(firsts[at], lasts[at]) for at in places}, share)
        if self.found and self._reached_in_order:  # with no key, it is on other partitions too
            return
        # 2
        ends = {at: offset_range(self._client, *at)[1] for at in places}
        stops = self._bisect({at: range(lasts[at], ends[at]) for at in places}, wanted.end + slack)
        hidden = {at: range(lasts[at], stops[at].stop) for at in places}
        long = {at: span for at, span in hidden.items() if len(span) > share}
        for at, start in self._bisect(long, wanted.start - slack).items():
            hidden[at] = range(start.start, hidden[at].stop)
        yield from self._read_evenly(hidden, share)
        if self.found and self._reached:
            return
        # 3
        begun = self.found
        late = {at: range(hidden[at].stop, ends[at])[:share] for at in places}
        for readings in self._read({at: late[at] for at in (self._seen_on if begun else places)}):
            yield readings
            # Only readings keyed by their source are sure to be in order.
            past = (r.record for r in readings if r.time > wanted.end + slack)
            if any(begun or self._is_keyed(record) for record in past):
                return

    def _lead(self, ends: dict[Place, int]) -> float:
        """How far the source's clock is ahead, by its last readings before these offsets."""
        left = {at: range(offset_range(self._client, *at)[0], end) for at, end in ends.items()}
        for size in (_PROBE, self._share // 20):
            spans = {at: span[-size:] for at, span in left.items()}
            own = chain.from_iterable(map(self._own, read_spans(self._client, spans)))
            if leads := [r.time - r.record.timestamp / 1000 for r in own if r.record]:
                # Readings sent in batches lead by more or less. Twice the usual is a stray.
                usual = median(leads := leads[-_PROBE:])
                return max(each for each in leads if each <= usual + abs(usual))
        return 0.0

    def _own(self, records: Sequence[Record]) -> list[Reading]:
        readings, wanted = self._decoder.decode(records)[0], self._wanted
        own = [r for r in readings if r.source == wanted.source and r.model == wanted.model]
        for reading in own if self.last_birth.declared else ():
            if (
                type(changes := reading.features) is Changes
                and reading.time >= self.last_birth.born
            ):
                reading.features = changes.named(self.last_birth.declared)[0]
        return own

    def _read_evenly(self, spans: dict[Place, range], share: int) -> Iterator[list[Reading]]:
        """At most `share` records of each partition, with its first and its last among them."""
        count = _STRETCHES if any(len(span) > share for span in spans.values()) else 1
        self.sampled |= count > 1
        for stretch in range(count):
            parts = {}
            for at, span in spans.items():
                start, end = (len(span) * n // count for n in (stretch, stretch + 1))
                start = max(start, end - share // count) if stretch == count - 1 else start
                parts[at] = span[start:end][: share // count]
            yield from self._read(parts)

    def _bisect(self, spans: dict[Place, range], moment: float) -> dict[Place, range]:
        """Narrow each span to the few offsets where its records' time passes `moment`."""
        spans = dict(spans)
        # The start is tried first: it is the answer wherever no clock is fast.
        probes = {at: span[:_PROBE] for at, span in spans.items() if span}
        while probes:
            for at, time in self._times(probes).items():
                span, offset = spans[at], probes[at].start
                spans[at] = (
                    range(span.start, offset) if time >= moment else range(offset, span.stop)
                )
            long = {at: span for at, span in spans.items() if len(span) > _PROBE}
            probes = {at: span[len(span) // 2 :][:_PROBE] for at, span in long.items()}
        return spans

    def _times(self, probes: dict[Place, range]) -> dict[Place, float]:
        """By the source's own records where there are any, and otherwise by most of the rest."""
        found: dict[Place, list[Record]] = {at: [] for at in probes}
        for record in chain.from_iterable(read_spans(self._client, probes)):
            found[record.topic, record.partition].append(record)
        times = {}
        for at, records in found.items():
            telling = list(filter(self._is_keyed, records)) or records
            times[at] = median(record.timestamp for record in telling) / 1000 if telling else 0.0
        return times

    def _is_keyed(self, record: Record | None) -> bool:
        return record is not None and record.key == self._wanted.source.encode()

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
            own = self._own(records)
            self.earliest = min([self.earliest, *(reading.time for reading in own)])
            self.found |= any(wanted.start <= reading.time <= wanted.end for reading in own)
            self._seen_on |= {(r.record.topic, r.record.partition) for r in own if r.record}
            reaching = [r.record for r in own if r.time >= wanted.end]
            self._reached |= bool(reaching)
            self._reached_in_order |= any(map(self._is_keyed, reaching))
            yield own
