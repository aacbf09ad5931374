"""The learn agent's work: one thread for each journal partition that the worker owns."""

import logging
import threading
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from contextlib import closing
from dataclasses import dataclass
from queue import Empty, SimpleQueue

from confluent_kafka import KafkaException, TopicPartition
from confluent_kafka.admin import AdminClient

from siameseduo.errors import BrokerError
from siameseduo.kafka.clients import TIMEOUT, cause_of, consumer
from siameseduo.kafka.lease import Lease
from siameseduo.kafka.state import example_key, read_examples
from siameseduo.messages.outputs import KeptExample
from siameseduo.messages.records import Record
from siameseduo.settings import Settings
from siameseduo.worker.catalogue import Catalogue
from siameseduo.worker.health import Health
from siameseduo.worker.keeper import Applied, Keeper
from siameseduo.worker.metrics import Metrics
from siameseduo.worker.outbox import Outbox

log = logging.getLogger(__name__)

_BATCH = 500
_TRIM_EVERY = 30.0
_TRAINING_PATIENCE = 10


@dataclass(frozen=True)
class Shared:
    """What all of a worker's owners use."""

    settings: Settings
    catalogue: Catalogue
    outbox: Outbox
    metrics: Metrics
    health: Health
    admin: AdminClient | None  # None where the journal cannot be trimmed
    settled: threading.Event  # clear during a rebalance


