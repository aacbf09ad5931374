"""Finding a time range's readings in Kafka."""

import logging
import time
from collections.abc import Iterator
from contextlib import closing

from confluent_kafka import KafkaError, KafkaException, TopicPartition
from confluent_kafka.admin import AdminClient

from siameseduo.errors import BrokerError
from siameseduo.kafka.clients import TIMEOUT, as_record, cause_of, consumer, polled
from siameseduo.kafka.topics import readings_partitions
from siameseduo.learning.method import State
from siameseduo.messages.labels import RangeLabel
from siameseduo.messages.readings import Reading, ReadingDecoder
from siameseduo.messages.times import format_time
from siameseduo.model.plant.sampling import sample_of
from siameseduo.model.schema import Schema
from siameseduo.settings import Settings

log = logging.getLogger(__name__)


def range_sample(
    admin: AdminClient, settings: Settings, given: RangeLabel, schema: Schema | None
) -> State:
    """`readings`, as a range label would carry them, and the `shortfall` if there are none."""
    own = settings.for_model(given.model)
    try:
        readings = _source_readings(admin, settings, given, own.range_slack)
        found = sample_of(readings, own, schema, given.start, given.end)
    except KafkaException as error:
        raise BrokerError(f"cannot search the readings: {cause_of(error)}") from error
    if not found.readings:
        shortfall = (
            f"Kafka has no readings of source {given.source!r} from {format_time(given.start)} to "
            f"{format_time(given.end)}: they have expired, or never came. "
            "Give them from a file with `siameseduo teach FILE --ranges FILE`"
        )
        return {"readings": [], "shortfall": shortfall}
    if found.earliest > given.start + own.range_slack:
        log.warning(
            "range %r has readings only from %s: earlier ones have expired, or never came",
            *(given.id, format_time(found.earliest)),
        )
    sample = [{"timestamp": format_time(when), "features": row} for when, row in found.readings]
    return {"readings": sample, "shortfall": None}


def _source_readings(
    admin: AdminClient, settings: Settings, given: RangeLabel, slack: float
) -> Iterator[list[Reading]]:
    """From `slack` before the range by record time, until readings are `slack` past its end."""
    decoder, start_ms = ReadingDecoder(settings.input), max(0, int((given.start - slack) * 1000))
    wanted = [TopicPartition(*place, start_ms) for place in readings_partitions(admin, settings)]
    with closing(consumer(settings, {"enable.partition.eof": True})) as client:
        starts = [p for p in wanted and client.offsets_for_times(wanted, TIMEOUT) if p.offset >= 0]
        client.assign(starts)
        unfinished, heard = {(p.topic, p.partition) for p in starts}, time.monotonic()
        while unfinished:
            messages = [m for m in polled(client, 0.2) if (m.topic(), m.partition()) in unfinished]
            if messages:
                heard = time.monotonic()
            elif time.monotonic() - heard > TIMEOUT:
                raise BrokerError("cannot search the readings: Kafka has stopped answering")
            readings, _ = decoder.decode([as_record(m) for m in messages if not m.error()])
            yield [r for r in readings if (r.source, r.model) == (given.source, given.model)]

            past: dict[object, bool] = {}
            for reading in readings:
                assert reading.record is not None
                place = reading.record.topic, reading.record.partition
                past[place] = past.get(place, True) and reading.time > given.end + slack
            for message in messages:
                if (error := message.error()) and error.code() == KafkaError._PARTITION_EOF:
                    past[message.topic(), message.partition()] = True
            done = {place for place in unfinished if past.get(place)}
            client.pause([TopicPartition(*place) for place in done])
            unfinished -= done
