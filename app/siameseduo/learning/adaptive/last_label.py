"""A source's last label as two more votes: one fades with time, one as its readings move away.

The stack weighs them like any other, so they count only where states last.
"""

from collections.abc import Sequence

import numpy as np

from siameseduo.learning.adaptive.committee import Committee
from siameseduo.learning.adaptive.memory import ExampleMemory
from siameseduo.learning.adaptive.training_set import FeatureViews
from siameseduo.learning.method import Floats, Integers, State

VOTES = 2
_SOURCES = 256  # the most recently labelled


def fit(memory: ExampleMemory, committee: Committee, span: float, step: float) -> State:
    """`span` is the usual gap between a source's labels; `step`, between its readings."""
    last = {memory.sources[row]: row for row in np.flatnonzero(memory.asked).tolist()}
    rows = np.array(sorted(last.values())[-_SOURCES:], np.int64)
    rows = rows[np.isin(memory.labels[rows], committee.classes)]
    # Classes count alike, so a rare state that has begun is all the stronger a sign.
    counts = np.bincount(memory.labels, memory.asked)
    rarity = np.log1p((counts.sum() + 2) / (counts[memory.labels[rows]] + 1)) / np.log(3)
    return {
        "sources": [memory.sources[row] for row in rows],
        "points": committee.view(memory.features[rows]).whitened,
        "columns": np.searchsorted(committee.classes, memory.labels[rows]),
        "positions": memory.positions[rows],
        "rarity": rarity,
        "span": span,
        "step": step,
    }


class LastLabels:
    """Votes for the class that each reading's source was last labelled with."""

    def __init__(self, weights: State) -> None:
        self._weights = weights
        self._rows = {source: row for row, source in enumerate(weights["sources"])}

    def vote(
        self, view: FeatureViews, sources: Sequence[str], positions: Integers, votes: Floats
    ) -> None:
        """Into `votes`, which is shaped (vote, reading, class) and all 0."""
        weights = self._weights
        if self._rows:
            rows = np.array([self._rows.get(source, -1) for source in sources])
            age = np.abs(positions - weights["positions"][rows])
            recent, rarity = 1 / (1 + age / weights["span"]), (rows >= 0) * weights["rarity"][rows]
            moved = view.whitened - weights["points"][rows]
            near = 1 / (1 + np.einsum("ij,ij->i", moved, moved) / (3 * weights["step"]))
            votes[:, np.arange(len(rows)), weights["columns"][rows]] = rarity * [
                recent,
                near * recent**0.5,
            ]
