"""The scoring halves that a worker holds: opened from the state, and reported on."""

import gc
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from siameseduo.errors import BrokerError, InputError
from siameseduo.events.updates import SOURCE
from siameseduo.kafka.state import journal
from siameseduo.kafka.state.changelog import PageName, read_pages, rosters_in
from siameseduo.kafka.state.follower import StateFollower
from siameseduo.messages.records import Reading
from siameseduo.model.entries.report import REPORT, Report
from siameseduo.model.entries.updates import UPDATES, Updates
from siameseduo.model.parts import WEIGHTS
from siameseduo.model.scoring import Scoring
from siameseduo.monitor.monitor import Monitor
from siameseduo.monitor.pages import Roster, partition_of
from siameseduo.monitor.sources import Source, SourceState
from siameseduo.storage.packing import pack
from siameseduo.worker.context import WorkerContext
from siameseduo.worker.serving.paging import Paging
from siameseduo.worker.serving.restoring import Elsewhere, Restoration

log = logging.getLogger(__name__)

# Query requests in a report, or from one fetch. With many models each has fewer.
_REQUESTS, _REPORTED_REQUESTS, FETCHED_REQUESTS = 256, 4096, 1024
# Reports follow each other closely on a quiet stream, and further apart under load.
_REPORT_READINGS, _REPORT_GAPS = (0, 500, 50_000), (0.02, 0.27, 2.5)
_GAP_PER_MODEL = 0.06
_GAP_FOR_COUNTS = 2.0  # each report costs the owner a transaction, and nobody waits for mere counts
_UPDATES_IN_AN_ENTRY, _TREND_BYTES = 2000, 500_000  # past either, it would hardly fit a record
# Records in a fetch. A call to score a model costs as much as some hundreds of its readings.
_FETCHED, _FETCHED_PER_MODEL, _MOST_FETCHED = 20_000, 1000, 100_000

# Whether this worker keeps a model's sources of a partition, written as topic:number.
Keeps = Callable[[str, str], bool]


@dataclass
class _Served:
    scoring: Scoring
    paging: Paging
    elsewhere: Elsewhere
    weights: bytes | None = None
    next_report: float = 0.0


