"""Reads every partition of the input evenly, and knows up to what time it has read them all."""

import time
from collections import defaultdict
from collections.abc import Mapping
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from confluent_kafka import IsolationLevel, KafkaError, KafkaException, TopicPartition
from confluent_kafka.admin import AdminClient, OffsetSpec  # type: ignore[attr-defined]

from siameseduo.errors import BrokerError
from siameseduo.kafka.cluster.clients import SIGNAL_ENDS, Place, as_record, consumer, place_of
from siameseduo.kafka.readings.interleave import Interleaver
from siameseduo.messages.records import Record
from siameseduo.settings import Settings

PATIENCE = 30.0  # seconds that the others wait for a partition that cannot be read
_ASK_EVERY, _ASK_TIMEOUT = 0.2, 5.0
_POLLED_RECORDS, _HELD_BYTES = 20_000, 8 << 20  # a partition that is so far ahead is paused
_LATEST = OffsetSpec.latest()  # type: ignore[no-untyped-call]


class EvenReader:
    """Gives the records of all partitions in the order of their timestamps, outside any group.

    It keeps asking the broker where the partitions end. Once it has given all up to those ends,
    `caught_up_at` becomes the time of the asking. So an idle partition holds nothing up.
    """

    def __init__(self, settings: Settings, admin: AdminClient, starts: Mapping[Place, int]) -> None:
        self._admin, self._queue = admin, Interleaver(PATIENCE)
        self._consumer = consumer(settings, SIGNAL_ENDS | {"fetch.wait.max.ms": 100})
        self._consumer.assign([TopicPartition(*place, start) for place, start in starts.items()])
        self._fetched_to, self._paused = dict(starts), set[Place]()
        self._ends: dict[Place, int] = {}  # by the latest answer
        self._awaited: tuple[float, dict[Place, int]] | None = None  # ends to pass, and their time
        self._ask()
        self.caught_up_at = 0.0

    @property
    def given_to(self) -> dict[Place, int]:
        """Each partition's next offset."""
        return self._fetched_to | self._queue.first_offsets()

    def read(self) -> list[Record]:
        self._follow_ends()
        self._queue.add(self._poll())
        records = self._queue.take(self._fetched_to, self._has_more)
        self._pause_those_ahead()
        return records

    def close(self) -> None:
        self._consumer.close()

    def _poll(self) -> dict[Place, list[Record]]:
        fetched: dict[Place, list[Record]] = defaultdict(list)
        for message in self._consumer.consume(_POLLED_RECORDS, 0.05):
            if (error := message.error()) is None:
                record = as_record(message)
                fetched[place := (record.topic, record.partition)].append(record)
                self._fetched_to[place] = record.offset + 1
            elif error.code() == KafkaError._PARTITION_EOF:  # past any transaction markers
                self._fetched_to[place_of(message)] = message.offset() or 0
            elif error.fatal() or error.code() == KafkaError.TOPIC_AUTHORIZATION_FAILED:
                raise BrokerError(f"cannot read the readings: {error.str()}")
        return fetched

    def _has_more(self, place: Place) -> bool:
        return place not in self._ends or self._fetched_to[place] < self._ends[place]

    def _pause_those_ahead(self) -> None:
        ahead = {
            place
            for place, records in self._queue.held.items()
            if len(records) >= _POLLED_RECORDS
            or sum(len(record.value or b"") for record in records) >= _HELD_BYTES
        }
        if pausing := ahead - self._paused:
            self._consumer.pause([TopicPartition(*place) for place in pausing])
        if resuming := self._paused - ahead:
            self._consumer.resume([TopicPartition(*place) for place in resuming])
        self._paused = ahead

    def _follow_ends(self) -> None:
        answered = all(future.done() for future in self._answers.values())
        if answered and time.time() - self._asked_at >= _ASK_EVERY:
            ends = {}
            for partition, future in self._answers.items():
                with suppress(KafkaException):  # it has no leader just now
                    ends[partition.topic, partition.partition] = future.result().offset
            self._ends |= ends
            if self._awaited is None and len(ends) == len(self._fetched_to):
                self._awaited = self._asked_at, ends
            self._ask()
        if self._awaited:
            (asked_at, ends), given_to = self._awaited, self.given_to
            if all(given_to[place] >= end for place, end in ends.items()):
                self.caught_up_at, self._awaited = asked_at, None

    def _ask(self) -> None:
        self._asked_at = time.time()
        self._answers: dict[TopicPartition, Future[Any]] = self._admin.list_offsets(
            {TopicPartition(*place): _LATEST for place in self._fetched_to},
            isolation_level=IsolationLevel.READ_COMMITTED,
            request_timeout=_ASK_TIMEOUT,
        )
