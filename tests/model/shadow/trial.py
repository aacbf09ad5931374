"""A live model and its shadow on a noisy stream, with no broker."""

import numpy as np

from siameseduo.messages.labels import Label
from siameseduo.messages.readings import Reading
from siameseduo.model.entries.labels import Labels
from siameseduo.model.model import Model
from siameseduo.model.rebuild import relearn
from siameseduo.model.scoring import Scoring
from siameseduo.model.shadow.comparison import compare
from siameseduo.model.shadow.learner import Shadow
from siameseduo.model.shadow.record import ShadowRecord
from siameseduo.settings.model import ModelSettings

DAY, NAME = 86_400, "default"
WEAK = {"method": "actiq"}


class Trial:
    def __init__(self, seed, live, shadow, spot_checks=10, noise=0.1):
        self._rng, self._now = np.random.default_rng(seed), 1_700_000_000
        self._spot_checks, self._noise, self._truth, self.kept = spot_checks, noise, {}, {}
        self.live = Model(NAME, ModelSettings(budget=0.05, **live))
        self._teach([self._example(each) for each in self._readings(20)])
        other = Model(NAME, ModelSettings(budget=0.05, **shadow))
        other.fix_schema(self.live.schema)
        relearn(other, list(self.kept.values()), self._now)
        self.shadow = Shadow(other, ShadowRecord("s", shadow, self._now), [], self._now)
        self._scoring = Scoring(self.live.settings, self.live.keyed_part)

    def day(self):
        """People answer the live model's questions, and check some readings of their own."""
        self._now += DAY
        self._scoring.adopt(self.live.published())
        self._scoring.score(readings := self._readings(200), self._now, 256)
        self.shadow.observe(readings, self._now)
        self.shadow.report(self._now)
        asked = self.live.apply([self._scoring.take_report()], self._now).queries
        answers = [Label(q.id, NAME, self._truth[q.id], self._now) for q in asked]
        checks = [self._example(each) for each in self._readings(self._spot_checks)]
        self.shadow.learn(*self._teach(answers + checks), self._now)
        return self.compare()

    def compare(self):
        labels = {id: each.label for id, each in self.kept.items()}
        return compare(self.shadow.record, self.live, labels)

    def _readings(self, count):
        """Four classes in a ring, which overlap."""
        readings = []
        for kind in self._rng.integers(4, size=count).tolist():
            centre = 0.5 + 0.25 * np.array([np.cos(kind * np.pi / 2), np.sin(kind * np.pi / 2)])
            x, y = (centre + self._rng.normal(0, self._noise, 2)).tolist()
            self._truth[id := f"r{len(self._truth)}"] = "abcd"[kind]
            readings.append(Reading(id, NAME, "", self._now + len(self._truth), {"x": x, "y": y}))
        return readings

    def _example(self, reading):
        return Label(reading.id, NAME, self._truth[reading.id], self._now, reading.features)

    def _teach(self, labels):
        effects = self.live.apply(
            [Labels(labels, self.kept, [each.id for each in labels])], self._now
        )
        assert not effects.refused
        self.kept |= (examples := {each.id: each for _, each in effects.kept})
        return effects.history, examples


def first_winner(trial, days):
    """`compare` is asked every day. Gives the first that it names, and the day."""
    for day in range(1, days + 1):
        if (verdict := trial.day().verdict) not in ("too early", "alike"):
            return verdict, day
    return None, days
