"""Keeps a deployment's first start from paging for faults that ended long ago."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from math import inf

from confluent_kafka import Consumer
from msgspec import Struct

from siameseduo.kafka.cluster import clients
from siameseduo.kafka.cluster.clients import Place
from siameseduo.kafka.state.chunks import store_own
from siameseduo.messages.outputs import Event
from siameseduo.notify.texts import Report, minute
from siameseduo.settings import Settings
from siameseduo.storage.parts import Part

_RECENT = 600.0  # seconds before the first start: what happened in them is no past yet
_LONGEST_HOLD = 3600.0  # after which what is still open pages, however much is left to read
_QUIET = 10.0  # seconds without an old event, for those on their way through the journal


class FirstStart(Struct):
    """When a deployment first started, and where its readings ended then."""

    at: float
    ends: list[tuple[str, int, int]]  # a topic, a partition and an offset


FIRST_START = Part("first start", FirstStart)


def note_first_start(settings: Settings, places: Iterable[Place], now: float) -> None:
    """Store the ends of the readings, if there are some and the group has never read any."""
    with closing(clients.consumer(settings)) as reader:
        spans = clients.spans_at_first_start(reader, places)
    if ends := [(*place, span.stop) for place, span in spans.items() if span]:
        store_own(settings, FIRST_START, FirstStart(now, ends))


class OldReadings:
    """Tells whether the workers have scored the readings that were there at the first start."""

    def __init__(self, settings: Settings, first: FirstStart) -> None:
        self._settings = settings
        self._ends = {(topic, number): end for topic, number, end in first.ends}
        self._copies: dict[Place, int] | None = None  # the ends of the repartition topic

    def are_scored(self) -> bool:
        with closing(clients.consumer(self._settings)) as group:
            if self._copies is None:
                if not _has_passed(group, self._ends):
                    return False
                spans = clients.stored_spans(group, self._settings.topics.repartition)
                self._copies = {place: span.stop for place, span in spans.items() if span}
            return _has_passed(group, self._copies)


def _has_passed(group: Consumer, ends: Mapping[Place, int]) -> bool:
    # The last offset may be a transaction's marker, which nobody commits.
    return all(at.offset >= ends[place] - 1 for place, at in clients.committed(group, ends).items())


class Past:
    """Holds back the events of old readings, until all those readings have been scored.

    An event that opened and closed well before the first start is then only counted, for one
    report. One that is still open goes on to page. Anything later is never held, so a backlog after
    an outage pages in full.

    >>> past = Past(started=9000, are_scored=lambda: True)
    >>> def event(id, kind, time):
    ...     return Event(id, "m", id, kind, "anomaly", None, time, time, [])
    >>> old = [event("a", "opened", 1), event("a", "closed", 2), event("b", "opened", 3)]
    >>> past.sift(old, now=9001)
    []
    >>> past.sift([], now=9020), [each.id for each in past.sift([], now=9040)]
    ([], ['b'])
    """

    def __init__(self, started: float, are_scored: Callable[[], bool]) -> None:
        self._started, self._are_scored = started, are_scored
        self._open: dict[tuple[str, str], list[Event]] = {}
        self._ended: list[Event] = []
        self._look_at, self._was_scored, self.is_over = -inf, False, False

    def holds(self, event: Event) -> bool:
        return not self.is_over and event.timestamp < self._started - _RECENT

    def sift(self, events: Iterable[Event], now: float) -> list[Event]:
        """Give those of the new events that may be sent, and any that need wait no longer."""
        passed = []
        for event in events:
            earlier = self._open.pop(key := (event.model, event.id), [])
            if not self.holds(event):
                passed += [*earlier, event]
                continue
            self._look_at = now + _QUIET
            if event.kind != "closed":
                self._open[key] = [*earlier, event]
            elif earlier:
                self._ended.append(event)
            else:  # someone may have been told that it opened
                passed.append(event)
        if not self.is_over and self._has_ended(now):
            self.is_over = True
            passed += [event for own in self._open.values() for event in own]
            self._open = {}
        return passed

    def _has_ended(self, now: float) -> bool:
        if now > self._started + _LONGEST_HOLD:
            return True
        if now < self._look_at:
            return False
        if self._was_scored:
            return True
        self._was_scored = self._are_scored()
        self._look_at = now + (_QUIET if self._was_scored else 2)
        return False

    def take_report(self, wants: Callable[[Event], bool], console_url: str) -> Report | None:
        """Sum up what has ended, once, when the old readings have been scored."""
        if not self.is_over:
            return None
        ended, self._ended = list(filter(wants, self._ended)), []
        if not ended:
            return None
        problems = len({(event.model, event.problem) for event in ended})
        sources = Counter(event.source or event.model for event in ended)
        start, end = min(e.since for e in ended), max(e.timestamp for e in ended)
        lines = [
            f"They were between {minute(start)} and {minute(end)}, and have all ended.",
            "They are recorded, and nobody was paged for them.",
            "Events by source: " + ", ".join(f"{n} ({k})" for n, k in sources.most_common(20)),
        ]
        title = f"The old readings had {problems} problem{'s' * (problems != 1)}"
        return Report("past", title, lines, console_url)
