"""The three agents, and the commit of what the score and label agents have read."""

import asyncio
import logging
import time
from collections.abc import AsyncIterable, Awaitable, Callable, Sequence
from math import inf
from typing import Any

from siameseduo.errors import BrokerError, UnavailableError
from siameseduo.messages.readings import Reading, ReadingDecoder
from siameseduo.messages.records import Record, Refusal, origin
from siameseduo.worker.faust_internals import Fetch, Fetched, GroupApp, Partition
from siameseduo.worker.feed import ReadingsFeed
from siameseduo.worker.label_agent import LabelAgent
from siameseduo.worker.learn_agent import JournalOwner, WorkerContext
from siameseduo.worker.score_agent import ScoreAgent

log = logging.getLogger(__name__)

_TICK = 0.02
_COMMIT_EVERY = 5.0
_CHECKPOINT_BYTES_A_SECOND, _LONGEST_CHECKPOINT_GAP = 500_000, 60.0
_JOINING = "joining the consumer group"


class Agents:
    def __init__(
        self,
        app: GroupApp,
        shared: WorkerContext,
        feed: ReadingsFeed,
        scorer: ScoreAgent,
        labeller: LabelAgent,
        homes: int,
    ) -> None:
        self._app, self._shared, self._scorer, self._homes = app, shared, scorer, homes
        self._feed, self._labeller = feed, labeller
        self._topics = shared.settings.topics
        self._decoder = ReadingDecoder(shared.settings.input)
        self._owners: dict[int, JournalOwner] = {}
        self._handled: dict[Partition, int] = {}  # each labels partition's next offset
        self._committed: dict[Partition, int] = {}
        self._sending = asyncio.Lock()  # a commit must see the outbox run empty
        self._listening: dict[str, Callable[[Partition], bool]] = {}  # agents between fetches
        self._rebalances = 0
        self._member_at = self._next_checkpoint = -inf
        self._stopping = False
        self._failure: BaseException | None = None

        self._agent("score", feed.wants, self._score)
        self._agent("label", lambda partition: partition[0] == self._topics.labels, self._label)
        self._agent("learn", self._owner_wants, self._learn)
        app.on_partitions_revoked.connect(self._revoked)  # type: ignore[arg-type]
        app.on_partitions_assigned.connect(self._assigned)  # type: ignore[arg-type]
        shared.health.waiting(_JOINING)

    async def run(self) -> None:
        """Report and commit until cancelled. Raises whatever must end the worker."""
        health, next_look, next_commit = self._shared.health, 0.0, 0.0
        between_commits = min(_COMMIT_EVERY, self._shared.settings.stall_timeout / 20)
        health.progress("writing to Kafka")
        health.progress("fetching from Kafka")
        while True:
            await asyncio.sleep(_TICK)
            owners = (owner.failure for owner in self._owners.values())
            for failure in filter(None, (self._failure, self._app.crash_cause, *owners)):
                raise failure
            self._report()
            if time.monotonic() < next_look:
                continue
            next_look = time.monotonic() + 1
            await self._app.check_group()
            if self._is_fetching():
                health.progress("fetching from Kafka")
            asked = time.monotonic()
            if self._scorer.needs_order and await asyncio.to_thread(self._app.is_member):
                self._member_at = asked
            if time.monotonic() >= next_commit and await self.commit():
                next_commit = time.monotonic() + between_commits

    async def commit(self, timeout: float = 3.0, handing_over: bool = False) -> bool:
        """Commit offsets only once the broker has all that came of them.

        1. Send the reports, and wait until the broker has them and the predictions.
        2. Write the sources that changed, and wait again.
        3. Commit the offsets.
        """
        async with self._sending:
            # 1
            self._report(everything=True)
            offsets, readings = self.positions(), self._feed.handled
            if not await self._shared.outbox.acknowledged(timeout):
                return False
            # 2
            if not self._checkpoint(readings, handing_over):
                offsets = {key: offset for key, offset in offsets.items() if key not in readings}
            elif not await self._shared.outbox.acknowledged(timeout):
                return False
        # 3
        self._shared.health.progress("writing to Kafka")
        moved = {
            key: offset for key, offset in offsets.items() if self._committed.get(key) != offset
        }
        try:
            committed = await asyncio.wait_for(self._app.commit_offsets(moved), timeout)
        except TimeoutError:
            return False
        if committed:
            self._committed |= moved
        return committed

    async def stop(self) -> None:
        self._stopping = True
        for owner in self._owners.values():
            owner.stop()
        for owner in list(self._owners.values()):
            await asyncio.to_thread(owner.join, 5)
        if self._failure is None:
            await self.commit(handing_over=True)

    def _checkpoint(self, handled: dict[Partition, int], handing_over: bool) -> bool:
        """Whether the stored sources now reflect these offsets."""
        now = time.monotonic()
        if not self._feed.is_restored:
            return False
        if self._scorer.needs_order:
            # A worker back from a long pause must not overwrite what its successor has stored.
            is_member = now - self._member_at < self._shared.settings.session_timeout
            if not is_member or (now < self._next_checkpoint and not handing_over):
                return False
        read = {f"{topic}:{number}": (at, time.time()) for (topic, number), at in handled.items()}
        size = self._scorer.checkpoint(read, everything=handing_over)
        self._next_checkpoint = now + min(
            size / _CHECKPOINT_BYTES_A_SECOND, _LONGEST_CHECKPOINT_GAP
        )
        return True

    def _report(self, everything: bool = False) -> None:
        """A report is taken before it is sent, so one that fails is not met again."""
        while True:
            try:
                return self._scorer.report(everything)
            except BrokerError:
                raise
            except Exception:
                log.exception("a report was dropped")

    def _is_fetching(self) -> bool:
        """Or has no need to: a partition is not fetched while its agent is busy."""
        since, wishes = self._app.seconds_since_fetch(), self._listening.values()
        if since is not None and since < 2:
            return True
        wanted = any(wish(partition) for wish in wishes for partition in self._app.assigned())
        return self._shared.settled.is_set() and not wanted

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
                    await self._shared.outbox.room()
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

    async def _score(self, fetch: Fetched) -> None:
        if records := await self._feed.take(fetch):
            await self._sparing_the_rest(self._score_records, records, "score")
            self._shared.metrics.tombstones.inc(sum(record.value is None for record in records))
            oldest = min(batch[0].timestamp for batch in (records, *fetch.values()))
            self._shared.metrics.latency.observe(max(0, time.time() - oldest / 1000))
        async with self._sending:
            self._feed.scored()

    async def _score_records(self, records: Sequence[Record]) -> None:
        readings, refusals = await self._decode(records)
        async with self._sending:
            for record, cause in refusals:
                self._shared.outbox.dead_letter(record, cause, "score")
            self._scorer.score(readings, time.time())
            self._report()

    async def _sparing_the_rest(
        self,
        handle: Callable[[Sequence[Record]], Awaitable[None]],
        records: Sequence[Record],
        stage: str,
    ) -> None:
        """After a fault that nobody foresaw, halve the records until its cause stands alone."""
        try:
            await handle(records)
        except BrokerError:
            raise
        except Exception as error:
            if len(records) == 1:
                log.exception("the %s agent failed on %s", stage, origin(records[0]))
                self._shared.outbox.dead_letter(records[0], f"it caused {error!r}", stage)
                return
            for half in (records[: len(records) // 2], records[len(records) // 2 :]):
                await self._sparing_the_rest(handle, half, stage)

    async def _decode(self, records: Sequence[Record]) -> tuple[list[Reading], list[Refusal]]:
        if not self._decoder.blocks:
            return self._decoder.decode(records)
        activity = "waiting for the schema registry"
        while True:
            try:
                decoded = await asyncio.to_thread(self._decoder.decode, records)
            except UnavailableError as error:
                log.warning("readings are delayed: %s", error)
                self._shared.health.waiting(activity)
                await asyncio.sleep(1)
            else:
                self._shared.health.ready(activity)
                return decoded

    async def _label(self, fetch: Fetched) -> None:
        """A range can take seconds, so each label counts as handled by itself."""
        rebalances = self._rebalances
        for partition, records in fetch.items():
            for record in records:
                if self._rebalances != rebalances or self._stopping:
                    return  # the rest is fetched again, by whoever has the partition
                await self._sparing_the_rest(self._labeller.forward, [record], "label")
                self._handled[partition] = record.offset + 1
        if self._rebalances == rebalances:
            self._handled |= fetch.positions

    async def _learn(self, fetch: Fetch) -> None:
        for number, owner in list(self._owners.items()):
            if records := fetch.get((self._topics.journal, number)):
                owner.offer(records)
            while not owner.rewinds.empty():
                await self._app.rewind((self._topics.journal, number), owner.rewinds.get())

    def positions(self) -> dict[Partition, int]:
        """The journal's are committed only for lag monitors: the state has the true ones."""
        return (
            self._feed.handled
            | self._handled
            | {
                (self._topics.journal, number): owner.position
                for number, owner in self._owners.items()
                if owner.position is not None
            }
        )

    async def _revoked(self, app: Any, revoked: set[Partition], /, **signal: Any) -> None:
        self._rebalances += 1
        self._shared.settled.clear()
        self._shared.health.waiting(_JOINING)
        if revoked:
            await self.commit(timeout=1.5, handing_over=True)
        self._feed.interrupt()
        self._handled.clear()
        self._committed.clear()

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
                self._owners[number] = JournalOwner(number, self._shared, self._app.is_member)
                self._owners[number].start()
        self._feed.interrupt()
        self._member_at = time.monotonic()
        self._shared.settled.set()
        self._shared.health.ready(_JOINING)
        log.info("assigned %d partitions; learning on %s", len(assigned), sorted(owned))
