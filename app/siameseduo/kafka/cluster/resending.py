"""Treats the dead letters as a queue: lists those that wait, and has them tried again.

A consumer group's offsets mark how far the queue has been dealt with. Kafka forgets them after a
week, so callers also give `done`, the same marks by partition as the state has them.
"""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager

from confluent_kafka import Consumer, TopicPartition

from siameseduo.checks.classifier.reader import FeatureReader
from siameseduo.errors import InputError
from siameseduo.kafka.cluster.clients import (
    SIGNAL_ENDS,
    TIMEOUT,
    Place,
    as_broker_error,
    consumer,
    partition_numbers,
    read_spans,
    unread_spans,
)
from siameseduo.kafka.cluster.dead_letters import Letter, open_letter
from siameseduo.kafka.cluster.repartition import Placement
from siameseduo.kafka.cluster.sending import Outgoing, send_all
from siameseduo.messages.labels import Label, RangeLabel, change_in, decode_label
from siameseduo.messages.readings import ReadingDecoder
from siameseduo.messages.records import Record
from siameseduo.model.labels.classes import Classes
from siameseduo.settings import Settings
from siameseduo.signals.schema import ABSENT, Schema


@contextmanager
def _group(settings: Settings) -> Iterator[Consumer]:
    name = f"{settings.name}.dead-letters"
    with (
        closing(consumer(settings, {"group.id": name})) as group,
        as_broker_error(f"use the group {name}"),
    ):
        yield group


def waiting_spans(
    settings: Settings, timeout: float = TIMEOUT, done: Mapping[int, int] | None = None
) -> dict[Place, range]:
    """Give the offsets of the letters that have not been sent again."""
    with _group(settings) as group:
        spans = unread_spans(group, settings.topics.dead_letters, timeout)
    return {p: range(max(s.start, (done or {}).get(p[1], 0)), s.stop) for p, s in spans.items()}


def read_letters(settings: Settings, spans: Mapping[Place, range]) -> Iterator[Letter]:
    """Read the letters at these offsets, passing over any record that is no dead letter."""
    if not any(spans.values()):
        return
    with closing(consumer(settings, SIGNAL_ENDS)) as reader:
        for records in read_spans(reader, spans):
            yield from filter(None, map(open_letter, records))


def waiting_letters(settings: Settings, done: Mapping[int, int]) -> Iterator[Letter]:
    return read_letters(settings, waiting_spans(settings, done=done))


class Checker:
    """Tells whether a worker with these settings would still refuse a letter."""

    def __init__(self, settings: Settings, schemas: Mapping[str, Schema]) -> None:
        self._settings, self._schemas = settings, schemas
        self._decoder = ReadingDecoder(settings.input)
        self._readers: dict[str, FeatureReader] = {}

    def cause(self, letter: Letter) -> str | None:
        if letter.is_cut:
            return "it was too large to keep whole"
        if letter.original.value is None:  # sent again, it would delete its key's later value
            return "it is a tombstone"
        try:
            if letter.original.topic == self._settings.topics.labels:
                self._check_label(letter.original)
            else:
                self._check_readings(letter.original)
        except InputError as error:
            return str(error)
        return None

    def _check_label(self, record: Record) -> None:
        label = change_in(decode_label(record))
        settings = self._settings.for_model(label.model)
        if isinstance(label, Label) and label.features is not None:
            schema = self._schemas.get(label.model) or Schema.infer(label.features, settings)
            schema.vector(label.features)
        if isinstance(label, Label | RangeLabel) and label.label is not None:
            Classes(settings.classes).admit(label.label)

    def _check_readings(self, record: Record) -> None:
        readings, refusals = self._decoder.decode([record])
        for _, cause in refusals:
            raise InputError(cause)
        for reading in readings:
            if reading.model not in self._readers:
                own = self._settings.for_model(reading.model), self._schemas.get(reading.model)
                self._readers[reading.model] = FeatureReader(*own)
            is_checked = self._settings.for_model(reading.model).checks_signals(reading.source)
            for _, cause in self._readers[reading.model].signals([reading]).refused:
                if not (is_checked and cause.startswith(ABSENT)):  # the checks take any signal
                    raise InputError(cause)


def resend(
    settings: Settings, chosen: set[tuple[int, int]], done: Mapping[int, int]
) -> dict[int, int]:
    """Give the workers the letters at these (partition, offset)s once more, and give the new marks.

    Readings go to the repartition topic, which only workers read, so that the other consumers of
    their own topic do not see them twice. Labels go back to the labels topic.

    1. Send them, and copy each letter that was passed over to the back of the queue.
    2. Once all of that is acknowledged, commit. A crash before it repeats, and loses nothing.
    """
    last, spans = dict(sorted(chosen)), waiting_spans(settings, done=done)
    placement = Placement(settings)
    with closing(consumer(settings)) as reader:
        partitions = len(partition_numbers(reader, settings.topics.repartition))

    def messages() -> Iterator[Outgoing]:
        for letter in read_letters(settings, spans):
            stored, original = letter.stored, letter.original
            if (stored.partition, stored.offset) not in chosen:
                if stored.offset <= last.get(stored.partition, -1):
                    yield _as_it_was(stored)
            elif original.topic == settings.topics.labels:
                yield _as_it_was(original)
            else:
                readings, _ = placement.decoder.decode([original])
                yield from placement.copies(original, readings, partitions)

    send_all(settings, messages())
    topic = settings.topics.dead_letters
    with _group(settings) as group:
        offsets = [TopicPartition(topic, number, offset + 1) for number, offset in last.items()]
        group.commit(offsets=offsets, asynchronous=False)
    return {number: last.get(number, span.start - 1) + 1 for (_, number), span in spans.items()}


def _as_it_was(record: Record) -> Outgoing:
    place = record.partition, max(record.timestamp, 0)
    return Outgoing(record.topic, record.key, record.value, list(record.headers), *place)
