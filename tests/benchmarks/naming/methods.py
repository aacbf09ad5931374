"""Other ways to name the same deviations: with siamese networks, and with the plain methods.

Each is taught half of the faults, and scores the later runs' first moments for each of them. Their
scores are on different scales, so each gets the bar at which a fifth of the untaught are named.
"""

from functools import partial

import numpy as np

from siameseduo.checks.classifier.naming import Example, Namer, features
from siameseduo.learning import method
from siameseduo.learning.networks.augmentation import augment
from siameseduo.learning.networks.engines import engine_named
from siameseduo.learning.networks.network import BATCH, Adam, Network
from siameseduo.learning.registry import method_named
from siameseduo_replay.reports.terminal import print_grid
from tests.benchmarks.naming.trials import IN_TIME

STEPS = 400  # of training, for each network


class Lessons:
    """What a monitor has to learn from: named events, events that nobody named, and calm."""

    def __init__(self, named, unnamed, calm, signals):
        self.named, self.unnamed, self.calm = named, unnamed, calm
        self._places = {name: place for place, name in enumerate(signals)}

    def matrix(self, rows):
        """The features that the product compares, as one row of length 1 for each moment."""
        points = np.zeros((len(rows), len(self._places), 4), np.float32)
        for point, row in zip(points, rows, strict=True):
            point[[self._places[name] for name in row.names]] = features(row.each)
        points = points.reshape(len(rows), -1)
        return points / (np.linalg.norm(points, axis=1, keepdims=True) + 1e-9)


def product(lessons, has_calm=True):
    examples = [Example(name, name, rows) for name, rows in lessons.named.items()]
    namer = Namer(examples, lambda: lessons.calm * has_calm)

    def score(rows):
        guesses = [{each.name: each.confidence for each in namer.guesses(row)} for row in rows]
        return np.array([[own.get(name, 0) for name in lessons.named] for own in guesses])

    return score


def siamese(lessons):
    """SiameseDuo++'s two networks. A pair is alike if it is from one event, or both are calm."""
    engine, random = engine_named("compiled"), np.random.default_rng(0)
    groups = [*lessons.named.values(), *lessons.unnamed, lessons.calm]
    points = 4 * lessons.matrix([row for rows in groups for row in rows])
    labels = np.repeat(np.arange(len(groups)), list(map(len, groups)))

    def train(network, points, labels):
        left, alike = random.integers(len(groups), size=STEPS * BATCH), np.arange(STEPS * BATCH) % 2
        right = (left + (1 - alike) * random.integers(1, len(groups), len(left))) % len(groups)
        sides, bounds = np.column_stack([left, right]), labels.searchsorted(range(len(groups) + 1))
        pairs = bounds[sides] + (random.random(sides.shape) * np.diff(bounds)[sides]).astype(int)
        engine.train_pairs(network, Adam.fresh(network, 0.003, 1e-4), points, pairs, alike)
        return network

    first = train(Network.he_normal([points.shape[1], 64, 32, 1], 2, random), points, labels)
    encodings = engine.encode(first, points)
    augmented = augment(encodings, labels, (1, 1, 1), random)
    second = train(Network.he_normal([32, 16, 1], 0, random), *augmented)

    def score(rows):
        alike = engine.similarity(second, engine.encode(first, 4 * lessons.matrix(rows)), encodings)
        return np.column_stack([alike[:, labels == k].max(1) for k in range(len(lessons.named))])

    return score


def with_siamese(lessons):
    """The product's confidence, weighted by the networks' similarity."""
    ours, networks = product(lessons), siamese(lessons)
    return lambda rows: ours(rows) * (1 + networks(rows)) / 2


def plain(name, lessons):
    """A method for plain features, with calm as one more class. A novel moment gets no name."""
    built = method_named(name, method.MethodConfig())
    groups = map(lessons.matrix, [*lessons.named.values(), lessons.calm])
    examples = [
        (at / len(points), method.Example(f"{label} {at}", point.astype(float), label))
        for label, points in enumerate(groups)
        for at, point in enumerate(points)
    ]
    examples = [example for _, example in sorted(examples, key=lambda pair: pair[0])]
    trainer, scorer = built.trainer(len(examples[0].features)), built.scorer()
    # The papers' methods train once for each label after their starters.
    trainer.learn(examples[:-20])
    trainer.observe(1, [])
    for example in examples[-20:]:
        trainer.learn([example])
    scorer.adopt(trainer.weights())

    def score(rows):
        points = lessons.matrix(rows).astype(float)
        scores = scorer.score(points, [str(id(row)) for row in rows])
        return scores.probabilities[:, :-1] * ~scores.novel[:, None]

    return score


METHODS = {
    "the classifier": product,
    "without its calm examples": partial(product, has_calm=False),
    "with the siamese networks": with_siamese,
    "the siamese networks alone": siamese,
    "`siameseduo`": partial(plain, "siameseduo"),
    "`adaptive`": partial(plain, "adaptive"),
}


def compare(trial, halves):
    moments, calm, unnamed = trial.moments()
    early = {
        f: [row for row, after in own.items() if after <= IN_TIME] for f, own in moments.items()
    }
    examples = {fault: kept.example.rows for fault, kept in trial.examples.items()}

    def guesses(build, taught):
        """By fault: the name that it scores highest for, and that score."""
        score = build(Lessons({f: examples[f] for f in taught}, unnamed, calm, trial.signals))
        best = {fault: score(rows).max(axis=0) for fault, rows in early.items()}
        return {fault: (taught[own.argmax()], own.max()) for fault, own in best.items()}

    rows = []
    for title, build in METHODS.items():
        known, strangers = [], []
        for taught in trial.halves(halves):
            for fault, (name, score) in guesses(build, taught).items():
                (known if fault in taught else strangers).append((name == fault, score))
        bar = np.quantile([score for _, score in strangers], 0.8)
        sure = [is_right for is_right, score in known if score > bar]
        counts = sum(sure), len(sure) - sum(sure), sum(is_right for is_right, _ in known)
        rows.append([title, *map(str, counts)])
    print(f"{len(known)} taught and {len(strangers)} untaught faults raised an anomaly")
    print_grid(["", "right", "wrong", "right if it must name all"], rows)
