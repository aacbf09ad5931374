"""What the scoring half tells the learning half: counts, query requests and a sample."""

from collections import Counter, OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, pairwise
from typing import Self

import numpy as np

from siameseduo.features.schema import Schema
from siameseduo.learning.method import Candidate, Mask, State
from siameseduo.monitoring.trends import Trend


@dataclass
class Span:
    """A model's readings between two offsets of one partition."""

    partition: str  # topic:number
    first: int
    last: int
    newest: int  # the latest record timestamp
    readings: int
    most_per_record: int


@dataclass(frozen=True, slots=True)
class QueryRequest:
    """A candidate, whose position counts from the start of its report, and where it came from."""

    candidate: Candidate
    span: int | None = None
    offset: int = 0
    trend: Trend | None = None
    abnormal_since: float | None = None  # if its source was in an abnormal period


class RecentRequests:
    """A method may choose a candidate of an earlier report, and its query needs the trend."""

    _KEPT = 512  # of each kind, so that a flood of requests does not push out the sample

    def __init__(self) -> None:
        self._sampled: OrderedDict[str, QueryRequest] = OrderedDict()
        self._requested: OrderedDict[str, QueryRequest] = OrderedDict()

    def add(self, leads: Sequence[QueryRequest]) -> None:
        for lead in leads:
            if lead.candidate.sampled:
                self._sampled[lead.candidate.id] = lead
            if lead.candidate.requested:
                self._requested[lead.candidate.id] = lead
        for kind in (self._sampled, self._requested):
            while len(kind) > max(self._KEPT, len(leads)):
                kind.popitem(last=False)

    def get(self, id: str) -> QueryRequest | None:
        return self._sampled.get(id) or self._requested.get(id)


@dataclass
class Report:
    schema: Schema
    readings: int = 0
    spans: list[Span] = field(default_factory=list)  # none offline
    leads: list[QueryRequest] = field(default_factory=list)
    predicted: Counter[str] = field(default_factory=Counter)
    counts: Counter[str] = field(default_factory=Counter)  # of what was left out or forgotten
    topic_ids: dict[str, str] = field(default_factory=dict)  # a topic made anew has another

    def thinned(self, limit: int, rng: np.random.Generator) -> Self:
        """With about `limit` leads, in their order."""
        novel = np.array([lead.candidate.novel for lead in self.leads], bool)
        drawn, rescued = thin(novel, limit, rng)
        leads = [
            lead if drawn[row] else replace(lead, candidate=replace(lead.candidate, sampled=False))
            for row, lead in enumerate(self.leads)
            if drawn[row] or rescued[row]
        ]
        return replace(self, leads=leads)

    def state(self) -> State:
        candidates = [lead.candidate for lead in self.leads]
        # Requests that are close in time share a trend.
        whole = {id(lead.trend.points): lead.trend for lead in self.leads if lead.trend}
        places = {key: at for at, key in enumerate(whole)}
        trends_shown = [trend.narrowed() for trend in whole.values()]
        return {
            "schema": self.schema.state(),
            "readings": self.readings,
            "spans": [list(vars(span).values()) for span in self.spans],
            "predicted": self.predicted,
            "counts": self.counts,
            "topic_ids": self.topic_ids,
            "glimpsed": [],  # format 1 needs these two
            "glimpses": [],
            "trends": [(len(trend.points), list(trend.columns)) for trend in trends_shown],
            "points": np.frombuffer(b"".join(trend.points for trend in trends_shown), np.uint8),
            "evidence": [
                (lead.trend and places[id(lead.trend.points)], lead.abnormal_since)
                for lead in self.leads
            ],
            "origins": [(lead.span, lead.offset) for lead in self.leads],
            "heads": [(c.id, c.source, c.time, c.position) for c in candidates],
            "flags": [(c.novel, c.requested, c.sampled) for c in candidates],
            "features": np.array([c.features for c in candidates]),
            "classes": [len(c.probabilities) for c in candidates],
            "probabilities": np.concatenate([[], *(c.probabilities for c in candidates)]),
        }

    @classmethod
    def restore(cls, state: State) -> Self:
        bounds = pairwise(accumulate(state["classes"], initial=0))
        probabilities = (state["probabilities"][start:end].copy() for start, end in bounds)
        rows = (row.copy() for row in state["features"])
        trends, points, start = [], state.get("points", np.empty(0)).tobytes(), 0
        for size, shown in state.get("trends", ()):
            trends.append(Trend(points[start : (start := start + size)], shown))
        evidence = state.get("evidence") or [(None, None)] * len(state["heads"])
        columns = state["heads"], rows, probabilities, state["flags"], state["origins"], evidence
        leads = [
            QueryRequest(
                Candidate(id, source, time, position, features, chances, *flags),
                span,
                offset,
                None if trend is None else trends[trend],
                since,
            )
            for (id, source, time, position), features, chances, flags, (span, offset), (
                trend,
                since,
            ) in zip(*columns, strict=False)
        ]
        spans, schema = [Span(*span) for span in state["spans"]], Schema.restore(state["schema"])
        predicted, counts = Counter[str](state["predicted"]), Counter[str](state.get("counts", {}))
        topic_ids = state.get("topic_ids", {})
        return cls(schema, state["readings"], spans, leads, predicted, counts, topic_ids)


def thin(novel: Mask, limit: int, rng: np.random.Generator) -> tuple[Mask, Mask]:
    """Of some leads, a uniform draw of at most `limit`, and a quarter as many novel ones besides.

    Those others must not count as sampled, or the sample would not be uniform.
    """
    drawn = _some(np.ones(len(novel), bool), limit, rng)
    return drawn, _some(novel & ~drawn, limit // 4, rng)


def _some(among: Mask, limit: int, rng: np.random.Generator) -> Mask:
    if len(rows := np.flatnonzero(among)) > limit:
        among[rng.permutation(rows)[limit:]] = False
    return among
