"""How much a source's readings resemble its previous ones."""

from collections.abc import Sequence

import numpy as np

from siameseduo.learning.adaptive.distances import quantile
from siameseduo.learning.method import Floats, Integers

LASTING = 0.5  # above this, states are taken to last


def persistence(points: Floats, sources: Sequence[str]) -> tuple[float, float]:
    """From 0, if order does not matter, to 1; and the usual squared step between readings."""
    pairs = _successions(sources)
    if len(pairs) < 8:
        return 0.0, float(points.shape[1])
    before, after = points[pairs.T]
    steps = np.square(after - before).sum(axis=1)
    apart = np.square(after - np.roll(before, len(pairs) // 2, axis=0)).sum(axis=1)
    # Among shuffled readings, either is the larger half of the time.
    lead = float(np.sign(apart - steps).mean()) - 2 / np.sqrt(len(pairs))
    return float(np.clip(2 * lead, 0, 1)), quantile(steps, 0.5) + 1e-3


def label_persistence(labels: Integers, sources: Sequence[str]) -> float:
    """The same from labels in order: how far one repeats its source's last, beyond chance."""
    pairs = _successions(sources)
    if len(pairs) < 8:
        return 0.0
    before, after = labels[pairs.T]
    chance = float(np.square(np.bincount(after) / len(after)).sum())
    lead = (before == after).mean() - chance - 2 * np.sqrt(chance * (1 - chance) / len(pairs))
    return float(np.clip(3 * lead / (1.1 - chance), 0, 1))


def _successions(sources: Sequence[str]) -> Integers:
    last: dict[str, int] = {}
    pairs = []
    for row, source in enumerate(sources):
        if source in last:
            pairs.append((last[source], row))
        last[source] = row
    return np.array(pairs, np.int64)
