"""All that a worker sends outside a transaction."""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import orjson
from confluent_kafka import KafkaError, KafkaException, Message

from siameseduo.errors import BrokerError
from siameseduo.kafka.cluster.clients import as_broker_error, producer
from siameseduo.kafka.cluster.dead_letters import Headers, dead_letter
from siameseduo.kafka.cluster.repartition import original_of
from siameseduo.kafka.state import journal
from siameseduo.kafka.state.chunks import chunks
from siameseduo.messages.outputs import Query
from siameseduo.messages.records import Record
from siameseduo.settings import Settings
from siameseduo.worker.health.metrics import Metrics

log = logging.getLogger(__name__)

TOO_LARGE = "with its key, the message is too large to pass on"
MOST_WAITING_BYTES = 64 << 20
_RECORD_OVERHEAD = 200  # roughly what the client keeps beside each record


class Outbox:
    """Retries for ever, in order. What the broker refuses outright ends the worker, uncommitted.

    Sending never waits, since it is done on the event loop. Await `room` before taking more input.
    """

    def __init__(self, settings: Settings, homes: int, metrics: Metrics) -> None:
        self.topics, self._homes, self._metrics = settings.topics, homes, metrics
        self._refusal: str | None = None
        self._sent_bytes = self._acknowledged_bytes = 0
        options = {
            "message.timeout.ms": 0,
            "enable.gapless.guarantee": True,
            "delivery.report.only.error": True,
            "on_delivery": self._refused,
            "queue.buffering.max.messages": 0,  # no limits: `room` sets one
            "queue.buffering.max.kbytes": 2**31 - 1,
        }
        self._producer = producer(settings, options)

    def send(self, topic: str, value: bytes | None, key: bytes | None, **rest: Any) -> bool:
        """False if the record is too large."""
        try:
            self._producer.produce(topic, value, key, **rest)
        except KafkaException as error:
            if error.args[0].code() == KafkaError.MSG_SIZE_TOO_LARGE:
                return False
            raise BrokerError(f"cannot write to {topic}: {error.args[0].str()}") from error
        parts = value, key, *(text for _, text in rest.get("headers", ()))
        self._sent_bytes += _RECORD_OVERHEAD + sum(len(part) for part in parts if part)
        return True

    def predictions(self, values: Sequence[bytes], records: Sequence[Record]) -> None:
        produce, topic = self._producer.produce, self.topics.predictions
        keys = [record.key for record in records]
        for value, key, record in zip(values, keys, records, strict=True):
            try:
                produce(topic, value, key)
            except KafkaException:
                if not self.send(topic, value, key):
                    self.dead_letter(record, TOO_LARGE, "score")
        self._sent_bytes += _RECORD_OVERHEAD * len(keys)
        self._sent_bytes += sum(map(len, chain(values, filter(None, keys))))

    def journal(self, model: str, value: bytes | None, headers: Headers) -> bool:
        place = {"partition": journal.home(model, self._homes), "headers": headers}
        return self.send(self.topics.journal, value, model.encode(), **place)

    def state(self, part: str, data: bytes | None) -> None:
        """A small part that belongs to no model, such as a heartbeat."""
        for chunk in chunks(None, part, data, earlier=1):
            self.send(self.topics.state, **vars(chunk), partition=0)

    def query(self, query: Query) -> None:
        """One too large for a record loses its trend and its nearest examples."""
        for shown in (query, replace(query, trend=None, nearest=())):
            if self.send(self.topics.queries, orjson.dumps(shown.message()), query.id.encode()):
                return
        log.warning("query %r of model %r does not fit a Kafka record", query.id, query.model)

    def dead_letter(self, record: Record, cause: str, stage: str) -> None:
        if record.topic == self.topics.repartition:
            record = original_of(record)
        letter = dead_letter(record, cause, stage)
        self.send(self.topics.dead_letters, letter.value, letter.key, headers=letter.headers)
        self._metrics.dead_letters.labels(stage).inc()

    async def room(self) -> None:
        """Wait while too much may be unacknowledged."""
        while self._sent_bytes - self._acknowledged_bytes > MOST_WAITING_BYTES:
            await self.acknowledged(1)

    async def acknowledged(self, timeout: float) -> bool:
        """Whether the broker has acknowledged all that was sent."""
        sent = self._sent_bytes
        with as_broker_error("write to Kafka"):
            waiting = await asyncio.to_thread(self._producer.flush, timeout)
        self.check()
        if not waiting:
            self._acknowledged_bytes = max(self._acknowledged_bytes, sent)
        return not waiting

    def check(self) -> None:
        with as_broker_error("write to Kafka"):
            self._producer.poll(0)
        if self._refusal:
            raise BrokerError(self._refusal)

    def _refused(self, error: KafkaError | None, message: Message) -> None:
        if error:
            self._refusal = self._refusal or f"cannot write to {message.topic()}: {error.str()}"
