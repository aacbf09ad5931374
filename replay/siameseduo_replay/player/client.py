"""The player's connection to one model of a deployment."""

import secrets
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from typing import Any

import orjson
from confluent_kafka import KafkaError, KafkaException, Message, TopicPartition

from siameseduo.errors import BrokerError, InputError
from siameseduo.kafka.cluster import clients
from siameseduo.kafka.cluster.dead_letters import PREFIX
from siameseduo.kafka.cluster.topics import create_topics
from siameseduo.kafka.state.follower import StateFollower
from siameseduo.messages.outputs import Event
from siameseduo.model.parts import LEDGER, WEIGHTS
from siameseduo.model.totals import Totals
from siameseduo.settings import Settings

Json = dict[str, Any]
_POLL = 0.004


@dataclass
class Published:
    """What the workers have published: this replay's predictions, and all else of the model."""

    predictions: list[Json] = field(default_factory=list)
    queries: list[Json] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)


class ModelClient(ExitStack):
    """Sends readings and labels, and reads what the workers publish from now on."""

    def __init__(
        self,
        settings: Settings,
        model: str,
        timeout: float,
        check: Callable[[], None] = lambda: None,
    ) -> None:
        """`check` is called often, and may raise to end the replay."""
        super().__init__()
        self._check = check
        self.settings, self.model, self._timeout = settings, model, timeout
        # Starts each id, so that this replay's messages are told from all others.
        self.tag = f"replay-{secrets.token_hex(4)}-"
        self.events_read = 0  # of every model
        self._failure: KafkaError | None = None
        self._ledger: tuple[bytes | None, Totals] = None, Totals()

    def open(self) -> None:
        settings, topics = self.settings, self.settings.topics
        admin = clients.connect(settings)
        if settings.create_topics:
            create_topics(admin, settings)
        self.embedded = clients.is_embedded(admin)
        self._producer = clients.producer(settings)
        self.callback(self._producer.flush, 5)
        self._consumer = self.enter_context(closing(clients.consumer(settings)))
        places = [
            TopicPartition(topic, number)
            for topic in (topics.predictions, topics.queries, topics.events, topics.dead_letters)
            for number in clients.partition_numbers(admin, topic)
        ]
        for place in places:
            place.offset = clients.offset_range(self._consumer, place.topic, place.partition)[1]
        self._consumer.assign(places)
        self._events_from = {p.partition: p.offset for p in places if p.topic == topics.events}
        self._follower = StateFollower(settings, lambda part: part in (LEDGER, WEIGHTS))
        self._follower.start()
        self.callback(self._follower.close)
        if not self._follower.wait_for(lambda: self._follower.caught_up, 4 * clients.TIMEOUT):
            raise BrokerError(f"cannot read {topics.state} to its end")

    def totals(self) -> Totals:
        """The model's counts, as last committed."""
        if self._follower.failure:
            raise self._follower.failure
        if (packed := self._follower.packed(self.model, LEDGER)) is not self._ledger[0]:
            self._ledger = packed, self._follower.totals(self.model)
        return self._ledger[1]

    def method(self) -> str | None:
        """None until the model exists."""
        weights = self._follower.part(self.model, WEIGHTS)
        return weights.identity["method"] if weights else None

    def events_published(self) -> int:
        """How many messages have come on the events topic since this client opened."""
        topic = self.settings.topics.events
        return sum(1 for _ in clients.read_topic(self.settings, topic, starts=self._events_from))

    def send_reading(self, source: str, row: int, message: Json) -> None:
        self._send(self.settings.topics.readings, source, row, message)

    def send_label(self, name: object, message: Json) -> None:
        """An `id` in the message replaces the one that is made of `name`."""
        signed = {"labelled_by": "replay"} | message
        self._send(self.settings.topics.labels, self.model, name, signed)

    def wait(self, missing: Callable[[], int], what: str, poll: Callable[[], None]) -> None:
        """Until nothing is missing. The timeout starts again whenever something comes."""
        poll()
        last, since = 0, 0.0
        while (count := missing()) > 0:
            if count != last:
                last, since = count, time.monotonic()
            elif time.monotonic() - since > self._timeout:
                raise BrokerError(
                    f"{count} {what} have waited {self._timeout:g} s: is a worker running, with"
                    " the same --broker, --name and settings?"
                )
            poll()

    def poll(self) -> Published:
        self._check()
        self._producer.poll(0)
        if self._failure:
            raise BrokerError(f"cannot write to Kafka: {self._failure.str()}")
        topics, tag, published = self.settings.topics, self.tag.encode(), Published()
        messages = self._consumer.consume(2000, 0)
        for message in (each for each in messages if not each.error()):
            value = message.value() or b""
            if message.topic() == topics.events:
                self.events_read += 1
                if value and (event := Event.decode(value)).model == self.model:
                    published.events.append(event)
            elif message.topic() == topics.queries and b'"expires_at"' in value:
                if (query := orjson.loads(value))["model"] == self.model:
                    published.queries.append(query)
            elif tag in value:
                if message.topic() == topics.dead_letters:
                    raise InputError(f"the worker refused a message: {_cause(message)}")
                published.predictions.append(orjson.loads(value))
        if not messages:
            time.sleep(_POLL)
        return published

    def _send(self, topic: str, key: str, name: object, message: Json) -> None:
        value = orjson.dumps({"id": f"{self.tag}{name}", "model": self.model} | message)
        while True:
            try:
                return self._producer.produce(topic, value, key, on_delivery=self._delivered)
            except BufferError:
                self._producer.poll(0.1)
            except KafkaException as error:
                raise BrokerError(f"cannot write to {topic}: {clients.cause_of(error)}") from error

    def _delivered(self, error: KafkaError | None, message: Message) -> None:
        self._failure = self._failure or error


def _cause(letter: Message) -> str:
    headers: Any = letter.headers() or ()
    return bytes(dict(headers).get(f"{PREFIX}exception.message", b"")).decode(errors="replace")
