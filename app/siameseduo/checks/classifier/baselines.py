"""Like machines run at different levels, so a model can see each as its change from a baseline.

A baseline is the median of a source's first readings. It never follows the source after that:
otherwise slow wear would become the new normal.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, inf, nextafter
from typing import Any, Self, TypedDict

import numpy as np
from msgspec import Struct

from siameseduo.learning.method import Floats
from siameseduo.signals.schema import Schema
from siameseduo.storage.parts import KeyedParts, Part

_ROWS_KEPT = 64
_EPOCHS_KEPT = 16
_NEAR_ZERO = 10  # spreads; a share of a level nearer to zero than this would be mostly noise
_LARGEST = np.finfo(np.float64).max


class Levels(TypedDict):
    """A baseline as a message has it."""

    baseline: Any
    spread: Any


class Epochs(Struct):
    """A source's times between overhauls: when each began, and its baseline once that is set."""

    epochs: list[tuple[float, Levels | None]]


BASELINE = Part("baseline/", Epochs)


class BaselineOffer(Struct):
    """A baseline that the scoring half has set from a source's readings."""

    source: str
    time: float
    reset: float | None  # the overhaul that it answers
    baseline: Levels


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
    def read(cls, stored: Levels, schema: Schema) -> Self:
        level = schema.vector(stored["baseline"])
        spread = schema.vector(stored["spread"]) if stored["spread"] else np.zeros(len(level))
        return cls(level, np.nan_to_num(np.abs(spread)))

    @classmethod
    def unpacked(cls, packed: Sequence[bytes]) -> Self:
        """One for each of many rows."""
        both = np.frombuffer(b"".join(packed)).reshape(len(packed), 2, -1)
        return cls(both[:, 0], both[:, 1])

    def packed(self) -> bytes:
        return self.level.tobytes() + self.spread.tobytes()

    def filled_from(self, other: "Baseline") -> Self:
        """With the other's level and spread for each feature that has none."""
        lacking = np.isnan(self.level)
        level = np.where(lacking, other.level, self.level)
        return type(self)(level, np.where(lacking, other.spread, self.spread))

    def message(self, schema: Schema) -> Levels:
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


class StoredBaselines(KeyedParts[Epochs]):
    """The learning half's, by source."""

    def __init__(self) -> None:
        super().__init__(BASELINE)

    def set(self, source: str, since: float, baseline: Levels | None) -> None:
        """With no baseline, the source's next readings will set it."""
        others = [epoch for epoch in self._epochs(source) if epoch[0] != since]
        epochs = sorted([*others, (since, baseline)], key=lambda epoch: epoch[0])
        self.put(source, Epochs(epochs[-_EPOCHS_KEPT:]))

    def reset(self, source: str, since: float) -> None:
        """It always follows the last, whatever the source's clock says."""
        last = max((epoch[0] for epoch in self._epochs(source)), default=-inf)
        self.set(source, max(since, nextafter(last, inf)), None)

    def offer(
        self, source: str, time: float, reset: float | None, offered: Levels, schema: Schema
    ) -> None:
        """The first one offered for an epoch stays. A later one only fills its gaps."""
        epochs = self._epochs(source)
        if not epochs:
            self.set(source, time, offered)
        elif reset is not None and epochs[-1][0] == reset:
            if standing := epochs[-1][1]:
                filled = Baseline.read(standing, schema).filled_from(Baseline.read(offered, schema))
                offered = filled.message(schema)
            self.set(source, reset, offered)

    def at(self, source: str, time: float) -> Levels | None:
        """The one in force then. The first also stands for all earlier times."""
        epochs = self._epochs(source)
        begun = [epoch for epoch in epochs if epoch[0] <= time] or epochs[:1]
        return begun[-1][1] if begun else None

    def first_since(self, source: str) -> float:
        return min((epoch[0] for epoch in self._epochs(source)), default=inf)

    def _epochs(self, source: str) -> list[tuple[float, Levels | None]]:
        return self.items[source].epochs if source in self.items else []


class SourceBaseline(Struct, array_like=True, gc=False):
    """The scoring half's, for one source: its baseline, and the rows that will set it."""

    reset: float | None = None  # the start of its epoch, if that is stored
    packed: bytes = b""  # until it is settled, the first row stands in
    settled: bool = False
    complete: bool = False  # whether every feature has a level
    count: int = 0
    rows: bytes = b""

    def follow(self, stored: Epochs, schema: Schema) -> "SourceBaseline":
        """What takes its place, now that the source's stored baselines are these."""
        since, message = stored.epochs[-1]
        if message is None:
            return self if self.reset == since else SourceBaseline(since)
        baseline = Baseline.read(message, schema)
        own = self if self.settled and self.reset == since else SourceBaseline(since)
        own.settle(baseline.filled_from(own.baseline()) if own.settled else baseline)
        return own

    def learn(self, row: Floats, length: int) -> bool:
        """Whether the row completes it. A feature that comes later gets its level then."""
        if not self.packed:
            self.packed = Baseline(row, np.zeros(len(row))).packed()
        if self.settled and np.isnan(row[np.isnan(self.baseline().level)]).all():
            return False
        if self.count % ceil(length / _ROWS_KEPT) == 0:
            self.rows += row.tobytes()
        self.count += 1
        if self.count < length:
            return False
        learned = Baseline.of(np.frombuffer(self.rows).reshape(-1, len(row)))
        self.settle(self.baseline().filled_from(learned) if self.settled else learned)
        self.count, self.rows = 0, b""
        return True

    def settle(self, baseline: Baseline) -> None:
        self.packed, self.settled = baseline.packed(), True
        self.complete = not np.isnan(baseline.level).any()

    def baseline(self) -> Baseline:
        return Baseline(*np.frombuffer(self.packed).reshape(2, -1))
