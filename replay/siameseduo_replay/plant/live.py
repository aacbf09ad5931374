"""A trial of running workers."""

import time
from collections.abc import Callable

import numpy as np

from siameseduo.checks.classifier.reader import rows_of
from siameseduo.checks.classifier.sampling import sample_of
from siameseduo.kafka.cluster.clients import read_topic
from siameseduo.learning.method import Integers
from siameseduo.messages.outputs import Event
from siameseduo.messages.records import Record
from siameseduo.settings.model import ModelSettings
from siameseduo.setup.history import History
from siameseduo.setup.work_orders import WorkOrder
from siameseduo.times import format_time
from siameseduo_replay.live.client import Json, ModelClient
from siameseduo_replay.trace import Trace

_STEP = 250  # readings sent before waiting for the workers


class LivePlant:
    """Each step waits until the workers have counted what was sent. Ranges carry their samples."""

    def __init__(
        self, link: ModelClient, history: History, settings: ModelSettings, rate: float | None
    ) -> None:
        self._link, self._history, self._settings = link, history, settings
        self._rate = rate
        scored = np.ones(len(history), bool)
        if settings.is_stateful:
            table = history.names, history.features, history.sources, history.times
            scored = np.isin(np.arange(len(history)), rows_of(settings, *table)[0])
        self._rows = np.concatenate([[0], np.cumsum(scored)])  # that so many readings make
        self._base, self._labels_sent = link.totals(), 0
        self._earlier = {(record.partition, record.offset) for record in self._event_records()}
        self._heard: dict[tuple[str, bool], None] = {}
        self._told = 0
        self._trace: Trace | None = None

    def send(self, start: int, end: int, trace: Trace) -> tuple[int, list[tuple[int, bool]]]:
        link, history, base, started = self._link, self._history, self._base, time.monotonic()
        self._trace = trace
        end = min(end, start + min(_STEP, max(1, int(self._rate or _STEP))))
        for row in range(start, end):
            source, when = history.sources[row], format_time(history.times[row])
            reading = {"source": source, "timestamp": when, "features": history.features_of(row)}
            link.send_reading(source, row, reading)
        self._await(lambda: base.readings + self._rows[end] - link.totals().readings, "readings")
        # They are published just after they are counted.
        self._await(lambda: link.totals().queries - base.queries - self._asked(), "queries")
        while self._rate and time.monotonic() - started < (end - start) / self._rate:
            self._poll()
        news, self._told = list(self._heard)[self._told :], len(self._heard)
        own = ((id.removeprefix(link.tag), gone) for id, gone in news if id.startswith(link.tag))
        return end, [(int(row), withdrawn) for row, withdrawn in own]

    def answer(self, row: int, label: str | None) -> bool:
        self._label(row, {"label": label})
        return True

    def teach(self, order: WorkOrder, rows: Integers) -> bool:
        readings = self._history.readings(rows)
        if sample := sample_of(readings, self._settings, None, order.start, order.end):
            name = f"range-{rows[0]}"
            message = order.message(self._link.model, sample)
            self._label(name, message | {"id": f"{self._link.tag}{name}"})
        return bool(sample)

    def events(self) -> list[Event]:
        records = (r for r in self._event_records() if (r.partition, r.offset) not in self._earlier)
        events = [Event.decode(record.value or b"") for record in records]
        self._poll()
        return [e for e in events if e.model == self._link.model and e.source in self._history.rows]

    def _event_records(self) -> list[Record]:
        return list(read_topic(self._link.settings, self._link.settings.topics.events))

    def _asked(self) -> int:
        return sum(not withdrawn for _, withdrawn in self._heard)

    def _label(self, name: object, message: Json) -> None:
        link = self._link
        link.send_label(name, message)
        self._labels_sent += 1
        self._await(lambda: self._base.labels + self._labels_sent - link.totals().labels, "labels")

    def _await(self, missing: Callable[[], int], what: str) -> None:
        self._link.wait(missing, what, self._poll)

    def _poll(self) -> None:
        self._link.poll(self._hear_prediction, self._hear_query)

    def _hear_prediction(self, prediction: Json) -> None:
        if self._trace:
            row = int(prediction["id"].removeprefix(self._link.tag))
            self._trace.record(row, prediction["label"], prediction["probabilities"])

    def _hear_query(self, query: Json) -> None:
        """Open queries are published again after a rebalance."""
        self._heard[query["id"], query["withdrawn"]] = None
