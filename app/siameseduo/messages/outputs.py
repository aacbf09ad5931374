"""What a model says: predictions, queries, events and the examples that it keeps."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Self

import msgspec
import orjson

from siameseduo.messages.readings import Features
from siameseduo.times import format_time, parse_time

Severity = Literal["notice", "warning", "critical"]
SEVERITIES: tuple[Severity, ...] = "notice", "warning", "critical"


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

    def text(self) -> str:
        if self.state is not None:
            return f"{self.name} is {self.state!r}, which is unusual"
        if self.value is None or self.low is None or self.high is None:
            return self.name
        value, low, high = (f"{float(f'{x:.4g}'):g}" for x in (self.value, self.low, self.high))
        return f"{self.name} is {value}{' a second' * self.rate}, expected {low} to {high}"


@dataclass(frozen=True)
class Event:
    id: str
    model: str
    source: str
    kind: Literal["opened", "closed"]
    type: str  # anomaly, fault, novel, silent or frozen
    label: str | None  # a fault's class; an anomaly's name, if any; otherwise the type again
    since: float
    timestamp: float
    features: list[str]  # those that are frozen
    reason: str | None = None  # why it closed
    signals: tuple[Signal, ...] = ()  # an anomaly's, the strongest first
    model_version: int | None = None  # when it opened
    like: str | None = None  # the id of the named event whose name it carries
    note: str | None = None  # from the review of that one
    opened_as: str | None = None  # its label when it opened, if that has been renamed

    def message(self) -> dict[str, Any]:
        signals = [vars(signal) for signal in self.signals]
        return _message(self, "since", "timestamp") | {"signals": signals}

    @classmethod
    def decode(cls, value: bytes) -> Self:
        message = orjson.loads(value)
        times = {name: parse_time(message[name]) for name in ("since", "timestamp")}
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


def _message(output: object, *times: str) -> dict[str, Any]:
    return vars(output) | {name: format_time(getattr(output, name)) for name in times}
