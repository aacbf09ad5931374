"""The scoring half of a model. Every worker has one for each model that it has readings for."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from operator import attrgetter

import numpy as np

from siameseduo.learning.method import Candidate, Floats, Scores, State
from siameseduo.messages.outputs import Prediction
from siameseduo.messages.readings import Reading
from siameseduo.model.features import FeatureReader, Rows
from siameseduo.model.methods import identity, method_for, with_identity
from siameseduo.model.plant.baselines import Leveller, Lookup
from siameseduo.model.plant.limits import past_limits
from siameseduo.model.plant.ticks import Tick, Ticker
from siameseduo.model.plant.trends import Glimpser
from siameseduo.model.report import Lead, Report, Span, thin
from siameseduo.model.schema import Schema
from siameseduo.model.settings import ModelSettings


@dataclass(frozen=True)
class Scored:
    rows: Rows
    version: int
    classes: Sequence[str]
    probabilities: Floats
    labels: Sequence[str | None]
    novel: Sequence[bool]

    def predictions(self) -> list[Prediction]:
        columns = self.rows.readings, self.labels, self.probabilities.tolist(), self.novel
        return [
            Prediction(
                reading.id, label, dict(zip(self.classes, row, strict=True)), novel, self.version
            )
            for reading, label, row, novel in zip(*columns, strict=True)
        ]


class Scoring:
    def __init__(self, settings: ModelSettings, baselines: Lookup) -> None:
        self._settings = settings
        self._leveller = Leveller(settings.baseline, baselines) if settings.baseline else None
        self._ticker = Ticker(settings) if settings.has_events else None
        self._glimpser = Glimpser(settings.trend)
        self._ticks: list[Tick] = []
        self._lineage = (identity(settings), 0)
        self._scorer = method_for(settings).scorer()
        self.reader = FeatureReader(settings)
        self.version = 0
        self._classes: Sequence[str] = ()
        self._wander: State | None = None
        self._report: Report | None = None
        self._rng = np.random.default_rng(settings.seed)  # only for thinning

    def adopt(self, published: State) -> None:
        """Use `Model.published()` from now on."""
        lineage = (published["identity"], published["born"])
        if lineage != self._lineage:  # rebuilt or reset: nothing held here applies any more
            settings = with_identity(self._settings, published["identity"])
            self._lineage, self._scorer = lineage, method_for(settings).scorer()
        if published["schema"]:
            self._scorer.adopt(published["weights"])
        before = self.reader.schema
        after = self.reader.schema = published["schema"] and Schema.restore(published["schema"])
        if self._leveller and before and not (after and before.names == after.names):
            self._leveller.forget()
        self._wander = published["wander"]
        self.version, self._classes = published["version"], published["classes"]

    def horizon(self) -> int:
        """How many more readings may be scored before the report is due."""
        return self._scorer.horizon()

    def score(self, readings: Sequence[Reading], most_leads: int = sys.maxsize) -> Scored:
        rows = self.reader.read(readings)
        if not rows.readings or (schema := self.reader.schema) is None:
            return Scored(rows, self.version, (), np.empty((0, 0)), (), ())
        raw, settings = rows.matrix, self._settings
        if self._leveller:
            baselines, settled, ticks = self._leveller.baselines(schema, rows.readings, raw)
            rows = replace(rows, matrix=baselines.relative(raw, settings.baseline_as == "share"))
        scores = self._scorer.score(rows.matrix, [reading.source for reading in rows.readings])
        classes = self._classes[: scores.probabilities.shape[1]]
        labels: list[str | None] = [None] * len(rows.readings)
        if classes:
            labels = [classes[index] for index in scores.probabilities.argmax(axis=1).tolist()]
        said, strange = labels, scores.novel
        if self._leveller:  # while a baseline is being set, nothing is asked or raised
            if settings.tolerance and self._wander:
                strange = strange | past_limits(self._wander, baselines, raw, settings.tolerance)
            masks = scores.novel & settled, scores.requested & settled, scores.sampled & settled
            scores, strange = Scores(scores.probabilities, *masks), strange & settled
            said = [label if known else None for label, known in zip(labels, settled, strict=True)]
            self._ticks += ticks
        novel = strange.tolist()
        if self._ticker:
            self._ticks += self._ticker.ticks(rows.readings, said, novel, schema.names, raw)
        report = self._note(schema, rows, scores, most_leads)
        if classes:
            report.predicted.update(labels)  # type: ignore[arg-type]
        report.glimpses += self._glimpser.glimpses(rows.readings, raw)
        return Scored(rows, self.version, classes, scores.probabilities, labels, novel)

    def keep_partitions(self, owned: set[tuple[str, int]]) -> None:
        self.reader.keep_partitions(owned)
        if self._ticker:
            self._ticker.forget()

    def take_ticks(self) -> list[Tick]:
        ticks, self._ticks = self._ticks, []
        return ticks

    def take_report(self) -> Report | None:
        """All since the last one."""
        report, self._report = self._report, None
        return report

    def state(self) -> State:
        return {
            "scorer": self._scorer.state(),
            "reader": self.reader.state(),
            "report": self._report and self._report.state(),
            "leveller": self._leveller and self._leveller.state(),
            "ticker": self._ticker and self._ticker.state(),
        }

    def restore(self, state: State) -> None:
        self._scorer.restore(state["scorer"])
        self.reader.restore(state["reader"])
        self._report = state["report"] and Report.restore(state["report"])
        if self._leveller and state["leveller"]:
            self._leveller.restore(state["leveller"])
        if self._ticker and state["ticker"]:
            self._ticker.restore(state["ticker"])

    def _note(self, schema: Schema, rows: Rows, scores: Scores, most_leads: int) -> Report:
        report = self._report = self._report or Report(schema)
        if report.schema.names != schema.names:  # the model's schema has come, and is another
            report.schema, report.leads, report.glimpses = schema, [], []
        span_of_row = _extend_spans(report.spans, rows.readings)
        leads, sampled = np.flatnonzero(scores.requested | scores.sampled), scores.sampled.copy()
        if len(leads) > most_leads:
            drawn, rescued = thin(scores.novel[leads], most_leads, self._rng)
            sampled[leads[rescued]] = False
            leads = leads[drawn | rescued]
        for row in leads.tolist():
            reading = rows.readings[row]
            candidate = Candidate(
                reading.id,
                reading.source,
                reading.time,
                report.readings + row,
                rows.matrix[row].copy(),
                scores.probabilities[row].astype(np.float64),
                bool(scores.novel[row]),
                bool(scores.requested[row]),
                bool(sampled[row]),
            )
            origin = (span_of_row[row], reading.record.offset) if reading.record else ()
            report.leads.append(Lead(candidate, *origin))
        report.readings += len(rows.readings)
        return report


def _extend_spans(spans: list[Span], readings: Sequence[Reading]) -> list[int]:
    """Count `readings` into `spans`, and give the index of each one's span."""
    span_of_row: list[int] = []
    records = [reading.record for reading in readings if reading.record]
    for (topic, number), group in groupby(records, attrgetter("topic", "partition")):
        run, partition = list(group), f"{topic}:{number}"
        offsets = [record.offset for record in run]
        newest, most = max([record.timestamp for record in run]), 1
        if len(set(offsets)) < len(offsets):
            most = max(len(list(same)) for _, same in groupby(offsets))
        index = max((i for i, span in enumerate(spans) if span.partition == partition), default=-1)
        if index < 0 or offsets[0] <= spans[index].last:  # read again: a span of its own
            index = len(spans)
            spans.append(Span(partition, offsets[0], offsets[0], newest, 0, most))
        span = spans[index]
        span.last, span.readings = offsets[-1], span.readings + len(run)
        span.newest, span.most_per_record = (
            max(span.newest, newest),
            max(span.most_per_record, most),
        )
        span_of_row += [index] * len(run)
    return span_of_row
