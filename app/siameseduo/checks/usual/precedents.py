"""Reviewed episodes, and what they say of a new one."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from siameseduo.checks.usual.signatures import (
    DURATION,
    MEAN,
    SCORE,
    SHAKE,
    SPREAD,
    STRENGTH,
    directions,
    reach,
    unpacked,
)
from siameseduo.learning.method import Floats

SHARPNESS = 4  # the power of the cosine that gives a precedent's weight
OTHER_SOURCE = 0.3  # of the weight
DOUBT = 0.2  # the weight of having no opinion
# Votes run from -1 to 1, and move the logarithm of the score by these multiples.
QUICKER, SLOWER, FAINT = 0.4, 4.0, 0.05
# A dismissal says nothing of what is so many times stronger, further out or longer.
STRONGER, FURTHER, LONGER = 2.0, 3.0, 4.0
WEAKER = 4.0  # nor a real one of what is so much weaker than it began
ALIKE = 0.5  # the least cosine at which a name is passed on


@dataclass(frozen=True)
class Precedent:
    id: str
    source: str
    signatures: Sequence[bytes]  # from its start to its end
    real: bool
    named: bool


class Precedents:
    """Nearest neighbours, among which an episode counts by its most alike signature."""

    def __init__(self, precedents: Sequence[Precedent], width: int) -> None:
        """`width` is the number of signals. Those added since an episode count as usual in it."""
        self.all, self._width = precedents, width
        self._stack = unpacked([one for each in precedents for one in each.signatures], width)
        self._starts = np.cumsum([0, *(len(each.signatures) for each in precedents)])[:-1]
        self._real = np.array([each.real for each in precedents], bool)
        self._sources = np.array([each.source for each in precedents], object)

    def raises(self, source: str, signature: bytes, score: float) -> bool:
        """With no precedent, a score above 1 does."""
        vote = self.vote(source, unpacked([signature], self._width)) if self.all else 0.0
        shift = QUICKER * vote if vote > 0 else SLOWER * min(vote + FAINT, 0)
        return bool(np.log(score) + shift > 0)

    def vote(self, source: str, new: Floats) -> float:
        """From -1 for surely false to 1 for surely real."""
        alike = self._best(self._courses @ directions(new, [STRENGTH, MEAN])[0])
        weights = np.maximum(alike, 0) ** SHARPNESS * self.relevance(new)
        weights *= np.where(self._sources == source, 1, OTHER_SOURCE)
        return float(weights @ np.where(self._real, 1, -1) / (DOUBT + weights.sum()))

    def relevance(self, new: Floats) -> Floats:
        """From 1 down to 0, as the new one leaves what each precedent can speak for."""
        stack = self._stack
        beyond = np.maximum.reduce(
            [
                (new[0, SCORE] - self._best(stack[:, SCORE])) / np.log(STRONGER),
                (reach(new)[0] - self._best(self._reaches)) >= np.log(FURTHER),
                (new[0, DURATION] - self._best(stack[:, DURATION])) >= np.log(LONGER),
            ]
        )
        short = (stack[self._starts, SCORE] - new[0, SCORE]) / np.log(WEAKER)
        return np.asarray(np.clip(1 - np.where(self._real, short, beyond), 0, 1))

    def most_alike(self, signature: bytes, but: str = "") -> str | None:
        """The id of a named precedent, if one is alike enough."""
        named = [index for index, each in enumerate(self.all) if each.named and each.id != but]
        if not named:
            return None
        alike = self.likeness(unpacked([signature], self._width))
        best = max(reversed(named), key=alike.__getitem__)
        return self.all[best].id if alike[best] >= ALIKE else None

    def likeness(self, new: Floats) -> Floats:
        return self._best(self._shapes @ directions(new, _SHAPE)[0])

    def _best(self, values: Floats) -> Floats:
        return np.maximum.reduceat(values, self._starts)

    @cached_property
    def _courses(self) -> Floats:
        return directions(self._stack, [STRENGTH, MEAN])

    @cached_property
    def _shapes(self) -> Floats:
        return directions(self._stack, _SHAPE)

    @cached_property
    def _reaches(self) -> Floats:
        return reach(self._stack)


_SHAPE = [STRENGTH, MEAN, SPREAD, SHAKE]
