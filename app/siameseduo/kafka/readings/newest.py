"""A look at a deployment's input from outside the worker: its newest records."""

from collections.abc import Sequence
from contextlib import closing, suppress
from operator import attrgetter

from confluent_kafka.admin import AdminClient

from siameseduo.errors import InputError
from siameseduo.kafka.cluster.clients import (
    SIGNAL_ENDS,
    TIMEOUT,
    consumer,
    read_spans,
    stored_spans,
)
from siameseduo.kafka.cluster.topics import readings_topics
from siameseduo.messages.readings import ReadingDecoder
from siameseduo.messages.records import Record
from siameseduo.settings import Settings
from siameseduo.signals.fields import fields_of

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


def newest_records(
    settings: Settings, topics: Sequence[str], count: int, whole: bool = False
) -> list[Record]:
    """About `count` records, shared among the partitions that have any. It commits nothing.

    With `whole`, they go back only as far as every partition's share does.
    """
    with closing(consumer(settings, SIGNAL_ENDS)) as reader:
        spans = {at: span for t in topics for at, span in stored_spans(reader, t).items() if span}
        share = -(-count // max(len(spans), 1))
        records: list[Record] = []
        size = 0
        for fetched in read_spans(reader, {at: span[-share:] for at, span in spans.items()}):
            records += fetched
            size += sum(len(record.value or b"") for record in fetched)
            if size >= _SAMPLE_BYTES:
                break
    cut = {(*at, span[-share]) for at, span in spans.items() if whole and len(span) > share}
    starts = (r.timestamp for r in records if (r.topic, r.partition, r.offset) in cut)
    start = max(starts, default=-1)
    return sorted((r for r in records if r.timestamp >= start), key=attrgetter("timestamp"))


def fields_seen(admin: AdminClient, settings: Settings, model: str) -> set[str]:
    """In the model's newest readings."""
    topics = admin.list_topics(timeout=TIMEOUT).topics.keys() & readings_topics(admin, settings)
    readings, _ = ReadingDecoder(settings.input).decode(newest_records(settings, [*topics], 20_000))
    seen: set[str] = set()
    for reading in (each for each in readings if each.model == model):
        with suppress(InputError):
            seen |= fields_of(reading.features).keys()
    return seen
