"""Which readings the score agent may take next, and how far it has got."""

import asyncio
import logging
import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from math import inf
from operator import attrgetter
from statistics import fmean

from confluent_kafka import KafkaException

from siameseduo.errors import BrokerError
from siameseduo.kafka.cluster.barriers import Barrier, barriers, not_reached
from siameseduo.kafka.cluster.commits import unstored_spans
from siameseduo.kafka.cluster.topics import INTERNAL, scored_partitions, topic_ids
from siameseduo.kafka.readings.interleave import Interleaver
from siameseduo.kafka.state import journal
from siameseduo.kafka.state.follower import StateFollower
from siameseduo.messages.records import Record
from siameseduo.worker.context import WorkerContext
from siameseduo.worker.faust_internals import End, Fetch, Fetched, GroupApp, Partition
from siameseduo.worker.repartition.progress import LeftReadings
from siameseduo.worker.serving.checkpoint import Checkpointer
from siameseduo.worker.serving.served_models import Keeps, ServedModels

log = logging.getLogger(__name__)

_RESTORING = "restoring the sources"
_LOOK_EVERY = 1.0
_LOOKS_BETWEEN_IDS = 3
_UNTIL_A_COMMIT = 10.0  # seconds
_KEYS_MOVE_WITHIN = 600.0  # seconds after partitions are added; producers look every five minutes


