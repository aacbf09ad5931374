"""Every reach into Faust's and aiokafka's private parts. Both are pinned exactly.

Faust's own path from a topic to an agent costs 450 us a message, drops messages at a rebalance
and commits past failures. So here an agent pulls whole fetches from the group's consumer, nothing
that was fetched is ever dropped, and offsets are committed only when the worker says so.
"""

import asyncio
import re
import time
from collections.abc import Callable, Coroutine, Mapping, Sequence
from typing import Any, TypeVar

import aiokafka
import faust
from aiokafka.coordinator.assignors.roundrobin import RoundRobinPartitionAssignor
from aiokafka.errors import IllegalStateError, KafkaError
from faust.app.base import BootStrategy
from faust.transport.drivers import aiokafka as driver

from siameseduo.messages.records import Record
from siameseduo.settings import Settings

Partition = tuple[str, int]
Fetch = Mapping[Partition, Sequence[Record]]
Result = TypeVar("Result")

_POLL_MS = 100
_FETCH_RECORDS = 5000


class _Thread(driver.AIOKafkaConsumerThread):
    app: "GroupApp"

    def _create_worker_consumer(self, transport: Any) -> aiokafka.AIOKafkaConsumer:
        settings = self.app.deployment
        session_ms = int(settings.session_timeout * 1000)
        return aiokafka.AIOKafkaConsumer(
            bootstrap_servers=[address.strip() for address in settings.broker.split(",")],
            client_id=settings.name,
            group_id=settings.name,
            partition_assignment_strategy=[RoundRobinPartitionAssignor],
            enable_auto_commit=False,
            auto_offset_reset="earliest",
            isolation_level="read_committed",
            fetch_max_wait_ms=self.app.fetch_wait_ms,  # Faust fixes it at 1500
            session_timeout_ms=session_ms,
            rebalance_timeout_ms=session_ms,
            request_timeout_ms=session_ms + 4000,
            heartbeat_interval_ms=min(1000, session_ms // 3),
            metadata_max_age_ms=5000,  # how soon new partitions and topics are found
            **settings.security.for_aiokafka(),
        )

    async def subscribe(self, topics: Any) -> None:
        settings = self.app.deployment
        own = settings.topics
        names = [own.labels, own.journal, *settings.input.topics]
        wanted: dict[str, Any] = {"topics": names if names[2:] else [*names, own.readings]}
        if pattern := settings.input.pattern:
            # However wide the pattern, the worker never reads its own output.
            outputs = "|".join(re.escape(v) for k, v in own.model_dump().items() if k != "readings")
            listed = "|".join(map(re.escape, names))
            wanted = {"pattern": rf"(?:{listed}|(?!(?:{outputs})$)(?:{pattern}))$"}
        consumer = self._ensure_consumer()
        await self.call_thread(consumer.subscribe, listener=self._rebalance_listener, **wanted)


class _Consumer(driver.Consumer):
    def _new_consumer_thread(self) -> _Thread:
        return _Thread(self, loop=self.loop, beacon=self.beacon)

    async def _drain_messages(self, fetcher: Any) -> None:
        """The agents fetch for themselves."""

    async def perform_seek(self) -> None:
        """aiokafka starts each new assignment at the committed offsets by itself."""

    async def verify_all_partitions_active(self) -> None:
        """The worker's own watchdog does this."""


class _Transport(driver.Transport):
    Consumer = _Consumer


class _Boot(BootStrategy):
    enable_kafka_producer = False
    enable_web = False


class GroupApp(faust.App):
    """A Faust app whose consumer is at the agents' service."""

    BootStrategy = _Boot

    def __init__(self, settings: Settings, fetch_wait_ms: int) -> None:
        self.deployment, self.fetch_wait_ms = settings, fetch_wait_ms
        super().__init__(
            settings.name,
            broker="kafka://unused",
            loop=asyncio.get_running_loop(),
            topic_allow_declare=False,
            topic_disable_leader=True,
            stream_recovery_delay=0,
            stream_wait_empty=False,
            web_enabled=False,
        )

    def _new_transport(self) -> _Transport:
        return _Transport(self.conf.broker_consumer, self)

    def _create_directories(self) -> None:
        """A worker needs no disk."""

    @property
    def crash_cause(self) -> BaseException | None:
        return self._crash_reason

    def fetches(self, wanted: Callable[[Partition], bool]) -> faust.Channel[Any]:
        """A channel of whole fetches from the assigned partitions that are `wanted` just then.

        A partition that is not wanted waits where it is. An empty fetch comes now and then.
        """
        app = self

        class Fetches(faust.Channel[Any]):
            async def __anext__(self) -> Any:
                return _Fetched(await app._fetch(wanted))

        return Fetches(self)

    def assigned(self) -> set[Partition]:
        return set(self._client.assignment()) if self._client else set()

    def end_of(self, partition: Partition) -> int | None:
        """The partition's end, as of the last fetch."""
        try:
            end: int | None = self._client.last_stable_offset(aiokafka.TopicPartition(*partition))
        except (AssertionError, AttributeError):  # no longer assigned
            return None
        return end

    def seconds_since_fetch(self) -> float | None:
        """Since the broker last answered a fetch. None if it has not, under this assignment."""
        try:
            stamps = [self._client.last_poll_timestamp(tp) for tp in self.assigned()]
        except (AssertionError, AttributeError):
            return None
        newest = max(filter(None, stamps), default=None)
        return newest and time.time() - newest / 1000

    async def rewind(self, partition: Partition, offset: int) -> None:
        async def seek() -> None:
            if partition in self.assigned():
                self._client.seek(aiokafka.TopicPartition(*partition), offset)

        await self._in_thread(seek())

    async def commit_offsets(self, offsets: Mapping[Partition, int]) -> bool:
        """Of the partitions still assigned. False if the group refused, as in a rebalance."""

        async def commit() -> bool:
            owned = {tp: offsets[tp] for tp in self._client.assignment() if tp in offsets}
            try:
                if owned:
                    await self._client.commit(owned)
            except (KafkaError, IllegalStateError) as error:
                self.log.warning("offsets were not committed: %s", type(error).__name__)
                return False
            return True

        return await self._in_thread(commit())

    @property
    def _client(self) -> Any:
        consumer: Any = self._consumer
        return consumer and consumer._thread._consumer

    async def _fetch(self, wanted: Callable[[Partition], bool]) -> Fetch:
        partitions = [partition for partition in self.assigned() if wanted(partition)]
        if not partitions or self.should_stop:
            await asyncio.sleep(_POLL_MS / 5000)
            return {}
        fetch: Fetch = await self._in_thread(
            self._client.getmany(*partitions, timeout_ms=_POLL_MS, max_records=_FETCH_RECORDS)
        )
        return fetch

    async def _in_thread(self, call: Coroutine[Any, Any, Result]) -> Result:
        consumer: Any = self.consumer
        future = asyncio.run_coroutine_threadsafe(call, consumer._thread.thread_loop)
        return await asyncio.wrap_future(future)


class _Fetched(dict[Partition, Sequence[Record]]):
    """Faust's stream takes a false value for no value."""

    def __bool__(self) -> bool:
        return True
