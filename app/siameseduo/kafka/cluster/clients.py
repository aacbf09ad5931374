"""confluent-kafka clients for a deployment, and reading with them outside any group."""

import logging
import operator
import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Any, TypeVar

from confluent_kafka import (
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
VALUE_BYTES = RECORD_BYTES - 10_000  # the rest is room for a key and headers
SIGNAL_ENDS = {"enable.partition.eof": True}
SEE_UNCOMMITTED = {"isolation.level": "read_uncommitted"}
_CONNECT_TIMEOUTS = (4.0, 11.0)  # the second is for a cluster that is slow, but has not refused
_NO_COORDINATOR_YET = (
    KafkaError.NOT_COORDINATOR,
    KafkaError.COORDINATOR_NOT_AVAILABLE,
    KafkaError.COORDINATOR_LOAD_IN_PROGRESS,
)

Place = tuple[str, int]  # a topic and one of its partitions
Client = TypeVar("Client")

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


class _Producer(Producer):
    """A producer whose fatal errors, such as a fencing, are always a KafkaException."""

    def flush(self, timeout: float = -1) -> int:
        try:
            return super().flush(timeout)
        except SystemError as error:  # confluent-kafka goes on logging with the error pending
            if isinstance(error.__cause__, KafkaException):
                raise error.__cause__ from None
            raise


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
        **settings.client_options.for_librdkafka(),
    }


def _client(kind: Callable[[dict[str, Any]], Client], options: dict[str, Any]) -> Client:
    try:
        return kind(options)
    except (KafkaException, TypeError, ValueError) as error:
        cause = cause_of(error) if isinstance(error, KafkaException) else error
        raise InputError(f"settings security and client_options.librdkafka: {cause}") from error


def producer(settings: Settings, extra: dict[str, Any] | None = None) -> Producer:
    usual = {
        "enable.idempotence": True,
        "partitioner": "murmur2_random",  # as Java's and Faust's
        "linger.ms": 1,
        "message.max.bytes": RECORD_BYTES,
        "request.timeout.ms": 10_000,
        "socket.timeout.ms": 10_000,
    }
    return _client(_Producer, _options(settings, usual | (extra or {})))


def fencing_producer(settings: Settings, job: str) -> Producer:
    """A transactional producer. Whoever had this job is fenced, and its open transaction ends."""
    options = {
        "transactional.id": f"{settings.name}.{job}",
        "transaction.timeout.ms": int(TIMEOUT * 1000),
        "delivery.report.only.error": True,
        "queue.buffering.max.messages": 0,  # no limit: a transaction is already in memory
    }
    writer = producer(settings, options)
    writer.init_transactions(TIMEOUT)
    return writer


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
    return _client(Consumer, _options(settings, usual | (extra or {})))


def connect(settings: Settings) -> AdminClient:
    """An admin client that has heard from the cluster, or a BrokerError within seconds."""
    if not re.fullmatch(r"\S+:\d+(\s*,\s*\S+:\d+)*", settings.broker) or "/" in settings.broker:
        raise InputError(f"the broker {settings.broker!r} is not HOST:PORT")
    if settings.security.protocol.endswith("SSL"):
        settings.security.ssl_context()
    errors: list[KafkaError] = []
    admin = _client(AdminClient, _options(settings, {"error_cb": errors.append}))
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
    with closing(consumer(settings, SIGNAL_ENDS)) as reader:
        existing, spans = partition_numbers(reader, topic), {}
        for number in existing if partitions is None else partitions:
            first, end = offset_range(reader, topic, number)
            spans[topic, number] = range(starts.get(number, first), end)
        for records in read_spans(reader, spans):
            yield from records


