"""A problem: the events that have one cause, with a title and the likeliest origin.

Nothing is stored of a problem but its id in each of its events, so it is always as they are.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, takewhile
from math import expm1, inf, log1p
from typing import NamedTuple

from siameseduo.durations import format_duration
from siameseduo.events.kept import KeptEvent
from siameseduo.events.mutes import Mute, Mutes
from siameseduo.events.updates import FEED
from siameseduo.messages.outputs import SEVERITIES, Event, Severity, Signal
from siameseduo.messages.values import RATE
from siameseduo.names import matches

_LEADING = 3  # of an event's signals, that say what it is like
_FURTHER = 2.0  # times the next source's distance, for one to have moved furthest
_RARE = 1 / 3  # of the other sources, for a symptom to be one that they did not have
_ANNOUNCED_WITHIN = 3600.0  # seconds of a problem's start
_MOST_WIDTHS = 1e6
_PERCENTILE = re.compile(r"(?<=.)[._]p(50|75|90|95|98|99|999)$")


class Symptom(NamedTuple):
    """What an event has in common with others of its kind, on any source."""

    subject: str  # a signal without its labels, a fault's class, or nothing
    how: str  # such as up, down or frozen


class Origin(NamedTuple):
    """A source of a problem. `reason` is empty unless it stands out from the others."""

    source: str
    signals: tuple[Signal, ...]
    reason: str


@dataclass(frozen=True)
class Problem:
    """Events with one cause.

    >>> def slow(source, since, latency):
    ...     signals = (Signal("latency", latency, 100, 90, 110),)
    ...     about = source, "m", source, "opened", "anomaly", None, since, 300, []
    ...     return KeptEvent(Event(*about, signals=signals), 0)
    >>> events = [slow("web-1", 300, 200), slow("web-2", 0, 900)]
    >>> problem = Problem("p", events, fleet=["web-1", "web-2", "web-3", "db"])
    >>> problem.title, problem.sources, problem.origins[0].reason
    ('latency up on 2 of 3 web sources', ['web-2', 'web-1'], 'it moved first, by 5m, and furthest')
    """

    id: str
    events: Sequence[KeptEvent]
    fleet: Collection[str] = ()  # the names of the model's sources
    mutes: Mutes | None = None

    @property
    def since(self) -> float:
        return min(each.event.since for each in self.events)

    @property
    def opened(self) -> float:
        return min(each.event.timestamp for each in self.events)

    @property
    def closed(self) -> float | None:
        """When the last of its events closed. None while any is open."""
        ends = [each.closed for each in self.events if each.closed is not None]
        return max(ends) if len(ends) == len(self.events) else None

    @property
    def severity(self) -> Severity:
        return max((each.event.severity for each in self.events), key=SEVERITIES.index)

    @property
    def sources(self) -> list[str]:
        """The likeliest origin first."""
        return [origin.source for origin in self.origins]

    @property
    def has_origin(self) -> bool:
        """Whether any source stands out. If none does, their order says little."""
        return len(self.origins) == 1 or bool(self.origins[0].reason)

    @property
    def changes(self) -> list[Mute]:
        """Those that were announced for near its start, for any source."""
        span = self.since - _ANNOUNCED_WITHIN, self.opened
        near = [each for each in (self.mutes or Mutes()).during(*span).all if each.is_change]
        return sorted(near, key=lambda c: not any(matches(s, c.pattern) for s in self.sources))

    @cached_property
    def title(self) -> str:
        named = (
            each.name or (each.event.type == "anomaly" and each.event.label) for each in self.events
        )
        names = Counter(name for name in named if name).most_common(1)
        counts = Counter(each for own in self._symptoms.values() for each in own)
        if self.sources == [FEED]:
            return "the feed has stopped"
        common = [s for s, n in counts.most_common(2) if 2 * n >= max(counts.values())]
        what = names[0][0] if names else _in_words(common)
        return f"{what} on {_counted(self.sources, self.fleet)}"

    @cached_property
    def origins(self) -> list[Origin]:
        """Its sources, by how far each moved, how early, and how unlike the others."""
        starts = {name: min(e.since for e in own) for name, own in self._by_source.items()}
        distances = defaultdict[str, float](float)
        for kept in self.events:
            distances[kept.event.source] = max(distances[kept.event.source], _distance(kept))
        counts = Counter(each for own in self._symptoms.values() for each in own)
        others, first = len(starts) - 1, min(starts.values())
        odd = {
            name: [each for each in own if counts[each] - 1 < _RARE * others] if others > 1 else []
            for name, own in self._symptoms.items()
        }

        def likelihood(name: str) -> float:
            is_first = starts[name] == first
            return log1p(distances[name]) + is_first + bool(odd[name])

        ranked = sorted(starts, key=lambda name: (-likelihood(name), name))
        return [
            Origin(
                name,
                tuple(signal for event in self._by_source[name] for signal in event.signals),
                _reason(name, starts, distances, odd[name]) if others and at < _LEADING else "",
            )
            for at, name in enumerate(ranked)
        ]

    @cached_property
    def _by_source(self) -> dict[str, list[Event]]:
        found = defaultdict(list)
        for kept in self.events:
            found[kept.event.source].append(kept.event)
        return found

    @cached_property
    def _symptoms(self) -> dict[str, list[Symptom]]:
        return {
            name: list(dict.fromkeys(each for event in own for each in symptoms_of(event)))
            for name, own in self._by_source.items()
        }


def problems_among(
    kept: Iterable[KeptEvent], fleet: Collection[str] = (), mutes: Mutes | None = None
) -> dict[str, Problem]:
    """By id. A notice is no part of a problem until it rises."""
    events = defaultdict(list)
    for each in kept:
        if not each.is_notice:
            events[each.event.problem].append(each)
    return {id: Problem(id, own, fleet, mutes) for id, own in events.items()}


def symptoms_of(event: Event) -> list[Symptom]:
    """At least one, the strongest first."""
    moved = dict.fromkeys(Symptom(_metric(each.name), _direction(each)) for each in event.signals)
    absent = dict.fromkeys(Symptom(_metric(name), event.type) for name in event.features)
    found = [*islice(moved, _LEADING), *islice(absent, _LEADING)]
    plain = Symptom(event.label or "", "") if event.type == "fault" else Symptom("", event.type)
    return list(dict.fromkeys(found)) or [plain]


def _metric(name: str) -> str:
    """A signal without its labels. The percentiles of one quantity say one thing.

    >>> [_metric(name) for name in ("wait_p95{path=/}", "wait.p50", "hits:rate", "pump_p1")]
    ['wait', 'wait', 'hits', 'pump_p1']
    """
    return _PERCENTILE.sub("", name.partition("{")[0].removesuffix(RATE))


def _direction(signal: Signal) -> str:
    """Which way a signal has gone. One that has yet to reach its limit is going towards it.

    >>> _direction(Signal("disk", 78, None, None, None, limit=100, time_left=(1e5, 2e5)))
    'up'
    """
    if signal.time_left and signal.limit is not None and signal.value is not None:
        return "up" if signal.limit > signal.value else "down"
    usual = signal.limit if signal.expected is None else signal.expected
    if signal.state is not None or signal.value is None or usual in (None, signal.value):
        return "unusual"
    return "up" if usual is not None and signal.value > usual else "down"


def _distance(kept: KeptEvent) -> float:
    """How many widths of its usual range the furthest signal lay outside it.

    A signal that hardly varied has next to no width, so an anomaly is held to what its check made
    of it. A score grows as the logarithm of the distance.
    """
    if kept.event.type == "silent":
        return _MOST_WIDTHS
    widths = (
        max(s.value - s.high, s.low - s.value) / max(s.high - s.low, 1e-3 * abs(s.value), 1e-12)
        for s in kept.event.signals
        if s.value is not None and s.low is not None and s.high is not None
    )
    most = expm1(min(kept.score or inf, log1p(_MOST_WIDTHS)))
    return min(max([0.0, *widths]), most)


def _reason(
    name: str, starts: dict[str, float], distances: dict[str, float], odd: Sequence[Symptom]
) -> str:
    lead = (
        min((since for other, since in starts.items() if other != name), default=inf) - starts[name]
    )
    next_furthest = max(far for other, far in distances.items() if other != name)
    ways = [f"first, by {format_duration(lead)},"] if lead > 0 else []
    ways += ["furthest"] if distances[name] > _FURTHER * next_furthest else []
    ways += [f"unlike the others, with {_in_words(odd[:2])}"] if odd else []
    return f"it moved {' and '.join(ways)}".rstrip(",") if ways else ""


def _in_words(symptoms: Sequence[Symptom]) -> str:
    """
    >>> _in_words([Symptom("latency", "up"), Symptom("errors", "up")])
    'latency and errors up'
    """
    if len({each.how for each in symptoms}) == 1:
        symptoms = [Symptom(" and ".join(each.subject for each in symptoms), symptoms[0].how)]
    words = {"silent": "silence", "novel": "something new", "anomaly": "an anomaly"}
    return " and ".join(f"{s} {how if s else words.get(how, how)}".strip() for s, how in symptoms)


def _counted(sources: Sequence[str], fleet: Collection[str]) -> str:
    if len(sources) == 1:
        return sources[0] or "the readings"
    shared = takewhile(lambda letters: len(set(letters)) == 1, zip(*sources, strict=False))
    stem = "".join(letters[0] for letters in shared).rstrip("0123456789")
    stem = stem if len(stem.rstrip("-_./: ")) > 1 else ""
    alike = max(sum(name.startswith(stem) and name != FEED for name in fleet), len(sources))
    return f"{len(sources)} of {alike} {stem.rstrip('-_./: ')} sources".replace("  ", " ")
