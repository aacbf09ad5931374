"""The score agent's work: from a fetch of readings to predictions and reports."""

import logging
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from itertools import compress
from typing import Any

import numpy as np

from siameseduo.errors import InputError
from siameseduo.kafka import journal
from siameseduo.kafka.follower import StateFollower
from siameseduo.learning.method import State
from siameseduo.messages.limits import SOURCES
from siameseduo.messages.readings import Reading
from siameseduo.model.model import WEIGHTS
from siameseduo.model.plant.baselines import BASELINE
from siameseduo.model.plant.ticks import Tick
from siameseduo.model.report import Report
from siameseduo.model.scoring import Scored, Scoring
from siameseduo.model.storage import pack, unpack
from siameseduo.settings import Settings
from siameseduo.worker.catalogue import Catalogue
from siameseduo.worker.metrics import Metrics
from siameseduo.worker.outbox import Outbox
from siameseduo.worker.predictions import encode_predictions

log = logging.getLogger(__name__)

# In a report, or from one fetch. With many models each has fewer, so that their sum is bounded.
_LEADS, _REPORTED_LEADS, _FETCHED_LEADS = 256, 4096, 1024
# Reports follow each other closely on a quiet stream, and further apart under load.
_REPORT_GAP, _GAP_PER_READING, _LONGEST_GAP = 0.02, 0.0005, 0.25
_GAP_PER_MODEL = 0.04


@dataclass
class _Served:
    scoring: Scoring
    predictions: str
    weights: bytes | None = None
    next_report: float = 0.0
    said: dict[str, str | None] = field(default_factory=dict)  # each source's last label

    def changes(self, scored: Scored) -> list[bool]:
        """Which labels differ from their source's last."""
        if len(self.said) > SOURCES:
            self.said.clear()
        changed = []
        for reading, label in zip(scored.rows.readings, scored.labels, strict=True):
            changed.append(self.said.get(reading.source, "") != label)
            self.said[reading.source] = label
        return changed


_unpacked = lru_cache(SOURCES)(unpack)


def _share(leads: int, models: int, least: int) -> int:
    return min(max(leads // max(models, 1), least), _LEADS)


class ScoreAgent:
    def __init__(
        self,
        settings: Settings,
        follower: StateFollower,
        catalogue: Catalogue,
        outbox: Outbox,
        metrics: Metrics,
    ) -> None:
        self._settings, self._follower, self._catalogue = settings, follower, catalogue
        self._outbox, self._metrics = outbox, metrics
        self._served: dict[str, _Served] = {}
        self._unreported: set[str] = set()
        self._rng = np.random.default_rng(settings.seed)

    def score(self, readings: Sequence[Reading]) -> None:
        """Each model's readings in one call. A model that fails does not stop the others."""
        by_model: dict[str, list[Reading]] = defaultdict(list)
        for reading in readings:
            by_model[reading.model].append(reading)
        most_leads = _share(_FETCHED_LEADS, len(by_model), least=12)
        for model, own in by_model.items():
            try:
                scored = self._serve(model).scoring.score(own, most_leads)
            except InputError as error:
                refused: Any = [(reading, str(error)) for reading in own]
            except Exception as error:
                log.exception("model %r could not score", model)
                self._served.pop(model, None)
                refused = [(reading, f"scoring failed: {error!r}") for reading in own]
            else:
                refused = scored.rows.refused
                self._publish(model, scored)
            # One record may hold many readings.
            for reading, cause in {id(pair[0].record): pair for pair in refused}.values():
                self._outbox.dead_letter(reading.record, cause, "score")
            if len(refused) == len(own) and not self._has_schema(model):
                self._served.pop(model, None)
                self._catalogue.release(model)

    def report(self, everything: bool = False) -> None:
        """Journal the reports that are due."""
        now = time.monotonic()
        for model in list(self._unreported):
            served = self._served.get(model)
            if served and not everything and now < served.next_report:
                continue
            self._unreported.discard(model)
            if served is None or (report := served.scoring.take_report()) is None:
                continue
            gap = min(_LONGEST_GAP, _GAP_PER_READING * report.readings)
            served.next_report = now + gap + _REPORT_GAP + _GAP_PER_MODEL * (len(self._served) - 1)
            self._send_ticks(model, served.scoring.take_ticks())
            most_leads = _share(_REPORTED_LEADS, len(self._served), least=64)
            self._send_report(model, report.thinned(most_leads, self._rng))

    def keep_partitions(self, owned: set[tuple[str, int]]) -> None:
        for served in self._served.values():
            served.scoring.keep_partitions(owned)
            served.said.clear()

    def _send_report(self, model: str, report: Report) -> None:
        if not self._outbox.journal(model, pack(report.state()), journal.headers(journal.REPORT)):
            if rows := max(len(report.leads), len(report.glimpses)):
                self._send_report(model, report.thinned(rows // 2, self._rng))
            else:
                log.error("a report on model %r does not fit a Kafka record", model)

    def _send_ticks(self, model: str, ticks: Sequence[Tick]) -> None:
        if not ticks:
            return
        value = pack(
            {"ticks": [[getattr(tick, name) for name in tick.__slots__] for tick in ticks]}
        )
        if not self._outbox.journal(model, value, journal.headers(journal.TICKS)) and ticks[1:]:
            self._send_ticks(model, ticks[: len(ticks) // 2])
            self._send_ticks(model, ticks[len(ticks) // 2 :])

    def _baselines(self, model: str, source: str) -> State | None:
        packed = self._follower.packed(model, BASELINE + source)
        return _unpacked(packed) if packed else None

    def _has_schema(self, model: str) -> bool:
        return model in self._served and self._served[model].scoring.reader.schema is not None

    def _serve(self, model: str) -> _Served:
        """The model's scoring half, with the newest weights."""
        weights, served = self._follower.packed(model, WEIGHTS), self._served.get(model)
        if served is None or (served.weights and not weights):
            self._catalogue.admit(model)
            served = self._served[model] = self._start(model)
        if weights and weights is not served.weights:
            served.scoring.adopt(unpack(weights, f"the state of model {model!r}"))
            served.weights = weights
        return served

    def _start(self, model: str) -> _Served:
        settings = self._settings.for_model(model)
        return _Served(Scoring(settings, partial(self._baselines, model)), settings.predictions)

    def _publish(self, model: str, scored: Scored) -> None:
        if not scored.labels:
            return
        records: Any = [reading.record for reading in scored.rows.readings]
        served = self._served[model]
        if served.predictions == "all":
            self._outbox.predictions(encode_predictions(model, scored), records)
        elif served.predictions == "changes" and any(changed := served.changes(scored)):
            values = encode_predictions(model, scored)
            self._outbox.predictions(compress(values, changed), compress(records, changed))
        self._unreported.add(model)
        self._metrics.readings.labels(self._metrics.series(model)).inc(len(records))
