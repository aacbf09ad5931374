"""River's and scikit-learn's classifiers as a plug-in method's `Classifier`."""

from collections import Counter
from typing import Any

import numpy as np

from siameseduo.errors import InputError
from siameseduo.learning.method import Floats
from siameseduo.learning.networks.network import softmax

_FEW = 10  # examples of a class; below it, an estimator may refuse to fit
_LARGEST = 1e18  # its square is still a float32, which trees and distances compute in


class RiverAdapter:
    """Wraps a River classifier. Features are named by position, and a missing one is left out."""

    def __init__(self, model: Any) -> None:
        from river.multiclass import OneVsRestClassifier

        self._model = model if model._multiclass else OneVsRestClassifier(model)
        self._classes = 0

    def learn(self, features: Floats, label: int) -> None:
        self._classes = max(self._classes, label + 1)
        self._model.learn_one(_present(features), label)

    def predict(self, readings: Floats) -> Floats:
        scores = np.zeros((len(readings), self._classes))
        for row, features in zip(scores, map(_present, readings), strict=True):
            try:
                shares = self._model.predict_proba_one(features)
            except NotImplementedError:
                shares = {self._model.predict_one(features): 1.0}
            row[:] = [shares.get(label, 0.0) for label in range(self._classes)]
        return scores


def _present(features: Floats) -> dict[Any, float]:
    values = features.clip(-_LARGEST, _LARGEST).tolist()
    return {index: value for index, value in enumerate(values) if value == value}


class SklearnAdapter:
    """Wraps a scikit-learn classifier, which is fitted afresh on all examples after each label.

    A missing feature takes the examples' mean.
    """

    def __init__(self, estimator: Any, seed: int = 0) -> None:
        unseeded = [
            name
            for name, value in estimator.get_params().items()
            if name.endswith("random_state") and value is None
        ]
        self._estimator = estimator.set_params(**dict.fromkeys(unseeded, seed))
        self._points: list[Floats] = []
        self._labels: list[int] = []
        self._means: Floats | None = None  # None while a fit is owed

    def learn(self, features: Floats, label: int) -> None:
        self._points.append(features.clip(-_LARGEST, _LARGEST))
        self._labels.append(label)
        self._means = None

    def predict(self, readings: Floats) -> Floats:
        from sklearn.base import clone

        try:
            if self._means is None:
                points = np.ma.masked_invalid(self._points)
                means = points.mean(axis=0).filled(0)
                self._estimator = clone(self._estimator).fit(points.filled(means), self._labels)
                self._means = means
            readings = readings.clip(-_LARGEST, _LARGEST)
            return self._scores(np.where(np.isnan(readings), self._means, readings))
        except ValueError as error:
            counts = Counter(self._labels)
            # scikit-learn's error for a bad parameter is a TypeError as well.
            if isinstance(error, TypeError) or (len(counts) > 1 and min(counts.values()) >= _FEW):
                raise InputError(f"{type(self._estimator).__name__}: {error}") from error
            return np.tile(np.bincount(self._labels).astype(float), (len(readings), 1))

    def _scores(self, readings: Floats) -> Floats:
        fitted = self._estimator
        scores = np.zeros((len(readings), max(self._labels) + 1))
        if hasattr(fitted, "predict_proba"):
            scores[:, fitted.classes_] = fitted.predict_proba(readings)
        elif hasattr(fitted, "decision_function") and len(fitted.classes_) > 1:
            margins = fitted.decision_function(readings)
            if margins.ndim == 1:
                margins = np.column_stack([-margins, margins]) / 2
            scores[:, fitted.classes_] = softmax(margins)
        else:
            scores[np.arange(len(readings)), fitted.predict(readings)] = 1
        return scores
