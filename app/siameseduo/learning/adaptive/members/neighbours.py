"""The nearest examples of each class, in the learned metric."""

import numpy as np

from siameseduo.learning.adaptive.lesson import Lesson, View
from siameseduo.learning.adaptive.metric import feature_worth
from siameseduo.learning.jit import kernel
from siameseduo.learning.method import Floats, Integers, State

_BLUR = np.float32(0.1)  # a squared distance below which nearer is no better


def fit_neighbours(lesson: Lesson) -> State:
    return {
        "references": np.ascontiguousarray(lesson.view.telling.T),
        "pull": lesson.trust * (0.1 + lesson.freshness),
        "bounds": lesson.bounds,
    }


def vote_neighbours(weights: State, view: View) -> Floats:
    mass = _mass(view.telling, weights["references"], weights["pull"], weights["bounds"])
    return np.asarray(np.log(mass / mass.max(axis=1, keepdims=True) + 1e-3))


@kernel
def _mass(points: Floats, references: Floats, pull: Floats, bounds: Integers) -> Floats:
    """Each class's pull, falling with the eighth power of distance: it needs no bandwidth."""
    mass = np.empty((len(points), len(bounds) - 1), np.float32)
    squares = np.empty(len(pull), np.float32)
    for row in range(len(points)):
        squares[:] = _BLUR
        for column in range(points.shape[1]):
            value, others = points[row, column], references[column]
            for other in range(len(pull)):
                squares[other] += (value - others[other]) * (value - others[other])
        scale = squares[0] ** np.float32(0.5)  # keeps the powers within float32
        for other in range(len(pull)):
            near = scale / squares[other]
            squares[other] = pull[other] * (near * near) * (near * near)
        for label in range(len(bounds) - 1):
            total = np.float32(1e-30)
            for value in squares[bounds[label] : bounds[label + 1]]:
                total += value
            mass[row, label] = total
    return mass

_FEATURES=48
def fit_matches(lesson):
    points = lesson.view.scaled
    shares = lesson.shares(lesson.trust * (0.1 + lesson.freshness))
    worth = feature_worth(points, lesson.labels, shares) ** 0.6
    features = np.argsort(-worth)[:_FEATURES]
    worth = (worth[features] / worth[features].mean()).astype(np.float32)
    return {"features": features, "worth": worth,
        "references": np.ascontiguousarray((points[:, features] * worth).T),
        "pull": lesson.trust * (0.1 + lesson.freshness),
        "bounds": lesson.bounds}

def vote_matches(weights, view):
    mass = _mass1(np.ascontiguousarray(view.scaled[:, weights["features"]] * weights["worth"]), weights["references"], weights["pull"], weights["bounds"])
    return np.asarray(np.log(mass / mass.max(axis=1, keepdims=True) + 1e-3))

@kernel
def _mass1(points: Floats, references: Floats, pull: Floats, bounds: Integers) -> Floats:
    mass = np.empty((len(points), len(bounds) - 1), np.float32)
    squares = np.empty(len(pull), np.float32)
    for row in range(len(points)):
        squares[:] = _BLUR
        for column in range(points.shape[1]):
            value, others = points[row, column], references[column]
            for other in range(len(pull)):
                squares[other] += abs(value - others[other])
        scale = squares.min()
        for other in range(len(pull)):
            near = max(scale / squares[other], np.float32(.02))
            near = near*near*near
            squares[other] = pull[other] * (near * near) * (near * near)
        for label in range(len(bounds) - 1):
            total = np.float32(1e-30)
            for value in squares[bounds[label] : bounds[label + 1]]:
                total += value
            mass[row, label] = total
    return mass
