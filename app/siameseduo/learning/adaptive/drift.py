"""Two drift detectors, both cumulative sums of log likelihood ratios, and the eras they mark."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from siameseduo.learning.jit import kernel
from siameseduo.learning.method import Candidate, Example, Floats

_SUSPICIOUS, _ALARMING, _SHIFTED = 0.7, 4.0, 8.0  # nats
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

    >>> drift, example = DriftDetector(), Example("r1", np.zeros(1), label=1)
    >>> mistaken = Forecast(label=0, chance=0.03, classes=4)
    >>> [drift.update_with_label(example, mistaken, lasting=0, competence=1) for _ in range(3)]
    [False, False, True]
    """

    eras: list[int] = field(default_factory=list)  # the position at which each but the first began
    alarms: int = 0
    last_alarm: int | None = None
    # From labels.
    evidence: float = 0.0
    since: int = 0
    heard: float = 0.0
    strays: float = 0.0  # of those: wrong labels, and other surprises that led to nothing
    surprises: dict[str, int] = field(default_factory=dict)  # by id, the class
    mistakes: dict[str, int] = field(default_factory=dict)  # by class predicted, the class it was
    competence: float = 0.0  # the best of late: unnoticed drift lowers it, and would hide itself
    # From readings.
    rates: Floats = field(default_factory=lambda: np.empty(0))
    shifts: Floats = field(default_factory=lambda: np.empty(0))
    count: int = 0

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
        self.count_alarm(position)

    def count_alarm(self, position: int) -> None:
        self.alarms, self.last_alarm = self.alarms + 1, position

    def update_with_readings(self, sample: Sequence[Candidate]) -> bool:
        """Watch how often sampled readings are novel, doubtful, or given each class."""
        published = [candidate.probabilities.tolist() for candidate in sample]
        size = max([len(self.rates), *(2 + len(own) for own in published)])
        signs = np.zeros((len(sample), size))
        for row, (candidate, own) in enumerate(zip(sample, published, strict=True)):
            top = max(own)
            signs[row, 0], signs[row, 1] = candidate.novel, top < 0.6
            signs[row, 2 + own.index(top)] = 1
        more = np.zeros(size - len(self.rates))
        self.rates, self.shifts = (np.concatenate([own, more]) for own in (self.rates, self.shifts))
        self.count, shifted = _accumulate(signs, self.rates, self.shifts, self.count)
        return shifted


@kernel
def _accumulate(signs: Floats, rates: Floats, shifts: Floats, count: int) -> tuple[int, bool]:
    """Changes `rates` and `shifts` in place. Gives the readings since the last shift, if any."""
    shifted = False
    for shown in signs:
        count += 1
        for sign in range(len(rates)):
            usual = rates[sign] + 1 / (count + 1) + 0.005
            # Against "half of the readings now show this sign".
            shifts[sign] = max(shifts[sign] + math.log(0.5 + 0.5 * shown[sign] / usual), 0)
            rates[sign] += (shown[sign] - rates[sign]) / min(count, 200)
        if shifts.max() >= _SHIFTED:
            shifts[:], count, shifted = 0, 0, True
    return count, shifted
