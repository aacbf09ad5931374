"""What a model says: predictions, queries, events and the examples that it keeps."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import ceil, floor, inf, log10
from typing import Any, Literal, Self

import msgspec
import orjson

from siameseduo.messages.readings import Features
from siameseduo.times import DAY, format_time, parse_time

Severity = Literal["notice", "warning", "critical"]
SEVERITIES: tuple[Severity, ...] = "notice", "warning", "critical"
EVENT_TYPES = "anomaly", "drift", "limit", "silent", "missing", "frozen", "fault", "novel"


@dataclass(frozen=True, slots=True)
class Prediction:
    id: str
    label: str | None
    probabilities: dict[str, float]
    novel: bool
    model_version: int


@dataclass(frozen=True)
class Query:
    id: str
    model: str
    source: str
    timestamp: float
    features: Features
    predicted: str | None
    probabilities: dict[str, float]
    reason: str
    expires_at: float
    nearest: Sequence[dict[str, Any]] = ()
    trend: dict[str, Any] | None = field(default=None, repr=False)
    withdrawn: bool = False  # sent again like this when a better question displaces it
    kind: Literal["reading", "notice", "name"] = "reading"  # what it asks about
    event: str | None = None  # the id of that notice, or of the event that has no name

    def message(self) -> dict[str, Any]:
        return _message(self, "timestamp", "expires_at")


@dataclass(frozen=True)
class Signal:
    """As it was when an anomaly opened. None stands for what is not known."""

    name: str
    value: float | None
    expected: float | None
    low: float | None
    high: float | None
    rate: bool = False  # it is a running total, and these are its rise a second
    state: str | None = None  # the word that `value` stands for
    limit: float | None = None  # the bound that it is past, or is heading for
    reaches_at: float | None = None  # when it will get there
    time_left: tuple[float, float] | None = None  # the seconds until then, at least and at most
    peers: int | None = None  # how many other sources `expected` is from, if not from its own past

    def text(self) -> str:
        if self.state is not None:
            return f"{self.name} is {self.state!r}, which is unusual"
        if self.value is None:
            return self.name
        digits = _digits_for(self.low, self.high) if self.limit is None else 4
        now = f"{self.name} is {_short(self.value, digits)}{' a second' * self.rate}"
        if self.limit is not None:
            return f"{now}, {self._outlook(self.value, self.limit)}"
        if self.low is None or self.high is None:
            return now
        usual = f"where {self.peers} like sources have" if self.peers else "expected"
        return f"{now}, {usual} {_short(self.low, digits)} to {_short(self.high, digits)}"

    def _outlook(self, value: float, limit: float) -> str:
        """Where it stands against its bound.

        >>> Signal("disk", 81, None, None, None, limit=100, time_left=(3e5, 4e5)).text()
        'disk is 81, full in 3 to 5 days'
        """
        if self.time_left is None:
            side = "above" if value > limit else "below" if value < limit else "at"
            return f"{side} its limit of {_short(limit)}"
        end = f"at {_short(limit)}"
        if (limit, value < limit) in ((100, True), (0, False)):
            end = "full" if limit else "used up"
        least, most = self.time_left
        unit, seconds = ("day", DAY) if most > 2 * DAY else ("hour", 3600)
        first, last = floor(least / seconds), max(ceil(most / seconds), 1)
        when = f"in {first} to {last}" if 0 < first < last else f"within {last}"
        return f"{end} {when} {unit}{'s' * (last > 1)}"


@dataclass(frozen=True)
class Event:
    """Trouble in one source, as a message tells of it. Its messages share its id."""

    id: str
    model: str
    source: str
    kind: Literal["opened", "updated", "closed"]
    type: str  # one of EVENT_TYPES
    label: str | None  # a fault's class; an anomaly's name, if any; otherwise the type again
    since: float
    timestamp: float
    features: list[str]  # the signals that are frozen or missing
    reason: str | None = None  # why it closed
    signals: tuple[Signal, ...] = ()  # the strongest first
    model_version: int | None = None  # when it opened
    like: str | None = None  # the id of the named event whose name it carries
    note: str | None = None  # from the review of that one
    opened_as: str | None = None  # its label when it opened, if that has been renamed
    severity: Severity = "warning"
    problem: str = ""  # shared by the events that have one cause
    confidence: float | None = None  # in an anomaly's name, if the classifier gave it
    why: str | None = None  # what that rests on, in words

    def message(self) -> dict[str, Any]:
        signals = [
            vars(each) | {"reaches_at": each.reaches_at and format_time(each.reaches_at)}
            for each in self.signals
        ]
        return _message(self, "since", "timestamp") | {"signals": signals}

    @classmethod
    def decode(cls, value: bytes) -> Self:
        message = orjson.loads(value)
        times = {name: parse_time(message[name]) for name in ("since", "timestamp")}
        for signal in message.get("signals", ()):
            signal["reaches_at"] = (at := signal.get("reaches_at")) and parse_time(at)
        return msgspec.convert(message | times, cls)


@dataclass(frozen=True)
class KeptExample:
    """A label with all that is needed to learn it again. Its message is also a valid label."""

    id: str
    model: str
    label: str | None
    features: Features
    source: str
    timestamp: float
    labelled_at: float
    labelled_by: str | None = None
    pinned: bool = False
    asked: bool = False

    def message(self) -> dict[str, Any]:
        return _message(self, "timestamp", "labelled_at")

    @classmethod
    def decode(cls, value: bytes) -> Self:
        message = orjson.loads(value)
        times = {name: parse_time(message[name]) for name in ("timestamp", "labelled_at")}
        return cls(**message | times)


def _short(number: float, digits: int = 4) -> str:
    return f"{float(f'{number:.{digits}g}'):.{max(digits, 6)}g}"


def _digits_for(low: float | None, high: float | None) -> int:
    """Enough to show a range that is narrow beside its size.

    >>> Signal("pressure", 101290.4, 101325, 101321.2, 101329.1).text()
    'pressure is 101290, expected 101321 to 101329'
    """
    if low is None or high is None or not 0 < high - low < inf:
        return 4
    return min(max(floor(log10(max(abs(low), abs(high)))) - floor(log10(high - low)) + 1, 4), 7)


def _message(output: object, *times: str) -> dict[str, Any]:
    return vars(output) | {name: format_time(getattr(output, name)) for name in times}
