"""Records that a worker has yet to handle, and those that expired before it could."""

import asyncio
import logging
from collections.abc import Callable, Mapping

from siameseduo.errors import BrokerError
from siameseduo.settings import Topics
from siameseduo.worker.faust_internals import GroupApp, Partition
from siameseduo.worker.health.metrics import Metrics

log = logging.getLogger(__name__)

_MEASURE_EVERY = 2.0


class Lag:
    """Keeps the metrics of waiting and expired records. Copies count as readings."""

    def __init__(self, topics: Topics, metrics: Metrics) -> None:
        self._roles = {topics.labels: "labels", topics.journal: "journal"}
        self._metrics = metrics

    async def measure(self, app: GroupApp, handled: Callable[[], Mapping[Partition, int]]) -> None:
        """Until cancelled. `handled` gives the next offset of partitions that have one."""
        while True:
            await asyncio.sleep(_MEASURE_EVERY)
            try:
                spans = await app.offset_spans()
            except (BrokerError, TimeoutError) as error:  # the probes show a broker that is away
                log.debug("the lag was not measured: %s", error)
                continue
            lags, positions = dict.fromkeys(("readings", "labels", "journal"), 0), handled()
            for partition, span in spans.items():
                position = max(span.start, positions.get(partition, 0))
                lags[self._role(partition)] += max(0, span.stop - position)
            for role, lag in lags.items():
                self._metrics.lag.labels(role).set(lag)

    def note_reset(self, partition: Partition, missing: int, start: int) -> None:
        """The broker no longer has the offset `missing`, so reading goes on from `start`."""
        if (role := self._role(partition)) == "journal":
            return  # it is trimmed on purpose, and its owner reports a true gap
        if start > missing:
            self._metrics.expired.labels(role).inc(start - missing)
            text = "%d %s expired unread on %s:%d, from offset %d"
            log.error(text, start - missing, role, *partition, missing)
        else:
            text = "%s:%d ends before offset %d, so it is read again from %d. Was it made anew?"
            log.warning(text, *partition, missing, start)

    def _role(self, partition: Partition) -> str:
        return self._roles.get(partition[0], "readings")
