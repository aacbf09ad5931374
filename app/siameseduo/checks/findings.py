"""What a check reports."""

from typing import Literal, NamedTuple, get_args

from msgspec import Struct

from siameseduo.checks.deviations import Deviations
from siameseduo.messages.outputs import Severity, Signal

# A source has at most one finding, and so one open event, in each slot.
Slot = Literal["anomaly", "drift", "limit", "silent", "missing", "frozen", "class"]
SLOTS: tuple[Slot, ...] = get_args(Slot)


class Finding(Struct, frozen=True, omit_defaults=True):
    """Trouble in one source, as it stands. A later finding in the same slot replaces it."""

    type: str  # of its event: the slot's name, or `fault` or `novel` from the classifier
    since: float
    severity: Severity = "warning"
    signals: tuple[Signal, ...] = ()  # the strongest first
    features: tuple[str, ...] = ()  # the signals that are frozen or missing
    label: str | None = None  # a fault's class
    # An anomaly's strength, where 1 is the line between notice and warning until reviews move it.
    score: float = 0.0
    deviations: Deviations = Deviations()  # an anomaly's
    held: str = ""  # why it pages nobody, which the monitor says and no check does

    @property
    def names(self) -> list[str]:
        """Of the signals that it is about."""
        return list(dict.fromkeys([*(signal.name for signal in self.signals), *self.features]))


class Change(NamedTuple):
    """At this row of a batch, the source's finding in this slot began, changed or ended."""

    row: int
    slot: Slot
    finding: Finding | None  # None once its signals are back where they were
