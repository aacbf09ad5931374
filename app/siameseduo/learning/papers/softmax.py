"""The plain classifiers: ActiQ trains on the memory, the baseline on the new example alone."""

from functools import partial

import numpy as np

from siameseduo.learning.method import Example, Floats, Integers, MethodConfig, State
from siameseduo.learning.networks.engines import Engine
from siameseduo.learning.networks.network import Adam, Network, softmax
from siameseduo.learning.papers.method import NetworkSetup, PaperMethod, finite


class SoftmaxNetwork:
    """A plain classifier network, which gains an output unit for each new class."""

    def __init__(self, setup: NetworkSetup, replays_memory: bool) -> None:
        self._setup, self._replays_memory = setup, replays_memory
        self._network, self._adam = setup.first_network()

    def train(self, points: Floats, labels: Integers, newest: Example) -> None:
        self._make_room(labels)
        if not self._replays_memory:
            points, labels = finite(newest.features[None]), np.array([newest.label])
        self._setup.engine.train_classes(self._network, self._adam, points, labels)

    def encode(self, points: Floats) -> Floats:
        return self._setup.engine.encode(self._network, points)

    def weights(self, points: Floats, labels: Integers) -> State:
        self._make_room(labels)
        return self._network.state()

    def state(self) -> State:
        return {"network": self._network.state(), "adam": self._adam.state()}

    def restore(self, state: State) -> None:
        self._network, self._adam = Network(**state["network"]), Adam(**state["adam"])

    def _make_room(self, labels: Integers) -> None:
        """Give each new class an output unit, keeping all that was learned."""
        old, adam = self._network, self._adam
        if labels.max() < old.sizes[-1]:
            return
        sizes = [*old.sizes[:-1], int(labels.max()) + 1]
        self._network = Network.he_normal(sizes, old.shared, self._setup.rng)
        first, second = np.zeros((2, len(self._network.parameters)), np.float32)
        moves = (
            (old.parameters, self._network.parameters),
            (adam.first, first),
            (adam.second, second),
        )
        for before, after in moves:
            sources, targets = Network(old.sizes, 0, before), Network(sizes, 0, after)
            for kept, (weights, biases) in zip(sources.layers(), targets.layers(), strict=True):
                units = len(kept[1])
                weights[:, :units], biases[:units] = kept
        adam.first, adam.second = first, second


def predict(engine: Engine, weights: State, points: Floats) -> tuple[Floats, Floats]:
    probabilities = softmax(engine.logits(Network(**weights), points))
    return probabilities, probabilities.max(axis=1)


def actiq(config: MethodConfig) -> PaperMethod:
    return PaperMethod(config, partial(SoftmaxNetwork, replays_memory=True), predict)


def baseline(config: MethodConfig) -> PaperMethod:
    return PaperMethod(config, partial(SoftmaxNetwork, replays_memory=False), predict)
