"""Which candidate best serves each kind of question."""

from collections.abc import Sequence

import numpy as np

from siameseduo.learning.adaptive.geometry import squared_distances
from siameseduo.learning.adaptive.schedule import Kind
from siameseduo.learning.method import Floats, Mask

REASONS: dict[Kind, str] = {
    "novel": "novel",
    "audit": "audit",
    "check": "drift",
    "cover": "representative",
    "unfamiliar": "unfamiliar",
    "sample": "representative",
    "uncertain": "uncertain",
}


class Cover:
    """How far each candidate is from anything labelled or already asked about."""

    def __init__(self, points: Floats, known: Sequence[Floats]) -> None:
        self.between = squared_distances(points, points)
        self.gaps = np.full(len(points), self.between.max() + 1, np.float32)
        for references in known:
            if len(references):
                self.gaps = np.minimum(self.gaps, squared_distances(points, references).min(axis=1))

    def gains(self, weights: Floats) -> Floats:
        """How much nearer to a label the candidates would be, were each one labelled."""
        nearer = np.maximum(self.gaps - self.between, 0)
        np.fill_diagonal(nearer, self.gaps / 4)  # an outlier stands for little but itself
        return np.asarray(nearer @ weights)

    def take(self, row: int) -> None:
        self.gaps = np.minimum(self.gaps, self.between[row])


class Shortlist:
    def __init__(
        self,
        probabilities: Floats,
        rarity: Floats,
        timely: Floats,
        novel: Mask,
        distance: Floats,
        familiar: float,
        sampled: Mask,
        labelled: Cover,
        waiting: Cover,
    ) -> None:
        """`labelled` is in the learned metric; `waiting` is in novelty's, of open queries alone."""
        ranked = np.sort(probabilities, axis=1)
        self._confidence = ranked[:, -1]
        self._doubt = 1 - ranked[:, -1] + (ranked[:, -2] if ranked.shape[1] > 1 else 1)
        self._weights = timely * rarity[probabilities.argmax(axis=1)]
        self._timely, self._novel, self._sampled = timely, novel, sampled
        self._labelled, self._waiting = labelled, waiting
        self._distance, self._familiar = distance, familiar
        self._open = np.ones(len(novel), bool)

    def best(self, kind: Kind) -> int | None:
        gaps = self._labelled.gaps
        eligible = self._open
        if kind == "novel":
            eligible = eligible & self._novel & (self._waiting.gaps > 1)
            merit = ((self._waiting.between < 1) @ (eligible * self._timely)) * self._timely
        elif kind == "unfamiliar":
            merit = np.minimum(self._distance, np.sqrt(self._waiting.gaps))
            eligible = eligible & (merit > self._familiar) & (self._timely > 0.01)
        elif kind == "uncertain":
            merit = (self._doubt * gaps / (gaps + 0.1) + 0.02) * self._weights
        elif kind == "sample":
            merit = self._weights * self._sampled
        elif kind == "check":
            merit = (
                self._confidence * self._timely**4 * self._labelled.gains(self._timely**4) ** 0.25
            )
        else:
            merit = self._labelled.gains(self._weights) * self._timely
        return int(np.where(eligible, merit, -1).argmax()) if eligible.any() else None

    def last(self) -> int | None:
        rows = np.flatnonzero(self._open & self._sampled)
        return int(rows[-1]) if len(rows) else None

    def take(self, row: int) -> None:
        """An open query counts as a label."""
        self._labelled.take(row)
        self._waiting.take(row)
        self._open[row] = False
