"""A look at a deployment's input from outside the worker: recent records and stored schemas."""

import time
from collections.abc import Sequence
from contextlib import closing

from confluent_kafka import KafkaError, TopicPartition
from confluent_kafka.admin import AdminClient

from siameseduo.errors import BrokerError, InputError
from siameseduo.kafka.clients import (
    TIMEOUT,
    as_record,
    consumer,
    offset_range,
    partition_numbers,
    polled,
)
from siameseduo.kafka.state import read_state
from siameseduo.kafka.topics import readings_topics
from siameseduo.messages.records import Record
from siameseduo.model.model import WEIGHTS
from siameseduo.model.schema import Schema
from siameseduo.model.storage import unpack
from siameseduo.settings import Settings

_SAMPLE_BYTES = 64 << 20


def topics_to_sample(admin: AdminClient, settings: Settings, topic: str | None) -> list[str]:
    existing = admin.list_topics(timeout=TIMEOUT).topics
    names = [topic] if topic else readings_topics(admin, settings)
    if not names:
        raise InputError(f"no topic matches the pattern {settings.input.pattern!r}")
    for name in names:
        if name not in existing:
            raise InputError(f"there is no {'file or ' if topic else ''}topic {name!r}")
    return names


def newest_records(settings: Settings, topics: Sequence[str], count: int) -> list[Record]:
    """About `count` records, shared among the partitions that have any. It commits nothing."""
    with closing(consumer(settings, {"enable.partition.eof": True})) as reader:
        places = [
            (topic, number) for topic in topics for number in partition_numbers(reader, topic)
        ]
        spans = {at: offset_range(reader, *at) for at in places}
        spans = {at: (low, high) for at, (low, high) in spans.items() if high > low}
        share = -(-count // max(len(spans), 1))
        reader.assign([TopicPartition(*at, max(lo, hi - share)) for at, (lo, hi) in spans.items()])
        records: list[Record] = []
        size, deadline = 0, time.monotonic() + TIMEOUT
        while spans and size < _SAMPLE_BYTES:
            if time.monotonic() > deadline:
                raise BrokerError(f"cannot read {topics[0]}: Kafka has stopped answering")
            for message in polled(reader, 0.2):
                at, fault = (message.topic() or "", message.partition() or 0), message.error()
                if fault and fault.code() != KafkaError._PARTITION_EOF:
                    raise BrokerError(f"cannot read {at[0]}: {fault.str()}")
                if fault or (at in spans and (message.offset() or 0) >= spans[at][1]):
                    spans.pop(at, None)
                elif at in spans:
                    records.append(as_record(message))
                    size += len(message)
    return records


def stored_schemas(admin: AdminClient, settings: Settings) -> dict[str, Schema]:
    if settings.topics.state not in admin.list_topics(timeout=TIMEOUT).topics:
        return {}
    models = read_state(settings, wanted=lambda part: part == WEIGHTS).models
    states = {name: unpack(parts[WEIGHTS])["schema"] for name, parts in models.items()}
    return {name: Schema.restore(state) for name, state in states.items() if state}
