"""Reviewed anomalies, and what they say of a new one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from siameseduo.checks.signatures import (
    DURATION,
    EACH,
    MEAN,
    SCORE,
    SHAKE,
    SPREAD,
    STRENGTH,
    WHOLE,
    Signature,
)
from siameseduo.events.line import Answer, Line
from siameseduo.learning.method import Floats

SHARPNESS = 4  # the power of the cosine that gives a precedent's weight
OTHER_SOURCE = 0.3  # of the weight
AGREEING = 3  # sources, before their dismissals count on others
NO_OPINION = 0.2  # its weight
# Votes run from -1 to 1, and move the logarithm of the score by these multiples.
QUICKER, SLOWER, FAINT = 0.4, 2.5, 0.05
# A dismissal says nothing of what is so many times stronger, further out or longer.
STRONGER, FURTHER, LONGER = 2.0, 3.0, 4.0
WEAKER = 4.0  # nor a real one of what is so much weaker than it began
ALIKE = 0.5  # the least cosine at which two count as alike
SAME = 0.7  # and of their evidence, for a dismissal to count: a start is no one signal's fault
_COURSE, _SHAPE = [STRENGTH, MEAN], [STRENGTH, MEAN, SPREAD, SHAKE]


@dataclass(frozen=True)
class Precedent:
    id: str
    source: str
    signatures: Sequence[Signature]  # from its start to its end
    real: bool
    named: bool
    answer: str = ""  # shared by the events that were reviewed at once


class Precedents:
    """Nearest neighbours, among which a reviewed anomaly counts by its most alike signature.

    >>> hot = Signature.of(["temp"], np.array([0.5, 0, 2, 2, 0, 0]))
    >>> dismissed = Precedents([Precedent("e1", "pump-1", [hot], real=False, named=False)])
    >>> dismissed.shift("pump-1", hot) < 0, dismissed.shift("pump-2", hot)
    (True, 0.0)
    """

    def __init__(self, precedents: Sequence[Precedent]) -> None:
        self.all = precedents
        signatures = [one for each in precedents for one in each.signatures]
        self._starts = np.cumsum([0, *(len(each.signatures) for each in precedents)])[:-1]
        self._real = np.array([each.real for each in precedents], bool)
        self._sources = np.array([each.source for each in precedents], object)
        answers = [each.answer or each.id for each in precedents]
        _, self._answers, sizes = np.unique(answers, return_inverse=True, return_counts=True)
        self._shares = 1 / sizes[self._answers]  # on other sources, a problem counts once
        names = dict.fromkeys(name for one in signatures for name in one.names)
        self._columns = {name: column for column, name in enumerate(names)}
        width = max((len(one.names) for one in signatures), default=0)
        self._wholes = np.zeros((len(signatures), WHOLE), np.float32)
        self._each = np.zeros((len(signatures), width, EACH), np.float32)
        self._named = np.zeros((len(signatures), width), int)
        for row, one in enumerate(signatures):
            self._wholes[row], self._each[row, : len(one.names)] = one.arrays()
            self._named[row, : len(one.names)] = [self._columns[name] for name in one.names]
        scores = np.exp(self._best(self._wholes[:, SCORE])).tolist() if precedents else []
        about = self._sources.tolist(), scores, self._real.tolist(), self._shares.tolist()
        self.line = Line(list(map(Answer, *about)))
        self._reaches, self._each = _reach(self._each), _units(self._each)

    def shift(self, source: str, new: Signature) -> float:
        """What the reviews add to the logarithm of the new anomaly's score."""
        if not (self.all and new.names):
            return 0.0
        alike, is_own = self._cosines(new, _COURSE), self._sources == source
        weights = np.maximum(alike, 0) ** SHARPNESS * self._relevance(new)
        weights *= np.where(is_own, 1, OTHER_SOURCE * self._shares)
        weights *= self._real | (self._cosines(new, [STRENGTH]) >= SAME)
        agree = ~self._real & (alike >= ALIKE)
        if min(len(set(self._sources[agree])), len(set(self._answers[agree]))) < AGREEING:
            weights *= self._real | is_own
        vote = float(weights @ np.where(self._real, 1, -1) / (NO_OPINION + weights.sum()))
        return QUICKER * vote if vote > 0 else SLOWER * min(vote + FAINT, 0.0)

    def most_alike(self, new: Signature, but: str = "", real_only: bool = False) -> str | None:
        """The id of a named precedent, if one is alike enough."""
        named = [
            index
            for index, each in enumerate(self.all)
            if each.named and each.id != but and (each.real or not real_only)
        ]
        if not (named and new.names):
            return None
        alike = self.likeness(new)
        best = max(reversed(named), key=alike.__getitem__)
        return self.all[best].id if alike[best] >= ALIKE else None

    def likeness(self, new: Signature) -> Floats:
        return self._cosines(new, _SHAPE)

    def _relevance(self, new: Signature) -> Floats:
        """From 1 down to 0, as the new one leaves what each precedent can speak for."""
        (whole, each), wholes = new.arrays(), self._wholes
        beyond = np.maximum.reduce(
            [
                (whole[SCORE] - self._best(wholes[:, SCORE])) / np.log(STRONGER),
                (_reach(each) - self._best(self._reaches)) >= np.log(FURTHER),
                (whole[DURATION] - self._best(wholes[:, DURATION])) >= np.log(LONGER),
            ]
        )
        short = (wholes[self._starts, SCORE] - whole[SCORE]) / np.log(WEAKER)
        return np.asarray(np.clip(1 - np.where(self._real, short, beyond), 0, 1))

    def _cosines(self, new: Signature, kinds: list[int]) -> Floats:
        """By precedent. Each of these kinds of number has an equal share."""
        each = _units(new.arrays()[1])[:, kinds]
        placed = np.zeros((len(self._columns) + 1, len(kinds)), np.float32)
        placed[[self._columns.get(name, -1) for name in new.names]] = each
        stored = self._each[:, :, kinds]
        lengths = np.sqrt((stored**2).sum(axis=(1, 2)) * (each**2).sum()) + 1e-9
        return self._best((stored * placed[self._named]).sum(axis=(1, 2)) / lengths)

    def _best(self, values: Floats) -> Floats:
        return np.maximum.reduceat(values, self._starts)


def _units(each: Floats) -> Floats:
    """With each kind of number scaled to a length of 1 over the signals."""
    return np.asarray(each / (np.linalg.norm(each, axis=-2, keepdims=True) + 1e-9))


def _reach(each: Floats) -> Floats:
    """About the logarithm of how far out the furthest signal lay."""
    return np.asarray(np.abs(each[..., MEAN]).max(axis=-1, initial=0))