class Owner(threading.Thread):
    """Trains off the event loop. The compiled kernels release the GIL, so scoring goes on."""

    def __init__(self, partition: int, shared: Shared) -> None:
        super().__init__(name=f"learning on journal partition {partition}", daemon=True)
        self._partition, self._shared = partition, shared
        self._inbox: SimpleQueue[Sequence[Record]] = SimpleQueue()
        self._stopping = threading.Event()
        self._holding = False
        self._trimmed = (0, time.monotonic())
        self.rewinds: SimpleQueue[int] = SimpleQueue()  # offsets to fetch from
        self.position: int | None = None
        self.failure: BaseException | None = None

    @property
    def wants_records(self) -> bool:
        """While it does not, the partition is paused."""
        return self._holding and self._inbox.qsize() < 8

    def offer(self, records: Sequence[Record]) -> None:
        self._inbox.put(records)

    def resume(self) -> None:
        """After a rebalance the group fetches from its own offset, which may be past ours."""
        if self.position is not None:
            self.rewinds.put(self.position)

    def stop(self) -> None:
        self._stopping.set()

    def run(self) -> None:
        health, pause = self._shared.health, 1.0
        health.progress(self.name)
        try:
            while not self._stopping.is_set():
                health.waiting(self.name)
                if not self._shared.settled.wait(0.1):
                    continue
                started = time.monotonic()
                try:
                    with closing(Lease(self._shared.settings, self._partition)) as lease:
                        self._serve(lease)
                except (KafkaException, BrokerError) as error:
                    cause = cause_of(error) if isinstance(error, KafkaException) else error
                    log.warning("%s starts again from the stored state: %s", self.name, cause)
                    health.waiting(self.name)
                    self._holding = False
                    # Whoever fenced us gets time to finish, and the group time to tell us.
                    pause = 1.0 if time.monotonic() - started > 30 else min(2 * pause, 8.0)
                    self._stopping.wait(pause)
        except BaseException as error:
            self.failure = error
        finally:
            health.done(self.name)

    def passing(self, step: str) -> None:
        """Called after each step of a commit."""
        self._shared.health.progress(self.name)

    def _serve(self, lease: Lease) -> None:
        shared = self._shared
        keeper = Keeper(shared.settings, lease.models, shared.catalogue.admit, self._archived)
        for query in keeper.open_queries():  # the last owner may have died before it sent them
            shared.outbox.query(query)
        self.position = expected = self._resume_at(lease.position)
        self.rewinds.put(expected)
        self._holding = True
        shared.health.ready(self.name)
        gaps, next_look = 0, 0.0
        while not self._stopping.is_set():
            shared.health.progress(self.name)
            self._trim(lease.position)
            records: list[Record] = []
            for record in self._take():
                if record.offset > expected:
                    # Fetched before the rewind. If it goes on, our idea of the state is stale.
                    if (gaps := gaps + 1) > 20:
                        raise BrokerError(f"the journal has no offset {expected}")
                    self.rewinds.put(expected)
                    break
                if record.offset == expected:
                    records.append(record)
                    expected, gaps = expected + 1, 0
            for start in range(0, len(records), _BATCH):
                if not self._stopping.is_set():
                    self._commit(lease, keeper, records[start : start + _BATCH])
            if time.monotonic() > next_look:
                next_look = time.monotonic() + 1
                if keeper.silent(time.time()):
                    self._commit(lease, keeper, [])

    def _commit(self, lease: Lease, keeper: Keeper, records: Sequence[Record]) -> None:
        """One commit. docs/guarantees.md follows a crash after each step.

        1. Train, outside any transaction.
        2. Begin a transaction, and write the changed state.
        3. Write the examples, events, dead letters and the journal position.
        4. Commit the transaction.
        5. Publish the new queries.
        """
        # 1
        self._shared.health.progress(self.name, _TRAINING_PATIENCE)
        started = time.perf_counter()
        applied = keeper.apply(records, time.time())
        seconds = time.perf_counter() - started
        self.passing("trained")
        # 2, 3 and 4
        lease.commit(applied.changes, records[-1].offset + 1 if records else None, self.passing)
        self.position = lease.position if records else self.position
        self.passing("committed")
        # 5
        for query in applied.queries:
            self._shared.outbox.query(query)
        self.passing("queries sent")
        self._count(applied, seconds)

    def _take(self) -> list[Record]:
        """The whole backlog."""
        try:
            records = list(self._inbox.get(timeout=0.1))
        except Empty:
            return []
        for _ in range(self._inbox.qsize()):
            records += self._inbox.get()
        return records

    def _resume_at(self, position: int) -> int:
        topic = self._shared.settings.topics.journal
        with closing(consumer(self._shared.settings)) as reader:
            marks = reader.get_watermark_offsets(TopicPartition(topic, self._partition), TIMEOUT)
        if marks is None:
            raise BrokerError(f"cannot find the ends of {topic}")
        low, high = marks
        if low <= position <= high:
            return position
        log.error(
            "%s:%d no longer has offset %d; going on from %d. Reset the group's offsets on the "
            "labels topic to learn any labels that were lost",
            *(topic, self._partition, position, low),
        )
        return int(low)

    def _archived(self, model: str, ids: set[str]) -> Mapping[str, KeptExample]:
        kept = read_examples(self._shared.settings, model, self._partition)
        found = {id: kept.get(example_key(model, id)) for id in ids}
        return {id: KeptExample.decode(value) for id, value in found.items() if value}

    def _trim(self, position: int) -> None:
        """Delete the journal up to a committed position. If that fails, it is only longer."""
        admin, (offset, when) = self._shared.admin, self._trimmed
        if admin and position > offset and time.monotonic() - when > _TRIM_EVERY:
            self._trimmed = (position, time.monotonic())
            place = TopicPartition(self._shared.settings.topics.journal, self._partition, position)
            for future in admin.delete_records([place]).values():
                future.add_done_callback(_warn_if_not_trimmed)

    def _count(self, applied: Applied, seconds: float) -> None:
        metrics = self._shared.metrics
        if applied.changes.examples:
            metrics.training.observe(seconds)
        for model, count in applied.learned.items():
            metrics.labels.labels(metrics.series(model)).inc(count)
        for query in applied.queries:
            metrics.queries.labels(metrics.series(query.model)).inc(not query.withdrawn)
        for event in applied.changes.events:
            metrics.events.labels(metrics.series(event.model), event.kind).inc()
        metrics.dead_letters.labels("learn").inc(len(applied.changes.dead_letters))


def _warn_if_not_trimmed(trimming: Future[object]) -> None:
    if error := trimming.exception():
        log.warning("the journal was not trimmed: %s", error)
