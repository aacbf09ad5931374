"""Carries belief from one reading of a source to the next, as far as that predicts the next.

Each source runs a few hidden Markov filters, one of which assumes that nothing lasts. They are
weighed by how well each foresaw the following reading, which takes no labels. Smoothing removes
only errors that come and go, so it is off while the last prediction alone foretells the next best.
"""

from collections.abc import Sequence

import numpy as np

from siameseduo.learning.jit import kernel
from siameseduo.learning.method import Floats, Integers, State

_STAYS = np.array([0.0, 0.8, 0.98])
_MEMORY = 0.995  # of the filters' scores, and of how common each class is
_HEAD_START = 5.0  # for the filter in which nothing lasts, in nats
_CELLS = 1 << 16  # sources times classes; when they run out, every source starts afresh


class Smoother:
    def __init__(self) -> None:
        self._rows: dict[str, int] = {}
        # For each source: each filter's belief, how common each class is, the last prediction,
        # and a short average of predictions.
        self._beliefs: Floats = np.empty((0, len(_STAYS) + 3, 0))
        # For each source: each filter's score, its count of readings, and the average's lead.
        self._scores: Floats = np.empty((0, len(_STAYS) + 2))

    def smooth(self, probabilities: Floats, sources: Sequence[str]) -> Floats:
        """Changes `probabilities` in place."""
        classes = probabilities.shape[1]
        if (more := classes - self._beliefs.shape[2]) > 0:
            self._beliefs = np.pad(self._beliefs, ((0, 0), (0, 0), (0, more)), constant_values=1e-3)
        start, room = 0, max(_CELLS // max(classes, 16), 1)
        while start < len(sources):
            if len(self._rows) >= room and sources[start] not in self._rows:
                self._rows, self._beliefs, self._scores = {}, self._beliefs[:0], self._scores[:0]
            rows = self._place(sources[start:], room)
            _filter(probabilities[start : start + len(rows)], rows, self._beliefs, self._scores)
            start += len(rows)
        return probabilities

    def _place(self, sources: Sequence[str], room: int) -> Integers:
        """The row of each source, up to the first for which there is no room."""
        known = self._rows
        for source in dict.fromkeys(sources):
            if source not in known:
                if len(known) >= room:
                    sources = sources[: sources.index(source)]
                    break
                known[source] = len(known)
        if len(known) > len(self._scores):
            more = min(2 * len(known), max(room, len(known))) - len(self._scores)
            self._beliefs = np.pad(self._beliefs, ((0, more), (0, 0), (0, 0)))
            self._scores = np.pad(self._scores, ((0, more), (0, 0)))
        return np.fromiter(map(known.__getitem__, sources), np.int64, len(sources))

    def state(self) -> State:
        used = len(self._rows)
        return {
            "sources": list(self._rows),
            "beliefs": self._beliefs[:used].copy(),
            "scores": self._scores[:used].copy(),
        }

    def restore(self, state: State) -> None:
        self._rows = {source: row for row, source in enumerate(state["sources"])}
        self._beliefs, self._scores = state["beliefs"].copy(), state["scores"].copy()


@kernel
def _filter(probabilities: Floats, rows: Integers, beliefs: Floats, scores: Floats) -> None:
    classes, filters = probabilities.shape[1], len(_STAYS)
    out = np.empty(classes)
    for index in range(len(rows)):
        seen, belief, score = probabilities[index], beliefs[rows[index]], scores[rows[index]]
        common, last, level = belief[filters], belief[filters + 1], belief[filters + 2]
        if score[filters] == 0:
            belief[:] = 1 / classes
        score[filters] += 1
        best, lead = 0, score[0] + _HEAD_START
        for which in range(1, filters):
            if score[which] > lead and score[filters + 1] > 0:
                best, lead = which, score[which]
        # Predictions treat all classes as equally common, so only what the past adds counts.
        total = 0.0
        for label in range(classes):
            carried = belief[best, label] / (common[label] + 1 / classes)
            out[label] = seen[label] * (1 - _STAYS[best] + _STAYS[best] * carried)
            total += out[label]
        for which in range(filters):
            stay, evidence = _STAYS[which], 1e-300
            for label in range(classes):
                prior = stay * belief[which, label] + (1 - stay) * (common[label] + 1e-4)
                belief[which, label] = prior * (seen[label] + 1e-4)
                evidence += belief[which, label]
            for label in range(classes):
                belief[which, label] /= evidence
            score[which] = _MEMORY * score[which] + np.log(evidence)
        score[filters + 1] *= _MEMORY
        pace = max(1 - _MEMORY, 1 / (score[filters] + 10))
        for label in range(classes):
            common[label] += pace * (belief[0, label] - common[label])
            score[filters + 1] += (
                0.8 * (seen[label] - last[label]) ** 2 - (seen[label] - level[label]) ** 2
            )
            last[label] = seen[label]
            level[label] += 0.3 * (seen[label] - level[label])
            seen[label] = out[label] / total
