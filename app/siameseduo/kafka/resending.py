"""Dead letters as a queue: those that wait, and sending them again.

A consumer group's offsets mark how far the queue has been dealt with.
"""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass

from confluent_kafka import Consumer, KafkaException, TopicPartition

from siameseduo.errors import BrokerError, InputError
from siameseduo.kafka.clients import TIMEOUT, cause_of, consumer, partition_numbers, read_topic
from siameseduo.kafka.dead_letters import PREFIX
from siameseduo.kafka.sending import Outgoing, send_all
from siameseduo.messages.labels import Label, RangeLabel, decode_label
from siameseduo.messages.readings import ReadingDecoder
from siameseduo.messages.records import Record
from siameseduo.model.classes import Classes
from siameseduo.model.features import FeatureReader
from siameseduo.model.schema import Schema
from siameseduo.settings import Settings


@dataclass(frozen=True)
class Letter:
    stored: Record  # on the dead letters' topic
    original: Record
    cause: str
    is_cut: bool


@contextmanager
def _group(settings: Settings) -> Iterator[Consumer]:
    with closing(consumer(settings, {"group.id": f"{settings.name}.dead-letters"})) as reader:
        try:
            yield reader
        except KafkaException as error:
            cause = cause_of(error)
            raise BrokerError(
                f"cannot use the group {settings.name}.dead-letters: {cause}"
            ) from error


def waiting_letters(settings: Settings) -> Iterator[Letter]:
    """Those not yet sent again. Records that are not dead letters are passed over."""
    topic = settings.topics.dead_letters
    with _group(settings) as reader:
        partitions = [TopicPartition(topic, number) for number in partition_numbers(reader, topic)]
        done = {place.partition: place.offset for place in reader.committed(partitions, TIMEOUT)}
    for record in read_topic(settings, topic):
        if record.offset >= done[record.partition] and (letter := _opened(record)):
            yield letter


def _opened(record: Record) -> Letter | None:
    facts = {
        name.removeprefix(PREFIX): (value or b"").decode(errors="replace")
        for name, value in record.headers
        if name.startswith(PREFIX)
    }
    headers = [header for header in record.headers if not header[0].startswith(PREFIX)]
    try:
        place = facts["topic"], int(facts["partition"]), int(facts["offset"])
        original = Record(*place, int(facts["timestamp"]), record.key, record.value, headers)
        return Letter(record, original, facts["exception.message"], "truncated" in facts)
    except (KeyError, ValueError):
        return None


class Checker:
    """Tells whether a worker with these settings would still refuse a letter."""

    def __init__(self, settings: Settings, schemas: Mapping[str, Schema]) -> None:
        self._settings, self._schemas = settings, schemas
        self._decoder = ReadingDecoder(settings.input)
        self._readers: dict[str, FeatureReader] = {}

    def cause(self, letter: Letter) -> str | None:
        if letter.is_cut:
            return "it was too large to keep whole"
        try:
            if letter.original.topic == self._settings.topics.labels:
                self._check_label(letter.original)
            else:
                self._check_readings(letter.original)
        except InputError as error:
            return str(error)
        return None

    def _check_label(self, record: Record) -> None:
        label = decode_label(record)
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
                self._readers[reading.model] = FeatureReader(
                    self._settings.for_model(reading.model)
                )
                self._readers[reading.model].schema = self._schemas.get(reading.model)
            for _, cause in self._readers[reading.model].read([reading]).refused:
                raise InputError(cause)


def resend(settings: Settings, chosen: set[tuple[int, int]]) -> None:
    """Send the letters at these (partition, offset)s back to where they came from.

    1. Send them, and copy each letter that was passed over to the back of the queue.
    2. Once all of that is acknowledged, commit. A crash before it repeats, and loses nothing.
    """
    last = dict(sorted(chosen))
    if not last:
        return

    def messages() -> Iterator[Outgoing]:
        for letter in waiting_letters(settings):
            stored = letter.stored
            if stored.offset <= last.get(stored.partition, -1):
                sent = letter.original if (stored.partition, stored.offset) in chosen else stored
                place = sent.partition, max(sent.timestamp, 0)
                yield Outgoing(sent.topic, sent.key, sent.value, list(sent.headers), *place)

    send_all(settings, messages())
    topic = settings.topics.dead_letters
    with _group(settings) as reader:
        offsets = [TopicPartition(topic, number, offset + 1) for number, offset in last.items()]
        reader.commit(offsets=offsets, asynchronous=False)
