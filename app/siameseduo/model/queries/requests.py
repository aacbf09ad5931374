"""The readings that the scoring half puts forward to be asked about."""

from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from siameseduo.learning.method import Candidate, Mask
from siameseduo.signals.trends import Trend

_KEPT = 512  # of each kind, so that a flood of requests does not push out the sample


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

    def __init__(self) -> None:
        self._sampled: OrderedDict[str, QueryRequest] = OrderedDict()
        self._requested: OrderedDict[str, QueryRequest] = OrderedDict()

    def add(self, requests: Sequence[QueryRequest]) -> None:
        for request in requests:
            if request.candidate.sampled:
                self._sampled[request.candidate.id] = request
            if request.candidate.requested:
                self._requested[request.candidate.id] = request
        for kind in (self._sampled, self._requested):
            while len(kind) > max(_KEPT, len(requests)):
                kind.popitem(last=False)

    def get(self, id: str) -> QueryRequest | None:
        return self._sampled.get(id) or self._requested.get(id)


def thin(novel: Mask, limit: int, rng: np.random.Generator) -> tuple[Mask, Mask]:
    """A uniform draw of at most `limit` requests, and a quarter as many novel ones besides.

    Those others must not count as sampled, or the sample would not be uniform.
    """
    drawn = _some(np.ones(len(novel), bool), limit, rng)
    return drawn, _some(novel & ~drawn, limit // 4, rng)


def _some(among: Mask, limit: int, rng: np.random.Generator) -> Mask:
    if len(rows := np.flatnonzero(among)) > limit:
        among[rng.permutation(rows)[limit:]] = False
    return among
