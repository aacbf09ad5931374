"""The learn agent: a thread for each journal partition that the worker owns."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, nullcontext
from itertools import groupby
from queue import Empty, SimpleQueue

from siameseduo.errors import BrokerError
from siameseduo.kafka.cluster.clients import consumer, offset_range
from siameseduo.kafka.cluster.topics import Trimmer
from siameseduo.kafka.state.examples import ExampleIndex
from siameseduo.kafka.state.journal import is_label
from siameseduo.kafka.state.lease import Changes, Lease
from siameseduo.messages.records import Record
from siameseduo.worker.agents.fenced import FencedAgent
from siameseduo.worker.agents.journal_applier import Applied, JournalApplier
from siameseduo.worker.context import WorkerContext

log = logging.getLogger(__name__)

_BATCH = 500
# A commit costs much the same for one record as for many. So the next begins no sooner after it
# than so many times its CPU, or so many seconds.
_PACE, _LONGEST_PACE = 10, 0.5
_TRAINING_PATIENCE = 10
# After this many owners got no further, records go singly; after this many, one is passed over.
# An owner may end for other reasons, so a record must be tried alone four times before that.
_GO_SINGLY, _PASS_OVER = 2, 7
_FATAL = "training on it ended or hung the worker, again and again"
_first_try = threading.Lock()  # one at a time, so that a crash counts against the right record


class LearnAgent(FencedAgent):
    """Owns the models of one journal partition: applies their entries, and stores the result.

    1. Take the partition's lease, which fences the last owner and reads the stored state.
    2. Open the models, and publish their open queries again.
    3. Take the journal's next records, in order.
    4. Apply and commit them, and go back to 3.

    It trains off the event loop. The compiled kernels release the GIL, so scoring goes on.
    """

    def __init__(
        self, partition: int, context: WorkerContext, is_member: Callable[[], bool]
    ) -> None:
        super().__init__(f"learning on journal partition {partition}", context, is_member)
        self._partition = partition
        self._inbox: SimpleQueue[Sequence[Record]] = SimpleQueue()
        self._holding = self._has_tried = False
        self._examples = ExampleIndex(context.settings, partition)
        self._trimmer = Trimmer(context.admin)
        self.rewinds: SimpleQueue[int] = SimpleQueue()  # offsets to fetch from
        self.position: int | None = None

    @property
    def wants_records(self) -> bool:
        """Whether to fetch its partition. While it is busy or has no lease, that is paused."""
        return self._holding and self._inbox.qsize() < 16

    def offer(self, records: Sequence[Record]) -> None:
        self._inbox.put(records)

    def resume(self) -> None:
        """After a rebalance the group fetches from its own offset, which may be past ours."""
        if self.position is not None:
            self.rewinds.put(self.position)

    def stop(self) -> None:
        super().stop()
        self._inbox.put(())

    def passing(self, step: str) -> None:
        """Called after each step of a commit."""
        self._progress()

    def _work(self) -> None:
        try:
            lease = Lease(self._context.settings, self._partition, self._progress)  # 1
            with closing(lease):
                self._serve(lease, self._open_models(lease))  # 2
        finally:
            self._holding = False

    def _open_models(self, lease: Lease) -> JournalApplier:
        context = self._context
        archive = self._examples.find
        applier = JournalApplier(context.settings, lease.models, context.model_limit, archive)
        for queries in applier.open_models():
            self._progress()
            for query in queries:  # the last owner may have died before it sent them
                context.outbox.query(query)
        if (opening := applier.apply([], time.time()).changes).parts:
            lease.commit(opening)
        return applier

    def _serve(self, lease: Lease, applier: JournalApplier) -> None:
        place, commit = (self._context.settings.topics.journal, self._partition), self._first_commit
        self.position = self._resume_at(lease.position)
        self.rewinds.put(self.position)
        self._holding = True
        self._context.health.ready(self.name)
        for records in self._in_order(self.position):  # 3
            self._progress()
            self._trimmer.trim({place: lease.position})
            started, cpu = time.monotonic(), time.thread_time()
            for start in range(0, len(records), _BATCH):
                if not self._stopping.is_set():
                    commit(lease, applier, records[start : start + _BATCH])  # 4
                    commit = self._commit
            pace = min(_PACE * (time.thread_time() - cpu), _LONGEST_PACE)
            self._stopping.wait(started + pace - time.monotonic())

    def _in_order(self, expected: int) -> Iterator[list[Record]]:
        """The journal from this offset with no gap and no repeat, as much as has come each time."""
        gaps = 0
        while not self._stopping.is_set():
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
            yield records

    def _first_commit(
        self, lease: Lease, applier: JournalApplier, records: Sequence[Record]
    ) -> None:
        """Count the try beforehand, so that a record which kills its owners is found out."""
        self._context.health.progress(self.name, _TRAINING_PATIENCE)
        with _first_try:
            if self._stopping.is_set():
                return
            # An owner that lived to take a second lease was not killed by its first try.
            counts, self._has_tried = not self._has_tried, True
            if counts and lease.tries >= _PASS_OVER:
                lease.commit(applier.abandon(records[0], _FATAL).changes, records[0].offset + 1)
                self.position, records = lease.position, records[1:]
            elif counts:
                lease.commit(Changes(), records[0].offset, tries=lease.tries + 1)
            steps = _in_steps(records, lease.tries) if lease.tries > _GO_SINGLY else [records]
            for step in filter(None, steps):
                self._commit(lease, applier, step, 0 if step is steps[-1] else _GO_SINGLY + 1)
                if self._stopping.is_set():  # only now, or a stop would count as a crash
                    break

    def _commit(
        self, lease: Lease, applier: JournalApplier, records: Sequence[Record], tries: int = 0
    ) -> None:
        """One commit. docs/guarantees.md follows a crash after each step.

        1. Train, outside any transaction.
        2. Begin a transaction, and write the changed state.
        3. Write the examples, events, dead letters and the journal position.
        4. Commit the transaction.
        5. Publish the new queries.
        """
        # 1
        self._context.health.progress(self.name, _TRAINING_PATIENCE)
        with nullcontext() if any(map(is_label, records)) else self._context.turns.lock:
            started = time.perf_counter()
            applied = applier.apply(records, time.time())
            seconds = time.perf_counter() - started
        if lease.tries > _GO_SINGLY + 1:  # whatever ended the last owner, it was not this
            lease.commit(Changes(), records[0].offset, tries=_GO_SINGLY + 1)
        self.passing("trained")
        # 2, 3 and 4
        lease.commit(applied.changes, records[-1].offset + 1, self.passing, tries)
        self.position = lease.position
        self._failures.clear()
        self.passing("committed")
        # 5
        for query in applied.queries:
            self._context.outbox.query(query)
        self.passing("queries sent")
        self._count(applied, seconds)

    def _take(self) -> list[Record]:
        """All records that have been offered, waiting a moment for the first."""
        try:
            records = list(self._inbox.get(timeout=0.5))
        except Empty:
            return []
        for _ in range(self._inbox.qsize()):
            records += self._inbox.get()
        return records

    def _resume_at(self, position: int) -> int:
        topic = self._context.settings.topics.journal
        with closing(consumer(self._context.settings)) as reader:
            low, high = offset_range(reader, topic, self._partition)
        if low <= position <= high:
            return position
        log.error(
            "%s:%d no longer has offset %d; going on from %d. Reset the group's offsets on the "
            "labels topic to learn any labels that were lost",
            *(topic, self._partition, position, low),
        )
        return low

    def _count(self, applied: Applied, seconds: float) -> None:
        metrics = self._context.metrics
        if applied.learned:
            metrics.training.observe(seconds)
        for model, count in applied.learned.items():
            metrics.labels.labels(metrics.series(model)).inc(count)
        for query in applied.queries:
            metrics.queries.labels(metrics.series(query.model)).inc(not query.withdrawn)
        for event in applied.changes.events:
            metrics.events.labels(metrics.series(event.model), event.kind).inc()
        metrics.dead_letters.labels("learn").inc(len(applied.changes.dead_letters))


def _in_steps(records: Sequence[Record], tries: int) -> list[Sequence[Record]]:
    """Each label alone. Reports are many, so they go alone only once a run of them has failed."""
    if tries > _GO_SINGLY + 1 and not is_label(records[0]):
        return [[record] for record in records]
    runs = groupby(records, lambda record: record.offset if is_label(record) else None)
    return [list(run) for _, run in runs]
