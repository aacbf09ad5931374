"""The console's one way to change anything: a message on the labels topic."""

import threading
from functools import cached_property

import orjson
from confluent_kafka import KafkaError, KafkaException, Producer

from siameseduo.errors import BrokerError
from siameseduo.kafka.cluster.clients import cause_of, producer
from siameseduo.learning.method import State
from siameseduo.settings import Settings

_TIMEOUT_MS = 8000


class Writer:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    @cached_property
    def _producer(self) -> Producer:
        timeouts = {"message.timeout.ms": _TIMEOUT_MS, "request.timeout.ms": _TIMEOUT_MS}
        return producer(self._settings, timeouts)

    def send(self, message: State) -> None:
        """Returns once Kafka has acknowledged it. One key keeps a model's messages in order."""
        writer, topic = self._producer, self._settings.topics.labels
        reported, failures = threading.Event(), list[str]()

        def report(error: KafkaError | None, sent: object) -> None:
            if error:
                failures.append(error.str())
            reported.set()

        try:
            writer.produce(topic, orjson.dumps(message), message["model"], on_delivery=report)
            while not reported.is_set():
                writer.poll(0.02)
        except KafkaException as error:
            failures.append(cause_of(error))
            vars(self).pop("_producer", None)  # after a fatal error it would refuse for ever
        if failures:
            raise BrokerError(f"Kafka did not acknowledge the message: {failures[0]}")
