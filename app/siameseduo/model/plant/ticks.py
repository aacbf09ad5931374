"""What the scoring half says of each source: a tick at each change, and a few in between.

Events are decided from the ticks by the model's owner, so they outlive any worker that scores.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from siameseduo.learning.method import Floats, State
from siameseduo.messages.limits import SOURCES
from siameseduo.messages.readings import Reading
from siameseduo.model.plant.settings import PlantSettings
from siameseduo.model.summaries import split_name

_TICKS_IN_A_WAIT = 8


@dataclass(slots=True)
class Tick:
    id: str
    source: str
    time: float
    origin: tuple[str, int, int] | None  # partition, offset and record timestamp
    before: float | None = None  # the time of the source's previous reading
    label: str | None = None
    novel: bool = False
    still: list[str] | None = None  # features that have not moved for `frozen_after`
    baseline: tuple[float | None, State] | None = None  # a new one, after the reset it answers

    @classmethod
    def at(cls, reading: Reading, **facts: Any) -> "Tick":
        origin = None
        if record := reading.record:
            origin = f"{record.topic}:{record.partition}", record.offset, record.timestamp
        return cls(reading.id, reading.source, reading.time, origin, **facts)


@dataclass(slots=True)
class _Seen:
    first: float
    ticked: float = -np.inf
    time: float | None = None
    said: list[Any] | None = None
    values: Floats | None = None
    moved: Floats | None = None


class Ticker:
    def __init__(self, settings: PlantSettings) -> None:
        self._frozen_after = settings.frozen_after or 0
        self._watched = set(settings.frozen_features)
        waits = [settings.silent_after, settings.frozen_after]
        waits += [settings.hold, settings.clear] if settings.normal else []
        self._step = min((wait for wait in waits if wait is not None), default=0) / _TICKS_IN_A_WAIT
        self._seen: dict[str, _Seen] = {}

    def ticks(
        self,
        readings: Sequence[Reading],
        labels: Sequence[str | None],
        novel: Sequence[bool],
        names: Sequence[str],
        matrix: Floats,
    ) -> list[Tick]:
        ticks = []
        for row, reading in enumerate(readings):
            if (seen := self._seen.get(reading.source)) is None:
                if len(self._seen) >= SOURCES:
                    del self._seen[next(iter(self._seen))]
                seen = self._seen[reading.source] = _Seen(reading.time)
            still = None
            if self._frozen_after:
                still = self._still(seen, reading.time, names, matrix[row])
            said = [labels[row], novel[row], still]
            if said != seen.said or abs(reading.time - seen.ticked) >= self._step:
                ticks.append(
                    Tick.at(
                        reading, before=seen.time, label=labels[row], novel=novel[row], still=still
                    )
                )
                seen.said, seen.ticked = said, reading.time
            seen.time = reading.time
        return ticks

    def forget(self) -> None:
        """After a rebalance, another worker may have seen readings that this one has not."""
        self._seen.clear()

    def state(self) -> State:
        return {source: [getattr(s, f) for f in s.__slots__] for source, s in self._seen.items()}

    def restore(self, state: State) -> None:
        self._seen = {source: _Seen(*facts) for source, facts in state.items()}

    def _still(
        self, seen: _Seen, time: float, names: Sequence[str], row: Floats
    ) -> list[str] | None:
        """None until the source has been watched for long enough to tell."""
        if seen.values is None or seen.moved is None or len(seen.values) != len(row):
            seen.first, seen.values, seen.moved = time, row.copy(), np.full(len(row), time)
        moved = (row != seen.values) & ~np.isnan(row)
        seen.values[moved], seen.moved[moved] = row[moved], time
        if time - seen.first < self._frozen_after:
            return None
        columns, watched = np.flatnonzero(time - seen.moved >= self._frozen_after), self._watched
        still = (names[column] for column in columns.tolist())
        return [name for name in still if not watched or watched & {name, split_name(name)[0]}]
