"""Every reach into Faust's and aiokafka's private parts. Both are pinned exactly.

Faust's own path from a topic to an agent costs 450 us a message, drops messages at a rebalance
and commits past failures. So here an agent pulls whole fetches from the group's consumer, nothing
that was fetched is ever dropped, and offsets are committed only when the worker says so.
"""

import asyncio
import time
from collections.abc import Callable, Coroutine, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from math import inf
from types import SimpleNamespace
from typing import Any, NamedTuple, TypeVar

import aiokafka
import faust
from aiokafka.consumer import fetcher, subscription_state
from aiokafka.coordinator.assignors.roundrobin import RoundRobinPartitionAssignor
from aiokafka.coordinator.protocol import ConsumerProtocolMemberAssignment
from aiokafka.errors import (
    CorruptRecordException,
    IllegalGenerationError,
    IllegalStateError,
    InconsistentGroupProtocolError,
    KafkaError,
    RebalanceInProgressError,
    UnknownMemberIdError,
)
from aiokafka.record import default_records, memory_records
from faust.app.base import BootStrategy
from faust.tables.manager import TableManager
from faust.transport.drivers import aiokafka as driver

from siameseduo.errors import BrokerError
from siameseduo.kafka.cluster.topics import is_readings_topic
from siameseduo.kafka.state.layout import ASSIGNOR
from siameseduo.messages.records import Record
from siameseduo.settings import Settings

Partition = tuple[str, int]
Fetch = Mapping[Partition, Sequence[Record]]
Result = TypeVar("Result")

_POLL_MS = 100
_REFUSALS = IllegalGenerationError, RebalanceInProgressError, UnknownMemberIdError
_LONGEST_UNWATCHED = 1.0  # seconds between takings from a partition


class End(NamedTuple):
    """Where a partition ended, and when."""

    offset: int
    at: float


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
    """Unpacks a Kafka batch at a time, into records that are quicker to make than aiokafka's."""

    next_fetch_offset: int
    _check_crcs: bool
    _rest: Sequence[Record] = ()  # of the last batch unpacked
    _rest_ends = 0

    def take(self, most: int) -> list[Record]:
        """The next records. Fewer than `most` are the last."""
        taken, end = list(self._rest), max(self._rest_ends, self.next_fetch_offset)
        while len(taken) < most and self._records.has_next():
            batch = self._records.next_batch()
            if self._check_crcs and not batch.validate_crc():
                raise CorruptRecordException(f"Invalid CRC - {self._tp}")
            try:
                taken += self._unpacked(batch, end) if self._is_committed_data(batch) else ()
                end = max(end, batch.next_offset)  # a compacted batch may end after its last record
            except UnicodeDecodeError:
                # A broker accepts a header name that is not UTF-8. aiokafka would raise for ever.
                self._records.go_on_leniently(end)
                self._check_crcs = False  # it cannot check a batch that is already uncompressed
        self._rest, self._rest_ends = taken[most:], end
        self.next_fetch_offset = self._rest[0].offset if self._rest else end
        return taken[:most]

    def _unpack_records(self) -> None:
        """aiokafka's generator would hold the fetch in a cycle until the next collection."""

    def _unpacked(self, batch: Any, start: int) -> list[Record]:
        topic, number = self._tp
        return [
            Record(topic, number, offset, raw.timestamp, raw.key, raw.value, raw.headers)
            for raw in batch
            if (offset := raw.offset) >= start
        ]

    def _is_committed_data(self, batch: Any) -> bool:
        if batch.producer_id is None:  # a format from before transactions
            return True
        self._consume_aborted_up_to(batch.base_offset)
        if not batch.is_control_batch:
            return not (batch.is_transactional and batch.producer_id in self._aborted_producers)
        marker = next(batch, None)  # the cleaner leaves a producer's last one empty
        if marker and fetcher.ControlRecord.parse(marker.key) == fetcher.ABORT_MARKER:
            self._aborted_producers.discard(batch.producer_id)
        return False


class _FetchResult(fetcher.FetchResult):  # type: ignore[misc]
    _partition_records: Any

    def getall(self, max_records: int) -> list[Record]:
        if not (self.has_more() and self.check_assignment(self._topic_partition)):
            return []
        records: list[Record] = self._partition_records.take(max_records)
        self._update_position()
        if len(records) < max_records:
            self._partition_records = None
        return records


class _PartitionState(subscription_state.TopicPartitionState):  # type: ignore[misc]
    """aiokafka moves without a word from an offset that the broker no longer has."""

    start: int | None = None  # where reading began, or began again
    missing: int | None = None  # that offset, until it is reported
    end: End | None = None

    def await_reset(self, strategy: int) -> None:
        if self.has_valid_position and self.missing is None:
            self.missing = self.position
        super().await_reset(strategy)

    def reset_to(self, position: int) -> None:
        super().reset_to(position)
        self.start = position

    def seek(self, position: int) -> None:
        super().seek(position)
        self.start = position


