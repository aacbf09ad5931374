"""What DATA means on the command line."""

from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from siameseduo.errors import InputError
from siameseduo.learning.registry import PAPER_METHODS
from siameseduo.messages.tables import TableOptions
from siameseduo.model.settings import ModelSettings
from siameseduo_replay.data import papers
from siameseduo_replay.data.files import read_stream, released_stream, with_starters_from
from siameseduo_replay.data.stream import Stream
from siameseduo_replay.data.synthetic import RECIPES, STREAMS_2020, generate

STARTERS_PER_CLASS = 10
_OPTIONS_2020 = {"encoder": [32, 32, 32], "rate": 0.01, "rectified": True, "memory": 5, "l2": 0}


@dataclass(frozen=True)
class Preparation:
    """How rows become a stream. None leaves the choice to the data and the method."""

    starters: Path | None = None
    starters_per_class: int | None = None
    shuffle: bool | None = None
    scale: bool | None = None
    drift_at: tuple[int, ...] = ()
    data_dir: Path | None = None
    table: TableOptions = field(default_factory=TableOptions)


class Data:
    """A built-in name or a file, read once. `rows` stands in for what the name would give."""

    def __init__(
        self, name: str, preparation: Preparation | None = None, rows: Stream | None = None
    ) -> None:
        self._name, self._how = name, preparation or Preparation()
        self._dataset = papers.DATASETS.get(name)
        self._rows = rows or self._read()
        self._starters = self._how.starters and read_stream(self._how.starters, self._how.table)

    def _read(self) -> Stream | None:
        name, folder = self._name, self._how.data_dir
        if name in RECIPES:
            released = released_stream(folder, name)
            return released and replace(released, drifts=RECIPES[name].drifts)
        if self._dataset:
            return papers.load(name, folder)
        if not Path(name).exists():
            near = get_close_matches(name, [*RECIPES, *papers.DATASETS], 1) or ["sea-abrupt"]
            raise InputError(f"{name} is neither a file nor a built-in name, such as {near[0]}")
        return read_stream(Path(name), self._how.table, in_order=not self._how.shuffle)

    @property
    def generated(self) -> bool:
        return self._rows is None

    def stream(self, seed: int, method: str) -> Stream:
        how, dataset, synthetic = self._how, self._dataset, self._name in RECIPES
        stream = self._rows or generate(self._name, seed, how.starters_per_class)
        if how.shuffle or (how.shuffle is None and dataset and dataset.shuffled):
            stream = replace(stream.shuffled(seed), drifts=())
        per_class = STARTERS_PER_CLASS if how.starters_per_class is None else how.starters_per_class
        if self._starters:
            stream = with_starters_from(stream, self._starters)
        elif not synthetic or (self._rows and how.starters_per_class is not None):
            stream = stream.with_starters(per_class)
        if not len(stream):
            raise InputError(
                f"{stream.name} has no rows left once {per_class} of each class are starters:"
                " lower --starters-per-class, or check --label-column"
            )
        if how.scale or (how.scale is None and method in PAPER_METHODS and not synthetic):
            stream = stream.scaled()
        if dataset and dataset.readings:
            stream = stream.head(dataset.readings)
        if max(how.drift_at, default=0) >= len(stream):
            raise InputError(f"--drift-at must be below the number of readings, {len(stream)}")
        return replace(stream, drifts=tuple(sorted(how.drift_at)) or stream.drifts)

    def settings(self, chosen: ModelSettings) -> ModelSettings:
        """Fill in what the user left unsaid with the paper's settings for this data."""
        filled: dict[str, Any] = {}
        if self._dataset and "budget" not in chosen.model_fields_set:
            filled["budget"] = self._dataset.budget
        if chosen.method in PAPER_METHODS:
            usual = _OPTIONS_2020 if self._name in STREAMS_2020 else {}
            filled["options"] = (self._dataset.options if self._dataset else usual) | chosen.options
        return chosen.model_copy(update=filled)
