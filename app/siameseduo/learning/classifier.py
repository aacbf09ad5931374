"""Any classifier as a method: River's, scikit-learn's or the user's own.

The classifier is never stored. Its examples are, in order, and each scorer teaches them to a
classifier of its own: so any object will do, and nothing in stored state can run code.
"""

import inspect
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from copy import deepcopy
from typing import Any, Protocol, cast

import numpy as np

from siameseduo.errors import InputError
from siameseduo.learning.adapters import RiverAdapter, SklearnAdapter
from siameseduo.learning.method import (
    Candidate,
    Choice,
    Example,
    Floats,
    Insight,
    MethodConfig,
    State,
)
from siameseduo.learning.plugin import construct
from siameseduo.learning.strategy import RuleScorer, rule_allowance

_EXAMPLES_PER_CLASS = 500


class Classifier(Protocol):
    """What a user's own classifier provides.

    The same examples in the same order must give the same predictions.
    """

    def learn(self, features: Floats, label: int) -> None:
        """Take one example. Classes count from 0, and NaN is a missing value."""

    def predict(self, readings: Floats) -> Floats:
        """A row of scores, none negative, for each reading: a column for each class so far."""


class ClassifierMethod:
    """A classifier under the papers' query rule. Its criterion is the top probability.

    >>> from sklearn.neighbors import KNeighborsClassifier
    >>> method = ClassifierMethod("kNN", KNeighborsClassifier, MethodConfig())
    >>> trainer, scorer = method.trainer(width=1), method.scorer()
    >>> trainer.learn([Example(str(t), np.array([t]), int(t > 80)) for t in range(60, 100)])
    >>> scorer.adopt(trainer.weights())
    >>> scorer.score(np.array([[65.0], [81.0]]), ["", ""]).probabilities.tolist()
    [[1.0, 0.0], [0.4, 0.6]]
    """

    def __init__(self, path: str, target: Any, config: MethodConfig) -> None:
        self._path, self._target, self._config = path, target, config
        self._arguments = dict(config.options)
        self._limit = self._arguments.pop("examples_per_class", _EXAMPLES_PER_CLASS)
        if not isinstance(self._limit, int) or self._limit < 1:
            raise InputError("setting options.examples_per_class: must be a whole number from 1")
        if self._arguments and not callable(target):
            raise InputError(f"{path} is built already, so it takes no options")
        if inspect.isfunction(target) or inspect.isfunction(getattr(target, "__init__", None)):
            takes_seed = "seed" in inspect.signature(target).parameters
            self._arguments = ({"seed": config.seed} if takes_seed else {}) | self._arguments
        self.allowance = rule_allowance(config)
        self._classifier()  # a mistake shows now, not at the first reading

    def _classifier(self) -> Classifier:
        if callable(self._target):
            built = construct(self._path, self._target, self._arguments)
        else:
            built = deepcopy(self._target)
        if hasattr(built, "learn") and hasattr(built, "predict"):
            return cast(Classifier, built)
        if hasattr(built, "predict_proba_one") and hasattr(built, "_multiclass"):
            return RiverAdapter(built)
        if hasattr(built, "get_params"):
            from sklearn.base import is_classifier

            if is_classifier(built):
                return SklearnAdapter(built, self._config.seed)
        raise InputError(
            f"{self._path} is no classifier: it needs learn(features, label) and"
            " predict(readings), or to be one of River's or scikit-learn's"
        )

    def scorer(self) -> "ClassifierScorer":
        return ClassifierScorer(self._path, self._classifier, self._config)

    def trainer(self, width: int) -> "ExampleLog":
        return ExampleLog(width, self._limit)


class ClassifierScorer(RuleScorer):
    """The scoring half: teaches the published examples to its own classifier, and predicts."""

    def __init__(self, path: str, build: Callable[[], Classifier], config: MethodConfig) -> None:
        super().__init__(config)
        self._path, self._build = path, build
        self._classifier = build()
        self._points, self._labels = np.empty((0, 0)), np.empty(0, np.int64)

    def adopt(self, weights: State) -> None:
        points, labels, known = weights["points"], weights["labels"], len(self._labels)
        if known and not (
            np.array_equal(labels[:known], self._labels)
            and np.array_equal(points[:known], self._points, equal_nan=True)
        ):
            self._classifier, known = self._build(), 0
        for features, label in zip(points[known:].copy(), labels[known:].tolist(), strict=True):
            self._classifier.learn(features, label)
        self._points, self._labels = points, labels

    def predict(self, features: Floats) -> tuple[Floats, Floats]:
        if not (len(self._labels) and len(features)):
            return super().predict(features)
        scores = np.asarray(self._classifier.predict(features.copy()), float)
        shape = (len(features), int(self._labels.max()) + 1)
        if scores.shape != shape or (scores < 0).any():
            raise InputError(
                f"{self._path}: predict must give {shape[0]} rows of {shape[1]} scores, none"
                f" negative; it gave the shape {scores.shape}"
            )
        scores = np.where(np.isfinite(scores), scores, 0)
        scores[scores.sum(axis=1) == 0] = np.bincount(self._labels)
        probabilities = scores / scores.sum(axis=1, keepdims=True)
        return probabilities, probabilities.max(axis=1)


class ExampleLog:
    """The learning half: the examples in order of arrival."""

    def __init__(self, width: int, per_class: int) -> None:
        self._width, self._per_class = width, per_class
        self._examples: dict[str, Example] = {}
        self._requests: list[Choice] = []

    def learn(self, examples: Sequence[Example]) -> None:
        counts = Counter(example.label for example in self._examples.values())
        for example in examples:
            self._examples[example.id] = example
            counts[example.label] += 1
            if counts[example.label] > self._per_class:
                counts[example.label] = self._trim(example.label)

    def _trim(self, label: int) -> int:
        """Half a class at a time, as each removal makes the scorers start their classifier anew."""
        ids = [id for id, example in self._examples.items() if example.label == label]
        dropped = ids[: len(ids) // 2] if len(ids) > self._per_class else []
        self.forget(dropped)
        return len(ids) - len(dropped)

    def forget(self, ids: Collection[str]) -> None:
        for id in ids:
            self._examples.pop(id, None)

    def observe(self, position: int, candidates: Sequence[Candidate]) -> bool:
        self._requests = [Choice(each, "uncertain") for each in candidates if each.requested]
        return False

    def choose(self, tokens: int, waiting: Sequence[Floats]) -> Sequence[Choice]:
        return self._requests[:tokens]

    def memory(self) -> tuple[Sequence[Example], Floats]:
        return list(self._examples.values()), np.nan_to_num(self.weights()["points"])

    def insight(self) -> Insight:
        return Insight()

    def weights(self) -> State:
        held = self._examples.values()
        return {
            "points": np.array([each.features for each in held], float).reshape(-1, self._width),
            "labels": np.array([each.label for each in held], np.int64),
        }

    def state(self) -> State:
        return self.weights() | {"ids": list(self._examples)}

    def watch(self) -> State:
        return {}

    def restore(self, state: State, watch: State) -> None:
        rows = zip(state["ids"], state["points"], state["labels"].tolist(), strict=True)
        self._examples = {id: Example(id, features, label) for id, features, label in rows}
