"""Lets unlabelled readings stand in for examples that a class still lacks."""

from dataclasses import replace

import numpy as np

from siameseduo.learning.adaptive.geometry import squared_distances
from siameseduo.learning.adaptive.lesson import Lesson, View
from siameseduo.learning.adaptive.members.gaussians import fit_clusters, vote_clusters

_ENOUGH = 10  # examples a class
_ALWAYS = 0
_TRUST = 0.3


def with_guesses(lesson: Lesson) -> Lesson:
    """A reading is taken only if its nearest example and its cluster name the same class."""
    readings, lacking = lesson.unlabelled, np.maximum(_ENOUGH - np.diff(lesson.bounds), _ALWAYS)
    if not len(readings.scaled) or not (lacking > 0).any():
        return lesson
    nearest = lesson.labels[squared_distances(readings.telling, lesson.view.telling).argmin(axis=1)]
    votes = vote_clusters(fit_clusters(lesson), readings)
    clear = (votes.argmax(axis=1) == nearest) & ((votes > -1.5).sum(axis=1) == 1)
    rows = np.concatenate(
        [np.flatnonzero(clear & (nearest == c))[::-1][:count] for c, count in enumerate(lacking)]
    )
    labels = np.concatenate([lesson.labels, nearest[rows]])
    order = np.argsort(labels, kind="stable")
    guesses = vars(readings[rows])
    view = View(*(np.concatenate([own, guesses[name]]) for name, own in vars(lesson.view).items()))
    return replace(
        lesson,
        view=view[order],
        labels=labels[order],
        trust=np.pad(lesson.trust, (0, len(rows)), constant_values=_TRUST)[order],
        typical=np.pad(lesson.typical, (0, len(rows)), constant_values=1)[order],
    )
