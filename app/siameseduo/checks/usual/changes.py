"""What the detector reports."""

from dataclasses import dataclass
from typing import Literal

from siameseduo.checks.usual.state import (
    HOURLY,
    LEVEL,
    MISMATCH,
    MOTION,
    RECENT,
    SHIFT,
    VALUE,
    Floats,
)

VIEW_NAMES = {
    VALUE: "range",
    LEVEL: "level",
    SHIFT: "rhythm",
    MOTION: "motion",
    MISMATCH: "partner",
    RECENT: "recent",
    HOURLY: "jump",
}


@dataclass(frozen=True, slots=True)
class Deviation:
    """One signal of an event, with the band of the view that objected to it most."""

    index: int
    value: float
    expected: float
    low: float
    high: float
    strength: float  # 1 or so would have raised the event alone
    is_rate: bool  # the signal is a counter, and the figures above are its rise a second
    view: str  # under "motion" alone, the value may lie inside the band


@dataclass(frozen=True, slots=True)
class Described:
    """An episode: as it begins, grows stronger or goes on. With no event, it is a near miss."""

    row: int
    since: float  # when the readings began to be unusual
    score: float  # as a multiple of the threshold; above 1 only within an event
    signals: tuple[Deviation, ...]  # all that are outside a band, strongest first
    signature: bytes  # of the episode so far, as in signatures.py


@dataclass(frozen=True, slots=True)
class Opened(Described):
    """The episode has passed the threshold."""


@dataclass(frozen=True, slots=True)
class Faded:
    """An episode has ended with no event."""

    row: int
    reason: str = "recovered"


@dataclass(frozen=True, slots=True)
class Closed:
    row: int
    reason: Literal["recovered", "accepted"]


Change = Described | Closed | Faded


@dataclass(frozen=True)
class Trace:
    """Every row of a batch, for reports. NaN stands for what is not known, as in the warm-up."""

    changes: list[Opened | Closed]
    scores: Floats  # an event opens above 1
    values: Floats  # rows by signals, like the rest; a counter's are its rates
    expected: Floats
    low: Floats
    high: Floats
