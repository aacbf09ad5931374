"""confluent-kafka clients for a deployment."""

import logging
import operator
import re
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Any

from confluent_kafka import (
    OFFSET_BEGINNING,
    Consumer,
    KafkaError,
    KafkaException,
    Message,
    Producer,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient

from siameseduo.errors import BrokerError, InputError
from siameseduo.messages.records import Record
from siameseduo.settings import Settings

TIMEOUT = 30.0
# What a producer accepts: just under a broker's default limit.
RECORD_BYTES = 1_000_000
_CONNECT_TIMEOUTS = (4.0, 11.0)  # the second is for a cluster that is slow, but has not refused

log = logging.getLogger("siameseduo.librdkafka")
log.addHandler(logging.NullHandler())


def cause_of(error: KafkaException) -> str:
    return str(error.args[0].str())


@contextmanager
def as_broker_error(doing: str) -> Iterator[None]:
    try:
        yield
    except KafkaException as error:
        raise BrokerError(f"cannot {doing}: {cause_of(error)}") from error


def _options(settings: Settings, extra: dict[str, Any]) -> dict[str, Any]:
    return {
        "bootstrap.servers": settings.broker,
        "client.id": settings.name,
        "logger": log,
        "log_level": 4,
        "socket.nagle.disable": True,
        "socket.keepalive.enable": True,
        "reconnect.backoff.max.ms": 1000,
        "retry.backoff.ms": 20,
        "enable.metrics.push": False,
        **settings.security.for_librdkafka(),
        **extra,
    }


def producer(settings: Settings, extra: dict[str, Any] | None = None) -> Producer:
    usual = {
        "enable.idempotence": True,
        "partitioner": "murmur2_random",  # as Java's and Faust's
        "linger.ms": 1,
        "message.max.bytes": RECORD_BYTES,
        "request.timeout.ms": 10_000,
        "socket.timeout.ms": 10_000,
    }
    return Producer(_options(settings, usual | (extra or {})))


def consumer(settings: Settings, extra: dict[str, Any] | None = None) -> Consumer:
    """For `assign`: it joins no group and commits nothing."""
    usual = {
        "group.id": settings.name,
        "enable.auto.commit": False,
        "auto.offset.reset": "earliest",
        "isolation.level": "read_committed",
        "fetch.wait.max.ms": 10,  # the embedded broker always waits this long
        "fetch.error.backoff.ms": 50,
        "fetch.queue.backoff.ms": 10,
        "queued.max.messages.kbytes": 8192,
        "socket.timeout.ms": 10_000,
    }
    return Consumer(_options(settings, usual | (extra or {})))


def connect(settings: Settings) -> AdminClient:
    """An admin client that has heard from the cluster, or a BrokerError within seconds."""
    if not re.fullmatch(r"\S+:\d+(\s*,\s*\S+:\d+)*", settings.broker) or "/" in settings.broker:
        raise InputError(f"the broker {settings.broker!r} is not HOST:PORT")
    if settings.security.protocol.endswith("SSL"):
        settings.security.ssl_context()
    errors: list[KafkaError] = []
    admin = AdminClient(_options(settings, {"error_cb": errors.append}))
    for timeout in _CONNECT_TIMEOUTS:
        try:
            admin.list_topics(timeout=timeout)
        except KafkaException as error:
            admin.poll(0)
            telling = (e.str() for e in errors if e.code() != KafkaError._ALL_BROKERS_DOWN)
            cause = next(telling, cause_of(error))
            if errors:
                break
        else:
            return admin
    raise BrokerError(f"cannot reach Kafka at {settings.broker}: {cause}")


def is_embedded(admin: AdminClient) -> bool:
    """librdkafka's mock cluster makes its own topics, and has no admin calls."""
    return str(admin.list_topics(timeout=TIMEOUT).cluster_id).startswith("mockCluster")


def as_record(message: Message) -> Record:
    raw: Any = message
    place = raw.topic(), raw.partition(), raw.offset(), raw.timestamp()[1]
    try:
        # At a name that is not UTF-8, the client returns with an error set. `call` notices that.
        headers = operator.call(raw.headers) or ()
    except (UnicodeDecodeError, SystemError):
        headers = ()
    return Record(*place, raw.key(), raw.value(), headers)


def polled(reader: Consumer, timeout: float) -> list[Message]:
    """Wait for one message, then take those that came with it."""
    first = reader.poll(timeout)
    return [] if first is None else [first, *reader.consume(2000, 0)]


def read_topic(
    settings: Settings,
    topic: str,
    partitions: Iterable[int] | None = None,
    starts: Mapping[int, int] = {},
) -> Iterator[Record]:
    """Every committed record, from the start, or an offset in `starts`, to the present end."""
    with closing(consumer(settings, {"enable.partition.eof": True})) as reader:
        unfinished = start_reading(reader, topic, partitions, starts)
        heard = time.monotonic()
        while unfinished:
            for message in polled(reader, 0.2):
                error = message.error()
                if error and error.code() != KafkaError._PARTITION_EOF:
                    raise BrokerError(f"cannot read {topic}: {error.str()}")
                if is_before_end(message, unfinished):
                    yield as_record(message)
                heard = time.monotonic()
            if time.monotonic() - heard > TIMEOUT:
                raise BrokerError(f"cannot read {topic}: Kafka has stopped answering")


def start_reading(
    reader: Consumer,
    topic: str,
    partitions: Iterable[int] | None = None,
    starts: Mapping[int, int] = {},
) -> dict[int, int]:
    """Assign from the start, and give each partition's present end."""
    existing = partition_numbers(reader, topic)
    numbers = existing if partitions is None else list(partitions)
    ends = {number: offset_range(reader, topic, number)[1] for number in numbers}
    reader.assign([TopicPartition(topic, n, starts.get(n, OFFSET_BEGINNING)) for n in numbers])
    return ends


def is_before_end(message: Message, unfinished: dict[int, int]) -> bool:
    """Takes a partition out of `unfinished` at its end. A busy one never signals end-of-file."""
    number, offset = message.partition() or 0, message.offset() or 0
    if not message.error() and offset < unfinished.get(number, -1):
        return True
    unfinished.pop(number, None)
    return False


def offset_range(reader: Consumer, topic: str, partition: int) -> tuple[int, int]:
    """The first offset, and the one after the last that is committed."""
    deadline = time.monotonic() + TIMEOUT
    while True:
        try:
            if found := reader.get_watermark_offsets(TopicPartition(topic, partition), TIMEOUT):
                return found
            cause = "timed out"
        except KafkaException as error:  # a partition that is new, or has moved, has no leader yet
            cause = cause_of(error)
        if time.monotonic() > deadline:
            raise BrokerError(f"cannot find the end of {topic}: {cause}")
        time.sleep(0.1)


def partition_numbers(client: Consumer | Producer | AdminClient, topic: str) -> list[int]:
    try:
        metadata = client.list_topics(topic, timeout=TIMEOUT).topics[topic]
    except KafkaException as error:
        raise BrokerError(f"cannot look up {topic}: {cause_of(error)}") from error
    if metadata.error:
        raise BrokerError(f"cannot use the topic {topic}: {metadata.error.str()}")
    return sorted(metadata.partitions)
