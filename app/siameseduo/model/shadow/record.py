"""What is kept of a shadow beside its learner."""

from msgspec import Struct

from siameseduo.learning.method import State

COMPARED = ("anomaly", "fault", "novel")  # the types of event that a learner or its settings decide


class Judged(Struct, array_like=True):
    """What each said of an example before it had learned it."""

    unit: str
    live: str | None
    shadow: str | None


class Raised(Struct, array_like=True):
    source: str
    since: float
    closed: float | None


class ShadowRecord(Struct):
    id: str
    changed: State  # the settings in which it differs
    started: float
    watched: list[tuple[float, float]] = []  # when it was scoring, by the clock
    readings: int = 0
    judged: dict[str, Judged] = {}  # by example, the oldest first
    events: dict[str, Raised] = {}
    dropped: int = 0  # of those two, for want of room
