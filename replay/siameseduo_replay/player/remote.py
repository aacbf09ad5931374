"""Plays to a model on running workers, over Kafka."""

import math
import time
from collections.abc import Callable

import numpy as np
import orjson

from siameseduo.checks.classifier.reader import rows_of
from siameseduo.checks.classifier.sampling import sample_of
from siameseduo.learning.method import Integers
from siameseduo.messages.outputs import Event
from siameseduo.messages.readings import Reading
from siameseduo.settings.model import ModelSettings
from siameseduo.setup.work_orders import WorkOrder
from siameseduo.times import format_time, parse_time
from siameseduo_replay.datasets.stream import Stream
from siameseduo_replay.judge.predictions import Trace
from siameseduo_replay.player.client import Json, ModelClient
from siameseduo_replay.player.playing import Question, Step

_LONGEST_STEP = 250
# The embedded broker keeps about 5 MB a partition, and drops the oldest past that.
_EMBEDDED_BYTES = 2_000_000
# A rebalance can lose a count, so once the predictions have come, it is awaited only so long.
_COUNT_SECONDS = 10.0


class RemoteModel:
    """A deployment's model as the player drives it.

    It keeps in step with the workers: a step ends when they have handled its readings, so answers
    come about when they would offline. With `rate`, it sends so many readings a second instead.

    A history (`is_history`) is judged by events, and its workers need publish no predictions. It
    goes by their counts, and always keeps in step, so that no partition runs hours ahead.

    While `takeover` gives a rate, a real person answers the queries, and that rate suits them.
    """

    def __init__(
        self,
        client: ModelClient,
        stream: Stream,
        settings: ModelSettings,
        rate: float | None = None,
        *,
        is_history: bool = False,
        takeover: Callable[[], float | None] = lambda: None,
        on_poll: Callable[[Trace], None] = lambda trace: None,
        on_event: Callable[[Event], None] = lambda event: None,
    ) -> None:
        self._client, self._stream, self._settings = client, stream, settings
        self._rate, self._is_history, self._takeover = rate, is_history, takeover
        self._on_poll, self._on_event = on_poll, on_event
        self.trace, self._step = Trace(stream), Step(0)
        self._sources = set(stream.sources or ["replay"])
        self._rows_made = _rows_made(stream, settings)
        self._predicted = self._asked = 0
        self._queries: set[tuple[str, bool]] = set()
        # The model's own counts, less what this replay has added to them.
        totals = client.totals()
        self._readings_before, self._queries_before = totals.readings, totals.queries
        self._labels_expected = totals.labels
        self._persons_rate: float | None = None
        self._paced_from: tuple[int, float] | None = None  # a position, and the clock at it
        size = len(orjson.dumps(self._reading(0))) + 40 * len(stream.classes) + 250
        self._most_ahead = max(1, _EMBEDDED_BYTES // size) if client.embedded else len(stream)

    def teach_starters(self) -> None:
        """Send the starters, and wait until they show in the model's state."""
        for number, (features, label) in enumerate(self._stream.starter_examples(), 1):
            self._label(f"starter-{number}", {"label": label, "features": features})
            if number % self._most_ahead == 0:
                self._await_labels()
        self._await_labels()

    def play(self, start: int, end: int) -> Step:
        self._follow_takeover(start)
        rate = self._rate or self._persons_rate
        in_step = self._is_history or not rate
        end = min(end, start + _LONGEST_STEP, start + self._most_ahead)
        if rate:
            end = min(end, self._await_pace(start, rate))
        elif not self._is_history:  # half the usual gap between queries
            end = min(end, start + math.ceil((start + 10) / (self._asked + 1) / 2))
        if in_step:
            self._await_labels()
        for row in range(start, end):
            # One key keeps the readings in order.
            source = self._stream.sources[row] if self._stream.sources else "replay"
            self._client.send_reading(source, row, self._reading(row))
        if in_step or end == len(self._stream):
            self._settle(end)
        else:
            self._await_rows(max(end - self._most_ahead, 0))
        if end == len(self._stream):
            published = self._client.events_published()
            self._client.wait(lambda: published - self._client.events_read, "events", self._poll)
        step, self._step = self._step, Step(0)
        step.position = end
        return step

    def answer(self, question: Question, label: str | None) -> bool:
        self._label(question.row, {"id": question.id, "label": label})
        return True

    def review(self, event: str, verdict: str) -> bool:
        self._label(f"review-{event}", {"event": event, "verdict": verdict})
        return True

    def teach_range(self, order: WorkOrder, rows: Integers) -> bool:
        """The range carries its own sample, since the broker may not keep its readings."""
        model, name = self._client.model, f"range-{rows[0]}"
        readings = (Reading("", model, order.source, *r) for r in self._stream.timed_features(rows))
        if sample := sample_of(readings, self._settings, None, order.start, order.end):
            self._label(name, order.message(model, sample) | {"id": self._client.tag + name})
        return bool(sample)

    def _reading(self, row: int) -> Json:
        stream, time = self._stream, self._stream.timestamps[row]
        when = {} if time is None else {"timestamp": format_time(time)}
        return {"features": stream.as_features(stream.features[row])} | when

    def _label(self, name: object, message: Json) -> None:
        self._client.send_label(name, message)
        self._labels_expected += 1

    def _follow_takeover(self, position: int) -> None:
        """Hand the queries to a real person or take them back, and count that person's labels."""
        if (rate := self._takeover()) != self._persons_rate:
            self._settle(position)
            self._await_labels()
            self._persons_rate, self._paced_from = rate, None
        if rate and (theirs := self._client.totals().labels - self._labels_expected) > 0:
            self.trace.labelled_at += [position] * theirs
            self._labels_expected += theirs

    def _await_pace(self, position: int, rate: float) -> int:
        """Wait until another reading is due, and give how many should have been sent by now."""
        sent, since = self._paced_from = self._paced_from or (position, time.monotonic())
        while (due := sent + math.ceil((time.monotonic() - since) * rate)) <= position:
            self._poll()
        return due

    def _settle(self, position: int) -> None:
        """Wait until all that was sent is handled and counted, and its queries have come."""
        self._await_rows(position)
        client, rows = self._client, int(self._rows_made[position])
        deadline = time.monotonic() + _COUNT_SECONDS
        while time.monotonic() < deadline and (
            self._counted() < rows or client.totals().queries - self._queries_before > self._asked
        ):
            self._poll()
        totals = client.totals()
        self._readings_before = totals.readings - rows
        self._queries_before = totals.queries - self._asked

    def _counted(self) -> int:
        return self._client.totals().readings - self._readings_before

    def _await_rows(self, position: int) -> None:
        def missing() -> int:
            handled = self._counted() if self._is_history else self._predicted
            return int(self._rows_made[position]) - handled

        client = self._client
        client.wait(missing, f"messages on {client.settings.topics.readings}", self._poll)

    def _await_labels(self) -> None:
        client = self._client
        what = f"messages on {client.settings.topics.labels}"
        client.wait(lambda: self._labels_expected - client.totals().labels, what, self._poll)

    def _poll(self) -> None:
        published = self._client.poll()
        for prediction in published.predictions:
            if (row := self._row_in(prediction["id"])) is not None:
                self._predicted += not self.trace.deliveries[row]
                self.trace.record(row, prediction["label"], prediction["probabilities"])
        for query in published.queries:
            self._hear_query(query)
        for event in published.events:
            if event.source in self._sources:
                self._step.events.append(event)
                self._on_event(event)
        self._on_poll(self.trace)

    def _hear_query(self, query: Json) -> None:
        id, withdrawn = query["id"], query["withdrawn"]
        if (id, withdrawn) in self._queries:  # open ones are published again after a rebalance
            return
        self._queries.add((id, withdrawn))
        self._asked += not withdrawn
        if (row := self._row_in(id)) is None and self._is_history:
            row = self._stream.row_at(query["source"], parse_time(query["timestamp"]))
        if row is not None and not self._persons_rate:
            self._step.questions.append(Question(id, row, withdrawn))
        elif row is not None and not withdrawn:
            self.trace.queried.append(row)

    def _row_in(self, id: str) -> int | None:
        _, tag, row = id.partition(self._client.tag)
        return int(row) if tag and row.isdigit() else None


def _rows_made(stream: Stream, settings: ModelSettings) -> Integers:
    """How many rows the workers make of each number of readings: fewer, with windows or joins."""
    ends = stream.window_ends
    if ends is None:
        ends = np.full(len(stream), not settings.is_stateful)
        if settings.is_stateful:
            table = stream.names, stream.features, stream.sources, stream.times
            ends[rows_of(settings, *table)[0]] = True
    return np.concatenate([[0], np.cumsum(ends)])
