"""Carries belief from one reading of a source to the next, as far as that predicts the next.

Each source runs a few hidden Markov filters, one of which assumes that nothing lasts. They are
weighed by how well each foresaw the following reading, which takes no labels. Smoothing removes
only errors that come and go, so it is off while the last prediction alone foretells the next best.
"""

from collections.abc import Sequence

import numpy as np

from siameseduo.learning.adaptive.source_rows import SourceRows
from siameseduo.learning.jit import kernel
from siameseduo.learning.method import Floats, Integers, State

_STAYS = np.array([0.0, 0.8, 0.98])
_MEMORY = 0.995  # of the filters' scores, and of how common each class is
_HEAD_START = 5.0  # for the filter in which nothing lasts, in nats
_CELLS = 1 << 16  # sources times classes


class Smoother:
    """Steadies each source's predictions with those of its earlier readings."""

    def __init__(self) -> None:
        # For each source: each filter's belief, how common each class is, the last prediction,
        # and a short average of predictions.
        beliefs = np.empty((0, len(_STAYS) + 3, 0))
        # For each source: each filter's score, its count of readings, and the average's lead.
        self._rows = SourceRows([beliefs, np.empty((0, len(_STAYS) + 2))])

    def smooth(self, probabilities: Floats, sources: Sequence[str]) -> Floats:
        """Changes `probabilities` in place."""
        classes, tables = probabilities.shape[1], self._rows.tables
        if (more := classes - tables[0].shape[2]) > 0:
            tables[0] = np.pad(tables[0], ((0, 0), (0, 0), (0, more)), constant_values=1e-3)
        for run, rows in self._rows.runs(sources, max(_CELLS // max(classes, 16), 1)):
            _filter(probabilities[run], rows, *self._rows.tables)
        return probabilities

    def state(self) -> State:
        sources, (beliefs, scores) = self._rows.in_use()
        return {"sources": sources, "beliefs": beliefs, "scores": scores}

    def restore(self, state: State) -> None:
        self._rows = SourceRows([state["beliefs"].copy(), state["scores"].copy()], state["sources"])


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
