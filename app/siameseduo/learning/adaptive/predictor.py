"""Published weights, ready to use: the committee, the last labels and the stack that joins them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from siameseduo.learning.adaptive.committee import Committee
from siameseduo.learning.adaptive.last_label import VOTES, LastLabels
from siameseduo.learning.adaptive.stacking import pooled
from siameseduo.learning.adaptive.training_set import View
from siameseduo.learning.method import Floats, Integers, Mask, State
from siameseduo.learning.networks.engines import Engine


@dataclass(frozen=True)
class Verdict:
    """One row a reading, and one column for each class in force."""

    view: View
    novel: Mask
    distance: Floats  # to the nearest confirmed example
    votes: Floats  # (voter, reading, class)
    probabilities: Floats
    interest: Floats  # roughly what a label is worth


class Predictor:
    def __init__(self, weights: State, engine: Engine, hurried: bool = False) -> None:
        """A `hurried` one skips voters of no weight, so its votes are no use for trying them."""
        self._heard: list[bool] = ((weights["stack"] > 0) | (not hurried)).tolist()
        self.weights = weights
        self.committee = Committee(weights["committee"], engine)
        self.classes = self.committee.classes
        self._last_labels = LastLabels(weights["last_labels"])

    def judge(self, features: Floats, sources: Sequence[str], positions: Integers) -> Verdict:
        view = self.committee.view(features)
        last = np.zeros((VOTES, len(features), len(self.classes)), np.float32)
        if any(self._heard[-VOTES:]):
            self._last_labels.vote(view, sources, positions, last)
        votes = np.concatenate([self.committee.votes(view, self._heard), last])
        probabilities = pooled(self.weights["stack"], votes)
        strangeness, distance = self.committee.novelty.distances(view.scaled)
        rarity = self.weights["rarity"][probabilities.argmax(axis=1)]
        unfamiliar = np.minimum(distance / self.weights["familiar"], 2)
        interest = (1.02 - probabilities.max(axis=1)) * rarity + unfamiliar**2
        return Verdict(view, strangeness > 1, distance, votes, probabilities, interest)
