"""What the scoring half tells the learning half: counts, query requests and a sample."""

from collections import Counter
from dataclasses import astuple, dataclass, field, replace
from typing import Any, Self

import numpy as np

from siameseduo.learning.method import Candidate, State
from siameseduo.model.plant.trends import Glimpse
from siameseduo.model.schema import Schema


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
class Lead:
    """A candidate, whose position counts from the start of its report, and where it came from."""

    candidate: Candidate
    span: int | None = None
    offset: int = 0


@dataclass
class Report:
    schema: Schema
    readings: int = 0
    spans: list[Span] = field(default_factory=list)  # none offline
    leads: list[Lead] = field(default_factory=list)
    predicted: Counter[str] = field(default_factory=Counter)
    glimpses: list[Glimpse] = field(default_factory=list)

    def thinned(self, limit: int, rng: np.random.Generator) -> Self:
        """With a uniform choice of at most `limit` leads, and as many glimpses, in their order."""

        def some(items: list[Any]) -> list[Any]:
            if len(items) <= limit:
                return items
            return [items[index] for index in np.sort(rng.choice(len(items), limit, replace=False))]

        return replace(self, leads=some(self.leads), glimpses=some(self.glimpses))

    def state(self) -> State:
        candidates = [lead.candidate for lead in self.leads]
        return {
            "schema": self.schema.state(),
            "readings": self.readings,
            "spans": [astuple(span) for span in self.spans],
            "predicted": self.predicted,
            "glimpsed": [glimpse[:2] for glimpse in self.glimpses],
            "glimpses": np.array([glimpse[2] for glimpse in self.glimpses]),
            "origins": [(lead.span, lead.offset) for lead in self.leads],
            "heads": [(c.id, c.source, c.time, c.position) for c in candidates],
            "flags": [(c.novel, c.requested, c.sampled) for c in candidates],
            "features": np.array([c.features for c in candidates]),
            "classes": [len(c.probabilities) for c in candidates],
            "probabilities": np.concatenate([[], *(c.probabilities for c in candidates)]),
        }

    @classmethod
    def restore(cls, state: State) -> Self:
        probabilities = np.split(state["probabilities"], np.cumsum(state["classes"], dtype=int))
        columns = state["heads"], state["features"], probabilities, state["flags"], state["origins"]
        leads = [
            Lead(Candidate(id, source, time, position, features, chances, *flags), *origin)
            for (id, source, time, position), features, chances, flags, origin in zip(
                *columns, strict=False
            )
        ]
        spans = [Span(*span) for span in state["spans"]]
        schema = Schema.restore(state["schema"])
        glimpsed = zip(state["glimpsed"], state["glimpses"], strict=True)
        glimpses = [(source, time, row) for (source, time), row in glimpsed]
        return cls(schema, state["readings"], spans, leads, Counter(state["predicted"]), glimpses)
