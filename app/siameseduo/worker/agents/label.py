"""The label agent: check each label, and pass it to its model's owner."""

import asyncio
import logging
from functools import partial

from confluent_kafka.admin import AdminClient

from siameseduo.errors import BrokerError, InputError, UnavailableError
from siameseduo.isolation import unforeseen
from siameseduo.kafka.readings.ranges import range_sample
from siameseduo.kafka.state import journal
from siameseduo.kafka.state.follower import StateFollower
from siameseduo.learning.method import State
from siameseduo.messages.labels import RangeLabel, change_in, decode_label, timed_messages
from siameseduo.messages.records import Record
from siameseduo.model.parts import WEIGHTS
from siameseduo.settings import Settings
from siameseduo.worker.faust_internals import Fetched, Partition
from siameseduo.worker.outbox import TOO_LARGE, Outbox

log = logging.getLogger(__name__)


class LabelAgent:
    """Labels go through the journal, so it does not matter how anyone's producer partitions.

    1. Decode the label. 2. If it is a range, find a sample of its readings. 3. Journal it.
    """

    def __init__(
        self, settings: Settings, admin: AdminClient, follower: StateFollower, outbox: Outbox
    ) -> None:
        self._settings, self._admin = settings, admin
        self._follower, self._outbox = follower, outbox
        self.handled: dict[Partition, int] = {}  # each partition's next offset

    def interrupt(self) -> None:
        """At a rebalance. The rest is fetched again, by whoever has the partition."""
        self.handled = {}

    async def handle(self, fetch: Fetched) -> None:
        """In order. A range can take seconds, so each label counts as handled by itself."""
        handled = self.handled
        for partition, records in fetch.items():
            for record in records:
                if handled is not self.handled:
                    return
                await self._forward(record)
                handled[partition] = record.offset + 1
        handled |= fetch.positions

    async def _forward(self, record: Record) -> None:
        try:
            given, sample = change_in(decode_label(record)), None  # 1
            if isinstance(given, RangeLabel) and given.label and given.readings is None:
                sample = await self._sample(given)  # 2
            self._journal(given.model, record, sample)  # 3
        except BrokerError:
            raise
        except Exception as error:
            cause = str(error) if isinstance(error, InputError) else unforeseen(error)
            self._outbox.dead_letter(record, cause, "label")

    def _journal(self, model: str, record: Record, sample: State | None) -> None:
        """A sample is thinned until the entry fits a record."""
        headers = partial(journal.headers, journal.LABEL, record, sample)
        while not self._outbox.journal(model, record.value, headers()):
            if sample is None or len(sample["readings"]) < 2:
                raise InputError(TOO_LARGE)
            sample["readings"] = sample["readings"][::2]

    async def _sample(self, given: RangeLabel) -> State:
        weights = self._follower.part(given.model, WEIGHTS)
        schema = weights.schema if weights else None
        wanted = given.model, given.source, given.start, given.end, schema
        while True:
            try:
                sample = await asyncio.to_thread(range_sample, self._admin, self._settings, *wanted)
                return {"readings": timed_messages(sample), "shortfall": None}
            except InputError as error:  # a correction needs none, and only the owner can tell
                return {"readings": [], "shortfall": str(error)}
            except (BrokerError, UnavailableError) as error:
                log.warning("range %r is delayed: %s", given.id, error)
                await asyncio.sleep(1)
            except Exception as error:
                log.exception("range %r could not be sampled", given.id)
                raise InputError(f"its readings could not be sampled: {error!r}") from error
