"""What the scoring half says of a source, and the learning half's record of it."""

from math import inf
from typing import Any, Literal

from msgspec import Struct

from siameseduo.checks.deviations import Deviations
from siameseduo.checks.drift.summaries import Summary
from siameseduo.checks.findings import Finding
from siameseduo.events.evidence import Evidence
from siameseduo.messages.outputs import Event
from siameseduo.storage.parts import Part

# How often the source's clock was set back, its time, and a count of the updates at that time.
# Readings that are scored again give the same positions, so their updates are known as old.
Position = tuple[int, float, int]
NOWHERE: Position = (0, -inf, 0)

# Why a finding pages nobody, whatever its severity.
ANNOUNCED, FEED_STOPPED = "an announced change", "its feed has stopped"
SHORT_LIVED = "such sources come and go"
FEED = "*"  # the source of the one event that a stopped feed raises


class SourceUpdate(Struct, omit_defaults=True):
    """A change in one source's findings. With none, it says only that a worker watches it."""

    source: str
    time: float
    position: Position
    overhauls: int = 0  # that the scoring half knew of
    changes: dict[str, Finding | None] = {}  # by slot; None closes its event
    reason: str = "recovered"  # for those that close
    forgotten: bool = False
    evidence: Evidence | None = None
    decisions: int = 0  # that the scoring half had followed
    summary: Summary | None = None  # once a day, to compare it with its peers
    calm: Deviations | None = None  # if an anomaly has just ended


class Decision(Struct):
    """What a person decided of an event, for the worker that checks its source to follow."""

    number: int
    what: Literal["accepted", "restored", "dropped"]
    slot: str
    event: str


class SourceRecord(Struct, omit_defaults=True):
    """A source's stored part: the one place that says which of its events are open."""

    time: float
    events: dict[str, Event] = {}  # by slot, notices too
    findings: dict[str, Finding] = {}  # the latest behind each
    position: Position | None = None  # None until a worker has sent an update
    overhauls: int = 0
    made_at: float | None = None  # by the learning half's clock
    retired: bool = False
    first_time: float | None = None  # of its readings
    decisions: list[Decision] = []  # the latest
    ignored: list[str] = []  # the signals that people have ruled out
    earlier: dict[str, Any] = {}  # for the migrations: what an earlier format decided events from

    @property
    def reached(self) -> Position:
        return self.position or (0, self.time, 0)

    @property
    def decided(self) -> int:
        return self.decisions[-1].number if self.decisions else 0

    @property
    def raised(self) -> list[Event]:
        """Its open events that are more than notices."""
        return [event for event in self.events.values() if event.severity != "notice"]


SOURCE = Part("source/", SourceRecord)
