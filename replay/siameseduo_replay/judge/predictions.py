"""Predictions against true classes. Classes are indices; -1 is an unknown truth, or none."""

from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise, permutations

import numpy as np
import pandas as pd

from siameseduo.learning.method import Floats, Integers
from siameseduo.messages.outputs import Event
from siameseduo_replay.datasets.stream import Stream

FADING = 0.99
PMAUC_WINDOW = 500

Summary = dict[str, float | None]


class Trace:
    """The record of one run: each reading's prediction, the questions, and the events.

    A reading with no prediction, as within a window, is not scored.

    >>> trace = Trace(Stream("pump", ["temp"], np.array([[20.0], [96.0]]), ["ok", "hot"]))
    >>> for row in (0, 1):
    ...     trace.record(row, "ok", {"ok": 1.0})
    >>> trace.summary()["balanced_accuracy"]
    0.5
    """

    def __init__(self, stream: Stream) -> None:
        self.stream = stream
        self.classes = stream.classes
        self._indices = {name: index for index, name in enumerate(self.classes)}
        self._truth = np.array([self._indices.get(name or "", -1) for name in stream.labels])
        if stream.taught is not None:
            self._truth[stream.taught] = -1
        self.predicted = np.full(len(stream), -1)
        self.probabilities = np.zeros((len(stream), len(self.classes)), np.float32)
        self.deliveries = np.zeros(len(stream), np.int64)  # how many predictions came for the row
        self.queried: list[int] = []  # rows
        self.labelled_at: list[int] = []  # how many readings had passed at each label
        self.ranges_given = self.reviews_given = 0
        self.events: list[Event] = []
        self.seconds = 0.0

    def record(self, row: int, label: str | None, probabilities: Mapping[str, float]) -> None:
        self.deliveries[row] += 1
        if self.classes:
            self.predicted[row] = self._indices.get(label or "", -1)
            self.probabilities[row] = [probabilities.get(name, 0.0) for name in self.classes]

    @property
    def truth(self) -> Integers:
        return np.where(self.deliveries > 0, self._truth, -1)

    def curve(self) -> Floats:
        return gmean_curve(self.truth, self.predicted, len(self.classes), self.stream.drifts)

    def confusion(self) -> Integers:
        return confusion(self.truth, self.predicted, len(self.classes))

    def summary(self, report_at: int | None = None, normal: Collection[str] = ()) -> Summary:
        """Scores are None if no reading's truth is known."""
        scored = self.truth >= 0
        counts: Summary = {
            "readings": len(self.stream),
            "predictions": int(self.deliveries.sum()),
            "features": len(self.stream.names),
            "classes": len(self.classes),
            "labels_used": len(self.labelled_at),
        }
        scores: Summary = dict.fromkeys(
            ["gmean_final", "gmean_mean", "gmean_at", "balanced_accuracy", "pmauc"]
        )
        if scored.any():
            curve = self.curve()
            scores = {
                "gmean_final": float(curve[-1]),
                "gmean_mean": float(curve[scored].mean()),
                "gmean_at": float(curve[(report_at or len(curve)) - 1]),
                "balanced_accuracy": float(np.nanmean(recalls(self.confusion()))),
                "pmauc": pmauc(self.truth, self.probabilities),
            }
        alarms = self._alarms(normal) if normal else {}
        return counts | scores | alarms | {"seconds": round(self.seconds, 3)}

    def _alarms(self, normal: Collection[str]) -> Summary:
        """The shares of faulty and of normal readings that were called a fault of any class."""
        faults = [index for name, index in self._indices.items() if name not in normal]
        alarmed, faulty = np.isin(self.predicted, faults), np.isin(self.truth, faults)
        groups = {"detection_rate": faulty, "false_alarm_rate": ~faulty & (self.truth >= 0)}
        return {
            name: float(alarmed[rows].mean()) if rows.any() else None
            for name, rows in groups.items()
        }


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
