"""Sends a stream to the workers, answers their queries and scores what they predict."""

import math
import time
from collections.abc import Callable

import numpy as np
import orjson

from siameseduo.model.totals import Totals
from siameseduo.times import format_time
from siameseduo_replay.data.stream import Stream
from siameseduo_replay.live.client import Json, ModelClient
from siameseduo_replay.live.console_user import ConsoleUser
from siameseduo_replay.oracle import Oracle
from siameseduo_replay.trace import Trace

_LONGEST_STEP = 500
# The embedded broker keeps about 5 MB a partition, and drops the oldest past that.
_EMBEDDED_BYTES = 2_000_000
# A rebalance can lose a count, so the pace waits only so long for one.
_COUNT_SECONDS = 10.0


class _Pace:
    def __init__(self, rate: float, sent: int) -> None:
        self._rate, self._sent, self._since = rate, sent, time.monotonic()

    def due(self) -> int:
        """How many readings should have been sent by now."""
        return self._sent + math.ceil((time.monotonic() - self._since) * self._rate)


class Replay:
    """`watch` is called often, with the trace so far."""

    def __init__(
        self, client: ModelClient, stream: Stream, oracle: Oracle, watch: Callable[[Trace], None]
    ) -> None:
        self._client, self._stream, self._oracle = client, stream, oracle
        self._watch = watch
        self.trace = Trace(stream)
        self._times = stream.timestamps()
        ends = np.ones(len(stream), bool) if stream.window_ends is None else stream.window_ends
        self._owed = np.concatenate([[0], np.cumsum(ends)])  # predictions, by readings sent
        self._sent = self._predicted = self._labels_sent = 0
        self._queries: set[str] = set()
        self._user_answers = False
        self._base = client.totals()
        size = len(orjson.dumps(self._reading(0))) + 40 * len(stream.classes) + 250
        self._most_ahead = max(1, _EMBEDDED_BYTES // size) if client.embedded else len(stream)

    def teach(self) -> None:
        """Send the starters, and wait until they show in the model's state."""
        for number, (features, label) in enumerate(self._stream.starter_examples(), 1):
            self._label(f"starter-{number}", {"label": label, "features": features})
            if number % self._most_ahead == 0:
                self._await_labels()
        self._await_labels()

    def run(self, rate: float | None = None, user: ConsoleUser | None = None) -> Trace:
        """At `rate` readings a second, or else in step with the learner."""
        started, total = time.monotonic(), len(self._stream)
        pace = _Pace(rate or 0, 0)
        while self._sent < total:
            if user and user.is_present:
                self._leave_to_user(user, _Pace(rate or user.rate, self._sent))
                pace = _Pace(rate or 0, self._sent)
            elif rate is None:
                self._step()
            else:
                self._keep_up(pace)
                self._answer()
        self._settle()
        self.trace.seconds = time.monotonic() - started
        return self.trace

    def _keep_up(self, pace: _Pace) -> None:
        most = self._sent + min(_LONGEST_STEP, self._most_ahead)
        self._send(min(pace.due(), len(self._stream), most))
        self._await_predictions(self._sent - self._most_ahead)

    def _leave_to_user(self, user: ConsoleUser, pace: _Pace) -> None:
        """Send readings, leave the queries to the user, and count their labels."""
        self._settle()
        self._user_answers = True
        while user.is_present and self._sent < len(self._stream):
            self._keep_up(pace)
            theirs = self._client.totals().labels - self._base.labels - self._labels_sent
            self.trace.labelled_at += [self._sent] * theirs
            self._labels_sent += theirs
            time.sleep(0.05)
        self._settle()
        self._user_answers = False

    def _step(self) -> None:
        """Half the usual gap between queries, so answers come about when they would offline."""
        gap = (self._sent + 10) / (len(self._queries) + 1)
        end = self._sent + min(math.ceil(gap / 2), _LONGEST_STEP, self._most_ahead)
        self._send(min(end, self._oracle.next_due() or end, len(self._stream)))
        self._settle()

    def _settle(self) -> None:
        """Until all that was sent is predicted and counted, and the answers due are learned."""
        self._await_predictions(self._sent)
        client, base, deadline = self._client, self._base, time.monotonic() + _COUNT_SECONDS
        while time.monotonic() < deadline and (
            (tally := client.totals()).readings - base.readings < self._predicted
            or tally.queries - base.queries > len(self._queries)
        ):
            self._poll()
        tally = client.totals()
        self._base = Totals(
            tally.readings - self._predicted, tally.queries - len(self._queries), base.labels
        )
        self._answer()
        self._await_labels()

    def _reading(self, row: int) -> Json:
        stream, time = self._stream, self._times[row]
        when = {} if time is None else {"timestamp": format_time(time)}
        return {"features": stream.as_features(stream.features[row])} | when

    def _send(self, end: int) -> None:
        sources = self._stream.sources
        for row in range(self._sent, end):
            # One key keeps the readings in order.
            self._client.send_reading(
                sources[row] if sources else "replay", row, self._reading(row)
            )
        self._sent = max(end, self._sent)

    def _label(self, name: object, message: Json) -> None:
        self._client.send_label(name, message)
        self._labels_sent += 1

    def _answer(self) -> None:
        for row, label in self._oracle.answers(self._sent):
            self._label(row, {"label": label})
            if label is not None:
                self.trace.labelled_at.append(self._sent)

    def _await_predictions(self, readings: int) -> None:
        owed = int(self._owed[max(readings, 0)])
        what = f"messages on {self._client.settings.topics.readings}"
        self._client.wait(lambda: owed - self._predicted, what, self._poll)

    def _await_labels(self) -> None:
        client, wanted = self._client, self._base.labels + self._labels_sent
        what = f"messages on {client.settings.topics.labels}"
        client.wait(lambda: wanted - client.totals().labels, what, self._poll)

    def _poll(self) -> None:
        self._client.poll(self._on_prediction, self._on_query)
        self._watch(self.trace)

    def _row(self, message: Json) -> int | None:
        _, tag, row = message["id"].partition(self._client.tag)
        return int(row) if tag else None

    def _on_prediction(self, prediction: Json) -> None:
        if (row := self._row(prediction)) is not None:
            self._predicted += not self.trace.deliveries[row]
            self.trace.record(row, prediction["label"], prediction["probabilities"])

    def _on_query(self, query: Json) -> None:
        """Open queries are published again after a rebalance."""
        if query["id"] not in self._queries:
            self._queries.add(query["id"])
            if (row := self._row(query)) is not None:
                self.trace.queried.append(row)
                if not self._user_answers:
                    self._oracle.ask(row, self._sent)
