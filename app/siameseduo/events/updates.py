"""What the scoring half says of a source, and what the learning half keeps of that."""

from msgspec import Struct, field

from siameseduo.checks.classifier.baselines import Levels
from siameseduo.checks.classifier.periods import AbnormalPeriod
from siameseduo.events.evidence import Evidence
from siameseduo.messages.outputs import Event, Signal
from siameseduo.storage.parts import Part

# A source has at most one open event in each slot.
ANOMALY, CONDITION, FROZEN, SILENT = "anomaly", "condition", "frozen", "silent"

# How often the source's clock was set back, its time, and a count of the updates at that time.
# Readings that are scored again give the same positions, so their updates are known as old.
Position = tuple[int, float, int]


class Finding(Struct, frozen=True):
    """What an open event says."""

    type: str
    label: str | None
    since: float
    features: tuple[str, ...] = ()
    signals: tuple[Signal, ...] = ()
    # Of an anomaly, which the learning half may hold back, or raise though its score is under 1.
    score: float = 0.0
    signature: bytes = b""


class SourceUpdate(Struct, omit_defaults=True):
    """With no changes, it says only that a worker watches the source."""

    source: str
    time: float
    position: Position
    overhauls: int = 0  # that the scoring half knew of
    changes: dict[str, Finding | None] = {}  # by slot; None closes its event
    reason: str = "recovered"  # for those that close
    forgotten: bool = False
    evidence: Evidence | None = None


class BaselineOffer(Struct):
    source: str
    time: float
    reset: float | None  # the overhaul that it answers
    baseline: Levels


class SourceRecord(Struct):
    """A source's stored part."""

    time: float
    events: dict[str, Event] = {}  # by slot, each as it opened
    position: Position | None = None  # None until a worker of format 2 watches the source
    overhauls: int = 0
    made_at: float | None = None  # by the learning half's clock
    anomaly: Finding | None = None  # the latest, whether or not it has an event
    retired: bool = False
    # Format 1 decided events from these. They start the source's state, and are then dropped.
    period: AbnormalPeriod | None = field(default=None, name="spell")
    constant: list[str] | None = None

    @property
    def reached(self) -> Position:
        return self.position or (0, self.time, 0)

    def findings(self) -> dict[str, Finding]:
        found = {
            slot: Finding(event.type, event.label, event.since, tuple(event.features))
            for slot, event in self.events.items()
        }
        return found | {ANOMALY: self.anomaly} if self.anomaly else found


SOURCE = Part("source/", SourceRecord)
