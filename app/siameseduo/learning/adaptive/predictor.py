"""Published weights, ready to use: the committee, the last labels and the stack that joins them."""

from dataclasses import dataclass

import numpy as np

from siameseduo.learning.adaptive.committee import Committee
from siameseduo.learning.adaptive.last_label import VOTES, LastLabels
from siameseduo.learning.adaptive.stacking import pooled
from siameseduo.learning.adaptive.training_set import FeatureViews, Readings
from siameseduo.learning.method import Floats, Mask, State
from siameseduo.learning.networks.engines import Engine
from siameseduo.learning.networks.network import row_max


@dataclass(frozen=True)
class Assessment:
    """What a predictor makes of a batch: a row for each reading, a column for each class."""

    view: FeatureViews
    novel: Mask
    distance: Floats  # to the nearest confirmed example
    votes: Floats  # (voter, reading, class)
    probabilities: Floats
    interest: Floats  # roughly what a label is worth


class Predictor:
    """Predicts with published weights: it pools the committee's and the last labels' votes.

    It also judges how novel each reading is, and what a label for it would be worth.
    """

    def __init__(self, weights: State, engine: Engine, skip_idle: bool = False) -> None:
        """`skip_idle` leaves out voters of no weight, so the votes cannot serve to weigh them."""
        self._voting: list[bool] = ((weights["stack"] > 0) | (not skip_idle)).tolist()
        self.weights = weights
        self.committee = Committee(weights["committee"], engine)
        self.classes = self.committee.classes
        self._last_labels = LastLabels(weights["last_labels"])

    def assess(self, batch: Readings) -> Assessment:
        view = self.committee.view(batch.features, batch.departures)
        last = np.zeros((VOTES, len(batch.sources), len(self.classes)), np.float32)
        if any(self._voting[-VOTES:]):
            self._last_labels.vote(view, batch.sources, batch.positions, last)
        votes = np.concatenate([self.committee.votes(view, self._voting), last])
        probabilities = pooled(self.weights["stack"], votes)
        strangeness, distance = self.committee.novelty.distances(view.scaled)
        rarity = self.weights["rarity"][probabilities.argmax(axis=1)]
        unfamiliar = np.minimum(distance / self.weights["familiar"], 2)
        interest = (1.02 - row_max(probabilities)[:, 0]) * rarity + unfamiliar**2
        return Assessment(view, strangeness > 1, distance, votes, probabilities, interest)
