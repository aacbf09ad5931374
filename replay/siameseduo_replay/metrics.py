"""Measures of a run. Classes are indices; -1 is an unknown truth, or no prediction."""

from collections.abc import Sequence
from itertools import pairwise, permutations

import numpy as np
import pandas as pd

from siameseduo.learning.method import Floats, Integers

FADING = 0.99
PMAUC_WINDOW = 500


def gmean_curve(
    truth: Integers, predicted: Integers, classes: int, drifts: Sequence[int] = ()
) -> Floats:
    """The prequential G-mean after each reading.

    A recall is 1 until its class is first seen, and all start afresh at each of `drifts`.

    >>> gmean_curve(np.array([0, 1, 1]), np.array([0, 1, 0]), classes=2).round(3).tolist()
    [1.0, 1.0, 0.705]
    """
    edges = sorted({0, len(truth), *(drift for drift in drifts if drift < len(truth))})
    curve = np.empty(len(truth))
    for start, end in pairwise(edges):
        curve[start:end] = _gmeans(truth[start:end], predicted[start:end], classes)
    return curve


def _gmeans(truth: Integers, predicted: Integers, classes: int) -> Floats:
    # A reading changes one recall, so the sum of their logarithms is a running total of changes.
    log_changes, zero_changes = np.zeros(len(truth)), np.zeros(len(truth), np.int64)
    for index in np.unique(truth[truth >= 0]):
        rows = np.flatnonzero(truth == index)
        # Faded hits over faded counts.
        recall = pd.Series(predicted[rows] == index).ewm(alpha=1 - FADING).mean().to_numpy()
        log_changes[rows] = np.diff(np.log(np.where(recall > 0, recall, 1)), prepend=0)
        zero_changes[rows] = np.diff((recall == 0).astype(np.int64), prepend=0)
    means = np.exp(log_changes.cumsum() / max(classes, 1))
    return np.where(zero_changes.cumsum() > 0, 0, np.minimum(means, 1))


def pmauc(truth: Integers, probabilities: Floats) -> float | None:
    """Hand and Till's AUC over the last 500 readings; None if they hold under two classes."""
    rows = np.flatnonzero(truth >= 0)[-PMAUC_WINDOW:]
    members = {index: rows[truth[rows] == index] for index in np.unique(truth[rows])}
    areas = []
    for (index, own), (_, other) in permutations(members.items(), 2):
        ranks = pd.Series(probabilities[np.concatenate([own, other]), index]).rank().to_numpy()
        areas.append((ranks[: len(own)].mean() - (len(own) + 1) / 2) / len(other))
    return float(np.mean(areas)) if areas else None


def confusion(truth: Integers, predicted: Integers, classes: int) -> Integers:
    """A row for each true class; the last column counts the readings with no predicted class."""
    counts = np.zeros((classes, classes + 1), np.int64)
    np.add.at(counts, (truth[truth >= 0], predicted[truth >= 0]), 1)
    return counts


def recalls(counts: Integers) -> Floats:
    """From a confusion matrix. NaN for a class that never came."""
    totals = counts.sum(axis=1)
    return np.asarray(counts.diagonal() / np.where(totals > 0, totals, np.nan))
