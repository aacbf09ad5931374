"""The nearest examples of each class, by two measures of distance."""

import numpy as np

from siameseduo.learning.adaptive.metric import feature_worth
from siameseduo.learning.adaptive.training_set import FeatureViews, TrainingSet
from siameseduo.learning.jit import kernel
from siameseduo.learning.method import Floats, Integers, State

_BLUR = np.float32(0.1)  # a distance below which nearer is no better
_FAINT = np.float32(0.02)  # keeps the powers clear of denormals
_FEATURES = 48  # the most telling


def _fit(training: TrainingSet, points: Floats) -> State:
    references = np.ascontiguousarray(points.T)
    return {"references": references, "pull": training.weights, "bounds": training.bounds}


def _vote(weights: State, points: Floats, squared: bool) -> Floats:
    shares = _shares(points, weights["references"], weights["pull"], weights["bounds"], squared)
    return np.asarray(np.log(shares + 1e-3))


def fit_neighbours(training: TrainingSet) -> State:
    """In the learned metric."""
    return _fit(training, training.view.telling)


def vote_neighbours(weights: State, view: FeatureViews) -> Floats:
    return _vote(weights, view.telling, squared=True)


def fit_matches(training: TrainingSet) -> State:
    """Feature by feature, adding up differences, so that one wild feature cannot decide."""
    points = training.view.scaled
    worth = feature_worth(points, training.labels, training.shares(training.weights))
    features = np.argsort(-worth)[:_FEATURES]
    worth = (worth[features] / worth[features].mean()).astype(np.float32)
    return _fit(training, points[:, features] * worth) | {"features": features, "worth": worth}


def vote_matches(weights: State, view: FeatureViews) -> Floats:
    points = view.scaled.take(weights["features"], axis=1) * weights["worth"]
    return _vote(weights, points, squared=False)


@kernel
def _add_four(gaps: Floats, values: Floats, references: Floats, squared: bool) -> None:
    """The first four features at once, so that each gap is read and written a quarter as often."""
    a, b, c, d = values[0], values[1], values[2], values[3]
    p, q, r, s = references[0], references[1], references[2], references[3]
    if squared:
        for at in range(len(gaps)):
            w, x, y, z = a - p[at], b - q[at], c - r[at], d - s[at]
            gaps[at] += w * w + x * x + y * y + z * z
    else:
        for at in range(len(gaps)):
            gaps[at] += abs(a - p[at]) + abs(b - q[at]) + abs(c - r[at]) + abs(d - s[at])


@kernel
def _shares(
    points: Floats, references: Floats, pull: Floats, bounds: Integers, squared: bool
) -> Floats:
    """Each class's pull over the strongest's. It falls as a power of distance: no bandwidth."""
    shares = np.empty((len(points), len(bounds) - 1), np.float32)
    gaps = np.empty(len(pull), np.float32)
    for row in range(len(points)):
        gaps[:] = _BLUR
        whole = points.shape[1] // 4 * 4
        for column in range(0, whole, 4):
            _add_four(gaps, points[row, column:], references[column:], squared)
        for column in range(whole, points.shape[1]):
            value, others = points[row, column], references[column]
            if squared:
                for other in range(len(gaps)):
                    gaps[other] += (value - others[other]) * (value - others[other])
            else:
                for other in range(len(gaps)):
                    gaps[other] += abs(value - others[other])
        least = gaps.view(np.int32).min()  # positive floats order as their bits do, and faster
        scale = np.int32(least).view(np.float32)
        for other in range(len(gaps)):
            near = max(scale / gaps[other], _FAINT)
            near = near if squared else near * near * near
            gaps[other] = pull[other] * (near * near) * (near * near)
        most = np.float32(0)
        for label in range(len(bounds) - 1):
            total = np.float32(0)
            for other in range(np.uint64(bounds[label]), np.uint64(bounds[label + 1])):
                total += gaps[other]
            shares[row, label], most = total, max(most, total)
        for label in range(len(bounds) - 1):
            shares[row, label] /= most
    return shares
