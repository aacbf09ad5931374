"""What the scoring half tells the learning half: counts, query requests and a sample."""

from collections import Counter
from dataclasses import dataclass, field, replace
from itertools import accumulate, compress, pairwise
from typing import Self

import numpy as np

from siameseduo.learning.method import Candidate, Mask, State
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
        """With about `limit` leads, and as many glimpses, in their order."""
        novel = np.array([lead.candidate.novel for lead in self.leads], bool)
        drawn, rescued = thin(novel, limit, rng)
        leads = [
            lead if drawn[row] else replace(lead, candidate=replace(lead.candidate, sampled=False))
            for row, lead in enumerate(self.leads)
            if drawn[row] or rescued[row]
        ]
        shown = _some(np.ones(len(self.glimpses), bool), limit, rng)
        return replace(self, leads=leads, glimpses=list(compress(self.glimpses, shown)))

    def state(self) -> State:
        candidates = [lead.candidate for lead in self.leads]
        return {
            "schema": self.schema.state(),
            "readings": self.readings,
            "spans": [list(vars(span).values()) for span in self.spans],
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
        bounds = pairwise(accumulate(state["classes"], initial=0))
        probabilities = (state["probabilities"][start:end].copy() for start, end in bounds)
        rows = (row.copy() for row in state["features"])
        columns = state["heads"], rows, probabilities, state["flags"], state["origins"]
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