class _Fetcher(fetcher.Fetcher):  # type: ignore[misc]
    async def _proc_fetch_request(self, assignment: Any, node: int, request: Any) -> Any:
        """An answer may be read long after it was given, so its ends date from the asking."""
        asked = time.time()
        has_news = await super()._proc_fetch_request(assignment, node, request)
        for topic, partitions in request.topics:
            for number, *_ in partitions:
                state = assignment.state_value(aiokafka.TopicPartition(topic, number))
                if state.lso is not None and state.timestamp >= int(1000 * asked):  # was answered
                    state.end = End(state.lso, asked)
        return has_news


aiokafka.consumer.consumer.Fetcher = _Fetcher
fetcher.MemoryRecords, fetcher.PartitionRecords = _Batches, _PartitionRecords
fetcher.FetchResult = _FetchResult
subscription_state.TopicPartitionState = _PartitionState


class _Assignor(RoundRobinPartitionAssignor):  # type: ignore[misc]
    """Partitions with the same number go to the same worker, whatever their topics.

    So a source that is keyed alike on several topics is on one worker. A group admits only members
    that know its assignor, so none of another stored format can join.
    """

    name = ASSIGNOR

    @classmethod
    def assign(cls, cluster: Any, members: Mapping[str, Any]) -> dict[str, Any]:
        shares: dict[str, dict[str, list[int]]] = {member: {} for member in members}
        for topic in {topic for metadata in members.values() for topic in metadata.subscription}:
            readers = sorted(m for m, metadata in members.items() if topic in metadata.subscription)
            for number in sorted(cluster.partitions_for_topic(topic) or ()):
                shares[readers[number % len(readers)]].setdefault(topic, []).append(number)
        return {
            member: ConsumerProtocolMemberAssignment(cls.version, sorted(share.items()), b"")
            for member, share in shares.items()
        }


