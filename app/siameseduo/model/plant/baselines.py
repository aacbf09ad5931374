"""Like machines run at different levels, so a model can see each as its change from a baseline.

A baseline is the median of a source's first readings. It never follows the source after that:
otherwise slow wear would become the new normal.
"""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from math import ceil, inf, nextafter
from typing import Any, Self

import numpy as np

from siameseduo.learning.method import Floats, Mask, State
from siameseduo.messages.limits import SOURCES
from siameseduo.messages.readings import Reading
from siameseduo.model.plant.ticks import Tick
from siameseduo.model.schema import Schema
from siameseduo.model.shelf import Shelf

BASELINE = "baseline/"
_ROWS_KEPT = 64
_EPOCHS_KEPT = 16
_NEAR_ZERO = 10  # spreads; a share of a level nearer to zero than this would be mostly noise
_LARGEST = np.finfo(np.float64).max

# A source's stored baselines: the same object until they change.
Lookup = Callable[[str], State | None]


@dataclass(frozen=True)
class Baseline:
    """One source's, or one for each of many rows. A feature with no level counts as missing."""

    level: Floats
    spread: Floats

    @classmethod
    def of(cls, rows: Floats) -> Self:
        with warnings.catch_warnings(action="ignore"):  # of a feature that was always missing
            return cls(np.nanmedian(rows, axis=0), np.nan_to_num(np.nanstd(rows, axis=0)))

    @classmethod
    def read(cls, stored: State, schema: Schema) -> Self:
        level = schema.vector(stored["baseline"])
        spread = schema.vector(stored["spread"]) if stored["spread"] else np.zeros(len(level))
        return cls(level, np.nan_to_num(np.abs(spread)))

    def message(self, schema: Schema) -> State:
        return {"baseline": schema.features(self.level), "spread": schema.features(self.spread)}

    @property
    def size(self) -> Floats:
        """What a change is a share of."""
        size = np.fmax(np.abs(self.level), _NEAR_ZERO * self.spread.clip(max=1e300))
        return np.where(size > 0, size, 1.0)

    def relative(self, rows: Floats, as_share: bool) -> Floats:
        with np.errstate(over="ignore"):
            change = (rows - self.level) / self.size if as_share else rows - self.level
        return np.asarray(change.clip(-_LARGEST, _LARGEST))


class StoredBaselines:
    """The learning half's: for each source, (since, baseline) for each epoch between overhauls."""

    def __init__(self) -> None:
        self.shelf = Shelf(BASELINE)

    def set(self, source: str, since: float, baseline: State | None) -> None:
        """With no baseline, the source's next readings will set it."""
        others = [epoch for epoch in self._epochs(source) if epoch[0] != since]
        epochs = sorted([*others, [since, baseline]], key=lambda epoch: epoch[0])
        self.shelf.put(source, {"epochs": epochs[-_EPOCHS_KEPT:]})

    def reset(self, source: str, since: float) -> None:
        """It always follows the last, whatever the source's clock says."""
        last = max((epoch[0] for epoch in self._epochs(source)), default=-inf)
        self.set(source, max(since, nextafter(last, inf)), None)

    def offer(self, tick: Tick) -> None:
        """The first one offered for an epoch stays."""
        assert tick.baseline is not None
        epochs, (reset, baseline) = self._epochs(tick.source), tick.baseline
        if not epochs and len(self.shelf.items) < SOURCES:
            self.set(tick.source, tick.time, baseline)
        elif epochs and epochs[-1] == [reset, None] and reset is not None:
            self.set(tick.source, reset, baseline)

    def at(self, source: str, time: float) -> State | None:
        """The one in force then. The first also stands for all earlier times."""
        epochs = self._epochs(source)
        begun = [epoch for epoch in epochs if epoch[0] <= time] or epochs[:1]
        return begun[-1][1] if begun else None

    def first_since(self, source: str) -> float:
        return min((epoch[0] for epoch in self._epochs(source)), default=inf)

    def _epochs(self, source: str) -> list[list[Any]]:
        return list(self.shelf.items.get(source, {}).get("epochs", []))


@dataclass
class _Held:
    reset: float | None  # the reset that it answers
    baseline: Baseline  # until it is settled, the first row stands in
    settled: bool = False
    count: int = 0
    rows: list[Floats] = field(default_factory=list)


class Leveller:
    """The scoring half's: finds each reading's baseline, learning it first."""

    def __init__(self, length: int, lookup: Lookup) -> None:
        self._length, self._lookup = length, lookup
        self._held: dict[str, _Held] = {}
        self._stored: dict[str, State | None] = {}

    def baselines(
        self, schema: Schema, readings: Sequence[Reading], matrix: Floats
    ) -> tuple[Baseline, Mask, list[Tick]]:
        """Each row's, which of them were settled, and a tick for each one just set."""
        for source in {reading.source for reading in readings}:
            self._follow(schema, source)
        baselines, settled, ticks = [], [], []
        for row, reading in enumerate(readings):
            own = self._held.get(reading.source) or self._begin(reading.source, matrix[row])
            settled.append(own.settled)
            if not own.settled and self._learn(own, matrix[row]):
                ticks.append(Tick.at(reading, baseline=(own.reset, own.baseline.message(schema))))
            baselines.append(own.baseline)
        levels, spreads = [b.level for b in baselines], [b.spread for b in baselines]
        return Baseline(np.array(levels), np.array(spreads)), np.array(settled), ticks

    def forget(self) -> None:
        """The model's features have changed."""
        self._held.clear()
        self._stored.clear()

    def state(self) -> State:
        return {name: vars(h) | {"baseline": vars(h.baseline)} for name, h in self._held.items()}

    def restore(self, state: State) -> None:
        self._held = {
            name: _Held(**held | {"baseline": Baseline(**held["baseline"])})
            for name, held in state.items()
        }

    def _begin(self, source: str, row: Floats) -> _Held:
        stored = self._stored.get(source)
        reset = stored["epochs"][-1][0] if stored else None
        return self._hold(source, _Held(reset, Baseline(row.copy(), np.zeros(len(row)))))

    def _hold(self, source: str, held: _Held) -> _Held:
        if source not in self._held and len(self._held) >= SOURCES:
            self._stored.pop(oldest := next(iter(self._held)), None)
            del self._held[oldest]
        self._held[source] = held
        return held

    def _follow(self, schema: Schema, source: str) -> None:
        stored = self._lookup(source)
        if stored is None or stored is self._stored.get(source):
            return
        self._stored[source] = stored
        since, baseline = stored["epochs"][-1]
        if baseline is not None:
            self._hold(source, _Held(since, Baseline.read(baseline, schema), settled=True))
        elif source in self._held and self._held[source].reset != since:
            del self._held[source]

    def _learn(self, own: _Held, row: Floats) -> bool:
        if own.count % ceil(self._length / _ROWS_KEPT) == 0:
            own.rows.append(row.copy())
        own.count += 1
        if own.count >= self._length:
            own.baseline, own.settled, own.rows = Baseline.of(np.array(own.rows)), True, []
        return own.settled
