"""The repartition agent: brings readings that are not keyed by their source to its worker."""

import logging
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from itertools import groupby
from typing import NamedTuple

from confluent_kafka import KafkaError, KafkaException, Producer
from confluent_kafka.admin import AdminClient

from siameseduo.errors import BrokerError, UnavailableError
from siameseduo.isolation import isolate
from siameseduo.kafka.cluster.clients import (
    TIMEOUT,
    Place,
    consumer,
    fencing_producer,
    partition_numbers,
    unread_spans,
)
from siameseduo.kafka.cluster.dead_letters import dead_letter
from siameseduo.kafka.cluster.repartition import Placement, copy_of, home_of
from siameseduo.kafka.cluster.topics import readings_partitions, topic_ids
from siameseduo.kafka.state.chunks import chunks
from siameseduo.kafka.state.follower import StateFollower
from siameseduo.messages.records import Record
from siameseduo.storage.packing import pack
from siameseduo.worker.agents.fenced import FencedAgent
from siameseduo.worker.context import WorkerContext
from siameseduo.worker.outbox import TOO_LARGE
from siameseduo.worker.repartition.input import PATIENCE, EvenReader
from siameseduo.worker.repartition.ordering import ReorderBuffer, Waiting
from siameseduo.worker.repartition.progress import PROGRESS, WANTED, Position, Progress

log = logging.getLogger(__name__)

# Seconds by which a producer may write a record after one that it made later.
GRACE = 1.0
REST_AFTER = 300.0  # seconds with nothing to copy
_COMMIT_EVERY, _REPORT_EVERY, _SURVEY_EVERY = 0.1, 1.0, 2.0


class _Topology(NamedTuple):
    """What the agent reads and writes. When that changes, it starts again."""

    places: frozenset[Place]
    topic_ids: Mapping[str, str]
    homes: int  # the repartition topic's partitions


