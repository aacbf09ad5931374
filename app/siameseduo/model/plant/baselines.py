"""Like machines run at different levels, so a model can see each as its change from a baseline.

A baseline is the median of a source's first readings. It never follows the source after that:
otherwise slow wear would become the new normal.
"""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from siameseduo.learning.method import Floats, Mask, State
from siameseduo.messages.limits import SOURCES
from siameseduo.messages.readings import Features, Reading
from siameseduo.model.plant.ticks import Tick
from siameseduo.model.schema import Schema
from siameseduo.model.shelf import Shelf

BASELINE = "baseline/"
_ROWS_KEPT = 64
_EPOCHS_KEPT = 16

# A source's stored baselines: the same object until they change.
Lookup = Callable[[str], State | None]


def level_of(rows: Floats) -> Floats:
    with warnings.catch_warnings(action="ignore"):  # of a feature that was always missing
        return np.nan_to_num(np.nanmedian(rows, axis=0))


def relative(rows: Floats, levels: Floats) -> Floats:
    largest = np.finfo(np.float64).max
    with np.errstate(over="ignore"):
        return np.asarray((rows - np.nan_to_num(levels)).clip(-largest, largest))


class StoredBaselines:
    """The learning half's: for each source, (since, features) for each spell between overhauls."""

    def __init__(self) -> None:
        self.shelf = Shelf(BASELINE)

    def set(self, source: str, since: float, features: Features | None) -> None:
        """With no features, the source's next readings will set it."""
        others = [epoch for epoch in self._epochs(source) if epoch[0] != since]
        epochs = sorted([*others, [since, features]], key=lambda epoch: epoch[0])
        self.shelf.put(source, {"epochs": epochs[-_EPOCHS_KEPT:]})

    def offer(self, tick: Tick) -> None:
        """The first one offered for a spell stays."""
        assert tick.baseline is not None
        epochs, (reset, features) = self._epochs(tick.source), tick.baseline
        if not epochs and len(self.shelf.items) < SOURCES:
            self.set(tick.source, tick.time, features)
        elif epochs and epochs[-1] == [reset, None] and reset is not None:
            self.set(tick.source, reset, features)

    def at(self, source: str, time: float) -> Features | None:
        """The one in force then. The first also stands for all earlier times."""
        epochs = self._epochs(source)
        begun = [epoch for epoch in epochs if epoch[0] <= time] or epochs[:1]
        return begun[-1][1] if begun else None

    def _epochs(self, source: str) -> list[list[Any]]:
        return list(self.shelf.items.get(source, {}).get("epochs", []))


@dataclass
class _Level:
    reset: float | None  # the reset that it answers
    level: Floats
    settled: bool = False
    count: int = 0
    rows: list[Floats] = field(default_factory=list)


class Leveller:
    """The scoring half's: takes each source's baseline off its rows, learning it first."""

    def __init__(self, length: int, lookup: Lookup) -> None:
        self._length, self._lookup = length, lookup
        self._levels: dict[str, _Level] = {}
        self._stored: dict[str, State | None] = {}

    def level(
        self, schema: Schema, readings: Sequence[Reading], matrix: Floats
    ) -> tuple[Floats, Mask, list[Tick]]:
        """The relative rows, which of them had a settled baseline, and the baselines just set."""
        for source in {reading.source for reading in readings}:
            self._follow(schema, source)
        levels, settled, ticks = [], [], []
        for reading, row in zip(readings, matrix, strict=True):
            own = self._levels.get(reading.source)
            if own is None or len(own.level) != len(row):
                if len(self._levels) >= SOURCES:
                    self._stored.pop(oldest := next(iter(self._levels)), None)
                    del self._levels[oldest]
                stored = self._stored.get(reading.source)
                own = _Level(stored["epochs"][-1][0] if stored else None, row.copy())
                self._levels[reading.source] = own
            settled.append(own.settled)
            if not own.settled and self._learn(own, row):
                ticks.append(Tick.at(reading, baseline=(own.reset, schema.features(own.level))))
            levels.append(own.level)
        return relative(matrix, np.array(levels)), np.array(settled), ticks

    def state(self) -> State:
        return {source: vars(level) for source, level in self._levels.items()}

    def restore(self, state: State) -> None:
        self._levels = {source: _Level(**level) for source, level in state.items()}

    def _follow(self, schema: Schema, source: str) -> None:
        stored = self._lookup(source)
        if stored is None or stored is self._stored.get(source):
            return
        self._stored[source] = stored
        since, features = stored["epochs"][-1]
        if features is not None:
            self._levels[source] = _Level(since, schema.vector(features), settled=True)
        elif source in self._levels and self._levels[source].reset != since:
            del self._levels[source]

    def _learn(self, own: _Level, row: Floats) -> bool:
        if own.count % -(-self._length // _ROWS_KEPT) == 0:
            own.rows.append(row.copy())
        own.count += 1
        if own.count >= self._length:
            own.level, own.settled, own.rows = level_of(np.array(own.rows)), True, []
        return own.settled
