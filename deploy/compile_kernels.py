"""Run every method for a while, so that Numba's cache has each kernel before a worker starts."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from siameseduo import ActiveLearner
from siameseduo.learning.registry import METHODS
from siameseduo.worker.agents.predictions import numbers


def exercise(learner: ActiveLearner, run: str) -> None:
    rng = np.random.default_rng(0)
    labels = np.arange(600) // 20 % 3  # in spells, which brings in the smoothing
    for number, label in enumerate(labels.tolist()):
        features = rng.normal(label, 0.5, 4).tolist()
        for query in learner.observe(features, id=f"{run}:{number}").queries:
            learner.answer(query.id, str(labels[int(query.id.partition(":")[2])]))


if __name__ == "__main__":
    numbers([0.0], ["normal"], np.ones((1, 1)))
    waves = ActiveLearner(options={"series": 32})
    waves.teach((np.sin(np.arange(32) / period).tolist(), period) for period in (1, 2))
    for method in METHODS:
        learner = ActiveLearner(method=method, budget=0.1, detect=True)
        learner.teach([([float(label)] * 4, str(label)) for label in range(3)])
        exercise(learner, "new")
        with TemporaryDirectory() as folder:  # stored arrays can differ in layout, and so in type
            learner.save(path := Path(folder, "model"))
            exercise(ActiveLearner.load(path), "loaded")
