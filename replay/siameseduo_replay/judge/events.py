"""Events against incidents: which were caught, how soon, and at the cost of how many others."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from math import inf
from statistics import median

from siameseduo.messages.outputs import Event
from siameseduo.times import DAY
from siameseduo_replay.datasets.incidents import ROUNDING, Incident, Trial
from siameseduo_replay.judge.predictions import Summary

MARGIN = 1800.0  # seconds; people mark an incident's start and end only roughly
COUNTED = ("anomaly", "fault", "novel")
APART = ("drift", "frozen", "limit", "missing", "silent")  # lists of incidents seldom mark these
_PAGED_AGAIN_AFTER = 1800.0  # an update that comes sooner belongs to the same alarm
_SIGNALS_COMPARED = 3  # with those that an incident blames
_HOUR, _MONTH = 3600, 30 * DAY


@dataclass(frozen=True)
class Alarm:
    """A page: an event opening, or being updated long after it last paged."""

    source: str
    time: float  # of the reading that raised it
    signals: tuple[str, ...] = ()  # strongest first
    type: str = "anomaly"
    label: str | None = None
    until: float | None = None  # when its event closed, if that is known; inf while it is open
    is_update: bool = False

    @classmethod
    def of(cls, event: Event, until: float) -> "Alarm":
        signals = tuple(signal.name for signal in event.signals) or tuple(event.features)
        is_update = event.kind != "opened"
        return cls(
            event.source, event.timestamp, signals, event.type, event.label, until, is_update
        )


def alarms_in(events: Sequence[Event]) -> Iterator[Alarm]:
    """The alarms among messages of the events topic. Each event's messages must be in order."""
    closed = {event.id: event.timestamp for event in events if event.kind == "closed"}
    last_paged: dict[str, float] = {}
    for event in events:
        quiet_for = event.timestamp - last_paged.get(event.id, -inf)
        if event.kind != "closed" and quiet_for > _PAGED_AGAIN_AFTER:
            last_paged[event.id] = event.timestamp
            yield Alarm.of(event, closed.get(event.id, inf))


@dataclass(frozen=True)
class Rules:
    """How near an incident an alarm must come, and which types of alarm are scored."""

    margin: float = MARGIN
    counted: Collection[str] = COUNTED

    def is_during(self, incident: Incident, time: float) -> bool:
        margin = self.margin + ROUNDING
        return incident.start - margin <= time <= incident.end + margin

    def warns_of(self, incident: Incident, alarm: Alarm) -> bool:
        """Whether the alarm came during the incident, or its event was still open as that began."""
        was_open = alarm.until is not None and alarm.time <= incident.start <= alarm.until
        return was_open or self.is_during(incident, alarm.time)


USUAL_RULES = Rules()


@dataclass
class Judgement:
    """What became of each incident and each alarm.

    An incident is *caught* by an alarm of a counted type. One that is not may still have had a
    *warning*: an alarm of another type, or an event that was already open. With neither, it was
    *missed*. Only catches count towards F1.
    """

    incidents: list[Incident]
    caught: dict[Incident, list[Alarm]] = field(default_factory=dict)  # the catch, then repeats
    warnings: dict[Incident, Alarm] = field(default_factory=dict)  # the earliest, catches included
    false_alarms: list[Alarm] = field(default_factory=list)
    apart: list[Alarm] = field(default_factory=list)  # other types' openings, outside incidents

    @property
    def missed(self) -> list[Incident]:
        return [incident for incident in self.incidents if incident not in self.warnings]

    @property
    def repeats(self) -> list[Alarm]:
        return [alarm for alarms in self.caught.values() for alarm in alarms[1:]]

    @property
    def f1(self) -> float | None:
        total = len(self.caught) + len(self.incidents) + len(self.false_alarms)
        return 2 * len(self.caught) / total if total else None

    def wait_for(self, incident: Incident) -> float:
        """Seconds from a caught incident's start to its alarm. An early alarm is no wait."""
        return max(self.caught[incident][0].time - incident.start, 0.0)

    def lead_on(self, incident: Incident) -> float:
        """Seconds from an incident's earliest warning to its end, which is the failure."""
        return max(incident.end - self.warnings[incident].time, 0.0)

    def is_named(self, incident: Incident) -> bool:
        """Whether the first of its alarms that had a label had the right one."""
        labels = (alarm.label for alarm in self.caught.get(incident, ()) if alarm.label)
        return bool(incident.label) and next(labels, "").casefold() == incident.label.casefold()

    def summary(self) -> Summary:
        blamed = [
            signal in incident.signals
            for incident, alarms in self.caught.items()
            if incident.signals
            for signal in alarms[0].signals[:_SIGNALS_COMPARED]
        ]
        return {
            "incidents": len(self.incidents),
            "caught": len(self.caught),
            "named": sum(map(self.is_named, self.caught)),
            "warned": len(self.warnings) - len(self.caught),
            "missed": len(self.missed),
            "repeated_events": len(self.repeats),
            "false_alarms": len(self.false_alarms),
            "f1": self.f1,
            "detection_seconds": _median(map(self.wait_for, self.caught)),
            "lead_seconds": _median(map(self.lead_on, self.warnings)),
            "blamed_share": sum(blamed) / len(blamed) if blamed else None,
        }


