"""Learning from unlabelled readings: recent ones whose class is clear become light examples."""

import numpy as np

from siameseduo.learning.adaptive.distances import squared_distances
from siameseduo.learning.adaptive.members.gaussians import fit_clusters, vote_clusters
from siameseduo.learning.adaptive.predictor import Predictor
from siameseduo.learning.adaptive.training_set import FeatureViews, Readings, TrainingSet
from siameseduo.learning.method import Integers

_SURE = 0.6  # a prediction must have this probability to become a pseudo-label
_PER_CLASS = 20
_FEW = 10  # examples, below which a class's predictions are too poor to learn from
_TRUST, _TRACKING_TRUST = 0.3, 0.7
_FADED = 0.6  # a mean freshness below this shows that the classes are moving


def sure_classes(teacher: Predictor, readings: Readings, classes: Integers) -> Integers:
    """For each reading, the place in `classes` of its prediction, or -1 if it is in doubt."""
    chances = teacher.assess(readings).probabilities
    named = teacher.classes[chances.argmax(axis=1)]
    is_sure = (chances.max(axis=1) > _SURE) & np.isin(named, classes)
    return np.where(is_sure, np.searchsorted(classes, named), -1)


def with_pseudo_labels(training: TrainingSet, predicted: Integers, stale: bool) -> TrainingSet:
    """`predicted` is from `sure_classes`, for each unlabelled reading.

    The nearest labelled example must name the same class, so pseudo-labels cannot wander off.
    If the labels are `stale` or the classes are moving, only they can follow, so it need not.
    """
    readings, counts = training.unlabelled, np.diff(training.bounds)
    nearest = training.labels[
        squared_distances(readings.telling, training.view.telling).argmin(axis=1)
    ]
    if (few := counts[nearest] < _FEW).any():
        votes = vote_clusters(fit_clusters(training), readings)
        clustered = np.where((votes > -1.5).sum(axis=1) == 1, votes.argmax(axis=1), -1)
        predicted = np.where(few, clustered, predicted)
    tracking = stale or training.freshness.mean() < _FADED
    agreed = predicted if tracking else np.where(predicted == nearest, nearest, -1)
    room = np.where(counts < _FEW, _FEW, _PER_CLASS)
    rows = np.concatenate([np.flatnonzero(agreed == c)[-most:] for c, most in enumerate(room)])

    labels = np.concatenate([training.labels, agreed[rows]])
    order, added = np.argsort(labels, kind="stable"), vars(readings[rows])
    view = FeatureViews(
        *(np.concatenate([own, added[name]]) for name, own in vars(training.view).items())
    )
    weight = _TRACKING_TRUST if tracking else _TRUST
    trust, typical, freshness = (
        np.concatenate([own, np.full(len(rows), value, np.float32)])[order]
        for own, value in ((training.trust, weight), (training.typical, 1), (training.freshness, 1))
    )
    return TrainingSet(view[order], labels[order], trust, typical, freshness, readings)
