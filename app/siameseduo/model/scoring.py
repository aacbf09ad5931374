"""The scoring half of a model. Every worker has one for each model that it has readings for."""

import logging
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from siameseduo.checks.classifier.reader import FeatureReader, Rows
from siameseduo.checks.classifier.tolerance import Wander, past_limits
from siameseduo.learning.method import Candidate, Floats, Mask, Scores, State, departure_in
from siameseduo.messages.outputs import Prediction
from siameseduo.messages.readings import Reading
from siameseduo.model.entries.report import Report
from siameseduo.model.methods import identity, method_for, with_identity
from siameseduo.model.parts import Published
from siameseduo.model.queries.requests import QueryRequest, thin
from siameseduo.monitor.conditions import NO_ROW, conditions_of
from siameseduo.monitor.gathering import Gatherer
from siameseduo.monitor.monitor import Monitor, StoredPart
from siameseduo.monitor.row_trends import RowTrends
from siameseduo.monitor.seen import Seen
from siameseduo.monitor.sources import Source
from siameseduo.settings.model import ModelSettings
from siameseduo.signals.clock import LATE
from siameseduo.signals.preparation import Refused
from siameseduo.signals.schema import Schema
from siameseduo.signals.trends import Trend
from siameseduo.storage.parts import Part

log = logging.getLogger(__name__)

_STRAY = "\0"  # the source that a method is told for a late reading, so that it carries no belief


@dataclass(frozen=True)
class Scored:
    rows: Rows
    version: int
    classes: Sequence[str]
    probabilities: Floats
    labels: Sequence[str | None]
    novel: Sequence[bool]
    sources: Sequence[Source] = ()
    taken: Sequence[bool] = ()  # False for a row that is late, repeated or ahead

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
        for source, label, taken in zip(self.sources, self.labels, self.taken, strict=True):
            changed.append(taken and source.state.predicted != label)
            if taken:
                source.state.predicted = label
        return changed