def judge(
    incidents: Iterable[Incident], alarms: Iterable[Alarm], rules: Rules = USUAL_RULES
) -> Judgement:
    """An alarm catches an incident of its source if it comes within the margin of it.

    It catches one at most: the earliest that is not yet caught. If all those near it are caught,
    it is a repeat, and if none is near, a false alarm. Readings are never scored one by one.

    >>> outage = Incident("db-3", start=10_000, end=12_000)
    >>> found = judge([outage], [Alarm("db-3", time) for time in (100, 10_060, 11_000)])
    >>> found.wait_for(outage), len(found.repeats), len(found.false_alarms), round(found.f1, 2)
    (60, 1, 1, 0.67)
    """
    found = Judgement(sorted(dict.fromkeys(incidents), key=lambda incident: incident.start))
    by_source: dict[str, list[Incident]] = defaultdict(list)
    for incident in found.incidents:
        by_source[incident.source].append(incident)
    for alarm in sorted(alarms, key=lambda alarm: alarm.time):
        own = by_source[alarm.source]
        for incident in own:
            if rules.warns_of(incident, alarm):
                found.warnings.setdefault(incident, alarm)
        near = [incident for incident in own if rules.is_during(incident, alarm.time)]
        if alarm.type not in rules.counted:
            if not near and not alarm.is_update:
                found.apart.append(alarm)
        elif near:
            first = next((incident for incident in near if incident not in found.caught), near[0])
            found.caught.setdefault(first, []).append(alarm)
        else:
            found.false_alarms.append(alarm)
    return found


def judge_trial(
    trial: Trial,
    alarms: Iterable[Alarm],
    rules: Rules = USUAL_RULES,
    sources: Collection[str] | None = None,
) -> tuple[Judgement, Summary]:
    """Judge the scored time of some sources, or of all, and give the rates for that time too."""
    own = set(trial.history.rows if sources is None else sources)
    scored = [a for a in alarms if a.source in own and trial.is_scored(a.source, a.time)]
    found = judge((each for each in trial.incidents if each.source in own), scored, rules)
    watched, healthy = trial.seconds_watched(own)
    apart = Counter(alarm.type for alarm in found.apart)
    summary = found.summary() | {
        "sources": len(own),
        "events": sum(not alarm.is_update for alarm in scored),
        "healthy_hours": healthy / _HOUR,
        "false_alarms_per_hour": len(found.false_alarms) * _HOUR / healthy if healthy else None,
        "source_months": watched / _MONTH,
    }
    for type in APART:
        is_apart = watched and type not in rules.counted
        summary[f"{type}_per_source_month"] = apart[type] * _MONTH / watched if is_apart else None
    return found, summary


def _median(values: Iterable[float]) -> float | None:
    return median(known) if (known := list(values)) else None
