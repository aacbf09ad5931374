"""Extremely randomised trees, for classes that thresholds on a few features define."""

import numpy as np

from siameseduo.learning.adaptive.training_set import FeatureViews, TrainingSet
from siameseduo.learning.jit import kernel
from siameseduo.learning.method import Floats, Integers, State

_TREES = 40
_DRAWS = 192  # examples for each tree, whatever the memory holds
_OBLIQUE = 2  # the most telling directions join the features


def _inputs(view: FeatureViews) -> Floats:
    return np.concatenate([view.scaled, view.telling[:, :_OBLIQUE]], axis=1)


def fit_forest(training: TrainingSet, rng: np.random.Generator) -> State:
    points = _inputs(training.view)
    draws = max(_DRAWS, 4 * training.classes)
    rows = training.spread_over(draws, _TREES, rng)
    tries = min(int(1.5 * np.sqrt(points.shape[1])), 8)
    features, cuts, links = _grow(
        np.ascontiguousarray(points.T), training.labels, rows, tries, rng.random(8192, np.float32)
    )
    leaves = features < 0
    return {
        # A leaf leads to itself, so that walking down needs no test for one.
        "features": np.where(leaves, 0, features).astype(np.uint32),
        "cuts": np.where(leaves, np.inf, cuts).astype(np.float32),
        "links": np.where(leaves, np.arange(len(links)), links).astype(np.uint32),
        "labels": np.where(leaves, links, 0).astype(np.uint16),
        "classes": training.classes,
    }


def vote_forest(weights: State, view: FeatureViews) -> Floats:
    trees = weights["features"], weights["cuts"], weights["links"], weights["labels"]
    votes = _count(_inputs(view), *trees, weights["classes"])
    return np.asarray(np.log(votes / _TREES + 0.02))


@kernel
def _grow(
    columns: Floats, labels: Integers, draws: Integers, tries: int, dice: Floats
) -> tuple[Integers, Floats, Integers]:
    """Nodes, the roots first. A leaf has feature -1 and links to its class; a fork, to its left."""
    most, classes = 2 * draws.size, labels[-1] + 1
    features, links = np.full(most, -1, np.int64), np.zeros(most, np.int64)
    cuts = np.zeros(most, np.float32)
    total, left = np.zeros(classes, np.float32), np.zeros(classes, np.float32)
    used, thrown = len(draws), 0
    for tree in range(len(draws)):
        weights = np.zeros(len(labels), np.float32)
        for row in draws[tree]:
            weights[row] += 1
        rows = np.flatnonzero(weights)
        pending = [(tree, 0, len(rows))]
        while pending:
            node, start, end = pending.pop()
            own = rows[start:end]
            total[:] = 0
            for row in own:
                total[labels[row]] += weights[row]
            links[node], size, best = total.argmax(), total.sum(), 0.0
            if total[links[node]] == size:
                continue
            for attempt in range(4 * tries):
                if attempt >= tries and best > 0:
                    break
                thrown = (thrown + 2) % (len(dice) - 1)
                feature = int(dice[thrown] * len(columns))
                values = columns[feature]
                one = other = values[own[0]]
                for row in own:
                    one, other = min(one, values[row]), max(other, values[row])
                cut = one + (other - one) * dice[thrown + 1]
                if one == other:
                    continue
                left[:] = 0
                for row in own:
                    left[labels[row]] += weights[row] * (values[row] <= cut)
                purity = _purity(left, total)
                if purity > best:
                    best, features[node], cuts[node] = purity, feature, cut
            if best > 0:
                middle = start + _partition(own, columns[features[node]], cuts[node])
                links[node] = used
                pending.append((used, start, middle))
                pending.append((used + 1, middle, end))
                used += 2
    return features[:used].copy(), cuts[:used].copy(), links[:used].copy()


@kernel
def _purity(left: Floats, total: Floats) -> float:
    """Gini's, to be maximised; 0 if a side is empty."""
    low = high = low_squares = high_squares = 0.0
    for label in range(len(total)):
        right = total[label] - left[label]
        low, low_squares = low + left[label], low_squares + left[label] ** 2
        high, high_squares = high + right, high_squares + right**2
    return low_squares / low + high_squares / high if low and high else 0.0


@kernel
def _partition(rows: Integers, values: Floats, cut: float) -> int:
    middle = 0
    for index in range(len(rows)):
        if values[rows[index]] <= cut:
            rows[middle], rows[index] = rows[index], rows[middle]
            middle += 1
    return middle


@kernel
def _count(
    points: Floats,
    features: Integers,
    cuts: Floats,
    links: Integers,
    labels: Integers,
    classes: int,
) -> Floats:
    """All trees step down together, so that no step waits for the one before."""
    votes = np.zeros((len(points), classes), np.float32)
    nodes, reached = np.empty(_TREES, np.uint32), np.empty(_TREES, np.uint32)
    for row in range(len(points)):
        point = points[row]
        for tree in range(_TREES):
            nodes[tree] = tree
        walking, done = np.uint64(_TREES), np.uint64(0)
        while walking:
            still = np.uint64(0)
            for tree in range(walking):
                node = nodes[tree]
                below = links[node] + np.uint32(point[features[node]] > cuts[node])
                nodes[still] = below
                still += np.uint64(below != node)
                reached[done] = node
                done += np.uint64(below == node)
            walking = still
        for tree in range(_TREES):
            votes[row, labels[reached[tree]]] += 1
    return votes
