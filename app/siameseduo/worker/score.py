"""The score agent's work: from a fetch of readings to predictions and reports."""

import logging
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import orjson

from siameseduo.errors import BrokerError, InputError
from siameseduo.kafka import journal
from siameseduo.kafka.follower import StateFollower
from siameseduo.messages.readings import Reading
from siameseduo.messages.times import format_times
from siameseduo.model.model import WEIGHTS
from siameseduo.model.scoring import Scored, Scoring
from siameseduo.model.storage import pack, unpack
from siameseduo.settings import Settings
from siameseduo.worker.catalogue import Catalogue
from siameseduo.worker.metrics import Metrics
from siameseduo.worker.outbox import Outbox

log = logging.getLogger(__name__)

_LEADS = 256
# Reports follow each other closely on a quiet stream, and further apart under load.
_REPORT_GAP, _GAP_PER_READING, _LONGEST_GAP = 0.02, 0.0005, 0.25


@dataclass
class _Served:
    scoring: Scoring
    weights: bytes | None = None
    next_report: float = 0.0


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
        for model, own in by_model.items():
            try:
                scored = self._serve(model).scoring.score(own)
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
            served.next_report = now + gap + _REPORT_GAP * len(self._served)
            limit = _LEADS
            while not self._outbox.journal(
                model, journal.REPORT, pack((report := report.thinned(limit, self._rng)).state())
            ):
                if not limit:
                    raise BrokerError(f"a report on model {model!r} does not fit a Kafka record")
                limit = len(report.leads) // 2

    def keep_partitions(self, owned: set[tuple[str, int]]) -> None:
        for served in self._served.values():
            served.scoring.reader.keep_partitions(owned)

    def _has_schema(self, model: str) -> bool:
        return model in self._served and self._served[model].scoring.reader.schema is not None

    def _serve(self, model: str) -> _Served:
        """The model's scoring half, with the newest weights."""
        weights, served = self._follower.packed(model, WEIGHTS), self._served.get(model)
        if served is None or (served.weights and not weights):
            self._catalogue.admit(model)
            served = self._served[model] = _Served(Scoring(self._settings.for_model(model)))
        if weights and weights is not served.weights:
            served.scoring.adopt(unpack(weights, f"the state of model {model!r}"))
            served.weights = weights
        return served

    def _publish(self, model: str, scored: Scored) -> None:
        if not scored.labels:
            return
        records: Any = [reading.record for reading in scored.rows.readings]
        self._outbox.predictions(encode_predictions(model, scored), records)
        self._unreported.add(model)
        self._metrics.readings.labels(self._metrics.series(model)).inc(len(records))


def encode_predictions(model: str, scored: Scored) -> list[bytes]:
    readings, classes, version = scored.rows.readings, scored.classes, scored.version
    times = format_times([reading.time for reading in readings])
    rows = scored.probabilities.astype(np.float64).round(6).tolist()
    return [
        orjson.dumps(
            {
                "id": reading.id,
                "model": model,
                "model_version": version,
                "source": reading.source,
                "timestamp": timestamp,
                "label": label,
                "probabilities": dict(zip(classes, row, strict=False)),
                "novel": novel,
            }
        )
        for reading, timestamp, label, row, novel in zip(
            readings, times, scored.labels, rows, scored.novel, strict=True
        )
    ]
