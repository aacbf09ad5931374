"""The threads that send for each route, on the worker that is on duty."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from typing import Protocol

from confluent_kafka import Consumer, KafkaException, TopicPartition
from msgspec import Struct

from siameseduo.errors import BrokerError, InputError, UnavailableError
from siameseduo.kafka.cluster import clients
from siameseduo.kafka.state.chunks import store_own
from siameseduo.kafka.state.follower import StateFollower
from siameseduo.messages.outputs import Event
from siameseduo.notify.alertmanager import Alertmanager
from siameseduo.notify.backlog import IN_A_MESSAGE, MOST_WAITING, Backlog, pause_after
from siameseduo.notify.channels import Channel
from siameseduo.notify.digest import FleetState, digest
from siameseduo.notify.news import ModelState, NewsDesk
from siameseduo.notify.past import FIRST_START, OldReadings, Past
from siameseduo.notify.texts import Report
from siameseduo.settings import Settings
from siameseduo.storage.parts import Part

log = logging.getLogger(__name__)

_REFRESH_EVERY = 30.0  # Alertmanager forgets its alerts when it restarts, and Kafka idle offsets
_DIGEST_PATIENCE = 3600.0
_POLL = 0.25


class State(ModelState, FleetState, Protocol):
    """The deployment's stored state, as the worker follows it."""

    follower: StateFollower


def group_of(settings: Settings, route: str) -> str:
    """Name the consumer group that holds a route's offsets."""
    return f"{settings.name}.notify.{route}"


class Sender(threading.Thread):
    """Serves one route while this worker is on duty, and starts again after any failure.

    One worker at a time is on duty, so that sources which fail together make one message. `count`
    hears of each outcome, as for a `Backlog`.
    """

    def __init__(
        self,
        settings: Settings,
        channel: Channel,
        state: State,
        is_on_duty: Callable[[], bool],
        count: Callable[[str, int], None],
    ) -> None:
        super().__init__(name=f"route {channel.name!r}", daemon=True)
        self._settings, self._channel, self._state = settings, channel, state
        self._is_on_duty, self._count = is_on_duty, count
        self._started_at, self._failures = time.time(), 0
        self._backlogs: list[Backlog] = []
        self.stopping = threading.Event()

    @property
    def is_failing(self) -> bool:
        """Whether this worker is on duty, and its last try at Kafka or at a target failed."""
        failures = self._failures + sum(backlog.failures for backlog in self._backlogs)
        return self._is_on_duty() and failures > 0

    def run(self) -> None:
        while not self.stopping.wait(0.2):
            try:
                if self._is_on_duty():
                    self._serve()
            except (KafkaException, BrokerError, UnavailableError, InputError) as error:
                self._fail(clients.cause_of(error) if isinstance(error, KafkaException) else error)
            except Exception as error:  # its text might hold the address
                self._fail(type(error).__name__)

    def _serve(self) -> None:
        raise NotImplementedError

    def _fail(self, cause: object, pauses: bool = True) -> None:
        log.warning("%s will be tried again: %s", self.name, cause)
        self._count("failed", 1)
        self._failures += 1
        self.stopping.wait(pause_after(self._failures) * pauses)


