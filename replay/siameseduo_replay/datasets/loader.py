"""What DATA means on the command line."""

from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import numpy as np

from siameseduo.checks.classifier.reader import rows_of
from siameseduo.errors import InputError
from siameseduo.learning.registry import PAPER_METHODS
from siameseduo.settings.model import ModelSettings
from siameseduo.signals.schema import sentinels
from siameseduo.tables import TableOptions
from siameseduo_replay.datasets import papers
from siameseduo_replay.datasets.files import read_stream, released_stream, with_starters_from
from siameseduo_replay.datasets.stream import Stream
from siameseduo_replay.datasets.synthetic import RECIPES, STREAMS_2020, generate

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


class StreamLoader:
    """A built-in name or a file, read once. `rows` stands in for what the name would give.

    >>> stream = StreamLoader("digits").stream(seed=0, method="adaptive")
    >>> len(stream), len(stream.starters), len(stream.names)
    (1697, 100, 64)
    """

    def __init__(
        self, name: str, preparation: Preparation | None = None, rows: Stream | None = None
    ) -> None:
        self._name, self._how = name, preparation or Preparation()
        self._dataset = papers.DATASETS.get(name)
        self._rows = rows or self._read()
        path = self._how.starters
        self._starters = read_stream(path, self._how.table) if path else None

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

    def stream(self, seed: int, method: str, settings: ModelSettings | None = None) -> Stream:
        """`settings` matter if they declare missing values, windows or joins."""
        how, dataset, settings = self._how, self._dataset, settings or ModelSettings()
        stream = self._rows or generate(self._name, seed, how.starters_per_class)
        stream, starters = _blanked(stream, settings), self._starters
        if how.shuffle or (how.shuffle is None and dataset and dataset.shuffled):
            if settings.is_stateful:
                raise InputError("windows and joins need the rows in order: give --no-shuffle")
            stream = replace(stream.shuffled(seed), drifts=())
        if starters:
            stream = with_starters_from(stream, _blanked(starters, settings))
        if self.scales(method):
            stream = stream.scaled()
        per_class = STARTERS_PER_CLASS if how.starters_per_class is None else how.starters_per_class
        if settings.is_stateful:
            stream = _windowed(
                stream, settings, per_class, starters and _as_taught(starters, stream)
            )
        elif not stream.starters or (self._rows and how.starters_per_class is not None):
            stream = stream.with_starters(per_class)
        if not len(stream):
            raise InputError(
                f"{stream.name} has no rows left once {per_class} of each class are starters:"
                " lower --starters-per-class, or check --label-column"
            )
        if dataset and dataset.readings and not settings.is_stateful:
            stream = stream.head(dataset.readings)
        if max(how.drift_at, default=0) >= len(stream):
            raise InputError(f"--drift-at must be below the number of readings, {len(stream)}")
        return replace(stream, drifts=tuple(sorted(how.drift_at)) or stream.drifts)

    def scales(self, method: str) -> bool:
        usual = method in PAPER_METHODS and self._name not in RECIPES
        return usual if self._how.scale is None else self._how.scale

    def settings(self, chosen: ModelSettings) -> ModelSettings:
        """Fill in what the user left unsaid with the paper's settings for this data.

        A stream tries the classifier alone, so nothing else is detected unless that is asked for.
        """
        filled: dict[str, Any] = {"detect": bool(chosen.detect)}
        if self._dataset and "budget" not in chosen.model_fields_set:
            filled["budget"] = self._dataset.budget
        if chosen.method in PAPER_METHODS:
            usual = _OPTIONS_2020 if self._name in STREAMS_2020 else {}
            filled["options"] = (self._dataset.options if self._dataset else usual) | chosen.options
        return chosen.model_copy(update=filled)


def _blanked(stream: Stream, settings: ModelSettings) -> Stream:
    """A value that stands for none must not count in the scaling."""
    blank = np.isin(stream.features, sentinels(settings.missing))
    return replace(stream, features=np.where(blank, np.nan, stream.features))


def _as_taught(file: Stream, stream: Stream) -> Stream:
    """The starters of `stream`, with the sources and times that they had in their `file`."""
    points, labels = zip(*stream.starters, strict=True)
    labelled = file.rows(np.flatnonzero(file.first_of_each_class(len(file))))
    return replace(labelled, names=stream.names, features=np.array(points), labels=list(labels))


def _model_rows(stream: Stream, settings: ModelSettings) -> tuple[list[int], Stream]:
    """The rows that windows or joins make of the readings. Each has its last reading's label."""
    kept, names, matrix = rows_of(
        settings, stream.names, stream.features, stream.sources, stream.times
    )
    return kept, Stream(stream.name, names, matrix, [stream.labels[row] for row in kept])


def _windowed(
    stream: Stream, settings: ModelSettings, per_class: int, starters: Stream | None
) -> Stream:
    """Every reading stays, so that the windows fall as they would live.

    Without `starters`, the first windows of each class are taught, and so are not scored.
    """
    kept, rows = _model_rows(stream, settings)
    window_ends, taught = np.zeros((2, len(stream)), bool)
    window_ends[kept] = True
    if starters is None:
        chosen = rows.first_of_each_class(per_class)
        taught[np.array(kept)[chosen]] = True
    else:
        rows = _model_rows(starters, settings)[1]
        chosen = rows.first_of_each_class(len(rows))
    return replace(
        stream,
        starters=rows.examples(chosen),
        starter_names=rows.names,
        window_ends=window_ends,
        taught=taught,
        named=True,
    )
