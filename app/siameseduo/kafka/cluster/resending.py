"""Treats the dead letters as a queue: lists those that wait, and has them tried again.

The state topic has how far the queue has been dealt with. So do a consumer group's offsets, which
Kafka's own tools show, but which it forgets after a week.
"""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager

from confluent_kafka import Consumer, TopicPartition
from msgspec import Struct

from siameseduo.checks.classifier.reader import FeatureReader
from siameseduo.errors import InputError
from siameseduo.kafka.cluster.clients import (
    SIGNAL_ENDS,
    TIMEOUT,
    Place,
    as_broker_error,
    connect,
    consumer,
    is_embedded,
    partition_numbers,
    read_spans,
    unread_spans,
)
from siameseduo.kafka.cluster.dead_letters import Letter, open_letter
from siameseduo.kafka.cluster.repartition import Placement
from siameseduo.kafka.cluster.sending import Outgoing, send_all
from siameseduo.kafka.cluster.topics import topic_ids
from siameseduo.kafka.state.chunks import Parts, read_state, store_own
from siameseduo.messages.labels import Label, RangeLabel, change_in, decode_label
from siameseduo.messages.readings import ReadingDecoder
from siameseduo.messages.records import Record
from siameseduo.model.labels.classes import Classes
from siameseduo.settings import Settings
from siameseduo.signals.schema import ABSENT, Schema
from siameseduo.storage.parts import Part


class _Resent(Struct):
    topic_id: str  # since a topic that is made again starts its offsets again
    ends: list[tuple[int, int]]  # a partition, and the offset after the last that was dealt with


RESENT = Part("resent", _Resent)


@contextmanager
def _group(settings: Settings) -> Iterator[Consumer]:
    name = f"{settings.name}.dead-letters"
    with (
        closing(consumer(settings, {"group.id": name})) as group,
        as_broker_error(f"use the group {name}"),
    ):
        yield group


def waiting_spans(
    settings: Settings, timeout: float = TIMEOUT, own: Parts | None = None
) -> dict[Place, range]:
    """Give the offsets of the letters that have not been sent again.

    `own` are the state's parts that belong to no model, from a caller that follows them.
    """
    with _group(settings) as group:
        spans = unread_spans(group, settings.topics.dead_letters, timeout)
    if own is None and any(spans.values()):
        own = read_state(settings, [0], lambda part: part == RESENT).own
    resent = RESENT.one_in(own or {})
    ends = dict(resent.ends) if resent and resent.topic_id == _topic_id(settings) else {}
    return {p: range(max(s.start, ends.get(p[1], 0)), s.stop) for p, s in spans.items()}


def _topic_id(settings: Settings) -> str:
    admin, topic = connect(settings), settings.topics.dead_letters
    return "" if is_embedded(admin) else topic_ids(admin, [topic]).get(topic, "")


def read_letters(settings: Settings, spans: Mapping[Place, range]) -> Iterator[Letter]:
    """Read the letters at these offsets, passing over any record that is no dead letter."""
    if not any(spans.values()):
        return
    with closing(consumer(settings, SIGNAL_ENDS)) as reader:
        for records in read_spans(reader, spans):
            yield from filter(None, map(open_letter, records))


def waiting_letters(settings: Settings) -> Iterator[Letter]:
    return read_letters(settings, waiting_spans(settings))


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


def resend(settings: Settings, chosen: set[tuple[int, int]]) -> None:
    """Give the workers the letters at these (partition, offset)s once more.

    Readings go to the repartition topic, which only workers read, so that the other consumers of
    their own topic do not see them twice. Labels go back to the labels topic.

    1. Send them, and copy each letter that was passed over to the back of the queue.
    2. Once all of that is acknowledged, mark it. A crash before it repeats, and loses nothing.
    """
    last = dict(sorted(chosen))
    if not last:
        return

    placement, spans = Placement(settings), waiting_spans(settings)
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
    ends = [(number, last.get(number, span.start - 1) + 1) for (_, number), span in spans.items()]
    store_own(settings, RESENT, _Resent(_topic_id(settings), ends))
    topic = settings.topics.dead_letters
    with _group(settings) as group:
        offsets = [TopicPartition(topic, number, offset + 1) for number, offset in last.items()]
        group.commit(offsets=offsets, asynchronous=False)


def _as_it_was(record: Record) -> Outgoing:
    place = record.partition, max(record.timestamp, 0)
    return Outgoing(record.topic, record.key, record.value, list(record.headers), *place)
