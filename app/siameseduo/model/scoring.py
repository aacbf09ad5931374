"""The scoring half of a model. Every worker has one for each model that it has readings for."""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from siameseduo.checks.classifier.check import Classified
from siameseduo.checks.classifier.reader import Rows
from siameseduo.learning.method import Candidate, Floats, State, departure_in
from siameseduo.messages.outputs import Prediction
from siameseduo.messages.readings import Reading
from siameseduo.model.entries.report import Report
from siameseduo.model.methods import identity, method_for, with_identity
from siameseduo.model.parts import Published
from siameseduo.model.queries.requests import QueryRequest, thin
from siameseduo.monitor.gathering import Gatherer
from siameseduo.monitor.monitor import Monitor
from siameseduo.monitor.sources import Source
from siameseduo.settings.model import ModelSettings
from siameseduo.signals.clock import LATE, Timing
from siameseduo.signals.preparation import Refused
from siameseduo.signals.schema import Schema
from siameseduo.storage.parts import Part, StoredPart


@dataclass(frozen=True)
class Scored:
    """A batch's predictions, and the readings that were refused."""

    rows: Rows
    version: int
    classes: Sequence[str]
    probabilities: Floats
    labels: Sequence[str | None]
    novel: Sequence[bool]
    sources: Iterable[Source] = ()
    timings: Sequence[Timing] = ()  # empty if all were on time

    def predictions(self) -> list[Prediction]:
        columns = self.rows.readings, self.labels, self.probabilities.tolist(), self.novel
        return [
            Prediction(
                reading.id, label, dict(zip(self.classes, row, strict=True)), novel, self.version
            )
            for reading, label, row, novel in zip(*columns, strict=True)
        ]

    def changes(self) -> list[bool]:
        """Which labels differ from their source's last. A late one is no change."""
        changed = []
        for row, (source, label) in enumerate(zip(self.sources, self.labels, strict=True)):
            is_taken = not self.timings or self.timings[row] < LATE
            changed.append(is_taken and source.state.predicted != label)
            if is_taken:
                source.state.predicted = label
        return changed


