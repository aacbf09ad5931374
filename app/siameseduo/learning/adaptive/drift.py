"""A cumulative sum of log likelihood ratios that detects drift, and the eras that it marks."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from siameseduo.learning.method import Example

_SUSPICIOUS, _ALARMING = 0.7, 4.0  # nats
_PRESUMED = 10  # labels' worth of belief that few labels are wrong
_REPEATED = 0.3  # the chance that, after drift, a prediction is wrong in the same way again
_ERAS = 32  # when there are more, the oldest two become one


class Forecast(NamedTuple):
    """What the model expected of a reading that has now been labelled."""

    label: int
    chance: float  # of the label that came
    classes: int


@dataclass
class DriftDetector:
    """Raises an alarm when labels keep contradicting confident predictions.

    >>> import numpy as np
    >>> drift, example = DriftDetector(), Example("r1", np.zeros(1), label=1)
    >>> mistaken = Forecast(label=0, chance=0.03, classes=4)
    >>> [drift.update_with_label(example, mistaken, lasting=0, competence=1) for _ in range(3)]
    [False, False, True]
    """

    eras: list[int] = field(default_factory=list)  # the position at which each but the first began
    alarms: int = 0
    last_alarm: int | None = None
    evidence: float = 0.0
    since: int = 0
    heard: float = 0.0
    strays: float = 0.0  # of those: wrong labels, and other surprises that led to nothing
    surprises: dict[str, int] = field(default_factory=dict)  # by id, the class
    mistakes: dict[str, int] = field(default_factory=dict)  # by class predicted, the class it was
    competence: float = 0.0  # the best of late: unnoticed drift lowers it, and would hide itself

    @property
    def era(self) -> int:
        return self.eras[-1] if self.eras else 0

    @property
    def suspicious(self) -> bool:
        return self.evidence > _SUSPICIOUS

    def update_with_label(
        self, example: Example, forecast: Forecast, lasting: float, competence: float
    ) -> bool:
        """Test the chance that the model gave to the label, against "labels are now anything".

        It knows what was expected of each reading, so asking about hard ones does not trip it.
        """
        label, position = example.label, example.position
        predicted, chance, classes = forecast
        self.competence = max(competence, self.competence - 0.001)
        stray = (self.strays + 0.06 * _PRESUMED) / (self.heard + _PRESUMED)
        if not self.suspicious:
            self.heard = 0.99 * self.heard + 1
            self.strays = 0.99 * self.strays + stray / (stray + (1 - stray) * chance * classes)
        # A stray label names another class. Lasting states and overlapping classes add surprises.
        stray *= classes / (classes - 1)
        stray = min(stray + 0.3 * lasting + max(0.7 - self.competence, 0), 0.9)
        expected = (1 - stray) * chance + stray / classes
        changed = 0.25 * chance + 0.75 * (1 - chance) / (classes - 1)
        # Wrong labels seldom repeat a mistake, and drift does.
        surprising, last = changed > expected, self.mistakes.pop(str(predicted), None)
        if last is not None:
            changed += _REPEATED * (1 - lasting) * ((label == last) - changed)
        if label != predicted and (surprising or label == last):
            self.mistakes[str(predicted)] = label
        ratio = math.log(changed / expected)
        if ratio < 0 and label in self.surprises.values():
            ratio *= 0.2 + 0.8 * lasting  # that surprise has since been learned: it proves little
        if not self.suspicious:
            self.surprises = {}
        if ratio > 0:
            ratio *= 1 - 0.5 * lasting  # errors within one state are not separate evidence
            self.since = min(self.since, position) if self.surprises else position
            self.surprises = dict([*self.surprises.items(), (example.id, label)][-16:])
        self.evidence = max(self.evidence + ratio, 0)
        return self.evidence >= _ALARMING

    def begin_era(self, position: int) -> None:
        self.eras = [*self.eras, max(self.since, self.era + 1)][-_ERAS:]
        self.evidence, self.surprises, self.mistakes = 0.0, {}, {}
        self.alarms, self.last_alarm = self.alarms + 1, position
