"""Runs whatever the plan needs and the store lacks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from sklearn.decomposition import PCA
from threadpoolctl import threadpool_limits

from siameseduo import ActiveLearner
from siameseduo.learning.networks.augmentation import augment
from siameseduo.learning.strategy import SUPERVISED
from siameseduo.model.settings import ModelSettings
from siameseduo_replay.data import papers
from siameseduo_replay.data.source import Data, Preparation
from siameseduo_replay.offline import evaluate, learner_for
from siameseduo_replay.output import progress_bar
from siameseduo_replay.reproduce.plan import Trial
from siameseduo_replay.reproduce.store import STEP, Result, Store


@dataclass
class Datasets:
    """Each dataset, opened once, or the reason that it cannot be had."""

    data_dir: Path | None
    absent: dict[str, str] = field(default_factory=dict)
    _opened: dict[tuple[str, bool], Data] = field(default_factory=dict)

    def data_for(self, trial: Trial) -> Data | None:
        name, key = trial.data, (trial.data, trial.generated)
        if key not in self._opened and (trial.generated or name not in self.absent):
            try:
                self._opened[key] = self._open(name, trial.generated)
            except papers.AbsentDataError as error:
                self.absent[name] = str(error)
        return self._opened.get(key)

    def _open(self, name: str, generated: bool) -> Data:
        if not generated:
            return Data(name, Preparation(data_dir=self.data_dir))
        return Data(name, rows=papers.stand_in(name, 0) if name in papers.DATASETS else None)


def run_all(runs: Sequence[tuple[Trial, int]], datasets: Datasets, store: Store, jobs: int) -> int:
    """Returns how many runs were made; the others were in the store, or lack their data."""
    owed = [
        (trial, seed, data)
        for trial, seed in runs
        if (data := datasets.data_for(trial)) and _is_owed(store.get(trial, seed), trial, data)
    ]
    finished: Iterator[tuple[Trial, int, Result]] = Parallel(
        jobs, return_as="generator_unordered", batch_size=1
    )(delayed(_run)(*run) for run in owed)
    with progress_bar() as bar:
        task = bar.add_task("runs", total=len(owed), status="")
        for count, (trial, seed, result) in enumerate(finished, 1):
            store.put(trial, seed, result)
            status = f"{trial.data}, {trial.method}, seed {seed}"
            bar.update(task, advance=1, status=status)
            if bar.disable:
                bar.console.print(f"{count}/{len(owed)} {status}")
    return len(owed)


def _origin(trial: Trial, data: Data) -> str:
    return "generated" if trial.generated or data.generated else "file"


def _is_owed(stored: Result | None, trial: Trial, data: Data) -> bool:
    """Released files replace generated streams when they turn up, never the other way."""
    return stored is None or (stored.origin, _origin(trial, data)) == ("generated", "file")


def _run(trial: Trial, seed: int, data: Data) -> tuple[Trial, int, Result]:
    chosen = ModelSettings(
        method=trial.method,
        options=trial.options,
        strategy=SUPERVISED if trial.supervised else None,
    )
    if trial.budget is not None:
        chosen.budget = trial.budget
    settings, stream = data.settings(chosen), data.stream(seed, trial.method)
    learner = learner_for(settings, seed)
    with threadpool_limits(1):
        trace = evaluate(stream.head(trial.readings or len(stream)), learner)
    result = Result(
        _origin(trial, data),
        1.0 if trial.supervised else settings.budget,
        {name: value for name, value in trace.summary().items() if value is not None},
        trace.curve()[STEP - 1 :: STEP].round(5).tolist(),
        _memory(learner, seed) if trial.keeps_memory else None,
    )
    return trial, seed, result


def _memory(learner: ActiveLearner, seed: int) -> tuple[list[list[float]], list[int], int]:
    """The encoded memory, then its augmentations, on their first two principal components."""
    trainer = learner._model.trainer
    assert trainer is not None
    examples, encodings = trainer.memory()
    labels = np.array([example.label for example in examples])
    augmented, their_labels = augment(encodings, labels, (3, 3, 3), np.random.default_rng(seed))
    plane = PCA(2).fit(encodings).transform(np.vstack([encodings, augmented]))
    return plane.round(5).tolist(), [*labels.tolist(), *their_labels.tolist()], len(labels)
