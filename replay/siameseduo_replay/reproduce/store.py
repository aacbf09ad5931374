"""Finished runs, one file each, so that an interrupted reproduction goes on where it stopped."""

import hashlib
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import orjson

from siameseduo import __version__
from siameseduo.learning.method import Integers
from siameseduo_replay.reports.terminal import writing
from siameseduo_replay.reproduce.plan import Setup

STEP = 50  # readings between the points of a stored curve


@dataclass(frozen=True)
class Result:
    origin: str  # "file" or "generated"
    budget: float
    summary: dict[str, float]
    curve: list[float]
    memory: tuple[list[list[float]], list[int], int] | None = None  # as `plots.scatters` takes it

    def at(self, reading: int) -> float:
        return self.curve[reading // STEP - 1]

    @property
    def positions(self) -> Integers:
        return STEP * np.arange(1, len(self.curve) + 1)


class ResultStore:
    def __init__(self, folder: Path) -> None:
        self._folder = folder / "runs" / __version__
        with writing(self._folder):
            self._folder.mkdir(parents=True, exist_ok=True)

    def _path(self, setup: Setup, seed: int) -> Path:
        digest = hashlib.sha256(orjson.dumps(asdict(setup))).hexdigest()[:10]
        return self._folder / f"{setup.data}.{setup.method}.{digest}.{seed}.json"

    def get(self, setup: Setup, seed: int) -> Result | None:
        try:
            return Result(**orjson.loads(self._path(setup, seed).read_bytes()))
        except (FileNotFoundError, orjson.JSONDecodeError):
            return None  # cut short as it was written, so it is run again

    def put(self, setup: Setup, seed: int, result: Result) -> None:
        path = self._path(setup, seed)
        with writing(path):
            path.write_bytes(orjson.dumps(result))

    def results(self, setup: Setup) -> list[Result]:
        """For the seeds from 0 up to the first gap, so that setups pair up by place."""
        found: list[Result] = []
        while result := self.get(setup, len(found)):
            if found and result.origin != found[0].origin:
                break
            found.append(result)
        return found
