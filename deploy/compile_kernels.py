"""Run every check and method for a while, so that Numba's cache is full before a worker starts."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from siameseduo import ActiveLearner
from siameseduo.checks.classifier.naming import likeness
from siameseduo.checks.deviations import Deviations
from siameseduo.learning.registry import METHODS
from siameseduo.signals.trends import SIGNALS, Trend
from siameseduo.worker.agents.predictions import numbers


def exercise_checks() -> set[str]:
    """Watch a source that is calm for days, then jumps past a limit. Give the events' types."""
    rules = [{"signals": ["share"], "above": 1000}]
    learner = ActiveLearner(budget=0, rules=rules, derived={"share": "100 * used / size"})
    noise, types = np.random.default_rng(0).normal(0, 1, 1000), set()
    for number, used in enumerate((50 + noise + 2000 * (np.arange(1000) > 950)).tolist()):
        features = {"used": used, "size": 100.0, "sent_total": 10.0 * number}
        outcome = learner.observe(features, source="host", timestamp=1.7e9 + 300 * number)
        for event in outcome.events:
            types.add(event.type)
            if (event.kind, event.type) == ("opened", "anomaly"):
                learner.accept(event.id)
    return types


def exercise_method(learner: ActiveLearner, run: str) -> None:
    rng = np.random.default_rng(0)
    labels = np.arange(600) // 20 % 3  # in spells, which brings in the smoothing
    for number, label in enumerate(labels.tolist()):
        features = rng.normal(label, 0.5, 4).tolist()
        for query in learner.observe(features, id=f"{run}:{number}").queries:
            learner.answer(query.id, str(labels[int(query.id.partition(":")[2])]))


if __name__ == "__main__":
    numbers([0.0], ["normal"], np.ones((1, 1)))
    Trend.of(["signal"] * (SIGNALS + 1), [0], np.ones((1, SIGNALS + 1))).narrowed()
    exercise_checks()
    likeness([Deviations()], [Deviations()])
    waves = ActiveLearner(options={"series": 32})
    waves.teach((np.sin(np.arange(32) / period).tolist(), period) for period in (1, 2))
    for method in METHODS:
        learner = ActiveLearner(method=method, budget=0.1)
        learner.teach([([float(label)] * 4, str(label)) for label in range(3)])
        exercise_method(learner, "new")
        with TemporaryDirectory() as folder:  # stored arrays can differ in layout, and so in type
            learner.save(path := Path(folder, "model"))
            exercise_method(ActiveLearner.load(path), "loaded")