class ReadingsFeed:
    """Stands between the group's consumer and the score agent.

    After a rebalance it gives no record until the sources have been restored, and then first those
    that were scored after the sources were stored. Where sources need
    order, it gives the worker's partitions in the order of their timestamps. It knows the offsets
    that have been scored, and the time before which no reading waits.

    All but `interrupt` and `watch` is called by the score agent, between its batches.
    """

    def __init__(
        self,
        app: GroupApp,
        context: WorkerContext,
        models: ServedModels,
        checkpointer: Checkpointer,
        follower: StateFollower,
        homes: int,
    ) -> None:
        self._app, self._context, self._models = app, context, models
        self._follower, self._homes, self._topics = follower, homes, context.settings.topics
        self._checkpointer, self._queue = checkpointer, Interleaver()
        self._partitions: set[Partition] = set()  # of all workers, at the last rebalance
        self._fetched_to: dict[Partition, int] = {}
        self._scored_until: dict[Partition, float] = {}
        self._ends_ahead: dict[Partition, End] = {}
        self._barriers: list[Barrier] = []
        self._ids: dict[str, str] = {}
        self._remade: set[str] = set()
        self._rebalances, self._next_look = 0, 0.0
        self.left = LeftReadings(follower, context.outbox)
        self.is_restored = False
        self.handled: dict[Partition, int] = {}  # each partition's next offset
        self.resumed_at: dict[Partition, int] = {}  # the offsets that had been committed
        self.is_replaying = False  # whether the records given lie before those
        context.health.waiting(_RESTORING)

    def wants(self, partition: Partition) -> bool:
        return (
            self.is_restored and self._is_readings(partition) and partition not in self._queue.held
        )

    def interrupt(self) -> None:
        """At a rebalance. The consumer goes back to the committed offsets, and so must all here."""
        self._rebalances, self.is_restored = self._rebalances + 1, False
        self.handled, self._fetched_to, self._scored_until, self._ends_ahead = {}, {}, {}, {}
        self._checkpointer.begin({}, {})
        self._queue.clear()
        self.left.clear()
        self._context.health.waiting(_RESTORING)

    async def take(self, fetch: Fetched) -> list[Record]:
        """The records to score now. Any other is held, or will be fetched again."""
        if fetch.follows_a_gap:
            await self._look_for_remade_topics()
        if not self.is_restored:
            await self._restore()
            return []
        remade = await self._rewind_remade_topics()
        records = {p: batch for p, batch in fetch.items() if p[0] not in remade}
        self._fetched_to |= {p: at for p, at in fetch.positions.items() if p[0] not in remade}
        if self.is_replaying:
            self._queue.add(records)
            return self._queue.take(self._assigned(), self._has_more, self.resumed_at)
        for batch in filter(None, records.values()):
            self._checkpointer.earn(len(batch) * fmean(len(r.value or b"") for r in batch[::16]))
        if not self._needs_order(records):
            return [record for batch in records.values() for record in batch]
        self._queue.add(records)
        if limits := self._barriers[0] if self._barriers else {}:
            self._checkpointer.hurry(_UNTIL_A_COMMIT)
        return self._queue.take(self._assigned(), self._has_more, limits)

    def note_scored(self) -> None:
        """All records taken have been scored."""
        if self.is_restored:
            self.handled = self._fetched_to | self._queue.first_offsets()
            self.is_replaying = self.is_replaying and any(
                self.handled.get(place, 0) < offset for place, offset in self.resumed_at.items()
            )

    def scored_until(self) -> float | None:
        """Once a second, a time before which no reading waits."""
        if not self.is_restored or self.is_replaying:
            return None
        self.left.call_agent(self._ids)
        partitions = self._assigned()
        for partition in partitions:
            self._note_end_passed(partition)
        if (now := time.time()) >= self._next_look:
            self._next_look = now + _LOOK_EVERY
            times = (self._scored_until.get(partition, -inf) for partition in partitions)
            return self.left.scored_until(min(times, default=now))
        return None

    def short_of_uncopied(self, offsets: Mapping[Partition, int]) -> dict[Partition, int]:
        """The offsets, held back at any reading that waits for the repartition agent."""
        firsts = self.left.first_uncopied(self._ids)
        return {key: min(offset, firsts.get(key, offset)) for key, offset in offsets.items()}

    async def watch(self) -> None:
        """Until cancelled: for topics made anew, and for the other workers to reach a barrier."""
        while True:
            for _ in range(_LOOKS_BETWEEN_IDS):
                await asyncio.sleep(_LOOK_EVERY)
                if standing := self._barriers:
                    with suppress(BrokerError, KafkaException):
                        settings = self._context.settings
                        left = await asyncio.to_thread(not_reached, settings, standing)
                        self._barriers = left if self._barriers is standing else self._barriers
            await self._look_for_remade_topics()

    def _needs_order(self, records: Fetch) -> bool:
        """Records with no key name no source here, so ordering them would only cost time."""
        has_keys = any(batch[0].key for batch in records.values() if batch)
        is_new = has_keys and self._models.is_set_for_order
        return is_new or self._models.needs_order or bool(self._queue.held)

    def _note_end_passed(self, partition: Partition) -> None:
        """A busy partition's end moves while a batch is scored, so one end is kept until passed."""
        if last := self._app.last_end(partition):
            end = min(last, self._ends_ahead.pop(partition, last), key=attrgetter("offset"))
            if self.handled.get(partition, -1) >= end.offset:
                self._scored_until[partition] = end.at
            else:
                self._ends_ahead[partition] = end

    async def _restore(self) -> None:
        """From the checkpoints, once this worker has read all that the last holders wrote."""
        rebalances, follower = self._rebalances, self._follower
        if not self._context.settled.is_set():
            return
        await self._look_for_remade_topics()
        try:
            # Offsets first: the pages that are read after them can only be newer.
            spans = await asyncio.to_thread(
                unstored_spans, self._context.settings, self._assigned()
            )
            ends = await asyncio.to_thread(follower.present_ends)
            keeps, ahead, read = await asyncio.to_thread(self._plan, self._app.assigned())
            if not await asyncio.to_thread(follower.wait_for, lambda: follower.has_read(ends), 1):
                return
            restored = await asyncio.to_thread(
                self._models.restored,
                keeps,
                ids := self._ids_read(),
                lambda: rebalances == self._rebalances,
            )
        except (BrokerError, KafkaException) as error:
            log.warning("%s is delayed: %s", _RESTORING, error)
            await asyncio.sleep(1)
            return
        await self._app.read_again(self._assigned())
        for partition in filter(spans.get, spans) if rebalances == self._rebalances else ():
            await self._app.rewind(partition, spans[partition].start)
        if rebalances == self._rebalances:
            self._models.take_over(restored, time.time())
            self._checkpointer.begin({place: span.start for place, span in spans.items()}, ids)
            if set() < self._partitions < read:
                self._checkpointer.hurry(_KEYS_MOVE_WITHIN)
            self.resumed_at = {place: span.stop for place, span in spans.items()}
            self.is_replaying = any(spans.values())
            self._barriers, self._partitions, self.is_restored = ahead, read, True
            if self.is_replaying:
                log.info("learning again from %d records", sum(map(len, spans.values())))
            if ahead:
                log.info("partitions were added in the backlog: the workers pass there together")
            self._context.health.ready(_RESTORING)

    def _plan(self, assigned: set[Partition]) -> tuple[Keeps, list[Barrier], set[Partition]]:
        """Which sources this worker keeps, where it must wait, and all workers' partitions."""
        settings, admin = self._context.settings, self._context.admin
        own = {partition for partition in assigned if self._is_readings(partition)}
        read = None if admin is None else scored_partitions(admin, settings)
        own_names, names = _names(own), read and _names(read)

        def keeps(model: str, partition: str) -> bool:
            """Sources on no partition that is read stay with the model's owner."""
            is_read = partition in names if names else bool(partition)
            home = self._topics.journal, journal.home(model, self._homes)
            return partition in own_names or (not is_read and home in assigned)

        shared = {topic for topic, _ in (read or own) - own} & {topic for topic, _ in own}
        shared.discard(self._topics.repartition)
        if not (shared and self._models.is_set_for_order):
            return keeps, [], read or own
        return keeps, barriers(settings, shared), read or own

    async def _look_for_remade_topics(self) -> None:
        if (admin := self._context.admin) is None:
            return
        internal = [getattr(self._topics, role) for role in INTERNAL]
        names = {*internal, *(topic for topic, _ in self._app.assigned())}
        for topic, id in (await asyncio.to_thread(topic_ids, admin, names)).items():
            if self._ids.setdefault(topic, id) == id:
                continue
            if topic in internal:
                raise BrokerError(
                    f"the topic {topic} was made anew, so the worker must start again"
                )
            log.warning("the topic %s was made anew, and is read from its start", topic)
            self._ids[topic] = id
            self._remade.add(topic)

    async def _rewind_remade_topics(self) -> Collection[str]:
        remade, self._remade = self._remade, set()
        if remade:
            self._models.start_topics_anew(remade, self._ids_read())
            self._checkpointer.hurry(_KEYS_MOVE_WITHIN)  # earlier offsets now mean nothing
        for partition in (p for p in self._app.assigned() if p[0] in remade) if remade else ():
            self._queue.drop(partition)
            self.left.drop(partition)
            self._fetched_to.pop(partition, None)
            self.resumed_at[partition] = 0
            await self._app.rewind(partition, 0)
        return remade

    def _ids_read(self) -> dict[str, str]:
        own = self._topics.model_dump(exclude={"readings", "repartition"}).values()
        return {topic: id for topic, id in self._ids.items() if topic not in own}

    def _has_more(self, partition: Partition) -> bool:
        end = self._app.last_end(partition)
        return end is None or self._fetched_to.get(partition, -1) < end.offset

    def _assigned(self) -> list[Partition]:
        return [partition for partition in self._app.assigned() if self._is_readings(partition)]

    def _is_readings(self, partition: Partition) -> bool:
        return partition[0] not in (self._topics.labels, self._topics.journal)


def _names(partitions: set[Partition]) -> set[str]:
    return {f"{topic}:{number}" for topic, number in partitions}