def share(requests: int, models: int, least: int) -> int:
    """One model's share of so many query requests."""
    return min(max(requests // max(models, 1), least), _REQUESTS)


class ServedModels:
    """The scoring half of each model that has readings or sources on this worker.

    A half is opened from the stored state when it is first needed, and takes up new weights as they
    come. What it finds goes to the model's owner through the journal.
    """

    def __init__(self, context: WorkerContext, follower: StateFollower) -> None:
        self._settings, self._model_limit = context.settings, context.model_limit
        self._follower, self._outbox = follower, context.outbox
        self._served: dict[str, _Served] = {}
        self._unreported: set[str] = set()
        self._rng = np.random.default_rng(context.settings.seed)
        self._keeps: Keeps = lambda model, partition: True
        self._topic_ids: dict[str, str] = {}
        self._listening_since = 0.0
        self.troubles: dict[str, str] = {}  # for each model that cannot be opened, the cause

    @property
    def needs_order(self) -> bool:
        """Whether any source here has a state that depends on the order of its readings."""
        return any(served.scoring.monitor.needs_order for served in self._served.values())

    def fetch_size(self) -> int:
        return min(max(_FETCHED, _FETCHED_PER_MODEL * len(self._served)), _MOST_FETCHED)

    @cached_property
    def is_set_for_order(self) -> bool:
        """Whether the settings would give a new source such a state."""
        return any(self._settings.for_model(n).is_ordered for n in ("", *self._settings.models))

    def restored(
        self, keeps: Keeps, topic_ids: dict[str, str], is_wanted: Callable[[], bool]
    ) -> dict[str, _Served]:
        """After a rebalance, all starts again from the checkpoints. This waits for Kafka.

        It gives up once the result `is_wanted` no more, or the first worker of a group to start
        would fill its memory with everyone's sources.
        """
        self._keeps, self._topic_ids, self._served = keeps, topic_ids, {}
        gc.collect()  # or the sources would be held twice
        follower, opened = self._follower, {}
        for model in {*follower.models_with_rosters(), *follower.models()}:
            has_records = any(part.startswith(SOURCE) for part in follower.parts(model))
            if has_records or follower.rosters(model):
                with suppress(InputError):  # it is among the troubles
                    self._model_limit.admit(model)
                    with self._noting_trouble(model):
                        opened[model] = self._open(model)
        return self._with_sources(opened, is_wanted)

    def take_over(self, restored: dict[str, _Served], now: float) -> None:
        self._served, self._listening_since = restored, now
        self._unreported.update(restored)
        log.info(
            "restored %d sources", sum(len(s.scoring.monitor.sources) for s in restored.values())
        )

    def knows(self, reading: Reading) -> bool:
        served = self._served.get(reading.model)
        return bool(served and served.scoring.monitor.sources.get(reading.source))

    def paged(self) -> Iterator[tuple[str, Monitor, Paging]]:
        """The models whose sources are to be stored: not those that have been deleted."""
        for model, served in self._served.items():
            if not served.weights or self._follower.packed(model, WEIGHTS):
                yield model, served.scoring.monitor, served.paging

    def start_topics_anew(self, remade: set[str], topic_ids: dict[str, str]) -> None:
        self.report(everything=True)
        self._topic_ids.update(topic_ids)
        for served in self._served.values():
            for source in served.scoring.monitor.sources:
                source.start_topics_anew(remade)

    def scoring(self, model: str) -> Scoring:
        """For the model's next readings. Raises InputError if it cannot be opened."""
        served = self._serve(model)
        served.elsewhere.is_outdated = True
        self._unreported.add(model)
        return served.scoring

    def drop_if_empty(self, model: str) -> None:
        """A name seen only in unusable readings must not take a real model's place."""
        if model not in self._served or self._served[model].scoring.reader.schema is None:
            self._served.pop(model, None)
            self._model_limit.release(model)

    def close_overdue(self, now: float) -> Iterator[tuple[str, Scoring, list[Reading]]]:
        """The rows for which no more values are coming, by model."""
        for model, served in list(self._served.items()):
            if rows := served.scoring.gatherer.close_overdue(model, now):
                self._unreported.add(model)
                yield model, served.scoring, rows

    def look_for_silence(self, now: float) -> None:
        """This worker has scored all that its partitions held at `now`."""
        for model in list(self._served):
            with suppress(InputError):
                self._serve(model).scoring.monitor.look_for_silence(now, self._listening_since)
                self._unreported.add(model)

    def report(self, everything: bool = False) -> None:
        """Journal any updates, and the reports that are due. One that fails is not met again."""
        now = time.monotonic()
        for model in list(self._unreported):
            served = self._served.get(model)
            if is_due := served is None or everything or now >= served.next_report:
                self._unreported.discard(model)
            try:
                if served and served.scoring.monitor.has_updates:
                    self._update(model, served)
                if served and is_due:
                    self._report_on(model, served, now)
            except BrokerError:
                raise
            except Exception:
                log.exception("a report on model %r was dropped", model)

    def _update(self, model: str, served: _Served) -> None:
        updates = Updates(*served.scoring.monitor.take_updates())
        if schema := served.scoring.reader.schema:
            if not served.weights:  # updates mean nothing to a model with no schema
                self._send_report(model, Report(schema))
            self._send_updates(model, updates)

    def _report_on(self, model: str, served: _Served, now: float) -> None:
        if report := served.scoring.take_report():
            gap = float(np.interp(report.readings, _REPORT_READINGS, _REPORT_GAPS))
            gap = gap if report.requests else max(gap, _GAP_FOR_COUNTS)
            served.next_report = now + gap + _GAP_PER_MODEL * (len(self._served) - 1)
            report.topic_ids = dict(self._topic_ids)
            most_requests = share(_REPORTED_REQUESTS, len(self._served), least=64)
            self._send_report(model, report.thinned(most_requests, self._rng))

    def _send_report(self, model: str, report: Report) -> None:
        if not self._outbox.journal(model, pack(report.stored()), journal.headers(REPORT)):
            if report.requests:
                self._send_report(model, report.thinned(len(report.requests) // 2, self._rng))
            else:
                log.error("a report on model %r does not fit a Kafka record", model)

    def _send_updates(self, model: str, updates: Updates) -> None:
        count, about = len(updates.baselines) + len(updates.sources), journal.headers(UPDATES)
        trends = sum(each.evidence.size for each in updates.sources if each.evidence)
        may_fit = count == 1 or (count <= _UPDATES_IN_AN_ENTRY and trends <= _TREND_BYTES)
        if may_fit and self._outbox.journal(model, pack(updates), about):
            return
        if count == 1:
            log.error("an update of model %r does not fit a Kafka record", model)
            return
        for half in updates.halves():
            self._send_updates(model, half)

    def _serve(self, model: str) -> _Served:
        """The model's scoring half, with the newest weights and its sources."""
        weights, served = self._follower.packed(model, WEIGHTS), self._served.get(model)
        if served and weights is served.weights:
            return served
        if served and weights:
            with self._noting_trouble(model):
                served.scoring.adopt(WEIGHTS.read(weights, f"the state of model {model!r}"))
            served.weights = weights
            return served
        self._model_limit.admit(model)
        with self._noting_trouble(model):
            served = self._open(model)
        if not self._with_sources({model: served}):
            raise InputError(self.troubles[model])
        self._served[model] = served
        return served

    @contextmanager
    def _noting_trouble(self, model: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            cause = str(error) if isinstance(error, InputError) else f"scoring failed: {error!r}"
            if self.troubles.get(model) != cause:
                log.exception("model %r cannot be opened", model)
            self.troubles[model] = cause
            raise InputError(cause) from error
        self.troubles.pop(model, None)

    def _open(self, model: str) -> _Served:
        follower, paging = self._follower, Paging()
        scoring = Scoring(self._settings.for_model(model), partial(follower.packed, model))
        if weights := follower.packed(model, WEIGHTS):
            scoring.adopt(WEIGHTS.read(weights, f"the state of model {model!r}"))
        elsewhere = Elsewhere(model, follower, paging, self._topic_ids)
        if scoring.monitor.settings.is_ordered:
            scoring.monitor.find_elsewhere = lambda n: elsewhere.find(n, scoring.reader.schema)
        return _Served(scoring, paging, elsewhere, weights)

    def _with_sources(
        self, opened: dict[str, _Served], is_wanted: Callable[[], bool] = lambda: True
    ) -> dict[str, _Served]:
        """Restore their sources in one reading of Kafka. A model that fails is left out."""
        rosters, restorations = dict[PageName, Roster](), {}
        for model, served in opened.items():
            stored = self._follower.rosters(model).items()
            own = rosters_in(
                model, {p: d for p, d in stored if self._keeps(model, partition_of(p))}
            )
            by_page = {page: roster for (_, page), roster in own.items()}
            restorations[model] = Restoration(served.scoring.monitor, by_page, self._topic_ids)
            rosters |= own
        for (model, name), page in read_pages(self._settings, rosters):
            if not is_wanted():
                return {}
            if restoration := restorations.pop(model, None):
                with suppress(InputError), self._noting_trouble(model):
                    restoration.add(name, page)
                    restorations[model] = restoration
        whole = {}
        for model, restoration in restorations.items():
            with suppress(InputError), self._noting_trouble(model):
                self._resume(model, opened[model], restoration)
                whole[model] = opened[model]
        return whole

    def _resume(self, model: str, served: _Served, restoration: Restoration) -> None:
        sources = restoration.finish(served.paging, now := time.time())
        if self._keeps(model, ""):
            names = self._never_taken_over(model, {source.name for source in sources})
            sources += [Source(n, SourceState(now)) for n in names if n not in served.elsewhere]
        served.scoring.monitor.take_over(sources, now)
        served.scoring.gatherer.take_over(sources, now)

    def _never_taken_over(self, model: str, restored: set[str]) -> Iterator[str]:
        """The sources that have a record and no checkpoint, and may never speak again."""
        for part, data in self._follower.parts(model).items():
            name = part.removeprefix(SOURCE)
            if name != part and name not in restored and not SOURCE.read(data).position:
                yield name