def _log_unless_refused(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """A commit that timed out goes on in aiokafka, and a rebalance may then refuse it."""
    if not isinstance(context.get("exception"), _REFUSALS):
        loop.default_exception_handler(context)


class _Thread(driver.AIOKafkaConsumerThread):
    app: "GroupApp"

    def _create_worker_consumer(self, transport: Any) -> aiokafka.AIOKafkaConsumer:
        settings = self.app.deployment
        session_ms = int(settings.session_timeout * 1000)
        usual = {
            "client_id": settings.name,
            "fetch_max_wait_ms": self.app.fetch_wait_ms,  # Faust fixes it at 1500
            "request_timeout_ms": session_ms + 4000,
            "heartbeat_interval_ms": min(300, session_ms // 3),  # how soon a rebalance is heard of
            "max_partition_fetch_bytes": 4 << 20,  # so that a batch has several readings a source
            "metadata_max_age_ms": 5000,  # how soon new partitions and topics are found
        }
        consumer = aiokafka.AIOKafkaConsumer(
            bootstrap_servers=[address.strip() for address in settings.broker.split(",")],
            group_id=settings.name,
            partition_assignment_strategy=[_Assignor],
            enable_auto_commit=False,
            auto_offset_reset="earliest",
            isolation_level="read_committed",
            session_timeout_ms=session_ms,
            rebalance_timeout_ms=session_ms,
            max_poll_interval_ms=2**31 - 1,  # a spare worker never polls, and must stay a member
            **usual | settings.client_options.for_aiokafka(),
            **settings.security.for_aiokafka(),
        )
        look_again = consumer._client.force_metadata_update

        def on_partition_lost() -> Any:
            """The one sign that a fetch met no such topic."""
            self.app.watched.clear()
            return look_again()

        consumer._client.force_metadata_update = on_partition_lost
        return consumer

    async def on_start(self) -> None:
        asyncio.get_running_loop().set_exception_handler(_log_unless_refused)
        try:
            await super().on_start()
        except KafkaError as error:
            raise BrokerError(f"cannot join the consumer group: {error}") from error

    async def on_thread_stop(self) -> None:
        # With the broker away, aiokafka lets out its own cancellation, and the stop would hang.
        with suppress(asyncio.CancelledError):
            await super().on_thread_stop()

    async def subscribe(self, topics: Any) -> None:
        settings, consumer = self.app.deployment, self._ensure_consumer()
        own = [settings.topics.labels, settings.topics.journal, settings.topics.repartition]
        listener = self._rebalance_listener

        async def subscribe() -> None:
            if not settings.input.pattern:
                readings = settings.input.topics or [settings.topics.readings]
                consumer.subscribe([*own, *readings], listener=listener)
                return
            # A test of each name, since not every pattern can be put inside another.
            test = SimpleNamespace(match=lambda t: t in own or is_readings_topic(settings, t))
            consumer._subscription.subscribe_pattern(test, listener)
            consumer._client.set_topics([])  # all of them

        await self.call_thread(subscribe)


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

    def __init__(
        self,
        settings: Settings,
        fetch_wait_ms: int,
        on_reset: Callable[[Partition, int, int], None] = lambda partition, missing, start: None,
    ) -> None:
        """`on_reset` hears of an offset that the broker has lost, and where reading goes on."""
        self.deployment, self.fetch_wait_ms = settings, fetch_wait_ms
        self._on_reset = on_reset
        # When each partition was last taken from, if it has been followed since its last records.
        self.watched: dict[Partition, float] = {}
        self.fetch_size: Callable[[], int] = lambda: 20_000  # records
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
                return await app._fetch(wanted)

        return Fetches(self)

    def assigned(self) -> set[Partition]:
        return set(self._client.assignment()) if self._client else set()

    async def offset_spans(self) -> dict[Partition, range]:
        """For each partition, from where this assignment began reading to its end just now.

        The broker is asked: a partition whose agent is busy is not fetched, so its end is stale.
        """

        async def spans() -> dict[Partition, range]:
            starts = {tp: s.start for tp, s in self._states().items() if s.start is not None}
            ends = await self._client.end_offsets(list(starts)) if starts else {}
            return {tp: range(starts[tp], end) for tp, end in ends.items()}

        return await self._reading(spans()) if self.assigned() else {}

    def last_end(self, partition: Partition) -> End | None:
        """From the broker's last answer to a fetch."""
        state = self._states().get(partition)
        return state.end if state and state.has_valid_position else None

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

            if coordinator is None or coordinator.coordinator_id is None or not is_settled():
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

    async def read_again(self, partitions: Sequence[Partition]) -> None:
        """From where this assignment began."""

        async def seek() -> None:
            for partition, state in self._states().items():
                if (
                    partition in partitions
                    and state.has_valid_position
                    and state.position != state.start
                ):
                    self._client.seek(partition, state.start)

        await self._in_thread(seek())

    async def commit_offsets(self, offsets: Mapping[Partition, tuple[int, str]]) -> bool:
        """With their metadata, for the partitions still assigned. False if the group refused."""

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

    def _states(self) -> Mapping[Partition, _PartitionState]:
        subscription = self._client._subscription.subscription
        assignment = subscription and subscription.assignment
        return assignment._tp_state if assignment else {}

    async def _fetch(self, wanted: Callable[[Partition], bool]) -> "Fetched":
        partitions = [partition for partition in self.assigned() if wanted(partition)]
        if not partitions or self.should_stop:
            await asyncio.sleep(_POLL_MS / 5000)
            return Fetched({})
        return await self._reading(self._take(partitions))

    async def _take(self, partitions: Sequence[Partition]) -> "Fetched":
        """In the consumer's thread, so that nothing moves between the records and the positions."""
        limits = {"timeout_ms": _POLL_MS, "max_records": self.fetch_size()}
        fetched, states = Fetched(await self._client.getmany(*partitions, **limits)), self._states()
        now = time.monotonic()
        for partition in partitions:
            is_watched = now - self.watched.pop(partition, -inf) < _LONGEST_UNWATCHED
            if (state := states.get(partition)) and state.has_valid_position:
                fetched.positions[partition] = state.position
                if state.missing is not None and state.start is not None:
                    self._on_reset(partition, state.missing, state.start)
                    state.missing, is_watched = None, False
            fetched.follows_a_gap |= partition in fetched and not is_watched
            if is_watched or partition in fetched:
                self.watched[partition] = now
        return fetched

    async def _reading(self, call: Coroutine[Any, Any, Result]) -> Result:
        try:
            return await self._in_thread(call)
        except InconsistentGroupProtocolError as error:
            raise BrokerError("stop the workers of the other release first") from error
        except KafkaError as error:
            raise BrokerError(f"cannot read from Kafka: {error}") from error

    async def _in_thread(self, call: Coroutine[Any, Any, Result]) -> Result:
        return await asyncio.wrap_future(self._submit(call))

    def _submit(self, call: Coroutine[Any, Any, Result]) -> Future[Result]:
        consumer: Any = self.consumer
        return asyncio.run_coroutine_threadsafe(call, consumer._thread.thread_loop)


class Fetched(dict[Partition, Sequence[Record]]):
    def __init__(self, records: Fetch) -> None:
        super().__init__(records)
        # Each partition's next offset: also past transaction markers and expired records.
        self.positions: dict[Partition, int] = {}
        # aiokafka fetches by a topic's name, so after an error or a pause it may be another topic.
        self.follows_a_gap = False

    def __bool__(self) -> bool:
        """Faust's stream takes a false value for no value."""
        return True
