"""How much a source's readings resemble its previous ones. It takes no labels."""

from collections.abc import Sequence

import numpy as np

from siameseduo.learning.adaptive.geometry import quantile
from siameseduo.learning.method import Floats


def persistence(points: Floats, sources: Sequence[str]) -> tuple[float, float]:
    """From 0, if order does not matter, to 1; and the usual squared step between readings."""
    last: dict[str, int] = {}
    pairs = []
    for row, source in enumerate(sources):
        if source in last:
            pairs.append((last[source], row))
        last[source] = row
    if len(pairs) < 8:
        return 0.0, float(points.shape[1])
    before, after = points[np.array(pairs).T]
    steps = np.square(after - before).sum(axis=1)
    apart = np.square(after - np.roll(before, len(pairs) // 2, axis=0)).sum(axis=1)
    # Among shuffled readings, either is the larger half of the time.
    lead = float(np.sign(apart - steps).mean()) - 2 / np.sqrt(len(pairs))
    return float(np.clip(2 * lead, 0, 1)), quantile(steps, 0.5) + 1e-3
