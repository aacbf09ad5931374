"""Send messages, and know that they arrived."""

from collections.abc import Iterable
from dataclasses import dataclass

from confluent_kafka import KafkaError, KafkaException, Message

from siameseduo.errors import BrokerError
from siameseduo.kafka.cluster.clients import TIMEOUT, cause_of, producer
from siameseduo.kafka.cluster.dead_letters import Headers
from siameseduo.settings import Settings


@dataclass(frozen=True)
class Outgoing:
    topic: str
    key: bytes | None
    value: bytes | None
    headers: Headers | None = None
    partition: int = -1  # by key
    timestamp: int = 0  # now


def send_all(settings: Settings, messages: Iterable[Outgoing]) -> None:
    """Returns once the broker has acknowledged every one."""
    failures: list[str] = []
    writer = producer(settings, {"message.timeout.ms": int(TIMEOUT * 1000)})

    def note(error: KafkaError | None, sent: Message) -> None:
        if error:
            failures.append(f"cannot write to {sent.topic()}: {error.str()}")

    for message in messages:
        try:
            while not failures:
                try:
                    writer.produce(**vars(message), on_delivery=note)
                    break
                except BufferError:
                    writer.poll(0.1)
        except KafkaException as error:
            failures.append(f"cannot write to {message.topic}: {cause_of(error)}")
    if writer.flush(2 * TIMEOUT) or failures:
        raise BrokerError(failures[0] if failures else "cannot write to Kafka: timed out")
