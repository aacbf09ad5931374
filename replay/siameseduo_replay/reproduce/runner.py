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
from siameseduo.settings.model import ModelSettings
from siameseduo_replay.datasets import papers
from siameseduo_replay.datasets.loader import Preparation, StreamLoader
from siameseduo_replay.player.local import evaluate, learner_for
from siameseduo_replay.reports.terminal import progress_bar
from siameseduo_replay.reproduce.plan import Setup
from siameseduo_replay.reproduce.store import STEP, Result, ResultStore


@dataclass
class Datasets:
    """Each dataset, opened once, or the reason that it cannot be had."""

    data_dir: Path | None
    absent: dict[str, str] = field(default_factory=dict)
    _opened: dict[tuple[str, bool], StreamLoader] = field(default_factory=dict)

    def data_for(self, setup: Setup) -> StreamLoader | None:
        name, key = setup.data, (setup.data, setup.generated)
        if key not in self._opened and (setup.generated or name not in self.absent):
            try:
                self._opened[key] = self._open(name, setup.generated)
            except papers.AbsentDataError as error:
                self.absent[name] = str(error)
        return self._opened.get(key)

    def _open(self, name: str, generated: bool) -> StreamLoader:
        if not generated:
            return StreamLoader(name, Preparation(data_dir=self.data_dir))
        return StreamLoader(
            name, rows=papers.stand_in(name, 0) if name in papers.DATASETS else None
        )


def run_all(
    runs: Sequence[tuple[Setup, int]], datasets: Datasets, store: ResultStore, jobs: int
) -> int:
    """Returns how many runs were made; the others were in the store, or lack their data."""
    owed = [
        (setup, seed, data)
        for setup, seed in runs
        if (data := datasets.data_for(setup)) and _is_owed(store.get(setup, seed), setup, data)
    ]
    finished: Iterator[tuple[Setup, int, Result]] = Parallel(
        jobs, return_as="generator_unordered", batch_size=1
    )(delayed(_run)(*run) for run in owed)
    with progress_bar() as bar:
        task = bar.add_task("runs", total=len(owed), status="")
        for count, (setup, seed, result) in enumerate(finished, 1):
            store.put(setup, seed, result)
            status = f"{setup.data}, {setup.method}, seed {seed}"
            bar.update(task, advance=1, status=status)
            if bar.disable:
                bar.console.print(f"{count}/{len(owed)} {status}")
    return len(owed)


def _origin(setup: Setup, data: StreamLoader) -> str:
    return "generated" if setup.generated or data.generated else "file"


def _is_owed(stored: Result | None, setup: Setup, data: StreamLoader) -> bool:
    """Released files replace generated streams when they turn up, never the other way."""
    return stored is None or (stored.origin, _origin(setup, data)) == ("generated", "file")


def _run(setup: Setup, seed: int, data: StreamLoader) -> tuple[Setup, int, Result]:
    chosen = ModelSettings(
        method=setup.method,
        options=setup.options,
        strategy=SUPERVISED if setup.supervised else None,
    )
    if setup.budget is not None:
        chosen.budget = setup.budget
    settings, stream = data.settings(chosen), data.stream(seed, setup.method)
    learner = learner_for(settings, seed)
    with threadpool_limits(1):
        trace = evaluate(stream.head(setup.readings or len(stream)), learner)
    result = Result(
        _origin(setup, data),
        1.0 if setup.supervised else settings.budget,
        {name: value for name, value in trace.summary().items() if value is not None},
        trace.curve()[STEP - 1 :: STEP].round(5).tolist(),
        _memory(learner, seed) if setup.keeps_memory else None,
    )
    return setup, seed, result


def _memory(learner: ActiveLearner, seed: int) -> tuple[list[list[float]], list[int], int]:
    """The encoded memory, then its augmentations, on their first two principal components."""
    trainer = learner._model.live.trainer
    assert trainer is not None
    examples, encodings = trainer.memory()
    labels = np.array([example.label for example in examples])
    augmented, their_labels = augment(encodings, labels, (3, 3, 3), np.random.default_rng(seed))
    plane = PCA(2).fit(encodings).transform(np.vstack([encodings, augmented]))
    return plane.round(5).tolist(), [*labels.tolist(), *their_labels.tolist()], len(labels)