class Scoring:
    """Runs a model's monitor with its latest weights, and reports to the learning half."""

    def __init__(self, settings: ModelSettings, stored: StoredPart, offline: bool = False) -> None:
        """Offline, a method that raises is the caller's to catch."""
        self._settings, self._lineage = settings, (identity(settings), 0)
        self._scorer = method_for(settings).scorer()
        self.monitor = Monitor(settings, stored, offline)
        self.monitor.classifier.adopt(self._scorer, (), (), None)
        self.reader, self.gatherer = self.monitor.reader, Gatherer(self.monitor)
        self.version = 0
        # Whether its last readings were classified. Those with no source always are.
        self._has_classified = not settings.detect
        self._report: Report | None = None
        self._withdrawn: Sequence[str] = ()
        self._rng = np.random.default_rng(settings.seed)  # only for thinning

    def adopt(self, published: Published) -> None:
        """Use `Model.published()` from now on."""
        lineage = (published.identity, published.born)
        if lineage != self._lineage:  # rebuilt or reset: nothing held here applies any more
            settings = with_identity(self._settings, published.identity)
            self._lineage, self._scorer = lineage, method_for(settings).scorer()
        if published.schema:
            self._scorer.adopt(published.weights)
        self.monitor.take_schema(published.schema)
        taught = published.with_examples
        self.monitor.classifier.adopt(self._scorer, published.classes, taught, published.wander)
        self.version, self._withdrawn = published.version, published.withdrawn

    def horizon(self) -> int:
        """How many more readings may be scored before the report is due. 0 if it never is."""
        is_idle = self.monitor.classifier.is_idle and not self._has_classified
        return 0 if is_idle else self._scorer.horizon()

    def score(
        self, readings: Sequence[Reading], now: float, most_requests: int = sys.maxsize
    ) -> Scored:
        """Take one batch. How readings are split into batches changes nothing."""
        refused = Refused()
        if self.reader.preparer.is_needed:
            readings, refused = self.gatherer.prepare(readings, now)
        return self.score_prepared(readings, now, most_requests, refused)

    def score_prepared(
        self, readings: Sequence[Reading], now: float, most_requests: int, refused: Refused
    ) -> Scored:
        """Take readings whose rows have been gathered already."""
        arrivals, classified = self.monitor.observe(readings, now, refused)
        if arrivals.readings:
            self._has_classified = classified is not None
        if classified is None:
            is_idle = self.monitor.classifier.is_idle
            readings = arrivals.readings if is_idle else ()
            if readings:
                self._count_in(readings)
            blank, rows = np.empty((len(readings), 0)), len(readings)
            about = (
                [None] * rows,
                [False] * rows,
                arrivals.sources if rows else (),
                arrivals.timings,
            )
            return Scored(Rows(readings, blank, refused), self.version, (), blank, *about)
        self._note(classified, most_requests)
        rows_made, places = classified.rows, classified.places
        sources, timings = arrivals.sources, arrivals.timings
        if len(places) < len(sources):
            sources, timings = (
                sources.take(np.array(places, np.int64)),
                timings and [timings[p] for p in places],
            )
        return Scored(
            Rows(rows_made.readings, rows_made.matrix, [*refused, *rows_made.refused]),
            self.version,
            *self._standing(classified.classes, classified.scores.probabilities),
            classified.labels,
            classified.novel,
            sources,
            timings,
        )

    def take_report(self) -> Report | None:
        """All since the last one."""
        counts, schema = self.monitor.counts, self.reader.schema
        report, self._report = self._report or (Report(schema) if counts and schema else None), None
        if report:
            report.counts.update(counts)
            counts.clear()
        return report

    def state(self) -> State:
        """All but the sources."""
        return {
            "scorer": self._scorer.state(),
            "schema": self.reader.schema,
            "report": self._report and self._report.stored(),
        }

    def restore(self, state: State) -> None:
        self._scorer.restore(state["scorer"])
        if self.reader.schema is None and state["schema"]:
            self.monitor.take_schema(Part("schema", Schema).read(state["schema"]))
        self._report = state["report"] and Report.read(state["report"])

    def _standing(self, classes: Sequence[str], chances: Floats) -> tuple[Sequence[str], Floats]:
        """Without the classes whose labels have all been taken back."""
        if not self._withdrawn:
            return classes, chances
        places = [place for place, name in enumerate(classes) if name not in self._withdrawn]
        return [classes[place] for place in places], chances[:, places]

    def _count_in(self, readings: Sequence[Reading]) -> tuple[Report, dict[tuple[str, int], int]]:
        """Add readings to the report. Gives that, and the index of each partition's span."""
        schema = self.reader.schema
        assert schema is not None
        report = self._report = self._report or Report(schema)
        if not report.schema.matches(schema):  # the model's schema has come, and is another
            report.schema, report.requests = schema, []
        report.readings += len(readings)
        return report, report.extend_spans(readings)

    def _note(self, classified: Classified, most_requests: int) -> None:
        """Report the rows that the method wants to ask about, or has sampled."""
        rows, scores, trends = classified.rows, classified.scores, classified.trends
        report, span_of = self._count_in(rows.readings)
        if classified.classes:
            report.predicted.update(filter(None, classified.labels))
        chosen, sampled = np.flatnonzero(scores.requested | scores.sampled), scores.sampled.copy()
        if len(chosen) > most_requests:
            drawn, rescued = thin(scores.novel[chosen], most_requests, self._rng)
            sampled[chosen[rescued]] = False
            chosen = chosen[drawn | rescued]
        for row in chosen.tolist():
            reading = rows.readings[row]
            candidate = Candidate(
                reading.id,
                reading.source,
                reading.time,
                report.readings - len(rows.readings) + row,
                rows.matrix[row].copy(),
                scores.probabilities[row].astype(np.float64),
                bool(scores.novel[row]),
                bool(scores.requested[row]),
                bool(sampled[row]),
                departure_in(scores.departures, row),
            )
            record = reading.record
            span = span_of[record.topic, record.partition] if record else None
            trend = trends.at(row, report.schema.names) if trends else None
            since = self.monitor.classifier.abnormal.get((reading.source, reading.time))
            request = QueryRequest(candidate, span, record.offset if record else 0, trend, since)
            report.requests.append(request)