def read_spans(reader: Consumer, spans: Mapping[Place, range]) -> Iterator[list[Record]]:
    """The records at these offsets, a fetch at a time. `reader` must have `SIGNAL_ENDS`."""
    ends = {place: span.stop for place, span in spans.items() if span}
    reader.assign([TopicPartition(*place, spans[place].start) for place in ends])
    heard = time.monotonic()
    while ends:
        messages, records = polled(reader, 0.2), []
        for message in messages:
            place, error = place_of(message), message.error()
            if error and error.code() != KafkaError._PARTITION_EOF:
                raise BrokerError(f"cannot read {place[0] or 'from Kafka'}: {error.str()}")
            if place not in ends:
                continue
            if not error and (message.offset() or 0) < ends[place]:
                records.append(as_record(message))
            if is_last(message, ends[place]):
                del ends[place]
                reader.incremental_unassign([TopicPartition(*place)])
        if messages:
            yield records
            heard = time.monotonic()
        elif time.monotonic() - heard > TIMEOUT:
            raise BrokerError(f"cannot read {min(ends)[0]}: Kafka has stopped answering")


def place_of(message: Message) -> Place:
    return message.topic() or "", message.partition() or 0


def is_last(message: Message, end: int) -> bool:
    """Whether nothing is left before `end`.

    A busy partition never signals its end, and the offset before `end` may hold no record.
    """
    if error := message.error():
        return error.code() == KafkaError._PARTITION_EOF
    return (message.offset() or 0) >= end - 1


def stored_spans(reader: Consumer, topic: str) -> dict[Place, range]:
    """The offsets that each partition has now."""
    numbers = partition_numbers(reader, topic)
    return {(topic, number): range(*offset_range(reader, topic, number)) for number in numbers}


def unread_spans(group: Consumer, topic: str, timeout: float = TIMEOUT) -> dict[Place, range]:
    """The offsets past those that the consumer's group has committed."""
    spans = stored_spans(group, topic)
    done = committed(group, spans, timeout)
    return {p: range(max(span.start, done[p].offset), span.stop) for p, span in spans.items()}


def spans_at_first_start(group: Consumer, places: Iterable[Place]) -> dict[Place, range]:
    """What these partitions hold, or nothing if the group has ever committed in one of them."""
    known = committed(group, places)
    if any(each.offset >= 0 for each in known.values()):
        return {}
    return {place: range(*offset_range(group, *place)) for place in known}


def committed(
    group: Consumer, places: Iterable[Place], timeout: float = TIMEOUT
) -> dict[Place, TopicPartition]:
    """What the consumer's group has committed. An offset below 0 says that it has nothing.

    A new cluster makes a group's coordinator when first asked, and one may move at any time.
    """
    wanted, deadline = [TopicPartition(*place) for place in places], time.monotonic() + timeout
    while True:
        try:
            found = group.committed(wanted, timeout) if wanted else []
            for error in filter(None, (each.error for each in found)):
                raise KafkaException(error)
            return {(each.topic, each.partition): each for each in found}
        except KafkaException as error:
            if error.args[0].code() not in _NO_COORDINATOR_YET or time.monotonic() > deadline:
                raise
        time.sleep(0.1)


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


def await_transactions(settings: Settings, topic: str, partition: int) -> None:
    """Wait for the transactions that are open now, since one hides all commits after its start."""
    with closing(consumer(settings, SEE_UNCOMMITTED)) as reader:
        end = offset_range(reader, topic, partition)[1]
    deadline = time.monotonic() + 2 * TIMEOUT
    with closing(consumer(settings)) as reader:
        while offset_range(reader, topic, partition)[1] < end:
            if time.monotonic() > deadline:
                raise BrokerError(f"cannot read {topic}: a transaction stays open")
            time.sleep(0.02)


def partition_numbers(client: Consumer | Producer | AdminClient, topic: str) -> list[int]:
    with as_broker_error(f"look up {topic}"):
        metadata = client.list_topics(topic, timeout=TIMEOUT).topics[topic]
    if metadata.error:
        raise BrokerError(f"cannot use the topic {topic}: {metadata.error.str()}")
    return sorted(metadata.partitions)
