"""Messages on the labels topic that are about events and sources, not readings."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from siameseduo.errors import InputError
from siameseduo.limits import NOTE_LENGTH
from siameseduo.names import class_name, name_text
from siameseduo.times import parse_time


@dataclass(frozen=True, slots=True)
class Review:
    event: str
    model: str
    verdict: Literal["real", "false"] | None  # None takes it back
    label: str | None
    note: str | None
    by: str | None
    given_at: float


@dataclass(frozen=True, slots=True)
class Acknowledgement:
    event: str
    model: str
    by: str
    given_at: float


@dataclass(frozen=True, slots=True)
class NewMute:
    model: str
    source: str  # or a pattern
    start: float
    end: float | None  # None ends the pattern's mutes
    by: str | None
    given_at: float


@dataclass(frozen=True, slots=True)
class Retirement:
    model: str
    source: str
    by: str
    given_at: float


AboutEvents = Review | Acknowledgement | NewMute | Retirement


def decode_review(message: Mapping[str, Any], model: str, now: float) -> AboutEvents | None:
    """None if it is a message of another kind."""

    def text(key: str) -> str:
        if message.get(key) is None:
            raise InputError(f"the message has no {key!r}")
        return name_text(message[key], key)

    # The other kinds may carry fields of their sender's own, with any name.
    is_label = "label" in message and message.keys() & {"id", "features", "from", "to"}
    if is_label or message.keys() & {"opened_by", "released_by", "baseline"}:
        return None
    by = None if message.get("labelled_by") is None else text("labelled_by")
    if "acknowledged_by" in message:
        if "verdict" in message:
            raise InputError("send the acknowledgement and the verdict as two messages")
        return Acknowledgement(text("event"), model, text("acknowledged_by"), now)
    if "verdict" in message or "event" in message:
        return _review(message, text("event"), model, by, now)
    if "retired_by" in message:
        return Retirement(model, text("source"), text("retired_by"), now)
    if not message.keys() & {"muted_from", "muted_until"}:
        return None
    start, end = (
        None if message.get(key) is None else parse_time(message[key], key)
        for key in ("muted_from", "muted_until")
    )
    if "muted_until" not in message or (end is None and start is not None):
        raise InputError("a mute needs an end: give 'muted_until'")
    start = now if start is None else start
    if end is not None and end <= start:
        raise InputError("the mute ends before it begins")
    return NewMute(model, text("source"), start, end, by, now)


def _review(message: Mapping[str, Any], id: str, model: str, by: str | None, now: float) -> Review:
    verdict, label, note = message.get("verdict", ""), message.get("label"), message.get("note")
    if verdict not in ("real", "false", None):
        raise InputError('\'verdict\' must be "real", "false" or null')
    if not (note is None or (isinstance(note, str) and len(note) <= NOTE_LENGTH)):
        raise InputError(f"'note' must be text of at most {NOTE_LENGTH} characters")
    if verdict is None and label is not None:
        raise InputError("a review that is taken back can have no 'label'")
    return Review(id, model, verdict, None if label is None else class_name(label), note, by, now)
