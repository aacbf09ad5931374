"""Every reach into Faust's and aiokafka's private parts. Both are pinned exactly.

Faust's own path from a topic to an agent costs 450 us a message, drops messages at a rebalance
and commits past failures. So here an agent pulls whole fetches from the group's consumer, nothing
that was fetched is ever dropped, and offsets are committed only when the worker says so.
"""

import asyncio
import re
import time
from collections.abc import Callable, Coroutine, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, TypeVar

import aiokafka
import faust
from aiokafka.consumer import fetcher
from aiokafka.coordinator.assignors.roundrobin import RoundRobinPartitionAssignor
from aiokafka.errors import IllegalStateError, KafkaError
from aiokafka.record import default_records, memory_records
from faust.app.base import BootStrategy
from faust.tables.manager import TableManager
from faust.transport.drivers import aiokafka as driver

from siameseduo.errors import BrokerError
from siameseduo.messages.records import Record
from siameseduo.settings import Settings

Partition = tuple[str, int]
Fetch = Mapping[Partition, Sequence[Record]]
Result = TypeVar("Result")

_POLL_MS = 100
_FETCH_RECORDS = 20_000


class _Batches:
    """A partition's share of a fetch, with its bytes kept for a second reading."""

    def __init__(self, data: bytes) -> None:
        self.data, batches = data, memory_records.MemoryRecords(data)
        self.has_next, self.next_batch = batches.has_next, batches.next_batch
        self.size_in_bytes = batches.size_in_bytes

    def go_on_leniently(self, offset: int) -> None:
        """From the batch that holds `offset`, with aiokafka's slow parser in pure Python."""
        slices, rest = memory_records._MemoryRecordsPy(self.data), []
        while slices.has_next():
            data = slices._next_slice
            if (batch := slices.next_batch()).next_offset > offset:
                batch = default_records._DefaultRecordBatchPy(data)
                batch._maybe_uncompress()
                batch._buffer = _Lenient(batch._buffer)
                rest.append(batch)
        self.has_next, self.next_batch = rest.__len__, lambda: rest.pop(0)


class _Lenient(bytearray):
    def __getitem__(self, index: Any) -> Any:
        found = super().__getitem__(index)
        return _Lenient(found) if isinstance(index, slice) else found

    def decode(self, encoding: str = "utf-8", errors: str = "replace") -> str:
        return super().decode(encoding, errors)


class _PartitionRecords(fetcher.PartitionRecords):  # type: ignore[misc]
    def _consumer_record(self, partition: Partition, raw: Any) -> Record:
        """Far quicker to make than aiokafka's own record."""
        topic, number = partition
        return Record(topic, number, raw.offset, raw.timestamp, raw.key, raw.value, raw.headers)

    def _unpack_records(self) -> Iterator[Record]:
        """A broker accepts a header name that is not UTF-8. aiokafka would raise at it for ever."""
        try:
            yield from super()._unpack_records()
        except UnicodeDecodeError:
            self._records.go_on_leniently(self.next_fetch_offset)
            self._check_crcs = False  # it cannot check a batch that is already uncompressed
            yield from super()._unpack_records()


fetcher.MemoryRecords, fetcher.PartitionRecords = _Batches, _PartitionRecords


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
            max_poll_interval_ms=2**31 - 1,  # a spare worker never polls, and must stay a member
            metadata_max_age_ms=5000,  # how soon new partitions and topics are found
            **settings.security.for_aiokafka(),
        )

    async def on_start(self) -> None:
        try:
            await super().on_start()
        except KafkaError as error:
            raise BrokerError(f"cannot join the consumer group: {error}") from error

    async def on_thread_stop(self) -> None:
        # With the broker away, aiokafka lets out its own cancellation, and the stop would hang.
        with suppress(asyncio.CancelledError):
            await super().on_thread_stop()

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


class _Tables(TableManager):
    async def on_start(self) -> None:
        """Faust first waits a second for tables to be declared. There are none."""
        await self._update_channels()
        await self.recovery.start()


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
            TableManager=_Tables,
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

    async def check_group(self) -> None:
        """Raise what the group has refused. aiokafka waits until somebody has taken it."""

        async def check() -> None:
            self._client._coordinator.check_errors()

        if self._client and self._client._coordinator:
            await self._reading(check())

    def is_member(self) -> bool:
        """Whether the group answers a heartbeat now, with no rebalance due. For other threads."""

        async def heartbeat() -> bool:
            coordinator, state = self._client._coordinator, self._client._subscription

            def is_settled() -> bool:
                rejoining = coordinator.need_rejoin(state.subscription)
                return not (rejoining or state.reassignment_in_progress)

            if coordinator.coordinator_id is None or not is_settled():
                return False
            return await coordinator._do_heartbeat() and is_settled()

        try:
            return self._submit(heartbeat()).result(self.deployment.session_timeout)
        except (TimeoutError, KafkaError):
            return False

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
                self.log.debug("offsets were not committed: %s", type(error).__name__)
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
        fetch: Fetch = await self._reading(
            self._client.getmany(*partitions, timeout_ms=_POLL_MS, max_records=_FETCH_RECORDS)
        )
        return fetch

    async def _reading(self, call: Coroutine[Any, Any, Result]) -> Result:
        try:
            return await self._in_thread(call)
        except KafkaError as error:
            raise BrokerError(f"cannot read from Kafka: {error}") from error

    async def _in_thread(self, call: Coroutine[Any, Any, Result]) -> Result:
        return await asyncio.wrap_future(self._submit(call))

    def _submit(self, call: Coroutine[Any, Any, Result]) -> Future[Result]:
        consumer: Any = self.consumer
        return asyncio.run_coroutine_threadsafe(call, consumer._thread.thread_loop)


class _Fetched(dict[Partition, Sequence[Record]]):
    """Faust's stream takes a false value for no value."""

    def __bool__(self) -> bool:
        return True
