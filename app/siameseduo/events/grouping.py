"""Decides which problem an event belongs to, as it opens."""

import hashlib
from bisect import bisect_left, bisect_right, insort
from collections import Counter, defaultdict, deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from math import inf
from operator import itemgetter

from siameseduo.events.kept import KeptEvent, KeptEvents
from siameseduo.events.problems import Symptom, symptoms_of
from siameseduo.messages.outputs import Event

_TOGETHER = 600.0  # seconds between two beginnings
_VAGUENESS = 0.2  # of the time that an event took to be raised: a slow one's start is less sure
_LONGEST_SPREAD = 6  # times that, from a problem's first beginning to its last
_REMEMBERED = 20  # failures of one source with one symptom
_TIME = itemgetter(0)


def problem_of(event: str) -> str:
    """The id of the problem that this event starts."""
    return hashlib.sha256(f"problem {event}".encode()).hexdigest()[:20]


@dataclass
class _Group:
    """What matters of a problem for the events that may yet join it."""

    events: list[str] = field(default_factory=list)
    first: float = inf
    last: float = -inf
    symptoms: Counter[Symptom] = field(default_factory=Counter)  # in how many of its events
    leading: set[tuple[str, Symptom]] = field(default_factory=set)  # each source's first


class Grouping:
    """Puts events with one cause in one problem.

    An event joins a problem of its own source that names the same signal or began with it. Failing
    that, it joins one that began with it and is alike, or whose sources have failed like this
    together with its own before. Any other starts a problem.
    """

    def __init__(self, kept: KeptEvents) -> None:
        self._kept = kept
        self._groups: dict[str, _Group] | None = None  # made from the kept events when needed
        self._beginnings: list[tuple[float, str]] = []  # of those, in order
        self._failures: dict[tuple[str, Symptom], deque[KeptEvent]] = {}

    def forget(self) -> None:
        """After events were moved between problems, or read anew."""
        self._groups = None

    def place(self, event: Event, own: Iterable[Event]) -> str:
        """The problem of an event that is opening. `own` are its source's other open events."""
        same = (each.problem for each in own if _is_same_trouble(event, each))
        return next(same, None) or self._likest(event) or problem_of(event.id)

    def add(self, kept: KeptEvent) -> None:
        """Note an event that has been placed."""
        if self._groups is None:
            return
        event, symptoms = kept.event, symptoms_of(kept.event)
        group = self._groups.setdefault(event.problem, _Group())
        if event.since < group.first:
            if group.events:
                self._beginnings.remove((group.first, event.problem))
            insort(self._beginnings, (event.since, event.problem), key=_TIME)
        group.events.append(event.id)
        group.first, group.last = min(group.first, event.since), max(group.last, event.since)
        group.symptoms.update(symptoms)
        group.leading.add(key := (event.source, symptoms[0]))
        self._failures.setdefault(key, deque(maxlen=_REMEMBERED)).append(kept)

    def _likest(self, event: Event) -> str | None:
        symptoms, found = symptoms_of(event), defaultdict[str, float](float)
        for id, group in self._near(event):
            [(commonest, count)] = group.symptoms.most_common(1)
            if symptoms[0] in group.symptoms or commonest in symptoms:
                found[id] = sum(group.symptoms[each] for each in symptoms) + count / 2
            elif any(self._are_linked((event.source, symptoms[0]), key) for key in group.leading):
                found[id] = 0.5
        return max(found, key=found.__getitem__, default=None)

    def _near(self, event: Event) -> list[tuple[str, _Group]]:
        """The problems that began with the event, and had not ended when it began.

        Old ones count too, since a backlog's partitions are not read in step.
        """
        if self._groups is None or len(self._groups) > 2 * len(self._kept.items):
            self._groups, self._beginnings, self._failures = {}, [], {}
            for kept in self._kept.items.values():
                if not kept.is_notice:
                    self.add(kept)
        slack, since, near = _slack(event), event.since, []
        first = bisect_left(self._beginnings, since - _LONGEST_SPREAD * slack, key=_TIME)
        last = bisect_right(self._beginnings, since + slack, key=_TIME)
        for _, id in self._beginnings[first:last]:
            if since <= (group := self._groups[id]).last + slack:
                members = filter(None, map(self._kept.items.get, reversed(group.events)))
                if any(each.closed is None or each.closed >= since for each in members):
                    near.append((id, group))
        return near

    def _are_linked(self, one: tuple[str, Symptom], other: tuple[str, Symptom]) -> bool:
        """Whether they have failed together too often for chance, and nobody parted them."""
        own, others = self._failures.get(one, ()), list(self._failures.get(other, ()))[:-1]
        pairs = [(a, b) for a in own for b in others if _began_together(a.event, b.event)]
        if any((a.moved or b.moved) and a.event.problem != b.event.problem for a, b in pairs[-1:]):
            return False
        return bool(pairs) and 3 * len(pairs) >= min(len(own), len(others))


def _slack(event: Event) -> float:
    return max(_TOGETHER, _VAGUENESS * (event.timestamp - event.since))


def _began_together(one: Event, other: Event) -> bool:
    return abs(one.since - other.since) <= max(_slack(one), _slack(other))


def _is_same_trouble(one: Event, other: Event) -> bool:
    """Of two events of one source. The classifier names no signal, and may be slower to see it."""
    names = [{*(signal.name for signal in each.signals), *each.features} for each in (one, other)]
    is_classified = {one.type, other.type} & {"fault", "novel"}
    wait = _LONGEST_SPREAD * _TOGETHER if is_classified else 0
    is_near = _began_together(one, other) or abs(one.since - other.since) <= wait
    return is_near or not names[0].isdisjoint(names[1])
