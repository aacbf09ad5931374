"""What the scoring half tells the learning half: counts, query requests and a sample."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, pairwise
from typing import Self

import numpy as np
from msgspec import Struct

from siameseduo.learning.method import Bytes, Candidate, Floats, departure_in, stacked
from siameseduo.messages.records import Reading, Record
from siameseduo.model.entries.asking import ask
from siameseduo.model.model import Effects, Model
from siameseduo.model.queries.ids import distinct_id, is_same_reading
from siameseduo.model.queries.requests import QueryRequest, thin
from siameseduo.signals.schema import Schema
from siameseduo.signals.trends import Trend
from siameseduo.storage.parts import Part


class Span(Struct, array_like=True):
    """A model's readings between two offsets of one partition."""

    partition: str  # topic:number
    first: int
    last: int
    newest: int  # the latest record timestamp
    readings: int
    most_per_record: int


class StoredReport(Struct):
    """Its requests lie in columns."""

    schema: Schema
    readings: int
    spans: list[Span]
    predicted: dict[str, int]
    heads: list[tuple[str, str, float, int]]  # id, source, time and position
    flags: list[tuple[bool, bool, bool]]  # novel, requested and sampled
    origins: list[tuple[int | None, int]]
    features: Floats
    classes: list[int]
    probabilities: Floats
    evidence: list[tuple[int | None, float | None]] = []  # a trend's index, and `abnormal_since`
    trends: list[tuple[int, list[int]]] = []  # each one's bytes among `points`, and its columns
    points: Bytes = np.empty(0, np.uint8)
    counts: dict[str, int] = {}
    topic_ids: dict[str, str] = {}
    departures: Floats = np.empty((0, 0))


REPORT = Part("report", StoredReport)