class EventSender(Sender):
    """Follows the events topic for a route, with offsets of its own.

    An event passes the `Past`, waits at the `NewsDesk` until it is due, and then in each target's
    `Backlog` until it is accepted. Offsets are committed only while none waits anywhere, so a crash
    may repeat events and skips none.
    """

    def _serve(self) -> None:
        options = {"group.id": group_of(self._settings, self._channel.name)}
        options |= {"fetch.wait.max.ms": "500"}
        with closing(clients.consumer(self._settings, options)) as reader:
            self._follow(reader)

    def _follow(self, reader: Consumer) -> None:
        """Go on from the committed offsets, until off duty or the partitions or address change."""
        topic, refresh_at = self._settings.topics.events, time.monotonic() + 2
        numbers, address = clients.partition_numbers(reader, topic), self._channel.address()
        offsets = self._starts(reader, numbers)
        delivered = dict(offsets)

        def places() -> list[TopicPartition]:
            return [TopicPartition(topic, number, offset) for number, offset in delivered.items()]

        reader.commit(offsets=places(), asynchronous=False)
        self._take_over(offsets)
        reader.assign(places())
        while self._is_on_duty() and not self.stopping.is_set():
            started, events = time.monotonic(), self._read(reader, offsets)
            if time.monotonic() - started > self._settings.session_timeout:
                return  # the worker was paused, and another may have sent later news meanwhile
            self._deliver(events)
            has_moved = offsets != delivered and self._past.is_over and not self._most_waiting()
            delivered = dict(offsets) if has_moved else delivered
            if (is_due := time.monotonic() >= refresh_at) or has_moved:
                reader.commit(offsets=places(), asynchronous=False)
            if is_due:
                refresh_at = time.monotonic() + _REFRESH_EVERY
                self._refresh()
                now = clients.partition_numbers(reader, topic), self._channel.address()
                if now != (numbers, address):
                    return

    def _starts(self, reader: Consumer, numbers: Sequence[int]) -> dict[int, int]:
        """A new route begins at this worker's start, and a new partition at its beginning."""
        topic = self._settings.topics.events
        places = list(clients.committed(reader, [(topic, n) for n in numbers]).values())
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

    def _take_over(self, starts: dict[int, int]) -> None:
        """Begin afresh, knowing what has been sent: the events before these offsets."""
        settings, channel, notify = self._settings, self._channel, self._settings.notify
        self._backlogs = [Backlog(self.name, each, self._count) for each in channel.targets()]
        # Alertmanager has an alert for each event, and does its own grouping.
        interval = 0 if channel.route.to == "alertmanager" else notify.interval
        self._desk = NewsDesk(channel.wants, self._state, notify.wait, interval)
        for record in clients.read_topic(settings, settings.topics.events):
            is_sent = record.offset < starts.get(record.partition, 0)
            if is_sent and (event := self._event_of(record.value)):
                self._desk.recall(event)
        if first := FIRST_START.one_in(self._state.follower.own):
            self._past = Past(first.at, OldReadings(settings, first).are_scored)
        else:
            self._past = Past(0, lambda: True)

    def _most_waiting(self) -> int:
        return max(len(self._desk), *map(len, self._backlogs))

    def _read(self, reader: Consumer, offsets: dict[int, int]) -> list[Event]:
        """Give the new events, and move `offsets` past them."""
        if self._most_waiting() >= MOST_WAITING:
            self.stopping.wait(_POLL)
            return []
        events: list[Event] = []
        for message in reader.consume(IN_A_MESSAGE, _POLL):
            if error := message.error():
                raise KafkaException(error)
            record = clients.as_record(message)
            offsets[record.partition] = record.offset + 1
            events += filter(None, [self._event_of(record.value)])
        return events

    def _event_of(self, value: bytes | None) -> Event | None:
        try:
            return Event.decode(value or b"")
        except (ValueError, KeyError, TypeError):
            log.warning("%s passes over a record that is no event", self.name)
            return None

    def _is_awake(self) -> bool:
        return self._channel.route.is_awake(time.time(), self._settings.notify.zone)

    def _deliver(self, events: Sequence[Event]) -> None:
        for event in self._past.sift(events, time.time()):
            self._desk.add(event, time.monotonic())
        for event in events:
            self._desk.note(event)
        if not self._is_awake():
            return
        items = self._desk.take(time.monotonic())
        for backlog in self._backlogs:
            backlog.add(items)
            backlog.deliver(time.monotonic)
        if report := self._past.take_report(self._channel.wants, self._channel.console_url):
            log.info("%s: %s, which paged nobody", self.name, report.title.lower())
            for backlog in self._backlogs:
                try:
                    backlog.target.report(report)
                except UnavailableError as error:  # it must hold up no page
                    log.warning("%s did not take that summary: %s", self.name, error)

    def _refresh(self) -> None:
        """Tell Alertmanager again what is open and what has closed, in case a replica missed it."""
        try:
            for backlog in self._backlogs:
                if isinstance(backlog.target, Alertmanager) and not backlog.failures:
                    closed = set(self._desk.closed)
                    backlog.target.update([e for e in self._firing() if e.id not in closed], closed)
            self._failures = 0
        except UnavailableError as error:
            self._fail(error, pauses=False)

    def _firing(self) -> list[Event]:
        models = self._state.names() if self._is_awake() else []
        events = (event for model in models for event in self._state.open_events(model))
        return [each for each in events if self._channel.wants(each) and not self._past.holds(each)]


class _Digested(Struct):
    until: float


DIGESTED = Part("digest/", _Digested)


class DigestSender(Sender):
    """Sends a route's digests. The state has the time of the last, so a late one still goes out."""

    def _serve(self) -> None:
        name, zone = self._channel.name, self._settings.notify.zone
        if stored := self._state.follower.own.get(DIGESTED + name):
            since = DIGESTED.read(stored).until
        else:
            store_own(self._settings, DIGESTED + name, _Digested(since := time.time()))
        while self._is_on_duty() and not self.stopping.wait(1):
            self._failures = 0
            if (now := time.time()) >= self._channel.route.next_digest(since, zone):
                if not self._send(digest(self._state, self._channel, since, now)):
                    return
                store_own(self._settings, DIGESTED + name, _Digested(since := now))

    def _send(self, report: Report) -> bool:
        """Try each target until it accepts, or for an hour. True if any did."""
        left, deadline = self._channel.targets(), time.monotonic() + _DIGEST_PATIENCE
        count = len(left)
        while left and self._is_on_duty() and time.monotonic() < deadline:
            try:
                left[0].report(report)
                del left[0]
            except UnavailableError as error:
                left.append(left.pop(0))
                self._fail(error)
            if self.stopping.is_set():
                break
        return len(left) < count
