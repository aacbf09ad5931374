"""The line between a notice and a warning, as reviews have moved it."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from siameseduo.learning.method import Floats

# All are in the logarithm of an anomaly's score, in which the line starts at 0.
STEEPNESS = 2.5  # of the odds that an anomaly is real, as its score grows
ODDS_AT_LINE = 0.55  # that one is real; a little under even, since a miss costs more than a look
WRONG = 0.1  # the share of answers that are taken to be mistakes
MODEL_SPREAD, SOURCE_SPREAD = 0.4, 0.3  # how far the line may lie before any answer
CAUTION = 1.0  # it rises only by what is this many deviations sure, and falls by half as many
LOWEST, HIGHEST = np.log(0.5), np.log(4.0)  # answers take it no further
LATEST = 500  # answers count, so that it follows a site whose judgement changes

_LINES = np.linspace(-2.0, 3.0, 51)


class Answer(NamedTuple):
    source: str
    score: float
    is_real: bool
    weight: float = 1.0  # under 1 if it was one answer for many events


class Line:
    """Estimates the score from which this site takes an anomaly to be real.

    The model has a line, and each source's lies near it. An answer counts by how much it surprises:
    a weak anomaly that was real lowers the line, a strong one that was false raises it, and one
    that was expected does little. Since any answer may be a mistake, none alone moves it far.

    >>> line = Line([Answer("db-1", score=0.7, is_real=True)] * 3)
    >>> line.of("db-1") < line.of("db-2") < Line([]).of("db-2") == 1
    True
    """

    def __init__(self, answers: Sequence[Answer]) -> None:
        fits: dict[str, Floats] = defaultdict(lambda: np.zeros(len(_LINES)))
        answers = answers[-LATEST:]
        columns = np.array([each[1:] for each in answers]).reshape(-1, 3)
        scores, is_real, weights = np.hsplit(columns, 3)
        chances = _chance_of_real(scores, _LINES)
        likelihoods = weights * np.log(np.where(is_real, chances, 1 - chances))
        for answer, likelihood in zip(answers, likelihoods, strict=True):
            fits[answer.source] += likelihood
        near = np.exp(-0.5 * ((_LINES[:, None] - _LINES) / SOURCE_SPREAD) ** 2)
        self._near = near / near.sum(axis=1, keepdims=True)  # a source's line, given the model's
        self._fits = {source: np.exp(fit - fit.max()) for source, fit in fits.items()}
        self._shares = {s: np.log(self._near @ fit + 1e-300) for s, fit in self._fits.items()}
        self._model = -0.5 * (_LINES / MODEL_SPREAD) ** 2 + sum(self._shares.values())
        self._beliefs: dict[str, Floats] = {}

    def of(self, source: str) -> float:
        """The score above which an anomaly of this source is a warning."""
        if not self._fits:
            return 1.0
        mean = (belief := self._belief(source)) @ _LINES
        doubt = CAUTION * np.sqrt(belief @ (_LINES - mean) ** 2)
        return float(np.exp(np.clip(mean - np.clip(mean, -doubt / 2, doubt), LOWEST, HIGHEST)))

    def worth_of_asking(self, source: str, score: float) -> float:
        """How far an answer about such an anomaly is expected to move the source's line."""
        belief, chance = self._belief(source), _chance_of_real(score, _LINES)
        return float(2 * abs((belief * chance) @ (_LINES - belief @ _LINES)))

    def _belief(self, source: str) -> Floats:
        source = source if source in self._fits else "\0"  # all that have no answer are alike
        if source not in self._beliefs:
            others = self._model - self._shares.get(source, 0.0)
            belief = np.exp(others - others.max()) @ self._near * self._fits.get(source, 1.0)
            self._beliefs[source] = belief / belief.sum()
        return self._beliefs[source]


def _chance_of_real(score: float | Floats, lines: Floats) -> Floats:
    odds = ODDS_AT_LINE * np.exp(np.clip(STEEPNESS * (np.log(score) - lines), -30, 30))
    return np.asarray(WRONG + (1 - 2 * WRONG) * odds / (1 + odds))
