"""Runs a worker's agents, and commits what the score and label agents have read."""

import asyncio
import logging
import time
from collections.abc import AsyncIterable, Awaitable, Callable
from math import inf
from typing import Any

from siameseduo.kafka.cluster.commits import commit_note
from siameseduo.kafka.cluster.topics import Trimmer
from siameseduo.worker.agents.fenced import FencedAgent
from siameseduo.worker.agents.label import LabelAgent
from siameseduo.worker.agents.learn import LearnAgent
from siameseduo.worker.agents.repartition import RepartitionAgent
from siameseduo.worker.agents.score import ScoreAgent
from siameseduo.worker.context import WorkerContext
from siameseduo.worker.faust_internals import Fetch, Fetched, GroupApp, Partition
from siameseduo.worker.serving.checkpoint import Checkpointer

log = logging.getLogger(__name__)

_TICK = 0.02
_COMMIT_EVERY = 5.0
_STORE_AT_STOP = 6.0  # seconds; the next worker learns the rest again
JOINING = "joining the consumer group"


class Agents:
    """Gives each agent its share of the group's partitions, as those come and go.

    The score and label agents run on the event loop. Each journal partition gets a learn agent,
    and the repartition topic's first partition the repartition agent, in threads of their own.
    """

    def __init__(
        self,
        app: GroupApp,
        context: WorkerContext,
        scorer: ScoreAgent,
        labeller: LabelAgent,
        checkpointer: Checkpointer,
        repartitioner: Callable[[], RepartitionAgent],
        homes: int,
    ) -> None:
        """`repartitioner` makes that agent. Models are spread over `homes` partitions."""
        self._app, self._context, self._homes = app, context, homes
        self._topics, self._trimmer = context.settings.topics, Trimmer(context.admin)
        self._new_repartitioner = repartitioner
        self._repartitioner: RepartitionAgent | None = None
        self._scorer, self._labeller, self._checkpointer = scorer, labeller, checkpointer
        self._feed, self._models = scorer.feed, scorer.models
        self._owners: dict[int, LearnAgent] = {}
        self._committed: dict[Partition, tuple[int, str]] = {}
        self._listening: dict[str, Callable[[Partition], bool]] = {}  # agents between fetches
        self._member_at = -inf
        self._stopping = False
        self._failure: BaseException | None = None

        self._agent("score", scorer.feed.wants, scorer.handle)
        self._agent("label", lambda partition: partition[0] == self._topics.labels, labeller.handle)
        self._agent("learn", self._owner_wants, self._learn)
        app.on_partitions_revoked.connect(self._revoked)  # type: ignore[arg-type]
        app.on_partitions_assigned.connect(self._assigned)  # type: ignore[arg-type]

    async def run(self) -> None:
        """Report and commit until cancelled. Raises whatever must end the worker."""
        health, next_look, next_commit = self._context.health, 0.0, 0.0
        between_commits = min(_COMMIT_EVERY, self._context.settings.stall_timeout / 20)
        health.progress("writing to Kafka")
        health.progress("fetching from Kafka")
        while True:
            await asyncio.sleep(_TICK)
            threads = (thread.failure for thread in self._threads())
            for failure in filter(None, (self._failure, self._app.crash_cause, *threads)):
                raise failure
            self._models.report()
            if time.monotonic() < next_look:
                continue
            next_look = time.monotonic() + 1
            await self._app.check_group()
            if self._is_fetching():
                health.progress("fetching from Kafka")
            asked = time.monotonic()
            if self._models.needs_order and await asyncio.to_thread(self._app.is_member):
                self._member_at = asked
            if time.monotonic() >= next_commit and await self.commit():
                # A large fleet's pages take many rounds, and the offsets wait for the last.
                next_commit = time.monotonic() + between_commits * (not self._checkpointer.has_more)

    async def commit(self, timeout: float = 3.0, handing_over: bool = False) -> bool:
        """Commit offsets only once the broker has all that came of them.

        1. Send the reports, and wait until the broker has them and the predictions.
        2. Store the sources that are due. If that takes long, a later commit covers it.
        3. Commit the offsets, each with where the stored sources stand.
        """
        checkpointer = self._checkpointer
        await checkpointer.finish_round(timeout if handing_over else 0)
        async with self._scorer.sending:
            # 1
            self._models.report(everything=True)
            offsets, readings = self.positions(), self._feed.handled
            if not await self._context.outbox.acknowledged(timeout):
                return False
            # 2
            if readings is self._feed.handled and self._may_store():
                checkpointer.start_round(readings, handing_over)
        await checkpointer.finish_round(timeout)
        # 3
        self._context.health.progress("writing to Kafka")
        told, learned = checkpointer.stored
        commits = {key: (offset, "") for key, offset in offsets.items() if key not in readings}
        for key in told.keys() & readings.keys():
            offset = max(min(offsets[key], told[key]), self._feed.resumed_at.get(key, 0))
            commits[key] = offset, commit_note(offset, learned[key])
        moved = {key: each for key, each in commits.items() if self._committed.get(key) != each}
        try:
            committed = await asyncio.wait_for(self._app.commit_offsets(moved), timeout)
        except TimeoutError:
            return False
        if committed:
            self._committed |= moved
            copies = (
                k for k in learned.keys() & commits.keys() if k[0] == self._topics.repartition
            )
            self._trimmer.trim({key: min(learned[key], commits[key][0]) for key in copies})
        return committed

    async def stop(self) -> None:
        self._stopping = True
        for thread in (threads := self._threads()):
            thread.stop()
        for thread in threads:
            await asyncio.to_thread(thread.join, 5)
        deadline, has_more = time.monotonic() + _STORE_AT_STOP, self._failure is None
        while has_more and time.monotonic() < deadline:
            has_more = await self.commit(handing_over=True) and self._checkpointer.has_more
        self._feed.interrupt()
        self._labeller.interrupt()

    def _threads(self) -> list[FencedAgent]:
        return [*self._owners.values(), *filter(None, [self._repartitioner])]

    def _may_store(self) -> bool:
        """A worker back from a long pause must not overwrite what its successor has stored."""
        is_member = time.monotonic() - self._member_at < self._context.settings.session_timeout
        return self._feed.is_restored and (is_member or not self._models.needs_order)

    def _is_fetching(self) -> bool:
        """Or has no need to: a partition is not fetched while its agent is busy."""
        since, wishes = self._app.seconds_since_fetch(), self._listening.values()
        if since is not None and since < 2:
            return True
        wanted = any(wish(partition) for wish in wishes for partition in self._app.assigned())
        return self._context.settled.is_set() and not wanted

    def _agent(
        self,
        name: str,
        wanted: Callable[[Partition], bool],
        handle: Callable[[Fetched], Awaitable[None]],
    ) -> None:
        async def agent(fetches: AsyncIterable[Fetched]) -> None:
            try:
                async for fetch in fetches:
                    if self._stopping or self._failure:
                        break
                    del self._listening[name]
                    await handle(fetch)
                    await self._context.outbox.room()
                    self._listening[name] = wanted
            except BaseException as error:
                # Faust would restart the agent, and so pass over the fetch that it held.
                if not self._stopping:
                    self._failure = self._failure or error
                if not isinstance(error, Exception):
                    raise
            await asyncio.Future()

        self._listening[name] = wanted
        self._app.agent(self._app.fetches(wanted), name=name)(agent)

    def _owner_wants(self, partition: Partition) -> bool:
        owner = self._owners.get(partition[1]) if partition[0] == self._topics.journal else None
        return bool(owner and owner.wants_records and owner.rewinds.empty())

    async def _learn(self, fetch: Fetch) -> None:
        for number, owner in list(self._owners.items()):
            if records := fetch.get((self._topics.journal, number)):
                owner.offer(records)
            while not owner.rewinds.empty():
                await self._app.rewind((self._topics.journal, number), owner.rewinds.get())

    def positions(self) -> dict[Partition, int]:
        """The journal's are committed only for lag monitors: the state has the true ones."""
        journal = {
            (self._topics.journal, number): owner.position
            for number, owner in self._owners.items()
            if owner.position is not None
        }
        return self._feed.short_of_uncopied(self._feed.handled) | self._labeller.handled | journal

    async def _revoked(self, app: Any, revoked: set[Partition], /, **signal: Any) -> None:
        self._context.settled.clear()
        self._context.health.waiting(JOINING)
        if revoked:
            await self.commit(timeout=1.5, handing_over=True)
        self._feed.interrupt()
        self._labeller.interrupt()
        self._committed = {}

    async def _assigned(self, app: Any, assigned: set[Partition], /, **signal: Any) -> None:
        """An owner that keeps its partition keeps its lease: if that went stale, it is fenced."""
        if self._stopping:
            return
        owned = {n for topic, n in assigned if topic == self._topics.journal and n < self._homes}
        for number in self._owners.keys() - owned:
            self._owners.pop(number).stop()
        for number in owned:
            if owner := self._owners.get(number):
                owner.resume()
            else:
                self._owners[number] = LearnAgent(number, self._context, self._app.is_member)
                self._owners[number].start()
        self._place_repartitioner((self._topics.repartition, 0) in assigned)
        self._feed.interrupt()
        self._member_at = time.monotonic()
        self._context.settled.set()
        self._context.health.ready(JOINING)
        log.info("assigned %d partitions; learning on %s", len(assigned), sorted(owned))

    def _place_repartitioner(self, is_here: bool) -> None:
        if is_here and self._repartitioner is None:
            self._repartitioner = self._new_repartitioner()
            self._repartitioner.start()
        elif self._repartitioner and not is_here:
            self._repartitioner.stop()
            self._repartitioner = None
