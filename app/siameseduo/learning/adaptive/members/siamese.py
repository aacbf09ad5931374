"""SiameseDuo++'s two networks, trained for a fixed number of steps on shuffled, balanced pairs."""

from copy import deepcopy

import numpy as np

from siameseduo.learning.adaptive.training_set import FeatureViews, TrainingSet
from siameseduo.learning.method import Floats, Integers, State
from siameseduo.learning.networks.augmentation import augment
from siameseduo.learning.networks.engines import Engine
from siameseduo.learning.networks.network import BATCH, Adam, Network

_ENCODING = 32
_STEPS, _MOST_STEPS = 12, 600  # for each new example, and in one go
_AUGMENTED = 96  # encodings, whatever the memory holds
_COPIES = (1, 1, 1)
_SWAPPED = 0.2  # of a twin's values


class SiameseMember:
    def __init__(self, width: int, engine: Engine, rng: np.random.Generator) -> None:
        self._engine = engine
        hidden = 32 if width <= 32 else 64
        self._first = Network.he_normal([width, hidden, _ENCODING, 1], 2, rng)
        self._second = Network.he_normal([_ENCODING, 16, 1], 0, rng)
        self._first_adam = Adam.fresh(self._first, 0.01 if width <= 8 else 0.003, 1e-4)
        self._second_adam = Adam.fresh(self._second, 0.003, 1e-4)

    def encode(self, points: Floats) -> Floats:
        return self._engine.encode(self._first, points)

    def fit(self, training: TrainingSet, new: int, rng: np.random.Generator) -> State:
        count = BATCH * min(_STEPS * new, _MOST_STEPS) if training.classes > 1 else 0
        if count:
            classes, alike = _class_pairs(training.classes, count, rng)
            pairs = training.draw(classes, rng.random(classes.shape))
            for start in range(0, count, step := BATCH * _STEPS):  # so that few twins are held
                twins = _twins(training.view.scaled[pairs[start:][:step].ravel()], training, rng)
                sides = np.arange(len(twins)).reshape(-1, 2)
                self._engine.train_pairs(
                    self._first, self._first_adam, twins, sides, alike[start:][:step]
                )
        encodings = self.encode(training.view.scaled)
        if count:
            points, labels = _augmented(training, encodings, rng)
            bounds = np.searchsorted(labels, np.arange(training.classes + 1))
            offsets = rng.random(classes.shape) * np.diff(bounds)[classes]
            pairs = bounds[classes] + offsets.astype(int)
            self._engine.train_pairs(self._second, self._second_adam, points, pairs, alike)
        # Two means stand for each class, of all its examples and of the latest.
        shares = np.concatenate(
            [
                training.shares(training.trust),
                training.shares(training.trust * training.freshness**3),
            ]
        )
        return {
            "first": self._first.state(),
            "second": self._second.state(),
            "references": shares @ encodings / shares.sum(axis=1, keepdims=True),
        }

    def state(self) -> State:
        return {
            "networks": [self._first.state(), self._second.state()],
            "optimisers": [self._first_adam.state(), self._second_adam.state()],
        }

    def restore(self, state: State) -> None:
        state = deepcopy(state)  # training changes the arrays in place
        self._first, self._second = (Network(**own) for own in state["networks"])
        self._first_adam, self._second_adam = (Adam(**own) for own in state["optimisers"])


def vote_siamese(weights: State, view: FeatureViews, engine: Engine) -> Floats:
    encodings = engine.encode(Network(**weights["first"]), view.scaled)
    similarity = engine.similarity(Network(**weights["second"]), encodings, weights["references"])
    means = similarity.reshape(len(encodings), 2, -1).sum(axis=1) / 2
    return np.asarray(np.log(means + 0.005) - 0.5 * np.log(1.02 - means))


def _class_pairs(classes: int, count: int, rng: np.random.Generator) -> tuple[Integers, Floats]:
    left, alike = rng.integers(classes, size=count), np.arange(count) % 2
    right = (left + (1 - alike) * rng.integers(1, classes, size=count)) % classes
    return np.column_stack([left, right]), alike.astype(np.float32)


def _twins(points: Floats, training: TrainingSet, rng: np.random.Generator) -> Floats:
    """With some values taken from other readings, so that no class rests on a few features."""
    readings = np.concatenate([training.view.scaled, training.unlabelled.scaled])
    others = readings[rng.integers(len(readings), size=len(points))]
    return np.where(rng.random(points.shape, np.float32) < _SWAPPED, others, points)


def _augmented(
    training: TrainingSet, encodings: Floats, rng: np.random.Generator
) -> tuple[Floats, Integers]:
    rows = np.unique(training.spread_over(max(_AUGMENTED, 3 * training.classes), 1, rng))
    return augment(encodings[rows], training.labels[rows], _COPIES, rng)
