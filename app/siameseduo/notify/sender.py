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
from siameseduo.notify.alertmanager import Alertmanager
from siameseduo.notify.backlog import IN_A_MESSAGE, Backlog, pause_after
from siameseduo.notify.channels import Channel
from siameseduo.settings import Settings

log = logging.getLogger(__name__)

_REFRESH_EVERY = 30.0  # Alertmanager forgets its alerts when it restarts, and Kafka idle offsets
_POLL = 0.25
_CLOSED_REMEMBERED = 100_000


def group_of(settings: Settings, route: str) -> str:
    """Name the consumer group that holds a route's offsets."""
    return f"{settings.name}.notify.{route}"


class Sender(threading.Thread):
    """Reads the events that one route wants, and hands them to a backlog for each of its targets.

    Offsets are committed only while no event waits, so a crash may repeat events and skips none.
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
        """`count` hears of each outcome, as for a `Backlog`."""
        super().__init__(name=f"route {channel.name!r}", daemon=True)
        self._settings, self._channel, self._count = settings, channel, count
        self._is_on_duty, self._open_events = is_on_duty, open_events
        self._started_at, self._failures = time.time(), 0
        self._backlogs: list[Backlog] = []
        self._closed: deque[str] = deque(maxlen=_CLOSED_REMEMBERED)
        self.stopping = threading.Event()

    @property
    def is_failing(self) -> bool:
        """Whether this worker is on duty, and its last try at Kafka or at a target failed."""
        failures = self._failures + sum(backlog.failures for backlog in self._backlogs)
        return self._is_on_duty() and failures > 0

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
        self.stopping.wait(pause_after(self._failures))

    def _follow(self, reader: Consumer) -> None:
        """Go on from the committed offsets, until off duty or the partitions or address change."""
        topic, refresh_at = self._settings.topics.events, time.monotonic() + 2
        numbers, address = clients.partition_numbers(reader, topic), self._channel.address()
        self._backlogs = [
            Backlog(self.name, target, self._settings.notify.wait, self._count)
            for target in self._channel.targets()
        ]
        offsets = self._starts(reader, numbers)
        delivered = dict(offsets)

        def places() -> list[TopicPartition]:
            return [TopicPartition(topic, number, offset) for number, offset in delivered.items()]

        reader.commit(offsets=places(), asynchronous=False)
        reader.assign(places())
        while self._is_on_duty() and not self.stopping.is_set():
            self._deliver(self._read(reader, offsets))
            has_moved = offsets != delivered and not any(map(len, self._backlogs))
            delivered = dict(offsets) if has_moved else delivered
            if (is_due := time.monotonic() >= refresh_at) or has_moved:
                reader.commit(offsets=places(), asynchronous=False)
            if is_due:
                refresh_at = time.monotonic() + _REFRESH_EVERY
                self._refresh()
                self._failures = 0
                now = clients.partition_numbers(reader, topic), self._channel.address()
                if now != (numbers, address):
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

    def _read(self, reader: Consumer, offsets: dict[int, int]) -> list[Event]:
        """Give the new events that the route wants, and move `offsets` past all that were read."""
        if any(backlog.is_full for backlog in self._backlogs):
            self.stopping.wait(_POLL)
            return []
        events = []
        for message in reader.consume(IN_A_MESSAGE, _POLL):
            if error := message.error():
                raise KafkaException(error)
            record = clients.as_record(message)
            offsets[record.partition] = record.offset + 1
            if (event := self._event_of(record.value)) and self._channel.wants(event):
                events.append(event)
        return events

    def _event_of(self, value: bytes | None) -> Event | None:
        try:
            return Event.decode(value or b"")
        except (ValueError, KeyError, TypeError):
            log.warning("%s passes over a record that is no event", self.name)
            return None

    def _deliver(self, events: Sequence[Event]) -> None:
        self._closed.extend(event.id for event in events if event.kind == "closed")
        now = time.monotonic()
        for backlog in self._backlogs:
            backlog.add(events, now)
            backlog.deliver(time.monotonic)

    def _refresh(self) -> None:
        """Tell Alertmanager again what is open and what has closed, in case a replica missed it."""
        for backlog in self._backlogs:
            if isinstance(backlog.target, Alertmanager) and not backlog.failures:
                closed = set(self._closed)  # the state may not show that yet
                wanted = filter(self._channel.wants, self._open_events())
                backlog.target.update([each for each in wanted if each.id not in closed], closed)
