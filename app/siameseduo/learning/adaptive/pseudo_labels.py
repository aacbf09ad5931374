"""Learning from unlabelled readings: recent ones whose class is clear join the lesson, lightly."""

import numpy as np

from siameseduo.learning.adaptive.distances import squared_distances
from siameseduo.learning.adaptive.members.gaussians import fit_clusters, vote_clusters
from siameseduo.learning.adaptive.training_set import Lesson, View
from siameseduo.learning.method import Integers

SURE = 0.6  # a prediction must have had this probability to count as a guess
_GUESSES = 20  # a class
_FEW = 10  # examples, below which a class's predictions are too poor to learn from
_TRUST, _TRACKING_TRUST = 0.3, 0.7
_FADED = 0.6  # a mean freshness below this shows that the classes are moving


def with_guesses(lesson: Lesson, predicted: Integers, stale: bool) -> Lesson:
    """`predicted` is each unlabelled reading's published class, or -1 if it was in doubt.

    The nearest labelled example must name the same class, so guesses cannot wander off. But if
    the labels are `stale` or the classes are moving, guesses are what follows them, and go free.
    """
    readings, counts = lesson.unlabelled, np.diff(lesson.bounds)
    if not len(predicted):
        return lesson
    nearest = lesson.labels[squared_distances(readings.telling, lesson.view.telling).argmin(axis=1)]
    if (few := counts[nearest] < _FEW).any():
        votes = vote_clusters(fit_clusters(lesson), readings)
        clustered = np.where((votes > -1.5).sum(axis=1) == 1, votes.argmax(axis=1), -1)
        predicted = np.where(few, clustered, predicted)
    tracking = stale or lesson.freshness.mean() < _FADED
    agreed = predicted if tracking else np.where(predicted == nearest, nearest, -1)
    room = np.where(counts < _FEW, _FEW, _GUESSES)
    rows = np.concatenate([np.flatnonzero(agreed == c)[-most:] for c, most in enumerate(room)])

    labels = np.concatenate([lesson.labels, agreed[rows]])
    order, guesses = np.argsort(labels, kind="stable"), vars(readings[rows])
    view = View(*(np.concatenate([own, guesses[name]]) for name, own in vars(lesson.view).items()))
    guessed = _TRACKING_TRUST if tracking else _TRUST
    trust, typical, freshness = (
        np.concatenate([own, np.full(len(rows), value, np.float32)])[order]
        for own, value in ((lesson.trust, guessed), (lesson.typical, 1), (lesson.freshness, 1))
    )
    return Lesson(view[order], labels[order], trust, typical, freshness, readings)
