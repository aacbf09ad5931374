"""Follows the events topic for one route, with offsets of its own."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import closing

from confluent_kafka import Consumer, KafkaException, TopicPartition

from siameseduo.errors import BrokerError, InputError, UnavailableError
from siameseduo.kafka.cluster import clients
from siameseduo.messages.outputs import Event
from siameseduo.notify.channels import Channel
from siameseduo.settings import Settings

log = logging.getLogger(__name__)

_IN_A_MESSAGE = 500
_REFRESH_EVERY = 30.0  # Alertmanager forgets its alerts when it restarts, and Kafka idle offsets
_LONGEST_PAUSE = 30.0
_CLOSED_REMEMBERED = 100_000


def group_of(settings: Settings, route: str) -> str:
    return f"{settings.name}.notify.{route}"


class Sender(threading.Thread):
    """An offset is committed only once its event was accepted, so a crash repeats and skips none.

    One worker at a time is on duty, so that sources which fail together make one message.
    """

    def __init__(
        self,
        settings: Settings,
        channel: Channel,
        is_on_duty: Callable[[], bool],
        open_events: Callable[[], Sequence[Event]],
        count: Callable[[str, int], None],
    ) -> None:
        """`count` hears of the events that were "sent", and of each try that "failed"."""
        super().__init__(name=f"route {channel.name!r}", daemon=True)
        self._settings, self._channel, self._count = settings, channel, count
        self._is_on_duty, self._open_events = is_on_duty, open_events
        self._started_at, self._failures = time.time(), 0
        self._closed: deque[str] = deque(maxlen=_CLOSED_REMEMBERED)
        self.stopping = threading.Event()

    def run(self) -> None:
        options = {"group.id": group_of(self._settings, self._channel.name)}
        options |= {"fetch.wait.max.ms": "500"}
        while not self.stopping.wait(0.2):
            try:
                if self._is_on_duty():
                    with closing(clients.consumer(self._settings, options)) as reader:
                        self._follow(reader)
            except (KafkaException, BrokerError, UnavailableError, InputError) as error:
                self._pause(clients.cause_of(error) if isinstance(error, KafkaException) else error)
            except Exception as error:  # its text might hold the address
                self._pause(type(error).__name__)

    def _pause(self, cause: object) -> None:
        log.warning("%s will be tried again: %s", self.name, cause)
        self._count("failed", 1)
        self._failures += 1
        self.stopping.wait(min(2.0 ** min(self._failures - 1, 10), _LONGEST_PAUSE))

    def _follow(self, reader: Consumer) -> None:
        """From the committed offsets, until it is off duty or the partitions change."""
        topic, refresh_at = self._settings.topics.events, time.monotonic() + 2
        numbers = clients.partition_numbers(reader, topic)
        offsets = self._starts(reader, numbers)

        def places() -> list[TopicPartition]:
            return [TopicPartition(topic, number, offset) for number, offset in offsets.items()]

        reader.commit(offsets=places(), asynchronous=False)
        reader.assign(places())
        while self._is_on_duty() and not self.stopping.is_set():
            before = dict(offsets)
            if events := self._gather(reader, offsets):
                self._channel.send(events)
                self._count("sent", len(events))
                self._closed.extend(event.id for event in events if event.kind == "closed")
                self._failures = 0
            is_due = time.monotonic() >= refresh_at
            if is_due or offsets != before:
                reader.commit(offsets=places(), asynchronous=False)
            if is_due:
                refresh_at = time.monotonic() + _REFRESH_EVERY
                self._refresh()
                if clients.partition_numbers(reader, topic) != numbers:
                    return

    def _starts(self, reader: Consumer, numbers: Sequence[int]) -> dict[int, int]:
        """A new route begins at this worker's start, and a new partition at its beginning."""
        topic = self._settings.topics.events
        places = reader.committed([TopicPartition(topic, n) for n in numbers], clients.TIMEOUT)
        for place in places:
            if place.error:
                raise KafkaException(place.error)
        ranges = {number: clients.offset_range(reader, topic, number) for number in numbers}
        if is_new := all(place.offset < 0 for place in places):
            times = [TopicPartition(topic, n, int(self._started_at * 1000)) for n in numbers]
            places = reader.offsets_for_times(times, clients.TIMEOUT)
        starts = {}
        for place in places:
            first, end = ranges[place.partition]
            if 0 <= place.offset < first:
                log.error("%s: some events expired before they could be sent", self.name)
            starts[place.partition] = (
                place.offset if place.offset >= first else [first, end][is_new]
            )
        return starts

    def _gather(self, reader: Consumer, offsets: dict[int, int]) -> list[Event]:
        """The route's next event, and those that follow within `wait`."""
        events: list[Event] = []
        deadline = time.monotonic() + 0.5
        while len(events) < _IN_A_MESSAGE and not self.stopping.is_set():
            message = reader.poll(max(min(deadline - time.monotonic(), 0.5), 0))
            if message is not None and (error := message.error()):
                raise KafkaException(error)
            if message is not None:
                record = clients.as_record(message)
                offsets[record.partition] = record.offset + 1
                if (event := self._event_of(record.value)) and self._channel.wants(event):
                    deadline = deadline if events else time.monotonic() + self._settings.notify.wait
                    events.append(event)
            if time.monotonic() >= deadline and (message is None or not events):
                break
        return events

    def _event_of(self, value: bytes | None) -> Event | None:
        try:
            return Event.decode(value or b"")
        except (ValueError, KeyError, TypeError):
            log.warning("%s passes over a record that is no event", self.name)
            return None

    def _refresh(self) -> None:
        if self._channel.route.to == "alertmanager":
            closed = set(self._closed)  # the state may not show that yet
            firing = [
                e for e in self._open_events() if self._channel.wants(e) and e.id not in closed
            ]
            for start in range(0, len(firing), _IN_A_MESSAGE):
                self._channel.send(firing[start : start + _IN_A_MESSAGE])
