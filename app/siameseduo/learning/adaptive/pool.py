"""The recent candidates: a uniform sample of the stream, and readings that scorers put forward."""

from collections import deque
from collections.abc import Collection
from dataclasses import fields
from operator import attrgetter

import numpy as np

from siameseduo.learning.adaptive.training_set import Readings
from siameseduo.learning.method import Candidate, State, departure_in, stacked

_VALUES = 16_384  # wide readings are kept in smaller numbers
_CHOICES = 64  # of each kind
_ARRAYS = "features", "probabilities", "departure"
_PLAIN = [f.name for f in fields(Candidate) if f.name not in _ARRAYS]


class CandidatePool:
    """Holds the recent readings that may still be asked about, in bounded queues."""

    def __init__(self, width: int) -> None:
        self._width = width
        self.size = size = int(np.clip(_VALUES // max(width, 1), 32, 256))
        self.sample: deque[Candidate] = deque(maxlen=size)
        self._requests: deque[Candidate] = deque(maxlen=min(_CHOICES, size // 2))
        self.audit: Candidate | None = None  # drawn blind, and not yet asked about
        self._asked: deque[str] = deque(maxlen=2 * _CHOICES)

    def add(self, candidate: Candidate, audit: bool) -> None:
        """`audit` says that one is due: the first sampled candidate will be it."""
        if candidate.sampled:
            self.sample.append(candidate)
            if audit and self.audit is None:
                self.audit = candidate
        if candidate.requested:
            self._requests.append(candidate)

    def strike(self, candidate: Candidate) -> None:
        self._asked.append(candidate.id)
        if candidate is self.audit:
            self.audit = None

    def choices(self, since: int, everything: bool = False) -> list[Candidate]:
        """Those not yet asked about, oldest first."""
        asked, sample = set(self._asked), list(self.sample)[0 if everything else -_CHOICES :]
        recent = {
            candidate.id: candidate
            for candidate in [*sample, *self._requests]
            if candidate.position >= since and candidate.id not in asked
        }
        if self.audit:
            recent[self.audit.id] = self.audit
        return sorted(recent.values(), key=lambda candidate: candidate.position)

    def batch(self, candidates: Collection[Candidate]) -> Readings:
        return Readings(
            np.array([each.features for each in candidates]).reshape(-1, self._width),
            [each.source for each in candidates],
            np.array([each.position for each in candidates], np.int64),
            stacked([each.departure for each in candidates]),
        )

    def state(self) -> State:
        return {
            "sample": self._packed(self.sample),
            "requests": self._packed(self._requests),
            "audit": self._packed([self.audit] if self.audit else []),
            "asked": list(self._asked),
        }

    def restore(self, state: State) -> None:
        self.sample = deque(_unpacked(state["sample"]), self.sample.maxlen)
        self._requests = deque(_unpacked(state["requests"]), self._requests.maxlen)
        self.audit = next(iter(_unpacked(state["audit"])), None)
        self._asked = deque(state["asked"], self._asked.maxlen)

    def _packed(self, candidates: Collection[Candidate]) -> State:
        published, batch = [each.probabilities for each in candidates], self.batch(candidates)
        return {name: list(map(attrgetter(name), candidates)) for name in _PLAIN} | {
            "features": batch.features,
            "departures": batch.departures,
            "probabilities": np.concatenate([np.empty(0, np.float32), *published]),
            "ends": np.cumsum([len(own) for own in published], dtype=np.int64),
        }


def _unpacked(packed: State) -> list[Candidate]:
    published = np.split(packed["probabilities"], packed["ends"])
    return [
        Candidate(
            features=features.copy(),
            probabilities=published[row].copy(),
            departure=departure_in(packed["departures"], row),
            **{name: packed[name][row] for name in _PLAIN},
        )
        for row, features in enumerate(packed["features"])
    ]