class RepartitionAgent(FencedAgent):
    """Runs on the worker that has the repartition topic's first partition.

    It rests until a score agent meets a misplaced reading. Then, again and again:

    1. Read all partitions of the input, evenly.
    2. Hold the records that have misplaced readings.
    3. Take those that are due, each source's in order.
    4. Copy them, and store how far it has got, in one transaction.

    One reader sees the whole input, so the copies are just what a producer with keys would have
    written, each once. Scoring them is shared among the workers as any keyed topic is.
    """

    def __init__(
        self,
        context: WorkerContext,
        is_member: Callable[[], bool],
        admin: AdminClient,
        follower: StateFollower,
    ) -> None:
        super().__init__("repartitioning", context, is_member)
        self._settings, self._admin, self._follower = context.settings, admin, follower
        self._placement = Placement(context.settings)

    def passing(self, step: str) -> None:
        """Called after each step of a commit that copies something."""
        self._progress()

    def _work(self) -> None:
        # Even with nothing to do, so that a transaction which the last holder left open ends.
        writer = fencing_producer(self._settings, "repartition")
        try:
            self._context.health.ready(self.name)
            while not self._stopping.wait(0.05):
                self._progress()
                if WANTED in self._follower.own:
                    self._repartition(writer)
        finally:
            writer.purge(blocking=False)

    def _repartition(self, writer: Producer) -> None:
        """From the stored progress, until the topics change or there is nothing more to do."""
        topology = self._topology()
        stored = self._stored_progress()
        if stored is None or WANTED not in self._follower.own or not topology.places:
            self._stopping.wait(0.5)
            return
        self._positions = self._starts(topology, stored)
        starts = {place: position.offset for place, position in self._positions.items()}
        log.info("readings that are not keyed by their source are being repartitioned")
        buffer, until = ReorderBuffer(), stored.until
        committed_at = surveyed_at = copied_at = time.time()
        with closing(EvenReader(self._settings, self._admin, starts)) as reader:
            while not self._stopping.is_set():
                self._progress()
                records, now = reader.read(), time.time()  # 1
                buffer.add(self._with_misplaced(records, now, reader.caught_up_at))  # 2
                if now - committed_at < _COMMIT_EVERY and not buffer.is_full:
                    continue
                if now - surveyed_at >= _SURVEY_EVERY:
                    if self._topology() != topology:
                        return
                    surveyed_at = now
                due = buffer.take(read_by=max(reader.caught_up_at - GRACE, now - PATIENCE))  # 3
                copied_at = now if due or buffer.waiting else copied_at
                rests = reader.caught_up_at - copied_at > REST_AFTER
                if due or rests or now - committed_at >= _REPORT_EVERY:
                    self._advance(due, buffer.waiting, reader.given_to)
                    oldest = (each.written_after for each in buffer.waiting[:1])
                    until = max(until, next(oldest, reader.caught_up_at))
                    self._commit(writer, due, topology.homes, until, rests)  # 4
                    committed_at = now
                if rests:
                    return

    def _topology(self) -> _Topology:
        places = frozenset(readings_partitions(self._admin, self._settings))
        names = {topic for topic, _ in places}
        is_embedded = self._context.admin is None  # that broker has no ids
        ids = dict.fromkeys(names, "") if is_embedded else topic_ids(self._admin, names)
        if len(ids) < len(names):
            raise BrokerError("cannot look up the input topics")
        homes = len(partition_numbers(self._admin, self._settings.topics.repartition))
        return _Topology(places, ids, homes)

    def _stored_progress(self) -> Progress | None:
        """None if this worker has yet to read all that has been written to the state."""
        follower, ends = self._follower, self._follower.present_ends()
        first = {place: end for place, end in ends.items() if place[1] == 0}
        if not follower.wait_for(lambda: follower.has_read(first), 5):
            return None
        return PROGRESS.one_in(follower.own) or Progress()

    def _starts(self, topology: _Topology, stored: Progress) -> dict[Place, Position]:
        """The group commits past no reading that waits to be copied, so the later offset holds."""
        with closing(consumer(self._settings)) as group:
            topics = {topic for topic, _ in topology.places}
            unread = {p: span for topic in topics for p, span in unread_spans(group, topic).items()}
        earlier, starts = stored.standing(topology.topic_ids), {}
        for place in topology.places & unread.keys():
            start = Position(*place, topology.topic_ids[place[0]], unread[place].start)
            if place in earlier:
                start.offset, start.ahead = (
                    max(start.offset, earlier[place].offset),
                    earlier[place].ahead,
                )
            starts[place] = start
        self._copied_before = {(*p, offset) for p, own in starts.items() for offset in own.ahead}
        return starts

    def _with_misplaced(
        self, records: Sequence[Record], now: float, written_after: float
    ) -> list[Waiting]:
        """The score agents see every record too, and make the dead letters of unusable ones."""
        if done := self._copied_before:
            records = [r for r in records if (r.topic, r.partition, r.offset) not in done]
        while True:
            try:
                return [
                    waiting
                    for found in isolate(lambda own: self._find(own, now, written_after), records)[
                        0
                    ]
                    for waiting in found
                ]
            except UnavailableError as error:  # the score agents say so, and are not ready
                log.debug("repartitioning is delayed: %s", error)
                self._progress()
                time.sleep(1)

    def _find(self, records: Sequence[Record], now: float, written_after: float) -> list[Waiting]:
        readings = self._placement.decoder.decode(records)[0]
        wanted = {id(reading.record) for reading in self._placement.misplaced(readings)}
        by_record = groupby(readings, lambda reading: id(reading.record)) if wanted else ()
        each = (list(own) for record, own in by_record if record in wanted)
        return [Waiting.of(own[0].record, own, now, written_after) for own in each]  # type: ignore[arg-type]

    def _advance(
        self, copied: Sequence[Waiting], waiting: Sequence[Waiting], given_to: Mapping[Place, int]
    ) -> None:
        """Each position moves to the first record that still waits."""
        firsts = {(r.topic, r.partition): r.offset for r in (w.record for w in reversed(waiting))}
        offsets = defaultdict(list)
        for each in copied:
            offsets[each.record.topic, each.record.partition].append(each.record.offset)
        for place, position in self._positions.items():
            position.offset = first = firsts.get(place, given_to[place])
            position.ahead = [at for at in (*position.ahead, *offsets[place]) if at >= first]

    def _commit(
        self, writer: Producer, due: Sequence[Waiting], homes: int, until: float, rests: bool
    ) -> None:
        """The state is written last, since an open transaction holds up those who follow it."""
        writer.begin_transaction()
        for each in due:
            self._copy(writer, each, homes)
        writer.flush(TIMEOUT)
        parts: dict[str, bytes | None] = {
            PROGRESS: pack(Progress([*self._positions.values()], until))
        }
        if rests:
            parts[WANTED] = None
        for part, data in parts.items():
            for chunk in chunks(None, part, data, len(self._follower.own.get(part, b"1"))):
                writer.produce(self._settings.topics.state, partition=0, **vars(chunk))
        if due:
            self.passing("copies written")
        writer.commit_transaction(TIMEOUT)
        if due:
            self.passing("copies committed")
        self._failures.clear()
        self._context.metrics.repartitioned.inc(len(due))

    def _copy(self, writer: Producer, waiting: Waiting, homes: int) -> None:
        topics, record = self._settings.topics, waiting.record
        if len(waiting.readings) == 1 and waiting.group is not None:  # the usual record, quickly
            places: Mapping[int, Sequence[int]] = {home_of(waiting.group, homes): ()}
        else:
            places = self._placement.homes(waiting.readings, homes)
        try:
            for home, own in places.items():
                value, headers = copy_of(record, own)
                writer.produce(topics.repartition, value, record.key, home, headers=headers)
        except KafkaException as error:
            if error.args[0].code() != KafkaError.MSG_SIZE_TOO_LARGE:
                raise
            writer.produce(topics.dead_letters, **vars(dead_letter(record, TOO_LARGE, "score")))
            self._context.metrics.dead_letters.labels("score").inc()
