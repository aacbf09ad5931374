"""One learner on one stream with one seed, kept on disk so that the benchmark can resume."""

import hashlib
import json
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from siameseduo import ActiveLearner
from siameseduo.learning import adaptive
from siameseduo_replay.player.local import evaluate
from siameseduo_replay.player.people import Delay, Oracle
from tests.benchmarks.accuracy import peers
from tests.benchmarks.accuracy.streams import MEANT_FOR, REAL, SYNTHETIC, Real, file_of, load

CONDITIONS = ("late", "wrong", "cold")
VARIANTS = {"no siamese": ["siamese"], "random queries": ["choice", "saving"]}  # on real streams
_WITHOUT = VARIANTS | {f"no {part}": [part] for part in MEANT_FOR}
OPTIONS = {name: {"without": parts} for name, parts in _WITHOUT.items()}


@dataclass(frozen=True)
class Run:
    learner: str  # "adaptive", a condition, a key of OPTIONS or a peer
    stream: str
    seed: int

    def path(self, folder: Path | None, cache_dir: Path) -> Path:
        """A change to the method's source puts its results out of date."""
        version = "peers" if self.learner in peers.PEERS else _source_digest()
        origin = "file" if file_of(self.stream, folder) else "generated"
        return cache_dir / version / f"{self.learner},{self.stream},{origin},{self.seed}.json"

    def measure(self, folder: Path | None) -> dict[str, float]:
        stream = load(self.stream, folder, self.seed)
        real = None if self.stream in SYNTHETIC else REAL.get(self.stream, Real())
        if self.learner in peers.PEERS:
            settings = peers.settings(self.learner, len(stream.classes))
            stream = stream.scaled() if real else stream
        else:
            settings = {"method": "adaptive", "options": OPTIONS.get(self.learner, {})}
        if (condition := self.learner) == "cold":
            stream = replace(stream, starters=[])
        learner = ActiveLearner(budget=real.budget if real else 0.01, seed=self.seed, **settings)
        delay, noise = 500 * (condition == "late"), 0.1 * (condition == "wrong")
        trace = evaluate(stream, learner, [Oracle(stream, Delay(delay), noise, self.seed)])
        summary = trace.summary(real and real.last)
        right, confidence = trace.predicted == trace.truth, trace.probabilities.max(axis=1)
        bins = np.minimum(confidence * 10, 9).astype(int)
        return {
            "score": summary["balanced_accuracy" if real else "gmean_mean"],
            "last": summary["gmean_at"],
            "ece": float(np.abs(np.bincount(bins, confidence - right)).sum() / len(right)),
            "labels": summary["labels_used"],
        }

    def result(self, folder: Path | None, cache_dir: Path) -> dict[str, float]:
        if not (path := self.path(folder, cache_dir)).exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(self.measure(folder)))
        return json.loads(path.read_text())


@cache
def _source_digest() -> str:
    files = sorted(Path(adaptive.__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:12]
