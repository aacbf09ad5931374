"""What the anomalies that were reviewed as real or false say of whether a new one should page."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from siameseduo.checks.deviations import EVIDENCE, LEVEL, DeviationIndex, Deviations
from siameseduo.events.line import Answer, Line
from siameseduo.learning.method import Floats

SHARPNESS = 4  # the power of the cosine that gives a review's weight
OTHER_SOURCE = 0.3  # of the weight
AGREEING = 3  # sources, before their dismissals count on others
NO_OPINION = 0.2  # its weight
# Votes run from -1 to 1, and move the logarithm of the score by these multiples.
QUICKER, SLOWER, FAINT = 0.4, 2.5, 0.05
# A dismissal says nothing of what is so many times stronger, further out or longer.
STRONGER, FURTHER, LONGER = 2.0, 3.0, 4.0
WEAKER = 2.0  # nor a real one of what is so much weaker than it became
ALIKE = 0.5  # the least cosine at which two count as alike
SAME = 0.7  # and of their evidence, for a dismissal to count: a start is no one signal's fault
_BRIEF = 900.0  # seconds that are added to every length, since any two brief ones are alike


@dataclass(frozen=True)
class Reviewed:
    """An anomaly that someone called real or false."""

    source: str
    rows: Sequence[Deviations]  # from its start to its end
    real: bool
    answer: str  # shared by the events that were reviewed at once

    @cached_property
    def extents(self) -> Floats:
        return np.array(list(map(_extent, self.rows)))


class Verdicts:
    """Moves a new anomaly's score by the reviews of those like it, and holds the model's line.

    >>> hot = Deviations.of(["temp"], np.array([[5, 9, 9, 1]]), score=2)
    >>> dismissed = Verdicts([Reviewed("pump-1", [hot], real=False, answer="e1")])
    >>> dismissed.shift("pump-1", hot) < 0, dismissed.shift("pump-2", hot)
    (True, 0.0)
    """

    def __init__(
        self,
        reviewed: Sequence[Reviewed],
        earlier: Callable[[str], Sequence[Reviewed]] = lambda source: (),
    ) -> None:
        """`earlier` gives a source's reviews from before these, which count only for itself."""
        self._reviewed, self._earlier = reviewed, earlier
        self._starts = np.cumsum([0, *(len(each.rows) for each in reviewed)])[:-1]
        self._real = np.array([each.real for each in reviewed], bool)
        self._sources = np.array([each.source for each in reviewed], object)
        answers = [each.answer for each in reviewed]
        _, self._answers, sizes = np.unique(answers, return_inverse=True, return_counts=True)
        self._shares = 1 / sizes[self._answers]  # on other sources, a problem counts once
        extents = np.concatenate([np.empty((0, 3)), *(each.extents for each in reviewed)])
        self._extents = self._best(extents)

    @cached_property
    def line(self) -> Line:
        about = self._sources.tolist(), np.exp(self._extents[:, 0]).tolist(), self._real.tolist()
        return Line(list(map(Answer, *about, self._shares.tolist())))

    @cached_property
    def _indices(self) -> list[DeviationIndex]:
        rows = [row for each in self._reviewed for row in each.rows]
        return [DeviationIndex(rows, view) for view in (_evidence, _level)]

    def least_shift(self, source: str) -> float:
        """No anomaly of this source gets less."""
        all_real = self._real.all() and all(each.real for each in self._earlier(source))
        return 0.0 if all_real else SLOWER * (FAINT - 1)

    def shift(self, source: str, new: Deviations) -> float:
        """What the reviews add to the logarithm of the new anomaly's score."""
        if not (len(self._real) and new.names):
            return 0.0
        votes = self._votes(source, new)
        if earlier := self._earlier(source):
            votes = np.append(votes, Verdicts(earlier)._votes(source, new))
        vote = float(votes.sum() / (NO_OPINION + np.abs(votes).sum()))
        return QUICKER * vote if vote > 0 else SLOWER * min(vote + FAINT, 0.0)

    def _votes(self, source: str, new: Deviations) -> Floats:
        """Each review's weight, which is negative for a dismissal."""
        evidence, levels = (index.cosines(new) for index in self._indices)
        alike, is_own = self._best((evidence + levels) / 2), self._sources == source
        weights = np.maximum(alike, 0) ** SHARPNESS * self._relevance(new)
        weights *= np.where(is_own, 1, OTHER_SOURCE * self._shares)
        weights *= self._real | (self._best(evidence) >= SAME)
        agree = ~self._real & (alike >= ALIKE)
        if min(len(set(self._sources[agree])), len(set(self._answers[agree]))) < AGREEING:
            weights *= self._real | is_own
        return np.asarray(weights * np.where(self._real, 1, -1))

    def _relevance(self, new: Deviations) -> Floats:
        """From 1 down to 0, as the new one leaves what each review can speak for."""
        extent = _extent(new)
        stronger, further, longer = (
            (extent - self._extents) / np.log([STRONGER, FURTHER, LONGER])
        ).T
        beyond = np.maximum.reduce([stronger, further >= 1, longer >= 1])
        short = (self._extents[:, 0] - extent[0]) / np.log(WEAKER)
        return np.asarray(np.clip(1 - np.where(self._real, short, beyond), 0, 1))

    def _best(self, values: Floats) -> Floats:
        return np.maximum.reduceat(values, self._starts) if len(values) else values


def _evidence(each: Floats) -> Floats:
    return np.arcsinh(each[:, [EVIDENCE]] / 2)


def _level(each: Floats) -> Floats:
    return np.arcsinh(each[:, [LEVEL]])


def _extent(row: Deviations) -> Floats:
    """The logarithms of its score, of how far out its furthest signal lay, and of its length."""
    reach = np.abs(row.each[:, LEVEL]).max(initial=1)
    return np.log([max(row.score, 1e-3), reach, _BRIEF + max(row.seconds, 0)])
