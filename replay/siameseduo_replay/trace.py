"""What happened in one run, offline or over Kafka, and its scores."""

from collections.abc import Collection, Mapping

import numpy as np

from siameseduo.learning.method import Floats, Integers
from siameseduo_replay import metrics
from siameseduo_replay.data.stream import Stream

Summary = dict[str, float | None]


class Trace:
    """One row a reading. A reading with no prediction, as within a window, is not scored."""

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
        self.seconds = 0.0

    def record(self, row: int, label: str | None, probabilities: Mapping[str, float]) -> None:
        self.deliveries[row] += 1
        self.predicted[row] = self._indices.get(label or "", -1)
        self.probabilities[row] = [probabilities.get(name, 0.0) for name in self.classes]

    @property
    def truth(self) -> Integers:
        return np.where(self.deliveries > 0, self._truth, -1)

    def curve(self) -> Floats:
        return metrics.gmean_curve(
            self.truth, self.predicted, len(self.classes), self.stream.drifts
        )

    def confusion(self) -> Integers:
        return metrics.confusion(self.truth, self.predicted, len(self.classes))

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
                "balanced_accuracy": float(np.nanmean(metrics.recalls(self.confusion()))),
                "pmauc": metrics.pmauc(self.truth, self.probabilities),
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