class Scoring:
    def __init__(self, settings: ModelSettings, stored: StoredPart, offline: bool = False) -> None:
        """Offline, a method that raises is the caller's to catch."""
        self._settings, self._offline = settings, offline
        self._lineage = (identity(settings), 0)
        self._scorer = method_for(settings).scorer()
        self.reader, self.monitor = FeatureReader(settings), Monitor(settings, stored, offline)
        self.reader.counts = self.monitor.counts
        self.gatherer = Gatherer(self.reader, self.monitor)
        self.version = 0
        self._classes: Sequence[str] = ()
        self._knows_normal = False
        self._wander: Wander | None = None
        self._report: Report | None = None
        self._rng = np.random.default_rng(settings.seed)  # only for thinning

    def adopt(self, published: Published) -> None:
        """Use `Model.published()` from now on."""
        lineage = (published.identity, published.born)
        if lineage != self._lineage:  # rebuilt or reset: nothing held here applies any more
            settings = with_identity(self._settings, published.identity)
            self._lineage, self._scorer = lineage, method_for(settings).scorer()
        if published.schema:
            self._scorer.adopt(published.weights)
        self.take_schema(published.schema)
        self._wander = published.wander
        self.version, self._classes = published.version, published.classes
        taught = published.with_examples
        self._knows_normal = self._settings.knows_normal(taught)

    def take_schema(self, schema: Schema | None) -> None:
        before, self.reader.schema = self.reader.schema, schema
        if before and not (
            schema and before.names == schema.names and before.window == schema.window
        ):
            self.monitor.drop_features()
        self.monitor.configure(schema.applied_to(self._settings) if schema else self._settings)

    def horizon(self) -> int:
        """How many more readings may be scored before the report is due."""
        return self._scorer.horizon()

    def score(
        self, readings: Sequence[Reading], now: float, most_requests: int = sys.maxsize
    ) -> Scored:
        """One batch. How readings are split into batches changes nothing."""
        refused = Refused()
        if self.reader.preparer.is_needed:
            readings, refused = self.gatherer.prepare(readings, now)
        return self.score_prepared(readings, now, most_requests, refused)

    def score_prepared(
        self, readings: Sequence[Reading], now: float, most_requests: int, refused: Refused
    ) -> Scored:
        """
        1. Take each reading's fields, find its source, and judge its time.
        2. Make rows: join, window, and take off the baseline.
        3. Predict.
        4. Look for anomalies in the readings as they came, and follow each source's condition.
        5. Note what the learning half must hear.
        """
        # 1
        monitor, parsed = self.monitor, self.reader.parse(readings, refused)
        if not parsed.readings or (schema := self.reader.schema) is None:
            monitor.finish((), now)
            return Scored(parsed, self.version, (), np.empty((0, 0)), (), ())
        settings, heard = monitor.settings, monitor.sources_of(parsed.readings, schema, now)
        timings = monitor.admit(parsed, heard, now) if settings.is_ordered else []
        # 2
        on_time = np.array(timings or np.zeros(len(heard))) < LATE
        muted = muted_rows = monitor.muted(parsed.readings)
        raw, sources, taken = parsed, heard, on_time
        made: Sequence[int] = range(len(heard))
        if settings.is_stateful:
            recent = [source.state.recent for source in heard]
            made, matrix = self.reader.assemble(parsed, recent, timings)  # type: ignore[arg-type]
            raw = Rows([parsed.readings[index] for index in made], matrix, parsed.refused)
            sources, taken, muted_rows = [heard[index] for index in made], taken[made], muted[made]
        matrix, settled, past = self._relative(raw, sources, taken & ~muted_rows, schema)
        # 3
        names = [reading.source for reading in raw.readings]
        for row in np.flatnonzero(~taken).tolist():
            names[row] = _STRAY
        scores, failures = self._predict(matrix, names)
        usable = np.ones(len(matrix), bool)
        usable[list(failures)] = False
        classes = self._classes[: scores.probabilities.shape[1]]
        labels: list[str | None] = [None] * len(matrix)
        if classes:
            labels = [classes[index] for index in scores.probabilities.argmax(axis=1).tolist()]
        novel = ((scores.novel | past) & settled).tolist()
        blank = np.flatnonzero(np.isnan(raw.matrix).all(axis=1)).tolist()
        for row in blank:  # with no value at all, it is neither normal nor a fault
            labels[row], novel[row] = None, False
        # 4
        abnormal: dict[int, float] = {}
        trends = RowTrends(raw, sources, taken, settings.trend)
        if settings.is_watched:
            judged = settled & self._knows_normal
            conditions = conditions_of(settings, labels, novel)
            for row in np.flatnonzero(~judged).tolist():
                conditions[row] = None
            for row in blank:
                conditions[row] = NO_ROW
            row_of = np.full(len(heard), -1)
            row_of[np.array(made, int)[usable]] = np.flatnonzero(usable)
            conditions.append(NO_ROW)
            said = [conditions[row] for row in row_of.tolist()], row_of.tolist()
            about = parsed, heard, on_time, muted, schema.fields.names
            anomalies = monitor.detect(*about) if settings.detect else {}
            seen = Seen(*said, anomalies, muted, raw.matrix, matrix, trends, schema.names)
            abnormal = monitor.follow(parsed.readings, heard, timings, seen, now)
        monitor.finish(heard, now)
        # 5
        asked = settled & usable & ~muted_rows  # nothing is, while a baseline is being set
        asked[blank] = False
        masks = scores.novel & asked, scores.requested & asked, scores.sampled & asked
        rows = Rows(raw.readings, matrix, parsed.refused)
        noted = Scores(scores.probabilities, *masks, scores.departures)
        report = self._note(schema, rows, noted, trends, abnormal, most_requests)
        scored = Scored(
            rows,
            self.version,
            classes,
            scores.probabilities,
            labels,
            novel,
            sources,
            taken.tolist(),
        )
        scored = _without(scored, usable, failures) if failures else scored
        if classes:
            report.predicted.update(filter(None, scored.labels))
        return scored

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
        if self.reader.schema is None and (schema := state.get("reader", state)["schema"]):
            self.take_schema(Part("schema", Schema).read(schema))
        self._report = state["report"] and Report.read(state["report"])

    def _relative(
        self, raw: Rows, sources: Sequence[Source], taken: Mask, schema: Schema
    ) -> tuple[Floats, Mask, Mask]:
        """The rows as the model sees them, which are settled, and which are past a limit."""
        settings, past = self.monitor.settings, np.zeros(len(sources), bool)
        if not (settings.baseline and sources):
            return raw.matrix, ~past, past
        baselines, settled = self.monitor.baselines(raw, sources, taken, schema)
        if settings.tolerance and self._wander:
            past = past_limits(self._wander, baselines, raw.matrix, settings.tolerance)
        return baselines.relative(raw.matrix, settings.baseline_as == "share"), settled, past

    def _predict(self, matrix: Floats, sources: Sequence[str]) -> tuple[Scores, dict[int, str]]:
        """If the method raises, the rows are halved until each that it fails on stands alone."""
        none = np.zeros(len(matrix), bool)
        blank = Scores(np.empty((len(matrix), 0), np.float32), none, none, none)
        try:
            return self._scorer.score(matrix, sources) if len(matrix) else blank, {}
        except Exception as error:
            if self._offline:
                raise
            if len(matrix) == 1:
                return blank, {0: f"scoring failed: {error!r}"}
        half = len(matrix) // 2
        first, failures = self._predict(matrix[:half], sources[:half])
        second, later = self._predict(matrix[half:], sources[half:])
        width = max(part.probabilities.shape[1] for part in (first, second))
        chances = [
            np.pad(p := part.probabilities, ((0, 0), (0, width - p.shape[1])))
            for part in (first, second)
        ]
        masks = (
            np.concatenate([getattr(first, name), getattr(second, name)])
            for name in ("novel", "requested", "sampled")
        )
        failures |= {half + row: cause for row, cause in later.items()}
        return Scores(np.concatenate(chances), *masks), failures

    def _note(
        self,
        schema: Schema,
        rows: Rows,
        scores: Scores,
        trends: RowTrends,
        abnormal: dict[int, float],
        most_requests: int,
    ) -> Report:
        report = self._report = self._report or Report(schema)
        if not report.schema.matches(schema):  # the model's schema has come, and is another
            report.schema, report.requests = schema, []
        span_of = report.extend_spans(rows.readings)
        chosen, sampled = np.flatnonzero(scores.requested | scores.sampled), scores.sampled.copy()
        if len(chosen) > most_requests:
            drawn, rescued = thin(scores.novel[chosen], most_requests, self._rng)
            sampled[chosen[rescued]] = False
            chosen = chosen[drawn | rescued]
        columns = range(len(schema.names))
        for row in chosen.tolist():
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
                departure_in(scores.departures, row),
            )
            record = reading.record
            span = span_of[record.topic, record.partition] if record else None
            offset = record.offset if record else 0
            trend = Trend(points, columns) if (points := trends[row]) else None
            report.requests.append(QueryRequest(candidate, span, offset, trend, abnormal.get(row)))
        report.readings += len(rows.readings)
        return report


def _without(scored: Scored, usable: Mask, failures: dict[int, str]) -> Scored:
    rows = scored.rows
    log.error("%d readings could not be scored: %s", len(failures), next(iter(failures.values())))
    refused = [*rows.refused, *((rows.readings[row], cause) for row, cause in failures.items())]
    return Scored(
        Rows(list(compress(rows.readings, usable)), rows.matrix[usable], refused),
        scored.version,
        scored.classes,
        scored.probabilities[usable],
        list(compress(scored.labels, usable)),
        list(compress(scored.novel, usable)),
        list(compress(scored.sources, usable)),
        list(compress(scored.taken, usable)),
    )
