"""Events against incidents: which were caught, how soon, and at the cost of how many others."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import median

MARGIN = 1800.0  # seconds; people mark an incident's start and end only roughly
COUNTED_TYPES = ("anomaly", "fault", "novel")
_NAMED = 3  # how many of an event's signals are compared with the blamed ones

TITLES = {
    "incidents": "incidents",
    "caught": "incidents caught",
    "repeated_events": "repeated events",
    "false_alarms": "false alarms",
    "f1": "F1",
    "detection_seconds": "median seconds to detection",
    "blamed_share": "share of the first three signals that are blamed",
}


@dataclass(frozen=True)
class Incident:
    source: str
    start: float
    end: float
    signals: frozenset[str] = frozenset()  # those blamed for it, if any are


@dataclass(frozen=True)
class Alarm:
    """The opening of an event, at the time of the reading that raised it."""

    source: str
    time: float
    signals: tuple[str, ...] = ()  # strongest first
    type: str = "anomaly"


@dataclass(frozen=True)
class Judgement:
    caught: dict[Incident, Alarm]
    missed: list[Incident]
    repeats: list[Alarm]
    false_alarms: list[Alarm]

    @property
    def incidents(self) -> int:
        return len(self.caught) + len(self.missed)

    @property
    def f1(self) -> float | None:
        total = len(self.caught) + self.incidents + len(self.false_alarms)
        return 2 * len(self.caught) / total if total else None

    @property
    def blamed_share(self) -> float | None:
        """Of the first three signals of each catching event, the share that its incident blames."""
        named = [
            signal in incident.signals
            for incident, alarm in self.caught.items()
            if incident.signals
            for signal in alarm.signals[:_NAMED]
        ]
        return sum(named) / len(named) if named else None

    @property
    def detection_seconds(self) -> float | None:
        """The median wait from an incident's start. An early event counts as no wait."""
        waits = [max(alarm.time - incident.start, 0.0) for incident, alarm in self.caught.items()]
        return median(waits) if waits else None

    def summary(self) -> dict[str, float | None]:
        """With the keys of TITLES."""
        return {
            "incidents": self.incidents,
            "caught": len(self.caught),
            "repeated_events": len(self.repeats),
            "false_alarms": len(self.false_alarms),
            "f1": self.f1,
            "detection_seconds": self.detection_seconds,
            "blamed_share": self.blamed_share,
        }


def judge(
    incidents: Iterable[Incident], alarms: Iterable[Alarm], margin: float = MARGIN
) -> Judgement:
    """An alarm catches an incident of its source if it comes within `margin` of it.

    It catches one at most: the earliest that is not yet caught. If all those near it are caught,
    it is a repeat, and if none is near, a false alarm. Silent and frozen sources do not count.

    >>> outage = Incident("db-3", start=10_000, end=12_000)
    >>> found = judge([outage], [Alarm("db-3", time) for time in (100, 10_060, 11_000)])
    >>> found.detection_seconds, len(found.repeats), len(found.false_alarms), round(found.f1, 2)
    (60, 1, 1, 0.67)
    """
    ordered = sorted(incidents, key=lambda incident: incident.start)
    by_source: dict[str, list[Incident]] = defaultdict(list)
    for incident in ordered:
        by_source[incident.source].append(incident)
    caught: dict[Incident, Alarm] = {}
    repeats, false_alarms = [], []
    counted = (alarm for alarm in alarms if alarm.type in COUNTED_TYPES)
    for alarm in sorted(counted, key=lambda alarm: alarm.time):
        near = [
            incident
            for incident in by_source[alarm.source]
            if incident.start - margin <= alarm.time <= incident.end + margin
        ]
        if waiting := [incident for incident in near if incident not in caught]:
            caught[waiting[0]] = alarm
        elif near:
            repeats.append(alarm)
        else:
            false_alarms.append(alarm)
    missed = [incident for incident in ordered if incident not in caught]
    return Judgement(caught, missed, repeats, false_alarms)
