"""The score agent: from a fetch of readings to predictions and reports."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial
from itertools import compress
from typing import Any

from siameseduo.errors import InputError, UnavailableError
from siameseduo.isolation import isolate, unforeseen
from siameseduo.kafka.cluster.repartition import Decoded, Placement
from siameseduo.messages.records import Reading, Record
from siameseduo.model.scoring import Scored, Scoring
from siameseduo.worker.agents.predictions import encode_predictions
from siameseduo.worker.context import WorkerContext
from siameseduo.worker.faust_internals import Fetched
from siameseduo.worker.serving.feed import ReadingsFeed
from siameseduo.worker.serving.served_models import FETCHED_REQUESTS, ServedModels, share

log = logging.getLogger(__name__)

_REGISTRY = "waiting for the schema registry"


class ScoreAgent:
    """Turns each fetch of this worker's readings into predictions, and reports to the owners.

    1. Take the records that may be scored now.
    2. Decode them, and leave any misplaced reading to the repartition agent.
    3. Score each model's readings in one call, and publish the predictions.
    4. Report to the models' owners.
    5. Up to the time before which nothing waits, close overdue rows and look for silent sources.
    """

    def __init__(self, context: WorkerContext, feed: ReadingsFeed, models: ServedModels) -> None:
        self._context, self._outbox, self._metrics = context, context.outbox, context.metrics
        self._placement = Placement(context.settings)
        self.feed, self.models = feed, models
        self.sending = asyncio.Lock()  # a commit must see the outbox run empty

    async def handle(self, fetch: Fetched) -> None:
        records = await self.feed.take(fetch)  # 1
        if records and self.feed.is_replaying:
            await self._learn_again(records)
        elif records:
            await self._handle_records(records)
            self._metrics.tombstones.inc(sum(record.value is None for record in records))
            oldest = min(batch[0].timestamp for batch in (records, *fetch.values()))
            self._metrics.latency.observe(max(0, time.time() - oldest / 1000))
        async with self.sending:
            self.feed.note_scored()
            if (until := self.feed.scored_until()) is not None:
                self._pass_time(until)  # 5

    def _pass_time(self, until: float) -> None:
        most_requests = share(FETCHED_REQUESTS, models=1, least=12)
        for model, scoring, rows in self.models.close_overdue(until):
            self._send(model, scoring, scoring.score_prepared(rows, time.time(), most_requests, []))
        self.models.look_for_silence(until)

    async def _handle_records(self, records: Sequence[Record]) -> None:
        readings, misplaced, refusals = await self._decode(records)  # 2
        self.feed.left.add(misplaced)
        by_model = _by_model(readings)
        async with self.sending, self._context.turns.scoring():
            for record, cause in refusals:
                self._outbox.dead_letter(record, cause, "score")
            most_requests = share(FETCHED_REQUESTS, len(by_model), least=12)
            for model, own in by_model.items():  # 3
                score = partial(self._score, model, most_requests=most_requests)
                self._refuse([(reading, unforeseen(e)) for reading, e in isolate(score, own)[1]])
            self.feed.note_scored()
            self.models.report()  # 4

    async def _learn_again(self, records: Sequence[Record]) -> None:
        """All that came of these records was sent, but their sources were stored before them."""
        readings = filter(self.models.knows, (await self._decode(records)).readings)
        async with self.sending, self._context.turns.scoring():
            for model, own in _by_model(readings).items():
                with suppress(InputError):
                    scoring = self.models.scoring(model)
                    isolate(partial(scoring.score, now=time.time(), most_requests=0), own)
                    scoring.take_report()
            self.feed.note_scored()

    async def _decode(self, records: Sequence[Record]) -> Decoded:
        """While the schema registry is away, it waits."""
        if not self._placement.decoder.blocks:
            return self._decode_each(records)
        while True:
            try:
                decoded = await asyncio.to_thread(self._decode_each, records)
            except UnavailableError as error:
                log.warning("readings are delayed: %s", error)
                self._context.health.waiting(_REGISTRY)
                await asyncio.sleep(1)
            else:
                self._context.health.ready(_REGISTRY)
                return decoded

    def _decode_each(self, records: Sequence[Record]) -> Decoded:
        parts, failures = isolate(self._placement.decode, records)
        whole = Decoded([], [], [(record, unforeseen(error)) for record, error in failures])
        for part in parts:
            whole.readings.extend(part.readings)
            whole.misplaced.extend(part.misplaced)
            whole.refusals.extend(part.refusals)
        return whole

    def _score(self, model: str, readings: Sequence[Reading], most_requests: int) -> None:
        """A model that cannot be opened does not stop the others."""
        try:
            scoring = self.models.scoring(model)
        except InputError as error:
            self._refuse([(reading, str(error)) for reading in readings])
            self.models.drop_if_empty(model)
            return
        self._send(model, scoring, scored := scoring.score(readings, time.time(), most_requests))
        if len(scored.rows.refused) == len(readings):
            self.models.drop_if_empty(model)

    def _send(self, model: str, scoring: Scoring, scored: Scored) -> None:
        self._refuse(scored.rows.refused)
        if not scored.labels:
            return
        readings, wanted = scored.rows.readings, scoring.monitor.settings.predictions
        records: Any = [reading.record for reading in readings]
        if scoring.reader.preparer.aligns:
            records = list(map(self._record_of, readings))
        if wanted == "all":
            self._outbox.predictions(encode_predictions(model, scored), records)
        elif wanted == "changes" and any(changed := scored.changes()):
            values = encode_predictions(model, scored)
            self._outbox.predictions([*compress(values, changed)], [*compress(records, changed)])
        self._metrics.readings.labels(self._metrics.series(model)).inc(len(records))

    def _refuse(self, refused: Sequence[tuple[Reading, str]]) -> None:
        """One record may hold many readings."""
        for reading, cause in {id(pair[0].record or pair[0]): pair for pair in refused}.values():
            self._outbox.dead_letter(reading.record or self._record_of(reading), cause, "score")

    def _record_of(self, row: Reading) -> Record:
        """A row of many records is keyed by its source."""
        topic, stamp = self._context.settings.topics.readings, int(time.time() * 1000)
        return Record(topic, 0, 0, stamp, row.source.encode() or None, None)


def _by_model(readings: Iterable[Reading]) -> dict[str, list[Reading]]:
    by_model: dict[str, list[Reading]] = defaultdict(list)
    for reading in readings:
        by_model[reading.model].append(reading)
    return by_model
