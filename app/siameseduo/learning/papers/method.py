"""What the papers' methods share: the memory, when to train, and the query rule."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from siameseduo.learning.method import (
    Candidate,
    Choice,
    Example,
    Floats,
    Insight,
    Integers,
    MethodConfig,
    Options,
    State,
)
from siameseduo.learning.networks.engines import Engine, engine_named
from siameseduo.learning.networks.network import Adam, Network
from siameseduo.learning.papers.memory import ClassQueues
from siameseduo.learning.strategy import RuleScorer, rule_allowance

_LARGEST = 1e6  # the papers expect [0, 1]; this only keeps other input from overflowing


_NARROW = 3  # the paper's synthetic streams have up to three features


class PaperOptions(Options):
    """The papers' hyperparameters, which the `options` setting may change."""

    encoder: tuple[PositiveInt, ...] | None = Field(None, min_length=1)
    rate: PositiveFloat | None = None
    l2: float = Field(1e-4, ge=0)
    rectified: bool = False
    memory: PositiveInt = 10
    s2_hidden: PositiveInt = 16
    s2_rate: PositiveFloat = 0.001
    s2_l2: float = Field(1e-4, ge=0)
    interpolations: NonNegativeInt = 3
    extrapolations: NonNegativeInt = 3
    noises: NonNegativeInt = 3

    def layers_for(self, width: int) -> list[int]:
        """The input and hidden sizes. Left unsaid, they are the paper's for data of this width."""
        return [width, *(self.encoder or ((32, 32) if width <= _NARROW else (128, 64)))]

    def rate_for(self, width: int) -> float:
        return self.rate or (0.01 if width <= _NARROW else 0.001)


def finite(features: Floats) -> Floats:
    """The papers know no missing values: they count as 0."""
    return np.where(np.isnan(features), 0, features.clip(-_LARGEST, _LARGEST)).astype(np.float32)


@dataclass(frozen=True)
class NetworkSetup:
    """What networks are built and trained with."""

    width: int
    options: PaperOptions
    engine: Engine
    rng: np.random.Generator

    def first_network(self) -> tuple[Network, Adam]:
        """The encoder with one output unit, and its optimiser."""
        options, layers = self.options, self.options.layers_for(self.width)
        network = Network.he_normal([*layers, 1], len(layers) - 1, self.rng)
        adam = Adam.fresh(network, options.rate_for(self.width), options.l2, options.rectified)
        return network, adam


class PaperNetworks(Protocol):
    """What sets one of the papers' methods apart."""

    def train(self, points: Floats, labels: Integers, newest: Example) -> None:
        """One label's training, given the memory."""

    def encode(self, points: Floats) -> Floats: ...

    def weights(self, points: Floats, labels: Integers) -> State: ...

    def state(self) -> State: ...

    def restore(self, state: State) -> None: ...


# From weights and points to probabilities and the query criterion.
Predict = Callable[[Engine, State, Floats], tuple[Floats, Floats]]


class PaperMethod:
    """One of the papers' methods, given its networks and how they predict.

    >>> from siameseduo.learning.papers.siameseduo import siameseduo
    >>> method = siameseduo(MethodConfig())
    >>> trainer, scorer = method.trainer(width=1), method.scorer()
    >>> trainer.learn([Example(str(n), np.array([n % 2]), n % 2, note={}) for n in range(20)])
    >>> scorer.adopt(trainer.weights())
    >>> scorer.score(np.array([[0.1], [0.9]]), ["", ""]).probabilities.argmax(axis=1).tolist()
    [0, 1]
    """

    def __init__(
        self,
        config: MethodConfig,
        networks: Callable[[NetworkSetup], PaperNetworks],
        predict: Predict,
    ) -> None:
        self._config, self._networks, self._predict = config, networks, predict
        self._options = PaperOptions.parse(config.options)
        self._engine = engine_named(config.engine, config.device)
        self.allowance = rule_allowance(config)

    def scorer(self) -> "PaperScorer":
        return PaperScorer(self._config, self._engine, self._predict)

    def trainer(self, width: int) -> "PaperTrainer":
        rng = np.random.default_rng([self._config.seed, 0])
        networks = self._networks(NetworkSetup(width, self._options, self._engine, rng))
        memory = ClassQueues(self._options.memory, width)
        return PaperTrainer(networks, memory, rng, self._config.declared_classes)


class PaperScorer(RuleScorer):
    """The scoring half of a paper's method: its prediction, under the papers' query rule."""

    def __init__(self, config: MethodConfig, engine: Engine, predict: Predict) -> None:
        super().__init__(config)
        self._engine, self._predict = engine, predict
        self._weights: State = {}

    def adopt(self, weights: State) -> None:
        self._weights = weights

    def predict(self, features: Floats) -> tuple[Floats, Floats]:
        if not self._weights:
            return super().predict(features)
        return self._predict(self._engine, self._weights, finite(features))


class PaperTrainer:
    """The learning half of a paper's method: it queues each example, and trains on the queues."""

    def __init__(
        self,
        networks: PaperNetworks,
        memory: ClassQueues,
        rng: np.random.Generator,
        declared_classes: int,
    ) -> None:
        self._networks, self._memory, self._rng = networks, memory, rng
        self._declared_classes = declared_classes
        self._predicts = self._streaming = False
        self._requests: list[Candidate] = []

    def learn(self, examples: Sequence[Example]) -> None:
        """Train once for each answer, once for a batch of unasked examples, never for starters."""
        for example in examples:
            self._memory.add(example)
            asked = example.note is not None
            if asked or (self._streaming and example is examples[-1]):
                self._networks.train(self._points(), self._memory.labels(), example)
            starter = not (asked or self._streaming)
            self._predicts |= starter or self._memory.is_full(self._declared_classes)

    def forget(self, ids: Collection[str]) -> None:
        self._memory.remove(ids)

    def observe(self, position: int, candidates: Sequence[Candidate]) -> bool:
        self._streaming |= position > 0
        self._requests = [candidate for candidate in candidates if candidate.requested]
        return False

    def choose(self, tokens: int, waiting: Sequence[Floats]) -> Sequence[Choice]:
        return [
            Choice(request, "uncertain" if len(request.probabilities) else "cold-start")
            for request in self._requests[:tokens]
        ]

    def memory(self) -> tuple[Sequence[Example], Floats]:
        return self._memory.examples(), self._networks.encode(self._points())

    def insight(self) -> Insight:
        return Insight()

    def weights(self) -> State:
        labels = self._memory.labels()
        if not (self._predicts and len(labels)):
            return {}
        return self._networks.weights(self._points(), labels)

    def state(self) -> State:
        return {
            "networks": self._networks.state(),
            "memory": self._memory.state(),
            "rng": self._rng.bit_generator.state,
            "predicts": self._predicts,
        }

    def watch(self) -> State:
        return {"streaming": self._streaming}

    def restore(self, state: State, watch: State) -> None:
        self._networks.restore(state["networks"])
        self._memory.restore(state["memory"])
        self._rng.bit_generator.state = state["rng"]
        self._predicts, self._streaming = state["predicts"], watch["streaming"]

    def _points(self) -> Floats:
        return finite(self._memory.points())
