"""What the scoring half says of a source, and what the learning half keeps of that."""

from typing import Any

from msgspec import Struct

from siameseduo.learning.method import State
from siameseduo.monitoring.periods import AbnormalPeriod

# A source has at most one open event in each slot.
CONDITION, FROZEN, SILENT = "condition", "frozen", "silent"

# How often the source's clock was set back, its time, and a count of the updates at that time.
# Readings that are scored again give the same positions, so their updates are known as old.
Position = tuple[int, float, int]


class Finding(Struct, frozen=True):
    """What an open event says."""

    type: str
    label: str
    since: float
    features: tuple[str, ...] = ()


class SourceUpdate(Struct, omit_defaults=True):
    """With no changes, it says only that a worker watches the source."""

    source: str
    time: float
    position: Position
    overhauls: int = 0  # that the scoring half knew of
    changes: dict[str, Finding | None] = {}  # by slot; None closes its event
    reason: str = "recovered"  # for those that close
    forgotten: bool = False


class BaselineOffer(Struct):
    source: str
    time: float
    reset: float | None  # the overhaul that it answers
    baseline: dict[str, Any]


class Updates(Struct):
    """One entry of the journal."""

    sources: list[SourceUpdate] = []
    baselines: list[BaselineOffer] = []

    def halves(self) -> list["Updates"]:
        if self.sources and self.baselines:
            return [Updates(baselines=self.baselines), Updates(self.sources)]
        half = (len(self.sources) + len(self.baselines)) // 2
        return [
            Updates(self.sources[p], self.baselines[p]) for p in (slice(half), slice(half, None))
        ]


class SourceRecord(Struct):
    """A source's stored part."""

    time: float
    events: dict[str, State] = {}  # by slot, each as it opened
    position: Position | None = None  # None until a worker of format 2 watches the source
    overhauls: int = 0
    made_at: float | None = None  # by the learning half's clock
    # Format 1 decided events from these. They start the source's state, and are then dropped.
    spell: AbnormalPeriod | None = None
    constant: list[str] | None = None

    @property
    def reached(self) -> Position:
        return self.position or (0, self.time, 0)

    def findings(self) -> dict[str, Finding]:
        return {
            slot: Finding(event["type"], event["label"], event["since"], tuple(event["features"]))
            for slot, event in self.events.items()
        }
