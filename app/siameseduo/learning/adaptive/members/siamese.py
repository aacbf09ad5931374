"""SiameseDuo++'s two networks, trained for a fixed number of steps on shuffled, balanced pairs."""

from copy import deepcopy

import numpy as np

from siameseduo.learning.adaptive.members.ranks import fit_ranks, ranked
from siameseduo.learning.adaptive.training_set import FeatureViews, TrainingSet
from siameseduo.learning.jit import kernel
from siameseduo.learning.method import Floats, Integers, Mask, State
from siameseduo.learning.networks.augmentation import augment
from siameseduo.learning.networks.engines import Engine
from siameseduo.learning.networks.network import BATCH, Adam, Network

_ENCODING = 32
_STEPS, _MOST_STEPS = 12, 600  # for each new example, and in one go
_AUGMENTED = 96  # encodings, whatever the memory holds
# Ranks are taken from few readings, or a common class would squeeze the rare ones together.
_RANKED_EXAMPLES, _RANKED_READINGS = 128, 32
_COPIES = (1, 1, 1)
_SWAPPED = 0.2  # of a twin's values


class SiameseMember:
    """Trains the committee's siamese member.

    The first network encodes readings. The second learns from augmented encodings whether two are
    of one class. A reading's vote is its similarity to the mean encodings of each class.
    """

    def __init__(self, width: int, engine: Engine, rng: np.random.Generator) -> None:
        self._engine, self._width = engine, width
        self._ranks: State | None = None  # without them, the networks read scaled values
        self._begin(width, rng)

    def _begin(self, inputs: int, rng: np.random.Generator) -> None:
        hidden = 32 if self._width <= 32 else 64
        self._first = Network.he_normal([inputs, hidden, _ENCODING, 1], 2, rng)
        self._second = Network.he_normal([_ENCODING, 16, 1], 0, rng)
        self._first_adam = Adam.fresh(self._first, 0.01 if self._width <= 8 else 0.003, 1e-4)
        self._second_adam = Adam.fresh(self._second, 0.003, 1e-4)

    def encode(self, view: FeatureViews) -> Floats:
        return self._engine.encode(self._first, _inputs(self._ranks, view))

    def fit(self, training: TrainingSet, new: int, rng: np.random.Generator) -> State:
        examples, readings = _known(training, rng)
        if self._ranks is None or self._first.sizes[0] != examples.shape[1]:
            self._begin(examples.shape[1], rng)
            new = max(new, len(examples))
        ranking = examples[:: -(-len(examples) // _RANKED_EXAMPLES)], readings[-_RANKED_READINGS:]
        self._ranks = fit_ranks(np.concatenate(ranking), examples, training.labels)
        inputs = ranked(self._ranks, np.concatenate([examples, readings]))
        count = BATCH * min(_STEPS * new, _MOST_STEPS) if training.classes > 1 else 0
        if count:
            classes, alike = _class_pairs(training.classes, count, rng)
            pairs = training.draw(classes, rng.random(classes.shape))
            for start in range(0, count, step := BATCH * _STEPS):  # so that few twins are held
                twins = _twins(inputs[pairs[start:][:step].ravel()], inputs, rng)
                sides = np.arange(len(twins)).reshape(-1, 2)
                self._engine.train_pairs(
                    self._first, self._first_adam, twins, sides, alike[start:][:step]
                )
        encodings = self._engine.encode(self._first, inputs[: len(examples)])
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
            "ranks": self._ranks,
            "first": self._first.state(),
            "second": self._second.state(),
            "references": shares @ encodings / shares.sum(axis=1, keepdims=True),
        }

    def state(self) -> State:
        return {
            "ranks": self._ranks,
            "networks": [self._first.state(), self._second.state()],
            "optimisers": [self._first_adam.state(), self._second_adam.state()],
        }

    def restore(self, state: State) -> None:
        state = deepcopy(state)  # training changes the arrays in place
        self._ranks = state["ranks"]
        self._first, self._second = (Network(**own) for own in state["networks"])
        self._first_adam, self._second_adam = (Adam(**own) for own in state["optimisers"])


def vote_siamese(weights: State, view: FeatureViews, engine: Engine) -> Floats:
    encodings = engine.encode(Network(**weights["first"]), _inputs(weights["ranks"], view))
    similarity = engine.similarity(Network(**weights["second"]), encodings, weights["references"])
    means = similarity.reshape(len(encodings), 2, -1).sum(axis=1) / 2
    return np.asarray(np.log(means + 0.005) - 0.5 * np.log(1.02 - means))


def _inputs(ranks: State | None, view: FeatureViews) -> Floats:
    if ranks is None:
        return view.scaled
    if not view.departures.shape[1]:
        return ranked(ranks, view.scaled)
    return ranked(ranks, np.hstack([view.scaled, np.nan_to_num(view.departures)]))


def _known(training: TrainingSet, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """The examples and the unlabelled readings, each with its departures.

    One that has none borrows another's, or the networks would learn which classes were taught.
    """
    both = training.view, training.unlabelled
    points = np.concatenate([np.hstack([view.scaled, view.departures]) for view in both])
    if (unknown := np.isnan(points[:, -1])).any():
        width, lent = training.view.scaled.shape[1], points[~unknown]
        drawn = lent[rng.integers(len(lent), size=unknown.sum()), width:] if len(lent) else 0
        points[unknown, width:] = drawn
    return points[: len(training.labels)], points[len(training.labels) :]


def _class_pairs(classes: int, count: int, rng: np.random.Generator) -> tuple[Integers, Floats]:
    left, alike = rng.integers(classes, size=count), np.arange(count) % 2
    right = (left + (1 - alike) * rng.integers(1, classes, size=count)) % classes
    return np.column_stack([left, right]), alike.astype(np.float32)


def _twins(points: Floats, readings: Floats, rng: np.random.Generator) -> Floats:
    """Give `points` some values of other readings, so that no class rests on a few features."""
    others = rng.integers(len(readings), size=len(points))
    _swap(points, readings, others, rng.random(points.shape, np.float32) < _SWAPPED)
    return points


@kernel
def _swap(points: Floats, readings: Floats, others: Integers, is_swapped: Mask) -> None:
    for row in range(len(points)):
        own, other, swapped = points[row], readings[others[row]], is_swapped[row]
        for column in range(len(own)):
            mine, theirs = own[column], other[column]  # both are read, so that nothing branches
            own[column] = theirs if swapped[column] else mine


def _augmented(
    training: TrainingSet, encodings: Floats, rng: np.random.Generator
) -> tuple[Floats, Integers]:
    rows = np.unique(training.spread_over(max(_AUGMENTED, 3 * training.classes), 1, rng))
    return augment(encodings[rows], training.labels[rows], _COPIES, rng)