@dataclass
class Report:
    schema: Schema
    readings: int = 0
    spans: list[Span] = field(default_factory=list)  # none offline
    requests: list[QueryRequest] = field(default_factory=list)
    predicted: Counter[str] = field(default_factory=Counter)
    counts: Counter[str] = field(default_factory=Counter)  # of what was left out or forgotten
    topic_ids: dict[str, str] = field(default_factory=dict)  # a topic made anew has another

    def apply_to(self, model: Model, now: float, effects: Effects) -> None:
        """Count the readings, and turn the best candidates into queries."""
        schema, totals = model.fix_schema(self.schema), model.totals
        repeated = self._tell_ids_apart(model) if schema.matches(self.schema) else 0
        fresh, candidates = self._fresh(model)
        model.counts.update({"repeated_ids": repeated} if repeated and fresh else {})
        if not schema.matches(self.schema):
            candidates = []  # scored before that worker knew the schema
        elif fresh:
            model.requests.add(self.requests)
        model.counts.update(self.counts)
        totals.readings += fresh
        totals.count_predictions(self.predicted if fresh else {}, now)
        model.budget.fill(fresh)
        effects.queries += ask(model, schema, candidates, now)

    def extend_spans(self, readings: Sequence[Reading]) -> dict[tuple[str, int], int]:
        """Count `readings` in, and give the index of each partition's span."""
        runs: dict[tuple[str, int], list[Record]] = defaultdict(list)
        for reading in readings:
            if record := reading.record:
                runs[record.topic, record.partition].append(record)
        return {place: self._extend_span(run) for place, run in runs.items()}

    def thinned(self, limit: int, rng: np.random.Generator) -> Self:
        """With about `limit` requests, in their order."""
        drawn, rescued = thin(
            np.array([r.candidate.novel for r in self.requests], bool), limit, rng
        )
        requests = [
            each if drawn[row] else replace(each, candidate=replace(each.candidate, sampled=False))
            for row, each in enumerate(self.requests)
            if drawn[row] or rescued[row]
        ]
        return replace(self, requests=requests)

    def stored(self) -> StoredReport:
        requests, candidates = self.requests, [request.candidate for request in self.requests]
        # Requests that are close in time share a trend.
        whole = {id(request.trend.points): request.trend for request in requests if request.trend}
        places = {key: at for at, key in enumerate(whole)}
        trends = [trend.narrowed() for trend in whole.values()]
        columns = {name: column for column, name in enumerate(self.schema.names if trends else ())}
        return StoredReport(
            *(self.schema, self.readings, self.spans, self.predicted),
            heads=[(c.id, c.source, c.time, c.position) for c in candidates],
            flags=[(c.novel, c.requested, c.sampled) for c in candidates],
            origins=[(request.span, request.offset) for request in requests],
            features=np.array([c.features for c in candidates]),
            classes=[len(c.probabilities) for c in candidates],
            probabilities=np.concatenate([[], *(c.probabilities for c in candidates)]),
            evidence=[
                (places[id(r.trend.points)] if r.trend else None, r.abnormal_since)
                for r in requests
            ],
            trends=[(len(trend.points), [columns[n] for n in trend.names]) for trend in trends],
            points=np.frombuffer(b"".join(trend.points for trend in trends), np.uint8),
            counts=self.counts,
            topic_ids=self.topic_ids,
            departures=stacked([c.departure for c in candidates]),
        )

    @classmethod
    def read(cls, data: object) -> Self:
        stored, trends, start = REPORT.read(data), [], 0
        for size, columns in stored.trends:
            points = stored.points[start : (start := start + size)].tobytes()
            trends.append(Trend([stored.schema.names[column] for column in columns], points))
        requests = []
        for row, (start, end) in enumerate(pairwise(accumulate(stored.classes, initial=0))):
            arrays = stored.features[row].copy(), stored.probabilities[start:end].copy()
            departure = departure_in(stored.departures, row)
            candidate = Candidate(*stored.heads[row], *arrays, *stored.flags[row], departure)
            index, since = stored.evidence[row] if stored.evidence else (None, None)
            trend = None if index is None else trends[index]
            requests.append(QueryRequest(candidate, *stored.origins[row], trend, since))
        predicted, counts = Counter(stored.predicted), Counter(stored.counts)
        about = stored.schema, stored.readings, stored.spans
        return cls(*about, requests, predicted, counts, stored.topic_ids)

    def _extend_span(self, run: Sequence[Record]) -> int:
        spans, partition = self.spans, f"{run[0].topic}:{run[0].partition}"
        offsets = [record.offset for record in run]
        first, newest, most = min(offsets), max([record.timestamp for record in run]), 1
        if len(set(offsets)) < len(offsets):
            most = max(Counter(offsets).values())
        index = max((i for i, own in enumerate(spans) if own.partition == partition), default=-1)
        if index < 0 or first <= spans[index].last:  # read again: a span of its own
            index = len(spans)
            spans.append(Span(partition, first, first, newest, 0, most))
        span = spans[index]
        span.last, span.readings = max(offsets), span.readings + len(run)
        span.newest = max(span.newest, newest)
        span.most_per_record = max(span.most_per_record, most)
        return index

    def _tell_ids_apart(self, model: Model) -> int:
        """Gives how many requests had the id of another reading, and now have their own."""
        firsts: dict[str, Candidate] = {}
        requests, repeated = list(self.requests), 0
        for row, request in enumerate(requests):
            one = request.candidate
            logged, asked = model.log.items.get(one.id), model.requests.get(one.id)
            other = logged or (asked.candidate if asked else firsts.setdefault(one.id, one))
            if other is not one and not is_same_reading(one, other):
                own = replace(one, id=distinct_id(one.id, one.source, one.time))
                requests[row], repeated = replace(request, candidate=own), repeated + 1
                if logged:  # were it forgotten, a new label would take the place of its own
                    model.log.keep(logged)
        self.requests = requests
        return repeated

    def _fresh(self, model: Model) -> tuple[int, list[Candidate]]:
        """The number of readings not counted before, never too high, and their candidates."""
        for topic, id in self.topic_ids.items():
            if model.topic_ids.setdefault(topic, id) != id:
                model.counted.forget(topic)
                model.topic_ids[topic] = id
        fresh, reached = self.readings, []
        for span in self.spans:
            reached.append(offset := model.counted.advance(span.partition, span.last, span.newest))
            fresh -= min(span.readings, max(0, offset + 1 - span.first) * span.most_per_record)
        start = model.totals.readings
        return fresh, [
            _at(start + request.candidate.position * fresh // self.readings, request.candidate)
            for request in self.requests
            if request.span is None or request.offset > reached[request.span]
        ]


def _at(position: int, one: Candidate) -> Candidate:
    """`replace` takes four times as long."""
    rest = one.probabilities, one.novel, one.requested, one.sampled, one.departure
    return Candidate(one.id, one.source, one.time, position, one.features, *rest)
