"""Two drift detectors, both cumulative sums of log likelihood ratios, and the eras they mark."""

import math
from dataclasses import dataclass, field

import numpy as np

from siameseduo.learning.method import Floats

_SUSPICIOUS, _ALARMING, _SHIFTED = 0.7, 4.0, 8.0  # nats
_PRESUMED = 10  # labels' worth of belief that few labels are wrong
_ERAS = 32  # when there are more, the oldest two become one


@dataclass
class Drift:
    eras: list[int] = field(default_factory=list)  # the position at which each but the first began
    alarms: int = 0
    last_alarm: int | None = None
    # From labels.
    evidence: float = 0.0
    since: int = 0
    heard: float = 0.0
    strays: float = 0.0  # of those: wrong labels, and other surprises that led to nothing
    surprises: dict[str, int] = field(default_factory=dict)  # by id, the class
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

    def hear_label(
        self, id_: str, label: int, position: int, chance: float, classes: int, lasting: float
    ) -> bool:
        """Test `chance`, which the model gave to the label, against "labels are now anything".

        It knows what was expected of each reading, so asking about hard ones does not trip it.
        """
        stray = (self.strays + 0.06 * _PRESUMED) / (self.heard + _PRESUMED)
        if not self.suspicious:
            self.heard = 0.99 * self.heard + 1
            self.strays = 0.99 * self.strays + stray / (stray + (1 - stray) * chance * classes)
        stray = min(stray + 0.3 * lasting, 0.9)
        expected = (1 - stray) * chance + stray / classes
        changed = 0.25 * chance + 0.75 * (1 - chance) / (classes - 1)
        ratio = math.log(changed / expected)
        if ratio < 0 and label in self.surprises.values():
            ratio *= 0.2 + 0.8 * lasting  # that surprise has since been learned: it proves little
        if not self.suspicious:
            self.surprises = {}
        if ratio > 0:
            ratio *= 1 - 0.5 * lasting  # errors within one state are not separate evidence
            self.since = min(self.since, position) if self.surprises else position
            self.surprises = dict([*self.surprises.items(), (id_, label)][-16:])
        self.evidence = max(self.evidence + ratio, 0)
        return self.evidence >= _ALARMING

    def begin_era(self, position: int) -> None:
        self.eras = [*self.eras, max(self.since, self.era + 1)][-_ERAS:]
        self.evidence, self.surprises = 0.0, {}
        self.count_alarm(position)

    def count_alarm(self, position: int) -> None:
        self.alarms, self.last_alarm = self.alarms + 1, position

    def hear_reading(self, probabilities: Floats, novel: bool) -> bool:
        """Watch how often sampled readings are novel, doubtful, or given each class."""
        if (more := 2 + len(probabilities) - len(self.rates)) > 0:
            self.rates, self.shifts = np.pad(self.rates, (0, more)), np.pad(self.shifts, (0, more))
        best = int(probabilities.argmax())
        signs = np.zeros(len(self.rates))
        signs[0], signs[1], signs[2 + best] = novel, probabilities[best] < 0.6, 1
        self.count += 1
        usual = self.rates + (1 / (self.count + 1) + 0.005)
        # Against "half of the readings now show this sign".
        self.shifts = np.maximum(self.shifts + np.log(0.5 + 0.5 * signs / usual), 0)
        self.rates = self.rates + (signs - self.rates) / min(self.count, 200)
        if self.shifts.max() < _SHIFTED:
            return False
        self.shifts, self.count = np.zeros_like(self.shifts), 0
        return True
