"""What a model says: predictions, queries, events and the examples that it keeps."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Self

import orjson

from siameseduo.messages.readings import Features
from siameseduo.times import format_time, parse_time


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
class Event:
    id: str
    model: str
    source: str
    kind: Literal["opened", "closed"]
    type: str  # fault, novel, silent or frozen
    label: str  # a fault's class; otherwise the type again
    since: float
    timestamp: float
    features: list[str]  # those that are frozen
    reason: str | None = None  # why it closed

    def message(self) -> dict[str, Any]:
        return _message(self, "since", "timestamp")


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
