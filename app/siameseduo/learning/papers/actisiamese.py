"""ActiSiamese: one siamese network, whose own output scores a reading against the memory."""

import numpy as np

from siameseduo.learning.method import Example, Floats, Integers, MethodConfig, State
from siameseduo.learning.networks.engines import Engine
from siameseduo.learning.networks.network import Adam, Network, softmax
from siameseduo.learning.networks.pairs import balanced_pairs
from siameseduo.learning.papers.method import NetworkSetup, PaperMethod


class SiameseNetwork:
    """ActiSiamese's network, trained for one epoch on balanced pairs after each label."""

    def __init__(self, setup: NetworkSetup) -> None:
        self._setup = setup
        self._s1, self._adam = setup.first_network()

    def train(self, points: Floats, labels: Integers, newest: Example) -> None:
        pairs = balanced_pairs(labels, self._setup.rng)
        self._setup.engine.train_pairs(self._s1, self._adam, points, *pairs)

    def encode(self, points: Floats) -> Floats:
        return self._setup.engine.encode(self._s1, points)

    def weights(self, points: Floats, labels: Integers) -> State:
        return {
            "encoder": self._s1.state(),
            "head": self._s1.head().state(),
            "encodings": self.encode(points),
            "labels": labels,
        }

    def state(self) -> State:
        return {"s1": self._s1.state(), "adam": self._adam.state()}

    def restore(self, state: State) -> None:
        self._s1, self._adam = Network(**state["s1"]), Adam(**state["adam"])


def predict(engine: Engine, weights: State, points: Floats) -> tuple[Floats, Floats]:
    """The class with the highest mean score wins; the criterion is its highest single score."""
    encoded = engine.encode(Network(**weights["encoder"]), points)
    scores = engine.similarity(Network(**weights["head"]), encoded, weights["encodings"])
    labels = weights["labels"]
    sizes = np.bincount(labels)
    members = labels == np.arange(len(sizes))[:, None]
    means = scores @ (members.T / np.maximum(sizes, 1))
    means[:, sizes == 0] = -np.inf
    return softmax(means), (scores * members[means.argmax(axis=1)]).max(axis=1)


def actisiamese(config: MethodConfig) -> PaperMethod:
    return PaperMethod(config, SiameseNetwork, predict)
