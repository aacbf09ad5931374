"""All that a worker sends outside a transaction."""

import asyncio
import logging
import time
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import orjson
from confluent_kafka import KafkaError, KafkaException, Message

from siameseduo.errors import BrokerError
from siameseduo.kafka import journal
from siameseduo.kafka.clients import as_broker_error, producer
from siameseduo.kafka.dead_letters import Headers, dead_letter
from siameseduo.messages.outputs import Query
from siameseduo.messages.records import Record
from siameseduo.settings import Settings
from siameseduo.worker.metrics import Metrics

log = logging.getLogger(__name__)

TOO_LARGE = "with its key, the message is too large to pass on"


class Outbox:
    """Retries for ever, in order. What the broker refuses outright ends the worker, uncommitted."""

    def __init__(self, settings: Settings, homes: int, metrics: Metrics) -> None:
        self.topics, self._homes, self._metrics = settings.topics, homes, metrics
        self._refusal: str | None = None
        options = {
            "message.timeout.ms": 0,
            "enable.gapless.guarantee": True,
            "delivery.report.only.error": True,
            "on_delivery": self._refused,
            "queue.buffering.max.kbytes": 65_536,
        }
        self._producer = producer(settings, options)

    def send(self, topic: str, value: bytes | None, key: bytes | None, **rest: Any) -> bool:
        """False if the record is too large."""
        while True:
            try:
                self._producer.produce(topic, value, key, **rest)
            except BufferError:
                time.sleep(0.01)
                self.check()
            except KafkaException as error:
                if error.args[0].code() == KafkaError.MSG_SIZE_TOO_LARGE:
                    return False
                raise BrokerError(f"cannot write to {topic}: {error.args[0].str()}") from error
            else:
                return True

    def predictions(self, values: Iterable[bytes], records: Iterable[Record]) -> None:
        produce, topic = self._producer.produce, self.topics.predictions
        for value, record in zip(values, records, strict=True):
            try:
                produce(topic, value, record.key)
            except (BufferError, KafkaException):
                if not self.send(topic, value, record.key):
                    self.dead_letter(record, TOO_LARGE, "score")

    def journal(self, model: str, value: bytes | None, headers: Headers) -> bool:
        place = {"partition": journal.home(model, self._homes), "headers": headers}
        return self.send(self.topics.journal, value, model.encode(), **place)

    def query(self, query: Query) -> None:
        """One too large for a record loses its trend and its nearest examples."""
        for shown in (query, replace(query, trend=None, nearest=())):
            if self.send(self.topics.queries, orjson.dumps(shown.message()), query.id.encode()):
                return
        log.warning("query %r of model %r does not fit a Kafka record", query.id, query.model)

    def dead_letter(self, record: Record, cause: str, stage: str) -> None:
        letter = dead_letter(record, cause, stage)
        self.send(self.topics.dead_letters, letter.value, letter.key, headers=letter.headers)
        self._metrics.dead_letters.labels(stage).inc()

    async def acknowledged(self, timeout: float) -> bool:
        """Whether the broker has acknowledged all that was sent."""
        with as_broker_error("write to Kafka"):
            waiting = await asyncio.to_thread(self._producer.flush, timeout)
        self.check()
        return not waiting

    def check(self) -> None:
        with as_broker_error("write to Kafka"):
            self._producer.poll(0)
        if self._refusal:
            raise BrokerError(self._refusal)

    def _refused(self, error: KafkaError | None, message: Message) -> None:
        if error:
            self._refusal = self._refusal or f"cannot write to {message.topic()}: {error.str()}"
