"""Which candidate best serves each kind of question."""

from collections.abc import Sequence

import numpy as np

from siameseduo.learning.adaptive.distances import squared_distances
from siameseduo.learning.adaptive.predictor import Assessment
from siameseduo.learning.adaptive.schedule import Kind
from siameseduo.learning.method import Floats, Mask, State

REASONS: dict[Kind, str] = {
    "novel": "novel",
    "audit": "audit",
    "check": "drift",
    "cover": "representative",
    "unfamiliar": "unfamiliar",
    "sample": "representative",
    "uncertain": "uncertain",
}


class Coverage:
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


class CandidateRanking:
    """Picks the best remaining candidate for each kind of question, in one round of asking."""

    def __init__(
        self,
        assessment: Assessment,
        weights: State,
        ages: Floats,
        labelled: Coverage,
        waiting: Coverage,
    ) -> None:
        """`ages` are in labels' worth of readings.

        `labelled` is in the learned metric; `waiting` is in novelty's, of open queries alone.
        """
        self._assessment, self._familiar = assessment, weights["familiar"]
        self._labelled, self._waiting = labelled, waiting
        ranked = np.sort(assessment.probabilities, axis=1)
        self._confidence = ranked[:, -1]
        self._doubt = 1 - ranked[:, -1] + (ranked[:, -2] if ranked.shape[1] > 1 else 1)
        # Where states last, only the newest reading tells of the present.
        self._timely = np.exp((ages.min() - ages) * (0.1 + 15 * weights["lasting"] ** 2)) + 1e-9
        self._weights = self._timely * weights["rarity"][assessment.probabilities.argmax(axis=1)]
        self._open = np.ones(len(ages), bool)

    def novel(self, company: int) -> int | None:
        """The novel reading that is like most others, if it is like at least `company`."""
        eligible = self._open & self._assessment.novel & (self._waiting.gaps > 1)
        alike = (self._waiting.between < 1) & eligible
        merit = alike @ self._timely * self._timely
        return _best(merit, eligible & (alike.sum(axis=1) > company))

    def unfamiliar(self) -> int | None:
        """Not novel, but far farther from the examples than readings usually are."""
        merit = np.minimum(self._assessment.distance, np.sqrt(self._waiting.gaps))
        return _best(merit, self._open & (merit > self._familiar) & (self._timely > 0.01))

    def uncertain(self) -> int | None:
        gaps = self._labelled.gaps
        return _best((self._doubt * gaps / (gaps + 0.1) + 0.02) * self._weights, self._open)

    def cover(self) -> int | None:
        return _best(self._labelled.gains(self._weights) * self._timely, self._open)

    def check(self) -> int | None:
        """A recent reading about which the model is sure, so that an error means drift."""
        recent = self._timely**4
        return _best(self._confidence * recent * self._labelled.gains(recent) ** 0.25, self._open)

    def newest(self, among: Mask) -> int | None:
        return _best(np.arange(len(among), dtype=float), self._open & among)

    def take(self, row: int) -> None:
        """An open query counts as a label."""
        self._labelled.take(row)
        self._waiting.take(row)
        self._open[row] = False


def _best(merit: Floats, eligible: Mask) -> int | None:
    return int(np.where(eligible, merit, -1).argmax()) if eligible.any() else None
